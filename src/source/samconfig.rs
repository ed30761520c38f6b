//! `samconfig.toml`: the settings that `sam deploy` would use.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::ArtifactStores;
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::files::{read_text, toml_mistake};
use crate::names::Region;
use crate::stack::Tags;
use crate::template::Template;
use crate::value::Json;

const NAMES: [&str; 3] = ["samconfig.toml", "samconfig.yaml", "samconfig.yml"];
const DEFAULT_ENVIRONMENT: &str = "default";

/// One environment's settings. Keys that mean nothing here are ignored.
#[derive(Default)]
pub struct SamConfig {
    pub file: Option<PathBuf>,
    pub stack_name: Option<String>,
    pub region: Option<Region>,
    pub profile: Option<String>,
    pub template: Option<PathBuf>,
    pub parameters: BTreeMap<String, String>,
    pub tags: Tags,
    pub stores: ArtifactStores,
}

impl SamConfig {
    /// `None` if the folder has none. Only the default environment may be absent from it.
    pub fn read(folder: &Path, environment: Option<&str>) -> Result<Option<Self>> {
        let Some(file) = NAMES.iter().map(|name| folder.join(name)).find(|file| file.is_file()) else {
            return Ok(None);
        };
        let (whole, name) = (parse(&file)?, environment.unwrap_or(DEFAULT_ENVIRONMENT));
        let environments = whole.as_object().into_iter().flatten().filter(|(_, value)| value.is_object());
        let known: Vec<&str> = environments.map(|(name, _)| name.as_str()).collect();
        if name != DEFAULT_ENVIRONMENT && !known.contains(&name) {
            let unknown = Diagnostic::error(format!("{} has no environment {name}", file.display()));
            return Err(unknown
                .help(format!("it has {}", if known.is_empty() { "none".to_owned() } else { known.join(", ") }))
                .suggest(name, known)
                .into_error(ErrorKind::BadInput));
        }
        let tables = ["deploy", "global"].iter().filter_map(|command| whole.get(name)?.get(command)?.get("parameters"));
        let settings = Settings { tables: tables.collect(), file: &file };
        let region = settings.text("region")?.map(|region| region.parse()).transpose();
        Ok(Some(Self {
            stack_name: settings.text("stack_name")?,
            region: region.map_err(|_| settings.wrong("region", "a region, such as eu-west-1"))?,
            profile: settings.text("profile")?,
            template: settings.text("template_file")?.or(settings.text("template")?).map(|path| folder.join(path)),
            parameters: settings.pairs("parameter_overrides")?,
            tags: settings.pairs("tags")?,
            stores: ArtifactStores {
                bucket: settings.text("s3_bucket")?,
                prefix: settings.text("s3_prefix")?,
                repository: settings.text("image_repository")?,
                repositories: settings.pairs("image_repositories")?,
            },
            file: Some(file),
        }))
    }
}

/// A mistake is never quoted, since its line may hold a secret.
fn parse(file: &Path) -> Result<Json> {
    if file.extension().is_some_and(|extension| extension != "toml") {
        let unquoted = |Diagnostic { message, location, .. }| match location {
            Some(location) => Diagnostic::error(format!("{message}, on line {}", location.line())),
            None => Diagnostic::error(message),
        };
        let read =
            Template::read(file).map_err(|error| Error::new(error.kind, error.diagnostics.into_iter().map(unquoted)));
        return Ok(read?.root().to_json());
    }
    let text = read_text(file)?;
    toml::from_str(&text).map_err(|cause| toml_mistake(file.display(), &text, &cause))
}

struct Settings<'a> {
    /// The first that has a key wins.
    tables: Vec<&'a Json>,
    file: &'a Path,
}

impl Settings<'_> {
    fn get(&self, key: &str) -> Option<&Json> {
        self.tables.iter().find_map(|table| table.get(key))
    }

    fn wrong(&self, key: &str, wanted: &str) -> Error {
        Error::bad_input(format!("{key} in {} must be {wanted}", self.file.display()))
    }

    fn text(&self, key: &str) -> Result<Option<String>> {
        let text = self.get(key).map(|value| value.as_str().ok_or_else(|| self.wrong(key, "text"))).transpose()?;
        Ok(text.map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned))
    }

    fn pairs(&self, key: &str) -> Result<BTreeMap<String, String>> {
        let pairs = self.get(key).map_or_else(|| Some(Vec::new()), pairs_in);
        let malformed = || self.wrong(key, "KEY=VALUE pairs, with quotes round a value that has spaces");
        Ok(pairs.ok_or_else(malformed)?.into_iter().collect())
    }
}

/// From text with spaces between the pairs, a list, or a table.
fn pairs_in(value: &Json) -> Option<Vec<(String, String)>> {
    match value {
        Json::String(text) => shlex::split(text)?.iter().map(|word| pair(word)).collect(),
        Json::Array(items) => {
            // An item needs no quotes to keep its spaces.
            let each = items.iter().map(|item| pairs_in(item).or_else(|| Some(vec![pair(item.as_str()?)?])));
            Some(each.collect::<Option<Vec<_>>>()?.concat())
        }
        Json::Object(fields) => fields.iter().map(|(name, value)| Some((name.clone(), spelt(value)?))).collect(),
        _ => None,
    }
}

fn pair(word: &str) -> Option<(String, String)> {
    let long_form = word.strip_prefix("ParameterKey=").and_then(|rest| rest.split_once(",ParameterValue="));
    let (name, value) = long_form.or_else(|| word.split_once('=')).filter(|(name, _)| !name.is_empty())?;
    Some((name.to_owned(), value.to_owned()))
}

fn spelt(value: &Json) -> Option<String> {
    match value {
        Json::String(text) => Some(text.clone()),
        Json::Bool(_) | Json::Number(_) => Some(value.to_string()),
        Json::Array(items) => Some(items.iter().map(spelt).collect::<Option<Vec<_>>>()?.join(",")),
        Json::Null | Json::Object(_) => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::assembly::tests::{Folder, assert_says, bad_input};

    #[test]
    fn overrides_come_in_every_form_that_sam_takes() {
        let expected = Some(vec![("A".to_owned(), "1".to_owned()), ("B".to_owned(), "x y".to_owned())]);
        for form in [
            json!("A=1 B=\"x y\""),
            json!("A='1'\n  B=x\\ y "),
            json!("ParameterKey=A,ParameterValue=1 ParameterKey=B,ParameterValue=\"x y\""),
            json!(["A=1", "B=\"x y\""]),
            json!(["A=1", "B=x y"]),
            json!([{"A": 1}, ["B='x y'"]]),
        ] {
            assert_eq!(pairs_in(&form), expected, "{form}");
        }
        assert_eq!(pairs_in(&json!("A=1 stray")), None);
    }

    #[test]
    fn deploy_wins_over_global_and_an_environment_stands_alone() {
        let folder = Folder::new();
        folder.write(
            "samconfig.toml",
            "\u{feff}version = 0.1\r\n[default.global.parameters]\r\nstack_name = 'all'\r\nregion = 'eu-west-1'\r\n\
             [default.deploy.parameters]\r\nstack_name = 'own'\r\n[prod.deploy.parameters]\r\ns3_bucket = 'builds'",
        );
        let default = SamConfig::read(folder.path(), None).unwrap().unwrap();
        assert_eq!((default.stack_name.as_deref(), default.region), (Some("own"), Some(Region::new("eu-west-1"))));
        let prod = SamConfig::read(folder.path(), Some("prod")).unwrap().unwrap();
        assert_eq!((prod.stack_name, prod.stores.bucket.as_deref()), (None, Some("builds")));
        let unknown = bad_input(SamConfig::read(folder.path(), Some("prdo")).map(drop));
        assert_says(&unknown, &["no environment prdo", "did you mean prod?"]);
    }

    #[test]
    fn a_mistake_has_its_line_and_quotes_nothing() {
        let folder = Folder::new();
        folder.write("samconfig.toml", "[default.deploy.parameters]\nparameter_overrides = \"Key=hunter2");
        let said = bad_input(SamConfig::read(folder.path(), None).map(drop));
        assert!(said.contains("samconfig.toml:2: ") && !said.contains("hunter2"), "{said}");
    }
}
