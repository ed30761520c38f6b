use super::*;
use crate::names::Address;
use crate::stack::Policy;
use crate::value::Attribute;

const CHILD: &str = "
Parameters:
  Key: {Type: String, Default: ''}
  Token: {Type: String, NoEcho: true, Default: ''}
Conditions:
  HasKey: !Not [!Equals [!Ref Key, '']]
Resources:
  Queue: {Type: AWS::SQS::Queue, Properties: {KmsMasterKeyId: !If [HasKey, !Ref Key, !Ref AWS::NoValue]}}
  Topic: {Type: AWS::SNS::Topic, Properties: {DisplayName: !Ref Token}}
Outputs:
  Arn: {Value: !GetAtt Queue.Arn, Export: {Name: queue}}
  Mode: {Value: !If [HasKey, locked, open]}
  Name: {Value: !Ref AWS::StackName}
  Id: {Value: !Ref AWS::StackId}";

/// `properties` are those of `Child`, and `rest` follows it among the resources.
fn parent(properties: &str, rest: &str) -> Case {
    case(format!(
        "
Resources:
  Key: {{Type: AWS::KMS::Key}}
  Child:
    Type: AWS::CloudFormation::Stack
    Properties: {{TemplateURL: {URL}/child.yaml, {properties}}}
{rest}"
    ))
    .child("child.yaml", CHILD)
}

fn reader(value: &str) -> String {
    format!("  Reader: {{Type: AWS::SNS::Topic, Properties: {{DisplayName: {value}}}}}")
}

#[test]
fn a_nested_stack_is_flattened_and_its_outputs_inlined() {
    for value in ["!GetAtt Child.Outputs.Arn", "!ImportValue queue"] {
        let stack = parent("", &reader(value)).stack();
        assert_eq!(addresses(&stack), ["Child/Queue", "Child/Topic", "Key", "Reader"]);
        assert_eq!(shown(&stack.resources["Reader"].properties), json!({"DisplayName": "<Child/Queue.Arn>"}));
        assert_eq!(depends_on(&stack.resources["Reader"]), ["Child/Queue"]);
        assert_eq!(stack.outputs.keys().collect::<Vec<_>>(), ["Child/Arn"]);
        assert_eq!(format!("{:?}", stack.origins["Child/Queue"].resource), "child.yaml:8");
    }
}

#[test]
fn order_tags_and_retention_cross_the_boundary() {
    let rest = "    DependsOn: Key\n    DeletionPolicy: Retain\n  Last: {Type: AWS::SNS::Topic, DependsOn: Child}";
    let stack = parent("Tags: [{Key: a, Value: child}]", rest)
        .with(|case| case.settings.tags = [("a".into(), "root".into()), ("b".into(), "root".into())].into())
        .stack();
    let topic = &stack.resources["Child/Topic"];
    assert_eq!((depends_on(topic), topic.deletion_policy), (vec!["Key"], Policy::Retain));
    assert_eq!(json!(topic.stack_tags), json!({"a": "child", "b": "root"}));
    assert_eq!(depends_on(&stack.resources["Last"]), ["Child", "Key"]);
}

#[test]
fn text_for_a_no_echo_parameter_becomes_a_secret() {
    let compiled = parent("Parameters: {Token: hunter2}", "").compiled();
    assert!(matches!(&*compiled.no_echo, [(Secret::Parameter { name, .. }, _)] if name == "Child/Token"));
    assert!(!json!(compiled.stack).to_string().contains("hunter2"));
}

#[test]
fn a_condition_on_an_unknown_is_assumed_by_those_it_affects() {
    let with_key = || parent("Parameters: {Key: !Ref Key}", &reader("!GetAtt Child.Outputs.Mode"));
    let stack = with_key().stack();
    for name in ["Child/Queue", "Reader"] {
        let resource = &stack.resources[name];
        assert!(matches!(&*resource.assumptions, [only] if !only.equal && only.subject == "condition Child/HasKey"));
        assert_eq!(depends_on(resource), ["Key"]);
    }
    assert!(
        stack.resources["Child/Topic"].assumptions.is_empty() && stack.resources["Child/Topic"].depends_on.is_empty()
    );

    let read = Reference::Resource { address: Address::new("Key"), attribute: Attribute::Ref };
    let stack = with_key().with(|case| drop(case.facts.guesses.insert(read, Some("".into())))).stack();
    assert_eq!(shown(&stack.resources["Reader"].properties), json!({"DisplayName": "open"}));
    assert!(stack.resources["Reader"].assumptions[0].equal);
}

#[test]
fn an_assumption_that_leaves_a_resource_out_is_still_checked() {
    let child = "
Parameters: {Key: {Type: String}}
Conditions:
  NoKey: !Equals [!Ref Key, '']
  Settled: !Or [!Equals [!Ref Key, a], true]
Resources:
  Own: {Type: AWS::KMS::Key, Condition: NoKey}
  Topic: {Type: AWS::SNS::Topic, Condition: Settled}";
    let stack = parent("Parameters: {Key: !Ref Key}", "").child("child.yaml", child).stack();
    assert_eq!(addresses(&stack), ["Child/Topic", "Key"]);
    assert!(matches!(&*stack.resources["Child/Topic"].assumptions, [only] if only.subject == "condition Child/NoKey"));
    assert_eq!(depends_on(&stack.resources["Child/Topic"]), ["Key"]);
}

#[test]
fn a_nested_stack_keeps_its_name_and_id() {
    let outputs = "Outputs: {It: {Value: !Sub '${Child.Outputs.Name} ${Child.Outputs.Id} ${Child}'}}";
    let identity = |case: Case| case.stack().outputs["It"].value.as_str().unwrap().to_owned();
    let before = identity(parent("", outputs));
    let [name, id, reference] = before.split(' ').collect::<Vec<_>>()[..] else { panic!("{before}") };
    assert!(name.starts_with("app-Child-") && name.parse::<StackName>().is_ok() && id == reference);
    let unique = id.strip_prefix(&format!("arn:aws:cloudformation:eu-west-1:111122223333:stack/{name}/")).unwrap();
    assert!(unique.parse::<uuid::Uuid>().is_ok());
    assert_eq!(identity(parent("", outputs).with(|case| case.stack_id = Some(StackId::new("root")))), before);

    let imported = [(Address::new("Child"), StackId::new("stack/old/1"))].into();
    let after = identity(parent("", outputs).with(|case| case.settings.nested_stack_ids = imported));
    assert_eq!(after, "old stack/old/1 stack/old/1");
}

#[test]
fn mistakes_across_the_boundary_are_placed() {
    parent("Parameters: {Kye: a}", "").refused(&["`Kye` child.yaml has no parameter Kye (did you mean Key?)"]);
    parent("Parameters: {Key: [a]}", "").refused(&["must be a string"]);
    parent("Parameters: {Key: !GetAtt Child.Outputs.Arn}", "").refused(&["cycle: Child → Child"]);
    parent("", &reader("!GetAtt Child.Outputs.ARN")).refused(&["did you mean Outputs.Arn?"]);
    parent("", "")
        .child("child.yaml", "Parameters: {A: {Type: String}}\nResources: {}")
        .refused(&["Child/A has no value"]);
    parent("", &reader("!GetAtt Child.Outputs.Arn")).with(|case| case.children.clear()).refused(&["app.yaml:6"]);
    let cyclic = "    DependsOn: Last\n  Last: {Type: AWS::SNS::Topic, DependsOn: Child}";
    parent("", cyclic).refused(&["cycle"]);
}

fn nesting(url: &str, metadata: &str) -> String {
    format!(
        "Resources: {{In: {{Type: AWS::CloudFormation::Stack, Metadata: {{{metadata}}}, Properties: {{TemplateURL: '{url}'}}}}}}"
    )
}

#[test]
fn a_relative_url_starts_at_its_parent() {
    let stack = parent("", "").child("child.yaml", nesting("leaf.yaml", "")).child("leaf.yaml", CHILD).stack();
    assert!(stack.resources.contains_key("Child/In/Queue"));
    parent("", "").child("child.yaml", nesting("child.yaml", "")).refused(&["would contain itself"]);
    case(nesting("leaf.yaml", "")).refused(&["not a local file"]);
}

#[test]
fn local_files_and_assets_are_found_beside_their_parent() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    let compile = || case("").run_on(&Template::read(&folder.path().join("root.yaml")).unwrap());
    std::fs::create_dir(folder.path().join("parts")).unwrap();
    write("root.yaml", &nesting("parts/middle.yaml", "aws:asset:path: absent.json"));
    write("parts/middle.yaml", &nesting(URL, "aws:asset:path: leaf.json"));
    write("parts/leaf.json", CHILD);
    assert_eq!(addresses(&compile().unwrap().stack), ["In/In/Queue", "In/In/Topic"]);
    write("parts/leaf.json", &nesting("../root.yaml", ""));
    assert!(compile().err().unwrap().to_string().contains("would contain itself"));
}
