//! Applies a patch to a live model, under the rules for create-only, read-only and write-only paths.

use json_patch::{Patch, PatchError, PatchErrorKind, PatchOperation};
use serde_json::Value as Json;

use crate::local::schema::{Path, ResourceType, canonical};
use crate::local::wire::Refusal;

pub fn apply(resource_type: &ResourceType, live: &Json, document: &str) -> Result<Json, Refusal> {
    let patch: Patch = serde_json::from_str(document)
        .map_err(|_| Refusal::invalid("Invalid PatchDocument: not a list of JSON Patch operations"))?;
    patch.iter().try_for_each(|operation| check_write_only(resource_type, operation))?;

    let mut patched = live.clone();
    json_patch::patch(&mut patched, &patch).map_err(|error| failed(&patch, &error))?;
    if !patched.is_object() {
        return Err(Refusal::invalid("Invalid PatchDocument: the result is not a JSON object"));
    }
    resource_type.root().reorder(&mut patched);

    let values = |path: &Path, model: &Json| {
        let mut values: Vec<String> = path.select(model).into_iter().map(canonical).collect();
        values.sort();
        values
    };
    // Replacing a parent may drop a read-only child, which the service puts back.
    let is_targeted = |path: &Path| patch.iter().any(|operation| path.contains(&target(operation)));
    let is_rewritten = |path: &&Path| {
        let (before, after) = (values(path, live), values(path, &patched));
        before != after && (is_targeted(path) || after.iter().any(|value| !before.contains(value)))
    };
    let rewritten: Vec<&Path> = resource_type.read_only.iter().filter(is_rewritten).collect();
    if !rewritten.is_empty() {
        return Err(Refusal::invalid(cannot_update("readOnlyProperties", rewritten)));
    }
    let is_moved = |path: &&Path| values(path, live) != values(path, &patched);
    let moved: Vec<&Path> = resource_type.create_only.iter().filter(is_moved).collect();
    if !moved.is_empty() {
        return Err(Refusal::new("NotUpdatableException", cannot_update("createOnlyProperties", moved)));
    }
    Ok(patched)
}

/// The live model lacks write-only values, so one can only be added, and whole.
fn check_write_only(resource_type: &ResourceType, operation: &PatchOperation) -> Result<(), Refusal> {
    let target = target(operation);
    let adds_whole =
        |path: &Path| matches!(operation, PatchOperation::Add(_)) && path.segments().len() == target.segments().len();
    match resource_type.write_only.iter().find(|path| path.contains(&target) && !adds_whole(path)) {
        Some(path) => Err(Refusal::invalid(format!(
            "Invalid patch update: writeOnlyProperties [{path}] can only be updated using 'add' operation"
        ))),
        None => Ok(()),
    }
}

fn target(operation: &PatchOperation) -> Path {
    Path::parse(operation.path().as_str())
}

fn cannot_update(keyword: &str, paths: Vec<&Path>) -> String {
    format!("Invalid patch update: {keyword} {} cannot be updated", Path::list(paths))
}

fn failed(patch: &Patch, error: &PatchError) -> Refusal {
    let name = match patch.get(error.operation) {
        Some(PatchOperation::Add(_)) => "ADD",
        Some(PatchOperation::Remove(_)) => "REMOVE",
        Some(PatchOperation::Replace(_)) => "REPLACE",
        Some(PatchOperation::Move(_)) => "MOVE",
        Some(PatchOperation::Copy(_)) => "COPY",
        Some(PatchOperation::Test(_)) | None => "TEST",
    };
    let cause = match error.kind {
        PatchErrorKind::TestFailed => "value differs from expectations",
        _ => "noSuchPath in source",
    };
    Refusal::invalid(format!("[{name} Operation] {cause}, path: {}", error.path))
}
