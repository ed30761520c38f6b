//! What `Ref` and `Fn::GetAtt` give, and which of their answers outlast an update.

use super::group_and_name;
use super::identity::{SEPARATOR, text_at};
use super::tables::referenced;
use super::tables::references::{self, RefValue};
use super::tables::volatile;
use super::{Kind, Node, PropertyPath, Route, Schema, words};
use crate::names::Identifier;
use crate::value::{Attribute, Json, Secret, Value};

impl Schema {
    pub fn has_attribute(&self, name: &str) -> bool {
        self.attribute_path(name).is_some()
    }

    /// The names to suggest for one that is wrong.
    pub fn attribute_names(&self) -> Vec<String> {
        let root = self.root();
        let reported = self.read_only().iter().filter(|path| !path.crosses_list()).flat_map(|path| {
            let inner = root.clone().at(path.segments()).property_names().into_iter().map(|key| path.child(key));
            [path.clone()].into_iter().chain(inner).map(|path| path.segments().join("."))
        });
        let mut names: Vec<String> = reported.chain(root.property_names().into_iter().map(str::to_owned)).collect();
        names.sort();
        names.dedup();
        names.retain(|name| self.has_attribute(name));
        names
    }

    /// Many attributes are plain inputs, and schemas do not say which, so any readable one counts.
    fn attribute_path(&self, name: &str) -> Option<PropertyPath> {
        if self.route() == Route::Custom {
            return Some(PropertyPath::from_iter([name]));
        }
        let renamed = self.entries(references::RENAMED_ATTRIBUTES).find(|(old, _)| *old == name);
        let named = |name: &str| {
            let (mut node, mut path) = (self.root(), PropertyPath::default());
            for key in name.split('.') {
                // Inside an attribute, a map's keys count too: `Outputs.Name`.
                node = Some(if self.is_read_only(&path) { node.child(key) } else { node.property(key) })
                    .filter(Node::is_defined)?;
                path = path.child(key);
            }
            (self.is_read_only(&path) || !self.is_write_only(&path)).then_some(path)
        };
        named(name).or_else(|| named(renamed?.1))
    }

    /// Where in the model an attribute is found. `None` for a `Ref` made of several values.
    pub fn attribute_source(&self, attribute: &Attribute) -> Option<PropertyPath> {
        match (attribute, self.entry(references::EXCEPTIONS), self.primary_identifier()) {
            (Attribute::Named(name), ..) => self.attribute_path(name),
            (_, Some(RefValue::Property(name) | RefValue::DomainName(name)), _) => Some(PropertyPath::parse(name)),
            (_, Some(RefValue::EventRule), _) => Some(PropertyPath::parse("Name")),
            (_, None | Some(RefValue::SecurityGroup), [only]) => Some(only.clone()),
            _ => None,
        }
    }

    /// Without a model, `None` means that the resource must be read.
    pub fn attribute(
        &self,
        attribute: &Attribute,
        identifier: &Identifier,
        sent: &Json,
        model: Option<&Json>,
    ) -> Option<Json> {
        let name_alone = group_and_name(self.type_name(), identifier).map(|(_, name)| Identifier::new(name));
        let identifier = name_alone.as_ref().unwrap_or(identifier);
        let Attribute::Named(name) = attribute else {
            return self.reference(identifier, sent, model).map(Json::String);
        };
        let path = self.attribute_path(name)?;
        let at = |model: &Json| path.select_json(model).first().copied().cloned();
        let is_text = || self.root().at(path.segments()).kinds().contains(&Kind::String);
        let in_identifier = || self.identifier_part(identifier, &path).filter(|_| is_text()).map(Json::from);
        match model {
            Some(model) if self.route() == Route::Custom => at(model),
            Some(model) => at(model).or_else(|| at(sent)).or_else(in_identifier),
            None => in_identifier(),
        }
    }

    fn reference(&self, identifier: &Identifier, sent: &Json, model: Option<&Json>) -> Option<String> {
        let property = |name: &str| {
            let path = PropertyPath::parse(name);
            let known = self.identifier_part(identifier, &path).map(str::to_owned);
            let sent = || text_at(&path, sent).filter(|_| model.is_some() || self.is_create_only(&path));
            known.or_else(|| text_at(&path, model?)).or_else(sent)
        };
        match self.entry(references::EXCEPTIONS) {
            None => Some(identifier.to_string()),
            Some(RefValue::Property(name)) => property(name),
            Some(RefValue::DomainName(name)) => Some(property(name)?.trim_end_matches('.').to_owned()),
            Some(RefValue::Underscored(first, second)) => Some(format!("{}_{}", property(first)?, property(second)?)),
            Some(RefValue::SecurityGroup) if sent.get("VpcId").is_some() => Some(identifier.to_string()),
            Some(RefValue::SecurityGroup) => property("GroupName").or_else(|| model.map(|_| identifier.to_string())),
            Some(RefValue::EventRule) => {
                let in_arn = || Some(identifier.as_str().split_once(":rule/")?.1.rsplit('/').next()?.to_owned());
                let name = in_arn().or_else(|| property("Name"))?;
                let bus = sent.get("EventBusName").and_then(Json::as_str).and_then(references::custom_bus);
                Some(bus.map_or_else(|| name.clone(), |bus| format!("{bus}{SEPARATOR}{name}")))
            }
        }
    }

    /// Whether a `{{resolve:…}}` can name a resource of this type.
    pub fn is_referenced(&self) -> bool {
        self.entry(referenced::VALUES).is_some()
    }

    /// Whether a `{{resolve:…}}` gives the same after an update from one set of properties to another.
    pub fn keeps_referenced_value(&self, before: &Value, after: &Value) -> bool {
        // Any update reads its secrets again.
        let may_rotate = |value: &Value| value.secrets().any(|secret| !matches!(secret, Secret::Parameter { .. }));
        let mut properties = self.entry(referenced::VALUES).into_iter().flat_map(|names| names.iter());
        properties.all(|name| before.get(name) == after.get(name) && !after.get(name).is_some_and(may_rotate))
    }

    /// What `Ref` will give, where the declared values fix it.
    pub fn predict_ref(&self, properties: &Value) -> Option<Value> {
        if self.route() != Route::CloudControl {
            return None;
        }
        let declared = |path: &PropertyPath| {
            let text = path.select(properties).first()?.as_str().filter(|_| !self.is_read_only(path))?;
            // The service may respell a name, most often in lower case.
            let respelt = self.transform(path).is_some() || self.lowercases(path.name());
            let is_plain = text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-');
            (!text.is_empty() && (is_plain || !respelt)).then_some(text)
        };
        match (self.entry(references::EXCEPTIONS), self.primary_identifier()) {
            (None, [only]) => declared(only).map(Value::from),
            (Some(RefValue::Property(name)), _) => declared(&PropertyPath::parse(name)).map(Value::from),
            (Some(RefValue::EventRule), _) if properties.get("EventBusName").is_none() => {
                declared(&PropertyPath::parse("Name")).map(Value::from)
            }
            _ => None,
        }
    }

    /// False if an update in place of the properties at `changed_pointers` may change the attribute.
    pub fn survives_update(&self, attribute: &Attribute, changed_pointers: &[String]) -> bool {
        if self.route() == Route::Custom {
            // Its provider may answer an update with new data, or a new physical id.
            return false;
        }
        let Some(source) = self.attribute_source(attribute) else { return true };
        if self.primary_identifier().contains(&source) {
            return true;
        }
        let changed = |path: &PropertyPath| changed_pointers.iter().any(|pointer| path.overlaps(pointer));
        let follows_change = self.entries(volatile::FOLLOWERS).any(|(attributes, causes)| {
            attributes.iter().any(|attribute| source.overlaps(attribute))
                && causes.iter().any(|cause| changed(&PropertyPath::parse(cause)))
        });
        // An attribute may repeat an input under a shorter name, as `Name` does `ClientName`.
        let repeats_change = || changed_pointers.iter().any(|pointer| top_level(pointer).ends_with(source.name()));
        let is_derived = || self.is_read_only(&source) && !is_handle(source.name());
        !(changed(&source) || follows_change || self.moves_with_any_update(&source) || is_derived() && repeats_change())
    }

    fn moves_with_any_update(&self, source: &PropertyPath) -> bool {
        let is_a_version = ["Version", "Revision"].iter().any(|word| self.noun().ends_with(word));
        let name = source.name();
        self.is_read_only(source)
            && !is_a_version
            && (words(name).any(|word| volatile::WORDS.contains(&word))
                || volatile::ENDINGS.iter().any(|ending| name.ends_with(ending)))
    }

    /// The JSONata expression that predicts how the value at `path` reads back.
    pub fn transform(&self, path: &PropertyPath) -> Option<&str> {
        let transforms = self.document().get("propertyTransform")?.as_object()?;
        transforms.iter().find(|(pointer, _)| PropertyPath::from_schema(pointer) == *path)?.1.as_str()
    }
}

fn top_level(pointer: &str) -> &str {
    pointer.split('/').nth(1).unwrap_or_default()
}

fn is_handle(name: &str) -> bool {
    ["Arn", "ARN", "Id", "Url", "Endpoint", "Address"].iter().any(|ending| name.ends_with(ending))
}
