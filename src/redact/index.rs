//! Finds any of many texts in a message. Adding one rebuilds nothing, since a run learns secrets
//! between one message and the next.

use std::collections::{BTreeSet, HashSet};
use std::ops::Bound::{Included, Unbounded};

/// A longer text is kept as overlapping blocks, which bounds the work at each position of a message.
const BLOCK: usize = 256;
const OVERLAP: usize = 32;
/// Most positions are ruled out by this many bytes.
const OPENING: usize = 4;

/// Its keys and the messages that it is asked about are both [folded](fold).
#[derive(Default)]
pub struct Index {
    keys: BTreeSet<Vec<u8>>,
    openings: HashSet<Vec<u8>>,
    opening_lengths: BTreeSet<usize>,
}

/// Services change a value's case, put it on one line, and write a space as `+`.
pub fn fold(text: &[u8]) -> Vec<u8> {
    let fold = |byte: &u8| if byte.is_ascii_whitespace() || *byte == b'+' { b' ' } else { byte.to_ascii_lowercase() };
    text.iter().map(fold).collect()
}

impl Index {
    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    pub fn insert(&mut self, text: &str) {
        let text = fold(text.as_bytes());
        let blocks = text.windows(BLOCK).step_by(BLOCK - OVERLAP).chain(text.rchunks(BLOCK).next());
        for block in blocks {
            let opening = start_of(block, OPENING);
            self.opening_lengths.insert(opening.len());
            self.openings.insert(opening.to_vec());
            self.keys.insert(block.to_vec());
        }
    }

    /// False only if no key starts as `text` does.
    pub fn may_start(&self, text: &[u8]) -> bool {
        self.opening_lengths.iter().any(|length| self.openings.contains(start_of(text, *length)))
    }

    /// The lengths of the keys that `text` starts with, longest first.
    pub fn keys_at<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = usize> + 'a {
        let mut text = start_of(text, BLOCK);
        std::iter::from_fn(move || {
            loop {
                let key = self.at_or_before(text)?;
                let shared = shared_length(key, text);
                if shared == key.len() {
                    text = start_of(text, shared.saturating_sub(1));
                    return Some(shared);
                }
                text = start_of(text, shared);
            }
        })
    }

    /// How far `text` goes along with the start of any key.
    pub fn longest_start_at(&self, text: &[u8]) -> usize {
        let text = start_of(text, BLOCK);
        let after = self.keys.range::<[u8], _>((Included(text), Unbounded)).next();
        self.at_or_before(text).into_iter().chain(after).map(|key| shared_length(key, text)).max().unwrap_or(0)
    }

    fn at_or_before(&self, text: &[u8]) -> Option<&Vec<u8>> {
        self.keys.range::<[u8], _>((Unbounded, Included(text))).next_back()
    }
}

fn start_of(text: &[u8], length: usize) -> &[u8] {
    text.get(..length).unwrap_or(text)
}

fn shared_length(one: &[u8], other: &[u8]) -> usize {
    one.iter().zip(other).take_while(|(one, other)| one == other).count()
}
