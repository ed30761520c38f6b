//! From a resource as it is written to its [`Declaration`].

use super::scope::Scope;
use super::{Halt, Step, all};
use crate::catalog::{Problem, ProblemKind, Schema};
use crate::error::Severity;
use crate::names::Address;
use crate::stack::{Declaration, Origin, Policy};
use crate::template::MissingParameters;
use crate::template::limits::{self, Size};
use crate::template::tree::{Entry, Node, Span};
use crate::value::{DynamicReference, Map, Secret, Value};

const POLICIES: [(&str, Policy); 4] = [
    ("Delete", Policy::Delete),
    ("Retain", Policy::Retain),
    ("Snapshot", Policy::Snapshot),
    ("RetainExceptOnCreate", Policy::RetainExceptOnCreate),
];

/// A resource's properties, as far as they could be evaluated.
pub struct Properties {
    pub value: Value,
    /// Whether they are whole and fit their schema.
    pub outcome: Step<()>,
}

impl Scope<'_, '_> {
    pub fn declare_ordinary(&mut self, entry: &Entry, schema: &Schema) -> Step<()> {
        let properties = self.properties(entry, schema);
        let policy = self.update_policy(entry, schema).unwrap_or_default();
        let declaration = self.declaration(entry, schema, properties.value)?;
        let declaration = Declaration { update_policy: policy.carried_out, ..declaration };
        let address = self.place.address_of(&entry.key);
        self.record(entry, vec![(address.clone(), declaration)])?;
        self.run.stack.origins.entry(address).and_modify(|origin| origin.not_honoured = policy.not_honoured);
        Ok(())
    }

    pub fn properties(&mut self, entry: &Entry, schema: &Schema) -> Properties {
        let mut outcome = Ok(());
        let node = entry.value.get("Properties");
        let span = node.map_or(entry.key_span, |node| node.span);
        let value = match node.map(|node| self.evaluate_around_mistakes(node, &mut outcome)) {
            None | Some(Value::Null) => Value::Map(Map::new()),
            Some(map @ Value::Map(_)) => map.seal(),
            Some(other) => {
                let message = format!("the Properties of {} must be a map, but are {}", entry.key, other.kind());
                let halt = outcome.err().unwrap_or_else(|| self.mistake(span, message));
                return Properties { value: Value::Map(Map::new()), outcome: Err(halt) };
            }
        };
        if Size::of_value(&value).1 > limits::LEVELS {
            return Properties { value: Value::Map(Map::new()), outcome: Err(self.too_deep(span)) };
        }
        self.check_dynamic_references(entry, schema, &value);
        let (value, mut problems) = schema.conform(value);
        // Enums and ranges go stale. Where there is an account, its services judge them.
        if matches!(self.run.inputs.missing_parameters, MissingParameters::Assume) {
            problems.extend(schema.out_of_range(&value));
        }
        let outcome = self.report_problems(entry, &problems).and(outcome);
        Properties { value, outcome }
    }

    fn check_dynamic_references(&mut self, entry: &Entry, schema: &Schema, properties: &Value) {
        for (property, value) in properties.as_map().into_iter().flatten() {
            for secret in value.secrets() {
                let Secret::Reference(text) = secret else { continue };
                let is_secure = |(_, found): &(_, _)| matches!(found, DynamicReference::Ssm { secure: true, .. });
                let problem = match DynamicReference::find_all(text) {
                    Err(problem) => problem,
                    Ok(found) if schema.type_name().is_custom() && found.iter().any(is_secure) => {
                        "a custom resource cannot take an ssm-secure reference; pass the parameter's name".to_owned()
                    }
                    Ok(_) => continue,
                };
                let span = self.place_of(entry, std::slice::from_ref(property)).value;
                self.mistake(span, format!("{}: {problem}", entry.key));
            }
        }
    }

    pub fn report_problems(&mut self, entry: &Entry, problems: &[Problem]) -> Step<()> {
        for problem in problems {
            let unescape = |segment: &str| segment.replace("~1", "/").replace("~0", "~");
            let path: Vec<String> = problem.pointer.split('/').skip(1).map(unescape).collect();
            let found = self.place_of(entry, &path);
            let span = if matches!(problem.kind, ProblemKind::WrongType | ProblemKind::OutOfRange) {
                found.value
            } else {
                found.key
            };
            let mut error = self.error(span, format!("{}: {}", entry.key, problem.message));
            error.help = problem.suggestion.as_ref().map(|name| format!("did you mean {name}?"));
            if problem.kind.is_warning() {
                error.severity = Severity::Warning;
            }
            self.report(error);
        }
        if problems.iter().all(|problem| problem.kind.is_warning()) { Ok(()) } else { Err(Halt) }
    }

    /// The written text nearest to a path into the evaluated properties.
    pub fn place_of(&mut self, entry: &Entry, path: &[String]) -> Written {
        let mut found = Written { key: entry.key_span, value: entry.key_span };
        let mut node = entry.value.get("Properties").filter(|_| !self.run.diagnostics.is_full());
        for segment in path {
            let Some(parent) = node.map(|node| self.chosen(node)) else { break };
            let child = match (parent.as_list(), segment.parse()) {
                (Some(items), Ok(index)) => {
                    let mut present = items.iter().map(|item| self.chosen(item)).filter(|item| !is_no_value(item));
                    present.nth(index).map(|item| (item.span, item))
                }
                _ => parent.entry(segment).map(|child| (child.key_span, &child.value)),
            };
            if let Some((key, child)) = child {
                found = Written { key, value: self.chosen(child).span };
            }
            node = child.map(|(_, child)| child);
        }
        found
    }

    /// The node itself, or the branch that its `Fn::If` takes.
    pub fn chosen<'n>(&mut self, mut node: &'n Node) -> &'n Node {
        while let Some(call) = node.as_call().filter(|call| &*call.key == "Fn::If")
            && let Ok(branch) = self.branch(&call.value)
        {
            node = branch;
        }
        node
    }

    /// Mistakes in the policies are reported, and the declaration is made all the same.
    pub fn declaration(&mut self, entry: &Entry, schema: &Schema, properties: Value) -> Step<Declaration> {
        let [deletion, replacement] = ["DeletionPolicy", "UpdateReplacePolicy"]
            .map(|attribute| self.policy(entry, attribute, schema.supports_snapshot()).ok().flatten());
        let deletion = deletion.unwrap_or_else(|| schema.default_deletion_policy(&properties));
        let indexes = self.trace.assumptions.clone();
        let assumptions = all(indexes.into_iter().map(|index| self.assumption_to_check(index, entry.key_span)))?;
        let path = entry.value.get("Metadata").and_then(|metadata| metadata.get("aws:cdk:path")?.spelling());
        Ok(Declaration {
            stack_tags: self.place.tags.clone(),
            deletion_policy: deletion.max(self.place.least_deletion_policy),
            update_replace_policy: replacement.unwrap_or_default(),
            assumptions,
            ignored: self.ignored_paths(entry, schema).unwrap_or_default(),
            construct_path: path.map(str::to_owned),
            ..Declaration::new(schema.type_name().clone(), properties)
        })
    }

    pub fn policy(&mut self, entry: &Entry, attribute: &str, can_snapshot: bool) -> Step<Option<Policy>> {
        let Some(node) = entry.value.get(attribute) else { return Ok(None) };
        let value = self.evaluate(node)?;
        if value == Value::Null || self.is_assumed(&value) {
            return Ok(None);
        }
        let name = self.require_text(&value, node.span, attribute)?;
        let known = POLICIES
            .iter()
            .filter(|(_, policy)| attribute == "DeletionPolicy" || *policy != Policy::RetainExceptOnCreate);
        match known.clone().find(|(known, _)| *known == name) {
            Some((_, Policy::Snapshot)) if !can_snapshot => {
                let message = format!("{} cannot have {attribute} Snapshot: its type has no snapshots", entry.key);
                Err(self.mistake_with_help(node.span, message, "use Retain to keep its data, or Delete"))
            }
            Some((_, policy)) => Ok(Some(*policy)),
            None => {
                let names: Vec<&str> = known.map(|(name, _)| *name).collect();
                let message = format!("{attribute} cannot be {name}: it must be one of {}", names.join(", "));
                Err(self.report(self.unknown(node.span, message, &name, names)))
            }
        }
    }

    /// Adds to the stack what one declared resource is deployed as.
    pub fn record(&mut self, entry: &Entry, declarations: Vec<(Address, Declaration)>) -> Step<()> {
        let values = declarations.iter().flat_map(|(_, declaration)| declaration.values());
        self.add_vertex(entry, values, declarations.iter().map(|(address, _)| address.clone()).collect());
        for (address, declaration) in declarations {
            let origin = self.origin(entry);
            let bytes = declaration.stack_tags.iter().map(|(key, value)| key.len() + value.len()).sum();
            self.spend(Size { values: declaration.stack_tags.len(), bytes }, entry.key_span)?;
            self.run.stack.origins.insert(address.clone(), origin);
            self.run.stack.resources.insert(address, declaration);
        }
        if self.run.stack.resources.len() > limits::RESOURCES {
            Err(self.too_many_resources(entry.key_span))
        } else {
            Ok(())
        }
    }

    fn origin(&self, entry: &Entry) -> Origin {
        let properties = entry.value.get("Properties").and_then(Node::as_map).unwrap_or_default();
        Origin {
            resource: self.locate(entry.key_span),
            properties: properties.iter().map(|it| (it.key.to_string(), self.locate(it.key_span))).collect(),
            update_policy: entry.value.entry("UpdatePolicy").map(|policy| self.locate(policy.key_span)),
            not_honoured: Vec::new(),
        }
    }
}

/// Where a property is written. For an item of a list, both are the item.
pub struct Written {
    pub key: Span,
    pub value: Span,
}

fn is_no_value(node: &Node) -> bool {
    node.is_null()
        || node.as_call().is_some_and(|call| call.value.spelling() == Some("AWS::NoValue") && &*call.key == "Ref")
}
