//! Over the bundled schemas: a patch, applied to a read, gives what was declared.

use fastrand::Rng;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::catalog::{Kind, Route, bundled, bundled_names};
use crate::compare::place::is_hollow;
use crate::compare::{drift, same};
use crate::names::TypeName;
use crate::value::child_pointer;

const DEPTH: usize = 6;
/// Few, so that two declarations often agree in part.
const WORDS: [&str; 4] = ["alpha", "Alpha", "b/eta~", "gamma"];

/// A random value that an update could set.
fn declare(place: &Place, rng: &mut Rng) -> Option<Json> {
    let is_fixed = place.is_create_only() || place.is_read_only() || place.schema.acts_when_sent(&place.path);
    if is_fixed || place.path.segments().len() > DEPTH {
        return None;
    }
    let value = match place.node.kinds().last().copied().unwrap_or(Kind::Object) {
        Kind::Boolean => rng.bool().into(),
        Kind::Integer | Kind::Number => rng.u8(..3).into(),
        Kind::String => rng.choice(WORDS).into(),
        Kind::Array => (0..rng.usize(1..4)).filter_map(|_| declare(&place.item(), rng)).collect(),
        Kind::Object => {
            let mut keys = Vec::from_iter(place.node.property_names());
            keys.extend(WORDS.into_iter().filter(|_| place.is_free_form()));
            let member = |key: &str| {
                let inner = place.child(key);
                let is_described = inner.node.is_defined();
                let value =
                    rng.bool().then(|| if is_described { declare(&inner, rng) } else { Some(rng.u8(..3).into()) });
                Some((key.to_owned(), value??))
            };
            keys.into_iter().filter_map(member).collect()
        }
    };
    (!is_hollow(&value)).then_some(value)
}

/// No write-only values, and unordered lists in an order of the service's own.
fn read(place: &Place, model: &Json, rng: &mut Rng) -> Json {
    match place.without_write_only(model) {
        Json::Object(entries) => {
            entries.iter().map(|(key, value)| (key, read(&place.child(key), value, rng))).collect()
        }
        Json::Array(mut items) => {
            if place.node.is_ordered() == Some(false) && !place.has_meaningful_order() {
                rng.shuffle(&mut items);
            }
            items.iter().map(|item| read(&place.item(), item, rng)).collect()
        }
        scalar => scalar,
    }
}

fn changes(schema: &Schema, pointer: &str, before: &Json, after: &Json) -> Vec<String> {
    match (before, after) {
        (Json::Object(old), Json::Object(new)) => {
            let keys = old.keys().chain(new.keys());
            keys.flat_map(|key| changes(schema, &child_pointer(pointer, key), &before[key], &after[key])).collect()
        }
        _ if same(schema, pointer, &before.into(), &after.into()) => Vec::new(),
        _ => vec![pointer.to_owned()],
    }
}

/// An object that held only write-only values is read as an empty one.
fn pruned(value: &Json) -> Value {
    match value {
        _ if is_hollow(value) => Value::Null,
        Json::Object(entries) => Value::map(entries.iter().map(|(key, value)| (key.clone(), pruned(value)))),
        Json::Array(items) => Value::list(items.iter().map(pruned)),
        scalar => scalar.into(),
    }
}

proptest! {
    #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_patch_turns_the_live_model_into_the_desired_one(name in prop::sample::select(Vec::from_iter(bundled_names())), seed: u64) {
        let schema = bundled(&TypeName::new(name)).unwrap();
        if schema.route() != Route::CloudControl || !schema.can_update() {
            return Ok(());
        }
        let (root, mut rng, attached) = (Place::root(&schema), Rng::with_seed(seed), Attached::default());
        let [before, after] = [(); 2].map(|()| declare(&root, &mut rng).unwrap_or_else(|| Object::new().into()));
        let (live, previous) = (read(&root, &before, &mut rng), Value::from(&before));
        let patch_to = |desired| {
            let changed = changes(&schema, "", &before, desired);
            let previous = &[&previous];
            patch(&schema, &PatchInput { live: &live, desired, previous, changed: &changed, reverted: &[], untouched: &[], attached: &attached })
        };
        prop_assert_eq!(drift(&schema, &before, &live, &attached).differences, []);
        prop_assert_eq!(patch_to(&before), None);

        let mut model = live.clone();
        let expected = match patch_to(&after) {
            Some(patch) => {
                json_patch::patch(&mut model, &patch)?;
                after
            }
            None => root.without_write_only(&after),
        };
        prop_assert!(same(&schema, "", &pruned(&model), &pruned(&expected)), "from {before}\ngot {model}\nnot {expected}");
    }
}
