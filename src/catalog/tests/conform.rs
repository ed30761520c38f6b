use super::*;

fn shapes() -> Schema {
    let document = json!({
        "typeName": "Test::Shapes::Thing",
        "additionalProperties": false,
        "required": ["Name"],
        "readOnlyProperties": ["/properties/Arn"],
        "definitions": {
            "Tree": {
                "type": "object",
                "additionalProperties": false,
                "properties": {"Size": {"type": "integer"}, "Next": {"$ref": "#/definitions/Tree"}},
            },
            "Loop": {"oneOf": [{"$ref": "#/definitions/Loop"}, {"$ref": "#/definitions/Loop"}]},
        },
        "properties": {
            "Arn": {"type": "string"},
            "Name": {"type": "string"},
            "On": {"allOf": [{"type": "boolean"}]},
            "Ratio": {"type": "number"},
            "Tree": {"$ref": "#/definitions/Tree"},
            "Loop": {"$ref": "#/definitions/Loop"},
            "Labels": {"type": "object", "patternProperties": {".+": {"type": "string"}}, "additionalProperties": false},
            "Policy": {"type": "string"},
            "Document": {"type": "object"},
            "Choice": {"oneOf": [
                {"type": "object", "additionalProperties": false, "required": ["Port"], "properties": {"Port": {"type": "integer"}}},
                {"type": "object", "additionalProperties": false, "required": ["Host"], "properties": {"Host": {"type": "string"}}},
            ]},
        },
    });
    Schema::parse(&document.to_string()).unwrap()
}

fn problems(properties: Json) -> Vec<(String, ProblemKind)> {
    shapes().conform(value(properties)).1.into_iter().map(|problem| (problem.pointer, problem.kind)).collect()
}

#[test]
fn values_take_the_types_of_the_schema() {
    let declared = value(json!({
        "Name": 12, "On": "True", "Ratio": "0.5", "Tree": {"Next": {"Next": {"Size": "007"}}, "Size": 2.0}, "Loop": 1,
        "Labels": {"a": true}, "Policy": {"b": 1}, "Document": r#"{"c": "1"}"#, "Choice": {"Port": "80"},
    }));
    let conformed = json!({
        "Name": "12", "On": true, "Ratio": 0.5, "Tree": {"Next": {"Next": {"Size": 7}}, "Size": 2}, "Loop": 1,
        "Labels": {"a": "true"}, "Policy": r#"{"b":1}"#, "Document": {"c": "1"}, "Choice": {"Port": 80},
    });
    let (once, problems) = shapes().conform(declared);
    assert_eq!((once.to_json(), problems), (Some(conformed), vec![]));
    assert_eq!(shapes().conform(once.clone()), (once, vec![]));
}

#[test]
fn opaque_parts_wait() {
    let declared = value(json!({"Name": "?A", "Tree": "?B", "Policy": {"Resource": "?C"}}));
    assert_eq!(shapes().conform(declared.clone()), (declared, vec![]));
}

#[test]
fn every_mistake_is_reported() {
    let found = problems(json!({"Arn": "a", "On": "maybe", "Tree": {"Size": "1.5"}, "Choice": {"Other": 1}}));
    let expected = [
        ("/Arn", ProblemKind::ReadOnly),
        ("/On", ProblemKind::WrongType),
        ("/Tree/Size", ProblemKind::WrongType),
        ("/Choice/Other", ProblemKind::UnknownProperty),
        ("/Name", ProblemKind::Missing),
    ];
    assert_eq!(found, expected.map(|(pointer, kind)| (pointer.to_owned(), kind)));
    assert_eq!(problems(json!({"Name": {"Reff": "A"}})), [("/Name".to_owned(), ProblemKind::WrongType)]);
}

#[test]
fn a_misspelt_key_is_one_mistake_and_no_message_quotes_a_value() {
    let (_, found) = shapes().conform(value(json!({"Nmae": "a", "Ratio": "hunter2"})));
    assert_eq!((found.len(), found[0].suggestion.as_deref()), (2, Some("Name")));
    assert_eq!(found[1].message, "Ratio must be a number, but is a string");
}

#[test]
fn a_custom_resource_needs_only_its_token() {
    let custom = Catalog::default().get(&TypeName::new("Custom::Seed")).unwrap();
    assert_eq!(custom.conform(value(json!({"ServiceToken": "arn", "Any": [1]}))).1, []);
    assert_eq!(custom.conform(value(json!({}))).1[0].pointer, "/ServiceToken");
}
