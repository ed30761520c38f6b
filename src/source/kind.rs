//! What a `SOURCE` argument names.

use std::io::ErrorKind::NotFound;
use std::path::{Path, PathBuf};

use super::project::PROJECT_FILE;
use super::sam_folder::template_in;
use crate::assembly::{APP_SETTINGS, MANIFEST};
use crate::error::{Error, Result, nearest};
use crate::files::unreadable;

const EXPECTED: &str = "name a template, a folder with cloudlane.toml, cdk.json or template.yaml, or a synthesized cloud assembly such as cdk.out";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SourceKind {
    Project(PathBuf),
    Template(PathBuf),
    Assembly(PathBuf),
    App(PathBuf),
}

pub fn classify(path: &Path) -> Result<SourceKind> {
    match path.metadata() {
        Err(cause) if cause.kind() == NotFound => Err(missing(path)),
        Err(cause) => Err(unreadable(path, cause)),
        Ok(found) if found.is_dir() => classify_folder(path),
        Ok(_) if path.ends_with(PROJECT_FILE) => Ok(SourceKind::Project(folder_of(path).to_owned())),
        Ok(_) if path.ends_with(APP_SETTINGS) => Ok(SourceKind::App(folder_of(path).to_owned())),
        Ok(_) => Ok(SourceKind::Template(path.to_owned())),
    }
}

fn classify_folder(folder: &Path) -> Result<SourceKind> {
    if folder.join(PROJECT_FILE).is_file() {
        return Ok(SourceKind::Project(folder.to_owned()));
    }
    // The app comes first, since a project may hold a manifest.json that has nothing to do with the CDK.
    if folder.join(APP_SETTINGS).is_file() {
        return Ok(SourceKind::App(folder.to_owned()));
    }
    if folder.join(MANIFEST).is_file() {
        return Ok(SourceKind::Assembly(folder.to_owned()));
    }
    if let Some(template) = template_in(folder) {
        return Ok(SourceKind::Template(template));
    }
    let names = names_in(folder);
    let is_yaml = |name: &&String| name.ends_with(".yaml") || name.ends_with(".yml");
    let help = match names.iter().find(|name| name.contains("template")).or_else(|| names.iter().find(is_yaml)) {
        Some(name) => format!("to use a template, name its file, such as {}", folder.join(name).display()),
        None => EXPECTED.to_owned(),
    };
    let folder = std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned());
    Err(Error::bad_input(format!(
        "the folder {} has no template.yaml, {PROJECT_FILE}, {APP_SETTINGS} or {MANIFEST}",
        folder.display()
    ))
    .help(help))
}

fn missing(path: &Path) -> Error {
    let siblings = names_in(folder_of(path));
    let given = path.file_name().unwrap_or_default().to_string_lossy();
    let help = match nearest(&given, siblings.iter().map(String::as_str).filter(|name| *name != given)) {
        Some(name) => format!("did you mean {}?", path.with_file_name(name).display()),
        None => EXPECTED.to_owned(),
    };
    Error::bad_input(format!("{} does not exist", path.display())).help(help)
}

pub(super) fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut names: Vec<String> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.retain(|name| !name.starts_with('.'));
    names.sort();
    names
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::assembly::tests::{Folder, assert_says, bad_input};

    #[test]
    fn a_source_is_told_by_what_is_there() {
        let folder = Folder::new();
        folder.write("app/cdk.json", "{}").write("app/manifest.json", "{}").write("out/manifest.json", "{}");
        folder.write("shop.yaml", "");
        let kind = |name| classify(&folder.join(name));
        assert_eq!(kind("app").unwrap(), SourceKind::App(folder.join("app")));
        assert_eq!(kind("app/cdk.json").unwrap(), SourceKind::App(folder.join("app")));
        assert_eq!(kind("out").unwrap(), SourceKind::Assembly(folder.join("out")));
        assert_eq!(kind("shop.yaml").unwrap(), SourceKind::Template(folder.join("shop.yaml")));
        for name in ["template.json", "template.yml", "template.yaml", ".aws-sam/build/template.yaml"] {
            folder.write(&format!("sam/{name}"), "");
            assert_eq!(kind("sam").unwrap(), SourceKind::Template(folder.join("sam").join(name)));
        }
        assert_says(&bad_input(kind("shop.yml")), &["shop.yml does not exist", "did you mean", "shop.yaml?"]);
        assert_says(
            &bad_input(classify(folder.path())),
            &["no template.yaml, cloudlane.toml, cdk.json or manifest.json", "shop.yaml"],
        );
    }
}
