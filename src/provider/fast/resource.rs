//! What the fast route needs to know of one type.

use std::collections::BTreeMap;

use async_trait::async_trait;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_path_to_error::Segment;

use super::api::{Api, Called};
use crate::value::Json;

/// The properties of one resource, parsed strictly, and the calls that make and remove it.
#[async_trait]
pub trait Resource: Send + Sync {
    /// As Cloud Control spells it. `None` if the resource is outside this account and region.
    fn identifier(&self, api: &Api) -> Option<String>;

    /// What has the name now, if anything.
    async fn look(&self, api: &Api) -> Called<Option<Evidence>>;

    /// The one call that takes the name, sent with `mark` among its tags. Gives the attributes that it can.
    async fn claim(&self, api: &Api, mark: &Tag) -> Called<Json>;

    /// The calls for the remaining properties. It is safe to run twice.
    async fn complete(&self, _api: &Api) -> Called<()> {
        Ok(())
    }

    /// Adds `mark` to the tags of a resource that Cloud Control made. False if the type has none.
    async fn mark(&self, _api: &Api, _mark: &Tag) -> Called<bool> {
        Ok(false)
    }

    /// It is safe to run twice, and may fail with the service's code for a missing resource.
    async fn delete(&self, api: &Api) -> Called<()>;

    /// Whether a delete that was cut short may have left it in part, though it is still there.
    async fn may_be_half_deleted(&self, _api: &Api) -> Called<bool> {
        Ok(false)
    }
}

/// What an existing resource can say about whose it is.
pub enum Evidence {
    Tags(TagMap),
    /// A policy has no tags.
    Document(Json),
}

pub struct Kind {
    pub type_name: &'static str,
    pub parse: fn(&Json) -> Result<Box<dyn Resource>, Uncovered>,
    pub on_taken_name: TakenName,
    /// The properties that [`Resource::complete`] sets.
    pub set_later: &'static [&'static str],
    pub permissions: &'static [&'static str],
}

/// What the service does with a create whose name is taken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TakenName {
    Refused,
    /// It may succeed, and leaves the tags as they were.
    Accepted,
    /// The resource is a policy, which one call both makes and replaces.
    Overwritten,
}

/// A property that the direct calls cannot be trusted with.
pub struct Uncovered {
    pub pointer: String,
    /// Its name is the trouble, whatever its value.
    pub is_unknown_property: bool,
    pub reason: String,
}

pub fn strictly<T: DeserializeOwned>(properties: &Json) -> Result<T, Uncovered> {
    serde_path_to_error::deserialize(properties).map_err(|error| {
        let steps = error.path().iter().filter_map(|segment| match segment {
            Segment::Seq { index } => Some(format!("/{index}")),
            Segment::Map { key } => Some(format!("/{key}")),
            Segment::Enum { .. } | Segment::Unknown => None,
        });
        let pointer: String = steps.collect();
        let message = error.inner().to_string();
        let reason = match message.strip_prefix("missing field ") {
            Some(name) => format!("the direct calls need {}", name.trim_matches('`')),
            None => format!("the direct calls do not cover {}", error.path()),
        };
        Uncovered { pointer, is_unknown_property: message.starts_with("unknown field"), reason }
    })
}

pub fn parse<T: Resource + DeserializeOwned + 'static>(properties: &Json) -> Result<Box<dyn Resource>, Uncovered> {
    Ok(Box::new(strictly::<T>(properties)?))
}

/// A list that the direct calls cover only while it is empty.
pub type Empty = [(); 0];

/// A JSON document, which a template may give as text.
#[derive(Deserialize)]
pub struct Document(Json);

impl Document {
    pub fn text(&self) -> String {
        as_text(&self.0)
    }
}

impl Serialize for Document {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text())
    }
}

fn as_text(value: &Json) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// The members that are set, as the text that SQS, SNS and the Query protocol take.
pub fn text_members(settings: &impl Serialize) -> BTreeMap<String, String> {
    let Ok(Json::Object(members)) = serde_json::to_value(settings) else { return BTreeMap::new() };
    members.into_iter().filter(|(_, value)| !value.is_null()).map(|(name, value)| (name, as_text(&value))).collect()
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
pub struct Tag {
    pub key: String,
    #[serde(default)]
    pub value: String,
}

pub type TagMap = BTreeMap<String, String>;

/// Every one of these services allows fifty, and the mark takes one.
const MOST_TAGS: usize = 49;

#[derive(Default, Deserialize)]
#[serde(try_from = "Vec<Tag>")]
pub struct Tags(Vec<Tag>);

impl TryFrom<Vec<Tag>> for Tags {
    type Error = &'static str;

    fn try_from(tags: Vec<Tag>) -> Result<Self, Self::Error> {
        if tags.len() <= MOST_TAGS { Ok(Self(tags)) } else { Err("there is no room for another tag") }
    }
}

impl Tags {
    pub fn with(&self, mark: &Tag) -> Vec<Tag> {
        self.0.iter().filter(|tag| tag.key != mark.key).chain([mark]).cloned().collect()
    }
}

pub fn tag_map(tags: &[Tag]) -> TagMap {
    tags.iter().map(|tag| (tag.key.clone(), tag.value.clone())).collect()
}

/// Tags as the Query protocol spells them.
pub fn tag_fields(tags: &[Tag]) -> Vec<(String, String)> {
    let fields = tags.iter().zip(1..).flat_map(|(Tag { key, value }, number)| {
        [(format!("Tags.member.{number}.Key"), key.clone()), (format!("Tags.member.{number}.Value"), value.clone())]
    });
    fields.collect()
}

impl Evidence {
    /// From a JSON reply's map of tags, or its list of them.
    pub fn of_json_tags(tags: Option<&Json>) -> Self {
        let listed = || Some(tag_map(&Vec::deserialize(tags?).ok()?));
        Self::Tags(tags.and_then(|tags| TagMap::deserialize(tags).ok()).or_else(listed).unwrap_or_default())
    }

    pub fn of_xml_tags(reply: &str) -> Called<Self> {
        let tags = crate::aws::xml::records(reply, "Tags")?.into_iter();
        let tags = tags.filter_map(|mut tag| Some((tag.remove("Key")?, tag.remove("Value").unwrap_or_default())));
        Ok(Self::Tags(tags.collect()))
    }

    pub fn of_document(text: &str) -> Self {
        Self::Document(serde_json::from_str(text).unwrap_or_else(|_| text.into()))
    }
}
