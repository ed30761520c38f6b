//! A schema's `propertyTransform`: JSONata that predicts how a declared value reads back.

use fancy_regex::Regex;
use jsonata_core::evaluator::{Context, Evaluator, EvaluatorOptions};
use jsonata_core::parser;
use jsonata_core::value::JValue;

use super::place::Place;
use crate::value::Json;

const ALTERNATIVE: &str = "$OR";
/// A third party's schema may hold an expression that never ends.
const MAX_MILLISECONDS: u64 = 2_000;
const MAX_DEPTH: usize = 200;

/// What the value at `place` may read back as. Some expressions start from the declared
/// properties as a whole, and others from the object that holds the value.
pub fn predictions(place: &Place, properties: &Json, holder: &Json) -> Vec<Json> {
    let Some(expression) = place.schema.transform(&place.path) else { return Vec::new() };
    let is_nested_object = place.path.segments().len() > 1 && !place.path.crosses_list();
    let starts = [holder].into_iter().chain(is_nested_object.then_some(properties));
    let starts: Vec<JValue> = starts.map(|start| start.clone().into()).collect();
    let mut predictions = Vec::new();
    for alternative in expression.split(ALTERNATIVE).filter_map(|text| parser::parse(text).ok()) {
        let results = starts.iter().filter_map(|start| evaluator().evaluate(&alternative, start).ok());
        predictions.extend(results.filter(|result| !result.is_undefined()).map(|result| Json::from(&result)));
    }
    predictions
}

fn evaluator() -> Evaluator {
    let options =
        EvaluatorOptions { timeout_ms: Some(MAX_MILLISECONDS), max_stack_depth: Some(MAX_DEPTH), ..Default::default() };
    Evaluator::with_options(Context::new(), options)
}

/// A predicted string may be a regular expression, and nothing says which are.
pub fn matches_as_pattern(prediction: &Json, live: &Json) -> bool {
    let (Some(pattern), Some(text)) = (prediction.as_str(), live.as_str()) else { return false };
    pattern.contains(['*', '+', '?', '[', '(', '^', '\\'])
        && Regex::new(&format!("^(?:{pattern})$")).is_ok_and(|pattern| pattern.is_match(text).unwrap_or(false))
}
