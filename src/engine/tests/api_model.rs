//! Checks calls and replies against AWS's API models, as `scripts/extract_api_models.py` writes them.

use std::sync::LazyLock;

use serde_json::json;

use crate::local::controls::Call;
use crate::value::Json;

static MODELS: LazyLock<Json> =
    LazyLock::new(|| include_str!("../../../tests/data/api-models.json").parse::<Json>().unwrap());

pub fn is_modelled(call: &Call) -> bool {
    MODELS.get(&call.service).is_some()
}

/// What the service would refuse of a call.
pub fn request_problems(call: &Call) -> Vec<String> {
    let model = &MODELS[&call.service];
    let Some(input) = model["operations"][&call.action]["input"].as_str() else {
        return vec![format!("there is no operation {}", call.action)];
    };
    match call.text("Version") {
        None => Checker { model, is_query: false }.problems(input, &call.body, &call.action),
        Some(version) if model["version"] != version => vec![format!("there is no version {version}")],
        Some(_) => Checker { model, is_query: true }.problems(input, &unflatten(&call.body), &call.action),
    }
}

/// Where a JSON reply is not one that the service could give.
pub fn reply_problems(service: &str, action: &str, reply: &Json) -> Vec<String> {
    let model = &MODELS[service];
    Checker { model, is_query: false }.problems(model["operations"][action]["output"].as_str().unwrap(), reply, action)
}

/// `A.B=x` and `C.member.1=y` as `{"A": {"B": "x"}, "C": ["y"]}`.
fn unflatten(fields: &Json) -> Json {
    let mut nested = json!({});
    for (name, value) in
        fields.as_object().unwrap().iter().filter(|(name, _)| !["Action", "Version"].contains(&&***name))
    {
        let (path, is_item) = name.split_once(".member.").map_or((&**name, false), |(list, _)| (list, true));
        let place = path.split('.').fold(&mut nested, |json, key| &mut json[key]);
        *place = match (is_item, place.as_array()) {
            (false, _) => value.clone(),
            (true, items) => items.into_iter().flatten().chain([value]).cloned().collect(),
        };
    }
    nested
}

struct Checker<'a> {
    model: &'a Json,
    /// Every scalar is then text.
    is_query: bool,
}

impl Checker<'_> {
    fn problems(&self, shape: &str, value: &Json, place: &str) -> Vec<String> {
        let shape = &self.model["shapes"][shape];
        let kind = shape["type"].as_str().unwrap();
        let parsed = value.as_str().filter(|_| self.is_query && kind != "string").and_then(|text| text.parse().ok());
        let (mut problems, value) = (Vec::new(), parsed.as_ref().unwrap_or(value));
        let size = match (kind, value) {
            ("structure", Json::Object(fields)) => {
                let required = shape["required"].as_array().into_iter().flatten().filter_map(Json::as_str);
                problems
                    .extend(required.filter(|it| !fields.contains_key(*it)).map(|it| format!("{place} lacks {it}")));
                for (name, field) in fields {
                    problems.extend(match shape["members"][name].as_str() {
                        Some(member) => self.problems(member, field, &format!("{place}.{name}")),
                        None => vec![format!("{place} has no {name}")],
                    });
                }
                0
            }
            ("list", Json::Array(items)) => {
                problems
                    .extend(items.iter().flat_map(|it| self.problems(shape["member"].as_str().unwrap(), it, place)));
                i64::try_from(items.len()).unwrap()
            }
            ("string", Json::String(text)) => i64::try_from(text.len()).unwrap(),
            ("integer" | "long", Json::Number(number)) if let Some(number) = number.as_i64() => number,
            ("boolean", Json::Bool(_)) => 0,
            _ => return vec![format!("{place} is {value}, and no {kind}")],
        };
        let range = shape["min"].as_i64().unwrap_or(i64::MIN)..=shape["max"].as_i64().unwrap_or(i64::MAX);
        if !range.contains(&size) || shape["enum"].as_array().is_some_and(|allowed| !allowed.contains(value)) {
            problems.push(format!("{place} may not be {value}"));
        }
        problems
    }
}

#[test]
fn a_wrong_shape_is_noticed() {
    let reply = json!({"deploymentInfo": {"status": "Done", "description": 1, "colour": "red"}});
    assert_eq!(reply_problems("codedeploy", "GetDeployment", &reply).len(), 3);
    let fields = json!({"Preferences.MaxHealthyPercentage": "99", "Preferences.SkipMatching": "yes"});
    let (model, input) = (&MODELS["autoscaling"], "StartInstanceRefreshType");
    assert_eq!(Checker { model, is_query: true }.problems(input, &unflatten(&fields), "").len(), 3);
}
