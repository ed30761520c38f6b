//! Reads `manifest.json`, and the manifest of every stage below it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use petgraph::graph::{DiGraph, NodeIndex};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::asset_manifest;
use super::lookups::Lookup;
use super::metadata::Metadata;
use super::{Assembly, Bootstrap, MANIFEST, StackArtifact};
use crate::assets::{Asset, FileSource};
use crate::aws::{BootstrapRoles, Role};
use crate::error::{Error, Result};
use crate::files::{read_json, unreadable};
use crate::names::is_plain_name;
use crate::names::{AccountId, Region, StackName};
use crate::stack::Tags;

const DEEPEST_STAGE: usize = 32;

#[derive(Deserialize)]
struct Manifest {
    #[serde(default)]
    artifacts: IndexMap<String, Artifact>,
    #[serde(default)]
    missing: Vec<Lookup>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Artifact {
    #[serde(rename = "type")]
    kind: Kind,
    environment: Option<String>,
    #[serde(default)]
    properties: Json,
    #[serde(default)]
    dependencies: Vec<String>,
    display_name: Option<String>,
    #[serde(default)]
    metadata: Metadata,
    additional_metadata_file: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
enum Kind {
    #[serde(rename = "aws:cloudformation:stack")]
    Stack,
    #[serde(rename = "cdk:asset-manifest")]
    Assets,
    #[serde(rename = "cdk:cloud-assembly")]
    Stage,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct StackProperties {
    template_file: PathBuf,
    stack_name: Option<String>,
    #[serde(default)]
    parameters: BTreeMap<String, String>,
    tags: Option<Tags>,
    #[serde(default)]
    notification_arns: Vec<String>,
    #[serde(default)]
    termination_protection: bool,
    requires_bootstrap_stack_version: Option<u32>,
    bootstrap_stack_version_ssm_parameter: Option<String>,
    assume_role_arn: Option<String>,
    assume_role_external_id: Option<String>,
    cloud_formation_execution_role_arn: Option<String>,
    lookup_role: Option<LookupRole>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct LookupRole {
    arn: String,
    assume_role_external_id: Option<String>,
}

#[derive(Deserialize)]
struct AssetsProperties {
    file: PathBuf,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct StageProperties {
    directory_name: PathBuf,
}

impl Artifact {
    fn properties<T: DeserializeOwned>(&self, id: &str) -> Result<T> {
        T::deserialize(&self.properties).map_err(|cause| damaged(format!("artifact {id} is not valid: {cause}")))
    }
}

pub fn read(folder: &Path) -> Result<Assembly> {
    let mut assembly = Assembly { stacks: Vec::new(), missing_context: BTreeMap::new() };
    read_into(&mut assembly, folder, 0, &mut BTreeSet::new())?;
    Ok(assembly)
}

fn read_into(assembly: &mut Assembly, folder: &Path, depth: usize, visited: &mut BTreeSet<PathBuf>) -> Result<()> {
    if depth > DEEPEST_STAGE {
        return Err(damaged(format!("stages are nested more than {DEEPEST_STAGE} deep at {}", folder.display())));
    }
    if !visited.insert(folder.canonicalize().map_err(|cause| unreadable(folder, cause))?) {
        return Err(damaged(format!("the stage at {} is part of the assembly twice", folder.display())));
    }
    let Manifest { artifacts, missing } = read_json(&folder.join(MANIFEST))?;
    assembly.missing_context.extend(missing.into_iter().map(|lookup| (lookup.key.clone(), lookup)));

    let mut positions = BTreeMap::new();
    for (id, artifact) in in_dependency_order(&artifacts)? {
        match artifact.kind {
            Kind::Stack => {
                let mut stack = read_stack(folder, id, artifact, &artifacts)?;
                stack.dependencies = artifact.dependencies.iter().filter_map(|id| positions.get(id).copied()).collect();
                stack.is_in_stage = depth > 0;
                positions.insert(id, assembly.stacks.len());
                assembly.stacks.push(stack);
            }
            Kind::Stage => {
                let StageProperties { directory_name } = artifact.properties(id)?;
                read_into(assembly, &folder.join(directory_name), depth + 1, visited)?;
            }
            Kind::Assets | Kind::Other => {}
        }
    }
    Ok(())
}

fn in_dependency_order(artifacts: &IndexMap<String, Artifact>) -> Result<Vec<(&String, &Artifact)>> {
    let mut graph = DiGraph::<_, ()>::new();
    let nodes: Vec<NodeIndex> = artifacts.iter().map(|entry| graph.add_node(entry)).collect();
    for (node, (id, artifact)) in nodes.into_iter().zip(artifacts) {
        for dependency in &artifact.dependencies {
            let unknown = || damaged(format!("{id} depends on {dependency}, which is not in the assembly"));
            graph.add_edge(node, NodeIndex::new(artifacts.get_index_of(dependency).ok_or_else(unknown)?), ());
        }
    }
    let dependents_first = petgraph::algo::toposort(&graph, None).map_err(|cycle| {
        Error::bad_input(format!("{} depends on itself, directly or through other stacks", graph[cycle.node_id()].0))
            .help("remove one of the references or addDependency calls that make the cycle")
    })?;
    Ok(dependents_first.into_iter().rev().map(|node| graph[node]).collect())
}

fn read_stack(folder: &Path, id: &str, artifact: &Artifact, all: &IndexMap<String, Artifact>) -> Result<StackArtifact> {
    let properties: StackProperties = artifact.properties(id)?;
    let name = properties.stack_name.as_deref().unwrap_or(id);
    let name: StackName =
        name.parse().map_err(|rule| Error::bad_input(format!("{name} is not a stack name")).help(rule))?;
    let (account, region) = parse_environment(id, artifact.environment.as_deref())?;
    let template = folder.join(&properties.template_file);

    let mut metadata = artifact.metadata.clone();
    if let Some(file) = &artifact.additional_metadata_file {
        metadata.merge(read_json(&folder.join(file))?);
    }

    let mut assets = Vec::new();
    for (id, dependency) in artifact.dependencies.iter().filter_map(|id| all.get_key_value(id)) {
        if dependency.kind == Kind::Assets {
            let AssetsProperties { file } = dependency.properties(id)?;
            assets.extend(asset_manifest::read_manifest(&folder.join(file))?);
        }
    }
    let plain_files = assets.iter().flat_map(plain_files).collect();
    assets.retain(|asset| !is_template(asset, &template));

    let roles = properties.assume_role_arn.map(|arn| BootstrapRoles {
        deploy: Role { arn, external_id: properties.assume_role_external_id },
        execution: properties.cloud_formation_execution_role_arn,
        lookup: properties.lookup_role.map(|role| Role { arn: role.arn, external_id: role.assume_role_external_id }),
    });
    let bootstrap = properties.bootstrap_stack_version_ssm_parameter.zip(properties.requires_bootstrap_stack_version);
    Ok(StackArtifact {
        name,
        account,
        region,
        template,
        parameters: properties.parameters,
        tags: properties.tags.unwrap_or_else(|| metadata.stack_tags()),
        notification_arns: properties.notification_arns,
        termination_protection: properties.termination_protection,
        roles,
        construct_paths: metadata.construct_paths(),
        warnings: metadata.warnings(),
        bootstrap: bootstrap.map(|(parameter, least_version)| Bootstrap { parameter, least_version }),
        assets,
        artifact_id: id.to_owned(),
        is_in_stage: false,
        path: artifact.display_name.as_deref().unwrap_or(id).to_owned(),
        dependencies: Vec::new(),
        errors: metadata.errors(),
        plain_files,
    })
}

fn parse_environment(id: &str, text: Option<&str>) -> Result<(Option<AccountId>, Option<Region>)> {
    let Some(text) = text else { return Ok((None, None)) };
    match text.strip_prefix("aws://").and_then(|rest| rest.split_once('/')) {
        Some((account, region)) if is_plain_name(account) && is_plain_name(region) => Ok((
            (account != "unknown-account").then(|| AccountId::new(account)),
            (region != "unknown-region").then(|| Region::new(region)),
        )),
        _ => Err(Error::bad_input(format!("the environment of stack {id} is {text}, not aws://<account>/<region>"))
            .help("correct the stack's env in the app")),
    }
}

fn plain_files(asset: &Asset) -> Vec<(String, PathBuf)> {
    let Some(FileSource::File(file)) = asset.file_source() else { return Vec::new() };
    asset.destinations.iter().map(|destination| (destination.key.clone(), file.clone())).collect()
}

fn is_template(asset: &Asset, own: &Path) -> bool {
    let is_nested = |file: &Path| file.to_string_lossy().ends_with(".nested.template.json");
    matches!(asset.file_source(), Some(FileSource::File(file)) if file == own || is_nested(file))
}

fn damaged(message: String) -> Error {
    Error::bad_input(message).help("synthesize the app again")
}
