//! Nested stacks, flattened into the stack that declares them.

mod deferral;

use std::path::Path;
use std::sync::Arc;

use sha2::{Digest, Sha256};
use url::Url;

use super::outputs::Outputs;
use super::parameters::{Argument, Arguments};
use super::resources::Built;
use super::scope::{Place, Scope, Traced};
use super::{Halt, Step, all, placeholder};
use crate::error::{Diagnostic, Error, Result};
use crate::names::{Environment, StackId, StackName};
use crate::stack::Tags;
use crate::template::tree::{Content, Entry, Node, Span};
use crate::template::{Instance, Need, Template, TemplateLocation, limits};
use crate::value::{Attribute, Value};

const PROPERTIES: [&str; 5] = ["TemplateURL", "Parameters", "Tags", "NotificationARNs", "TimeoutInMinutes"];

impl<'a> Scope<'_, 'a> {
    pub fn flatten_nested(&mut self, entry: &Entry) -> Step<Outputs> {
        self.run.nested_stacks += 1;
        if self.run.nested_stacks > limits::NESTED_STACKS {
            return Err(
                self.exceed(entry.key_span, &format!("takes the stack past {} nested stacks", limits::NESTED_STACKS))
            );
        }
        let owner = format!("nested stack {}", entry.key);
        let properties = self.required(entry, &owner, "Properties")?;
        let properties = Entry { value: self.written_out(properties, &owner)?, ..entry.clone() };
        self.fields(&properties.value, &owner, &PROPERTIES)?;
        let arguments = self.nested_arguments(&properties);
        let loaded = self.required(&properties, &owner, "TemplateURL").and_then(|url| self.load(entry, url));
        let mut place = self.nested_place(entry, &properties.value)?;
        let ((mut template, location, lineage), arguments) = (loaded?, arguments?);
        place.lineage = lineage;
        if template.awaits_arguments {
            template = self.instance(entry, location, &place, &arguments)?;
        }

        let first_member = self.run.graph.len();
        let mut child = Scope::new(self.run, template, place);
        child.spend(template.document.size, Span::default())?;
        child.check_sections()?;
        let outputs = child.compile(arguments);
        self.trace.after.extend(self.run.graph.addresses_from(first_member).cloned());
        self.add_vertex(entry, std::iter::empty(), Vec::new());
        Ok(outputs)
    }

    /// A map with its `Fn::If` decided and its loops expanded, and its values not yet evaluated.
    fn written_out(&mut self, mut node: &Node, owner: &str) -> Step<Node> {
        while let Some(call) = node.as_call() {
            if &*call.key != "Fn::If" {
                return match self.evaluate(node)? {
                    Value::Null => Ok(Node { span: node.span, content: Content::Map([].into()) }),
                    _ => Err(self.mistake(node.span, format!("{owner} needs a map written out here"))),
                };
            }
            node = self.branch(&call.value)?;
        }
        let entries = self.entries(node, owner)?;
        Ok(Node { span: node.span, content: Content::Map(self.expand_loops(entries)?.into()) })
    }

    /// Each has its own trace, so that only the resources that use it wait for what it needs.
    fn nested_arguments(&mut self, properties: &Entry) -> Step<Arguments> {
        let mut arguments = Arguments { caller: Some(self.locate(properties.key_span)), ..Arguments::default() };
        let Some(node) = properties.value.get("Parameters") else { return Ok(arguments) };
        let given = self.written_out(node, &format!("the Parameters of {}", properties.key))?;
        for Entry { key, key_span, value } in given.as_map().unwrap_or_default() {
            let value = match self.traced(|scope| scope.text_value(value, &format!("parameter {key}"))) {
                Ok(Traced { value: Some(value), trace }) => Ok(Traced { value, trace }),
                Ok(Traced { value: None, trace }) => {
                    self.trace.include(&trace);
                    continue;
                }
                Err(halt) => Err(halt),
            };
            arguments.values.insert(key.to_string(), Argument { value, location: Some(self.locate(*key_span)) });
        }
        Ok(arguments)
    }

    fn nested_place(&mut self, entry: &Entry, properties: &Node) -> Step<Place> {
        let [deletion, _] = ["DeletionPolicy", "UpdateReplacePolicy"].map(|name| self.policy(entry, name, false));
        let tags = properties.get("Tags").map_or_else(|| Ok(Tags::new()), |tags| self.nested_tags(entry, tags));
        let notification_arns = match properties.get("NotificationARNs").map(|node| self.evaluate(node)).transpose()? {
            None | Some(Value::Null) => self.place.notification_arns.clone(),
            Some(arns) => arns,
        };
        let (name, id) = self.nested_identity(&entry.key);
        Ok(Place {
            address: Some(self.place.address_of(&entry.key)),
            name,
            id: id.as_str().into(),
            tags: self.place.tags.clone().into_iter().chain(tags?).collect(),
            notification_arns,
            least_deletion_policy: deletion?.unwrap_or_default().max(self.place.least_deletion_policy),
            trace: self.trace.clone(),
            lineage: Vec::new(),
        })
    }

    fn nested_tags(&mut self, entry: &Entry, node: &Node) -> Step<Tags> {
        let stack = self.place.address_of(&entry.key);
        const SHAPE: &str = "the Tags of a nested stack must be a list of {Key, Value}";
        let tags = match self.evaluate(node)? {
            Value::Null => Vec::new(),
            Value::List(tags) => tags,
            _ => return Err(self.mistake(node.span, SHAPE)),
        };
        let pairs = all(tags.iter().map(|tag| {
            let (key, value) = tag.get("Key").zip(tag.get("Value")).ok_or_else(|| self.mistake(node.span, SHAPE))?;
            let [key, value] =
                [key, value].map(|part| self.input_text(&stack, part, node.span, "a nested stack's tag"));
            Ok((key?, value?))
        }))?;
        Ok(pairs.into_iter().collect())
    }

    /// The name and id that CloudFormation gave it, or else ones that follow from its place alone:
    /// the root's id is random and unknown at first, and names built from these must never move.
    pub fn nested_identity(&self, logical_id: &str) -> (StackName, StackId) {
        const LONGEST_STEM: usize = 114;
        let (inputs, address) = (self.run.inputs, self.place.address_of(logical_id));
        if let Some(id) = inputs.settings.nested_stack_ids.get(&address)
            && let Some(name) = id.as_str().split('/').nth(1)
        {
            return (StackName::new(name), id.clone());
        }
        let Environment { account, region } = inputs.environment;
        let digest: [u8; 32] = Sha256::digest(format!("{account}/{region}/{}/{address}", inputs.name)).into();
        let unique = uuid::Builder::from_random_bytes(digest.first_chunk().copied().unwrap_or_default()).into_uuid();
        let stem: String = format!("{}-{logical_id}", self.place.name).chars().take(LONGEST_STEM).collect();
        let suffix: String = hex::encode_upper(digest).chars().rev().take(12).collect();
        let name = StackName::new(format!("{stem}-{suffix}"));
        let partition = region.partition().name;
        let id = StackId::new(format!("arn:{partition}:cloudformation:{region}:{account}:stack/{name}/{unique}"));
        (name, id)
    }

    /// The template, where it is, and the lineage of the stack that it makes.
    fn load(&mut self, entry: &Entry, url: &Node) -> Step<(&'a Template, TemplateLocation, Vec<String>)> {
        let location = self.template_location(entry, url)?;
        let identity = match &location {
            TemplateLocation::Url { url, .. } => url.clone(),
            TemplateLocation::Path(path) => identity_of(path),
        };
        let mut lineage = self.place.lineage.clone();
        if lineage.is_empty() {
            lineage.push(self.template.path.as_deref().map(identity_of).unwrap_or_default());
        }
        if lineage.contains(&identity) {
            return Err(self.mistake(url.span, format!("nested stack {} would contain itself, without end", entry.key)));
        }
        if lineage.len() > limits::NESTED_STACK_LEVELS {
            return Err(self.exceed(url.span, &format!("nests stacks more than {} deep", limits::NESTED_STACK_LEVELS)));
        }
        lineage.push(identity);
        let Some(answer) = self.run.facts.templates.get(&location) else {
            return Err(self.need(Need::Template(location)));
        };
        if let (Err(error), TemplateLocation::Url { .. }) = (answer, &location) {
            let (value, causes) = (self.evaluate(url)?, self.causes(entry, error, url.span));
            if self.defer_unreadable(entry, &value, &causes) {
                return Err(Halt);
            }
        }
        Ok((self.answered(entry, answer, url.span)?, location, lineage))
    }

    fn instance(
        &mut self,
        entry: &Entry,
        location: TemplateLocation,
        place: &Place,
        given: &Arguments,
    ) -> Step<&'a Template> {
        // An argument that has halted may have a value in the next pass.
        if !self.run.needs.is_empty() && given.values.values().any(|argument| argument.value.is_err()) {
            return Err(Halt);
        }
        // A value that is written into the template would lose what it has to wait for.
        let text = |Argument { value, .. }: &Argument| {
            let Traced { value, trace } = value.as_ref().ok()?;
            value.as_text().filter(|_| trace.after.is_empty() && trace.assumptions.is_empty()).map(str::to_owned)
        };
        let arguments = given.values.iter().map(|(name, argument)| (name.clone(), text(argument))).collect();
        let instance =
            Instance { location, stack: self.place.address_of(&entry.key), name: place.name.clone(), arguments };
        match self.run.facts.instances.get(&instance) {
            Some(answer) => self.answered(entry, answer, entry.key_span),
            None => Err(self.need(Need::Instance(instance))),
        }
    }

    fn answered(&mut self, entry: &Entry, answer: &'a Result<Arc<Template>>, span: Span) -> Step<&'a Template> {
        match answer {
            Ok(template) => Ok(template),
            Err(error) => {
                for cause in self.causes(entry, error, span) {
                    self.report(cause);
                }
                Err(Halt)
            }
        }
    }

    fn causes(&self, entry: &Entry, error: &Error, span: Span) -> Vec<Diagnostic> {
        let placed = |cause: Diagnostic| {
            let location = cause.location.clone().unwrap_or_else(|| self.locate(span));
            cause.at(location)
        };
        error.clone().context(format_args!("nested stack {}", entry.key)).diagnostics.into_iter().map(placed).collect()
    }

    fn template_location(&mut self, entry: &Entry, url: &Node) -> Step<TemplateLocation> {
        let folder = self.template.path.as_deref().and_then(Path::parent);
        let asset = entry.value.get("Metadata").and_then(|metadata| metadata.get("aws:asset:path")?.spelling());
        if let Some(path) = folder.zip(asset).map(|(folder, asset)| folder.join(asset)).filter(|path| path.is_file()) {
            return Ok(TemplateLocation::Path(path));
        }
        let value = self.evaluate(url)?;
        if self.assumes_parameters() && value.has_unknown() {
            let message = format!("nested stack {} is not checked: its TemplateURL is not known", entry.key);
            return Err(self.report(Diagnostic::warning(message).at(self.locate(url.span))));
        }
        let stack = self.place.address_of(&entry.key);
        let text = self.input_text(&stack, &value, url.span, "a TemplateURL")?;
        if text.contains("://") {
            return Ok(TemplateLocation::Url { url: text, stack });
        }
        if let Some(folder) = folder {
            return Ok(TemplateLocation::Path(folder.join(text)));
        }
        let beside_parent = self.place.lineage.last().and_then(|parent| Url::parse(parent).ok()?.join(&text).ok());
        let url = beside_parent.ok_or_else(|| {
            self.mistake(url.span, format!("{text} is a path, but the template that names it is not a local file"))
        })?;
        Ok(TemplateLocation::Url { url: url.into(), stack })
    }

    pub fn nested_output(&mut self, stack: &str, attribute: &str, span: Span) -> Step {
        let built = self.build(stack, span);
        if let Some(later) = self.deferred_attribute(stack, Attribute::Named(attribute.to_owned())) {
            return Ok(later);
        }
        let built = match built {
            Ok(built) => built,
            // It may have gone unchecked, which leaves its outputs unknown.
            Err(_) if self.assumes_parameters() => return Ok(placeholder()),
            Err(halt) => return Err(halt),
        };
        let Built::Nested(outputs) = &*built else { return Err(Halt) };
        match attribute.strip_prefix("Outputs.").and_then(|name| outputs.values.get(name)) {
            Some(output) => match output.clone()? {
                Some(value) => self.copy(value, span),
                None => Err(self.mistake(span, format!("{stack} leaves out {attribute}, because of a condition"))),
            },
            None if !outputs.is_complete => Err(Halt),
            None => {
                let known = outputs.values.keys().filter(|_| !self.run.diagnostics.is_full());
                let known: Vec<String> = known.map(|name| format!("Outputs.{name}")).collect();
                Err(self.unknown_attribute(stack, attribute, &known, span))
            }
        }
    }
}

/// The same for every path to one file.
fn identity_of(path: &Path) -> String {
    path.canonicalize().as_deref().unwrap_or(path).display().to_string()
}
