//! Pairs the resources that leave a run's stacks with the declarations that are new in them.
//!
//! Properties are compared by value, so a reader is recognised once all that it reads has been.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::names::{AccountId, Address, Environment, Region, TypeName};
use crate::plan::takeover::name_of;
use crate::plan::{Goal, Known, ResourceRef, StackIndex, Wiring};
use crate::stack::Declaration;
use crate::state::{Config, Move, Place, Record};
use crate::value::{Attribute, Reference, Value};

/// The types whose names are unique across regions.
const GLOBAL: [&str; 4] = ["AWS::CloudFront::", "AWS::IAM::", "AWS::Route53::", "AWS::S3::Bucket"];

#[derive(Default)]
pub struct Matches {
    pub moves: Vec<(Move, Evidence)>,
    pub ambiguities: Vec<Ambiguity>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Evidence {
    /// The two cannot exist side by side, whether or not other moves are accepted.
    Name,
    Likeness,
}

pub struct Ambiguity {
    pub type_name: TypeName,
    pub old: Vec<Place>,
    pub new: Vec<Place>,
}

type Leaver<'a> = (ResourceRef<'a>, &'a Arc<Record>);
type Arrival<'a> = (ResourceRef<'a>, &'a Declaration);
type NameKey = (AccountId, Option<Region>, String);
type LikenessKey<'a> = (Environment, &'a TypeName, u64);

struct Matcher<'a> {
    goal: &'a Goal,
    wiring: &'a Wiring<'a>,
    by_name: HashMap<NameKey, Leaver<'a>>,
    by_likeness: HashMap<LikenessKey<'a>, Vec<Leaver<'a>>>,
    /// By new place.
    paired: HashMap<ResourceRef<'a>, (&'a Arc<Record>, Evidence)>,
    taken: HashSet<ResourceRef<'a>>,
    found: Matches,
}

pub fn find(goal: &Goal) -> Result<Matches> {
    let leavers = goal.targets.iter_enumerated().flat_map(|(stack, target)| {
        let is_busy =
            move |address: &Address| target.state.pending.values().any(|operation| operation.address == *address);
        let undeclared = target.state.resources.iter().filter(|(address, _)| !target.stack.may_declare(address));
        let sound = undeclared.filter(move |(address, record)| !record.may_be_gone() && !is_busy(address));
        sound.map(move |(address, record)| (ResourceRef { stack, address }, record))
    });
    let leavers: Vec<Leaver<'_>> = leavers.collect();
    if leavers.is_empty() {
        return Ok(Matches::default());
    }
    let wiring = Wiring::new(&goal.targets)?;
    let mut matcher = Matcher::new(goal, &wiring, &leavers);
    let types: HashSet<&TypeName> = leavers.iter().map(|(_, record)| record.type_name()).collect();
    for mut level in matcher.arrivals_by_depth() {
        level.retain(|(_, declared)| types.contains(&declared.type_name));
        matcher.pair_level(level);
    }
    Ok(matcher.found)
}

impl<'a> Matcher<'a> {
    fn new(goal: &'a Goal, wiring: &'a Wiring<'a>, leavers: &[Leaver<'a>]) -> Self {
        let (by_name, by_likeness, paired, taken, found) = Default::default();
        let mut matcher = Self { goal, wiring, by_name, by_likeness, paired, taken, found };
        for leaver @ (place, record) in leavers {
            let name = matcher.name_key(*place, record.type_name(), &record.config.named());
            matcher.by_name.extend(name.map(|name| (name, *leaver)));
            if let Some(properties) = resolved(&record.config) {
                let key = matcher.likeness_key(*place, record.type_name(), &properties);
                matcher.by_likeness.entry(key).or_default().push(*leaver);
            }
        }
        matcher
    }

    /// Declarations that are alike read the same things, so they are in one level and are judged together.
    fn arrivals_by_depth(&self) -> Vec<Vec<Arrival<'a>>> {
        let (mut depths, mut levels) = (HashMap::new(), BTreeMap::<usize, Vec<_>>::new());
        for arrival @ (place, declared) in self.wiring.in_order() {
            if !self.goal.targets[place.stack].state.resources.contains_key(place.address) {
                let depth = self
                    .sources((place, declared))
                    .iter()
                    .filter_map(|source| depths.get(source))
                    .max()
                    .map_or(0, |depth| depth + 1);
                depths.insert(place, depth);
                levels.entry(depth).or_default().push(arrival);
            }
        }
        levels.into_values().collect()
    }

    fn sources(&self, (place, declared): Arrival<'a>) -> BTreeSet<ResourceRef<'a>> {
        let reads = declared.reads().into_iter();
        reads.flat_map(|read| self.wiring.sources(place.stack, read)).map(|(source, _)| source).collect()
    }

    fn pair_level(&mut self, level: Vec<Arrival<'a>>) {
        let mut alike = indexmap::IndexMap::<LikenessKey<'a>, Vec<(Value, Vec<ResourceRef<'a>>)>>::new();
        for arrival @ (place, declared) in level {
            let schema = self.goal.targets[place.stack].catalog.find(&declared.type_name);
            // What cannot be configured is for the planner to report.
            let Some(config) = schema.and_then(|schema| self.wiring.configure(place, declared, &schema, &*self).ok())
            else {
                continue;
            };
            let namesake =
                self.name_key(place, &declared.type_name, config.applied()).and_then(|name| self.by_name.remove(&name));
            if let Some(leaver) = namesake.filter(|(old, _)| !self.taken.contains(old)) {
                let is_certain =
                    |source| self.paired.get(source).is_none_or(|(_, evidence)| *evidence == Evidence::Name);
                let evidence =
                    if self.sources(arrival).iter().all(is_certain) { Evidence::Name } else { Evidence::Likeness };
                self.pair(leaver, place, evidence);
            } else if let Some(properties) = resolved(&config) {
                let groups = alike.entry(self.likeness_key(place, &declared.type_name, &properties)).or_default();
                match groups.iter_mut().find(|(other, _)| *other == properties) {
                    Some((_, places)) => places.push(place),
                    None => groups.push((properties, vec![place])),
                }
            }
        }
        for (key, groups) in alike {
            for (properties, new) in groups {
                let mut old = self.by_likeness.get(&key).cloned().unwrap_or_default();
                old.retain(|(place, record)| {
                    !self.taken.contains(place) && resolved(&record.config).as_ref() == Some(&properties)
                });
                self.pair_alike(key.1, old, new);
            }
        }
    }

    /// A logical id that only one of each side has tells that pair from the rest.
    fn pair_alike(&mut self, type_name: &TypeName, old: Vec<Leaver<'a>>, new: Vec<ResourceRef<'a>>) {
        let mut by_address = BTreeMap::<_, (Vec<Leaver<'a>>, Vec<ResourceRef<'a>>)>::new();
        old.into_iter().for_each(|leaver| by_address.entry(leaver.0.address).or_default().0.push(leaver));
        new.into_iter().for_each(|place| by_address.entry(place.address).or_default().1.push(place));
        let (mut old, mut new) = (Vec::new(), Vec::new());
        for (mut leavers, mut places) in by_address.into_values() {
            if let ([leaver], [place]) = (leavers.as_slice(), places.as_slice()) {
                self.pair(*leaver, *place, Evidence::Likeness);
            } else {
                old.append(&mut leavers);
                new.append(&mut places);
            }
        }
        match (old.as_slice(), new.as_slice()) {
            ([], _) | (_, []) => {}
            ([leaver], [place]) => self.pair(*leaver, *place, Evidence::Likeness),
            _ => self.found.ambiguities.push(Ambiguity {
                type_name: type_name.clone(),
                old: old.iter().map(|(place, _)| self.place(*place)).collect(),
                new: new.iter().map(|place| self.place(*place)).collect(),
            }),
        }
    }

    fn pair(&mut self, (old, record): Leaver<'a>, new: ResourceRef<'a>, evidence: Evidence) {
        self.taken.insert(old);
        self.paired.insert(new, (record, evidence));
        let (instance, type_name) = (record.instance.clone(), record.declared().declared_type().clone());
        self.found.moves.push((Move { from: self.place(old), to: self.place(new), instance, type_name }, evidence));
    }

    fn place(&self, place: ResourceRef<'_>) -> Place {
        Place { stack: self.goal.targets[place.stack].key().clone(), address: place.address.clone() }
    }

    fn name_key(&self, place: ResourceRef<'_>, type_name: &TypeName, properties: &Value) -> Option<NameKey> {
        let target = &self.goal.targets[place.stack];
        let Environment { account, region } = target.key().environment();
        let is_global = GLOBAL.iter().any(|start| type_name.as_str().starts_with(start));
        Some((account, (!is_global).then_some(region), name_of(&*target.catalog.find(type_name)?, properties)?))
    }

    /// The sum does not depend on the order of a map's keys.
    fn likeness_key(&self, place: ResourceRef<'_>, type_name: &'a TypeName, properties: &Value) -> LikenessKey<'a> {
        let hashes = properties.walk().filter_map(Value::as_text).map(|text| {
            let mut hasher = DefaultHasher::new();
            text.hash(&mut hasher);
            hasher.finish()
        });
        (self.goal.targets[place.stack].key().environment(), type_name, hashes.fold(0, u64::wrapping_add))
    }
}

/// The declared properties by value, without the stack's tags. `None` if any is not known.
fn resolved(config: &Config) -> Option<Value> {
    let given =
        |read: &Reference| config.inputs.iter().find(|input| input.read == *read).map(|input| input.value.clone());
    config
        .declared
        .properties
        .resolve::<Error>(|read| Ok(given(read)))
        .ok()
        .filter(|properties| !properties.has_unknown())
}

impl Known for Matcher<'_> {
    fn attribute(&self, place: ResourceRef<'_>, attribute: &Attribute) -> Option<Value> {
        let paired: &HashMap<ResourceRef<'_>, _> = &self.paired;
        let moved = paired.get(&place).map(|(record, _)| *record);
        moved
            .or_else(|| self.goal.targets[place.stack].state.resources.get(place.address))?
            .attributes
            .get(attribute)
            .cloned()
    }

    fn record(&self, _: ResourceRef<'_>) -> Option<Arc<Record>> {
        None
    }

    fn other(&self, stack: StackIndex, read: &Reference) -> Option<Value> {
        let id = self.goal.targets[stack].state.stored_id();
        id.filter(|_| *read == Reference::StackId).map(|id| id.as_str().into())
    }
}
