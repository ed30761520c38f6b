//! A module imports only from those below it in the table of `docs/architecture.md`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use regex::Regex;
use walkdir::WalkDir;

/// Each module with its row in the table, counted from the top.
fn rows(root: &Path) -> BTreeMap<String, usize> {
    let page = fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let table = page.split("## Modules").nth(1).unwrap().split("\n## ").next().unwrap();
    let cells = table.lines().filter_map(|line| line.strip_prefix("| `")?.split('|').next());
    let modules = cells
        .enumerate()
        .flat_map(|(row, cell)| cell.split(',').map(move |name| (name.trim().trim_matches('`').to_owned(), row)));
    modules.collect()
}

#[test]
fn no_module_imports_from_above() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (rows, import) = (rows(root), Regex::new(r"\bcrate::(\w+)").unwrap());
    let mut upward = Vec::new();
    for file in WalkDir::new(root.join("src")).into_iter().map(Result::unwrap) {
        let path = file.path().strip_prefix(root.join("src")).unwrap().with_extension("");
        let is_test = path.iter().any(|part| part == "tests" || part == "testing");
        let Some(module) = path.iter().next().and_then(|name| name.to_str()) else { continue };
        if !file.file_type().is_file() || is_test || ["lib", "main", "internals"].contains(&module) {
            continue;
        }
        let Ok(text) = fs::read_to_string(file.path()) else { continue };
        let row = rows.get(module).unwrap_or_else(|| panic!("{module} is not in the table of modules"));
        let code = text.split("\nmod tests {").next().unwrap();
        let imported = import.captures_iter(code).map(|found| found[1].to_owned());
        let above = imported.filter(|other| rows.get(other).is_none_or(|other| other < row));
        upward.extend(above.map(|other| format!("{} imports {other}", path.display())));
    }
    assert!(upward.is_empty(), "{upward:#?}");
}
