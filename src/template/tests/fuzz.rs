//! Seeded, so that a failure repeats. `PROPTEST_CASES` makes a run longer.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::*;

const SEED_TEMPLATE: &str = r#"# Zoë's stack
Transform: AWS::LanguageExtensions
Parameters:
  Text: &text {Type: String, Default: "a,é", AllowedPattern: '(?!x).*'}
  Items: {<<: *text, Type: CommaDelimitedList}
  Key: {Type: String, NoEcho: yes}
Mappings: {Map: {a: {a: [1, 2], b: c}}}
Conditions:
  Yes: !Or [!Equals [!Ref Text, a], !Not [!Condition No]]
  No: !Equals [!Ref Key, '']
Resources:
  Topic:
    Type: AWS::SNS::Topic
    Condition: Yes
    Properties:
      DisplayName: !Sub |
        ${Text} ✓ ${Child.Outputs.Out}
  Policy: {"Type": "AWS::IAM::Policy", "Properties": {"PolicyName": "p", "PolicyDocument": {}, "Roles": [a, !Ref Topic]}}
  Child:
    Type: AWS::CloudFormation::Stack
    Properties: {TemplateURL: 'https://b/child', Parameters: {In: !Ref Key}}
  Fn::ForEach::Each: [X, [a, b], {'Queue${X}': {Type: AWS::SQS::Queue, DependsOn: [Policy]}}]
"#;

const CHILD: &str = "
Parameters: {In: {Type: String, Default: ''}}
Conditions: {Empty: !Equals [!Ref In, '']}
Resources:
  Own: {Type: AWS::SNS::Topic, Condition: Empty}
  Note: {Type: AWS::SNS::Topic, Properties: {DisplayName: !If [Empty, !Ref Own, !Ref In]}}
Outputs: {Out: {Value: !Ref In}}";

const SECRET: &str = "hunter2";

#[rustfmt::skip]
const FRAGMENTS: [&str; 32] = [
    "[", "]", "{", "}", ": ", ", ", "- ", "? ", "\n", "\r", "\t", "  ", "\"", "'", "\\", "\\u", "#", "&a ", "*a", "*text",
    "<<: ", "!Ref ", "!!", "|", ">-", "---\n", "...\n", "%", "${", "é", "\u{1f600}", "\u{85}",
];

#[rustfmt::skip]
const WORDS: [&str; 28] = [
    "", "a", "b", ",", "0", "1", "true", "Text", "Items", "Key", "Map", "Yes", "No", "Topic", "Policy", "Child", "Probe",
    "Topic.TopicArn", "Child.Outputs.Out", "AWS::NoValue", "AWS::StackId", "${Key}${Topic}", "${a}${!", "${Items}",
    "10.0.0.0/8", "{{resolve:ssm:a}}", "{{resolve:", "AWS::EC2::VPC::Id",
];

#[rustfmt::skip]
const KEYS: [&str; 27] = [
    "Ref", "Condition", "Fn::GetAtt", "Fn::Sub", "Fn::Join", "Fn::Split", "Fn::Select", "Fn::FindInMap", "Fn::If",
    "Fn::Base64", "Fn::Cidr", "Fn::GetAZs", "Fn::ImportValue", "Fn::GetStackOutput", "Fn::Length", "Fn::ToJsonString",
    "Fn::Equals", "Fn::Not", "Fn::And", "Fn::Or", "Fn::Contains", "Fn::ValueOf", "Fn::RefAll", "Fn::ForEach::A",
    "DefaultValue", "a", "${a}",
];

/// Where an expression goes: under `Resources`, or at the top level.
const SITES: [&str; 8] = [
    "  Probe: {Type: Custom::Probe, Properties: {ServiceToken: t, It: @}}",
    "  Probe: {Type: AWS::SQS::Queue, Properties: @}",
    "  Probe: {Type: AWS::SQS::Queue, DependsOn: @}",
    "  Probe: {Type: AWS::SQS::Queue, Properties: {QueueName: !If [Yes, {Fn::Equals: [@, a]}, b]}}",
    "  Probe: {Type: AWS::IAM::Policy, Properties: {PolicyName: p, PolicyDocument: {}, Users: [u], Roles: @}}",
    "  Probe: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: 'https://b/child', Parameters: {In: @}}}",
    "Outputs: {Out: {Value: @}}",
    "Rules: {Rule: {Assertions: [{Assert: @}]}}",
];

fn expression() -> impl Strategy<Value = Json> {
    let word = || select(&WORDS[..]);
    let leaf = prop_oneof![
        4 => word().prop_map(Json::from),
        4 => word().prop_map(|name| json!({"Ref": name})),
        1 => select(vec![json!(null), json!(true), json!(-1), json!(1.5), json!(u64::MAX)]),
    ];
    leaf.prop_recursive(4, 24, 4, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Json::from),
            (select(&KEYS[..]), inner.clone()).prop_map(|(key, argument)| json!({key: argument})),
            (select(&KEYS[..]), vec(inner, 1..4)).prop_map(|(key, arguments)| json!({key: arguments})),
        ]
    })
}

fn any_json() -> impl Strategy<Value = Json> {
    let text = || vec(any::<char>(), 0..8).prop_map(String::from_iter);
    let leaf =
        prop_oneof![text().prop_map(Json::from), any::<f64>().prop_map(Json::from), any::<i64>().prop_map(Json::from)];
    leaf.prop_recursive(3, 16, 4, move |inner| {
        prop_oneof![vec(inner.clone(), 0..4).prop_map(Json::from), vec((text(), inner), 0..4).prop_map(Json::from_iter)]
    })
}

/// Whatever the text, the result is a stack whose parts all exist, or mistakes that can be shown.
fn check(bytes: &[u8], missing_parameters: MissingParameters) -> Option<Stack> {
    let case =
        case("").given("Key", SECRET).child("child", CHILD).with(|it| it.missing_parameters = missing_parameters);
    let template = Template::parse("app.yaml", bytes);
    let is_secret = template.as_ref().is_ok_and(|template| no_echo_parameters(template).contains(&"Key".to_owned()));
    let leaks = |text: String| is_secret && text.contains(SECRET);
    let compiled = match template.and_then(|template| case.run_on(&template)) {
        Ok(compiled) => compiled,
        Err(error) => {
            let mistakes = described(&error.diagnostics);
            assert!(!mistakes.is_empty() && !leaks(mistakes.concat()), "{mistakes:?}");
            return None;
        }
    };
    let stack = compiled.stack;
    assert!(!leaks(format!("{} {:?}", json!(stack), described(&compiled.warnings))));
    for (address, resource) in &stack.resources {
        assert!(stack.origins.contains_key(address) && resource.properties.as_map().is_some());
        let earlier = crate::stack::spelt_out(&stack.resources, &resource.depends_on);
        assert!(!earlier.contains(address));
        assert!(
            resource.depends_on.iter().all(|other| crate::stack::resources_at(&stack.resources, other).count() > 0)
        );
        for read in resource.reads() {
            assert!(!matches!(read, Reference::Resource { address, .. } if !earlier.contains(address)));
        }
        assert!(
            resource
                .properties
                .secrets()
                .all(|it| !matches!(it, Secret::Parameter { digest, .. } if digest.is_empty()))
        );
    }
    Some(stack)
}

#[test]
fn the_seed_template_is_valid() {
    assert_eq!(check(SEED_TEMPLATE.as_bytes(), MissingParameters::Refuse).unwrap().resources.len(), 6);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_template_never_crashes(
        edits in vec((any::<Index>(), 0..12_usize, select(&FRAGMENTS[..]), any::<bool>()), 1..4),
    ) {
        let mut bytes = SEED_TEMPLATE.as_bytes().to_vec();
        for (place, removed, fragment, inserts) in edits {
            let start = place.index(bytes.len());
            bytes.splice(start..bytes.len().min(start + removed), fragment.bytes().filter(|_| inserts));
        }
        check(&bytes, MissingParameters::Assume);
    }

    #[test]
    fn a_soup_of_syntax_never_crashes(pieces in vec(prop_oneof![3 => select(&FRAGMENTS[..]), 1 => select(&WORDS[..])], 0..16)) {
        check(pieces.concat().as_bytes(), MissingParameters::Refuse);
    }

    #[test]
    fn an_expression_is_compiled_or_refused_but_never_dropped(site in select(&SITES[..]), expression in expression()) {
        let text = format!("{SEED_TEMPLATE}{}", site.replace('@', &expression.to_string()));
        if let Some(stack) = check(text.as_bytes(), MissingParameters::Refuse) {
            let is_declared = stack.resources.keys().any(|address| address.as_str().starts_with("Probe"));
            prop_assert_eq!(is_declared || stack.defers(&crate::names::Address::new("Probe")), site.contains("Probe"));
        }
    }

    #[test]
    fn all_json_reads_as_serde_reads_it(json in any_json(), is_pretty in any::<bool>()) {
        let json = json!({"It": json});
        let text = if is_pretty { format!("{json:#}").replace("\n  ", "\r\n\t") } else { json.to_string() };
        prop_assert_eq!(reader::tests::read(text.as_bytes()), Ok(json));
    }
}
