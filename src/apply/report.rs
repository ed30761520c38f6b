//! What a run tells about itself, as it goes and when it is over.

use std::time::Duration;

use crate::error::{Diagnostic, Error, ErrorKind};
use crate::names::{Address, StackKey, TypeName};
use crate::state::{Outputs, RunOutcome};

pub trait Observer: Sync {
    fn notify(&self, event: Event<'_>);
}

/// Text in an event has been through the redactor.
pub enum Event<'a> {
    /// A deploy, destroy or rollback starts on this many changes.
    Applying {
        changes: usize,
    },
    /// One of those changes has been dealt with, one way or another.
    Advanced,
    Began(&'a Activity),
    Ended(&'a Span),
    /// It had begun, and an interrupt came before its call went out.
    Withdrawn(&'a Activity),
    /// Why a step failed, as soon as it has. The report has it again.
    Failed(&'a Error),
    RollingBack(&'a StackKey),
    /// Something worth a line: a retry, a resource that is kept, an asset, a wait for a lock.
    Note(&'a str),
    Warning(&'a Diagnostic),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Activity {
    pub stack: StackKey,
    pub address: Address,
    pub type_name: TypeName,
    pub doing: ActivityKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ActivityKind {
    Create,
    Update,
    /// An instance refresh or a CodeDeploy deployment.
    RollOut,
    Snapshot,
    Delete,
    /// Learning the outcome of an earlier run's operation.
    Recover,
}

/// An activity that has ended. Times count from the start of the run.
#[derive(Clone, Debug)]
pub struct Span {
    pub activity: Activity,
    pub start: Duration,
    pub end: Duration,
    pub succeeded: bool,
    /// The run stopped waiting for it, so its outcome is not known.
    pub left_running: bool,
    /// On the chain of steps that set the total time. Known only in the report.
    pub critical: bool,
}

pub struct Report {
    pub stacks: Vec<StackReport>,
    pub spans: Vec<Span>,
    pub took: Duration,
}

pub struct StackReport {
    pub key: StackKey,
    pub outcome: RunOutcome,
    pub errors: Vec<Error>,
    pub outputs: Outputs,
}

impl Report {
    /// For a failure of the run as a whole, unless a stack has reported it already.
    pub fn add_error(&mut self, error: Error) {
        let is_new =
            self.stacks.iter().flat_map(|stack| &stack.errors).all(|known| known.to_string() != error.to_string());
        if let Some(stack) = self.stacks.last_mut().filter(|_| is_new) {
            stack.errors.push(error);
        }
    }

    /// Every error of the run. It counts as refused only if nothing else went wrong.
    pub fn error(&self) -> Option<Error> {
        let errors: Vec<&Error> = self.stacks.iter().flat_map(|stack| &stack.errors).collect();
        let refused = errors.iter().all(|error| error.kind == ErrorKind::Refused);
        let kind = if refused { ErrorKind::Refused } else { ErrorKind::Failed };
        (!errors.is_empty()).then(|| Error::new(kind, errors.iter().flat_map(|error| error.diagnostics.clone())))
    }
}
