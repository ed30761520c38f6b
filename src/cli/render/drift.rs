//! What `drift` found.

use serde_json::json;

use super::difference::{Difference, property_name};
use super::json::scrub;
use crate::cli::text::{BOLD, DIM, GREEN, Line, RED, YELLOW, count};
use crate::compare;
use crate::engine::{Drift, DriftedResource, Finding};
use crate::redact::Redactor;
use crate::value::{Json, Value};

const UNCHECKED_SHOWN: usize = 10;

pub fn lines(drift: &Drift, redactor: &Redactor) -> Vec<Line> {
    let mut lines = Vec::new();
    for resource in drifted(drift) {
        let (style, status) = if is_deleted(resource) { (RED, "- deleted ") } else { (YELLOW, "~ modified ") };
        let (type_name, identifier) =
            (resource.record.declared().declared_type(), resource.record.printable_identifier());
        let title = Line::styled(style.bold(), status).with(BOLD, &resource.address).and(format!(" ({type_name}) "));
        lines.push(title.with(DIM, identifier));
        let details = resource.finding.differences().flat_map(|found| difference(found, redactor));
        lines.extend(details.map(|line| line.indented(4)).chain([Line::default()]));
    }
    let unchecked: Vec<Line> = drift.resources.iter().filter_map(unchecked).collect();
    if !unchecked.is_empty() {
        let more = unchecked.len().saturating_sub(UNCHECKED_SHOWN);
        lines.push(Line::styled(DIM, "Not compared, being unreadable, write-only or secret:"));
        lines.extend(unchecked.into_iter().take(UNCHECKED_SHOWN));
        lines.extend((more > 0).then(|| Line::styled(DIM, format!("  and {more} more, which --json lists"))));
        lines.push(Line::default());
    }
    lines.extend(verdict(drift));
    lines
}

pub fn document(stacks: &[Drift], redactor: &Redactor) -> Json {
    json!({"stacks": stacks.iter().map(|drift| stack_document(drift, redactor)).collect::<Json>()})
}

fn stack_document(drift: &Drift, redactor: &Redactor) -> Json {
    let property = |compare::Difference { path, expected, actual }: &compare::Difference| json!({"path": path, "expected": scrub(expected, redactor), "actual": scrub(actual, redactor)});
    let entry = |resource: &DriftedResource, status: &str, properties: Json| {
        json!({
            "logicalId": resource.address.declared(),
            "part": resource.address.part().map(|part| redactor.scrub(part)),
            "type": resource.record.declared().declared_type(),
            "identifier": redactor.scrub(resource.record.printable_identifier()),
            "status": status,
            "properties": properties,
        })
    };
    let drifted = drifted(drift).map(|resource| {
        let status = if is_deleted(resource) { "deleted" } else { "modified" };
        entry(resource, status, resource.finding.differences().map(property).collect())
    });
    let unchecked = drift.resources.iter().filter_map(|resource| match &resource.finding {
        Finding::Compared { unchecked, .. } if !unchecked.is_empty() => {
            Some(entry(resource, "partly", unchecked.iter().map(|path| json!({ "path": path })).collect()))
        }
        Finding::NotCheckable => Some(entry(resource, "unsupported", json!([]))),
        Finding::Unreadable(_) => Some(entry(resource, "unreadable", json!([]))),
        Finding::Compared { .. } | Finding::Deleted => None,
    });
    json!({
        "name": drift.key.name,
        "region": drift.key.region,
        "drifted": drifted.collect::<Json>(),
        "unchecked": unchecked.collect::<Json>(),
    })
}

fn verdict(drift: &Drift) -> Vec<Line> {
    let compared =
        drift.resources.iter().filter(|found| matches!(found.finding, Finding::Compared { .. } | Finding::Deleted));
    let (stack, compared) = (&drift.key, count(compared.count(), "resource"));
    let mut lines = match drifted(drift).count() {
        0 => vec![Line::styled(GREEN.bold(), format!("No drift in stack {stack}: {compared} compared."))],
        drifted => vec![Line::styled(
            BOLD,
            format!("Drift in stack {stack}: {drifted} of {compared}, shown as declared → live."),
        )],
    };
    let findings = || drift.resources.iter().map(|resource| &resource.finding);
    if findings().any(Finding::can_be_reverted) {
        lines.push(Line::of(format!("`cloudlane drift --stack {stack} --revert` puts the declared values back.")));
    }
    if findings().any(|found| matches!(found, Finding::Compared { since_recording, .. } if !since_recording.is_empty()))
    {
        lines.push(Line::of(format!(
            "`cloudlane drift --stack {stack} --record` accepts the undeclared values as they are."
        )));
    }
    lines
}

fn difference(found: &compare::Difference, redactor: &Redactor) -> Vec<Line> {
    let [expected, actual] = [&found.expected, &found.actual].map(|side| (!side.is_null()).then(|| Value::from(side)));
    let (name, remark) = (property_name(&found.path), Line::default());
    Difference { name, before: expected.as_ref(), after: actual.as_ref(), remark }.lines(redactor)
}

fn unchecked(resource: &DriftedResource) -> Option<Line> {
    let what = match &resource.finding {
        Finding::Compared { unchecked, .. } if !unchecked.is_empty() => {
            unchecked.iter().map(|path| property_name(path)).collect::<Vec<_>>().join(", ")
        }
        Finding::NotCheckable | Finding::Unreadable(_) => "all of it".to_owned(),
        Finding::Compared { .. } | Finding::Deleted => return None,
    };
    Some(Line::styled(DIM, format!("  {}: {what}", resource.address)))
}

fn drifted(drift: &Drift) -> impl Iterator<Item = &DriftedResource> {
    drift.resources.iter().filter(|resource| resource.finding.is_drift())
}

fn is_deleted(resource: &DriftedResource) -> bool {
    matches!(resource.finding, Finding::Deleted)
}
