//! The names by which a template meets other stacks, as far as they show before it is compiled.

use std::collections::{BTreeMap, BTreeSet};

use secrecy::ExposeSecret;

use super::compile::{Piece, pieces, substitution_parts};
use super::tree::{Entry, Node};
use super::{Parameters, Template};
use crate::names::StackKey;

/// No export or stack has a longer name. The bound keeps nested substitutions from growing without end.
const LONGEST_NAME: usize = 255;

/// Conditions are not decided, and a name that takes more than `Ref`, `Fn::Sub` and `Fn::Join` is left out. So
/// this tells which stacks belong together, and the plan alone what reads what.
#[derive(Default)]
pub struct Links {
    pub exports: BTreeSet<String>,
    pub imports: BTreeSet<String>,
    /// Those that `Fn::GetStackOutput` names.
    pub stacks: BTreeSet<String>,
}

impl Template {
    pub fn links(&self, stack: &StackKey, given: &Parameters) -> Links {
        let defaults = self.section("Parameters").iter();
        let defaults = defaults.filter_map(|it| Some((&*it.key, it.value.get("Default")?.as_text()?)));
        let pseudo = [
            ("AWS::AccountId", stack.account.as_str()),
            ("AWS::Region", stack.region.as_str()),
            ("AWS::StackName", stack.name.as_str()),
        ];
        let given = given.iter().map(|(name, value)| (name.as_str(), value.expose_secret()));
        let names = Names(defaults.chain(given).chain(pseudo).collect());

        let exports = self.section("Outputs").iter().filter_map(|output| output.value.get("Export")?.get("Name"));
        let mut links = Links { exports: exports.filter_map(|name| names.text(name)).collect(), ..Links::default() };
        self.document.root.visit_entries(&mut |call| match &*call.key {
            "Fn::ImportValue" => links.imports.extend(names.text(&call.value)),
            "Fn::GetStackOutput" => links.stacks.extend(call.value.get("StackName").and_then(|it| names.text(it))),
            _ => {}
        });
        links
    }
}

struct Names<'a>(BTreeMap<&'a str, &'a str>);

impl Names<'_> {
    fn text(&self, node: &Node) -> Option<String> {
        let Some(Entry { key, value, .. }) = node.as_call() else { return node.as_text().map(str::to_owned) };
        let text = match (&**key, value.as_list()) {
            ("Ref", _) => (*self.0.get(value.spelling()?)?).to_owned(),
            ("Fn::Join", Some([delimiter, items])) => {
                let items: Option<Vec<String>> = items.as_list()?.iter().map(|item| self.text(item)).collect();
                items?.join(delimiter.as_text().filter(|text| text.len() <= LONGEST_NAME)?)
            }
            ("Fn::Sub", _) => {
                let (text, variables) = substitution_parts(value).filter(|(text, _)| text.len() <= 4 * LONGEST_NAME)?;
                let variables: BTreeMap<&str, _> =
                    variables.iter().map(|it| (&*it.key, self.text(&it.value))).collect();
                let piece = |piece| match piece {
                    Piece::Text(text) => Some(text),
                    Piece::Variable(name) => variables.get(name).map_or(self.0.get(name).copied(), Option::as_deref),
                };
                pieces(text).map(piece).collect::<Option<_>>()?
            }
            _ => return None,
        };
        Some(text).filter(|text| text.len() <= LONGEST_NAME)
    }
}
