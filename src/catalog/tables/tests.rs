//! A misspelt entry would never match, and so would fail in silence.

use super::*;
use crate::catalog::{PropertyPath, bundled};
use crate::names::TypeName;

#[track_caller]
fn check<'a>(short_name: &str, pointers: impl IntoIterator<Item = &'a str>) {
    let schema = bundled(&TypeName::new(format!("AWS::{short_name}"))).unwrap_or_else(|| panic!("no {short_name}"));
    for pointer in pointers {
        assert!(schema.root().at(PropertyPath::parse(pointer).segments()).is_defined(), "no {short_name} {pointer}");
    }
}

#[test]
fn tables_name_real_types() {
    let listed = [delete_order::HELD_BY_READERS, stateful::HOLDS_DATA, names::NEVER].into_iter().flatten().copied();
    let earlier = delete_order::DELETED_AFTER.iter().flat_map(|(name, earlier)| earlier.iter().chain([name]));
    listed
        .chain(earlier.map(|name| name.trim_start_matches("AWS::")))
        .chain(durations::SECONDS.iter().map(|row| row.0))
        .chain(names::RESERVED_PREFIXES.iter().map(|row| row.0))
        .chain(ownership::RETURNS_EXISTING.iter().map(|row| row.0))
        .chain(physical_ids::CONVERSIONS.iter().map(|row| row.0))
        .chain(snapshots::DEFAULT_POLICY.iter().map(|row| row.0))
        .for_each(|name| check(name, []));
}

#[test]
fn tables_name_real_properties() {
    let one_each = [
        names::FIFO_FLAGS,
        names::NAMED_BY,
        readback::ADDED_TO,
        readback::DEFAULTED_WHEN_EMPTY,
        readback::NOT_RETURNED,
        readback::ORDERED_IN,
        readback::UNORDERED_IN,
        stateful::HELD_BY_CLUSTER,
    ];
    one_each.into_iter().flatten().for_each(|(name, pointer)| check(name, [*pointer]));
    early_starts::USABLE_WHEN_READABLE.iter().for_each(|(name, lists)| check(name, lists.iter().copied()));
    super::grants::GRANTS.iter().for_each(|(name, properties)| check(name, properties.iter().copied()));
    for (name, others, attributes) in super::changers::CHANGED_BY {
        check(name, attributes.iter().copied());
        others.iter().for_each(|other| check(other, []));
    }
    names::RULES.iter().for_each(|(name, (property, ..))| check(name, [*property]));
    replacement::OVERRIDES.iter().for_each(|(name, (_, pointers))| check(name, pointers.iter().copied()));
    resending::ACTS_WHEN_SENT.iter().for_each(|(name, (values, others))| check(name, [*values, *others].concat()));
    // A feature is an item of a list.
    let properties = |paths: &'static [&str]| paths.iter().copied().filter(|path| !path.starts_with("Features/"));
    obstacles::OBSTACLES.iter().for_each(|(name, (paths, _))| check(name, properties(paths)));
    unique_keys::KEYS.iter().for_each(|(name, key)| check(name, [key.names, key.scope].concat()));
    volatile::FOLLOWERS.iter().for_each(|(name, (attributes, causes))| check(name, [*attributes, *causes].concat()));
    references::RENAMED_ATTRIBUTES.iter().for_each(|(name, (_, new))| check(name, [new.replace('.', "/").as_str()]));
    for (name, reference) in references::EXCEPTIONS {
        check(name, if let references::RefValue::Property(property) = reference { Some(*property) } else { None });
    }
    for (name, sibling) in siblings::SIBLINGS {
        check(name, sibling.links.iter().copied());
        check(sibling.parent, [sibling.list]);
    }
}

#[test]
fn whatever_can_be_snapshot_is_guarded() {
    assert!(snapshots::DEFAULT_POLICY.iter().all(|(name, _)| stateful::HOLDS_DATA.contains(name)));
}
