//! Images that `sam build` left in the local Docker, or that were saved to a file.

use sha2::{Digest, Sha256};

use super::path_of;
use super::sites::{Found, SAM_FUNCTION};
use crate::assets::{self, Asset, Bundle, Destination, ImageSource, Packing, Source, StoreKind};
use crate::error::{Diagnostic, Result};
use crate::files::blocking;
use crate::names::Environment;
use crate::source::transform::Turn;
use crate::template::{Entry, Node, Template};

/// Made with the first image that is pushed to it.
const DEFAULT_REPOSITORY: &str = "cloudlane-artifacts";
const BUILD_FIRST: &str = "run `sam build`, then deploy its folder or .aws-sam/build/template.yaml";

pub fn is_image(template: &Template, function: &Entry) -> bool {
    let own = function.value.at(&["Properties", "PackageType"]);
    own.or_else(|| template.root().at(&["Globals", "Function", "PackageType"])).and_then(Node::spelling)
        == Some("Image")
}

/// The URI that the image will have. `None` in a template that was downloaded, which has no local images.
pub async fn list(turn: &Turn<'_>, template: &Template, found: &Found<'_>) -> Result<Option<Node>> {
    let (expander, span) = (turn.expander, found.node.span);
    let Some(path) = path_of(template, found) else { return Ok(None) };
    let (source, tag) = if path.is_file() {
        expander.source.expansion.note_input(&path);
        let archive = blocking(move || Bundle::read(&path, Packing::AnyFile)).await?;
        (ImageSource::Archive(archive.clone()), archive.digest().to_owned())
    } else if expander.host.session().is_none() {
        // Nothing will be pushed, so Docker need not be there.
        (ImageSource::Local(found.text.to_owned()), hex::encode(Sha256::digest(found.text)))
    } else {
        let id = assets::image_id(found.text).await.map_err(|error| template.blame(span, error.help(BUILD_FIRST)))?;
        (ImageSource::Local(id.clone()), id.trim_start_matches("sha256:").to_owned())
    };
    let (uri, destination) = place(turn, &found.resource.key, tag);
    let asset = Asset { label: found.text.to_owned(), source: Source::Image(source), destinations: vec![destination] };
    expander.source.expansion.note_asset(asset);
    Ok(Some(Node::text(&uri, span)))
}

/// A function whose image was never built can be checked and simulated, but not deployed.
pub fn require_image(turn: &Turn<'_>, template: &Template, resource: Entry) -> Result<Entry> {
    let is_function = resource.value.get("Type").and_then(Node::spelling) == Some(SAM_FUNCTION);
    let properties = resource.value.get("Properties").filter(|properties| properties.get("ImageUri").is_none());
    let Some(properties) = properties.filter(|_| is_function && is_image(template, &resource)) else {
        return Ok(resource);
    };
    let message = format!("the image of {} is not built", resource.key);
    if turn.expander.host.session().is_some() {
        return Err(template.mistake(resource.key_span, message).help(BUILD_FIRST));
    }
    turn.expander.warn(Diagnostic::warning(message).at(template.locate(resource.key_span)).help(BUILD_FIRST));
    let (uri, destination) = place(turn, &resource.key, "unbuilt".to_owned());
    let source = Source::Image(ImageSource::Local(resource.key.to_string()));
    turn.expander.source.expansion.note_asset(Asset {
        label: resource.key.to_string(),
        source,
        destinations: vec![destination],
    });
    Ok(resource
        .holding(resource.value.with("Properties", properties.with("ImageUri", Node::text(&uri, resource.key_span)))))
}

/// The image's URI, and its destination.
fn place(turn: &Turn<'_>, logical_id: &str, tag: String) -> (String, Destination) {
    let (flags, own) = (&turn.expander.options.stores, &turn.expander.source.stores);
    let for_function = own.repositories.get(turn.address_of(logical_id).as_str());
    let (repository, kind) = match flags.repository.as_ref().or(for_function).or(own.repository.as_ref()) {
        Some(named) => (named.as_str(), StoreKind::Named),
        None => (DEFAULT_REPOSITORY, StoreKind::Own),
    };
    let Environment { account, region } = turn.expander.source.key.environment();
    let (registry, name) = match repository.split_once('/').filter(|(host, _)| host.contains(".dkr.ecr")) {
        Some((registry, name)) => (registry.to_owned(), name),
        None => (format!("{account}.dkr.ecr.{region}.{}", region.partition().url_suffix), repository),
    };
    let owner = registry.split('.').next().filter(|owner| *owner != account.as_str()).map(str::to_owned);
    let uri = format!("{registry}/{name}:{tag}");
    (uri, Destination { registry: owner, ..Destination::new(name.to_owned(), tag, &region, kind) })
}
