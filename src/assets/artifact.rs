//! A published asset, known by its place alone.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Asset, Destination, Source};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Artifact {
    Object(Destination),
    Image(Destination),
}

impl Asset {
    pub fn artifacts(&self) -> impl Iterator<Item = Artifact> {
        let kind = if let Source::Image(_) = self.source { Artifact::Image } else { Artifact::Object };
        self.destinations.iter().cloned().map(kind)
    }
}

impl Artifact {
    pub fn destination(&self) -> &Destination {
        let (Self::Object(destination) | Self::Image(destination)) = self;
        destination
    }

    pub fn is_named_in(&self, text: &str) -> bool {
        self.destination().fingerprint().is_some_and(|hash| text.contains(hash))
    }
}

impl fmt::Display for Artifact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Object(Destination { store, key, .. }) => write!(f, "s3://{store}/{key}"),
            Self::Image(Destination { store, key, .. }) => write!(f, "image {store}:{key}"),
        }
    }
}
