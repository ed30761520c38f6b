//! Picking values out of the replies to query calls.

use std::collections::BTreeMap;

use roxmltree::{Document, Node};

use super::{CallError, Fault};

/// The text of an element's children, by their names.
pub type Record = BTreeMap<String, String>;

/// The text of the first element called `name`.
pub fn text(xml: &str, name: &str) -> Option<String> {
    let document = Document::parse(xml).ok()?;
    document.descendants().find(|node| node.has_tag_name(name))?.text().map(str::to_owned)
}

/// The items of every list called `list`.
pub fn records(xml: &str, list: &str) -> Result<Vec<Record>, CallError> {
    let document =
        Document::parse(xml).map_err(|_| CallError::new(Fault::Unanswered, "the reply from AWS is not XML"))?;
    let lists = document.descendants().filter(|node| node.has_tag_name(list));
    Ok(lists.flat_map(|list| list.children()).filter(Node::is_element).map(record).collect())
}

/// Nested fields are taken in too, under their own names.
fn record(item: Node<'_, '_>) -> Record {
    let nested = item.descendants().skip(1).filter(|field| field.parent() != Some(item));
    let fields = nested.chain(item.children()).filter(Node::is_element);
    fields.filter_map(|field| Some((field.tag_name().name().to_owned(), field.text()?.to_owned()))).collect()
}
