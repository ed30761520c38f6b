use std::fs::{self, Permissions};
use std::io::Cursor;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::time::SystemTime;

use serde_json::{Value as Json, json};
use zip::ZipArchive;

use crate::assembly::tests::{Folder, assert_says, bad_input};
use crate::assets::package::Package;
use crate::assets::{Asset, FileSource, ImageSource, PackedAsset, Source, pack, unpack};
use crate::error::Result;

fn code(folder: &Folder) {
    folder.write("code/run.sh", "exit").write("code/lib/a.js", "a").write("code/Dockerfile", "FROM scratch");
    fs::set_permissions(folder.join("code/run.sh"), Permissions::from_mode(0o750)).unwrap();
    symlink("lib", folder.join("code/linked")).unwrap();
}

fn zipped(folder: &Folder) -> Result<Vec<u8>> {
    Ok(fs::read(Package::of(&FileSource::Folder(folder.join("code")))?.path()).unwrap())
}

fn asset(folder: &Folder, section: &str, source: Json) -> Vec<Asset> {
    folder.assets(json!({section: {"a": {"source": source, "destinations": {"d": {"store": "s", "key": "k"}}}}}))
}

fn carried(assets: &[Asset], scratch: &Folder) -> Source {
    let saved = serde_json::to_string(&pack(assets).unwrap()).unwrap();
    let packed: Vec<PackedAsset> = serde_json::from_str(&saved).unwrap();
    let [unpacked] = unpack(&packed, scratch.path()).unwrap().try_into().unwrap();
    assert_eq!(unpacked.destinations, assets[0].destinations);
    unpacked.source
}

#[test]
fn an_archive_is_sorted_keeps_modes_follows_links_and_ignores_times() {
    let (first, second) = (Folder::new(), Folder::new());
    code(&first);
    code(&second);
    fs::File::open(second.join("code/run.sh")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    let bytes = zipped(&first).unwrap();
    assert_eq!(bytes, zipped(&second).unwrap());

    let mut archive = ZipArchive::new(Cursor::new(bytes)).unwrap();
    for (position, name) in ["Dockerfile", "lib/a.js", "linked/a.js", "run.sh"].into_iter().enumerate() {
        assert_eq!(archive.index_for_name(name), Some(position));
    }
    assert_eq!(archive.by_name("run.sh").unwrap().unix_mode(), Some(0o100750));
    assert_eq!(std::io::read_to_string(archive.by_name("linked/a.js").unwrap()).unwrap(), "a");
}

#[test]
fn a_folder_that_cannot_be_zipped_whole_is_an_error() {
    let folder = Folder::new();
    assert_says(&bad_input(zipped(&folder)), &["there is no folder"]);
    code(&folder);
    symlink(".", folder.join("code/odd")).unwrap();
    assert_says(&bad_input(zipped(&folder)), &["odd"]);
}

#[test]
fn a_link_that_leads_nowhere_is_left_out() {
    let folder = Folder::new();
    code(&folder);
    let whole = zipped(&folder).unwrap();
    for (link, target) in [("pruned", "../nowhere"), ("itself", "itself"), ("lib/under", "a.js/below")] {
        symlink(target, folder.join("code").join(link)).unwrap();
    }
    assert_eq!(zipped(&folder).unwrap(), whole);
}

#[test]
fn a_file_asset_is_built_when_packed_and_arrives_as_a_plain_file() {
    let (folder, scratch) = (Folder::new(), Folder::new());
    code(&folder);
    let bytes = |source| match carried(&asset(&folder, "files", source), &scratch) {
        Source::File(FileSource::File(file)) if file.starts_with(scratch.path()) => fs::read(file).unwrap(),
        other => panic!("{other:?}"),
    };
    assert_eq!(bytes(json!({"path": "code", "packaging": "zip"})), zipped(&folder).unwrap());
    assert_eq!(bytes(json!({"executable": ["sh", "-c", "printf built > out.zip; echo out.zip"]})), b"built");
}

#[test]
fn an_image_folder_arrives_with_its_modes_links_and_options() {
    let (folder, scratch) = (Folder::new(), Folder::new());
    code(&folder);
    let assets = asset(&folder, "dockerImages", json!({"directory": "code", "platform": "linux/arm64"}));
    let Source::Image(ImageSource::Folder(copy, options)) = carried(&assets, &scratch) else { panic!() };
    assert_eq!(options.flags(), ["--platform=linux/arm64"]);
    assert_eq!(copy.join("run.sh").metadata().unwrap().permissions().mode() & 0o777, 0o750);
    assert!(copy.join("linked").is_symlink());
    assert_eq!(fs::read(copy.join("linked/a.js")).unwrap(), b"a");
}

#[test]
fn an_image_that_needs_more_than_its_folder_cannot_be_saved() {
    let folder = Folder::new();
    code(&folder);
    folder.write("Outer", "FROM scratch");
    for (field, value) in [
        ("executable", json!(["true"])),
        ("dockerFile", json!("../Outer")),
        ("dockerOutputs", json!(["type=local,dest=out"])),
        ("dockerBuildContexts", json!({"shared": "../shared"})),
        ("cacheTo", json!({"type": "local"})),
        ("cacheTo", json!({"type": "registry", "params": {"type": "local"}})),
    ] {
        let assets = asset(&folder, "dockerImages", json!({"directory": "code", field: value}));
        assert_says(&bad_input(pack(&assets)), &["a saved plan cannot carry"]);
    }
}

#[test]
fn an_edited_plan_cannot_write_outside_the_scratch_folder() {
    let outer = Folder::new();
    outer.write("kept", "as it was");
    let file = |path: &str| json!({"kind": "file", "path": path, "mode": 0o644, "base64": "eA=="});
    let link = |target: &str| json!({"kind": "link", "path": "link", "target": outer.join(target)});
    for (entries, options) in [
        (json!([file("../../new")]), json!({})),
        (json!([file(outer.join("new").to_str().unwrap())]), json!({})),
        (json!([link(""), file("link/new")]), json!({})),
        (json!([link("kept"), file("link")]), json!({})),
        (json!([link("new"), file("link")]), json!({})),
        (json!([]), json!({"dockerOutputs": ["type=local,dest=../.."]})),
    ] {
        let entries = [&[file("Dockerfile")][..], entries.as_array().unwrap()].concat();
        let contents = json!({"image": {"entries": entries, "options": options}});
        let packed = serde_json::from_value(json!({"label": "a", "destinations": [], "contents": contents})).unwrap();
        assert!(unpack(&[packed], &outer.join("scratch")).is_err(), "{contents}");
        assert!(!outer.join("new").exists() && outer.read("kept") == "as it was", "{contents}");
    }
}
