//! Taking over a stack from CloudFormation. Nothing here changes the account.

mod identify;
mod read;
mod retire;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

pub use self::identify::find_identifier;
pub use self::read::read_stack;
pub use self::retire::retirement_steps;
use crate::names::{ExportName, StackId, TypeName};
use crate::stack::Tags;

#[derive(Clone, Debug)]
pub struct DeployedStack {
    pub id: StackId,
    /// JSON or YAML, with transforms already applied.
    pub template: Vec<u8>,
    /// `None` for a NoEcho value. An SSM-typed parameter has the name, not the value behind it.
    pub parameters: BTreeMap<String, Option<String>>,
    pub tags: Tags,
    pub notification_arns: Vec<String>,
    pub termination_protection: bool,
    /// By logical id, nested stacks aside.
    pub resources: BTreeMap<String, DeployedResource>,
    pub outputs: BTreeMap<String, String>,
    pub exports: BTreeSet<ExportName>,
    /// By logical id.
    pub nested: BTreeMap<String, DeployedStack>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DeployedResource {
    pub type_name: TypeName,
    pub physical_id: String,
}
