//! `AWS::Serverless::Application`, which SAM makes a nested stack of.
//!
//! The repository's links are signed and new each time. So the translator is given an address that
//! stays the same, and the link is asked for only when the compiler wants that template.

use std::collections::BTreeSet;

use serde_json::json;

use super::{resources_of, sam_type};
use crate::aws::fetch::{application_link, signed_link};
use crate::error::Result;
use crate::source::transform::{Expander, Turn};
use crate::template::{Entry, Node, Template};

/// Followed by `VERSION/APPLICATION`.
const IN_REPOSITORY: &str = "serverlessrepo://";
const STAND_IN: &str = "stand-in://";

/// Gives each application a `Location` that is text.
pub fn locate(turn: &Turn<'_>, template: &Template) -> Result<Template> {
    let mut resources = Vec::new();
    for resource in resources_of(template) {
        let properties = resource.value.get("Properties").filter(|_| sam_type(resource) == Some("Application"));
        resources.push(match properties {
            Some(written) => {
                resource.holding(resource.value.with("Properties", located(turn, template, resource, written)?))
            }
            None => resource.clone(),
        });
    }
    let span = template.root().get("Resources").map(|section| section.span).unwrap_or_default();
    template.with_root(template.root().with("Resources", Node::map(resources, span)))
}

fn located(turn: &Turn<'_>, template: &Template, resource: &Entry, properties: &Node) -> Result<Node> {
    let expander = turn.expander;
    let Some(written) = properties.get("Location") else { return Ok(properties.clone()) };
    let location = turn.write_out(template, written)?;
    let part = |name| location.get(name).and_then(Node::spelling);
    let url = match (location.spelling(), part("ApplicationId").zip(part("SemanticVersion"))) {
        (Some(path), _) if !path.contains("://") => return Ok(properties.with("Location", location)),
        (Some(url), _) => {
            expander.allow_reading(url);
            Some(url.to_owned())
        }
        (None, Some((application, version))) => {
            for action in ["serverlessrepo:CreateCloudFormationTemplate", "serverlessrepo:GetCloudFormationTemplate"] {
                expander.source.expansion.note_permission(action, application.to_owned());
            }
            // The application's code is in a bucket of AWS's, which Lambda reads as the caller.
            expander.allow_reading("s3://awsserverlessrepo-changesets-*");
            Some(format!("{IN_REPOSITORY}{version}/{application}"))
        }
        (None, None) => None,
    };
    let url = match url {
        Some(url) if expander.host.session().is_some() => url,
        None if !expander.assumes_parameters() => {
            let message = "a Location is a path, a URL, or an ApplicationId with a SemanticVersion";
            return Err(template.mistake(written.span, message).help("it must be known before the deploy starts"));
        }
        _ => {
            let address = turn.address_of(&resource.key);
            expander.go_without(&format!("the template of application {address}"), template, written.span);
            let url = format!("{STAND_IN}{address}");
            expander.source.expansion.note_stand_in(url.clone(), stand_in(template, resource)?);
            url
        }
    };
    Ok(properties.with("Location", Node::text(&url, written.span)))
}

/// Adds to the nested stack of a repository's application the tags that SAM would, and lets no template set.
pub fn tagged(resource: Node) -> Node {
    let with_tags = || {
        let properties = resource.get("Properties")?;
        let url = properties.get("TemplateURL")?;
        let (version, application) = in_repository(url.spelling()?)?;
        let text = |key, text| Entry::new(key, Node::text(text, url.span));
        let own = [("serverlessrepo:applicationId", application), ("serverlessrepo:semanticVersion", version)];
        let own = own.map(|(key, value)| Node::map([text("Key", key), text("Value", value)], url.span));
        let tags = Node::list(properties.get("Tags")?.as_list()?.iter().cloned().chain(own), url.span);
        Some(resource.with("Properties", properties.with("Tags", tags)))
    };
    with_tags().unwrap_or(resource)
}

/// The version and the application.
fn in_repository(url: &str) -> Option<(&str, &str)> {
    url.strip_prefix(IN_REPOSITORY)?.split_once('/')
}

/// An empty stack that takes what the application is given, and has the outputs that are read of it.
fn stand_in(template: &Template, application: &Entry) -> Result<Template> {
    let (id, text) = (&application.key, template.root().to_json().to_string());
    let openings = [format!("${{{id}.Outputs."), format!("\"{id}\",\"Outputs.")];
    let reads = openings.iter().flat_map(|opening| text.split(opening.as_str()).skip(1));
    let read: BTreeSet<&str> =
        reads.filter_map(|rest| rest.split(|c: char| !c.is_ascii_alphanumeric()).next()).collect();
    let outputs = read.into_iter().map(|name| (name, json!({"Value": format!("simulated-{id}-{name}")})));
    let given = application.value.at(&["Properties", "Parameters"]).map(Node::entries).unwrap_or_default();
    let parameters = given.iter().map(|parameter| (&*parameter.key, json!({"Type": "String", "Default": ""})));
    let empty = json!({
        "Parameters": parameters.collect::<serde_json::Value>(),
        "Resources": {},
        "Outputs": outputs.collect::<serde_json::Value>(),
    });
    Template::parse(&format!("application {id}"), empty.to_string().as_bytes())
}

/// `None` for a URL that names a plain object in S3.
pub async fn fetch(expander: &Expander<'_>, url: &str) -> Option<Result<Template>> {
    if url.starts_with(STAND_IN) {
        return expander.source.expansion.stand_in(url).map(Ok);
    }
    let session = expander.host.session()?;
    let (name, link) = match in_repository(url) {
        Some((version, application)) => {
            (format!("{application} {version}"), application_link(session, application, version).await)
        }
        None => {
            let (object, _) = url.split_once('?').filter(|(_, query)| query.contains("Signature="))?;
            (object.to_owned(), Ok(url.to_owned()))
        }
    };
    let download = async { Template::parse(&name, &signed_link(session, &link?, &name).await?) };
    Some(download.await)
}
