use super::Refactoring;
use crate::names::StackName;
use crate::plan::testing::{change, new_stack};
use crate::plan::{Goal, Plan, StackIndex, plan};

const OTHER: &str = "Other: {Type: AWS::SNS::Topic}";

fn planned(mut goal: Goal, refactor: bool) -> Plan {
    goal.guard_overrides.refactor = refactor;
    let refactoring = Refactoring::of(&mut goal).unwrap();
    let mut plan = plan(&goal).unwrap();
    refactoring.add_to(&mut plan);
    plan
}

/// Stack `app` held `before`, and now a second stack declares `after`.
fn split(before: &str, after: &str) -> Goal {
    let (mut goal, mut second) = (change(&format!("{OTHER}, {before}"), OTHER), new_stack(after, ""));
    let target = &mut second.targets[StackIndex::FIRST];
    (target.stack.key.name, target.state.key.name) = (StackName::new("data"), StackName::new("data"));
    goal.targets.append(&mut second.targets);
    goal
}

fn moves(plan: &Plan) -> Vec<String> {
    plan.moves().map(|moved| format!("{} {}", moved.from, moved.to)).collect()
}

fn changes(plan: &Plan) -> usize {
    plan.stacks.iter().map(|planned| planned.changes.len()).sum()
}

fn queues(ids: &[&str]) -> String {
    ids.iter().map(|id| format!("{id}: {{Type: AWS::SQS::Queue}}")).collect::<Vec<_>>().join(", ")
}

#[test]
fn a_renamed_resource_and_its_renamed_reader_are_offered_and_then_moved() {
    let stack = |queue: &str, reader: &str| {
        format!("{}, {reader}: {{Type: AWS::SNS::Topic, Properties: {{DisplayName: !Ref {queue}}}}}", queues(&[queue]))
    };
    let goal = || change(&stack("A", "B"), &stack("X", "Y"));
    let offered = planned(goal(), false);
    assert_eq!((changes(&offered), moves(&offered).len()), (4, 0));
    assert!(offered.warnings[0].message.ends_with("A to X (AWS::SQS::Queue), B to Y (AWS::SNS::Topic)"));
    let moved = planned(goal(), true);
    assert_eq!((changes(&moved), moves(&moved)), (0, vec!["app:A app:X".to_owned(), "app:B app:Y".to_owned()]));
    assert!(offered.check_covers(&moved).is_err());
}

#[test]
fn other_properties_are_no_move_and_twins_are_not_guessed() {
    let edited = planned(change(&queues(&["A"]), "X: {Type: AWS::SQS::Queue, Properties: {DelaySeconds: 1}}"), true);
    assert!(moves(&edited).is_empty());
    for (before, after) in [(&["A", "B"][..], &["X", "Y"][..]), (&["A"], &["X", "Y"]), (&["A", "B"], &["X"])] {
        let plan = planned(change(&queues(before), &queues(after)), true);
        assert!(moves(&plan).is_empty() && plan.refusals.iter().any(|refusal| refusal.code == Some("AMBIGUOUS_MOVE")));
    }
    let by_id = planned(split(&queues(&["A", "B"]), &queues(&["B", "A"])), true);
    assert_eq!(moves(&by_id), ["app:A data:A", "app:B data:B"]);
}

#[test]
fn a_name_changes_stacks_only_as_a_move_even_with_an_edit() {
    let topic =
        |label: &str| format!("News: {{Type: AWS::SNS::Topic, Properties: {{TopicName: news, DisplayName: {label}}}}}");
    let refused = planned(split(&topic("a"), &topic("b")), false);
    assert_eq!(refused.refusals[0].message, "data:News (AWS::SNS::Topic) needs the name that app:News has");
    let moved = planned(split(&topic("a"), &topic("b")), true);
    assert_eq!((moved.refusals.len(), changes(&moved), moved.stacks[1].changes[0].action.name()), (0, 1, "update"));
}
