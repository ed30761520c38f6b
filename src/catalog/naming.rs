//! Names for resources that a template leaves unnamed: `<stack>-<logicalId>-<random>`.
//!
//! Left to itself, a Cloud Control handler invents a name that says nothing about its owner.

use fancy_regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::tables::names::{self, Alphabet};
use super::{Kind, PropertyPath, Route, Schema, bundled};
use crate::names::{Address, StackName};
use crate::value::{Json, Value};

/// Where a schema states no limit, this one suits nearly every service.
const USUAL_LENGTH: usize = 63;
/// Limits that patterns tend to hold, tried in turn.
const SHORTER_LENGTHS: [usize; 6] = [USUAL_LENGTH, 48, 40, 32, 28, 20];
const LONGEST_LENGTH: usize = 255;
const RANDOM_LENGTH: usize = 12;
const FIFO_SUFFIX: &str = ".fifo";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct GeneratedName {
    pub property: String,
    pub name: String,
}

impl GeneratedName {
    /// A name that the template gives wins.
    pub fn apply(&self, mut properties: Value) -> Value {
        if let Value::Map(entries) = &mut properties {
            entries.entry(self.property.clone()).or_insert_with(|| self.name.as_str().into());
        }
        properties
    }
}

#[derive(Debug)]
pub(super) struct NameRule {
    property: String,
    length: usize,
    alphabet: Alphabet,
}

impl Schema {
    /// `None` if the resource is named already, or its type has no name to give.
    pub fn generate_name(&self, stack: &StackName, address: &Address, properties: &Value) -> Option<GeneratedName> {
        let rule = self.name_rule().filter(|rule| properties.get(&rule.property).is_none())?;
        if self.entries(names::NAMED_BY).any(|property| properties.get(property).is_some()) {
            return None;
        }
        let fifo = self.entry(names::FIFO_FLAGS).and_then(|flag| properties.get(flag)?.as_text());
        let suffix = if fifo.is_some_and(|flag| flag.eq_ignore_ascii_case("true")) { FIFO_SUFFIX } else { "" };

        let lowercase = stack.as_str().to_lowercase();
        let reserved = self.entry(names::RESERVED_PREFIXES).copied().unwrap_or_default();
        let escape = if reserved.iter().any(|prefix| format!("{lowercase}-").starts_with(prefix)) { "x" } else { "" };

        let random: String = std::iter::repeat_with(|| fastrand::digit(36)).take(RANDOM_LENGTH).collect();
        let is_without_stack = names::WITHOUT_STACK.contains(&self.short_name());
        let owner = if is_without_stack { String::new() } else { format!("{escape}{stack}") };
        let parts = [&owner, address.logical_id(), &random.to_uppercase()];
        let name = compose(parts, rule.length.saturating_sub(suffix.len()), rule.alphabet) + suffix;
        Some(GeneratedName { property: rule.property.clone(), name })
    }

    /// The create-only property that holds the resource's own name, as opposed to its parent's.
    pub fn name_property(&self) -> Option<&str> {
        let (root, noun) = (self.root(), self.noun().to_lowercase());
        let is_own = |property: &str| {
            let subject = property.strip_suffix("Name").or_else(|| property.strip_suffix("Identifier"));
            property == "Name" || subject.is_some_and(|word| !word.is_empty() && noun.ends_with(&word.to_lowercase()))
        };
        let candidates = self.create_only().iter().filter(|path| path.segments().len() == 1 && is_own(path.name()));
        let candidates = candidates
            .filter(|path| !self.is_read_only(path) && root.property(path.name()).kinds().contains(&Kind::String));
        candidates.max_by_key(|path| path.name().len()).map(PropertyPath::name)
    }

    /// Whether the service is known to store this property in lower case.
    pub fn lowercases(&self, property: &str) -> bool {
        self.entry(names::RULES).is_some_and(|(name, _, alphabet)| *name == property && alphabet.is_lowercase())
    }

    fn name_rule(&self) -> Option<&NameRule> {
        let choose = || match self.entry(names::RULES) {
            _ if self.route() != Route::CloudControl || names::NEVER.contains(&self.short_name()) => None,
            Some(&(property, length, alphabet)) => Some(NameRule { property: property.to_owned(), length, alphabet })
                .filter(|_| self.root().property(property).is_defined()),
            None => self.infer_name_rule(),
        };
        self.name_rule.get_or_init(choose).as_ref()
    }

    fn infer_name_rule(&self) -> Option<NameRule> {
        let property = self.name_property().filter(|name| !self.root().required().contains(name))?;
        let node = self.root().property(property);
        if node.keyword("enum").is_some() || node.keyword("default").is_some() {
            return None;
        }
        // The bundled schema has limits from the service's API, which `DescribeType` leaves out.
        let snapshot = bundled(self.type_name());
        let nodes = [Some(node), snapshot.as_ref().map(|schema| schema.root().property(property))];
        let stated = |keyword| nodes.iter().flatten().filter_map(move |node| node.keyword(keyword));
        let lengths = stated("maxLength").filter_map(|length| usize::try_from(length.as_u64()?).ok());
        let limit = lengths.min().unwrap_or(USUAL_LENGTH).min(LONGEST_LENGTH);
        let patterns = stated("pattern").filter_map(Json::as_str);
        let patterns: Vec<Regex> =
            patterns.filter_map(|pattern| Regex::new(&format!("^(?:{pattern})$")).ok()).collect();

        let (long, random) = ("Aa1".repeat(LONGEST_LENGTH), "A1".repeat(RANDOM_LENGTH / 2));
        let fits = |length, alphabet| {
            let sample = compose([&long, &long, &random], length, alphabet);
            patterns.iter().all(|pattern| pattern.is_match(&sample).unwrap_or(false))
        };
        let lengths = [limit].into_iter().chain(SHORTER_LENGTHS.into_iter().filter(|length| *length < limit));
        let mut forms = lengths.flat_map(|length| Alphabet::ALL.map(|alphabet| (length, alphabet)));
        let (length, alphabet) = forms.find(|(length, alphabet)| fits(*length, *alphabet))?;
        Some(NameRule { property: property.to_owned(), length, alphabet })
    }
}

/// The stack's name and the logical id share the room that the random part leaves.
fn compose([stack, logical_id, random]: [&str; 3], length: usize, alphabet: Alphabet) -> String {
    let random = shorten(random, (length * 2 / 5).max(4));
    let room = length.saturating_sub(random.len() + 2 * alphabet.separator().len());
    let stack = shorten(stack, room.saturating_sub(logical_id.len()).max(room.div_ceil(2)));
    let logical_id = shorten(logical_id, room.saturating_sub(stack.len()));
    // Several services refuse two hyphens in a row.
    let pieces =
        [stack, logical_id, random].into_iter().flat_map(|part| part.split(|c: char| !c.is_ascii_alphanumeric()));
    let name = pieces.filter(|piece| !piece.is_empty()).collect::<Vec<_>>().join(alphabet.separator());
    if alphabet.is_lowercase() { name.to_lowercase() } else { name }
}

fn shorten(text: &str, length: usize) -> &str {
    text.get(..text.floor_char_boundary(length)).unwrap_or_default()
}
