use serde_json::{Value as Json, json};

use super::{DeployedStack, find_identifier, read_stack, retirement_steps};
use crate::aws::fake::{Call, FakeAws, Reply};
use crate::catalog::{self, Schema};
use crate::error::{ErrorKind, Result};
use crate::names::{AccountId, Environment, Identifier, Region, StackName, TypeName};

const ROOT: &str = "arn:aws:cloudformation:eu-west-1:111122223333:stack/shop/1";
const CHILD: &str = "arn:aws:cloudformation:eu-west-1:111122223333:stack/shop-Jobs/2";
const ROOT_DETAILS: &str = "<EnableTerminationProtection>true</EnableTerminationProtection>
    <Parameters>
      <member><ParameterKey>Password</ParameterKey><ParameterValue>****</ParameterValue></member>
      <member><ParameterKey>Ami</ParameterKey><ParameterValue>/ami</ParameterValue>
        <ResolvedValue>ami-1</ResolvedValue></member>
    </Parameters>
    <Tags><member><Key>team</Key><Value>shop</Value></member></Tags>
    <NotificationARNs><member>arn:topic</member></NotificationARNs>
    <Outputs><member><OutputKey>Url</OutputKey><OutputValue>u</OutputValue>
      <ExportName>shop-url</ExportName></member></Outputs>";

fn reply(call: &Call, result: &str) -> Reply {
    let action = call.action();
    Reply::ok(format!("<{action}Response><{action}Result>{result}</{action}Result></{action}Response>"))
}

fn described(id: &str, status: &str, details: &str) -> String {
    let name = id.split('/').nth(1).unwrap();
    let fields = format!("<StackId>{id}</StackId><StackName>{name}</StackName><StackStatus>{status}</StackStatus>");
    format!("<Stacks><member>{fields}{details}</member></Stacks>")
}

fn listed(resources: &[[&str; 4]]) -> String {
    let members = resources.iter().map(|[id, type_name, physical_id, status]| {
        format!(
            "<member><LogicalResourceId>{id}</LogicalResourceId><ResourceType>AWS::{type_name}</ResourceType>\
             <PhysicalResourceId>{physical_id}</PhysicalResourceId><ResourceStatus>{status}</ResourceStatus></member>"
        )
    });
    format!("<StackResourceSummaries>{}</StackResourceSummaries>", members.collect::<String>())
}

/// The stack `shop` and one nested in it. The root has the statuses in turn, and keeps the last.
fn cloudformation(root_statuses: &[&'static str], child_status: &'static str) -> FakeAws {
    let mut statuses = root_statuses.to_vec();
    FakeAws::answering(move |call| {
        let result = match (call.action().as_str(), call.field("StackName").unwrap().as_str()) {
            ("DescribeStacks", "shop" | ROOT) => {
                described(ROOT, if statuses.len() > 1 { statuses.remove(0) } else { statuses[0] }, ROOT_DETAILS)
            }
            ("DescribeStacks", "shop-Jobs" | CHILD) => {
                described(CHILD, child_status, &format!("<RootId>{ROOT}</RootId>"))
            }
            ("DescribeStacks", _) => return Reply::query_error("ValidationError", "Stack with id x does not exist"),
            ("GetTemplate", _) => format!("<TemplateBody>{}</TemplateBody>", call.field("TemplateStage").unwrap()),
            ("ListStackResources", CHILD) => listed(&[["Queue", "SQS::Queue", "url", "CREATE_COMPLETE"]]),
            ("ListStackResources", _) if call.field("NextToken").is_some() => listed(&[
                ["Logs", "Logs::LogGroup", "audit", "UPDATE_COMPLETE"],
                ["Jobs", "CloudFormation::Stack", CHILD, "CREATE_COMPLETE"],
            ]),
            ("ListStackResources", _) => {
                let page = listed(&[
                    ["Topic", "SNS::Topic", "arn:news", "CREATE_COMPLETE"],
                    ["Old", "SNS::Topic", "arn:old", "DELETE_COMPLETE"],
                    ["CDKMetadata", "CDK::Metadata", "id", "CREATE_COMPLETE"],
                ]);
                page + "<NextToken>2</NextToken>"
            }
            other => panic!("{other:?} is not a read"),
        };
        reply(call, &result)
    })
}

async fn read(aws: &FakeAws, name: &str) -> Result<DeployedStack> {
    read_stack(&aws.session(), &StackName::new(name)).await
}

async fn shop() -> DeployedStack {
    read(&cloudformation(&["UPDATE_ROLLBACK_COMPLETE"], "CREATE_COMPLETE"), "shop").await.unwrap()
}

#[tokio::test]
async fn a_stack_is_read_with_every_page_and_its_nested_stacks() {
    let stack = shop().await;
    assert_eq!((stack.id.as_str(), stack.template.as_slice()), (ROOT, &b"Processed"[..]));
    assert_eq!(stack.resources.keys().collect::<Vec<_>>(), ["Logs", "Topic"]);
    assert_eq!(stack.nested["Jobs"].resources["Queue"].physical_id, "url");
    assert_eq!(stack.parameters, [("Ami".into(), Some("/ami".into())), ("Password".into(), None)].into());
    assert_eq!([&stack.tags["team"], &stack.notification_arns[0], &stack.outputs["Url"]], ["shop", "arn:topic", "u"]);
}

#[tokio::test]
async fn the_value_behind_an_ssm_typed_parameter_is_not_taken_for_its_name() {
    let ssm_typed = "AWS::SSM::Parameter::Value&lt;String&gt;";
    let ami =
        |field: &str| format!("<Parameters><member><ParameterKey>Ami</ParameterKey>{field}</member></Parameters>");
    let aws = FakeAws::answering(move |call| {
        let result = match call.action().as_str() {
            "DescribeStacks" => described(ROOT, "CREATE_COMPLETE", &ami("<ParameterValue>ami-1</ParameterValue>")),
            "GetTemplate" => format!("<TemplateBody>Type: {ssm_typed}</TemplateBody>"),
            "GetTemplateSummary" => ami(&format!("<ParameterType>{ssm_typed}</ParameterType>")),
            _ => listed(&[]),
        };
        reply(call, &result)
    });
    assert!(read(&aws, "shop").await.unwrap().parameters.is_empty());
}

#[tokio::test]
async fn a_missing_or_nested_stack_is_bad_input() {
    let aws = cloudformation(&["CREATE_COMPLETE"], "CREATE_COMPLETE");
    for (name, words) in [("nothing", "no stack nothing in eu-west-1"), ("shop-Jobs", "is nested in shop")] {
        let error = read(&aws, name).await.unwrap_err();
        assert!(error.kind == ErrorKind::BadInput && error.to_string().contains(words), "{error}");
    }
}

#[tokio::test]
async fn a_stack_that_is_not_at_rest_is_refused() {
    let fine = "CREATE_COMPLETE";
    for (root, child, words) in [
        (&["UPDATE_COMPLETE_CLEANUP_IN_PROGRESS"][..], fine, "middle of an operation"),
        (&["ROLLBACK_COMPLETE"], fine, "no resources"),
        (&["UPDATE_FAILED"], fine, "may not match"),
        (&["NOT_INVENTED_YET"], fine, "may not match"),
        (&[fine], "UPDATE_ROLLBACK_FAILED", "shop-Jobs may not match"),
        (&[fine, "UPDATE_IN_PROGRESS"], fine, "changed while it was being read"),
    ] {
        let error = read(&cloudformation(root, child), "shop").await.unwrap_err();
        assert!(error.kind == ErrorKind::Refused && error.to_string().contains(words), "{error}");
    }
}

#[tokio::test]
async fn retirement_retains_before_it_deletes_and_has_only_the_steps_that_apply() {
    let mut stack = shop().await;
    let steps = |stack: &DeployedStack| retirement_steps(stack, &StackName::new("shop"), &Region::new("eu-west-1"));
    let text = steps(&stack);
    let in_order = [
        "DeletionPolicy: Retain",
        "ParameterKey=Password,UsePreviousValue=true",
        "execute-change-set",
        "--export-name shop-url",
        "--no-enable-termination-protection",
        "delete-stack --region eu-west-1 --stack-name shop\n",
        &format!("delete-stack --region eu-west-1 --stack-name {CHILD}"),
    ];
    assert!(in_order.map(|words| text.find(words).expect(words)).is_sorted(), "{text}");

    let plain = steps(&stack.nested.remove("Jobs").unwrap());
    assert!(plain.contains("\n4. Delete the stack") && !plain.contains("\n5."), "{plain}");
}

/// A child type whose identifier holds a part that neither the template nor the physical id gives.
fn widget() -> Schema {
    let text = json!({"type": "string"});
    let document = json!({
        "typeName": "Test::Shop::Widget",
        "properties": {"Shelf": text, "Name": text, "Serial": text},
        "primaryIdentifier": ["/properties/Shelf", "/properties/Name", "/properties/Serial"],
        "readOnlyProperties": ["/properties/Serial"],
        "handlers": {"create": {}, "read": {}, "delete": {}, "list": {"handlerSchema": {"required": ["Shelf"]}}},
    });
    Schema::parse(&document.to_string()).unwrap()
}

fn listing(identifiers: &[&str]) -> FakeAws {
    let found: Vec<Json> = identifiers.iter().map(|id| json!({"Identifier": id, "Properties": "{}"})).collect();
    FakeAws::replying([Reply::ok(json!({"ResourceDescriptions": found}))])
}

async fn find(aws: &FakeAws, schema: &Schema, physical_id: &str, properties: Json) -> Result<Identifier> {
    let environment = Environment { account: AccountId::new("111122223333"), region: Region::new("eu-west-1") };
    find_identifier(&aws.session(), &environment, schema, physical_id, &properties).await
}

#[tokio::test]
async fn an_identifier_that_follows_from_the_template_takes_no_search() {
    let (aws, schema) = (listing(&[]), catalog::bundled(&TypeName::new("AWS::ApiGateway::Stage")).unwrap());
    assert_eq!(find(&aws, &schema, "prod", json!({"RestApiId": "api"})).await.unwrap().as_str(), "api|prod");
    assert_eq!(aws.calls().iter().map(|call| call.action()).collect::<Vec<_>>(), ["GetResource"]);
}

#[tokio::test]
async fn a_derived_identifier_that_names_nothing_gives_way_to_a_search() {
    let schema = catalog::bundled(&TypeName::new("AWS::ECS::Service")).unwrap();
    for (listed, expected) in
        [("arn:web|arn:cluster/default", "arn:web|arn:cluster/default"), ("arn:api|default", "arn:web|default")]
    {
        let aws = FakeAws::replying([
            Reply::json_error("ResourceNotFoundException", "no"),
            Reply::ok(json!({"ResourceDescriptions": [{"Identifier": listed, "Properties": "{}"}]})),
        ]);
        assert_eq!(find(&aws, &schema, "arn:web", json!({})).await.unwrap().as_str(), expected);
    }
}

#[tokio::test]
async fn a_search_lists_under_the_declared_parent_and_matches_a_part() {
    let aws = listing(&["low|cog|1", "arn:shelf/top|cog|2", "arn:shelf/top|nut|3"]);
    let found = find(&aws, &widget(), "cog", json!({"Shelf": "top", "Colour": "red"})).await.unwrap();
    assert_eq!(found.as_str(), "arn:shelf/top|cog|2");
    assert_eq!(aws.calls()[0].json()["ResourceModel"], r#"{"Shelf":"top"}"#);
}

#[tokio::test]
async fn a_search_matches_what_ref_gives() {
    let schema = catalog::bundled(&TypeName::new("AWS::EC2::TransitGatewayRouteTablePropagation")).unwrap();
    let aws = listing(&["table-1|attach-1", "table-1|attach-2"]);
    let found = find(&aws, &schema, "attach-2_table-1", json!({"TransitGatewayRouteTableId": "table-1"})).await;
    assert_eq!(found.unwrap().as_str(), "table-1|attach-2");
}

#[tokio::test]
async fn a_search_never_guesses() {
    let aws = listing(&["top|cog|1", "top|cog|2", "low|nut|3"]);
    for (physical_id, properties, words) in [
        ("cog", json!({"Shelf": "top"}), "it could be top|cog|1 or top|cog|2"),
        ("nut", json!({"Shelf": "top"}), "may have been deleted"),
        ("nut", json!({}), "takes its Shelf"),
    ] {
        let error = find(&aws, &widget(), physical_id, properties).await.unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
}
