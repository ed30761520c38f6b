//! An app's settings: `cdk.json`, and under it the user's defaults in `~/.cdk.json`.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value as Json};

use super::APP_SETTINGS;
use crate::error::Result;
use crate::files::read_json;
use crate::stack::Tags;

const USER_SETTINGS: &str = ".cdk.json";

pub type Context = Map<String, Json>;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct AppSettings {
    pub profile: Option<String>,
    pub require_approval: Option<Approval>,
    pub outputs_file: Option<PathBuf>,
    pub rollback: Option<bool>,
    pub watch: Option<Watched>,
    tags: Option<TagList>,
    pub(super) app: Option<TextOrList>,
    pub(super) build: Option<String>,
    pub output: Option<PathBuf>,
    pub(super) lookups: Option<bool>,
    pub(super) path_metadata: Option<bool>,
    pub(super) asset_metadata: Option<bool>,
    pub(super) staging: Option<bool>,
    pub(super) context: Context,
    /// Kept apart, because saved look-ups rank between this and `context`.
    #[serde(skip)]
    pub(super) user_context: Context,
}

/// Which deploys ask first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Approval {
    Never,
    #[default]
    AnyChange,
    /// Those that widen access.
    Broadening,
}

/// Glob patterns, relative to the app's folder.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Watched {
    pub include: Option<TextOrList>,
    pub exclude: Option<TextOrList>,
}

#[derive(Clone, Deserialize)]
#[serde(untagged, expecting = "expected text or a list of texts")]
pub enum TextOrList {
    Text(String),
    List(Vec<String>),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = r#"expected tags such as [{"Key": "team", "Value": "web"}]"#)]
enum TagList {
    Pairs(Vec<Tag>),
    Map(Tags),
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Tag {
    key: String,
    value: String,
}

impl AppSettings {
    /// Either file may be absent. Paths come back joined to `folder`.
    pub fn read(folder: &Path) -> Result<Self> {
        Self::read_with_home(folder, dirs::home_dir().as_deref())
    }

    pub(super) fn read_with_home(folder: &Path, home: Option<&Path>) -> Result<Self> {
        let own: Self = read_if_present(&folder.join(APP_SETTINGS))?;
        let user: Self = home.map(|home| read_if_present(&home.join(USER_SETTINGS))).transpose()?.unwrap_or_default();
        Ok(Self {
            profile: own.profile.or(user.profile).filter(|name| !name.is_empty()),
            require_approval: own.require_approval.or(user.require_approval),
            outputs_file: own.outputs_file.or(user.outputs_file).map(|file| folder.join(file)),
            rollback: own.rollback.or(user.rollback),
            watch: own.watch.or(user.watch),
            tags: own.tags.or(user.tags),
            app: own.app.or(user.app),
            build: own.build.or(user.build),
            output: own.output.or(user.output).map(|output| folder.join(output)),
            lookups: own.lookups.or(user.lookups),
            path_metadata: own.path_metadata.or(user.path_metadata),
            asset_metadata: own.asset_metadata.or(user.asset_metadata),
            staging: own.staging.or(user.staging),
            context: own.context,
            user_context: user.context,
        })
    }

    pub fn tags(&self) -> Option<Tags> {
        self.tags.as_ref().map(|tags| match tags {
            TagList::Pairs(pairs) => pairs.iter().map(|tag| (tag.key.clone(), tag.value.clone())).collect(),
            TagList::Map(tags) => tags.clone(),
        })
    }
}

impl TextOrList {
    pub fn items(&self) -> &[String] {
        match self {
            Self::Text(text) => std::slice::from_ref(text),
            Self::List(items) => items,
        }
    }
}

pub(super) fn read_if_present<T: DeserializeOwned + Default>(path: &Path) -> Result<T> {
    if path.exists() { read_json(path) } else { Ok(T::default()) }
}
