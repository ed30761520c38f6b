//! Compiles templates as the engine does, with canned answers to what they need.

mod fuzz;
mod language;
mod limits;
mod nested;
mod parameters;
mod resources;

use serde_json::json;

use super::*;
use crate::names::{AccountId, Identifier, Region};
use crate::stack::Declaration;
use crate::value::{Json, Value};

const URL: &str = "https://templates.s3.amazonaws.com";

struct Case {
    text: String,
    given: Parameters,
    settings: Settings,
    stack_id: Option<StackId>,
    without_signals: bool,
    missing_parameters: MissingParameters,
    /// By file name, under `URL`.
    children: BTreeMap<String, String>,
    facts: Facts,
}

fn case(text: impl Into<String>) -> Case {
    Case {
        text: text.into(),
        given: Parameters::new(),
        settings: Settings::default(),
        stack_id: None,
        without_signals: false,
        missing_parameters: MissingParameters::Refuse,
        children: BTreeMap::new(),
        facts: Facts { catalog: crate::provider::with_direct_types(Default::default()), ..Facts::default() },
    }
}

fn environment() -> Environment {
    Environment { account: AccountId::new("111122223333"), region: Region::new("eu-west-1") }
}

impl Case {
    fn given(mut self, name: &str, value: &str) -> Self {
        self.given.insert(name.to_owned(), value.into());
        self
    }

    fn child(mut self, name: &str, text: impl Into<String>) -> Self {
        self.children.insert(name.to_owned(), text.into());
        self
    }

    fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    fn run(self) -> Result<Compiled> {
        let template = Template::parse("app.yaml", self.text.as_bytes())?;
        self.run_on(&template)
    }

    fn run_on(mut self, template: &Template) -> Result<Compiled> {
        let (environment, name) = (environment(), StackName::new("app"));
        let inputs = Inputs {
            environment: &environment,
            name: &name,
            stack_id: self.stack_id.as_ref(),
            given: &self.given,
            settings: self.settings.clone(),
            without_signals: self.without_signals,
            missing_parameters: self.missing_parameters,
        };
        self.facts.loaded_types.extend(template.resource_types());
        let mut asked = BTreeSet::new();
        loop {
            match compile(template, &inputs, &self.facts)? {
                Compilation::Done(compiled) => return Ok(*compiled),
                Compilation::Needs(needs) => needs.into_iter().for_each(|need| {
                    assert!(asked.insert(need.clone()), "{need:?} was asked for twice");
                    answer(need, &mut self.facts, &self.children);
                }),
            }
        }
    }

    #[track_caller]
    fn compiled(self) -> Compiled {
        self.run().unwrap_or_else(|error| panic!("{:#?}", described(&error.diagnostics)))
    }

    #[track_caller]
    fn stack(self) -> Stack {
        self.compiled().stack
    }

    #[track_caller]
    fn mistakes(self) -> Vec<String> {
        let Err(error) = self.run() else { panic!("the template was accepted") };
        assert_eq!(error.kind, crate::error::ErrorKind::BadInput);
        described(&error.diagnostics)
    }

    /// Asserts that there is one mistake for each of `expected`, in order, whose text includes it.
    #[track_caller]
    fn refused(self, expected: &[&str]) {
        let found = self.mistakes();
        let agree = found.len() == expected.len() && found.iter().zip(expected).all(|(text, part)| text.contains(part));
        assert!(agree, "expected {expected:#?}, found {found:#?}");
    }
}

fn answer(need: Need, facts: &mut Facts, children: &BTreeMap<String, String>) {
    match need {
        Need::Schema(type_name) => drop(facts.loaded_types.insert(type_name)),
        Need::AvailabilityZones(region) => {
            facts.zones.insert(region.clone(), ["a", "b", "c"].map(|zone| format!("{region}{zone}")).into());
        }
        Need::SsmParameter(name) => drop(facts.ssm.insert(name, SsmFact::Missing)),
        Need::Guess(read) => drop(facts.guesses.insert(read, None)),
        Need::Lookup(type_name) => drop(facts.lookups.insert(type_name, Listing::Unavailable)),
        Need::Instance(instance) => panic!("no template here waits for its arguments: {instance:?}"),
        Need::Template(location) => {
            let template = match &location {
                TemplateLocation::Path(path) => Template::read(path),
                TemplateLocation::Url { url, .. } => {
                    let name = url.rsplit('/').next().unwrap();
                    let text = children.get(name).ok_or_else(|| Error::bad_input(format!("no object at {url}")));
                    text.and_then(|text| Template::parse(name, text.as_bytes()))
                }
            };
            facts.templates.insert(location, template.map(Into::into));
        }
    }
}

/// Each as ``file:line `marked text` message (help)``.
fn described(diagnostics: &[Diagnostic]) -> Vec<String> {
    let describe = |diagnostic: &Diagnostic| {
        let place = diagnostic.location.as_ref().map(|at| format!("{at:?} `{}` ", &at.source.text[at.span.clone()]));
        let help = diagnostic.help.as_ref().map(|help| format!(" ({help})"));
        format!("{}{}{}", place.unwrap_or_default(), diagnostic.message, help.unwrap_or_default())
    };
    diagnostics.iter().map(describe).collect()
}

/// With every read shown as its name in angle brackets.
fn shown(value: &Value) -> Json {
    let resolved = value.resolve::<Error>(|read| Ok(Some(format!("<{read}>").into()))).unwrap();
    resolved.to_json_with(&|_| Some(json!("****"))).unwrap()
}

fn addresses(stack: &Stack) -> Vec<&str> {
    stack.resources.keys().map(|address| address.as_str()).collect()
}

fn depends_on(declaration: &Declaration) -> Vec<&str> {
    declaration.depends_on.iter().map(|address| address.as_str()).collect()
}
