//! A dependency may be a whole nested stack, named once by its address. Naming each of its resources
//! in each of another's would make state grow with the square of their sizes.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Included, Unbounded};

use super::Declaration;
use crate::names::Address;

/// The resource at an address, or all those of the nested stack that is there.
pub fn resources_at<'a, T>(
    resources: &'a BTreeMap<Address, T>,
    address: &Address,
) -> impl Iterator<Item = (&'a Address, &'a T)> + use<'a, T> {
    resources.get_key_value(address).into_iter().chain(resources_within(resources, address))
}

pub fn resources_within<'a, T>(
    resources: &'a BTreeMap<Address, T>,
    stack: &Address,
) -> impl Iterator<Item = (&'a Address, &'a T)> + use<'a, T> {
    let prefix = stack.child("");
    let from_there = resources.range::<Address, _>((Included(&prefix), Unbounded));
    from_there.take_while(move |(address, _)| address.as_str().starts_with(prefix.as_str()))
}

/// The nested stacks that the one at `stack` waits for. What depends on it need not name them.
pub fn stacks_before<'a>(
    resources: &'a BTreeMap<Address, Declaration>,
    stack: &Address,
) -> impl Iterator<Item = &'a Address> + use<'a> {
    let first = resources_within(resources, stack).next();
    let dependencies = first.into_iter().flat_map(|(_, declared)| &declared.depends_on);
    dependencies.filter(|dependency| !resources.contains_key(*dependency))
}

/// The resources that `depends_on` stands for, with those of the nested stacks that it implies.
pub fn spelt_out<'a>(
    resources: &'a BTreeMap<Address, Declaration>,
    depends_on: &'a BTreeSet<Address>,
) -> BTreeSet<&'a Address> {
    let (mut found, mut seen, mut waiting) = (BTreeSet::new(), BTreeSet::new(), Vec::from_iter(depends_on));
    while let Some(dependency) = waiting.pop() {
        if seen.insert(dependency) {
            found.extend(resources_at(resources, dependency).map(|(address, _)| address));
            waiting.extend(stacks_before(resources, dependency));
        }
    }
    found
}
