//! The intrinsic functions that may have to wait for an argument.

use base64::Engine;
use ipnet::IpNet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Value;
use crate::error::Error;

/// Nested joins and splits grow text exponentially, so each result is bounded.
const MAX_TEXT_BYTES: usize = 32 << 20;
const MAX_PIECES: usize = 100_000;
/// Of the results and the supplied values of one substitution together.
pub(super) const MAX_SUBSTITUTED_BYTES: usize = 128 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Function {
    /// `[delimiter, list]`. `Fn::Sub` is a join with no delimiter.
    Join,
    /// `[delimiter, text]`
    Split,
    /// `[text]`: a list parameter's items, split at commas and trimmed.
    SplitParameter,
    /// `[index, list]`
    Select,
    /// `[text]`
    Base64,
    /// `[block, count, host bits]`
    Cidr,
    /// `[mapping, key, key]`, and an optional default. The mapping is given by value.
    FindInMap,
    /// `[list]`
    Length,
    /// `[value]`
    ToJsonString,
}

/// A function that is waiting for an unknown or secret argument.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Call {
    pub function: Function,
    pub arguments: Vec<Value>,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum FunctionError {
    #[error("Fn::{function:?} {problem}")]
    Wrong { function: Function, problem: String },
    #[error("its functions and references come to more than {} MiB", MAX_SUBSTITUTED_BYTES >> 20)]
    TooLarge,
}

impl From<FunctionError> for Error {
    fn from(error: FunctionError) -> Self {
        Self::bad_input(error.to_string())
    }
}

/// Why a function has no result.
enum Stop {
    Waiting,
    Wrong(String),
}

type Evaluated<T = Value> = Result<T, Stop>;

impl Function {
    /// The result, or a [`Call`] if it depends on something opaque.
    pub fn apply(self, mut arguments: Vec<Value>) -> Result<Value, FunctionError> {
        if self == Self::Base64 {
            // Once encoded, a reference could no longer be found.
            arguments = arguments.into_iter().map(Value::seal).collect();
        }
        match self.evaluate(&arguments) {
            Ok(value) => Ok(value),
            Err(Stop::Waiting) => Ok(Value::Call(Box::new(Call { function: self, arguments }))),
            Err(Stop::Wrong(problem)) => Err(FunctionError::Wrong { function: self, problem }),
        }
    }

    fn evaluate(self, arguments: &[Value]) -> Evaluated {
        match (self, arguments) {
            (Self::Join, [delimiter, items]) => join(text(delimiter)?, list(items)?),
            (Self::Split, [delimiter, source]) => match text(delimiter)? {
                "" => wrong("needs a delimiter that is not empty"),
                delimiter => pieces(text(source)?.split(delimiter)),
            },
            (Self::SplitParameter, [source]) => pieces(text(source)?.split(',').map(str::trim)),
            (Self::Select, [index, items]) => {
                let (index, items) = (whole_number(index)?, list(items)?);
                let missing = || Stop::Wrong(format!("cannot take item {index} of a list of {}", items.len()));
                items.get(index).cloned().ok_or_else(missing)
            }
            (Self::Base64, [source]) => bounded(base64::prelude::BASE64_STANDARD.encode(text(source)?)),
            (Self::Cidr, [block, count, bits]) => cidr(text(block)?, whole_number(count)?, whole_number(bits)?),
            (Self::FindInMap, [mapping, first, second, default @ ..]) => {
                let (first, second) = (text(first)?, text(second)?);
                let found = mapping.get(first).and_then(|inner| inner.get(second)).or(default.first());
                found.cloned().ok_or_else(|| Stop::Wrong(format!("finds no value under {first:?} and {second:?}")))
            }
            (Self::Length, [items]) => Ok(Value::Number(serde_json::Number::from(list(items)?.len()).into())),
            (Self::ToJsonString, [value]) => bounded(value.to_json().ok_or(Stop::Waiting)?.to_string()),
            _ => wrong("has the wrong number of arguments"),
        }
    }
}

fn wrong<T>(problem: impl Into<String>) -> Evaluated<T> {
    Err(Stop::Wrong(problem.into()))
}

fn mismatch(wanted: &str, found: &Value) -> Stop {
    if found.is_opaque() { Stop::Waiting } else { Stop::Wrong(format!("needs {wanted}, but got {}", found.kind())) }
}

fn text(value: &Value) -> Evaluated<&str> {
    value.as_text().ok_or_else(|| mismatch("a string", value))
}

fn list(value: &Value) -> Evaluated<&[Value]> {
    value.as_list().ok_or_else(|| mismatch("a list", value))
}

fn whole_number(value: &Value) -> Evaluated<usize> {
    let text = text(value)?;
    text.trim().parse().or_else(|_| wrong(format!("needs a whole number, but got {text:?}")))
}

fn check_length(bytes: usize) -> Evaluated<()> {
    if bytes > MAX_TEXT_BYTES { wrong(format!("would give more than {} MiB", MAX_TEXT_BYTES >> 20)) } else { Ok(()) }
}

fn bounded(text: String) -> Evaluated {
    check_length(text.len())?;
    Ok(text.into())
}

fn join(delimiter: &str, items: &[Value]) -> Evaluated {
    // A wrong item is reported now, even if an earlier one is still unknown.
    let texts = items.iter().filter(|item| !item.is_opaque()).map(text).collect::<Evaluated<Vec<_>>>()?;
    if texts.len() < items.len() {
        return Err(Stop::Waiting);
    }
    check_length(texts.iter().map(|text| text.len() + delimiter.len()).sum())?;
    Ok(texts.join(delimiter).into())
}

fn pieces<'a>(pieces: impl Iterator<Item = &'a str>) -> Evaluated {
    let pieces: Vec<Value> = pieces.take(MAX_PIECES + 1).map(Value::from).collect();
    if pieces.len() > MAX_PIECES {
        return wrong(format!("would give more than {MAX_PIECES} items"));
    }
    Ok(Value::List(pieces))
}

fn cidr(block: &str, count: usize, host_bits: usize) -> Evaluated {
    let Ok(network) = block.parse::<IpNet>() else {
        return wrong(format!("needs a CIDR block, but got {block:?}"));
    };
    if !(1..=256).contains(&count) {
        return wrong(format!("makes 1 to 256 blocks, not {count}"));
    }
    let prefix = u8::try_from(host_bits).ok().and_then(|bits| network.max_prefix_len().checked_sub(bits));
    let subnets = prefix.and_then(|prefix| network.trunc().subnets(prefix).ok());
    let blocks: Vec<Value> = subnets.into_iter().flatten().take(count).map(|net| net.to_string().into()).collect();
    if blocks.len() < count {
        return wrong(format!("cannot fit {count} blocks of {host_bits} host bits into {block}"));
    }
    Ok(Value::List(blocks))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::value::{Json, Reference};

    fn apply(function: Function, arguments: Json) -> Result<Json, String> {
        let arguments = Value::from(&arguments).as_list().unwrap().to_vec();
        function.apply(arguments).map(|value| value.to_json().unwrap()).map_err(|error| error.to_string())
    }

    #[test]
    fn functions_give_what_cloudformation_gives() {
        assert_eq!(apply(Function::Join, json!(["-", ["a", 1, true]])), Ok(json!("a-1-true")));
        assert_eq!(apply(Function::Split, json!([",", "a,,b,"])), Ok(json!(["a", "", "b", ""])));
        assert_eq!(apply(Function::SplitParameter, json!(["a, b ,c"])), Ok(json!(["a", "b", "c"])));
        assert_eq!(apply(Function::Select, json!(["1", ["a", "b"]])), Ok(json!("b")));
        assert_eq!(apply(Function::Base64, json!(["hi"])), Ok(json!("aGk=")));
        assert_eq!(apply(Function::FindInMap, json!([{"a": {}}, "a", "b", "else"])), Ok(json!("else")));
        assert_eq!(apply(Function::ToJsonString, json!([{"b": 1, "a": []}])), Ok(json!(r#"{"b":1,"a":[]}"#)));
        let blocks = apply(Function::Cidr, json!(["192.168.0.0/24", 2, 5]));
        assert_eq!(blocks, Ok(json!(["192.168.0.0/27", "192.168.0.32/27"])));
        let blocks = apply(Function::Cidr, json!(["2600:1f18::/56", "2", "64"]));
        assert_eq!(blocks, Ok(json!(["2600:1f18::/64", "2600:1f18:0:1::/64"])));
    }

    #[test]
    fn wrong_arguments_are_named() {
        assert_eq!(
            apply(Function::Select, json!([2, ["a"]])).unwrap_err(),
            "Fn::Select cannot take item 2 of a list of 1"
        );
        assert_eq!(apply(Function::Join, json!(["", [[]]])).unwrap_err(), "Fn::Join needs a string, but got a list");
        assert!(apply(Function::Cidr, json!(["10.0.0.0/24", 9, 5])).is_err());
        assert!(apply(Function::Cidr, json!(["10.0.0.0/24", 1, 300])).is_err());
    }

    #[test]
    fn a_call_waits_for_its_unknown() {
        let call =
            Function::Join.apply(vec!["".into(), Value::list(["id=".into(), Reference::StackId.into()])]).unwrap();
        assert!(call.has_unknown());
        assert_eq!(call.resolve::<FunctionError>(|_| Ok(Some("7".into()))), Ok("id=7".into()));
    }

    #[test]
    fn encoding_does_not_hide_a_reference() {
        assert!(Function::Base64.apply(vec!["pw={{resolve:ssm-secure:pw}}".into()]).unwrap().has_secret());
    }
}
