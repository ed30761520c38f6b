//! JSON. serde_json gives no positions, and a YAML parser refuses some valid JSON, such as
//! surrogate pairs.

use std::sync::Arc;

use super::Flaw;
use super::builder::Builder;
use crate::template::limits::Size;
use crate::template::tree::{Content, Entry, Node, Scalar, Span};
use crate::value::Numeral;

pub fn parse(text: &str) -> Result<(Node, Builder), Flaw> {
    let mut reader = Reader { text, position: 0, builder: Builder::default() };
    let root = reader.node(0)?;
    match reader.peek() {
        None => Ok((root, reader.builder)),
        Some(_) => Err(reader.expected("the end of the file")),
    }
}

struct Reader<'a> {
    text: &'a str,
    position: usize,
    builder: Builder,
}

impl<'a> Reader<'a> {
    fn rest(&self) -> &'a str {
        self.text.get(self.position..).unwrap_or_default()
    }

    /// Moves to the next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        self.position += self.rest().bytes().take_while(u8::is_ascii_whitespace).count();
        self.rest().bytes().next()
    }

    fn take(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.position += usize::from(found);
        found
    }

    fn here(&self) -> Span {
        (self.position..self.position + 1).into()
    }

    fn expected(&self, what: &str) -> Flaw {
        let cause = if self.rest().is_empty() { "it ends too soon; " } else { "" };
        Flaw::new(self.here(), format!("is not valid JSON: {cause}expected {what}"))
    }

    fn node(&mut self, level: usize) -> Result<Node, Flaw> {
        let first = self.peek();
        let start = self.position;
        let content = match first {
            Some(b'{') => self.object(level)?,
            Some(b'[') => self.array(level)?,
            Some(b'"') => Content::Scalar(Scalar::Text, self.string()?),
            _ => self.word()?,
        };
        let node = Node { span: (start..self.position).into(), content };
        if !matches!(first, Some(b'{' | b'[')) {
            self.builder.count(Size::of_text(node.spelling().unwrap_or_default()), node.span)?;
        }
        Ok(node)
    }

    fn object(&mut self, level: usize) -> Result<Content, Flaw> {
        let level = self.builder.descend(level, self.here())?;
        let entries = self.separated(b'}', |reader| {
            if reader.peek() != Some(b'"') {
                return Err(reader.expected("a key in double quotes"));
            }
            let start = reader.position;
            let key = reader.string()?;
            let key_span = (start..reader.position).into();
            reader.builder.size.bytes += key.len();
            if !reader.take(b':') {
                return Err(reader.expected("a colon"));
            }
            Ok(Entry { key, key_span, value: reader.node(level)? })
        })?;
        Ok(self.builder.map(entries, Vec::new()))
    }

    fn array(&mut self, level: usize) -> Result<Content, Flaw> {
        let level = self.builder.descend(level, self.here())?;
        Ok(Content::List(self.separated(b']', |reader| reader.node(level))?.into()))
    }

    /// The items between the opening bracket, which comes next, and `closing`.
    fn separated<T>(&mut self, closing: u8, item: impl Fn(&mut Self) -> Result<T, Flaw>) -> Result<Vec<T>, Flaw> {
        self.position += 1;
        let mut items = Vec::new();
        while !self.take(closing) {
            if !items.is_empty() && !self.take(b',') {
                return Err(self.expected(&format!("a comma or {}", char::from(closing))));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn string(&mut self) -> Result<Arc<str>, Flaw> {
        let mut strings = serde_json::Deserializer::from_str(self.rest()).into_iter::<String>();
        let Some(Ok(text)) = strings.next() else {
            return Err(self.expected("a string that closes on its line and has only valid escapes"));
        };
        self.position += strings.byte_offset();
        Ok(text.into())
    }

    fn word(&mut self) -> Result<Content, Flaw> {
        let word = self.rest().split(|c: char| !c.is_ascii_alphanumeric() && !"+-.".contains(c)).next();
        let word = word.unwrap_or_default();
        let content = match word {
            "null" => Content::Null,
            "true" | "false" => Content::Scalar(Scalar::Bool(word == "true"), word.into()),
            _ if Numeral::parse(word).is_some() => Content::Scalar(Scalar::Number, word.into()),
            _ => return Err(self.expected("a value")),
        };
        self.position += word.len();
        Ok(content)
    }
}
