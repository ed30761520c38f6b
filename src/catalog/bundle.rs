//! The snapshot of AWS's resource schemas inside the binary.
//!
//! `scripts/bundle_schemas.py` writes it, and describes its source and layout.

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::{Arc, LazyLock, OnceLock};

use super::Schema;
use crate::names::TypeName;

static BUNDLE: LazyLock<Bundle> = LazyLock::new(|| Bundle::open(include_bytes!("schemas.bin")).unwrap_or_default());

#[derive(Default)]
struct Bundle {
    dictionary: &'static [u8],
    entries: BTreeMap<&'static str, Entry>,
}

struct Entry {
    frame: &'static [u8],
    schema: OnceLock<Option<Arc<Schema>>>,
}

impl Bundle {
    fn open(bytes: &'static [u8]) -> Option<Self> {
        let end = bytes.windows(2).position(|pair| pair == b"\n\n")?;
        let (contents, mut rest) = (str::from_utf8(bytes.get(..end)?).ok()?, bytes.get(end + 2..)?);
        let mut sections = contents.lines().map(|line| {
            let (name, length) = line.split_once(' ')?;
            Some((name, rest.split_off(..length.parse().ok()?)?))
        });
        let (_, dictionary) = sections.next()??;
        let entries =
            sections.map(|section| section.map(|(name, frame)| (name, Entry { frame, schema: OnceLock::new() })));
        Some(Self { dictionary, entries: entries.collect::<Option<_>>()? })
    }
}

/// Unpacks this one type, the first time that it is asked for.
pub fn bundled(type_name: &TypeName) -> Option<Arc<Schema>> {
    let unpack = || Schema::parse(&bundled_document(type_name)?).ok().map(Arc::new);
    BUNDLE.entries.get(type_name.as_str())?.schema.get_or_init(unpack).clone()
}

/// The schema's JSON text.
pub fn bundled_document(type_name: &TypeName) -> Option<String> {
    let frame = BUNDLE.entries.get(type_name.as_str())?.frame;
    let mut text = String::new();
    zstd::Decoder::with_dictionary(frame, BUNDLE.dictionary).ok()?.read_to_string(&mut text).ok()?;
    Some(text)
}

pub fn bundled_names() -> impl Iterator<Item = &'static str> {
    BUNDLE.entries.keys().copied()
}

pub(super) fn is_bundled(type_name: &TypeName) -> bool {
    BUNDLE.entries.contains_key(type_name.as_str())
}
