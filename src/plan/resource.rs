//! Plans one declared resource, and foresees what its readers will get from it.

use std::collections::HashMap;
use std::sync::Arc;

use super::diff::additions;
use super::planner::Planner;
use super::{
    Action, Aspect, Cause, Certainty, Change, Effect, Known, Place, PropertyChange, Replacement, Replacing, Takeover,
    Trigger, in_place,
};
use crate::catalog::Schema;
use crate::error::{Diagnostic, Result};
use crate::stack::Declaration;
use crate::state::{Config, Record, State};
use crate::value::{Attribute, Read, Value};

pub(super) enum Prospect<'a> {
    Unchanged(&'a Record),
    Updated {
        record: &'a Record,
        schema: Arc<Schema>,
        changed: Vec<String>,
        keeps_version: bool,
    },
    /// Another resource will, or may, have the address.
    New {
        expected: bool,
        keeps_ref: bool,
    },
}

impl<'a> Prospect<'a> {
    pub fn unchanged(&self) -> Option<&'a Record> {
        if let Self::Unchanged(record) = self { Some(record) } else { None }
    }
}

pub(super) struct Foresight<'a> {
    pub states: &'a [State],
    pub prospects: HashMap<Place<'a>, Prospect<'a>>,
}

impl Known for Foresight<'_> {
    fn attribute(&self, place: Place<'_>, attribute: &Attribute) -> Option<Value> {
        match self.prospects.get(&place)? {
            Prospect::Unchanged(record) => record.attributes.get(attribute).cloned(),
            Prospect::Updated { record, keeps_version, .. } if *attribute == Attribute::Version => {
                record.attributes.get(attribute).filter(|_| *keeps_version).cloned()
            }
            Prospect::Updated { record, schema, changed, .. } => {
                let value = record.attributes.get(attribute)?;
                // Any update reads its secrets again, so an attribute that echoes one may move.
                let may_rotate = value.has_secret() && *attribute != Attribute::Ref;
                let survives =
                    !record.type_name().is_custom() && !may_rotate && schema.survives_update(attribute, changed);
                survives.then(|| value.clone())
            }
            Prospect::New { .. } => None,
        }
    }

    fn record(&self, place: Place<'_>) -> Option<Arc<Record>> {
        self.states[place.stack].resources.get(place.address).cloned()
    }

    fn other(&self, stack: usize, read: &Read) -> Option<Value> {
        self.states[stack].stored_id().filter(|_| *read == Read::StackId).map(|id| id.as_str().into())
    }
}

/// A declared resource, with all that is known of its values.
struct Wanted<'a> {
    place: Place<'a>,
    declared: &'a Declaration,
    schema: Arc<Schema>,
    config: Config,
}

impl<'a> Planner<'a> {
    pub(super) fn plan_resource(&mut self, place: Place<'a>, declared: &'a Declaration) -> Result<()> {
        let target = &self.goal.targets[place.stack];
        let schema = target.catalog.get(&declared.type_name)?;
        let config = self.wiring.configure(place, declared, &schema, &self.foresight)?;
        let takeover = self.find_takeover(place, &config, &schema);
        let wanted = Wanted { place, declared, schema, config };
        let current =
            self.states[place.stack].resources.get(place.address).filter(|record| !target.is_gone(&record.instance));

        let mut change = Change::new(place.address, declared, Action::Update);
        let prospect = match takeover.map(|(_, record)| record).or(current) {
            Some(record) => self.plan_existing(&wanted, record, &mut change)?,
            None => {
                (change.action, change.properties) = (Action::Create, additions(wanted.config.applied()));
                Prospect::New { expected: true, keeps_ref: false }
            }
        };
        if let Some((from, record)) = takeover {
            self.taken.insert(&record.instance);
            change.takeover = Some(Takeover { from: from.clone(), instance: record.instance.clone() });
            if let Some(displaced) = current {
                let displacement = self.replacement(&wanted, displaced, Trigger::Takeover, Certainty::Certain, &[])?;
                if change.action == Action::Update {
                    change.action = Action::Replace(displacement);
                }
            }
        }
        if matches!(prospect, Prospect::New { expected: true, .. }) {
            self.claim_name(place, &wanted.config, &wanted.schema);
        }
        let shows = prospect.unchanged().is_none() || !change.aspects.is_empty() || change.takeover.is_some();
        if shows {
            self.annotate(&wanted, &mut change);
            self.plan.stacks[place.stack].changes.push(change);
        }
        self.foresight.prospects.insert(place, prospect);
        Ok(())
    }

    fn plan_existing(&mut self, wanted: &Wanted<'a>, record: &'a Record, change: &mut Change) -> Result<Prospect<'a>> {
        let Wanted { place, declared, schema, .. } = wanted;
        let target = &self.goal.targets[place.stack];
        if *record.type_name() != declared.type_name {
            let trigger = Trigger::Type(record.declared().declared_type().clone());
            change.properties = additions(wanted.config.applied());
            change.action = Action::Replace(self.replacement(wanted, record, trigger, Certainty::Certain, &[])?);
            return Ok(Prospect::New { expected: true, keeps_ref: false });
        }

        let config = in_place(&wanted.config, &record.config, schema)?;
        self.plan.stacks[place.stack].bookkeeping |= config != record.config || record.delete_failed;
        change.properties = target.changes_to(record, schema, config.applied());
        change.aspects = aspects(record.declared(), declared);
        let lacks_data = |wanted: &Vec<Attribute>| wanted.iter().any(|name| !record.attributes.contains_key(name));
        change.reruns = self.rerun.contains(&record.instance)
            || (declared.type_name.is_custom()
                && target.baseline.is_none()
                && self.wanted.get(place).is_some_and(lacks_data));

        let forced = target.forced.contains(place.address);
        let by_properties =
            change.properties.iter().filter_map(|property| self.certainty(wanted, record, property)).max();
        let Some(certainty) = forced.then_some(Certainty::Certain).or(by_properties) else {
            if change.properties.is_empty() && !change.reruns {
                return Ok(Prospect::Unchanged(record));
            }
            let changed = change.properties.iter().map(|property| property.path.clone()).collect();
            let keeps_version = record.keeps_version(schema, config.applied());
            return Ok(Prospect::Updated { record, schema: Arc::clone(schema), changed, keeps_version });
        };
        let trigger =
            if forced && by_properties != Some(Certainty::Certain) { Trigger::Requested } else { Trigger::Properties };
        change.action = Action::Replace(self.replacement(wanted, record, trigger, certainty, &change.properties)?);

        let is_up_to_the_service =
            !forced && change.properties.iter().all(|property| property.effect != Effect::Replaces);
        let reference = schema.predict_ref(config.applied()).filter(|reference| !reference.has_unknown());
        Ok(Prospect::New {
            expected: certainty >= Certainty::Likely && !is_up_to_the_service,
            keeps_ref: reference.is_some() && reference == schema.predict_ref(record.applied()),
        })
    }

    /// How sure it is that this one change replaces the resource.
    fn certainty(&self, wanted: &Wanted<'a>, record: &Record, change: &PropertyChange) -> Option<Certainty> {
        let is_settled = !change.is_unknown() && !change.has_secret();
        let property = change.path.split('/').nth(1).unwrap_or_default();
        let was_edited = record.declared().properties.get(property) != wanted.declared.properties.get(property);
        let will_move = change.after.as_ref().is_some_and(|after| self.is_expected_to_move(wanted.place.stack, after));
        match change.effect {
            Effect::InPlace => None,
            Effect::Replaces if is_settled => Some(Certainty::Certain),
            _ if is_settled || was_edited || will_move => Some(Certainty::Likely),
            _ => Some(Certainty::Possible),
        }
    }

    /// Whether the value reads a resource that is being made anew, rather than one that is only updated.
    pub(super) fn is_expected_to_move(&self, stack: usize, value: &Value) -> bool {
        let mut sources = value.reads().into_iter().flat_map(|read| self.wiring.sources(stack, read));
        sources.any(|(place, attribute)| match self.foresight.prospects.get(&place) {
            Some(Prospect::New { expected, keeps_ref }) => *expected && !(*keeps_ref && *attribute == Attribute::Ref),
            _ => false,
        })
    }

    fn replacement(
        &mut self,
        wanted: &Wanted<'a>,
        old: &Record,
        trigger: Trigger,
        certainty: Certainty,
        properties: &[PropertyChange],
    ) -> Result<Replacement> {
        let Wanted { place, declared, config, .. } = wanted;
        let old_schema = self.goal.targets[place.stack].catalog.get(old.type_name())?;
        let (goal, after) = (self.goal, config.applied());
        let replacing = Replacing {
            goal,
            place: *place,
            old,
            old_schema: &old_schema,
            declared,
            after,
            trigger: &trigger,
            properties,
        };
        if certainty >= Certainty::Likely {
            self.plan.refusals.extend(replacing.refusals());
        }
        let (delete_first, disposal, holds_data) =
            (replacing.deletes_first(), replacing.disposal(), replacing.holds_data());
        Ok(Replacement { trigger, certainty, delete_first, disposal, holds_data })
    }

    /// Adds the causes of unknown values, and notes what applying the change will need.
    fn annotate(&mut self, wanted: &Wanted<'a>, change: &mut Change) {
        let Wanted { place, declared, schema, config } = wanted;
        for property in &mut change.properties {
            for read in property.after.iter().flat_map(Value::reads) {
                let unknown = self.wiring.sources(place.stack, read).into_iter();
                let unknown =
                    unknown.filter(|(source, attribute)| self.foresight.attribute(*source, attribute).is_none());
                property.causes.extend(unknown.map(|(source, _)| Cause {
                    read: read.clone(),
                    stack: self.states[source.stack].key.clone(),
                    address: source.address.clone(),
                }));
            }
        }
        if change.action == Action::Update && change.properties.is_empty() {
            return;
        }

        let sent: Vec<&Value> = if change.action == Action::Update && !declared.type_name.is_custom() {
            let write_only = schema.write_only().iter().flat_map(|path| path.select(config.applied()));
            change.properties.iter().filter_map(|property| property.after.as_ref()).chain(write_only).collect()
        } else {
            vec![config.applied()]
        };
        self.needed_secrets.extend(sent.into_iter().flat_map(Value::secrets).cloned());

        let origin = self.goal.targets[place.stack].stack.origins.get(place.address);
        if let Some(location) =
            origin.and_then(|origin| origin.update_policy.clone()).filter(|_| change.action != Action::Create)
        {
            let subject = self.goal.describe(*place, declared);
            let warning = Diagnostic::warning(format!(
                "{subject} changes without its UpdatePolicy, which only CloudFormation can carry out"
            ));
            self.plan.warnings.push(
                warning
                    .at(location)
                    .help("roll the change out yourself afterwards, with an instance refresh for example"),
            );
        }
    }
}

fn aspects(before: &Declaration, after: &Declaration) -> Vec<Aspect> {
    let changed =
        |name, describe: &dyn Fn(&Declaration) -> String| Aspect::if_changed(name, describe(before), describe(after));
    let changes = [
        changed("DeletionPolicy", &|declared| format!("{:?}", declared.deletion_policy)),
        changed("UpdateReplacePolicy", &|declared| format!("{:?}", declared.update_replace_policy)),
        changed("DependsOn", &|declared| listed(declared.depends_on.iter().map(ToString::to_string))),
    ];
    changes.into_iter().flatten().collect()
}

pub(super) fn listed(items: impl Iterator<Item = String>) -> String {
    items.reduce(|list, item| list + ", " + &item).unwrap_or_else(|| "none".to_owned())
}
