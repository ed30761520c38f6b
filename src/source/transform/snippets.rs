//! `Fn::Transform`, which acts on the map that it is in, and `AWS::Include`.

use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;

use super::{INCLUDE, Turn, macros, transform_name};
use crate::aws::lookup;
use crate::error::{Error, ErrorKind, Result};
use crate::template::{Entry, Node, Template};

const FUNCTION: &str = "Fn::Transform";
/// In one template. It ends a file that includes itself.
const MOST_CALLS: usize = 1_000;

/// The way from the root to a node: the position of an item or an entry at each level.
type Way = Vec<usize>;

pub fn has_any(root: &Node) -> bool {
    innermost(root).is_some()
}

/// From the inside out, and otherwise in the order of the text.
pub async fn expand(turn: &Turn<'_>, mut template: Template) -> Result<Template> {
    for calls in 0.. {
        let Some((mut way, holder)) = innermost(template.root()).map(|(way, holder)| (way, holder.clone())) else {
            break;
        };
        if calls == MOST_CALLS {
            let message = format!("the template takes more than {MOST_CALLS} transforms");
            return Err(template.mistake(holder.span, message).help("look for a file that includes itself"));
        }
        way.reverse();
        let result = apply_first(turn, &mut template, &holder, &way).await?;
        template = template.with_root(replaced(template.root(), &way, result))?;
    }
    Ok(template)
}

/// The first map with a call that this module can make, and the way there, backwards.
fn innermost(node: &Node) -> Option<(Way, &Node)> {
    let children = node.entries().iter().map(|entry| &entry.value).chain(node.as_list().unwrap_or_default());
    let inside = children.enumerate().find_map(|(position, child)| {
        let (mut way, holder) = innermost(child)?;
        way.push(position);
        Some((way, holder))
    });
    let can_run = |call: &Node| transform_name(call).is_some_and(|name| name == INCLUDE || macros::is_users(name));
    inside.or_else(|| node.get(FUNCTION)?.one_or_many().first().is_some_and(can_run).then(|| (Way::new(), node)))
}

fn replaced(node: &Node, way: &[usize], with: Node) -> Node {
    let Some((step, rest)) = way.split_first() else { return with };
    let mut position = 0..;
    let Ok(changed) = node.try_map_children(|child| {
        let is_on_the_way = position.next() == Some(*step);
        Ok::<_, Infallible>(if is_on_the_way { replaced(child, rest, with.clone()) } else { child.clone() })
    });
    changed
}

/// `Fn::Transform` may list several. The rest stay for later turns.
async fn apply_first(turn: &Turn<'_>, template: &mut Template, holder: &Node, way: &[usize]) -> Result<Node> {
    let calls = holder.get(FUNCTION).map(Node::one_or_many).unwrap_or_default();
    let Some((call, later)) = calls.split_first() else { return Ok(holder.without(FUNCTION)) };
    let result = if transform_name(call) == Some(INCLUDE) {
        match read_snippet(turn, template, call).await? {
            Some(snippet) => Some(merge(template, holder, snippet)?),
            None => None,
        }
    } else {
        macros::run(turn, template, call, &holder.without(FUNCTION)).await?
    };
    let result = result.unwrap_or_else(|| left_out(holder, way));
    match (later, result.as_map()) {
        ([], _) => Ok(result),
        ([next, ..], None) => {
            Err(template.mistake(next.span, format!("this transform needs a map, but gets {}", result.kind())))
        }
        _ => Ok(result.with(FUNCTION, Node::list(later.iter().cloned(), call.span))),
    }
}

/// What stands for the result of a transform that cannot run. Inside a resource's properties or an
/// output it may have been a whole value.
fn left_out(holder: &Node, way: &[usize]) -> Node {
    const PROPERTIES_LEVEL: usize = 3;
    let rest = holder.without(FUNCTION);
    if rest.entries().is_empty() && way.len() >= PROPERTIES_LEVEL {
        // The one value that is unknown offline, and depends on no resource.
        return Node::call("Ref", Node::text("AWS::StackId", holder.span));
    }
    rest
}

/// For `AWS::Include` in the `Transform` section.
pub async fn include_at_top(turn: &Turn<'_>, mut template: Template, call: &Node) -> Result<Template> {
    let Some(snippet) = read_snippet(turn, &mut template, call).await? else { return Ok(template) };
    let holder = template.root().with(FUNCTION, call.clone());
    let root = merge(&mut template, &holder, snippet)?;
    expand(turn, template.with_root(root)?).await
}

/// `None` if it is in S3 and there is no account.
async fn read_snippet(turn: &Turn<'_>, template: &mut Template, call: &Node) -> Result<Option<Node>> {
    let expander = turn.expander;
    let written = call.at(&["Parameters", "Location"]);
    let written =
        written.ok_or_else(|| template.mistake(call.span, format!("{INCLUDE} needs a Location in its Parameters")))?;
    let location = turn.write_out(template, written)?;
    let Some(location) = location.spelling() else {
        if expander.assumes_parameters() {
            expander.go_without("an include whose Location is not known", template, written.span);
            return Ok(None);
        }
        let unknown =
            template.mistake(written.span, "the Location of an include must be known before the deploy starts");
        return Err(unknown.help("make it of text, mappings and parameters that have a value and are not NoEcho"));
    };
    let snippet = if location.contains("://") {
        expander.allow_reading(location);
        let Some(session) = expander.host.session() else {
            expander.go_without(&format!("the include {location}"), template, written.span);
            return Ok(None);
        };
        let bytes = lookup::template_at(session, location).await;
        bytes.and_then(|bytes| template.parse_part(location, &bytes))
    } else {
        let not_local = || format!("{location} is a path, but the template that names it is not a local file");
        let folder = template.folder_of(written.span).ok_or_else(|| template.mistake(written.span, not_local()))?;
        let path = folder.join(location).components().collect::<PathBuf>();
        expander.source.expansion.note_input(&path);
        template.read_part(&path)
    };
    snippet.map(Some).map_err(|error| Error { kind: ErrorKind::BadInput, ..template.blame(written.span, error) })
}

/// Puts the snippet's entries where the call stands. As within one file, the last of two keys wins.
fn merge(template: &mut Template, holder: &Node, snippet: Node) -> Result<Node> {
    if holder.entries().len() == 1 {
        return Ok(snippet);
    }
    let Some(included) = snippet.as_map() else {
        let message = format!("an include beside other keys must hold a map, but holds {}", snippet.kind());
        return Err(template.mistake(holder.entry(FUNCTION).map_or(holder.span, |call| call.key_span), message));
    };
    let mut merged = IndexMap::<Arc<str>, Entry>::new();
    for own in holder.entries() {
        for entry in if &*own.key == FUNCTION { included } else { std::slice::from_ref(own) } {
            if let Some(earlier) = merged.insert(Arc::clone(&entry.key), entry.clone()) {
                template.note_repeated_key(&entry.key, earlier.key_span, entry.key_span);
            }
        }
    }
    Ok(Node::map(merged.into_values(), holder.span))
}
