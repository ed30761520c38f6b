//! What happens to one declared resource. The planner asks with some values unknown, and the applier
//! asks again with all of them known, so the two cannot judge a change differently.

use super::wiring::in_place;
use super::{Effect, PropertyChange, Target, Trigger};
use crate::catalog::Schema;
use crate::error::Result;
use crate::names::Address;
use crate::state::{Config, Record};

pub enum Decision<'r> {
    Create,
    /// The resource has another type, so it is replaced and there is nothing to compare.
    ChangeType {
        old: &'r Record,
        trigger: Trigger,
    },
    /// No property differs. `config` may still differ from the record's, in what only state holds.
    Keep {
        record: &'r Record,
        config: Config,
    },
    /// A change whose effect is [`Effect::MayReplace`] replaces the resource if the service refuses it.
    Update {
        record: &'r Record,
        config: Config,
        changes: Vec<PropertyChange>,
    },
    Replace {
        old: &'r Record,
        config: Config,
        changes: Vec<PropertyChange>,
        trigger: Trigger,
    },
}

impl Target {
    /// `wanted` is what a new resource would get, and `existing` the resource that has the address.
    pub fn decide<'r>(
        &self,
        address: &Address,
        existing: Option<&'r Record>,
        wanted: &Config,
        schema: &Schema,
    ) -> Result<Decision<'r>> {
        let Some(record) = existing.filter(|record| !self.is_gone(&record.instance)) else {
            return Ok(Decision::Create);
        };
        if *record.type_name() != wanted.declared.type_name {
            let trigger = Trigger::Type(record.declared().declared_type().clone());
            return Ok(Decision::ChangeType { old: record, trigger });
        }
        let config = in_place(wanted, &record.config, schema)?;
        let changes = self.changes_to(record, schema, config.applied());
        Ok(self.decide_by(address, record, config, changes))
    }

    /// For changes whose effects were corrected after a look at the live resource.
    pub fn decide_by<'r>(
        &self,
        address: &Address,
        record: &'r Record,
        config: Config,
        changes: Vec<PropertyChange>,
    ) -> Decision<'r> {
        let replacing = || changes.iter().filter(|change| change.effect == Effect::Replaces);
        let trigger = if self.forced.contains(address) && !replacing().any(PropertyChange::is_settled) {
            Some(Trigger::Requested)
        } else {
            replacing().next().map(|_| Trigger::Properties)
        };
        match trigger {
            Some(trigger) => Decision::Replace { old: record, config, changes, trigger },
            None if changes.is_empty() => Decision::Keep { record, config },
            None => Decision::Update { record, config, changes },
        }
    }
}
