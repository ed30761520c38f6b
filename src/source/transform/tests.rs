use std::cell::RefCell;

use serde_json::json;

use super::*;
use crate::assembly::tests::{Folder, assert_says, bad_input, environment};
use crate::aws::fake::{FakeAws, Reply};
use crate::names::StackKey;
use crate::template::Parameters;
use crate::value::Json;

struct Account {
    session: Option<Session>,
    state: Option<&'static str>,
}

#[async_trait(?Send)]
impl Host for Account {
    fn session(&self) -> Option<&Session> {
        self.session.as_ref()
    }

    fn state_bucket(&self) -> StateBucket {
        self.state.map_or(StateBucket::Default, |address| StateBucket::Named(address.to_owned()))
    }

    fn note(&self, _: &str) {}

    async fn ssm_parameter(&self, name: &str) -> Result<Option<String>> {
        Ok(Some(format!("value of {name}")))
    }

    async fn macro_function(&self, name: &str) -> Result<Option<String>> {
        Ok((name != "Unknown").then(|| name.to_lowercase()))
    }
}

struct Case {
    folder: Folder,
    account: Account,
    given: Parameters,
    source: RefCell<Option<StackSource>>,
}

fn case(text: &str) -> Case {
    let folder = Folder::new();
    folder.write("app.yaml", text);
    Case {
        folder,
        account: Account { session: None, state: None },
        given: Parameters::new(),
        source: RefCell::default(),
    }
}

impl Case {
    fn file(self, name: &str, text: &str) -> Self {
        self.folder.write(name, text);
        self
    }

    fn given(mut self, name: &str, value: &str) -> Self {
        self.given.insert(name.to_owned(), value.into());
        self
    }

    fn on(mut self, aws: &FakeAws) -> Self {
        self.account.session = Some(aws.session());
        self
    }

    async fn expand(&self) -> Result<Arc<Template>> {
        let (environment, name) = (&environment(), &StackName::new("app"));
        let template = Template::read(&self.folder.join("app.yaml"))?;
        let source = StackSource::of_template(StackKey::new(name.clone(), environment), template, self.given.clone());
        let inputs = Inputs {
            environment,
            name,
            stack_id: None,
            given: &self.given,
            settings: Default::default(),
            without_signals: false,
            missing_parameters: MissingParameters::Refuse,
        };
        let (options, missing_parameters) = (&ExpandOptions::default(), inputs.missing_parameters);
        let expander = Expander { source: &source, options, host: &self.account, missing_parameters };
        let expanded = expander.root(&inputs).await;
        if let Ok(first) = &expanded {
            assert!(Arc::ptr_eq(first, &expander.root(&inputs).await?), "it was expanded twice");
        }
        self.source.replace(Some(source));
        expanded
    }

    async fn resources(&self) -> Json {
        self.expand().await.unwrap().root().to_json()["Resources"].take()
    }

    async fn refusal(&self) -> String {
        bad_input(self.expand().await.map(drop))
    }
}

/// Each function answers with what `expand` makes of its event.
fn lambda(expand: fn(&Json) -> Json) -> FakeAws {
    FakeAws::answering(move |call| {
        let event = call.json();
        Reply::ok(json!({"requestId": event["requestId"], "status": "SUCCESS", "fragment": expand(&event)}))
    })
}

#[tokio::test]
async fn an_included_file_keeps_its_own_lines_and_paths() {
    let case = case("Parameters: {Part: {Type: String}}\nResources:\n  Own: {}\n  Fn::Transform: {Name: AWS::Include, Parameters: {Location: !Sub 'parts/${Part}.yaml'}}")
        .given("Part", "layer")
        .file("parts/layer.yaml", "\nShared: {Type: AWS::Lambda::LayerVersion, Properties: {Content: code}}")
        .file("parts/code/lib.py", "");
    let template = case.expand().await.unwrap();
    let resources = template.root().get("Resources").unwrap();
    let shared = template.locate(resources.entry("Shared").unwrap().key_span);
    assert!(format!("{shared:?}").ends_with("parts/layer.yaml:2") && resources.get("Own").is_some());
    assert!(
        resources.to_json()["Shared"]["Properties"]["Content"]["S3Key"].as_str().unwrap().starts_with("artifacts/")
    );
    let inputs = ["app.yaml", "parts/code", "parts/layer.yaml"].map(|name| case.folder.join(name));
    assert_eq!(case.source.take().unwrap().local_inputs(), inputs.into());
}

#[tokio::test]
async fn an_include_that_cannot_be_had_is_bad_input() {
    let include =
        |location: &str| format!("Fn::Transform: {{Name: AWS::Include, Parameters: {{Location: {location}}}}}");
    for (text, said) in [
        (include("absent.yaml"), "absent.yaml"),
        (include("app.yaml"), "more than 1000 transforms"),
        (format!("A: {{{}}}", include("app.yaml")), "more than 128 levels"),
        (format!("A: 1\n{}", include("list.yaml")), "must hold a map, but holds a list"),
        (include("!Ref Nothing"), "must be known before the deploy starts"),
    ] {
        assert_says(&case(&text).file("list.yaml", "[1]").refusal().await, &[said]);
    }
}

#[tokio::test]
async fn macros_run_from_the_inside_out_with_cloudformations_event() {
    let aws = lambda(|event| event["fragment"].clone());
    let text = "
Transform: [First, {Name: Second}]
Parameters:
  Zones: {Type: CommaDelimitedList, Default: 'a, b'}
  Image: {Type: 'AWS::SSM::Parameter::Value<String>', Default: /image}
Resources:
  Fn::Transform: [{Name: Outer}, {Name: Next}]
  Db: {Version: 5.10, Fn::Transform: {Name: Inner, Parameters: {Zone: !Select [1, !Ref Zones]}}}";
    let template = case(text).on(&aws).expand().await.unwrap();
    assert_eq!(template.root().at(&["Resources", "Db", "Version"]).unwrap().spelling(), Some("5.10"));
    let calls = aws.calls();
    let functions = calls.iter().map(|call| call.path.split('/').nth(3).unwrap());
    assert_eq!(Vec::from_iter(functions), ["inner", "outer", "next", "first", "second"]);
    let event = calls[0].json();
    assert_eq!((&event["fragment"], &event["params"]), (&json!({"Version": 5.1}), &json!({"Zone": "b"})));
    assert_eq!(event["templateParameterValues"], json!({"Zones": ["a", "b"], "Image": "value of /image"}));
    assert_eq!(event["transformId"], format!("{}::Inner", environment().account));
}

#[tokio::test]
async fn a_transform_passes_a_no_echo_value_on_without_seeing_it() {
    let text = "Parameters: {Key: {Type: String, NoEcho: true}}\nResources: {Fn::Transform: {Name: Mine}}";
    let aws = lambda(|event| {
        let key = event["templateParameterValues"]["Key"].as_str().unwrap();
        json!({"Whole": key, "Part": format!("${{x}}={key}"), "Sub": {"Fn::Sub": [format!("${{x}}={key}"), {"x": key}]}})
    });
    let expected = json!({
        "Whole": {"Ref": "Key"},
        "Part": {"Fn::Sub": "${!x}=${Key}"},
        "Sub": {"Fn::Sub": ["${x}=${Key}", {"x": {"Ref": "Key"}}]},
    });
    for value in ["hunter2", "hunter3"] {
        assert_eq!(case(text).given("Key", value).on(&aws).resources().await, expected);
    }
    let [first, second] = [0, 1].map(|call| aws.calls()[call].json()["templateParameterValues"].to_string());
    assert!(first != second && !first.contains("hunter"));

    let shouting =
        lambda(|event| json!({"Loud": event["templateParameterValues"]["Key"].as_str().unwrap().to_uppercase()}));
    assert_says(
        &case(text).given("Key", "hunter2").on(&shouting).refusal().await,
        &["needs the value of parameter Key"],
    );
}

#[tokio::test]
async fn a_macro_that_fails_is_quoted() {
    for (name, reply, said) in [
        ("Mine", json!({"status": "failure", "errorMessage": "no"}), "macro Mine: no"),
        ("Mine", json!({"errorType": "KeyError", "errorMessage": "'fragment'"}), "macro Mine: 'fragment'"),
        ("Mine", json!({"status": "success", "requestId": "other", "fragment": {}}), "requestId"),
        ("Unknown", json!({}), "--macro Unknown=FUNCTION"),
    ] {
        let aws = FakeAws::replying([Reply::ok(reply)]);
        assert_says(&case(&format!("Transform: {name}\nResources: {{}}")).on(&aws).refusal().await, &[said]);
    }
}

#[tokio::test]
async fn the_language_extensions_are_written_out_for_what_follows_them() {
    let text = "
Transform: AWS::LanguageExtensions
Parameters: {Names: {Type: CommaDelimitedList, Default: 'a,b'}, Key: {Type: String, NoEcho: true, Default: k}}
Conditions: {Yes: !Equals [!Ref AWS::StackName, app]}
Resources:
  Fn::ForEach::Jobs:
    - Name
    - !Ref Names
    - Job${Name}:
        Type: AWS::Glue::Job
        Properties:
          Command: {ScriptLocation: !Sub '${Name}.py'}
          Role: !If [Yes, !Ref Role, none]
          Description: !Ref Key";
    let resources = case(text).file("a.py", "a").file("b.py", "b").resources().await;
    let job = &resources["Jobb"]["Properties"];
    assert_eq!((&job["Role"], &job["Description"]), (&json!({"Ref": "Role"}), &json!({"Ref": "Key"})));
    assert!(job["Command"]["ScriptLocation"].as_str().unwrap().starts_with("s3://cloudlane-state-"));
    assert_ne!(job["Command"], resources["Joba"]["Properties"]["Command"]);
}

#[tokio::test]
async fn code_cannot_go_to_a_state_bucket_in_another_region() {
    let aws = FakeAws::replying([Reply::new(301, "").header("x-amz-bucket-region", "ap-south-1")]);
    let packaging = |resource: &str| {
        let mut case = case(&format!("Resources: {{It: {resource}}}")).file("code", "").on(&aws);
        case.account.state = Some("s3://far/team");
        case
    };
    let layer = packaging("{Type: AWS::Lambda::LayerVersion, Properties: {Content: code}}");
    assert_says(&layer.refusal().await, &["the state bucket far is in ap-south-1", "--artifact-bucket"]);
    let job = packaging("{Type: AWS::Glue::Job, Properties: {Command: {ScriptLocation: code}}}").resources().await;
    assert!(
        job["It"]["Properties"]["Command"]["ScriptLocation"].as_str().unwrap().starts_with("s3://far/team/artifacts/")
    );
}

#[tokio::test]
async fn an_application_is_awaited_and_its_link_is_fetched_as_given() {
    let link = "http://cloud.invalid/t.yaml?X-Amz-Signature=a%2Fb";
    let aws = FakeAws::replying([
        Reply::ok(json!({"status": "PREPARING", "templateId": "7"})),
        Reply::ok(json!({"status": "ACTIVE", "templateUrl": link})),
        Reply::ok("Resources: {}"),
    ]);
    let case = case("Resources: {}").on(&aws);
    case.expand().await.unwrap();
    let (source, options) = (&case.source.take().unwrap(), &ExpandOptions::default());
    let expander = Expander { source, options, host: &case.account, missing_parameters: MissingParameters::Refuse };
    expander.fetch("serverlessrepo://1.2.3/arn:app/tables").await.unwrap().unwrap();
    let calls = aws.calls();
    assert_eq!(calls[0].json(), json!({"semanticVersion": "1.2.3"}));
    assert_eq!(calls[1].path, "/applications/arn%3Aapp%2Ftables/templates/7");
    assert!(link.ends_with(&calls[2].path) && calls[2].headers.get("authorization").is_none());
}
