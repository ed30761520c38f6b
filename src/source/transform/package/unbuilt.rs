//! Signs that a folder of code is not ready to run. Nothing is built here, so they are only told.

use std::path::Path;

use crate::error::Diagnostic;
use crate::files::read_json;
use crate::template::Entry;
use crate::value::Json;

/// The file of a build tool, and the endings of the names that a build leaves beside it.
const BUILD_FILES: [(&str, &[&str]); 10] = [
    ("requirements.txt", &[".dist-info", ".egg-info", "python"]),
    ("package.json", &["node_modules"]),
    ("tsconfig.json", &[".js", ".mjs", ".cjs", "dist", "build", "lib"]),
    ("Gemfile", &["vendor"]),
    ("pom.xml", &[]),
    ("build.gradle", &[]),
    ("build.gradle.kts", &[]),
    ("go.mod", &["bootstrap"]),
    ("Cargo.toml", &["bootstrap"]),
    (".csproj", &[".dll", "bootstrap"]),
];

/// Lambda's Python runtimes have these.
const IN_THE_RUNTIME: [&str; 2] = ["boto3", "botocore"];

pub fn warning(code: &Path, resource: &Entry) -> Option<Diagnostic> {
    // `sam build` copies these files and the Metadata along.
    if !code.is_dir() || std::path::absolute(code).ok()?.iter().any(|part| part == ".aws-sam") {
        return None;
    }
    let names: Vec<String> =
        code.read_dir().ok()?.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect();
    let named = |ending: &str| names.iter().find(|name| name.ends_with(ending));
    let unbuilt = BUILD_FILES.iter().find_map(|(file, built)| {
        let name = named(file).filter(|name| *name == file || file.starts_with('.'))?;
        (built.iter().all(|ending| named(ending).is_none()) && asks_for_anything(&code.join(name))).then_some(name)
    });
    let sign = match (unbuilt, resource.value.at(&["Metadata", "BuildMethod"])) {
        (Some(name), _) => format!("has a {name} and nothing that was built from it"),
        (None, Some(_)) => format!("is for {}, which has a BuildMethod", resource.key),
        (None, None) => return None,
    };
    let warning = Diagnostic::warning(format!("{} {sign}, but it is zipped as it is", code.display()));
    Some(warning.help("run `sam build`, then deploy its folder or .aws-sam/build/template.yaml"))
}

fn asks_for_anything(file: &Path) -> bool {
    if file.ends_with("package.json") {
        let dependencies =
            read_json::<Json>(file).ok().and_then(|mut package| Some(package.get_mut("dependencies")?.take()));
        let names = dependencies.iter().filter_map(Json::as_object).flat_map(|named| named.keys());
        return names.into_iter().any(|name| !name.starts_with("@aws-sdk/"));
    }
    if file.ends_with("requirements.txt") {
        let text = crate::files::read_text(file).unwrap_or_default();
        let mut names = text.lines().filter_map(|line| line.trim().split(|c: char| "=<>~!;[# ".contains(c)).next());
        return names.any(|name| !name.is_empty() && !IN_THE_RUNTIME.contains(&name));
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::assembly::tests::Folder;
    use crate::template::{Node, Span};

    #[test]
    fn only_code_that_plainly_needs_a_build_is_warned_of() {
        let dependencies = r#"{"dependencies": {"left-pad": "1"}}"#;
        let rows: [(&[(&str, &str)], bool); 8] = [
            (&[("requirements.txt", "# ours\r\nrequests==2")], true),
            (&[("requirements.txt", "boto3>=1\n\n# requests")], false),
            (&[("requirements.txt", "requests"), ("requests-2.dist-info/RECORD", "")], false),
            (&[("package.json", dependencies)], true),
            (&[("package.json", dependencies), ("node_modules/left-pad/index.js", "")], false),
            (&[("package.json", r#"{"devDependencies": {"jest": "1"}}"#)], false),
            (&[("Shop.csproj", "")], true),
            (&[("go.mod", ""), ("bootstrap", "")], false),
        ];
        for (files, needs_a_build) in rows {
            let folder = Folder::new();
            for (name, text) in files {
                folder.write(name, text);
            }
            let function = Entry::new("Work", Node::map([], Span::default()));
            assert_eq!(warning(folder.path(), &function).is_some(), needs_a_build, "{files:?}");
        }
    }
}
