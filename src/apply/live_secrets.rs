//! Finds what a live model holds where a secret was declared. That may be an earlier value, which
//! the run knows from nowhere else and which the service may quote.

use crate::redact::Redactor;
use crate::value::{Call, Function, Json, Value};

pub fn note(declared: &Value, live: &Json, redactor: &Redactor) {
    if !declared.has_secret() {
        return;
    }
    match (declared, live) {
        (Value::Map(ours), Json::Object(theirs)) => {
            let pairs = ours.iter().filter_map(|(key, value)| Some((value, theirs.get(key)?)));
            pairs.for_each(|(declared, live)| note(declared, live, redactor));
        }
        (Value::List(ours), Json::Array(theirs)) => note_items(ours, theirs, redactor),
        (Value::Map(_) | Value::List(_), _) => note_reshaped(declared, live, redactor),
        (Value::Call(call), Json::String(text)) => {
            redactor.add(text);
            between_plain_ends(call, text).inspect(|secret| redactor.add(secret));
        }
        _ => redactor.add_json(live),
    }
}

/// A service may reorder a list, so an item is found by its plain members, such as a tag's key.
fn note_items(ours: &[Value], theirs: &[Json], redactor: &Redactor) {
    let (secret, plain): (Vec<&Value>, Vec<&Value>) = ours.iter().partition(|item| item.has_secret());
    let unexplained: Vec<&Json> = theirs.iter().filter(|live| !plain.iter().any(|item| is_just(item, live))).collect();
    for item in secret {
        let alike: Vec<&Json> = unexplained.iter().copied().filter(|live| has_plain_members_of(item, live)).collect();
        let candidates = if alike.is_empty() { &unexplained } else { &alike };
        candidates.iter().for_each(|live| note(item, live, redactor));
    }
}

fn is_just(declared: &Value, live: &Json) -> bool {
    Value::from(live) == *declared
}

fn has_plain_members_of(item: &Value, live: &Json) -> bool {
    let mut plain = item.as_map().into_iter().flatten().filter(|(_, value)| value.as_text().is_some());
    plain.all(|(key, value)| live.get(key).is_some_and(|live| is_just(value, live)))
}

/// Where the service changed the form, whatever the template does not spell out may be the secret.
fn note_reshaped(declared: &Value, live: &Json, redactor: &Redactor) {
    let document = live.as_str().and_then(|text| serde_json::from_str::<Json>(text).ok());
    if let Some(document) = document.filter(|json| json.is_object() || json.is_array()) {
        return note(declared, &document, redactor);
    }
    let is_spelt_out =
        |text: &str| declared.walk().any(|part| part.as_text() == Some(text) || part.get(text).is_some());
    let live = Value::from(live);
    live.walk().filter_map(Value::as_text).filter(|text| !is_spelt_out(text)).for_each(|text| redactor.add(text));
}

/// In `postgres://app:${Password}@db`, the password, which a message may quote by itself.
fn between_plain_ends<'t>(call: &Call, text: &'t str) -> Option<&'t str> {
    let (Function::Join, [Value::String(delimiter), Value::List(parts)]) = (call.function, call.arguments.as_slice())
    else {
        return None;
    };
    let mut leading = parts.iter().map_while(Value::as_text);
    let text = leading.try_fold(text, |text, part| text.strip_prefix(part)?.strip_prefix(delimiter.as_str()))?;
    let mut trailing = parts.iter().rev().map_while(Value::as_text);
    trailing.try_fold(text, |text, part| text.strip_suffix(part)?.strip_suffix(delimiter.as_str()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::value::Secret;

    const SECRET: &str = "{{resolve:ssm:x}}";

    fn scrubbed(declared: &Value, live: &Json, message: &str) -> String {
        let redactor = Redactor::default();
        note(declared, live, &redactor);
        redactor.scrub(message)
    }

    #[test]
    fn a_secret_is_found_in_a_reordered_list_and_its_neighbours_are_not() {
        let tag = |key, value| json!({"Key": key, "Value": value});
        let declared = Value::from(&json!({"Tags": [tag("token", SECRET), tag("team", "payments")]})).seal();
        let live = json!({"Tags": [tag("team", "payments"), tag("owner", "finance"), tag("token", "earlier")]});
        assert_eq!(scrubbed(&declared, &live, "token earlier payments finance"), "token **** payments finance");

        let declared = Value::from(&json!(["--token", SECRET])).seal();
        assert_eq!(scrubbed(&declared, &json!(["earlier", "--token"]), "--token earlier"), "--token ****");
    }

    #[test]
    fn and_in_whatever_form_the_service_gives_it_back() {
        let declared = Value::from(&json!({"token": SECRET, "team": "payments"})).seal();
        let as_list = json!([{"Key": "token", "Value": "earlier"}, {"Key": "team", "Value": "payments"}]);
        for live in [as_list, json!(r#"{"team": "payments", "token": "earlier"}"#)] {
            assert_eq!(scrubbed(&declared, &live, "token earlier payments"), "token **** payments");
        }
    }

    #[test]
    fn and_inside_the_text_that_was_built_from_it() {
        let parts = Value::list(["db://app:".into(), Secret::Reference(SECRET.into()).into(), "@host".into()]);
        let declared = Function::Join.apply(vec!["".into(), parts]).unwrap();
        assert_eq!(scrubbed(&declared, &json!("db://app:earlier@host"), "earlier at host"), "**** at host");
    }
}
