//! The self-test's announcement, progress and report.

use serde_json::json;

use crate::accounts::Regional;
use crate::cli::text::{BOLD, DIM, GREEN, Line, RED, YELLOW, duration};
use crate::names::{Environment, Region};
use crate::selftest::{Finding, NAME_PREFIX, Report, Verdict};
use crate::value::Json;

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn announcement(regional: &Regional) -> Vec<Line> {
    let Environment { account, region } = &regional.environment;
    let lines = [
        format!("In account {account} ({region}), the self-test makes these and then removes them:"),
        "  SSM parameters, log groups, queues, topics, disabled rules, empty buckets and on-demand tables".to_owned(),
        "  IAM roles, policies and instance profiles that grant nothing".to_owned(),
        format!("  a few small objects in {}", regional.backend.store().address("selftest")),
        format!("Every name starts with {NAME_PREFIX}. None of it is billed by time, and it takes a few minutes."),
        "If the default state bucket is needed and is missing, it is made and kept.".to_owned(),
        String::new(),
    ];
    lines.map(Line::of).into()
}

fn verdict(finding: &Finding) -> Line {
    let (style, word) = match finding.verdict {
        Verdict::Holds => (GREEN, "holds"),
        Verdict::Broken => (RED.bold(), "broken"),
        Verdict::Untested => (YELLOW, "untested"),
    };
    Line::styled(style, format!("{word:<9}")).and(finding.assumption)
}

pub fn progress(finding: &Finding) -> Line {
    Line::styled(DIM, format!("tried whether {} {}", finding.assumption, duration(finding.took)))
}

pub fn lines(report: &Report, region: &Region) -> Vec<Line> {
    let mut lines = vec![Line::styled(BOLD, format!("Self-test of cloudlane {VERSION} in {region}")), Line::default()];
    for finding in &report.findings {
        lines.push(verdict(finding));
        lines.push(Line::styled(DIM, &finding.detail).indented(9));
        lines.extend(finding.advice.map(|advice| Line::styled(BOLD, "for now: ").and(advice).indented(9)));
    }
    let [holds, broken, untested] = [Verdict::Holds, Verdict::Broken, Verdict::Untested]
        .map(|verdict| report.findings.iter().filter(|finding| finding.verdict == verdict).count());
    lines.extend([Line::default(), Line::of(format!("{holds} hold, {broken} broken, {untested} untested."))]);
    lines
}

pub fn json(report: &Report, region: &Region) -> Json {
    let results = report.findings.iter().map(|finding| {
        json!({
            "assumption": finding.assumption,
            "verdict": finding.verdict,
            "detail": finding.detail,
            "seconds": (finding.took.as_secs_f64() * 10.0).round() / 10.0,
            "advice": finding.advice,
        })
    });
    json!({"version": VERSION, "region": region, "results": results.collect::<Json>(), "leftovers": report.leftovers})
}
