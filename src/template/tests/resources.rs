use super::*;
use crate::stack::Policy;

#[test]
fn a_declaration_has_conformed_properties_dependencies_and_an_origin() {
    let stack = case(
        "
Conditions: {Never: false}
Resources:
  CDKMetadata: {Type: AWS::CDK::Metadata, Properties: {Analytics: v2}}
  Gone: {Type: Not::A::Type, Condition: Never}
  First: {Type: AWS::SNS::Topic}
  Key: {Type: AWS::KMS::Key}
  Queue:
    Type: AWS::SQS::Queue
    DependsOn: [First, Gone]
    UpdatePolicy: {A: b}
    Metadata: {aws:cdk:path: App/Queue/Resource}
    Properties:
      DelaySeconds: '5'
      KmsMasterKeyId: !Ref Key
      MaximumMessageSize: !Sub '{{resolve:ssm:/${AWS::StackName}}}'",
    )
    .with(|case| drop(case.settings.tags.insert("team".into(), "web".into())))
    .stack();
    assert_eq!(addresses(&stack), ["First", "Key", "Queue"]);
    let (queue, origin) = (&stack.resources["Queue"], &stack.origins["Queue"]);
    assert_eq!(
        shown(&queue.properties),
        json!({"DelaySeconds": 5, "KmsMasterKeyId": "<Key>", "MaximumMessageSize": "****"})
    );
    assert_eq!(depends_on(queue), ["First", "Key"]);
    assert_eq!((&*queue.stack_tags["team"], queue.construct_path.as_deref()), ("web", Some("App/Queue/Resource")));
    let lines = [&origin.resource, origin.update_policy.as_ref().unwrap(), origin.locate("/KmsMasterKeyId")];
    assert_eq!(lines.map(Location::line), [8, 11, 15]);
}

#[test]
fn all_mistakes_come_in_one_run_each_at_its_text() {
    case(
        "
Conditions: {Always: true}
Resources:
  Typo: {Type: AWS::SQS::Queu}
  Reader: {Type: AWS::SNS::Topic}
  Reader: {Type: AWS::SNS::Topic, DependOn: Typo, Properties: {DisplayName: !GetAtt Typo.Arn}}
  Subnet: {Type: AWS::EC2::Subnet, DependsOn: Raeder}
  Queue:
    Type: AWS::SQS::Queue
    Properties:
      DelaySecond: !Ref Nothing
      Tags:
        - !If [Always, !Ref AWS::NoValue, {}]
        - !If [Always, {Key: a, Value: [b]}, {}]
  One: {Type: AWS::SNS::Topic, DependsOn: Two}
  Two: {Type: AWS::SNS::Topic, Properties: {DisplayName: !Ref One}}
  Mesh: {Type: AWS::AppMesh::Mesh}
  my-topic: {Type: AWS::SNS::Topic}",
    )
    .refused(&[
        "app.yaml:4 `AWS::SQS::Queu` AWS::SQS::Queu is not a resource type (did you mean AWS::SQS::Queue?)",
        "app.yaml:6 `Reader` the key Reader appears twice (the first is on line 5)",
        "app.yaml:6 `DependOn` resource Reader cannot have DependOn (did you mean DependsOn?)",
        "needs the property VpcId",
        "did you mean Reader?",
        "did you mean DelaySeconds?",
        "app.yaml:11 `!Ref Nothing`",
        "app.yaml:14 `[",
        "app.yaml:15 `One` resources depend on each other in a cycle: One → Two → One",
        "AWS::AppMesh::Mesh is not supported",
        "cannot be the name of a resource",
    ]);
}

#[test]
fn policies_have_defaults_and_snapshots_need_support() {
    let stack = case(
        "
Resources:
  Cluster: {Type: AWS::RDS::DBCluster}
  Member: {Type: AWS::RDS::DBInstance, UpdateReplacePolicy: Retain, Properties: {DBClusterIdentifier: !Ref Cluster}}",
    )
    .stack();
    let policies = |name: &str| (stack.resources[name].deletion_policy, stack.resources[name].update_replace_policy);
    assert_eq!(policies("Cluster"), (Policy::Snapshot, Policy::Delete));
    assert_eq!(policies("Member"), (Policy::Delete, Policy::Retain));
    case(
        "
Resources:
  A: {Type: AWS::SNS::Topic, DeletionPolicy: Snapshot, UpdateReplacePolicy: RetainExceptOnCreate}
  B: {Type: AWS::SNS::Topic, DeletionPolicy: retain}",
    )
    .refused(&["has no snapshots", "cannot be RetainExceptOnCreate", "did you mean Retain?"]);
}

const SIGNALS: &str = "
Resources:
  Handle: {Type: AWS::CloudFormation::WaitConditionHandle}
  Host:
    Type: AWS::EC2::Instance
    CreationPolicy: {ResourceSignal: {Count: 1}}
    Metadata: {AWS::CloudFormation::Init: {config: {}}}
    Properties: {UserData: !Sub 'signal ${Handle}'}
  Wait: {Type: AWS::CloudFormation::WaitCondition, DependsOn: Host, Properties: {Handle: !Ref Handle}}
  After: {Type: AWS::SNS::Topic, DependsOn: Wait}";

#[test]
fn signals_need_the_flag_and_then_keep_their_order() {
    case(SIGNALS).refused(&["--without-signals"; 2]);
    let stack = case(SIGNALS).with(|case| case.without_signals = true).stack();
    assert_eq!(addresses(&stack), ["After", "Host"]);
    assert_eq!(depends_on(&stack.resources["After"]), ["Host"]);
    assert_eq!(shown(&stack.resources["Host"].properties), json!({"UserData": "signal "}));
}

fn policy(roles: &str) -> Case {
    case(format!(
        "
Resources:
  Reader: {{Type: AWS::SNS::Topic, Properties: {{DisplayName: !Ref Policy}}}}
  Role: {{Type: AWS::IAM::Role, Properties: {{AssumeRolePolicyDocument: {{}}}}}}
  Policy: {{Type: AWS::IAM::Policy, Properties: {{PolicyName: read, PolicyDocument: {{}}, Roles: {roles}}}}}"
    ))
}

#[test]
fn an_expansion_becomes_parts_that_its_readers_wait_for() {
    let stack = policy("[api, !Ref Role]").stack();
    assert_eq!(depends_on(&stack.resources["Reader"]), ["Policy[Role]", "Policy[api]"]);
    let part = &stack.resources["Policy[Role]"];
    assert_eq!((part.type_name.as_str(), part.declared_type().as_str()), ("AWS::IAM::RolePolicy", "AWS::IAM::Policy"));
    assert_eq!(depends_on(part), ["Role"]);
    policy("[!Ref Policy]").refused(&["cycle: Policy → Policy"]);
    policy("[!Ref Nothing]").refused(&["Nothing is not"]);
}

#[test]
fn an_expansion_over_an_unknown_list_takes_its_length_from_a_guess() {
    let imported = || policy("!Split [',', !ImportValue roles]");
    assert!(imported().stack().defers(&crate::names::Address::new("Policy[api]")));
    let read = Reference::Export(crate::names::ExportName::new("roles"));
    let stack = imported().with(|case| drop(case.facts.guesses.insert(read, Some("a,b".into())))).stack();
    let parts: Vec<_> = stack.resources.values().filter(|resource| resource.expanded_from.is_some()).collect();
    assert_eq!(parts.len(), 2);
    assert!(parts.iter().all(|part| matches!(&*part.assumptions, [only] if only.equal && only.right == "2".into())));
}

#[test]
fn only_registry_types_are_fetched_early() {
    let text =
        "Resources: {A: {Type: AWS::SNS::Topic}, B: {Type: Custom::B}, C: {Type: AWS::CDK::Metadata}, D: {Type: ../x}}";
    let types = Template::parse("t", text.as_bytes()).unwrap().resource_types();
    assert_eq!(types, [TypeName::new("AWS::SNS::Topic")].into());
}

#[test]
fn a_repeated_key_and_a_read_only_property_are_only_warnings() {
    let compiled = case(
        "
Resources:
  Jobs:
    Type: AWS::SQS::Queue
    Properties:
      DelaySeconds: 1
      Arn: mine
      DelaySeconds: 2",
    )
    .compiled();
    assert_eq!(shown(&compiled.stack.resources["Jobs"].properties), json!({"DelaySeconds": 2}));
    let expected = [
        "app.yaml:7 `Arn` Jobs: Arn of AWS::SQS::Queue is set by the service, so it is left out",
        "app.yaml:8 `DelaySeconds` the key DelaySeconds appears twice, and the last wins (the first is on line 6)",
    ];
    assert_eq!(described(&compiled.warnings), expected);
}
