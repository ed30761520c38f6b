//! `Metadata: {Cloudlane: {Ignore: […]}}`: the values of a resource that are meant to move.

use super::scope::Scope;
use super::{Step, all};
use crate::catalog::{PropertyPath, Schema};
use crate::template::tree::{Entry, Node};

impl Scope<'_, '_> {
    pub fn ignored_paths(&mut self, entry: &Entry, schema: &Schema) -> Step<Vec<String>> {
        let Some(settings) = entry.value.get("Metadata").and_then(|metadata| metadata.get("Cloudlane")) else {
            return Ok(Vec::new());
        };
        self.fields(settings, &format!("Metadata.Cloudlane of {}", entry.key), &["Ignore"])?;
        let listed = settings.get("Ignore").map(Node::one_or_many).unwrap_or_default();
        all(listed.iter().map(|node| self.ignored_path(node, schema)))
    }

    fn ignored_path(&mut self, node: &Node, schema: &Schema) -> Step<String> {
        let Some(pointer) = node.spelling().filter(|text| text.len() > 1 && text.starts_with('/')) else {
            let help = "write a JSON pointer into the properties, such as /DesiredCount";
            return Err(self.mistake_with_help(node.span, "this is not a path to ignore", help));
        };
        let (path, root) = (PropertyPath::parse(pointer), schema.root());
        let property = path.keys().next().unwrap_or_default();
        if root.is_closed() && !root.property(property).is_defined() {
            let message = format!("{} has no property {property} to ignore", schema.type_name());
            return Err(self.report(self.unknown(node.span, message, property, root.property_names())));
        }
        Ok(pointer.to_owned())
    }
}
