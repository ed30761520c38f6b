use secrecy::ExposeSecret;

use super::*;

fn declared(parameter: &str) -> Case {
    case(format!(
        "Parameters:\n  It: {parameter}\nResources:\n  Probe: {{Type: Custom::Probe, Properties: {{ServiceToken: t, It: !Ref It}}}}"
    ))
}

fn value(compiled: &Compiled) -> &Value {
    compiled.stack.resources["Probe"].properties.get("It").unwrap()
}

#[test]
fn constraints_accept_and_refuse() {
    for (parameter, good, bad, rule) in [
        ("{Type: Number}", "-1.5", "NaN", "be a number"),
        ("{Type: Number, MinValue: 1, MaxValue: '5'}", "5", "6", "be at most 5"),
        ("{Type: Number, AllowedValues: [1, 2]}", "1.0", "3", "be one of 1, 2"),
        ("{Type: List<Number>, MinValue: 1}", "1, 2", "1,0", "be at least 1"),
        ("{Type: String, MinLength: 2, MaxLength: 2}", "éé", "é", "be at least 2 characters"),
        ("{Type: CommaDelimitedList, AllowedValues: [a, b]}", "b, a", "a,c", "be one of a, b"),
        ("{Type: String, AllowedPattern: 'a|b', ConstraintDescription: A letter}", "b", "ab", "match a|b (A letter)"),
        (r"{Type: String, AllowedPattern: '(?!x)[\w-.]+'}", "a-b.c", "é", "match"),
        (r"{Type: String, AllowedPattern: '\p{Alpha}\Q.*\E\d\<'}", "a.*1<", "ab1<", "match"),
    ] {
        assert_eq!(described(&declared(parameter).given("It", good).compiled().warnings), [""; 0]);
        declared(parameter).given("It", bad).refused(&[rule]);
    }
}

#[test]
fn a_pattern_that_cannot_be_read_is_a_warning() {
    let compiled = declared("{Type: String, Default: a, AllowedPattern: '('}").compiled();
    assert!(compiled.warnings[0].message.contains("not understood"));
}

#[test]
fn mistakes_about_parameters_say_what_to_do() {
    declared("{Type: String}").refused(&["parameter It has no value (pass -p It=VALUE"]);
    declared("{Type: String, Default: a}")
        .given("it", "b")
        .refused(&["app.yaml has no parameter it (did you mean It?)"]);
    declared("{Type: AWS::EC2::Subnet::ID}").refused(&["did you mean AWS::EC2::Subnet::Id?"]);
    declared("{Type: String, Default: !Ref AWS::Region}").refused(&["Default that is not plain text"]);
    declared("{Tpye: String}").refused(&["did you mean Type?"]);
}

#[test]
fn a_given_value_is_remembered_until_it_is_no_longer_declared() {
    let first = declared("{Type: String, Default: a}").given("It", "mine").stack().settings;
    let again = |parameter: &str| declared(parameter).with(|case| case.settings = first.clone());
    let same = again("{Type: String, Default: a}").compiled();
    assert_eq!((value(&same), same.warnings.len(), &same.stack.settings), (&"mine".into(), 0, &first));

    let moved = again("{Type: String, Default: b}").compiled();
    assert_eq!(moved.warnings[0].message, r#"parameter It keeps the value "mine", though its default is now "b""#);
    assert!(again("{Type: String, Default: b}").given("It", "mine").compiled().warnings.is_empty());

    again("{Type: String, NoEcho: true}").refused(&["a NoEcho value is not stored"]);
    assert!(case("Resources: {}").with(|case| case.settings = first.clone()).stack().settings.parameters.is_empty());
    assert!(declared("{Type: String, Default: a}").stack().settings.parameters.is_empty());
}

#[test]
fn any_type_is_text_inside_a_list_or_an_ssm_type() {
    let roles = declared("{Type: List<AWS::IAM::Role::Name>, Default: 'a,b'}").compiled();
    assert_eq!((shown(value(&roles)), roles.warnings.len()), (json!(["a", "b"]), 0));
    for (inner, expected) in [("AWS::KMS::Key::Id", json!("a,b")), ("List<AWS::KMS::Key::Id>", json!(["a", "b"]))] {
        let key = declared(&format!("{{Type: AWS::SSM::Parameter::Value<{inner}>, Default: /key}}"))
            .with(|case| drop(case.facts.ssm.insert("/key".into(), SsmFact::Value("a,b".into()))));
        assert_eq!(shown(value(&key.compiled())), expected);
    }
    let misspelt = declared("{Type: List<AWS::EC2::Subnet::ID>, Default: a}").compiled();
    assert!(described(&misspelt.warnings)[0].contains("did you mean AWS::EC2::Subnet::Id?"));
    declared("{Type: List<>}").refused(&["unknown type List<>"]);
}

#[test]
fn an_ssm_parameter_gives_its_current_value() {
    let fetched = |fact| {
        declared("{Type: AWS::SSM::Parameter::Value<List<String>>, Default: /zones}")
            .with(|case| drop(case.facts.ssm.insert("/zones".into(), fact)))
    };
    assert_eq!(shown(value(&fetched(SsmFact::Value("a,b".into())).compiled())), json!(["a", "b"]));
    assert_eq!(shown(value(&fetched(SsmFact::Later).compiled())), json!(["<SSM parameter /zones>"]));
    fetched(SsmFact::Missing).refused(&["/zones, which does not exist"]);
}

#[test]
fn a_no_echo_value_is_a_secret_that_conditions_and_mappings_can_see() {
    let text = "
Parameters:
  Key: {Type: String, NoEcho: 'true'}
  Unused: {Type: String, NoEcho: true, Default: spare}
Mappings: {Keys: {hunter2: {Owner: me}}}
Conditions: {Right: !Equals [!Sub 'k-${Key}', k-hunter2]}
Resources:
  Topic:
    Type: AWS::SNS::Topic
    Condition: Right
    Properties: {DisplayName: !Sub 'k-${Key}', TopicName: !FindInMap [Keys, !Ref Key, Owner]}";
    let compiled = case(text).given("Key", "hunter2").compiled();
    let secret =
        Secret::parameter(&crate::names::StackKey::new(StackName::new("app"), &environment()), "Key", "hunter2")
            .unwrap();
    let properties = &compiled.stack.resources["Topic"].properties;
    assert_eq!(properties.secrets().collect::<Vec<_>>(), [&secret]);
    assert_eq!(properties.get("TopicName"), Some(&"me".into()));
    assert!(matches!(&*compiled.no_echo, [(only, text)] if *only == secret && text.expose_secret() == "hunter2"));
    assert!(!json!(compiled.stack).to_string().contains("hunter2"));
    assert_eq!(no_echo_parameters(&Template::parse("t", text.as_bytes()).unwrap()), ["Key", "Unused"]);
}

#[test]
fn an_empty_no_echo_value_and_a_lone_reference_are_not_hashed() {
    let given = |text| declared("{Type: String, NoEcho: true}").given("It", text);
    assert_eq!(value(&given("").compiled()), &"".into());
    assert_eq!(value(&given("{{resolve:ssm:x}}").compiled()), &Secret::Reference("{{resolve:ssm:x}}".into()).into());
    given("a{{resolve:ssm:x}}").refused(&["one valid dynamic reference"]);
}

#[test]
fn a_mistyped_no_echo_does_not_make_a_value_plain() {
    for flag in ["ture", "", "[true]"] {
        declared(&format!("{{Type: String, NoEcho: {flag}}}")).given("It", "a").refused(&["neither true nor false"]);
    }
    assert_eq!(value(&declared("{Type: String, NoEcho: 'False', Default: a}").compiled()), &"a".into());
}

#[test]
fn no_mistake_quotes_a_no_echo_value() {
    let mistakes = case(
        "
Parameters:
  Key: {Type: String, NoEcho: true}
  Short: {Type: String, NoEcho: true, Default: hunter2, MinLength: 9}
Mappings: {Keys: {a: {b: c}}}
Conditions:
  A: !Equals [!Select [!Ref Key, [a]], a]
  B: !Equals [!FindInMap [Keys, !Ref Key, b], a]
  C: !Equals [!FindInMap [!Ref Key, a, b], a]
Resources: {}
Outputs: {A: {Value: a, Export: {Name: !Ref Key}}}",
    )
    .given("Key", "hunter2")
    .run();
    let mistakes = mistakes.err().unwrap().diagnostics;
    assert_eq!(mistakes.len(), 5);
    assert!(!described(&mistakes).concat().contains("hunter2"));
    assert!(mistakes[0].location.is_none() && mistakes[0].message.starts_with("app.yaml:4: parameter Short"));
}

#[test]
fn a_template_can_be_checked_without_its_parameters() {
    let compiled = case(
        "
Transform: AWS::LanguageExtensions
Parameters:
  Stage: {Type: String, AllowedValues: [test, live]}
  Net: {Type: String}
  Roles: {Type: CommaDelimitedList}
Rules: {Live: {Assertions: [{Assert: !Equals [!Ref Stage, live]}]}}
Conditions: {HasNet: !Not [!Equals [!Ref Net, '']]}
Resources:
  Fn::ForEach::Roles: [Role, !Ref Roles, {'For${Role}': {Type: AWS::SNS::Topic}}]
  Subnet: {Type: AWS::EC2::Subnet, Condition: HasNet, Properties: {VpcId: {Fn::ImportValue: !Sub '${Net}-vpc'}}}
  Policy: {Type: AWS::IAM::Policy, Properties: {PolicyName: !Ref Stage, PolicyDocument: {}, Roles: !Ref Roles}}
  Child: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: !Ref Net}}
Outputs: {Id: {Value: !GetAtt Child.Outputs.Id, Export: {Name: !Ref Net}}}",
    )
    .with(|case| case.missing_parameters = MissingParameters::Assume)
    .compiled();
    assert_eq!(compiled.stack.resources.len(), 3);
    assert!(matches!(&*compiled.warnings, [only] if only.message.contains("Child is not checked")));
}

const RULES: &str = "
Parameters:
  Stage: {Type: String, Default: live}
  Vpc: {Type: AWS::EC2::VPC::Id, Default: vpc-1}
  Subnets: {Type: List<AWS::EC2::Subnet::Id>, Default: subnet-1}
Rules:
  Known:
    Assertions: [{Assert: !Contains [[test, live], !Ref Stage], AssertDescription: Unknown stage}]
  Network:
    RuleCondition: !Equals [!Ref Stage, live]
    Assertions:
      - {Assert: !EachMemberEquals [!ValueOf [Subnets, VpcId], !Ref Vpc], AssertDescription: Wrong VPC}
      - Assert: !EachMemberIn [!ValueOfAll [AWS::EC2::Subnet::Id, VpcId], !RefAll AWS::EC2::VPC::Id]
Resources: {}";

#[test]
fn rules_judge_parameters_against_the_account() {
    let listed = || {
        case(RULES).with(|case| {
            let listing = |id, model| Listing::Resources(vec![(Identifier::new(id), model)]);
            case.facts.lookups.insert(TypeName::new("AWS::EC2::VPC"), listing("vpc-1", json!({})));
            case.facts
                .lookups
                .insert(TypeName::new("AWS::EC2::Subnet"), listing("subnet-1", json!({"VpcId": "vpc-1"})));
        })
    };
    assert!(listed().compiled().warnings.is_empty());
    assert!(listed().given("Stage", "test").given("Vpc", "vpc-2").run().is_ok());
    listed().given("Vpc", "vpc-2").refused(&["rule Network fails: Wrong VPC"]);
    listed().given("Stage", "other").refused(&["rule Known fails: Unknown stage"]);
}

#[test]
fn an_assertion_whose_listing_is_unavailable_is_skipped() {
    let warnings = case(RULES).given("Vpc", "vpc-2").compiled().warnings;
    assert!(!warnings.is_empty() && warnings.iter().all(|warning| warning.message.contains("is not checked")));
}

fn from_file(text: &str) -> Result<Vec<String>> {
    let parameters = parameter_file::parse("p.json", text.as_bytes())?;
    Ok(parameters.iter().map(|(name, value)| format!("{name}={}", value.expose_secret())).collect())
}

#[test]
fn every_form_of_parameter_file_reads_the_same() {
    for text in [
        r#"[{"ParameterKey": "A", "ParameterValue": "a=b,c"}, {"ParameterKey": "N", "ParameterValue": 1.10},
            {"ParameterKey": "Kept", "UsePreviousValue": true}]"#,
        r#"["A=a=b,c", "N=1.10"]"#,
        r#"{"A": ["a=b", "c"], "N": 1.10}"#,
        r#"{"Parameters": {"A": "a=b,c", "N": "1.10"}, "Tags": {"team": "web"}}"#,
        "\u{feff}A: a=b,c\r\nN: 1.10\r\n",
        "Parameters:\n- {ParameterKey: A, ParameterValue: 'a=b,c'}\n- N=1.10",
    ] {
        assert_eq!(from_file(text).unwrap(), ["A=a=b,c", "N=1.10"], "{text}");
    }
    assert_eq!(from_file("Parameters: yes").unwrap(), ["Parameters=yes"]);
}

#[test]
fn a_bad_parameter_file_is_explained_but_never_shown() {
    for (text, cause) in [
        (r#"{"A": "hunter2" "B": 1}"#, "not valid JSON"),
        (r#"["hunter2"]"#, "neither a ParameterKey nor an = sign"),
        (r#"["A=hunter2", "A=b"]"#, "A is given twice"),
        ("A: hunter2\nA: b", "p.json:2: this key is given twice"),
        ("A: {b: hunter2}", "this value is a map"),
        ("A: !hunter2", "this value is a map"),
        ("Parameters: {A: hunter2}\nB: c", "ambiguous"),
        ("- {ParameterKey: A, ParameterValue: hunter2, UsePreviousValue: true}", "both a value and"),
        ("A=hunter2", "neither a map nor a list"),
        ("Resources: {A: {Type: hunter2}}", "this is a template"),
    ] {
        let found = described(&from_file(text).unwrap_err().diagnostics).concat();
        assert!(found.starts_with("p.json") && found.contains(cause) && !found.contains("hunter2"), "{found}");
    }
}
