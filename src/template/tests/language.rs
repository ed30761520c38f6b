use super::*;

const PRELUDE: &str = "
Transform: AWS::LanguageExtensions
Parameters:
  Stage: {Type: String, Default: live}
  Size: {Type: Number, Default: 3}
  Names: {Type: CommaDelimitedList, Default: 'a, b-1'}
Mappings:
  Stages: {live: {Size: 5, Zones: [a, b]}, on: {Size: 1}, 007: {Size: 7}}
Conditions:
  Trial: !Not [!Condition Live]
  Live: !And [!Equals [!Ref Stage, live], !Or [!Equals [1, 2], !Equals [true, 'true']]]
Resources:
  Queue: {Type: AWS::SQS::Queue}
  Db: {Type: AWS::RDS::DBInstance}
  Spare: {Type: AWS::SQS::Queue, Condition: Trial}
  Probe:
    Type: Custom::Probe
    Properties:
      ServiceToken: token
      It: ";

fn probe(expression: &str) -> Case {
    case(format!("{PRELUDE}{expression}"))
}

/// Through `Fn::ToJsonString`, since a custom resource's scalars would all become text.
#[track_caller]
fn assert_evaluates(expression: &str, expected: Json) {
    let stack = probe(&format!("{{Fn::ToJsonString: [{expression}]}}")).stack();
    let text = shown(stack.resources["Probe"].properties.get("It").unwrap());
    assert_eq!(serde_json::from_str::<Json>(text.as_str().unwrap()).unwrap(), json!([expected]), "{expression}");
}

#[test]
fn references_give_what_cloudformation_gives() {
    assert_evaluates("!Ref Size", json!("3"));
    assert_evaluates("!Ref Names", json!(["a", "b-1"]));
    assert_evaluates("!Ref Queue", json!("<Queue>"));
    assert_evaluates("!GetAtt Db.Endpoint.Address", json!("<Db.Endpoint.Address>"));
    assert_evaluates("!GetAtt [Db, Endpoint.Port]", json!("<Db.Endpoint.Port>"));
    assert_evaluates("!Ref AWS::NotificationARNs", json!([]));
    assert_evaluates("[a, !Ref AWS::NoValue, {b: !Ref AWS::NoValue, c: null}]", json!(["a", {}]));
    assert_evaluates(
        "!Sub '${AWS::Partition} ${AWS::Region} ${AWS::AccountId} ${AWS::StackName} ${AWS::URLSuffix} ${AWS::StackId}'",
        json!("aws eu-west-1 111122223333 app amazonaws.com <AWS::StackId>"),
    );
}

#[test]
fn a_deployed_stack_knows_its_id() {
    let stack = probe("!Ref AWS::StackId").with(|case| case.stack_id = Some(StackId::new("id"))).stack();
    assert_eq!(stack.resources["Probe"].properties.get("It"), Some(&"id".into()));
}

#[test]
fn sub_fills_variables_once() {
    assert_evaluates("!Sub '${!Stage} ${ Stage } ${Queue.Arn} $ ${open'", json!("${Stage} live <Queue.Arn> $ ${open"));
    assert_evaluates("!Sub ['${Stage}${N}', {Stage: '${Size}', N: 1.50}]", json!("${Size}1.50"));
    assert_evaluates("!Sub ''", json!(""));
}

#[test]
fn functions_compose() {
    assert_evaluates("!Select [1, !GetAZs '']", json!("eu-west-1b"));
    assert_evaluates("!Select [0, !GetAZs us-east-2]", json!("us-east-2a"));
    assert_evaluates("!Join [+, !Split ['-', a-b]]", json!("a+b"));
    assert_evaluates("!Cidr [10.0.0.0/16, 2, 8]", json!(["10.0.0.0/24", "10.0.1.0/24"]));
    assert_evaluates("{Fn::Base64: !Ref Stage}", json!("bGl2ZQ=="));
    assert_evaluates("{Fn::Length: !Ref Names}", json!(2));
    assert_evaluates("!If [Trial, !Ref Spare, !If [Live, 1, 2]]", json!(1));
    assert_evaluates("{Condition: Live}", json!({"Condition": "Live"}));
}

#[test]
fn mappings_are_looked_up_by_spelling() {
    assert_evaluates("!FindInMap [Stages, !Ref Stage, Zones]", json!(["a", "b"]));
    assert_evaluates("[!FindInMap [Stages, on, Size], !FindInMap [Stages, 007, Size]]", json!([1, 7]));
    assert_evaluates("!FindInMap [Stages, test, Size, {DefaultValue: !Ref Size}]", json!("3"));
    assert_evaluates("!FindInMap [Stages, live, Size, {DefaultValue: !Ref Spare}]", json!(5));
    assert_evaluates("!FindInMap [Stages, !Ref Queue, Size, {DefaultValue: 0}]", json!(0));
}

#[test]
fn reads_from_outside_are_placed() {
    let compiled =
        probe("[!ImportValue vpc, !GetStackOutput {StackName: net, OutputName: Id, Region: us-east-1}]").compiled();
    let reads: Vec<_> = compiled.external_reads.iter().map(|(read, at)| format!("{read} at {at:?}")).collect();
    assert_eq!(reads, ["export vpc at app.yaml:20", "output Id of stack net at app.yaml:20"]);
    assert!(
        matches!(&compiled.external_reads[1].0, Reference::Output { stack, .. } if stack.region.as_str() == "us-east-1")
    );
}

#[test]
fn each_misuse_of_a_function_is_one_mistake() {
    for (expression, expected) in [
        (
            "!Join [a, [!Ref Qeue]]",
            "`!Ref Qeue` Qeue is not a parameter or a resource of this template (did you mean Queue?)",
        ),
        ("!Ref AWS::region", "did you mean AWS::Region?"),
        ("!GetAtt Queue.ARN", "Queue has no attribute ARN (did you mean Arn?)"),
        ("!GetAtt Queue", "takes Resource.Attribute"),
        ("!GetAtt Stage.Arn", "Stage is a parameter"),
        ("!Ref Spare", "its condition Trial is false"),
        ("!Sub '${HOME}'", "write ${!HOME}"),
        ("!Sub '${Names}'", "but it is a list"),
        ("!If [Liv, a, b]", "did you mean Live?"),
        ("!If [Live, a]", "Fn::If takes"),
        ("!Jion [a, []]", "did you mean Join?"),
        ("!Select [2, !Ref Names]", "cannot take item 2"),
        ("!FindInMap [Stage, live, Size]", "did you mean Stages?"),
        ("!FindInMap [Stages, live, Sise]", "live in mapping Stages has no key Sise (did you mean Size?)"),
        ("!ImportValue {Ref: Queue}", "must be known before the deploy starts, but depends on Queue"),
        ("!GetStackOutput {StackName: net}", "has no OutputName"),
        ("!GetStackOutput {StackName: net, OutputName: Id, Region: cn-north-1}", "another partition"),
        ("!Contains [[a], a]", "only be used in Rules"),
        ("{Fn::Sub: a, b: c}", "must be the only key"),
        ("'{{resolve:vault:x}}'", "is not valid"),
        ("'{{resolve:ssm-secure:x}}'", "cannot take an ssm-secure reference"),
    ] {
        probe(expression).refused(&[expected]);
    }
}

#[test]
fn a_name_that_only_a_false_condition_hides_is_a_warning() {
    let warnings = described(&probe("!If [Live, a, !Sub '${Sapre.Arn}']").compiled().warnings);
    assert!(matches!(&*warnings, [only] if only.contains("did you mean Spare?")), "{warnings:?}");
}

#[test]
fn conditions_are_checked_even_if_unused() {
    case(
        "
Conditions:
  A: !Not [!Condition B]
  B: !Not [!Condition A]
  C: !Equals [!Ref Topic, x]
  D: A
Resources:
  Topic: {Type: AWS::SNS::Topic, Condition: A}",
    )
    .refused(&["cycle: A → B → A", "cannot refer to resources", "condition D needs true or false"]);
}

#[test]
fn for_each_makes_conditions_resources_properties_and_outputs() {
    let stack = case(
        "
Transform: [AWS::LanguageExtensions]
Parameters:
  Teams: {Type: CommaDelimitedList, Default: 'web,data-lake'}
Conditions:
  Fn::ForEach::Flags: [Team, !Ref Teams, {'Is&{Team}': !Equals [!Ref Team, web]}]
Resources:
  Fn::ForEach::Teams:
    - Team
    - !Ref Teams
    - Fn::ForEach::Sizes:
        - N
        - [1, 2]
        - Note&{Team}${N}:
            Type: AWS::SSM::Parameter
            DeletionPolicy: !If ['Is&{Team}', Retain, Delete]
            Properties:
              Type: String
              Value: !Sub ${Team}/${N}/${AWS::Region}
              Tags: {Fn::ForEach::Tags: [Key, [a, b], {'${Key}': !Ref Team}]}
Outputs:
  Fn::ForEach::Names: [N, [1], {'Web${N}': {Value: !GetAtt [!Sub 'Noteweb${N}', Value]}}]",
    )
    .stack();
    assert_eq!(addresses(&stack), ["Notedatalake1", "Notedatalake2", "Noteweb1", "Noteweb2"]);
    let expected = json!({"Type": "String", "Value": "web/2/eu-west-1", "Tags": {"a": "web", "b": "web"}});
    assert_eq!(shown(&stack.resources["Noteweb2"].properties), expected);
    assert!(stack.resources["Noteweb2"].deletion_policy.retains());
    assert!(stack.resources["Notedatalake2"].deletion_policy.is_delete());
    assert_eq!(shown(&stack.outputs["Web1"].value), "<Noteweb1.Value>");
}

#[test]
fn a_broken_loop_does_not_make_its_names_unknown() {
    let with = |header: &str, list: &str, key: &str| {
        case(format!(
            "{header}\nResources:\n  Fn::ForEach::A: [X, {list}, {{'{key}': {{Type: AWS::SNS::Topic}}}}]\n\
             Outputs: {{Arn: {{Value: !Ref Ta}}}}"
        ))
    };
    with("", "[a]", "T${X}").refused(&["add `Transform: AWS::LanguageExtensions`"]);
    with("Transform: AWS::LanguageExtensions", "a", "T${X}").refused(&["must be a list"]);
    with("Transform: AWS::LanguageExtensions", "[a, b]", "T").refused(&["makes the key T appear twice"]);
}

#[test]
fn outputs_are_text_with_unique_export_names() {
    let outputs = |text: &str| case(format!("Conditions: {{Off: false}}\nResources: {{}}\nOutputs:\n{text}"));
    let stack = outputs(
        "
  Size: {Value: 1.10, Description: How big, Export: {Name: !Sub '${AWS::StackName}-size'}}
  Gone: {Value: x, Condition: Off}",
    )
    .stack();
    let expected = json!({"Size": {"value": "1.10", "export": "app-size", "description": "How big"}});
    assert_eq!(json!(stack.outputs), expected);
    outputs(
        "
  A: {Value: [a], Export: a}
  B: {Value: b, Export: {Name: b}}
  C: {Value: c, Export: {Name: b}}
  D: {Valeu: d}",
    )
    .refused(&["must be a string", "must be {Name: name}", "already exported as b", "did you mean Value?"]);
}

#[test]
fn what_only_cloudformation_can_expand_is_refused_alone() {
    let function = "Resources: {F: {Type: AWS::Serverless::Function}}";
    case(format!("Transform: AWS::Serverless-2016-10-31\nGlobals: {{}}\n{function}"))
        .refused(&["the transform AWS::Serverless-2016-10-31"]);
    case(function).refused(&["has `Transform: AWS::Serverless-2016-10-31`"]);
    case("Resources: {M: {Type: My::Own::Thing::MODULE}}").refused(&["get-template"]);
    case("Transform: [AWS::LanguageExtensions, {Name: Mine}]\nResources: {A: 1}").refused(&["the transform Mine"]);
    case("Resources: {Fn::Transform: {Name: AWS::Include}}").refused(&["Fn::Transform with AWS::Include"]);
}

#[test]
fn sections_are_checked() {
    case("Paramters: {A: {Type: String}}\nResources: {}\nOutputs: {A: {Value: !Ref A}}").refused(&["Parameters?"]);
    case("Resource: {}").refused(&["did you mean Resources?"]);
    case("Description: cut short\nResources:").refused(&["has no Resources"]);
    case("Resources: []").refused(&["Resources must be a map"]);
    case("AWSTemplateFormatVersion: 2012-10-17\nHooks: {}\nResources: {}").refused(&["2010-09-09", "Hooks"]);
    case("just words").refused(&["app.yaml is not a template"]);
}
