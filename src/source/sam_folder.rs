//! A folder with a template in it, as the SAM CLI lays one out.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use walkdir::WalkDir;

use super::samconfig::SamConfig;
use super::transform::local_paths;
use super::{SourceSettings, StackSource};
use crate::error::Diagnostic;
use crate::files::modified;
use crate::names::StackKey;
use crate::template::{Parameters, Template};

const BUILT_TEMPLATE: &str = ".aws-sam/build/template.yaml";
const TEMPLATES: [&str; 3] = ["template.yaml", "template.yml", "template.json"];
/// Changes in these, and in hidden files, are no reason to build again.
const NOT_SOURCE: [&str; 5] = ["node_modules", "__pycache__", "target", "obj", "samconfig.toml"];

/// What `sam build` made comes before what it was made from.
pub fn template_in(folder: &Path) -> Option<PathBuf> {
    Some(folder.join(BUILT_TEMPLATE)).filter(|built| built.is_file()).or_else(|| written_template(folder))
}

fn written_template(folder: &Path) -> Option<PathBuf> {
    TEMPLATES.iter().map(|name| folder.join(name)).find(|file| file.is_file())
}

/// The flags' parameters win, key by key. As in SAM, an override that the template lacks is ignored.
pub fn source(key: StackKey, template: Template, config: SamConfig, given: &Parameters) -> StackSource {
    let declared =
        config.parameters.into_iter().filter(|(name, _)| template.parameter_names().any(|known| known == name));
    let parameters = declared.map(|(name, value)| (name, value.into())).chain(given.clone()).collect();
    let source = StackSource {
        settings: (!config.tags.is_empty()).then(|| SourceSettings { tags: config.tags, ..SourceSettings::default() }),
        stores: config.stores,
        warnings: template.path().and_then(stale_build).into_iter().collect(),
        ..StackSource::of_template(key, template, parameters)
    };
    config.file.iter().for_each(|file| source.expansion.note_input(file));
    source
}

fn stale_build(built: &Path) -> Option<Diagnostic> {
    let folder =
        built.ancestors().nth(Path::new(BUILT_TEMPLATE).iter().count()).filter(|_| built.ends_with(BUILT_TEMPLATE))?;
    let (written, built_at) = (written_template(folder)?, modified(built)?);
    let code = Template::read(&written).map(|template| local_paths(&template)).unwrap_or_default();
    let newer = [written].into_iter().chain(code).find_map(|path| changed_since(&path, built_at))?;
    let warning = Diagnostic::warning(format!("{} has changed since `sam build` ran", newer.display()));
    Some(warning.help(format!("run it again: what is deployed is {}", built.display())))
}

fn changed_since(path: &Path, time: SystemTime) -> Option<PathBuf> {
    let is_source = |name: &str| !name.starts_with('.') && !NOT_SOURCE.contains(&name);
    let walk = WalkDir::new(path).into_iter();
    let entries = walk.filter_entry(|entry| entry.depth() == 0 || is_source(&entry.file_name().to_string_lossy()));
    let mut files = entries.flatten().filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path);
    files.find(|file| modified(file).is_some_and(|changed| changed > time))
}
