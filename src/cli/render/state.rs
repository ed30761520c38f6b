//! `state list` and `state show`

use serde_json::json;

use super::json::{of_value, scrub};
use super::{history, outputs};
use crate::cli::text::{BOLD, DIM, Line, YELLOW, table};
use crate::names::Address;
use crate::provider::Verb;
use crate::redact::Redactor;
use crate::state::{Deposed, Holder, Operation, Reason, Record, State, Stored};
use crate::value::Json;

pub fn list(stacks: &[Stored]) -> Vec<Line> {
    let heading = ["STACK", "REGION", "RESOURCES", "LAST RUN", "OUTCOME"].map(|title| Line::styled(DIM, title));
    let rows = stacks.iter().map(|stored| {
        let (state, last) = (&stored.state, stored.state.history.last());
        let attention = match (stored.holder(), state.pending.is_empty()) {
            (Some(_), _) => "locked",
            (None, false) => "unsettled",
            (None, true) => "",
        };
        vec![
            Line::styled(BOLD, &state.key),
            Line::of(&state.key.region),
            Line::of(state.resources.len()),
            last.map(|run| Line::of(format!("{:.0} {}", run.started, run.command))).unwrap_or_default(),
            last.map(history::outcome).unwrap_or_default(),
            Line::styled(YELLOW, attention),
        ]
    });
    table([heading.to_vec()].into_iter().filter(|_| !stacks.is_empty()).chain(rows).collect())
}

pub fn list_document(stacks: &[Stored]) -> Json {
    let stacks = stacks.iter().map(|stored| {
        let (state, last) = (&stored.state, stored.state.history.last());
        json!({
            "name": state.key.name,
            "region": state.key.region,
            "resources": state.resources.len(),
            "unsettled": state.pending.len(),
            "lastRun": last.map(|run| run.started),
            "outcome": last.and_then(|run| run.ending.as_ref()).map(|ending| ending.outcome),
            "lock": stored.holder().map(holder_document),
        })
    });
    json!({ "stacks": stacks.collect::<Json>() })
}

pub fn lines(stored: &Stored, redactor: &Redactor) -> Vec<Line> {
    let (state, settings) = (&stored.state, &stored.state.settings);
    let place = format!(" ({}, account {})", state.key.region, state.account);
    let mut lines = vec![Line::styled(BOLD, format!("Stack {}", state.key)).with(DIM, place)];
    lines.extend(stored.holder().map(|held| Line::styled(YELLOW, format!("Locked by {}", holder(held)))));
    lines.extend(settings.termination_protection.then(|| Line::of("Termination protection is on")));

    let mut section = |title: &str, rows: Vec<Vec<Line>>| {
        if !rows.is_empty() {
            lines.extend([Line::default(), Line::styled(BOLD, title)]);
            lines.extend(table(rows).into_iter().map(|row| row.indented(2)));
        }
    };
    let resource = |address: &Address, record: &Record| {
        vec![
            Line::of(address),
            Line::styled(DIM, record.declared().declared_type()),
            Line::of(record.printable_identifier()),
        ]
    };
    let old =
        |(address, old): (&Address, &Deposed)| [resource(address, &old.record), vec![Line::of(reason(old))]].concat();
    let unsettled = |operation: &Operation| {
        vec![Line::of(&operation.address), Line::of(verb(operation)), Line::of(format!("since {:.0}", operation.began))]
    };
    let pair = |name: &str, value: &str| vec![Line::of(name), Line::of(value)];
    section("Resources", state.resources.iter().map(|(address, record)| resource(address, record)).collect());
    section("Deposed resources, which the next deploy cleans up", deposed(state).map(old).collect());
    section("Unsettled operations", state.pending.values().map(|operation| unsettled(operation)).collect());
    section("Parameters", settings.parameters.iter().map(|(name, given)| pair(name, &given.value)).collect());
    section("Tags", settings.tags.iter().map(|(key, value)| pair(key, value)).collect());
    section(
        "Outputs",
        outputs::values(&state.outputs, redactor).iter().map(|(name, value)| pair(name, value)).collect(),
    );
    lines
}

pub fn document(stored: &Stored, redactor: &Redactor) -> Json {
    let (state, settings) = (&stored.state, &stored.state.settings);
    let resource = |address: &Address, record: &Record, deposed: Option<&str>| {
        json!({
            "logicalId": address.declared(),
            "part": address.part().map(|part| redactor.scrub(part)),
            "type": record.declared().declared_type(),
            "identifier": redactor.scrub(record.printable_identifier()),
            "properties": of_value(record.applied(), redactor),
            "deposed": deposed,
        })
    };
    let unsettled = state.pending.values().map(|operation| {
        json!({"logicalId": operation.address.declared(), "operation": verb(operation), "began": operation.began})
    });
    let parameters = settings.parameters.iter().map(|(name, given)| (name, redactor.scrub(&given.value)));
    json!({
        "name": state.key.name,
        "region": state.key.region,
        "account": state.account,
        "id": state.id,
        "terminationProtection": settings.termination_protection,
        "parameters": parameters.collect::<Json>(),
        "tags": scrub(&json!(settings.tags), redactor),
        "resources": state.resources.iter().map(|(address, record)| resource(address, record, None)).collect::<Json>(),
        "deposed": deposed(state).map(|(address, old)| resource(address, &old.record, Some(reason(old)))).collect::<Json>(),
        "unsettled": unsettled.collect::<Json>(),
        "outputs": outputs::values(&state.outputs, redactor),
        "lock": stored.holder().map(holder_document),
    })
}

pub fn holder(holder: &Holder) -> String {
    let Holder { command, by, host, since, process } = holder;
    let dead = if holder.is_known_dead() { ", which has ended" } else { "" };
    format!("{by}, running {command} on {host} (pid {}{dead}) since {since:.0}", process.pid)
}

pub fn holder_document(Holder { command, by, host, since, process }: &Holder) -> Json {
    json!({"command": command, "by": by, "host": host, "pid": process.pid, "since": since})
}

fn deposed(state: &State) -> impl Iterator<Item = (&Address, &Deposed)> {
    state.deposed.iter().flat_map(|(address, all)| all.iter().map(move |old| (address, old)))
}

fn reason(old: &Deposed) -> &'static str {
    match old.reason {
        Reason::Replaced(_) => "replaced",
        Reason::Failed => "failed",
    }
}

fn verb(operation: &Operation) -> &'static str {
    match operation.work.verb() {
        Verb::Create => "create",
        Verb::Update => "update",
        Verb::Delete => "delete",
    }
}
