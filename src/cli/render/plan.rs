//! A plan as a person reads it.

use anstyle::Style;

use super::causes::Causes;
use super::difference::{Difference, property_name};
use crate::cli::text::{BOLD, CYAN, DIM, GREEN, Line, MAGENTA, RED, YELLOW, count};
use crate::plan::{
    Action, Change, Disposal, Effect, OutputChange, Plan, PropertyChange, RemovalReason, SettingChange, StackPlan,
    Takedown,
};
use crate::redact::Redactor;

const DETAIL_INDENT: usize = 4;

/// Made as they are printed, so that a large plan is never in memory twice.
pub fn lines<'a>(plan: &'a Plan, redactor: &'a Redactor) -> impl Iterator<Item = Line> + 'a {
    blocks(plan, redactor).flat_map(|block| block.into_iter().chain([Line::default()])).chain([summary(plan)])
}

/// A block for each stack's heading, each resource, and each stack's outputs and settings.
pub fn blocks<'a>(plan: &'a Plan, redactor: &'a Redactor) -> impl Iterator<Item = Vec<Line>> + 'a {
    let causes = std::rc::Rc::new(Causes::of(plan));
    plan.stacks.iter().filter(|stack| !stack.is_empty()).flat_map(move |stack| {
        let causes = causes.clone();
        let resources =
            stack.changes.iter().map(move |change| resource(change, &causes.explain(&stack.key, change), redactor));
        let moves = section("Moves", stack.moves.iter().map(|moved| Line::styled(CYAN, "> ").and(moved.to_string())));
        let outputs = section("Outputs", stack.outputs.iter().flat_map(|change| output(change, redactor)));
        let settings = section("Settings", stack.settings.iter().map(aspect));
        [heading(stack)].into_iter().chain(moves).chain(resources).chain(outputs).chain(settings)
    })
}

pub fn summary(plan: &Plan) -> Line {
    if plan.is_empty() {
        return Line::styled(BOLD, "No changes.");
    }
    let changes = || plan.stacks.iter().flat_map(|stack| &stack.changes);
    let mut parts =
        Vec::from_iter(Some(plan.moves().count()).filter(|moves| *moves > 0).map(|moves| format!("{moves} to move")));
    for action in ["create", "update", "replace", "delete", "forget", "import"] {
        let alike = || changes().filter(|change| change.action.name() == action);
        match (alike().count(), alike().filter(|change| change.is_conditional()).count()) {
            (0, _) => {}
            (all, 0) => parts.push(format!("{all} to {action}")),
            (all, conditional) => parts.push(format!("{all} to {action} ({conditional} only if needed)")),
        }
    }
    let outputs: usize = plan.stacks.iter().map(|stack| stack.outputs.len()).sum();
    let settings: usize = plan.stacks.iter().map(|stack| stack.settings.len()).sum();
    let others = [(outputs, "output change"), (settings, "setting change")];
    parts.extend(others.into_iter().filter(|(number, _)| *number > 0).map(|(number, noun)| count(number, noun)));
    let line = Line::styled(BOLD, "Plan: ").and(format!("{}.", parts.join(", ")));
    let line = match plan.widening().count() {
        0 => line,
        wider => line.with(YELLOW.bold(), format!(" Access widens in {}.", count(wider, "resource"))),
    };
    match changes().filter(|change| loses_data(change)).count() {
        0 => line,
        losses => line.with(RED.bold(), format!(" Data is lost in {}.", count(losses, "resource"))),
    }
}

/// For a plan with no changes, and so no headings to name them.
pub fn accounts(plan: &Plan) -> Option<String> {
    let accounts: std::collections::BTreeSet<&str> =
        plan.stacks.iter().map(|stack| stack.key.account.as_str()).collect();
    plan.is_empty().then(|| format!("Account: {}", Vec::from_iter(accounts).join(", ")))
}

pub fn loses_data(change: &Change) -> bool {
    let (disposal, holds_data) = match &change.action {
        Action::Replace(replacement) => (replacement.disposal, replacement.holds_data),
        Action::Remove { disposal, holds_data, .. } => (*disposal, *holds_data),
        _ => return false,
    };
    holds_data && disposal == Disposal::Delete
}

fn heading(stack: &StackPlan) -> Vec<Line> {
    let new = if stack.revision.is_none() { ", new" } else { "" };
    let title = Line::styled(BOLD, format!("Stack {}", stack.key))
        .with(DIM, format!(" ({}, account {}{new})", stack.key.region, stack.key.account));
    let held = "Nothing is deleted yet, because another stack still holds an earlier value of an export.";
    [title].into_iter().chain(stack.holds_cleanup.then(|| Line::styled(YELLOW, held))).collect()
}

fn section(title: &str, lines: impl Iterator<Item = Line>) -> Option<Vec<Line>> {
    let lines = lines.map(|line| line.indented(DETAIL_INDENT));
    Some([Line::styled(BOLD, title)].into_iter().chain(lines).collect::<Vec<_>>()).filter(|block| block.len() > 1)
}

pub fn title(change: &Change) -> Line {
    let (style, mark) = look(&change.action);
    let verb = if change.is_conditional() { "may replace" } else { change.action.name() };
    let title = Line::styled(style.bold(), format!("{mark} {verb} ")).with(BOLD, &change.address);
    let title = title.and(format!(" ({})", change.type_name));
    let title = if change.widens.is_empty() { title } else { title.with(YELLOW.bold(), " [WIDENS ACCESS]") };
    if loses_data(change) { title.with(RED.bold(), " [DATA LOSS]") } else { title }
}

fn resource(change: &Change, reasons: &[String], redactor: &Redactor) -> Vec<Line> {
    let path = change.construct_path.iter().map(|path| Line::styled(DIM, format!("at {path}")));
    let notes = reasons.iter().cloned().chain(notes(change)).map(|note| Line::styled(CYAN, note));
    let wider = change.widens.iter().map(|how| Line::styled(YELLOW, format!("widens access: {how}")));
    let properties = change.properties.iter().flat_map(|changed| property(changed, &change.action, redactor));
    let details = path.chain(notes).chain(wider).chain(properties).chain(change.aspects.iter().map(aspect));
    [title(change)].into_iter().chain(details.map(|line| line.indented(DETAIL_INDENT))).collect()
}

fn look(action: &Action) -> (Style, char) {
    match action {
        Action::Create => (GREEN, '+'),
        Action::Update => (YELLOW, '~'),
        Action::Replace(_) => (MAGENTA, '±'),
        Action::Remove { disposal: Disposal::Forget, .. } => (CYAN, '.'),
        Action::Remove { .. } => (RED, '-'),
        Action::Import { .. } => (CYAN, '<'),
    }
}

fn notes(change: &Change) -> Vec<String> {
    let mut notes = Vec::new();
    notes.extend(change.takeover.iter().map(|takeover| {
        if takeover.from == change.address {
            "restored: the resource that it had before is used again".to_owned()
        } else {
            format!("moved from {}: the same resource, under a new logical id", takeover.from)
        }
    }));
    match &change.action {
        Action::Replace(replacement) => {
            let when =
                if replacement.delete_first { "before the new one is made" } else { "once the new one is in use" };
            notes.push(match replacement.disposal {
                Disposal::Delete => format!("the old resource is deleted {when}"),
                Disposal::SnapshotThenDelete => format!("the old resource is snapshotted and deleted {when}"),
                Disposal::Forget => "the old resource is kept in the account, and no longer managed".to_owned(),
            });
        }
        Action::Remove { why, disposal, .. } => {
            let why = match why {
                RemovalReason::Undeclared => None,
                RemovalReason::Replaced => Some("an earlier run replaced it"),
                RemovalReason::Failed => Some("an earlier run's failed create left it behind"),
            };
            let fate = match disposal {
                Disposal::Delete => None,
                Disposal::SnapshotThenDelete => Some("a final snapshot is taken first"),
                Disposal::Forget => Some("it is kept in the account, and no longer managed"),
            };
            notes.extend(why.into_iter().chain(fate).map(str::to_owned));
        }
        Action::Import { identifier } => notes.push(format!("from {identifier}")),
        Action::Create | Action::Update => {}
    }
    if !change.takes_down.is_empty() {
        let rounds = change.takes_down.chunk_by(|one, other| one.rounds_ahead == other.rounds_ahead);
        let named = |round: &[Takedown]| Vec::from_iter(round.iter().map(|reader| reader.address.as_str())).join(", ");
        notes.push(format!(
            "what uses it is deleted before that: {}",
            Vec::from_iter(rounds.map(named)).join(", then ")
        ));
    }
    if !change.resolves_again.is_empty() {
        let names = Vec::from_iter(change.resolves_again.iter().map(|pointer| property_name(pointer))).join(", ");
        notes.push(format!("the dynamic references in {names} are resolved again, and sent if they have moved"));
    }
    if !change.sends_again.is_empty() {
        let names = Vec::from_iter(change.sends_again.iter().map(|pointer| property_name(pointer))).join(", ");
        notes.push(format!("write-only, and so sent again as declared: {names}"));
    }
    notes.extend(change.rollout.map(|kind| format!("rolled out by its UpdatePolicy: {kind}")));
    if change.reruns {
        let why = if change.type_name.is_custom() {
            "something reads data that state lacks"
        } else {
            "its parent was deleted"
        };
        notes.push(format!("it is run again, since {why}"));
    }
    notes
}

fn property(change: &PropertyChange, action: &Action, redactor: &Redactor) -> Vec<Line> {
    let remark = match change.effect {
        _ if !matches!(action, Action::Replace(_)) => "",
        Effect::InPlace => "",
        Effect::Replaces if !change.is_unknown() => "  # forces replacement",
        Effect::Replaces => "  # forces replacement if it changes",
        Effect::MayReplace => "  # may force replacement",
    };
    let (name, remark) = (property_name(&change.path), Line::styled(MAGENTA, remark));
    Difference { name, before: change.before.as_ref(), after: change.after.as_ref(), remark }.lines(redactor)
}

fn output(change: &OutputChange, redactor: &Redactor) -> Vec<Line> {
    let remark = match (&change.export_before, &change.export_after) {
        (None, None) => String::new(),
        (Some(before), None) => format!("  # no longer exported as {before}"),
        (Some(before), Some(after)) if before != after => format!("  # exported as {after}, no longer as {before}"),
        (_, Some(after)) => format!("  # exported as {after}"),
    };
    let (name, remark) = (change.name.clone(), Line::styled(DIM, remark));
    Difference { name, before: change.before.as_ref(), after: change.after.as_ref(), remark }.lines(redactor)
}

fn aspect(SettingChange { name, before, after }: &SettingChange) -> Line {
    let [before, after] = [before, after].map(|text| if text.is_empty() { "none" } else { text });
    Line::styled(YELLOW, "~ ").and(format!("{name}: ")).with(RED, before).and(" → ").with(GREEN, after)
}
