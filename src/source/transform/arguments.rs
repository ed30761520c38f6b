//! The values of a template's parameters, as a transform is given them.
//!
//! A transform never sees a NoEcho value. It gets a token that changes when the value does, so that
//! names made from a hash still move, and each token in its result becomes a `Ref` again.

use std::collections::BTreeMap;

use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};

use super::Turn;
use crate::error::Result;
use crate::template::{self, Content, Entry, Inputs, Instance, Node, Scalar, Template};
use crate::value::{Json, Secret};

const TOKEN_PREFIX: &str = "Cloudlane0Parameter0";

pub struct Arguments {
    /// `None` for a value that is unknown or NoEcho. A parameter with no value is left out.
    pub open: BTreeMap<String, Option<String>>,
    no_echo: BTreeMap<String, SecretString>,
}

/// What one transform is given.
#[derive(Default)]
pub struct Handed {
    pub values: serde_json::Map<String, Json>,
    /// The parameters that have no value yet.
    pub unknown: Vec<String>,
    /// The parameter behind each token.
    tokens: BTreeMap<String, String>,
}

impl Arguments {
    pub fn of_root(template: &Template, inputs: &Inputs) -> Self {
        Self::of(template, |name| {
            let given = inputs.given.get(name).map(|value| value.expose_secret());
            let remembered = || inputs.settings.parameters.get(name).map(|kept| kept.value.as_str());
            given.or_else(remembered).map(|text| Some(text.to_owned()))
        })
    }

    pub fn of_nested(template: &Template, instance: &Instance) -> Self {
        Self::of(template, |name| instance.arguments.get(name).cloned())
    }

    /// `given` is `None` for a parameter that is given nothing, and `Some(None)` for an unknown value.
    fn of(template: &Template, given: impl Fn(&str) -> Option<Option<String>>) -> Self {
        let (mut open, mut no_echo) = (BTreeMap::new(), BTreeMap::new());
        let concealed = template::no_echo_parameters(template);
        for parameter in declared(template) {
            let name = parameter.key.to_string();
            let Some(mut value) = given(&name).or_else(|| template::default_of(parameter).map(Some)) else { continue };
            if concealed.contains(&name) {
                no_echo.extend(value.take().map(|text| (name.clone(), text.into())));
            }
            open.insert(name, value);
        }
        Self { open, no_echo }
    }
}

impl Turn<'_> {
    pub(super) async fn hand_over(&self, template: &Template) -> Result<Handed> {
        let mut handed = Handed::default();
        for parameter in declared(template) {
            let name = &*parameter.key;
            let kind = parameter.value.get("Type").and_then(Node::spelling).unwrap_or_default();
            let is_list = kind.contains("List");
            let text = match self.arguments.open.get(name).cloned().flatten() {
                Some(place) if kind.starts_with("AWS::SSM::Parameter::Value<") && !place.is_empty() => {
                    self.expander.host.ssm_parameter(&place).await?
                }
                text => text,
            };
            match (text, self.arguments.no_echo.get(name)) {
                (Some(text), _) if is_list => handed.set(name, text.split(',').map(str::trim).collect()),
                (Some(text), _) => handed.set(name, text.into()),
                (None, Some(secret)) if secret.expose_secret().is_empty() && !is_list => handed.set(name, "".into()),
                (None, Some(secret)) if !is_list => {
                    let address = self.address_of(name);
                    let hashed =
                        Secret::parameter(&self.expander.source.key, address.as_str(), secret.expose_secret())?;
                    if let Secret::Parameter { digest, .. } = hashed {
                        handed.set_token(name, &digest);
                    }
                }
                (None, _) => handed.unknown.push(name.to_owned()),
            }
        }
        Ok(handed)
    }
}

impl Handed {
    pub fn set(&mut self, name: &str, value: Json) {
        self.values.insert(name.to_owned(), value);
    }

    pub fn set_token(&mut self, name: &str, seed: &str) {
        let token = format!("{TOKEN_PREFIX}{:.24}", hex::encode(Sha256::digest(format!("{name}/{seed}"))));
        self.set(name, token.as_str().into());
        self.tokens.insert(token, name.to_owned());
    }

    /// A transform's result, with a reference to its parameter in place of each token.
    pub fn take_back(&self, template: &Template, node: &Node) -> Result<Node> {
        if self.tokens.is_empty() {
            return Ok(node.clone());
        }
        let restored = self.restore(node, false);
        match find_token(&restored) {
            None => Ok(restored),
            Some(left) => {
                let names: Vec<&str> = self.tokens.values().map(String::as_str).collect();
                let message = format!("a transform needs the value of parameter {} here", names.join(" or "));
                Err(template.mistake(left.span, message).help(
                    "it can only pass on a value that is NoEcho or not known before the deploy, and not make a name from it",
                ))
            }
        }
    }

    /// `is_pattern` is for the text of an `Fn::Sub`, which must stay text.
    fn restore(&self, node: &Node, is_pattern: bool) -> Node {
        match &node.content {
            Content::Scalar(Scalar::Text, text) if text.contains(TOKEN_PREFIX) => {
                let whole = self.tokens.get(&**text).filter(|_| !is_pattern);
                if let Some(name) = whole {
                    return Node::call("Ref", Node::text(name, node.span));
                }
                let escaped = if is_pattern { text.to_string() } else { text.replace("${", "${!") };
                let pattern = self
                    .tokens
                    .iter()
                    .fold(escaped, |text, (token, name)| text.replace(token, &format!("${{{name}}}")));
                let pattern = Node::text(&pattern, node.span);
                if is_pattern { pattern } else { Node::call("Fn::Sub", pattern) }
            }
            Content::List(items) => {
                let items = items.iter().enumerate().map(|(index, item)| self.restore(item, is_pattern && index == 0));
                Node::list(items, node.span)
            }
            Content::Map(entries) => {
                let restore = |entry: &Entry| entry.holding(self.restore(&entry.value, &*entry.key == "Fn::Sub"));
                Node::map(entries.iter().map(restore), node.span)
            }
            _ => node.clone(),
        }
    }
}

/// What is left of a token that was put in a key, or was changed.
fn find_token(node: &Node) -> Option<&Node> {
    let is_token = |text: &str| text.to_lowercase().contains(&TOKEN_PREFIX.to_lowercase());
    if node.spelling().is_some_and(is_token) || node.entries().iter().any(|entry| is_token(&entry.key)) {
        return Some(node);
    }
    node.entries().iter().map(|entry| &entry.value).chain(node.as_list().unwrap_or_default()).find_map(find_token)
}

pub fn declared(template: &Template) -> &[Entry] {
    template.root().get("Parameters").map(Node::entries).unwrap_or_default()
}
