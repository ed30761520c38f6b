//! YAML as CloudFormation reads it, with the aliases and merge keys that its tools expand first.

use std::cell::Cell;
use std::collections::HashMap;
use std::str::Chars;
use std::sync::Arc;

use saphyr_parser::{BufferedInput, Event, Marker, Parser, ScalarStyle, ScanError, Tag};

use super::Flaw;
use super::builder::{Builder, too_deep};
use crate::files::{REMOVE_FENCE, USE_PLAIN_SPACES};
use crate::template::limits::{self, Size};
use crate::template::tree::{Content, Entry, Node, Scalar, Span};
use crate::value::Numeral;

/// Text copied from a web page has these for spaces. YAML takes them for letters.
const NO_BREAK_SPACE: char = '\u{a0}';

pub fn parse(text: &str) -> Result<(Node, Builder), Flaw> {
    let lookahead = Cell::new(0);
    let mut reader = Reader {
        parser: Parser::new_from_iter(Metered { characters: text.chars(), lookahead: &lookahead }),
        lookahead: &lookahead,
        offsets: Offsets { text, is_ascii: text.is_ascii(), characters: 0, bytes: 0 },
        anchors: HashMap::new(),
        builder: Builder::default(),
    };
    let mut root = Node { span: Span::default(), content: Content::Null };
    loop {
        match reader.next()? {
            (Event::StreamEnd, _) => return Ok((root, reader.builder)),
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
            (event, span) => match reader.node(event, span, 0)? {
                document if document.is_null() => {}
                document if root.is_null() => root = document,
                _ => {
                    let flaw = Flaw::new(span, "holds more than one YAML document");
                    return Err(flaw.help("keep one document a file: a line of `---` starts another"));
                }
            },
        }
    }
}

struct Reader<'a> {
    parser: Parser<'a, BufferedInput<Metered<'a>>>,
    lookahead: &'a Cell<usize>,
    offsets: Offsets<'a>,
    anchors: HashMap<usize, Node>,
    builder: Builder,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Span), Flaw> {
        let event = self.parser.next_event();
        if self.lookahead.take() > limits::YAML_LOOKAHEAD {
            let flaw = Flaw::new(Span::default(), "has a YAML value with over a million punctuation marks");
            return Err(flaw.help("write so large a list or map in block style, or the whole file as JSON"));
        }
        match event {
            Some(Ok((event, span))) => Ok((event, (self.offsets.of(span.start)..self.offsets.of(span.end)).into())),
            Some(Err(error)) => Err(self.explain(&error)),
            None => Ok((Event::StreamEnd, Span::default())),
        }
    }

    fn explain(&mut self, error: &ScanError) -> Flaw {
        let offset = self.offsets.of(*error.marker());
        let span = Span::from(offset..offset + 1);
        if error.info().contains("recursion limit") {
            return too_deep(span);
        }
        let flaw = Flaw::new(span, format!("is not valid YAML: {}", error.info()));
        let line = self.offsets.text.lines().nth(error.marker().line().saturating_sub(1)).unwrap_or_default();
        let words: Vec<&str> = line.split_whitespace().collect();
        if line.trim_start_matches(' ').starts_with('\t') {
            flaw.help("indent with spaces: YAML does not allow tabs there")
        } else if words.windows(2).any(|pair| pair.iter().all(|word| word.starts_with('!'))) {
            flaw.help("a value takes one tag: write the outer function in full, as in `Fn::Base64: !Sub ...`")
        } else if error.info().contains("anchor") || error.info().contains("alias") {
            flaw.help("put text that starts with * or & in quotes")
        } else if line.starts_with("```") {
            flaw.help(REMOVE_FENCE)
        } else if let Some(space) = misplaced_no_break_space(self.offsets.text, offset) {
            Flaw::new(space, "has a no-break space where YAML needs a plain one").help(USE_PLAIN_SPACES)
        } else {
            flaw
        }
    }

    fn node(&mut self, event: Event<'a>, span: Span, level: usize) -> Result<Node, Flaw> {
        let (anchor, tag) = match &event {
            Event::Scalar(_, _, anchor, tag) | Event::SequenceStart(anchor, tag) | Event::MappingStart(anchor, tag) => {
                (*anchor, tag.as_deref().map(|tag| Tagged::of(tag, span)).transpose()?)
            }
            Event::Alias(anchor) => return self.alias(*anchor, span, level),
            _ => return Err(Flaw::new(span, "is not valid YAML: a value is missing")),
        };
        let level = if matches!(tag, Some(Tagged::Function(_))) { self.builder.descend(level, span)? } else { level };
        let content = match event {
            Event::Scalar(text, style, ..) => {
                self.builder.count(Size::of_text(&text), span)?;
                let is_typed = tag.as_ref().map_or(style == ScalarStyle::Plain, |tag| *tag == Tagged::Typed);
                if is_typed { typed(&text) } else { Content::Scalar(Scalar::Text, text.into()) }
            }
            Event::SequenceStart(..) => self.sequence(span, level)?,
            _ => self.mapping(span, level)?,
        };
        let mut node = Node { span, content };
        if let Some(Tagged::Function(key)) = tag {
            node = Node { span, content: Content::Map([Entry { key, key_span: span, value: node }].into()) };
        }
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn alias(&mut self, anchor: usize, span: Span, level: usize) -> Result<Node, Flaw> {
        let node = self.anchors.get(&anchor).ok_or_else(|| Flaw::new(span, "has an alias inside its own anchor"))?;
        self.builder.count_again(node, level, span)?;
        Ok(node.clone())
    }

    fn sequence(&mut self, span: Span, level: usize) -> Result<Content, Flaw> {
        let level = self.builder.descend(level, span)?;
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd, _) => return Ok(Content::List(items.into())),
                (event, span) => items.push(self.node(event, span, level)?),
            }
        }
    }

    fn mapping(&mut self, span: Span, level: usize) -> Result<Content, Flaw> {
        let level = self.builder.descend(level, span)?;
        let (mut entries, mut merged) = (Vec::new(), Vec::new());
        loop {
            let (event, key_span) = self.next()?;
            let is_merge = matches!(&event, Event::Scalar(text, ScalarStyle::Plain, ..) if text == "<<");
            let key = match event {
                Event::MappingEnd => return Ok(self.builder.map(entries, merged)),
                Event::Scalar(text, ScalarStyle::Plain, ..) if text.starts_with(NO_BREAK_SPACE) => {
                    return Err(Flaw::new(key_span, "is indented with no-break spaces").help(USE_PLAIN_SPACES));
                }
                Event::Scalar(text, _, 0, None) => text.into(),
                other => self.unusual_key(other, key_span, level)?,
            };
            self.builder.size.bytes += key.len();
            let (event, span) = self.next()?;
            let value = self.node(event, span, level)?;
            if !is_merge {
                entries.push(Entry { key, key_span, value });
                continue;
            }
            for source in value.one_or_many() {
                let not_a_map = || Flaw::new(key_span, "has a merge key whose value is not a map or a list of maps");
                merged.extend_from_slice(source.as_map().ok_or_else(not_a_map)?);
            }
        }
    }

    fn unusual_key(&mut self, event: Event<'a>, span: Span, level: usize) -> Result<Arc<str>, Flaw> {
        match self.node(event, span, level)?.content {
            Content::Scalar(_, text) => Ok(text),
            _ => Err(Flaw::new(span, "has a key that is not text")
                .help("put text that starts with {{, such as a dynamic reference, in quotes")),
        }
    }
}

/// One after a key's colon makes the parser fail on that line or the next.
fn misplaced_no_break_space(text: &str, failure: usize) -> Option<Span> {
    let before = text.get(..failure)?;
    let colon = before.rfind(&format!(":{NO_BREAK_SPACE}"))?;
    let is_near = before.get(colon..)?.lines().filter(|line| !line.trim().is_empty()).count() <= 2;
    is_near.then(|| (colon + 1..colon + 1 + NO_BREAK_SPACE.len_utf8()).into())
}

/// The parser keeps every token of a `[...]` or `{...}` until it ends, at hundreds of bytes each.
/// This ends its input once it has read too far ahead of its last event.
struct Metered<'a> {
    characters: Chars<'a>,
    lookahead: &'a Cell<usize>,
}

impl Iterator for Metered<'_> {
    type Item = char;

    fn next(&mut self) -> Option<char> {
        let character = self.characters.next()?;
        self.lookahead.update(|marks| marks + usize::from(character.is_ascii_punctuation()));
        (self.lookahead.get() <= limits::YAML_LOOKAHEAD).then_some(character)
    }
}

#[derive(PartialEq)]
enum Tagged {
    /// A short form, with the key that it stands for.
    Function(Arc<str>),
    Text,
    Typed,
}

impl Tagged {
    fn of(tag: &Tag, span: Span) -> Result<Self, Flaw> {
        match (tag.handle.as_str(), tag.suffix.as_str()) {
            ("!", name @ ("Ref" | "Condition")) => Ok(Self::Function(name.into())),
            ("!", name) => Ok(Self::Function(format!("Fn::{name}").into())),
            ("", "!") => Ok(Self::Text),
            (_, "str") if tag.is_yaml_core_schema() => Ok(Self::Text),
            (_, "int" | "float" | "bool" | "null" | "map" | "seq") if tag.is_yaml_core_schema() => Ok(Self::Typed),
            _ => Err(Flaw::new(span, "has a YAML tag that templates do not support")
                .help("a function's short form has one exclamation mark, as in !Ref")),
        }
    }
}

/// YAML 1.1's booleans, but only JSON's numbers: dates and ids with a leading zero stay text.
fn typed(text: &str) -> Content {
    let scalar = match text {
        "" | "~" | "null" | "Null" | "NULL" => return Content::Null,
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Scalar::Bool(true),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Scalar::Bool(false),
        _ if text.starts_with(|c: char| c.is_ascii_digit() || c == '-') && Numeral::parse(text).is_some() => {
            Scalar::Number
        }
        _ => Scalar::Text,
    };
    Content::Scalar(scalar, text.into())
}

/// Turns the parser's positions, which count characters, into bytes. Each is near the one before.
struct Offsets<'a> {
    text: &'a str,
    is_ascii: bool,
    characters: usize,
    bytes: usize,
}

impl Offsets<'_> {
    fn of(&mut self, marker: Marker) -> usize {
        let wanted = marker.index();
        if self.is_ascii {
            return wanted;
        }
        let (before, after) = self.text.split_at_checked(self.bytes).unwrap_or_default();
        for character in after.chars().take(wanted.saturating_sub(self.characters)) {
            (self.characters, self.bytes) = (self.characters + 1, self.bytes + character.len_utf8());
        }
        for character in before.chars().rev().take(self.characters.saturating_sub(wanted)) {
            (self.characters, self.bytes) = (self.characters - 1, self.bytes - character.len_utf8());
        }
        self.bytes
    }
}
