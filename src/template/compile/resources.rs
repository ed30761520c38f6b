//! `Resources`: what kind each one is, and the attributes that all kinds share.

use std::rc::Rc;
use std::sync::Arc;

use super::graph::{Vertex, resources_read};
use super::outputs::Outputs;
use super::scope::{Scope, Traced};
use super::sections::{HOW_TO_EXPAND, HOW_TO_NAME_SAM};
use super::{Halt, Step, all};
use crate::catalog::{self, Expansion, Route, Schema};
use crate::names::{Address, TypeName};
use crate::template::tree::{Entry, Span};
use crate::template::{Need, limits};
use crate::value::Value;

#[rustfmt::skip]
const ATTRIBUTES: [&str; 11] = [
    "Type", "Properties", "DependsOn", "Condition", "Metadata", "DeletionPolicy", "UpdateReplacePolicy",
    "CreationPolicy", "UpdatePolicy", "Description", "Version",
];

pub struct Resource {
    pub entry: Entry,
    pub kind: Step<Traced<Kind>>,
    progress: Progress,
}

#[derive(Clone)]
pub enum Kind {
    /// Its condition is false.
    Omitted,
    Ordinary(Arc<Schema>),
    Expansion(Arc<Schema>, &'static Expansion),
    Nested,
    WaitCondition,
    WaitHandle,
    CdkMetadata,
}

impl Kind {
    /// The kinds that the compiler deals with itself, whatever the catalog says.
    fn built_in(type_name: &str) -> Option<Self> {
        match type_name {
            "AWS::CloudFormation::Stack" => Some(Self::Nested),
            "AWS::CloudFormation::WaitCondition" => Some(Self::WaitCondition),
            "AWS::CloudFormation::WaitConditionHandle" => Some(Self::WaitHandle),
            "AWS::CDK::Metadata" => Some(Self::CdkMetadata),
            _ => None,
        }
    }
}

enum Progress {
    NotStarted,
    Building,
    Done(Step<Rc<Built>>),
}

/// What others can read of a resource without waiting for the deploy.
pub enum Built {
    Nothing,
    /// Its `Ref`.
    Expansion(Traced<Value>),
    Nested(Outputs),
}

/// Whether it makes sense to ask the registry for this type's schema.
pub fn is_in_registry(type_name: &TypeName) -> bool {
    let name = type_name.as_str();
    let is_part = |part: &str| (2..=64).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_alphanumeric());
    name.split("::").count() == 3
        && name.split("::").all(is_part)
        && !type_name.is_custom()
        && !name.starts_with("AWS::Serverless::")
        && Kind::built_in(name).is_none()
}

impl Scope<'_, '_> {
    pub fn compile_resources(&mut self) {
        let entries = self.expand_section("Resources");
        self.run.declared_resources += entries.len();
        if let Some(last) = entries.last().filter(|_| self.run.declared_resources > limits::RESOURCES) {
            self.too_many_resources(last.key_span);
            return;
        }
        for entry in entries.iter() {
            let kind = self.traced(|scope| scope.classify(entry));
            self.resources
                .insert(entry.key.clone(), Resource { entry: entry.clone(), kind, progress: Progress::NotStarted });
        }
        // Nested stacks go first, so that the rest can import what they export.
        let (nested, rest): (Vec<_>, Vec<_>) = entries.iter().partition(|entry| self.is_nested(&entry.key));
        for entry in nested.into_iter().chain(rest) {
            let _ = self.build(&entry.key, entry.key_span);
        }
        let _ = self.guard_omissions();
    }

    pub fn too_many_resources(&mut self, span: Span) -> Halt {
        self.exceed(span, &format!("takes the stack past {} resources", limits::RESOURCES))
    }

    fn is_nested(&self, name: &str) -> bool {
        self.resources.get(name).is_some_and(|resource| matches!(resource.kind, Ok(Traced { value: Kind::Nested, .. })))
    }

    fn classify(&mut self, entry: &Entry) -> Step<Kind> {
        let name = &*entry.key;
        self.check_logical_id(entry, "a resource")?;
        if self.parameters.contains_key(name) {
            self.mistake(entry.key_span, format!("{name} is the name of both a parameter and a resource"));
        }
        let owner = format!("resource {name}");
        self.fields(&entry.value, &owner, &ATTRIBUTES)?;
        let node = self.required(entry, &owner, "Type")?;
        if let Some(condition) = entry.value.get("Condition")
            && !self.condition_named_by(condition)?
        {
            return Ok(Kind::Omitted);
        }
        let type_name = node.spelling().ok_or_else(|| self.mistake(node.span, "Type must be a plain string"))?;
        match Kind::built_in(type_name) {
            Some(Kind::WaitCondition | Kind::WaitHandle) if !self.run.inputs.without_signals => {}
            Some(kind) => return Ok(kind),
            None => {}
        }
        let schema = self.schema(&TypeName::new(type_name), node.span)?;
        match schema.route() {
            Route::Expansion(expansion) => Ok(Kind::Expansion(schema, expansion)),
            _ => Ok(Kind::Ordinary(schema)),
        }
    }

    pub fn check_logical_id(&mut self, entry: &Entry, subject: &str) -> Step<()> {
        let name = &entry.key;
        if (1..=limits::NAME_BYTES).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            return Ok(());
        }
        let help = format!("a logical id has 1 to {} letters and digits, and nothing else", limits::NAME_BYTES);
        Err(self.mistake_with_help(entry.key_span, format!("{name:?} cannot be the name of {subject}"), help))
    }

    /// The schema of a type that can be deployed here.
    pub fn schema(&mut self, type_name: &TypeName, span: Span) -> Step<Arc<Schema>> {
        let facts = self.run.facts;
        if !facts.loaded_types.contains(type_name) && is_in_registry(type_name) {
            return Err(self.need(Need::Schema(type_name.clone())));
        }
        let name = type_name.as_str();
        if name.starts_with("AWS::Serverless::") {
            return Err(self.mistake_with_help(span, format!("no transform expands {name}"), HOW_TO_NAME_SAM));
        }
        if name.ends_with("::MODULE") {
            let message = format!("{name} is not supported: only the CloudFormation service can expand it");
            return Err(self.mistake_with_help(span, message, HOW_TO_EXPAND));
        }
        let Some(schema) = facts.catalog.find(type_name) else {
            let known = catalog::bundled_names().map(|known| -> &str { known });
            return Err(self.report(self.unknown(span, format!("{name} is not a resource type"), name, known)));
        };
        match schema.route() {
            Route::Unsupported => {
                let help =
                    "keep this resource in a CloudFormation stack and import its outputs, or use a custom resource";
                Err(self.mistake_with_help(
                    span,
                    format!("{name} is not supported: Cloud Control cannot provision it"),
                    help,
                ))
            }
            Route::CloudControl if facts.catalog.is_missing_here(type_name) => {
                Err(self.mistake(span, format!("{name} is not available in {}", self.run.inputs.environment.region)))
            }
            _ => Ok(schema),
        }
    }

    /// Compiles a resource the first time that it is asked for, from `span`.
    pub fn build(&mut self, name: &str, span: Span) -> Step<Rc<Built>> {
        let resource = self.resources.get_mut(name).ok_or(Halt)?;
        match &resource.progress {
            Progress::Done(built) => return built.clone(),
            Progress::Building => {
                let message = format!("resources depend on each other in a cycle: {}", self.cycle_through(name));
                return Err(self.mistake(span, message));
            }
            Progress::NotStarted => resource.progress = Progress::Building,
        }
        let (entry, kind) = (resource.entry.clone(), resource.kind.clone());
        self.in_progress.push(entry.key.clone());
        let built = self.traced(|scope| {
            let built = scope.descend(span, |scope| scope.build_kind(&entry, kind));
            scope.place_if_deferred(&entry);
            built
        });
        let built = built.map(|built| Rc::new(built.value));
        self.in_progress.pop();
        self.resources.get_mut(name).ok_or(Halt)?.progress = Progress::Done(built.clone());
        built
    }

    fn build_kind(&mut self, entry: &Entry, kind: Step<Traced<Kind>>) -> Step<Built> {
        let kind = kind.and_then(|kind| self.adopt(kind, entry.key_span));
        match kind {
            Ok(Kind::Omitted) => {
                self.check_unused(&entry.value);
                return Ok(Built::Nothing);
            }
            // A resource that may be left out is not held to its references.
            Err(halt) if entry.value.get("Condition").is_some() => return Err(halt),
            _ => {}
        }
        self.adopt(Traced { value: (), trace: self.place.trace.clone() }, entry.key_span)?;
        let _ = self.follow_depends_on(entry);
        self.check_signals(entry);
        match kind {
            Ok(Kind::Ordinary(schema)) => self.declare_ordinary(entry, &schema).map(|()| Built::Nothing),
            Ok(Kind::Expansion(schema, expansion)) => {
                self.declare_expansion(entry, &schema, expansion).map(Built::Expansion)
            }
            Ok(Kind::Nested) => self.flatten_nested(entry).map(Built::Nested),
            // It is not deployed, but its references are checked, and order what depends on it.
            kind => {
                let properties = entry.value.get("Properties").map(|node| self.evaluate(node));
                self.add_vertex(entry, properties.and_then(Result::ok).iter(), Vec::new());
                kind.map(|_| Built::Nothing)
            }
        }
    }

    fn follow_depends_on(&mut self, entry: &Entry) -> Step<()> {
        let Some(depends_on) = entry.value.get("DependsOn") else { return Ok(()) };
        let followed = depends_on.one_or_many().iter().map(|node| {
            let value = self.evaluate(node)?;
            let names = value.as_list().unwrap_or(std::slice::from_ref(&value));
            all(names.iter().filter(|name| **name != Value::Null).map(|name| self.depend_on(name, node.span)))
        });
        all(followed).map(drop)
    }

    fn depend_on(&mut self, name: &Value, span: Span) -> Step<()> {
        let name = self.require_text(name, span, "a name in DependsOn")?;
        if !self.resources.contains_key(name.as_str()) {
            let message = format!("DependsOn names {name}, which is not a resource of this template");
            let error = self.unknown(span, message, &name, self.resources.keys().map(|name| &**name));
            return Err(self.report_undeclared(error));
        }
        self.trace.after.insert(self.place.address_of(&name));
        // What it exports must be known before this resource imports it.
        if self.is_nested(&name) { self.build(&name, span).map(drop) } else { Ok(()) }
    }

    fn check_signals(&mut self, entry: &Entry) {
        if self.run.inputs.without_signals {
            return;
        }
        let mut uses = Vec::new();
        if let Some(policy) = entry.value.entry("CreationPolicy") {
            let value = self.traced(|scope| scope.evaluate(&policy.value));
            if value.is_ok_and(|policy| policy.value.as_map().is_some_and(|fields| !fields.is_empty())) {
                uses.push((policy.key_span, "has a CreationPolicy"));
            }
        }
        if let Some(init) = entry.value.get("Metadata").and_then(|metadata| metadata.entry("AWS::CloudFormation::Init"))
        {
            uses.push((init.key_span, "has cfn-init metadata"));
        }
        for (span, what) in uses {
            let message = format!("{} {what}, which needs the CloudFormation service", entry.key);
            let help =
                "pass --without-signals to deploy anyway: nothing will wait for a signal, and cfn-init will fail";
            self.mistake_with_help(span, message, help);
        }
    }

    /// Enters a declared resource in the graph, after what the trace names and what `values` read.
    pub fn add_vertex<'v>(
        &mut self,
        entry: &Entry,
        values: impl Iterator<Item = &'v Value>,
        deployed_as: Vec<Address>,
    ) {
        let mut after = self.trace.after.clone();
        after.extend(values.flat_map(resources_read));
        let vertex =
            Vertex { after, awaited: self.trace.after.clone(), deployed_as, location: self.locate(entry.key_span) };
        self.run.graph.add(self.place.address_of(&entry.key), vertex);
    }
}
