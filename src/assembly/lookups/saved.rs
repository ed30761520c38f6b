//! `cdk.context.json`, where answers are kept for every later run.

use std::fs;
use std::path::Path;

use crate::assembly::settings::{Context, read_if_present};
use crate::error::Result;
use crate::files::unwritable;
use crate::value::Json;

const FILE: &str = "cdk.context.json";

pub fn read(folder: &Path) -> Result<Context> {
    read_if_present(&folder.join(FILE))
}

/// Keeps all else in the file, in its order. A kill leaves the old file or the new one.
pub fn add(folder: &Path, answers: &Context) -> Result<()> {
    let mut all = read(folder)?;
    all.extend(answers.clone());
    let file = folder.join(FILE);
    let file = file.canonicalize().unwrap_or(file);
    let draft = file.with_extension(format!("{}.tmp", std::process::id()));
    let written = fs::write(&draft, format!("{:#}\n", Json::Object(all))).and_then(|()| fs::rename(&draft, &file));
    written.map_err(|cause| unwritable(&file, cause))
}
