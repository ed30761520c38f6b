//! The planner alone: each row is what was deployed, what is wanted, and the plan between them.

use super::testing::change;
use super::{Action, Certainty, Change, Disposal, Goal, Purpose, StackIndex, plan};
use crate::names::Address;

fn resource(id: &str, type_name: &str, properties: &str, rest: &str) -> String {
    format!("{id}: {{Type: 'AWS::{type_name}', Properties: {{{properties}}}, {rest}}}, ")
}

fn topic(id: &str, properties: &str) -> String {
    resource(id, "SNS::Topic", properties, "")
}

fn table(key: &str, rest: &str) -> String {
    let properties = format!(
        "KeySchema: [{{AttributeName: {key}, KeyType: HASH}}], \
         AttributeDefinitions: [{{AttributeName: {key}, AttributeType: S}}], TableName: of-{key}"
    );
    resource("Table", "DynamoDB::Table", &properties, rest)
}

fn worded(change: &Change) -> String {
    let mut words = vec![change.action.name().to_owned(), change.address.to_string()];
    if let Action::Replace(replacement) = &change.action {
        words.extend((replacement.certainty != Certainty::Certain).then(|| "perhaps".into()));
        words.extend(replacement.delete_first.then(|| "deleting first".into()));
        words.extend((replacement.disposal == Disposal::Forget).then(|| "keeping the old".into()));
    }
    words.extend(change.takeover.iter().map(|takeover| format!("from {}", takeover.from)));
    words.join(" ")
}

/// The changes, and then the code of each refusal.
fn outline(goal: &Goal) -> String {
    let plan = plan(goal).unwrap();
    let changes = plan.stacks.iter().flat_map(|stack| &stack.changes).map(worded);
    let refusals = plan.refusals.iter().map(|refusal| refusal.code.unwrap_or("refused").to_owned());
    changes.chain(refusals).collect::<Vec<_>>().join("; ")
}

#[track_caller]
fn check(rows: &[(String, String, &str)], adjust: impl Fn(&mut Goal)) {
    for (before, after, expected) in rows {
        let mut goal = change(before, after);
        adjust(&mut goal);
        assert_eq!(outline(&goal), *expected, "from {before}\nto {after}");
    }
}

#[test]
fn the_schema_decides_between_update_and_replacement() {
    let rows = [
        (topic("A", "DisplayName: x"), topic("A", "DisplayName: x"), ""),
        (topic("A", "DisplayName: '1'"), topic("A", "DisplayName: 1"), ""),
        (topic("A", "DisplayName: x"), topic("A", "DisplayName: z"), "update A"),
        (topic("A", "DisplayName: x"), topic("A", ""), "update A"),
        (topic("A", "TopicName: x"), topic("A", "TopicName: z"), "replace A"),
        (topic("A", ""), resource("A", "SQS::Queue", "", ""), "replace A"),
        (topic("A", ""), topic("A", "") + &topic("B", ""), "create B"),
        (topic("A", "") + &topic("B", ""), topic("A", ""), "delete B"),
        (topic("A", "") + &resource("B", "SNS::Topic", "", "DeletionPolicy: Retain"), topic("A", ""), "forget B"),
    ];
    check(&rows, |_| {});
}

#[test]
fn a_change_reaches_only_the_readers_whose_value_moves() {
    let read_as = |source: &str, property: &str| topic("A", source) + &topic("B", &format!("{property}: !Ref A"));
    let rows = [
        (read_as("DisplayName: x", "DisplayName"), read_as("DisplayName: z", "DisplayName"), "update A"),
        (read_as("TopicName: x", "DisplayName"), read_as("TopicName: z", "DisplayName"), "replace A; update B"),
        (read_as("TopicName: x", "TopicName"), read_as("TopicName: z", "TopicName"), "replace A; replace B perhaps"),
    ];
    check(&rows, |_| {});
}

#[test]
fn data_is_lost_only_with_leave() {
    let kept = "UpdateReplacePolicy: Retain";
    let guarded = [
        (table("a", ""), table("b", ""), "replace Table; STATEFUL_REPLACE_BLOCKED"),
        (table("a", ""), table("b", "DeletionPolicy: Retain"), "replace Table; STATEFUL_REPLACE_BLOCKED"),
        (table("a", ""), table("b", kept), "replace Table keeping the old"),
        (table("a", "") + &topic("T", ""), topic("T", ""), "delete Table; STATEFUL_REPLACE_BLOCKED"),
    ];
    check(&guarded, |_| {});
    check(&[(table("a", ""), table("b", ""), "replace Table")], |goal| goal.guard_overrides.lose_data = true);
    check(&[(table("a", ""), topic("T", ""), "delete Table")], |goal| {
        goal.purpose = Purpose::Destroy;
        goal.targets[StackIndex::FIRST].stack.resources.clear();
    });
}

#[test]
fn a_name_is_freed_only_on_request() {
    let (before, after) = (topic("A", "TopicName: x"), topic("A", "TopicName: x, FifoTopic: true"));
    check(&[(before.clone(), after.clone(), "replace A deleting first; NAME_COLLISION")], |_| {});
    check(&[(before.clone(), after, "replace A deleting first")], |goal| goal.guard_overrides.delete_first = true);
    check(&[(before.clone(), before, "replace A deleting first")], |goal| {
        goal.targets[StackIndex::FIRST].forced.insert(Address::new("A"));
    });
}

#[test]
fn a_named_resource_follows_its_new_logical_id() {
    check(&[(topic("A", "TopicName: x"), topic("B", "TopicName: x"), "update B from A")], |_| {});
}
