//! The refusals that stand between a plan and lost data.

use super::{Disposal, Effect, Goal, PropertyChange, Purpose, Removal, ResourceRef, Trigger};
use crate::catalog::Schema;
use crate::error::{Diagnostic, Location};
use crate::stack::{Declaration, Policy};
use crate::state::{Deposed, Reason, Record, State};
use crate::value::Value;

const FORCE: &str = "--force-stateful-recreation";

/// One resource giving way to another.
pub struct Replacing<'a> {
    pub goal: &'a Goal,
    pub place: ResourceRef<'a>,
    pub old: &'a Record,
    pub old_schema: &'a Schema,
    pub declared: &'a Declaration,
    /// The new resource's properties.
    pub after: &'a Value,
    pub trigger: &'a Trigger,
    pub properties: &'a [PropertyChange],
}

impl Replacing<'_> {
    /// The policy that the old resource is deposed under.
    pub fn policy(&self) -> Policy {
        let old = self.old.declared();
        if self.goal.undoes_create_of(self.place.stack, self.old) {
            super::removal::on_create(old.deletion_policy)
        } else if old.type_name == self.declared.type_name {
            self.declared.update_replace_policy.max(self.earlier_policy())
        } else {
            self.declared.update_replace_policy.max(old.update_replace_policy)
        }
    }

    /// What protected a resource that comes to this address only now. A new declaration cannot lift
    /// that, as it could not if the resource had simply left the template.
    fn earlier_policy(&self) -> Policy {
        let (state, old) = (&self.goal.targets[self.place.stack].state, self.old);
        if state.resources.get(self.place.address).is_some_and(|current| current.instance == old.instance) {
            return Policy::Delete;
        }
        match state.deposed_at(self.place.address).iter().find(|deposed| deposed.record.instance == old.instance) {
            Some(Deposed { reason: Reason::Replaced(policy), .. }) => *policy,
            _ => old.declared().deletion_policy.max(old.declared().update_replace_policy),
        }
    }

    pub fn disposal(&self) -> Disposal {
        self.goal.disposal(self.policy(), self.old_schema)
    }

    pub fn holds_data(&self) -> bool {
        self.old_schema.holds_data_as_declared(self.old.applied())
    }

    fn creates_same_type(&self) -> bool {
        *self.trigger != Trigger::Takeover && *self.old.type_name() == self.declared.type_name
    }

    /// Whether the new resource needs a name, or an address range, that the old one has.
    fn collides(&self) -> bool {
        self.creates_same_type() && self.old_schema.clashes(&self.old.config.named(), self.after)
    }

    fn is_always_deleted_first(&self) -> bool {
        let is_useless = self.goal.targets[self.place.stack].is_useless(&self.old.instance);
        self.creates_same_type()
            && (self.old_schema.deletes_before_create() || is_useless)
            && self.disposal() != Disposal::Forget
    }

    pub fn deletes_first(&self) -> bool {
        self.is_always_deleted_first() || self.collides()
    }

    pub fn refusals(&self) -> Vec<Diagnostic> {
        let collision =
            (self.collides() && !self.is_always_deleted_first()).then(|| self.collision_refusal()).flatten();
        self.data_refusal().into_iter().chain(collision).collect()
    }

    fn data_refusal(&self) -> Option<Diagnostic> {
        let is_new = self.goal.undoes_create_of(self.place.stack, self.old);
        if !self.holds_data() || self.disposal() == Disposal::Forget || self.goal.may_lose_data(self.place) || is_new {
            return None;
        }
        let (subject, because) = (self.subject(), self.because());
        let refusal = Diagnostic::error(format!("{subject} would be replaced {because}, and its data lost"))
            .code("STATEFUL_REPLACE_BLOCKED")
            .help(format!("set UpdateReplacePolicy: Retain to keep the old resource, or pass {FORCE}"));
        Some(self.placed(refusal))
    }

    /// Why the old resource may not be deleted to free its name, if it may not.
    pub fn collision_refusal(&self) -> Option<Diagnostic> {
        let asked = self.goal.allows_deleting_first(self.place, self.old);
        let taken = if self.old_schema.is_named_by_address() { "address" } else { "name" };
        let help = match self.disposal() {
            Disposal::Forget => format!("give the new resource another {taken}, since a policy keeps the old one"),
            _ if asked => return None,
            _ => {
                let id = self.place.address.declared();
                format!("change or remove the {taken}, or pass --replace={id} to delete the old resource first")
            }
        };
        let (subject, because) = (self.subject(), self.because());
        let message =
            format!("{subject} would be replaced {because}, but the new resource needs the old one's {taken}");
        Some(self.placed(Diagnostic::error(message).code("NAME_COLLISION").help(help)))
    }

    fn subject(&self) -> String {
        self.goal.describe(self.place, self.old.declared())
    }

    fn culprits(&self) -> impl Iterator<Item = &PropertyChange> {
        self.properties.iter().filter(|change| change.effect != Effect::InPlace)
    }

    fn because(&self) -> String {
        match self.trigger {
            Trigger::Properties => {
                let names: Vec<&str> = self.culprits().map(|change| change.path.trim_start_matches('/')).collect();
                format!("to change {}", names.join(", "))
            }
            Trigger::Type(_) => format!("by an {}", self.declared.declared_type()),
            Trigger::Requested => "as --replace asks".to_owned(),
            Trigger::Takeover => "by a resource that the stack already holds".to_owned(),
        }
    }

    fn placed(&self, refusal: Diagnostic) -> Diagnostic {
        let Some(culprit) = self.culprits().next() else { return refusal.at(self.goal.locate(self.place, "")) };
        let verdict = if culprit.effect == Effect::MayReplace { "may not" } else { "cannot" };
        let was = culprit.before.as_ref().filter(|value| value.as_text().is_some()).and_then(Value::to_json);
        let was = was.map(|json| format!(" (was {json})")).unwrap_or_default();
        refusal.at(self.goal.locate(self.place, &culprit.path)).label(format!("{verdict} change in place{was}"))
    }
}

impl Goal {
    /// A resource as messages name it: with its stack, if the run has several.
    pub fn describe(&self, place: ResourceRef<'_>, declared: &Declaration) -> String {
        let (address, type_name) = (place.address, declared.declared_type());
        match self.targets.len() {
            1 => format!("{address} ({type_name})"),
            _ => format!("{address} ({type_name}) in stack {}", self.targets[place.stack].key()),
        }
    }

    /// Whether `old` may go before the resource that is declared at `place` has been made.
    pub(super) fn allows_deleting_first(&self, place: ResourceRef<'_>, old: &Record) -> bool {
        self.guard_overrides.delete_first
            || self.targets[place.stack].forced.contains(place.address)
            || self.undoes_create_of(place.stack, old)
    }

    pub(super) fn may_lose_data(&self, place: ResourceRef<'_>) -> bool {
        let resource = (self.targets[place.stack].key().clone(), place.address.clone());
        self.guard_overrides.lose_data || self.guard_overrides.lose_data_of.contains(&resource)
    }

    pub fn locate(&self, place: ResourceRef<'_>, pointer: &str) -> Option<Location> {
        self.targets[place.stack].stack.origins.get(place.address).map(|origin| origin.locate(pointer).clone())
    }

    /// `destroy` is itself the request to delete, and a replaced resource was judged when it was replaced.
    pub(super) fn removal_refusal(&self, place: ResourceRef<'_>, removal: &Removal) -> Option<Diagnostic> {
        let loses_data = removal.holds_data && removal.disposal != Disposal::Forget;
        let unasked = self.purpose == Purpose::Deploy && removal.why == super::RemovalReason::Undeclared;
        (loses_data && unasked && !self.may_lose_data(place)).then(|| {
            let subject = self.describe(place, removal.record.declared());
            Diagnostic::error(format!("{subject} has left the template, so it would be deleted and its data lost"))
                .code("STATEFUL_REPLACE_BLOCKED")
                .help(format!(
                    "put it back and deploy it with DeletionPolicy: Retain first, or keep it with \
                     `cloudlane state forget {} --stack {}`, or pass {FORCE}",
                    place.address.declared(),
                    self.targets[place.stack].key()
                ))
        })
    }

    pub(super) fn termination_refusal(&self, state: &State) -> Option<Diagnostic> {
        (self.purpose == Purpose::Destroy && state.settings.termination_protection).then(|| {
            Diagnostic::error(format!("stack {} has termination protection", state.key))
                .code("TERMINATION_PROTECTED")
                .help("deploy it with terminationProtection off in its app, or with --termination-protection=false")
        })
    }
}
