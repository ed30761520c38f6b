//! The words for an operation on a resource.

use anstyle::Style;

use crate::apply::{Activity, ActivityKind, Span};
use crate::cli::text::{CYAN, GREEN, RED};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Naming {
    WithinStack,
    /// `Stack:Id`, as `--replace` takes it.
    AcrossStacks,
}

impl Naming {
    pub fn among(stacks: usize) -> Self {
        if stacks > 1 { Self::AcrossStacks } else { Self::WithinStack }
    }

    pub fn of(self, activity: &Activity) -> String {
        match self {
            Self::WithinStack => activity.address.to_string(),
            Self::AcrossStacks => format!("{}:{}", activity.stack, activity.address),
        }
    }
}

pub fn verb(doing: ActivityKind) -> &'static str {
    forms(doing)[0]
}

pub fn ongoing(doing: ActivityKind) -> &'static str {
    forms(doing)[1]
}

pub fn outcome(span: &Span) -> (Style, String) {
    let [verb, _, done] = forms(span.activity.doing);
    if span.left_running {
        (CYAN, "left running".to_owned())
    } else if span.succeeded {
        (GREEN, done.to_owned())
    } else {
        (RED.bold(), format!("{verb} failed"))
    }
}

fn forms(doing: ActivityKind) -> [&'static str; 3] {
    match doing {
        ActivityKind::Create => ["create", "creating", "created"],
        ActivityKind::Update => ["update", "updating", "updated"],
        ActivityKind::RollOut => ["rollout", "rolling out", "rolled out"],
        ActivityKind::Snapshot => ["snapshot", "snapshotting", "snapshotted"],
        ActivityKind::Delete => ["delete", "deleting", "deleted"],
        ActivityKind::Recover => ["recover", "recovering", "recovered"],
    }
}
