//! A plan as a pull-request comment.
//!
//! Text from a template or an account appears only inside code fences that it cannot close, where
//! neither Markdown nor HTML means anything.

use super::{diagnostic, plan};
use crate::cli::text::{Colour, Line, count, keep_start};
use crate::error::Diagnostic;
use crate::plan::Plan;
use crate::redact::Redactor;

// With the headings these stay under GitHub's limit of 65,536 characters for a comment.
const CHANGES_BYTES: usize = 44_000;
const DIAGNOSTICS_BYTES: usize = 8_000;
/// A fence is longer than any run of backticks within it, so the runs are bounded too.
const LONGEST_BACKTICK_RUN: usize = 16;
const LONGEST_LINE: usize = 500;

pub fn document(plan: &Plan, redactor: &Redactor) -> String {
    // The summary holds only counts and our own words.
    let mut parts = vec![format!("### {}", plan::summary(plan).render(&Redactor::default(), Colour::Off))];
    parts.extend(diagnostics("A deploy would be refused", &plan.refusals, redactor));
    if !plan.is_empty() {
        parts.push(changes(plan, redactor));
    }
    parts.extend(diagnostics("Warnings", &plan.warnings, redactor));
    parts.extend(plan::accounts(plan));
    parts.push(format!("Digest: `{}`\n", plan.digest()));
    parts.join("\n\n")
}

/// What does not fit loses its details first. If it still does not, the gravest changes stay.
fn changes(plan: &Plan, redactor: &Redactor) -> String {
    let row = |line: &Line| diff_row(&line.render(redactor, Colour::Off));
    let mut full =
        plan::blocks(plan, redactor).map(|block| block.iter().map(row).collect::<String>() + "\n").peekable();
    let text = take_fitting(&mut full, CHANGES_BYTES);
    if full.peek().is_none() {
        return fenced("diff", &text);
    }
    let mut titles = Vec::new();
    for stack in &plan.stacks {
        let prefix = if plan.stacks.len() > 1 { format!(" in stack {}", stack.key) } else { String::new() };
        titles.extend(stack.changes.iter().map(|change| {
            let gravity =
                ["replace", "delete", "forget", "update"].iter().position(|name| *name == change.action.name());
            (
                (!plan::loses_data(change), change.widens.is_empty(), gravity.unwrap_or(usize::MAX)),
                row(&plan::title(change).and(&prefix)),
            )
        }));
    }
    titles.sort_by_key(|(gravity, _)| *gravity);
    let mut titles = titles.into_iter().map(|(_, title)| title).peekable();
    let text = fenced("diff", &take_fitting(&mut titles, CHANGES_BYTES));
    let omitted = match titles.count() {
        0 => "Details".to_owned(),
        more => format!("Details and {}", count(more, "more change")),
    };
    format!("{text}\n\n{omitted} are left out to fit a comment; `cloudlane plan` shows everything.")
}

fn diagnostics(title: &str, all: &[Diagnostic], redactor: &Redactor) -> Option<String> {
    let mut rendered = all.iter().map(|one| diagnostic::render(one, redactor, Colour::Off) + "\n").peekable();
    rendered.peek()?;
    let text = fenced("text", &take_fitting(&mut rendered, DIAGNOSTICS_BYTES));
    let more = if rendered.peek().is_some() { format!(" ({} in all)", all.len()) } else { String::new() };
    Some(format!("**{title}{more}:**\n\n{text}"))
}

fn take_fitting(pieces: &mut std::iter::Peekable<impl Iterator<Item = String>>, bytes: usize) -> String {
    let mut text = String::new();
    while let Some(piece) = pieces.next_if(|piece| text.len() + piece.len() <= bytes) {
        text += &piece;
    }
    text
}

/// Highlighters colour a line by its first column, and know `!` for a change.
fn diff_row(line: &str) -> String {
    let line = keep_start(line, LONGEST_LINE);
    let content = line.trim_start_matches(' ');
    let indent = " ".repeat(line.len() - content.len());
    match content.split_once(' ') {
        Some((mark @ ("+" | "-"), rest)) => format!("{mark} {indent}{rest}\n"),
        Some(("~" | "±", rest)) => format!("! {indent}{rest}\n"),
        _ => format!("{line}\n"),
    }
}

fn fenced(language: &str, text: &str) -> String {
    let too_long = "`".repeat(LONGEST_BACKTICK_RUN);
    let text = text.replace(&too_long, &format!("{too_long} "));
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}
