//! What a plan says.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::assumptions::Corrections;
use crate::error::Diagnostic;
use crate::names::{Address, ExportName, InstanceId, StackKey, TypeName};
use crate::stack::{Declaration, RolloutKind};
use crate::state::{Move, Revision};
use crate::value::{Reference, Secret, Value};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Plan {
    pub stacks: Vec<StackPlan>,
    /// Why the guards would refuse to apply it.
    #[serde(skip)]
    pub refusals: Vec<Diagnostic>,
    #[serde(skip)]
    pub warnings: Vec<Diagnostic>,
    /// Those that its changes are sure to send.
    #[serde(skip)]
    pub sent_secrets: HashSet<Secret>,
}

impl Plan {
    /// Whether there is nothing to show.
    pub fn is_empty(&self) -> bool {
        self.stacks.iter().all(StackPlan::is_empty)
    }

    /// Each once, though two stacks may list it.
    pub fn moves(&self) -> impl Iterator<Item = &Move> {
        self.stacks.iter().flat_map(|planned| planned.moves.iter().filter(|moved| moved.to.stack == planned.key))
    }

    /// The changes that give more access.
    pub fn widening(&self) -> impl Iterator<Item = &Change> {
        self.stacks.iter().flat_map(|planned| &planned.changes).filter(|change| !change.widens.is_empty())
    }

    pub fn stack(&self, key: &StackKey) -> Option<&StackPlan> {
        self.stacks.iter().find(|planned| planned.key == *key)
    }

    /// The same for the same inputs and state.
    pub fn digest(&self) -> String {
        let mut hash = Sha256::new();
        for stack in &self.stacks {
            hash.update(serde_json::to_vec(stack).unwrap_or_default());
        }
        hex::encode(hash.finalize())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StackPlan {
    #[serde(rename = "stack")]
    pub key: StackKey,
    /// The state that the plan starts from; none for a new stack.
    pub revision: Option<Revision>,
    /// By address. An address may also have leftovers to delete, so it can occur more than once.
    pub changes: Vec<Change>,
    /// Those into, out of and within the stack. They are made first, and `changes` start from there.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub moves: Vec<Move>,
    pub outputs: Vec<OutputChange>,
    pub settings: Vec<SettingChange>,
    /// State must be written though nothing shows, say for a parameter that nothing reads.
    pub bookkeeping: bool,
    /// Nothing may be deleted yet, because another stack still holds an earlier value of an export.
    pub holds_cleanup: bool,
    #[serde(skip)]
    pub corrections: Corrections,
}

impl StackPlan {
    pub fn new(key: StackKey, revision: Option<Revision>, changes: Vec<Change>) -> Self {
        Self {
            key,
            revision,
            changes,
            moves: Vec::new(),
            outputs: Vec::new(),
            settings: Vec::new(),
            bookkeeping: false,
            holds_cleanup: false,
            corrections: Corrections::default(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.moves.is_empty() && self.outputs.is_empty() && self.settings.is_empty()
    }

    pub fn needs_applying(&self) -> bool {
        self.bookkeeping || !self.is_empty()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    pub address: Address,
    /// As the template names it.
    #[serde(rename = "type")]
    pub type_name: TypeName,
    pub action: Action,
    pub properties: Vec<PropertyChange>,
    /// What changes besides properties. None of it calls a service.
    pub aspects: Vec<SettingChange>,
    pub takeover: Option<Takeover>,
    /// It is sent again unchanged: a custom resource whose data state lacks, or a resource that cannot
    /// be read and may have gone with its parent.
    pub reruns: bool,
    /// The readers that are deleted ahead of a resource that is deleted first, in that order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub takes_down: Vec<Takedown>,
    /// The pointers of unchanged dynamic references, which an update resolves and sends anew.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resolves_again: Vec<String>,
    /// The pointers of unchanged write-only values, which an update would lose unless it sent them again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sends_again: Vec<String>,
    /// How its `UpdatePolicy` spreads the change, or one that an earlier run did not finish.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rollout: Option<RolloutKind>,
    pub construct_path: Option<String>,
    /// Each way in which it gives more access, by IAM or through a security group.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub widens: Vec<String>,
}

impl Change {
    pub fn new(address: &Address, declared: &Declaration, action: Action) -> Self {
        Self {
            address: address.clone(),
            type_name: declared.declared_type().clone(),
            action,
            properties: Vec::new(),
            aspects: Vec::new(),
            takeover: None,
            reruns: false,
            takes_down: Vec::new(),
            resolves_again: Vec::new(),
            sends_again: Vec::new(),
            rollout: None,
            construct_path: declared.construct_path.clone(),
            widens: Vec::new(),
        }
    }

    pub fn replacement(&self) -> Option<&Replacement> {
        match &self.action {
            Action::Replace(replacement) => Some(replacement),
            _ => None,
        }
    }

    /// What becomes of the resource that it replaces or removes.
    pub fn disposal(&self) -> Option<Disposal> {
        match &self.action {
            Action::Replace(Replacement { disposal, .. }) | Action::Remove { disposal, .. } => Some(*disposal),
            _ => None,
        }
    }

    /// A replacement may prove needless, and a resource that is taken back may need an update.
    pub fn may_update_in_place(&self) -> bool {
        let is_taken_back = self.replacement().is_some_and(|replacement| replacement.trigger == Trigger::Takeover);
        !self.properties.is_empty() && (self.action == Action::Update || self.is_conditional() || is_taken_back)
    }

    /// Whether it replaces the resource only if what is not known yet turns out that way.
    pub fn is_conditional(&self) -> bool {
        self.replacement().is_some_and(|replacement| replacement.certainty != Certainty::Certain)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Action {
    Create,
    Update,
    Replace(Replacement),
    Remove {
        instance: InstanceId,
        why: RemovalReason,
        disposal: Disposal,
        holds_data: bool,
    },
    /// Recorded as it is. The identifier is masked if it holds a secret.
    Import {
        identifier: String,
    },
}

impl Action {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::Replace(_) => "replace",
            Self::Remove { disposal: Disposal::Forget, .. } => "forget",
            Self::Remove { .. } => "delete",
            Self::Import { .. } => "import",
        }
    }

    pub fn is_removal(&self) -> bool {
        matches!(self, Self::Remove { .. })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Replacement {
    pub trigger: Trigger,
    pub certainty: Certainty,
    /// The old resource goes before the new one is made.
    pub delete_first: bool,
    /// What becomes of the old resource.
    pub disposal: Disposal,
    pub holds_data: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Trigger {
    /// Those whose [`Effect`] is not in place.
    Properties,
    /// The type that it was.
    Type(TypeName),
    /// `--replace=ID`.
    Requested,
    /// A resource that the stack still holds fits, and takes the address. Nothing is created.
    Takeover,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Certainty {
    /// Only if a value moves, or the service refuses the change in place. The guards judge it then.
    Possible,
    /// Unless a value turns out equal. The guards judge it now.
    Likely,
    Certain,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Disposal {
    Delete,
    SnapshotThenDelete,
    /// Left in the account, and dropped from state.
    Forget,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum RemovalReason {
    /// It is not in the template, or its stack is being destroyed.
    Undeclared,
    /// An earlier run replaced it.
    Replaced,
    /// An earlier run's failed create left it behind.
    Failed,
}

/// A reader that would keep another resource from being deleted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Takedown {
    pub stack: StackKey,
    /// Where the plan replaces or removes it.
    pub address: Address,
    pub instance: InstanceId,
    pub disposal: Disposal,
    /// Readers of one round go side by side, and the greatest number goes first.
    pub rounds_ahead: usize,
}

/// A resource of the stack that this address gets instead of a new one: one that it had before,
/// or one of the same name whose logical id is leaving the template.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Takeover {
    pub from: Address,
    pub instance: InstanceId,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PropertyChange {
    /// A JSON pointer. It goes through maps, and stops at a list.
    pub path: String,
    pub before: Option<Value>,
    pub after: Option<Value>,
    pub effect: Effect,
    /// The changes that `after` waits for.
    pub causes: Vec<Cause>,
}

impl PropertyChange {
    pub fn is_unknown(&self) -> bool {
        self.after.as_ref().is_some_and(Value::has_unknown)
    }

    /// Whether the two values are sure to differ. Behind an unknown or a secret they may be the same.
    pub fn is_settled(&self) -> bool {
        !self.is_unknown() && !self.has_secret()
    }

    pub fn has_secret(&self) -> bool {
        self.before.iter().chain(&self.after).any(Value::has_secret)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Effect {
    InPlace,
    /// The schema says that it sometimes replaces, and not when.
    MayReplace,
    Replaces,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Cause {
    pub read: Reference,
    pub stack: StackKey,
    pub address: Address,
}

/// A change to a policy, a dependency or a setting.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SettingChange {
    pub name: String,
    pub before: String,
    pub after: String,
}

impl SettingChange {
    pub fn if_changed(name: &str, before: String, after: String) -> Option<Self> {
        (before != after).then(|| Self { name: name.to_owned(), before, after })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OutputChange {
    pub name: String,
    pub before: Option<Value>,
    pub after: Option<Value>,
    pub export_before: Option<ExportName>,
    pub export_after: Option<ExportName>,
}
