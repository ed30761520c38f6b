//! What `--fast` and `--no-wait` have to say in a plan and in a summary.

use std::time::Duration;

use indexmap::IndexMap;
use serde_json::json;

use super::activity::Naming;
use crate::apply::{ActivityKind, Report, Span, Speed};
use crate::cli::text::{BOLD, DIM, Line, count, duration};
use crate::engine::Detour;
use crate::names::TypeName;
use crate::provider::{Verb, fast, is_iam};
use crate::redact::Redactor;
use crate::value::Json;

/// Below this, no saving is worth a line.
const LEAST_SAVING: Duration = Duration::from_secs(1);

pub fn detour_lines(detours: &[Detour], naming: Naming) -> Vec<Line> {
    let mut by_reason = IndexMap::<&str, Vec<String>>::new();
    for Detour { stack, address, reason } in detours {
        let name = if naming == Naming::AcrossStacks { format!("{stack}:{address}") } else { address.to_string() };
        by_reason.entry(reason).or_default().push(name);
    }
    let heading = if detours.is_empty() {
        "With --fast, nothing goes through Cloud Control."
    } else {
        "With --fast, these still go through Cloud Control:"
    };
    let groups = by_reason
        .into_iter()
        .map(|(reason, names)| Line::of(names.join(", ")).with(DIM, format!(": {reason}")).indented(2));
    [Line::default(), Line::styled(BOLD, heading)].into_iter().chain(groups).collect()
}

pub fn detour_json(detours: &[Detour], redactor: &Redactor) -> Json {
    let item = |Detour { stack, address, reason }: &Detour| {
        let part = address.part().map(|part| redactor.scrub(part));
        json!({"stack": stack.name, "logicalId": address.declared(), "part": part, "reason": redactor.scrub(reason)})
    };
    detours.iter().map(item).collect()
}

/// For each stack that `--no-wait` left something running in.
pub fn left_running(report: &Report) -> impl Iterator<Item = Line> {
    report.stacks.iter().filter_map(|stack| {
        let left = report.spans.iter().filter(|span| span.left_running && span.activity.stack == stack.key).count();
        let text = format!("{} left running: `cloudlane wait --stack {}`", count(left, "operation"), stack.key);
        (left > 0).then(|| Line::of(format!("{text} tells how that ends.")))
    })
}

/// One line, if direct calls would have saved a third of a successful run, and more than they wait for IAM.
pub fn hint(report: &Report, speed: Speed) -> Option<Line> {
    let chain = report.spans.iter().filter(|span| span.critical);
    let waits_for_iam = chain.clone().any(|span| is_direct(span) && is_iam(&span.activity.type_name));
    let chain =
        chain.map(time_with_fast).sum::<Duration>() + if waits_for_iam { speed.iam_wait } else { Duration::ZERO };
    let estimate = report.spans.iter().map(time_with_fast).fold(chain, Duration::max);
    let saving = report.took.saturating_sub(estimate);
    let is_worth_it = report.spans.iter().any(|span| span.critical && is_direct(span))
        && saving >= (report.took / 3).max(speed.iam_wait).max(LEAST_SAVING);
    (is_worth_it && !speed.fast && report.error().is_none()).then(|| {
        let saving = duration(saving);
        Line::styled(
            DIM,
            format!("With --fast this might have taken {saving} less: it skips Cloud Control's handlers."),
        )
    })
}

fn is_direct(span: &Span) -> bool {
    let verb = match span.activity.doing {
        ActivityKind::Create => Verb::Create,
        ActivityKind::Delete => Verb::Delete,
        _ => return false,
    };
    let declared = &span.activity.type_name;
    let is_policy =
        ["AWS::IAM::Policy", "AWS::SNS::TopicPolicy", "AWS::SQS::QueuePolicy"].map(TypeName::new).contains(declared);
    is_policy || fast::covers(declared, verb)
}

/// A handler works for about a tenth of its time, but a table takes half of it by either route.
fn time_with_fast(span: &Span) -> Duration {
    let time = span.end.saturating_sub(span.start);
    match is_direct(span) {
        true if span.activity.type_name.as_str() == "AWS::DynamoDB::Table" => time / 2,
        true => time / 10,
        false => time,
    }
}
