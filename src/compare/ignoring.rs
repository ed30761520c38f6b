//! Leaving out of a comparison the values that are meant to move.

use crate::catalog::PropertyPath;
use crate::value::Json;

/// In a pointer, `*` stands for every item of a list or every key of a map.
pub fn without_ignored(model: &Json, pointers: &[String]) -> Json {
    let mut model = model.clone();
    pointers.iter().for_each(|pointer| remove(&mut model, PropertyPath::parse(pointer).segments()));
    model
}

fn remove(value: &mut Json, path: &[String]) {
    let Some((first, rest)) = path.split_first() else { return };
    let is_named = |key: &str| first == "*" || first == key;
    match value {
        Json::Object(entries) if rest.is_empty() => entries.retain(|key, _| !is_named(key)),
        Json::Object(entries) => {
            entries.iter_mut().filter(|(key, _)| is_named(key)).for_each(|(_, inner)| remove(inner, rest));
        }
        Json::Array(items) => {
            let mut index = 0..;
            items.retain_mut(|item| {
                let is_meant = index.next().is_some_and(|index: usize| is_named(&index.to_string()));
                if is_meant {
                    remove(item, rest);
                }
                !(is_meant && rest.is_empty())
            });
        }
        _ => {}
    }
}
