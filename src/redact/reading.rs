//! A message with its escapes undone. Encoders disagree on which characters to escape, so a secret
//! is looked for in the decoded message, and masked at the place in the original that it came from.

use std::ops::Range;

/// As with JSON inside JSON inside a URL.
const MOST_LAYERS: usize = 3;

/// The bytes that the escape at the start of a text stands for, and that escape's length.
type Decoder = fn(&[u8]) -> Option<(Vec<u8>, usize)>;

const DECODERS: [(u8, Decoder); 3] = [(b'%', percent), (b'\\', backslash), (b'&', entity)];

pub struct Reading {
    pub bytes: Vec<u8>,
    /// Where in the message each byte, and then the end, comes from. `None` for the message itself.
    origins: Option<Vec<usize>>,
}

impl Reading {
    /// The message as it is, and under every order of decoders that changes it.
    pub fn each(message: &str, visit: &mut impl FnMut(&Self)) {
        Self { bytes: message.into(), origins: None }.descend(MOST_LAYERS, visit);
    }

    fn descend(&self, layers: usize, visit: &mut impl FnMut(&Self)) {
        visit(self);
        let Some(layers) = layers.checked_sub(1) else { return };
        for (_, decoder) in DECODERS.iter().filter(|(mark, _)| self.bytes.contains(mark)) {
            let decoded = self.decoded(*decoder);
            if decoded.bytes.len() < self.bytes.len() {
                decoded.descend(layers, visit);
            }
        }
    }

    pub fn in_message(&self, range: Range<usize>) -> Range<usize> {
        self.origin(range.start)..self.origin(range.end)
    }

    fn origin(&self, position: usize) -> usize {
        self.origins.as_ref().and_then(|origins| origins.get(position).copied()).unwrap_or(position)
    }

    fn decoded(&self, decoder: Decoder) -> Self {
        let (mut bytes, mut origins, mut position) = (Vec::new(), Vec::new(), 0);
        while let Some(rest @ [first, ..]) = self.bytes.get(position..) {
            let origin = self.origin(position);
            if let Some((meant, length)) = decoder(rest) {
                bytes.extend(meant);
                position += length;
            } else {
                bytes.push(*first);
                position += 1;
            }
            origins.resize(bytes.len(), origin);
        }
        origins.push(self.origin(self.bytes.len()));
        Self { bytes, origins: Some(origins) }
    }
}

fn percent(text: &[u8]) -> Option<(Vec<u8>, usize)> {
    Some((hex::decode(text.strip_prefix(b"%")?.get(..2)?).ok()?, 3))
}

/// JSON's escapes, and a backslash before any other punctuation.
fn backslash(text: &[u8]) -> Option<(Vec<u8>, usize)> {
    const LENGTHS: [usize; 3] = [r"\n".len(), r"\u00e9".len(), r"\ud83d\ude00".len()];
    let escaped = text.strip_prefix(b"\\")?.first()?;
    if escaped.is_ascii_punctuation() {
        return Some((vec![*escaped], 2));
    }
    LENGTHS.into_iter().find_map(|length| {
        let quoted = [b"\"", text.get(..length)?, b"\""].concat();
        Some((serde_json::from_slice::<String>(&quoted).ok()?.into_bytes(), length))
    })
}

fn entity(text: &[u8]) -> Option<(Vec<u8>, usize)> {
    const LONGEST: usize = "#x10ffff;".len();
    let rest = text.strip_prefix(b"&")?;
    let name = str::from_utf8(rest.get(..rest.iter().take(LONGEST).position(|byte| *byte == b';')?)?).ok()?;
    let character = match name {
        "amp" => '&',
        "lt" => '<',
        "gt" => '>',
        "quot" => '"',
        "apos" => '\'',
        _ if let Some(digits) = name.strip_prefix("#x") => char::from_u32(u32::from_str_radix(digits, 16).ok()?)?,
        _ => char::from_u32(name.strip_prefix('#')?.parse().ok()?)?,
    };
    Some((character.to_string().into_bytes(), name.len() + 2))
}
