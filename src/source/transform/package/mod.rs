//! Replaces each local path with the place that it will be uploaded to. Nothing is uploaded here:
//! the assets are listed, and publishing them is a step of the deploy.

mod images;
mod sites;
mod stores;
mod unbuilt;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use futures::{StreamExt, stream};

use self::sites::{Form, Found, Kind, SAM_FUNCTION};
use self::stores::Bucket;
pub use self::stores::{ArtifactStores, StateBucket};
use super::Turn;
use crate::assets::{Asset, Bundle, FileSource, Packing, Source};
use crate::error::{Error, ErrorKind, Result};
use crate::files::blocking;
use crate::template::{Entry, Node, Span, Template};

const READS_AT_ONCE: usize = 8;

pub fn has_any(template: &Template) -> bool {
    let needs_work = |found: Found| found.kind != Kind::Template && (found.is_local() || as_map(&found).is_some());
    resources(template).iter().flat_map(sites::find).any(needs_work) || has_paths_in_loops(template)
}

/// Such a loop has to be written out first, since its paths may differ from turn to turn.
pub fn has_paths_in_loops(template: &Template) -> bool {
    let mut has_paths = false;
    for outermost in resources(template).iter().filter(|resource| resource.is_loop()) {
        outermost.value.visit_entries(&mut |entry| {
            has_paths |= sites::may_have_paths(entry);
        });
    }
    has_paths
}

/// The files and folders of code, data and nested templates that a template names.
pub fn local_paths(template: &Template) -> BTreeSet<PathBuf> {
    let resources = with_default_code(template);
    let found = resources.iter().flat_map(sites::find).filter(|found| found.kind != Kind::Image);
    found.filter_map(|found| path_of(template, &found)).collect()
}

pub async fn run(turn: &Turn<'_>, template: Template) -> Result<Template> {
    let Some(section) = template.root().get("Resources").filter(|section| section.as_map().is_some()) else {
        return Ok(template);
    };
    let resources = with_default_code(&template);
    let found: Vec<Found> = resources.iter().flat_map(sites::find).collect();
    let bundles = read_all(turn, &template, &found).await?;
    let has_code = found.iter().any(|found| matches!(found.kind, Kind::Code(_)) && found.is_local());
    let bucket = if bundles.is_empty() { None } else { Some(Bucket::choose(turn.expander, has_code).await?) };

    let mut packaged: BTreeMap<&str, Node> = BTreeMap::new();
    for found in &found {
        let bundle = wanted(&template, found).and_then(|wanted| bundles.get(&wanted));
        let value = match (found.kind, bundle.zip(bucket.as_ref())) {
            (Kind::Code(form) | Kind::Data(_, form), Some((bundle, bucket))) => {
                Some(list_bundle(turn, &template, found, bundle, bucket, form))
            }
            (Kind::Image, _) if found.is_local() => images::list(turn, &template, found).await?,
            (Kind::Template, _) => beside_its_own_file(&template, found),
            _ => as_map(found),
        };
        if let Some(value) = value {
            let resource = packaged.entry(&found.resource.key).or_insert_with(|| found.resource.value.clone());
            *resource = with_value_at(resource, &found.keys, value);
        }
    }
    let mut changed = Vec::new();
    for resource in &resources {
        let resource =
            packaged.get(&*resource.key).map_or_else(|| resource.clone(), |value| resource.holding(value.clone()));
        changed.push(images::require_image(turn, &template, resource)?);
    }
    template.with_root(template.root().with("Resources", Node::map(changed, section.span)))
}

fn resources(template: &Template) -> &[Entry] {
    template.root().get("Resources").map(Node::entries).unwrap_or_default()
}

/// A SAM function that names no code has that of `Globals`, or else the template's folder.
fn with_default_code(template: &Template) -> Vec<Entry> {
    let global = |section, name| template.root().at(&["Globals", section, name]);
    let complete = |resource: &Entry| {
        let properties = resource.value.get("Properties").cloned().unwrap_or_else(|| Node::map([], resource.key_span));
        let has = |names: &[&str]| names.iter().any(|name| properties.get(name).is_some());
        let (name, default) = match resource.value.get("Type")?.spelling()? {
            SAM_FUNCTION if !has(&["CodeUri", "InlineCode", "ImageUri"]) && !images::is_image(template, resource) => {
                let own_folder = template.folder_of(resource.key_span).map(|_| Node::text(".", resource.key_span));
                ("CodeUri", global("Function", "CodeUri").cloned().or(own_folder)?)
            }
            "AWS::Serverless::Api" if !has(&["DefinitionUri", "DefinitionBody"]) => {
                ("DefinitionUri", global("Api", "DefinitionUri")?.clone())
            }
            _ => return None,
        };
        properties.as_map()?;
        Some(resource.holding(resource.value.with("Properties", properties.with(name, default))))
    };
    resources(template).iter().map(|resource| complete(resource).unwrap_or_else(|| resource.clone())).collect()
}

fn path_of(template: &Template, found: &Found) -> Option<PathBuf> {
    let path = template.folder_of(found.node.span).filter(|_| found.is_local())?.join(found.text);
    Some(path.components().collect())
}

fn wanted(template: &Template, found: &Found) -> Option<(PathBuf, Packing)> {
    match found.kind {
        Kind::Code(_) => Some((path_of(template, found)?, Packing::Zip)),
        Kind::Data(packing, _) => Some((path_of(template, found)?, packing)),
        Kind::Image | Kind::Template => None,
    }
}

/// Reads each path once, and reports all that cannot be read.
async fn read_all(
    turn: &Turn<'_>,
    template: &Template,
    found: &[Found<'_>],
) -> Result<BTreeMap<(PathBuf, Packing), Bundle>> {
    let first_named: BTreeMap<_, Span> =
        found.iter().rev().filter_map(|found| Some((wanted(template, found)?, found.node.span))).collect();
    let reads = stream::iter(first_named).map(async |((path, packing), span)| {
        turn.expander.source.expansion.note_input(&path);
        let read = path.clone();
        let bundle = blocking(move || Bundle::read(&read, packing)).await;
        bundle.map(|bundle| ((path, packing), bundle)).map_err(|error| template.blame(span, error))
    });
    let (mut bundles, mut mistakes) = (BTreeMap::new(), Vec::new());
    for read in reads.buffered(READS_AT_ONCE).collect::<Vec<_>>().await {
        match read {
            Ok(bundle) => bundles.extend([bundle]),
            Err(error) => mistakes.extend(error.diagnostics),
        }
    }
    if mistakes.is_empty() { Ok(bundles) } else { Err(Error::new(ErrorKind::BadInput, mistakes)) }
}

fn list_bundle(
    turn: &Turn<'_>,
    template: &Template,
    found: &Found,
    bundle: &Bundle,
    bucket: &Bucket,
    form: Form,
) -> Node {
    let (expander, span) = (turn.expander, found.node.span);
    if let (Kind::Code(_), Some(warning)) = (found.kind, unbuilt::warning(&bundle.path, found.resource)) {
        expander.warn(warning.at(template.locate(span)));
    }
    let destination = bucket.destination(bundle);
    let (store, key) = (&destination.store, &destination.key);
    let value = match form {
        Form::Uri => Node::text(&format!("s3://{store}/{key}"), span),
        Form::Https => Node::text(
            &format!("https://s3.{}.{}/{store}/{key}", bucket.region, bucket.region.partition().url_suffix),
            span,
        ),
        Form::Map(bucket_field, key_field) => location_map([(bucket_field, store), (key_field, key)], span),
    };
    expander.source.expansion.note_asset(Asset {
        label: bundle.path.display().to_string(),
        source: Source::File(FileSource::Bundle(bundle.clone())),
        destinations: vec![destination],
    });
    value
}

/// The packaging tools also take `s3://bucket/key` where a resource wants a map.
fn as_map(found: &Found) -> Option<Node> {
    let (Kind::Code(Form::Map(bucket_field, key_field)) | Kind::Data(_, Form::Map(bucket_field, key_field))) =
        found.kind
    else {
        return None;
    };
    let (bucket, key) = found.text.strip_prefix("s3://").filter(|object| !object.contains('?'))?.split_once('/')?;
    Some(location_map([(bucket_field, bucket), (key_field, key)], found.node.span))
}

fn location_map(fields: [(&str, &str); 2], span: Span) -> Node {
    Node::map(fields.map(|(name, text)| Entry::new(name, Node::text(text, span))), span)
}

/// The compiler starts a nested template's path at the including template, not at an included file.
fn beside_its_own_file(template: &Template, found: &Found) -> Option<Node> {
    let is_included = template.folder_of(found.node.span) != template.path().and_then(Path::parent);
    let path = std::path::absolute(path_of(template, found).filter(|_| is_included)?).ok()?;
    Some(Node::text(path.to_str()?, found.node.span))
}

fn with_value_at(node: &Node, keys: &[&str], value: Node) -> Node {
    match keys.split_first() {
        Some((key, rest)) => node.with(key, with_value_at(node.get(key).unwrap_or(node), rest, value)),
        None => value,
    }
}
