//! Why a resource is replaced, traced back to the edit that started it.

use std::collections::{HashMap, HashSet};

use super::difference::property_name;
use crate::names::{Address, StackKey};
use crate::plan::{Action, Cause, Change, Effect, Plan, PropertyChange, Trigger};

/// Longer chains skip to their origin.
const LINKS_SHOWN: usize = 3;

type Place<'a> = (&'a StackKey, &'a Address);

pub struct Causes<'a> {
    changes: HashMap<Place<'a>, &'a Change>,
    /// Where each change's chain ends. Remembered, since chains may be thousands long.
    origins: HashMap<Place<'a>, Place<'a>>,
}

impl<'a> Causes<'a> {
    pub fn of(plan: &'a Plan) -> Self {
        let all = plan.stacks.iter().flat_map(|stack| stack.changes.iter().map(move |change| (&stack.key, change)));
        let changes = all.filter(|(_, change)| !change.action.is_removal());
        let changes = changes.map(|(stack, change)| ((stack, &change.address), change)).collect();
        let mut causes = Self { changes, origins: HashMap::new() };
        for start in causes.changes.keys().copied().collect::<Vec<_>>() {
            causes.find_origin(start);
        }
        causes
    }

    /// A sentence for each step, starting at the resource. Empty unless it is replaced.
    pub fn explain(&self, stack: &StackKey, change: &Change) -> Vec<String> {
        let Some(replacement) = change.replacement() else { return Vec::new() };
        match &replacement.trigger {
            Trigger::Requested => vec!["because --replace asks for it".to_owned()],
            Trigger::Type(was) => vec![format!("because its type was {was}")],
            Trigger::Takeover => vec!["because a resource that the stack still holds fits".to_owned()],
            Trigger::Properties => culprits(change).flat_map(|property| self.trace(stack, property)).collect(),
        }
    }

    fn trace(&self, home: &StackKey, property: &PropertyChange) -> Vec<String> {
        let name = |(stack, address): Place<'_>| {
            if stack == home { address.to_string() } else { format!("{address} of stack {stack}") }
        };
        let (mut steps, mut link) = (Vec::new(), property.causes.first().map(|cause| (property, cause)));
        if link.is_none() {
            return vec![format!("because {} changes", property_name(&property.path))];
        }
        while let Some((property, cause)) = link {
            let (mut place, lead) = ((&cause.stack, &cause.address), if steps.is_empty() { "" } else { "  " });
            let reads = if steps.len() < LINKS_SHOWN {
                let whose = if steps.is_empty() { "" } else { "its " };
                format!("{lead}because {whose}{} reads", property_name(&property.path))
            } else {
                place = self.origins.get(&place).copied().unwrap_or(place);
                format!("{lead}and so on, back to")
            };
            let source = self.changes.get(&place).copied();
            link = source.and_then(waits_for).filter(|_| steps.len() < LINKS_SHOWN);
            let origin = source.filter(|_| link.is_none()).map(edit).unwrap_or_default();
            steps.push(format!("{reads} {}, which {}{origin}", name(place), source.map_or("changes", fate)));
        }
        steps
    }

    fn find_origin(&mut self, start: Place<'a>) {
        let (mut walked, mut place) = (HashSet::new(), start);
        let origin = loop {
            if let Some(origin) = self.origins.get(&place) {
                break *origin;
            }
            let is_new = walked.insert(place);
            match self.changes.get(&place).copied().and_then(waits_for) {
                Some((_, cause)) if is_new => place = (&cause.stack, &cause.address),
                _ => break place,
            }
        };
        self.origins.extend(walked.into_iter().map(|place| (place, origin)));
    }
}

/// The properties that make a change what it is.
fn culprits(change: &Change) -> impl Iterator<Item = &PropertyChange> {
    change.properties.iter().filter(|property| match &change.action {
        Action::Replace(replacement) => {
            replacement.trigger == Trigger::Properties && property.effect != Effect::InPlace
        }
        action => *action == Action::Update,
    })
}

/// `None` if the change has a reason of its own.
fn waits_for(change: &Change) -> Option<(&PropertyChange, &Cause)> {
    let is_edited = culprits(change).any(|property| property.causes.is_empty());
    culprits(change).find_map(|property| Some((property, property.causes.first()?))).filter(|_| !is_edited)
}

fn fate(change: &Change) -> &'static str {
    match change.action {
        Action::Create => "is new",
        Action::Replace(_) if change.is_conditional() => "may be replaced",
        Action::Replace(_) => "is replaced",
        _ => "is updated",
    }
}

fn edit(change: &Change) -> String {
    let edited = culprits(change).filter(|property| property.causes.is_empty());
    let edited: Vec<String> = edited.map(|property| property_name(&property.path)).collect();
    match change.replacement().map(|replacement| &replacement.trigger) {
        Some(Trigger::Requested) => " as --replace asks".to_owned(),
        Some(Trigger::Type(was)) => format!(" since its type was {was}"),
        _ if edited.is_empty() => String::new(),
        _ => format!(" to change {}", edited.join(", ")),
    }
}
