//! A stack as CloudFormation's import takes it.
//!
//! It is written from state, not from the source: that is what exists, whichever way it came to be, and an import
//! takes neither transforms nor a tree of nested stacks.

mod intrinsics;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use self::intrinsics::Intrinsics;
use super::Engine;
use crate::catalog::{Catalog, Route};
use crate::error::{Error, Result};
use crate::names::{Address, StackKey, TypeName};
use crate::stack::{Policy, Tags, resources_at};
use crate::state::{Record, State, Stored};
use crate::value::{Json, Reference};

type Object = serde_json::Map<String, Json>;

pub struct Export {
    /// An import may not add outputs, and needs a `DeletionPolicy` on every resource.
    pub for_import: Json,
    /// The same resources with their declared policies, and the outputs.
    pub after_import: Json,
    pub resources_to_import: Vec<Json>,
    /// The NoEcho parameters that both templates must be given.
    pub parameters: BTreeSet<String>,
    pub tags: Tags,
    pub left_out: Vec<LeftOut>,
}

pub struct LeftOut {
    pub address: Address,
    pub type_name: TypeName,
    pub reason: &'static str,
}

impl Engine<'_> {
    /// Reads state alone.
    pub async fn export(&self, key: &StackKey) -> Result<Export> {
        let stored = self.load(key).await?;
        check_settled(&stored)?;
        let export = Export::of(&stored.state, &self.catalog(&stored.state, None).await?)?;
        if export.resources_to_import.is_empty() {
            let left_out = export.left_out.iter().map(|it| format!("; {}: {}", it.address, it.reason));
            let reasons: String = left_out.collect();
            return Err(Error::bad_input(format!("stack {key} has nothing that CloudFormation can import{reasons}")));
        }
        Ok(export)
    }
}

/// An unsettled create may have made a resource that state does not list.
pub(super) fn check_settled(stored: &Stored) -> Result<()> {
    if !stored.is_unsettled() {
        return Ok(());
    }
    let message = format!("a run on stack {} is under way or was cut short", stored.state.key);
    let is_running = stored.holder().is_some_and(|holder| !holder.is_known_dead());
    let error = if is_running { Error::locked(message) } else { Error::refused(message) };
    Err(error.help("let it end, or deploy again to settle it, so that no resource is missed"))
}

impl Export {
    fn of(state: &State, catalog: &Catalog) -> Result<Self> {
        let (mut identifiers, mut left_out) = (BTreeMap::new(), Vec::new());
        let mut leave_out = |address: &Address, record: &Record, reason| {
            left_out.push(LeftOut { address: address.clone(), type_name: record.type_name().clone(), reason });
        };
        for (address, record) in &state.resources {
            match import_identifier(record, catalog) {
                Ok(identifier) => drop(identifiers.insert(address, identifier)),
                Err(reason) => leave_out(address, record, reason),
            }
        }
        for (address, deposed) in &state.deposed {
            for old in deposed {
                leave_out(address, &old.record, "an earlier resource at this address is yet to be deleted");
            }
        }

        let ids = logical_ids(identifiers.keys().copied());
        let mut intrinsics = Intrinsics::new(&ids);
        let (mut imported, mut declared, mut resources_to_import) = (Object::new(), Object::new(), Vec::new());
        for (address, record) in &state.resources {
            let Some((id, identifier)) = ids.get(address).zip(identifiers.get(address)) else { continue };
            let (resource, policy) = (resource(record, &ids, &mut intrinsics)?, record.declared().deletion_policy);
            let with_policy = |policy: Policy| {
                Json::Object(resource.clone().into_iter().chain([("DeletionPolicy".into(), json!(policy))]).collect())
            };
            // Until the move is over, deleting the new stack to start again must delete nothing.
            imported.insert(id.clone(), with_policy(Policy::Retain));
            declared.insert(id.clone(), with_policy(policy));
            resources_to_import.push(
                json!({"ResourceType": record.type_name(), "LogicalResourceId": id, "ResourceIdentifier": identifier}),
            );
        }
        let outputs = outputs(state, &mut intrinsics)?;
        Ok(Self {
            for_import: intrinsics.template(imported, Object::new()),
            after_import: intrinsics.template(declared, outputs),
            resources_to_import,
            parameters: intrinsics.parameters,
            tags: state.settings.tags.clone(),
            left_out,
        })
    }
}

/// The `ResourceIdentifier`, or why there can be none.
fn import_identifier(record: &Record, catalog: &Catalog) -> Result<Object, &'static str> {
    let schema = catalog.find(record.type_name()).filter(|schema| schema.route() == Route::CloudControl);
    let schema = schema.ok_or("CloudFormation cannot import this type")?;
    if record.secret_identifier {
        return Err("its identifier holds a secret, which is not written to a file");
    }
    let parts = schema.primary_identifier().iter().map(|path| {
        let part = schema.identifier_part(&record.identifier, path).ok_or("its identifier cannot be taken apart")?;
        Ok((path.name().to_owned(), part.into()))
    });
    parts.collect()
}

/// A resource of the root template keeps its id. `Child/Queue` becomes `ChildQueue`, numbered if that is taken.
fn logical_ids<'a>(addresses: impl Iterator<Item = &'a Address>) -> BTreeMap<Address, String> {
    let (plain, compound): (Vec<_>, Vec<_>) = addresses.partition(|address| address.as_str() == address.logical_id());
    let (mut ids, mut taken) = (BTreeMap::new(), BTreeSet::new());
    for address in plain.into_iter().chain(compound) {
        let stem = intrinsics::alphanumeric(address.as_str());
        let mut candidates = [stem.clone()].into_iter().chain((2..u32::MAX).map(|number| format!("{stem}{number}")));
        ids.extend(candidates.find(|id| taken.insert(id.clone())).map(|id| (address.clone(), id)));
    }
    ids
}

fn resource(record: &Record, ids: &BTreeMap<Address, String>, intrinsics: &mut Intrinsics<'_>) -> Result<Object> {
    let declared = record.declared();
    let properties = match &record.config.generated_name {
        Some(name) => name.apply(declared.properties.clone()),
        None => declared.properties.clone(),
    };
    let mut resource = Object::new();
    resource.insert("Type".into(), json!(declared.type_name));
    resource.insert("Properties".into(), intrinsics.write(&properties, &record.config.inputs)?);
    let reads = properties.reads();
    let is_read = |other: &Address| {
        reads.iter().any(|read| matches!(read, Reference::Resource { address, .. } if address == other))
    };
    let depends_on = declared.depends_on.iter().flat_map(|address| resources_at(ids, address));
    let depends_on: BTreeSet<&String> = depends_on.filter(|(address, _)| !is_read(address)).map(|(_, id)| id).collect();
    if !depends_on.is_empty() {
        resource.insert("DependsOn".into(), json!(depends_on));
    }
    if let Some(policy) = &declared.update_policy {
        let settings = intrinsics.write(&policy.settings, &record.config.inputs)?;
        resource.insert("UpdatePolicy".into(), json!({policy.kind.policy_name(): settings}));
    }
    if !declared.update_replace_policy.is_delete() {
        resource.insert("UpdateReplacePolicy".into(), json!(declared.update_replace_policy));
    }
    Ok(resource)
}

fn outputs(state: &State, intrinsics: &mut Intrinsics<'_>) -> Result<Object> {
    let outputs = state.outputs.iter().map(|(name, output)| {
        let mut written = Object::new();
        written.extend(output.declared.description.as_ref().map(|text| ("Description".into(), json!(text))));
        written.insert("Value".into(), intrinsics.write(&output.declared.value, &output.inputs)?);
        written.extend(output.declared.export.as_ref().map(|export| ("Export".into(), json!({"Name": export}))));
        Ok((intrinsics::alphanumeric(name), written.into()))
    });
    outputs.collect()
}
