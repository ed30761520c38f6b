//! When each change in IAM is taken to have reached the other services.
//!
//! A Cloud Control handler sleeps long enough for that, and a direct call does not. Some services
//! refuse what comes too soon, but others fail in silence: an instance starts with no profile.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

use crate::plan::{ResourceRef, Wiring};
use crate::stack::Declaration;

pub struct IamTimer<'a> {
    wait: Duration,
    /// For an IAM resource, and for whatever depends on one, however indirectly.
    spread_by: RefCell<HashMap<ResourceRef<'a>, Instant>>,
}

impl<'a> IamTimer<'a> {
    /// What an earlier run changed a moment ago counts too.
    pub fn new(wait: Duration, wiring: &Wiring<'a>) -> Self {
        let (now, today) = (Instant::now(), Timestamp::now());
        let recent = wiring.targets.iter_enumerated().flat_map(|(stack, target)| {
            target.state.resources.iter().filter_map(move |(address, record)| {
                let age = Duration::try_from(today.duration_since(record.spreading_since?)).unwrap_or_default();
                Some((ResourceRef { stack, address }, now + wait.checked_sub(age)?))
            })
        });
        Self { wait, spread_by: RefCell::new(recent.collect()) }
    }

    pub fn start(&self, place: ResourceRef<'a>) {
        self.spread_by.borrow_mut().insert(place, Instant::now() + self.wait);
    }

    /// When all that the resource depends on has spread. Its own dependents inherit that, since a
    /// custom resource may name only a function, and that function its role's policy.
    pub fn inherit(&self, wiring: &Wiring<'a>, place: ResourceRef<'a>, declared: &'a Declaration) -> Option<Instant> {
        let mut spread_by = self.spread_by.borrow_mut();
        if spread_by.is_empty() {
            return None;
        }
        let named = wiring.dependencies(place, declared).into_iter().filter_map(|source| spread_by.get(&source));
        let whole_stacks = wiring.upstream(place.stack).filter(|earlier| !wiring.reads_stack(place.stack, *earlier));
        let in_stack = |stack| spread_by.iter().filter(move |(source, _)| source.stack == stack).map(|(_, time)| time);
        let latest = *named.chain(whole_stacks.flat_map(in_stack)).max()?;
        let own = spread_by.entry(place).or_insert(latest);
        *own = latest.max(*own);
        Some(latest)
    }
}
