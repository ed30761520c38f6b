use std::fmt::Write;

use super::*;
use crate::template::limits;

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).fold(String::new(), |mut text, index| {
        writeln!(text, "{}", line(index)).unwrap();
        text
    })
}

fn probe(value: &str) -> String {
    format!("  Probe: {{Type: Custom::Probe, Properties: {{ServiceToken: t, It: {value}}}}}\n")
}

#[test]
fn a_long_chain_of_resources_compiles_up_to_the_limit() {
    let chain = |count| {
        let line = |n: usize| format!("  T{}: {{Type: AWS::SNS::Topic, DependsOn: T{n}}}", n + 1);
        case(format!("Resources:\n  T0: {{Type: AWS::SNS::Topic}}\n{}", lines(count - 1, line)))
    };
    assert_eq!(chain(limits::RESOURCES).stack().resources.len(), limits::RESOURCES);
    chain(limits::RESOURCES + 1).refused(&["app.yaml takes the stack past 20000 resources"]);
}

#[test]
fn only_so_many_mistakes_are_shown() {
    let found =
        case(format!("Resources:\n{}", lines(250, |n| format!("  T{n}: {{Type: X{}}}", "x".repeat(999))))).mistakes();
    assert_eq!((found.len(), &*found[100]), (101, "and 150 more mistakes"));
    assert!(found[0].len() < 1000);
}

#[test]
fn the_search_for_near_names_is_bounded() {
    let long = "x".repeat(200);
    let topics = lines(100, |n| format!("  A{long}{n}: {{Type: AWS::SNS::Topic, DependsOn: B{long}{n}}}"));
    let found = case(format!("Resources:\n{topics}")).mistakes();
    let suggests = |mistake: &String| mistake.contains("did you mean");
    assert_eq!((found.len(), suggests(&found[0]), suggests(&found[99])), (100, true, false));
}

#[test]
fn the_deepest_template_compiles() {
    let depth = limits::LEVELS - 4;
    let lists = format!("{}x{}", "[".repeat(depth), "]".repeat(depth));
    let calls = format!("{}!Ref Topic{}", "!Join ['', [".repeat(depth / 3), "]]".repeat(depth / 3));
    for value in [lists, calls] {
        assert!(case(format!("Resources:\n  Topic: {{Type: AWS::SNS::Topic}}\n{}", probe(&value))).run().is_ok());
    }
}

#[test]
fn long_chains_of_evaluation_are_refused() {
    let conditions = lines(5000, |n| format!("  C{n}: !Not [!Condition C{}]", n + 1));
    let mapping =
        format!("Mappings: {{M: {{a: {{b: !FindInMap [M, a, b]}}}}}}\nResources:\n{}", probe("!FindInMap [M, a, b]"));
    let stacks = lines(1000, |n| {
        let properties = format!("{{TemplateURL: {URL}/c, Parameters: {{A: !Sub '${{S{}.Outputs.A}}'}}}}", n + 1);
        format!("  S{n}: {{Type: AWS::CloudFormation::Stack, Properties: {properties}}}")
    });
    let expansions =
        lines(1000, |n| format!("  P{n}: {{Type: AWS::IAM::Policy, Properties: {{PolicyName: !Ref P{}}}}}", n + 1));
    for text in [
        format!("Conditions:\n{conditions}Resources: {{}}"),
        mapping,
        format!("Resources:\n{stacks}"),
        format!("Resources:\n{expansions}"),
    ] {
        case(text).refused(&["app.yaml has too long a chain"]);
    }
}

#[test]
fn loops_and_repeated_values_are_bounded() {
    let list = format!("[{}]", (0..40).map(|n| n.to_string()).collect::<Vec<_>>().join(","));
    let loops = (0..8).fold("{}".to_owned(), |body, n| format!("{{Fn::ForEach::L{n}: [X{n}, {list}, {body}]}}"));
    case(format!("Transform: AWS::LanguageExtensions\nResources: {loops}")).refused(&["app.yaml expands to more than"]);

    let parameter = format!("Parameters: {{Big: {{Type: String, Default: {}}}}}", "x".repeat(1 << 20));
    let uses = probe(&format!("[{}]", "!Ref Big, ".repeat(1000)));
    case(format!("{parameter}\nResources:\n{uses}")).refused(&["app.yaml expands to more than 256 MiB"]);
}

/// Stacks in a row, each of which passes `output` of the one before to the next.
fn relay(count: usize, output: &str) -> Case {
    let stacks = lines(count, |n| {
        let input = n.checked_sub(1).map_or("!Ref Topic".to_owned(), |before| format!("!GetAtt S{before}.Outputs.A"));
        format!(
            "  S{n}: {{Type: AWS::CloudFormation::Stack, Properties: {{TemplateURL: {URL}/c, Parameters: {{A: {input}}}}}}}"
        )
    });
    case(format!("Resources:\n  Topic: {{Type: AWS::SNS::Topic}}\n{stacks}"))
        .child(
            "c",
            format!("Parameters: {{A: {{Type: String}}}}\nResources: {{}}\nOutputs: {{A: {{Value: {output}}}}}"),
        )
        .with(|case| {
            (0..count).for_each(|n| {
                let location = TemplateLocation::Url {
                    url: format!("{URL}/c"),
                    stack: crate::names::Address::new(format!("S{n}")),
                };
                answer(Need::Template(location), &mut case.facts, &case.children);
            })
        })
}

#[test]
fn values_cannot_grow_without_bound_through_nested_stacks() {
    relay(60, "!Sub '${A}${A}'").refused(&["expands to more than"]);
    relay(200, "{Fn::Base64: !Ref A}").refused(&["more than 128 levels deep"]);
}

#[test]
fn nested_stacks_cannot_multiply_without_bound() {
    let fan = |width, level: usize| {
        let line = |n| {
            format!("  S{n}: {{Type: AWS::CloudFormation::Stack, Properties: {{TemplateURL: {URL}/{}}}}}", level + 1)
        };
        format!("Resources:\n{}", lines(width, line))
    };
    let tower =
        |width| (1..30).fold(case(fan(width, 0)), |case, level| case.child(&level.to_string(), fan(width, level)));
    tower(20).refused(&["past 2000 nested stacks"]);
    tower(1).refused(&["nests stacks more than 16 deep"]);
}

#[test]
fn a_pattern_may_backtrack_only_so_far() {
    let parameter = format!(r"{{Type: String, Default: {}, AllowedPattern: '(a*)*\1(?=b)c'}}", "a".repeat(60));
    case(format!("Parameters: {{A: {parameter}}}\nResources: {{}}")).refused(&["backtracks too much"]);
}
