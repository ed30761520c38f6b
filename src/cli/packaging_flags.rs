//! The flags for packaged code and for macros.

use clap::Args;

use super::flags::pair;
use super::help::headings;
use crate::source::{ArtifactStores, ExpandOptions};

#[derive(Args)]
pub struct Packaging {
    /// The bucket for local code [default: artifacts/ in the state bucket]
    #[arg(long, value_name = "NAME", help_heading = headings::PACKAGING)]
    artifact_bucket: Option<String>,
    /// The ECR repository for images that `sam build` made [default: cloudlane-artifacts]
    #[arg(long, value_name = "NAME|URI", help_heading = headings::PACKAGING)]
    image_repository: Option<String>,
    /// The Lambda function behind a macro that no cloudlane stack declares
    #[arg(long = "macro", value_name = "NAME=FUNCTION", value_parser = pair, help_heading = headings::PACKAGING)]
    macros: Vec<(String, String)>,
}

impl Packaging {
    pub fn options(&self) -> ExpandOptions {
        let (bucket, repository) = (self.artifact_bucket.clone(), self.image_repository.clone());
        let stores = ArtifactStores { bucket, repository, ..ArtifactStores::default() };
        ExpandOptions { stores, macros: self.macros.iter().cloned().collect() }
    }
}
