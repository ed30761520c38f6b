//! Plans one declared resource, and foresees what its readers will get from it.

use std::collections::HashMap;
use std::sync::Arc;

use super::diff::additions;
use super::planner::Planner;
use super::{
    Action, Cause, Certainty, Change, Decision, Effect, Known, PerStack, PropertyChange, Purpose, Replacement,
    Replacing, ResourceRef, SettingChange, StackIndex, Takeover, Target, Trigger,
};
use crate::catalog::{PropertyPath, Route, Schema};
use crate::error::{Diagnostic, Result};
use crate::stack::{Declaration, Stack, spelt_out};
use crate::state::{Config, Record};
use crate::value::{Attribute, Reference, Value, pointers_overlap};

pub(super) enum Forecast<'a> {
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

impl<'a> Forecast<'a> {
    pub fn unchanged(&self) -> Option<&'a Record> {
        if let Self::Unchanged(record) = self { Some(record) } else { None }
    }
}

pub(super) struct Forecasts<'a> {
    pub targets: &'a PerStack<Target>,
    pub by_resource: HashMap<ResourceRef<'a>, Forecast<'a>>,
    /// The attributes that a change to another resource may move.
    pub unsettled: HashMap<ResourceRef<'a>, Vec<Attribute>>,
}

impl Known for Forecasts<'_> {
    fn attribute(&self, place: ResourceRef<'_>, attribute: &Attribute) -> Option<Value> {
        if self.unsettled.get(&place).is_some_and(|unsettled| unsettled.contains(attribute)) {
            return None;
        }
        match self.by_resource.get(&place)? {
            Forecast::Unchanged(record) => record.attributes.get(attribute).cloned(),
            Forecast::Updated { record, keeps_version, .. } if *attribute == Attribute::Version => {
                record.attributes.get(attribute).filter(|_| *keeps_version).cloned()
            }
            Forecast::Updated { record, schema, changed, .. } => {
                let value = record.attributes.get(attribute)?;
                // Any update reads its secrets again, so an attribute that echoes one may move.
                let may_rotate = value.has_secret() && *attribute != Attribute::Ref && record.applied().has_secret();
                let survives =
                    !record.type_name().is_custom() && !may_rotate && schema.survives_update(attribute, changed);
                survives.then(|| value.clone())
            }
            Forecast::New { .. } => None,
        }
    }

    fn record(&self, place: ResourceRef<'_>) -> Option<Arc<Record>> {
        self.targets[place.stack].state.resources.get(place.address).cloned()
    }

    fn other(&self, stack: StackIndex, read: &Reference) -> Option<Value> {
        self.targets[stack].state.stored_id().filter(|_| *read == Reference::StackId).map(|id| id.as_str().into())
    }
}

/// A declared resource, with all that is known of its values.
struct Wanted<'a> {
    place: ResourceRef<'a>,
    declared: &'a Declaration,
    schema: Arc<Schema>,
    config: Config,
}

impl<'a> Planner<'a> {
    pub(super) fn plan_resource(&mut self, place: ResourceRef<'a>, declared: &'a Declaration) -> Result<()> {
        let target = &self.goal.targets[place.stack];
        let schema = target.catalog.get(&declared.type_name)?;
        let config = self.wiring.configure(place, declared, &schema, &self.forecasts)?;
        let companion = || self.find_companion(place, &config).map(|held| (held.place.address, held.record));
        let takeover = self.find_takeover(place, &config, &schema).or_else(companion);
        let wanted = Wanted { place, declared, schema, config };
        let current = target.state.resources.get(place.address).filter(|record| !target.is_gone(&record.instance));

        let mut change = Change::new(place.address, declared, Action::Update);
        let existing = takeover.map(|(_, record)| &**record).or(current.map(|record| &**record));
        let forecast = self.describe_decision(&wanted, existing, &mut change)?;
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
        if matches!(forecast, Forecast::New { expected: true, .. }) {
            self.claim_name(place, &wanted.config, &wanted.schema);
            self.judge_rivals(place, &wanted.schema, wanted.config.applied())?;
        }
        if forecast.unchanged().is_none() {
            self.unsettle_attributes(place, declared);
        }
        let shows = forecast.unchanged().is_none()
            || !change.aspects.is_empty()
            || change.takeover.is_some()
            || change.rollout.is_some();
        if shows {
            change.widens = super::access::widened(existing, &wanted.config, &change.properties);
            self.annotate(&wanted, &mut change);
            self.planned[place.stack].changes.push(change);
        }
        self.forecasts.by_resource.insert(place, forecast);
        Ok(())
    }

    /// Fills in `change` with what is decided, and forecasts what readers will get.
    fn describe_decision(
        &mut self,
        wanted: &Wanted<'a>,
        existing: Option<&'a Record>,
        change: &mut Change,
    ) -> Result<Forecast<'a>> {
        let Wanted { place, schema, .. } = wanted;
        let new = Forecast::New { expected: true, keeps_ref: false };
        let (record, config, trigger) =
            match self.goal.targets[place.stack].decide(place.address, existing, &wanted.config, schema)? {
                Decision::Create => {
                    (change.action, change.properties) = (Action::Create, additions(wanted.config.applied()));
                    return Ok(new);
                }
                Decision::ChangeType { old, trigger } => {
                    change.properties = additions(wanted.config.applied());
                    change.action = Action::Replace(self.replacement(wanted, old, trigger, Certainty::Certain, &[])?);
                    return Ok(new);
                }
                Decision::Keep { record, config } => (record, config, None),
                Decision::Update { record, config, changes } => {
                    change.properties = changes;
                    (record, config, None)
                }
                Decision::Replace { old, config, changes, trigger } => {
                    change.properties = changes;
                    (old, config, Some(trigger))
                }
            };
        self.planned[place.stack].bookkeeping |= config != record.config || record.may_be_gone();
        change.aspects = aspects(record.declared(), wanted.declared, &self.goal.targets[place.stack].stack);
        change.reruns = self.must_rerun(wanted, record);

        let certainty = match trigger {
            Some(Trigger::Requested) => Some(Certainty::Certain),
            _ => change.properties.iter().filter_map(|property| self.certainty(wanted, record, property)).max(),
        };
        if certainty != Some(Certainty::Certain) {
            change.rollout = self.goal.rollout(record, &config, &change.properties)?.map(|rollout| rollout.policy.kind);
        }
        let Some(certainty) = certainty else {
            if change.properties.is_empty() && !change.reruns {
                return Ok(Forecast::Unchanged(record));
            }
            let changed = change.properties.iter().map(|property| property.path.clone()).collect();
            let keeps_version = record.keeps_version(schema, config.applied());
            return Ok(Forecast::Updated { record, schema: Arc::clone(schema), changed, keeps_version });
        };
        let is_up_to_the_service = trigger.is_none();
        let trigger = trigger.unwrap_or(Trigger::Properties);
        change.action = Action::Replace(self.replacement(wanted, record, trigger, certainty, &change.properties)?);
        let reference = schema.predict_ref(config.applied()).filter(|reference| !reference.has_unknown());
        Ok(Forecast::New {
            expected: certainty >= Certainty::Likely && !is_up_to_the_service,
            keeps_ref: reference.is_some() && reference == schema.predict_ref(record.applied()),
        })
    }

    fn must_rerun(&self, Wanted { place, declared, schema, .. }: &Wanted<'a>, record: &Record) -> bool {
        let lacks_data = |wanted: &Vec<Attribute>| wanted.iter().any(|name| !record.attributes.contains_key(name));
        self.rerun.contains(&record.instance)
            || (record.parent_deleted && schema.route() == Route::Direct)
            || (declared.type_name.is_custom()
                && self.goal.targets[place.stack].baseline.is_none()
                && self.wanted.get(place).is_some_and(lacks_data))
    }

    /// How sure it is that this one change replaces the resource.
    fn certainty(&self, wanted: &Wanted<'a>, record: &Record, change: &PropertyChange) -> Option<Certainty> {
        let is_settled = change.is_settled();
        let property = change.path.split('/').nth(1).unwrap_or_default();
        let was_edited = record.declared().properties.get(property) != wanted.declared.properties.get(property);
        let will_move = change.after.as_ref().is_some_and(|after| self.is_expected_to_move(wanted.place.stack, after));
        match change.effect {
            Effect::InPlace => None,
            Effect::MayReplace => Some(Certainty::Possible),
            Effect::Replaces if is_settled => Some(Certainty::Certain),
            _ if is_settled || was_edited || will_move => Some(Certainty::Likely),
            _ => Some(Certainty::Possible),
        }
    }

    /// Whether the value reads a resource that is being made anew, rather than one that is only updated.
    pub(super) fn is_expected_to_move(&self, stack: StackIndex, value: &Value) -> bool {
        let mut sources = value.reads().into_iter().flat_map(|read| self.wiring.sources(stack, read));
        sources.any(|(place, attribute)| match self.forecasts.by_resource.get(&place) {
            Some(Forecast::New { expected, keeps_ref }) => *expected && !(*keeps_ref && *attribute == Attribute::Ref),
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
        } else if properties.iter().any(|change| change.effect == Effect::MayReplace && change.is_settled()) {
            self.plan.warnings.extend(replacing.refusals().into_iter().map(|refusal| {
                let message =
                    format!("unless the service makes the change in place, the run stops: {}", refusal.message);
                Diagnostic { help: refusal.help, ..Diagnostic::warning(message).at(refusal.location) }
            }));
        }
        // A rollback goes ahead in spite of a refusal, which then stops only that one replacement.
        if goal.purpose != Purpose::Rollback || replacing.refusals().is_empty() {
            self.replaced.entry(*place).or_insert_with(|| old.instance.clone());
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
                    unknown.filter(|(source, attribute)| self.forecasts.attribute(*source, attribute).is_none());
                property.causes.extend(unknown.map(|(source, _)| Cause {
                    read: read.clone(),
                    stack: self.goal.targets[source.stack].key().clone(),
                    address: source.address.clone(),
                }));
            }
        }
        if change.action == Action::Update && change.properties.is_empty() {
            return;
        }

        if change.may_update_in_place() && !declared.type_name.is_custom() {
            let references = config.applied().opaque_parts().into_iter().filter(|(_, value)| value.has_reference());
            let is_shown =
                |pointer: &String| change.properties.iter().any(|shown| pointers_overlap(&shown.path, pointer));
            let is_sent =
                |pointer: &String| !is_shown(pointer) && !schema.is_create_only(&PropertyPath::parse(pointer));
            change.resolves_again = references.map(|(pointer, _)| pointer).filter(is_sent).collect();
            let write_only = schema.write_only().iter().filter(|path| !schema.acts_when_sent(path));
            let declared = write_only.filter(|path| !path.select(config.applied()).is_empty());
            change.sends_again = declared.map(ToString::to_string).filter(is_sent).collect();
        }

        let sent: Vec<&Value> = if change.action == Action::Update && !declared.type_name.is_custom() {
            let write_only = schema.write_only().iter().filter(|path| !schema.acts_when_sent(path));
            let write_only = write_only.flat_map(|path| path.select(config.applied()));
            change.properties.iter().filter_map(|property| property.after.as_ref()).chain(write_only).collect()
        } else {
            vec![config.applied()]
        };
        let secrets = sent.into_iter().flat_map(Value::secrets).collect::<Vec<_>>().into_iter().cloned();
        self.plan.sent_secrets.extend(secrets.clone().filter(|_| !change.is_conditional()));
        self.needed_secrets.extend(secrets);

        let origin = self.goal.targets[place.stack].stack.origins.get(place.address);
        if let Some(origin) = origin.filter(|origin| !origin.not_honoured.is_empty() && change.action != Action::Create)
        {
            let (subject, parts) = (self.goal.describe(*place, declared), origin.not_honoured.join(", "));
            let message = format!(
                "{subject} changes without these parts of its UpdatePolicy, which only CloudFormation can carry out: {parts}"
            );
            self.plan.warnings.push(Diagnostic::warning(message).at(origin.update_policy.clone()));
        }
    }
}

fn aspects(before: &Declaration, after: &Declaration, stack: &Stack) -> Vec<SettingChange> {
    let changed = |name, describe: &dyn Fn(&Declaration) -> String| {
        SettingChange::if_changed(name, describe(before), describe(after))
    };
    let changes = [
        changed("DeletionPolicy", &|declared| format!("{:?}", declared.deletion_policy)),
        changed("UpdateReplacePolicy", &|declared| format!("{:?}", declared.update_replace_policy)),
        changed("ignored drift", &|declared| listed(declared.ignored.iter().cloned())),
        changed("DependsOn", &|declared| listed(declared.depends_on.iter().map(ToString::to_string)))
            // Format 1 names each resource of a nested stack, where the stack's address now does.
            .filter(|_| !before.depends_on.iter().eq(spelt_out(&stack.resources, &after.depends_on))),
    ];
    changes.into_iter().flatten().collect()
}

pub(super) fn listed(items: impl Iterator<Item = String>) -> String {
    items.reduce(|list, item| list + ", " + &item).unwrap_or_else(|| "none".to_owned())
}
