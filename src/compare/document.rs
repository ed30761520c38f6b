//! Documents that travel as text.

use saphyr_parser::{Event, Parser};

use crate::value::Json;

/// The same as serde_json's.
const MAX_DEPTH: usize = 128;

/// The object or list that `text` spells as JSON.
pub fn from_json(text: &str) -> Option<Json> {
    text.trim_start().starts_with(['{', '[']).then(|| serde_json::from_str(text).ok())?
}

/// The map that `text` spells as YAML, with every scalar as a string. Aliases are not followed.
pub fn from_yaml(text: &str) -> Option<Json> {
    let events = Parser::new_from_str(text).map_while(|event| event.ok().map(|(event, _)| event));
    let mut events = events.skip_while(|event| matches!(event, Event::StreamStart | Event::DocumentStart(..)));
    yaml_value(events.next()?, &mut events, MAX_DEPTH).filter(Json::is_object)
}

fn yaml_value<'a>(first: Event<'a>, events: &mut impl Iterator<Item = Event<'a>>, depth: usize) -> Option<Json> {
    let is_map = match first {
        Event::Scalar(text, ..) => return Some(text.as_ref().into()),
        Event::MappingStart(..) => true,
        Event::SequenceStart(..) => false,
        _ => return None,
    };
    let mut members = Vec::new();
    loop {
        match events.next()? {
            Event::MappingEnd | Event::SequenceEnd => break,
            event => members.push(yaml_value(event, events, depth.checked_sub(1)?)?),
        }
    }
    if !is_map {
        return Some(members.into());
    }
    members.as_chunks().0.iter().map(|[key, value]| Some((key.as_str()?, value.clone()))).collect()
}
