//! How an image asset is built: the manifest's options, and the `docker build` flags they become.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The cache backends that keep nothing on the machine that builds.
const REMOTE_CACHES: [&str; 5] = ["inline", "registry", "gha", "s3", "azblob"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(rename = "ImageBuildOptions")]
pub struct BuildOptions {
    docker_file: Option<String>,
    docker_build_target: Option<String>,
    docker_build_args: BTreeMap<String, String>,
    docker_build_contexts: BTreeMap<String, String>,
    docker_build_secrets: BTreeMap<String, String>,
    docker_build_ssh: Option<String>,
    docker_outputs: Vec<String>,
    network_mode: Option<String>,
    platform: Option<String>,
    cache_from: Vec<Cache>,
    cache_to: Option<Cache>,
    cache_disabled: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ImageBuildCache")]
struct Cache {
    #[serde(rename = "type")]
    backend: String,
    #[serde(default)]
    params: BTreeMap<String, String>,
}

impl BuildOptions {
    /// Relative to the build folder.
    pub fn dockerfile(&self) -> &str {
        self.docker_file.as_deref().unwrap_or("Dockerfile")
    }

    /// Each value is joined to its flag, so that none can be taken for a flag itself.
    pub fn flags(&self) -> Vec<String> {
        let single = [
            ("file", &self.docker_file),
            ("target", &self.docker_build_target),
            ("ssh", &self.docker_build_ssh),
            ("network", &self.network_mode),
            ("platform", &self.platform),
        ];
        let mut flags = Vec::new();
        flags.extend(single.into_iter().filter_map(|(flag, value)| Some(format!("--{flag}={}", value.as_ref()?))));
        flags.extend(self.docker_build_args.iter().map(|(name, value)| format!("--build-arg={name}={value}")));
        flags.extend(self.docker_build_contexts.iter().map(|(name, place)| format!("--build-context={name}={place}")));
        flags.extend(self.docker_build_secrets.iter().map(|(id, source)| format!("--secret=id={id},{source}")));
        flags.extend(self.docker_outputs.iter().map(|output| format!("--output={output}")));
        flags.extend(self.cache_from.iter().map(|cache| format!("--cache-from={}", cache.specification())));
        flags.extend(self.cache_to.iter().map(|cache| format!("--cache-to={}", cache.specification())));
        flags.extend(self.cache_disabled.then(|| "--no-cache".to_owned()));
        flags
    }

    /// An option by which the build would write outside its folder, or needs another folder.
    pub fn reaches_outside(&self) -> Option<&'static str> {
        let is_remote =
            |place: &String| ["docker-image://", "https://", "http://"].iter().any(|s| place.starts_with(s));
        if !self.docker_outputs.is_empty() {
            Some("build outputs")
        } else if self.cache_to.as_ref().is_some_and(|cache| !cache.is_remote()) {
            Some("a local build cache")
        } else if !self.docker_build_contexts.iter().all(|(name, place)| !name.contains('=') && is_remote(place)) {
            Some("a second local build context")
        } else {
            None
        }
    }
}

impl Cache {
    fn specification(&self) -> String {
        let params = self.params.iter().map(|(name, value)| format!(",{name}={value}"));
        format!("type={}{}", self.backend, params.collect::<String>())
    }

    /// Docker lets a later `type=` override the first, so the parameters must not hold one.
    fn is_remote(&self) -> bool {
        let specification = self.specification().to_lowercase().replace(['"', ' '], "");
        REMOTE_CACHES.contains(&self.backend.as_str()) && !specification.contains(",type=")
    }
}
