//! A project: the stacks of a `cloudlane.toml`, with one of its environments laid over them.

mod file;
mod order;
mod stacks;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use secrecy::SecretString;
use toml::Spanned;

use self::file::{File, Layer, StackLayer, Table, Text, with_choices};
use super::SourceDefaults;
use crate::error::{Diagnostic, Error, Result};
use crate::names::{AccountId, Region, StackName, check_tag_key};
use crate::stack::Tags;

pub const PROJECT_FILE: &str = "cloudlane.toml";

pub struct Project {
    file: File,
    pub defaults: SourceDefaults,
    prefix: String,
    /// For each stack that declares them.
    parameters: Vec<(Text, SecretString)>,
    members: Vec<Member>,
    /// The environment leaves a stack out, which may be the one that declares a parameter.
    is_partial: bool,
}

/// One entry of `[stacks]`. A CDK app makes several stacks of it.
struct Member {
    id: Text,
    /// With the prefix.
    name: StackName,
    source: Spanned<PathBuf>,
    region: Option<Region>,
    depends_on: Vec<String>,
    termination_protection: Option<bool>,
    parameters: Vec<(Text, SecretString)>,
    tags: Tags,
    context: Vec<(String, String)>,
}

impl Project {
    pub fn member_sources(&self) -> impl Iterator<Item = &PathBuf> {
        self.members.iter().map(|member| member.source.get_ref())
    }

    pub fn read(folder: &Path, environment: Option<&str>) -> Result<Self> {
        let (file, base) = File::read(&folder.join(PROJECT_FILE))?;
        if let Some(nested) = base.env.values().flat_map(|layer| layer.env.keys()).next() {
            return Err(file.mistake(nested.span(), "an environment cannot hold another"));
        }
        let overlay = environment.map(|name| {
            base.env.get(name).ok_or_else(|| {
                let missing = Diagnostic::error(format!("{PROJECT_FILE} has no environment {name}"));
                with_choices(missing, name, names(&base.env).collect())
            })
        });
        // A mistake shows in whichever environment is tried first, not on the way to production.
        for layer in base.env.values() {
            Layers { file: &file, layers: vec![&base, layer] }.check()?;
        }
        let layers = Layers { file: &file, layers: [&base].into_iter().chain(overlay.transpose()?).collect() };
        let prefix = layers.last(|layer| &layer.prefix).cloned().unwrap_or_default();
        let members = layers.members(folder, &prefix)?;
        if members.is_empty() {
            let empty = Error::bad_input(format!("{} has no stacks", folder.join(PROJECT_FILE).display()));
            return Err(empty.help("add one, with its source, under [stacks.NAME]"));
        }
        Ok(Self {
            defaults: SourceDefaults {
                account: layers.account()?,
                region: layers.parse(layers.last(|layer| &layer.region))?,
                profile: layers.last(|layer| &layer.profile).cloned(),
                state: layers.last(|layer| &layer.state).cloned(),
            },
            parameters: layers.parameters(layers.layers.iter().map(|layer| &layer.parameters))?,
            is_partial: base
                .env
                .values()
                .chain([&base])
                .flat_map(|layer| names(&layer.stacks))
                .any(|id| members.iter().all(|member| member.id.get_ref() != id)),
            prefix,
            members,
            file,
        })
    }
}

/// The top of the file, then the environment. The later wins, key by key.
struct Layers<'a> {
    file: &'a File,
    layers: Vec<&'a Layer>,
}

impl<'a> Layers<'a> {
    fn last<T>(&self, setting: impl Fn(&'a Layer) -> &'a Option<T>) -> Option<&'a T> {
        self.layers.iter().rev().find_map(|layer| setting(layer).as_ref())
    }

    fn parse<T: std::str::FromStr<Err: std::fmt::Display>>(&self, text: Option<&Text>) -> Result<Option<T>> {
        text.map(|text| text.get_ref().parse().map_err(|rule| self.file.mistake(text.span(), rule))).transpose()
    }

    fn account(&self) -> Result<Option<AccountId>> {
        self.parse(self.last(|layer| &layer.account))
    }

    fn check(&self) -> Result<()> {
        self.account()?;
        self.parse::<Region>(self.last(|layer| &layer.region))?;
        self.members(Path::new(""), self.last(|layer| &layer.prefix).map_or("", String::as_str)).map(drop)
    }

    fn members(&self, folder: &Path, prefix: &str) -> Result<Vec<Member>> {
        let mut by_id: Table<Vec<&StackLayer>> = Table::new();
        for (id, stack) in self.layers.iter().flat_map(|layer| &layer.stacks) {
            by_id.entry(id.clone()).or_default().push(stack);
        }
        let mut members = Vec::new();
        for (id, stack) in &by_id {
            let Some(source) = stack.iter().rev().find_map(|it| it.source.as_ref()) else {
                return Err(self.lacks_source(id));
            };
            let depends_on = stack.iter().rev().find_map(|it| it.depends_on.as_ref()).into_iter().flatten();
            let others = || names(&by_id).filter(|other| other != id.get_ref());
            if let Some(unknown) = depends_on.clone().find(|it| others().all(|other| other != it.get_ref())) {
                return Err(self.file.unknown(unknown, &format!("there is no other stack {unknown}"), others()));
            }
            if stack.iter().rev().find_map(|it| it.enabled) == Some(false) {
                continue;
            }
            let protection = stack.iter().rev().find_map(|it| it.termination_protection);
            members.push(Member {
                id: id.clone(),
                name: format!("{prefix}{id}").parse().map_err(|rule| self.file.mistake(id.span(), rule))?,
                source: Spanned::new(source.span(), folder.join(source.get_ref())),
                region: self.parse(stack.iter().rev().find_map(|it| it.region.as_ref()))?,
                depends_on: depends_on.map(|other| other.get_ref().clone()).collect(),
                termination_protection: protection.or(self.last(|layer| &layer.termination_protection).copied()),
                parameters: self.parameters(stack.iter().map(|it| &it.parameters))?,
                tags: self.tags(stack)?,
                context: stack.iter().flat_map(|it| it.context.clone()).collect(),
            });
        }
        Ok(members)
    }

    /// In an environment, that is most likely a misspelt name.
    fn lacks_source(&self, id: &Text) -> Error {
        let base = self.layers.iter().take(1).flat_map(|base| names(&base.stacks));
        let mistake = self.file.mistake(id.span(), format!("stack {id} has no source"));
        match crate::error::nearest(id.get_ref(), base.filter(|other| other != id.get_ref())) {
            Some(other) => mistake.help(format!("did you mean {other}?")),
            None => mistake.help("name its template or folder, as in source = \"shop.yaml\""),
        }
    }

    fn tags(&self, stack: &[&StackLayer]) -> Result<Tags> {
        let shared = self.layers.iter().flat_map(|layer| &layer.tags);
        let tags = shared.chain(stack.iter().flat_map(|it| &it.tags)).map(|(key, value)| {
            let checked = check_tag_key(key.get_ref());
            checked.map(|()| (key.get_ref().clone(), value.clone())).map_err(|rule| self.file.mistake(key.span(), rule))
        });
        tags.collect()
    }

    fn parameters(
        &self,
        tables: impl Iterator<Item = &'a Table<Spanned<toml::Value>>>,
    ) -> Result<Vec<(Text, SecretString)>> {
        let latest: BTreeMap<&String, _> = tables.flatten().map(|entry| (entry.0.get_ref(), entry)).collect();
        let parameters = latest.into_values().map(|(name, value)| {
            let text = match value.get_ref() {
                // As a number, the version 1.10 would become 1.1.
                toml::Value::Float(_) => Some(self.file.spelling(value.span()).replace('_', "")),
                toml::Value::Array(items) => {
                    items.iter().map(scalar).collect::<Option<Vec<_>>>().map(|it| it.join(","))
                }
                other => scalar(other),
            };
            let shape = format!("parameter {name} must be text, a number, a boolean, or a list of those");
            Ok((name.clone(), text.ok_or_else(|| self.file.mistake(name.span(), shape))?.into()))
        });
        parameters.collect()
    }
}

fn scalar(value: &toml::Value) -> Option<String> {
    match value {
        toml::Value::String(text) => Some(text.clone()),
        toml::Value::Integer(number) => Some(number.to_string()),
        toml::Value::Float(number) => Some(number.to_string()),
        toml::Value::Boolean(flag) => Some(flag.to_string()),
        toml::Value::Datetime(time) => Some(time.to_string()),
        toml::Value::Array(_) | toml::Value::Table(_) => None,
    }
}

fn names<T>(table: &Table<T>) -> impl Iterator<Item = &str> {
    table.keys().map(|name| name.get_ref().as_str())
}
