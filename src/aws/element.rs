//! An XML reply as a tree, for one whose lists hold lists.

use roxmltree::{Document, Node};

use super::{CallError, Fault};

#[derive(Clone, Debug)]
pub struct Element {
    name: String,
    text: Option<String>,
    children: Vec<Element>,
}

impl Element {
    /// The root.
    pub fn parse(xml: &str) -> Result<Self, CallError> {
        let unreadable = |_| CallError::new(Fault::Unanswered, "the reply from AWS is not XML");
        Ok(Self::of(Document::parse(xml).map_err(unreadable)?.root_element()))
    }

    fn of(node: Node<'_, '_>) -> Self {
        let children = node.children().filter(Node::is_element).map(Self::of).collect();
        Self { name: node.tag_name().name().to_owned(), text: node.text().map(str::to_owned), children }
    }

    pub fn child(&self, name: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.name == name)
    }

    /// `None` if the field is absent or empty.
    pub fn text(&self, field: &str) -> Option<&str> {
        self.child(field)?.text.as_deref()
    }

    pub fn items(&self, list: &str) -> &[Self] {
        self.child(list).map_or(&[], |list| &list.children)
    }

    pub fn texts<'a>(&'a self, list: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.items(list).iter().filter_map(|item| item.text.as_deref())
    }
}
