//! Every bound on a template. Each is far above real use, and there to turn a crash into a message.

use std::cell::Cell;

use crate::value::{Secret, Value};

pub const FILE_BYTES: usize = 32 << 20;
/// Punctuation marks in one YAML scalar, or in one list or map in flow style.
pub const YAML_LOOKAHEAD: usize = 1_000_000;
/// In a stack and its nested stacks together.
pub const RESOURCES: usize = 20_000;
/// Of lists and maps, as written and as compiled.
pub const LEVELS: usize = 128;
/// How deep functions, conditions and nested stacks may call on one another.
pub const EVALUATION_LEVELS: usize = 1_000;
/// Enough for that many levels, even in an unoptimised build.
pub const CALL_STACK_BYTES: usize = 64 << 20;
pub const NESTED_STACKS: usize = 2_000;
pub const NESTED_STACK_LEVELS: usize = 16;
pub const DEPENDENCIES: usize = 2_000_000;
/// Each takes tens of milliseconds to hash.
pub const NO_ECHO_PARAMETERS: usize = 500;
/// Four times what a whole Cloud Control request may hold.
pub const NO_ECHO_BYTES: usize = 1 << 20;
pub const REGEX_BACKTRACKS: usize = 100_000;
pub const REGEX_BYTES: usize = 4 << 20;
pub const DIAGNOSTICS: usize = 100;
/// Pairs of characters, over every "did you mean" of one compilation.
pub const SUGGESTION_COMPARISONS: usize = 20_000_000;
pub const MESSAGE_BYTES: usize = 600;
pub const NAME_BYTES: usize = 255;

/// One file, with its aliases written out.
pub const DOCUMENT: Size = Size { values: 2_000_000, bytes: 64 << 20 };
/// All that one compilation makes or copies, intermediate results included.
pub const COMPILATION: Size = Size { values: 4_000_000, bytes: 256 << 20 };
/// The nested templates of one stack, which are all in memory at once.
pub const NESTED_TEMPLATES: Size = Size { values: 4_000_000, bytes: 128 << 20 };
/// What properties and outputs grow by as the values that they read, or NoEcho values, are filled
/// in. A run holds several copies of it.
pub const GROWTH: Size = Size { values: 2_000_000, bytes: 64 << 20 };

#[derive(Clone, Copy, Debug, Default)]
pub struct Size {
    pub values: usize,
    pub bytes: usize,
}

impl Size {
    pub fn of_text(text: &str) -> Self {
        Self { values: 1, bytes: text.len() }
    }

    pub fn values(values: usize) -> Self {
        Self { values, bytes: 0 }
    }

    /// The size of a value, and how many levels it has.
    pub fn of_value(value: &Value) -> (Self, usize) {
        let mut size = Self::of_text(value.as_text().unwrap_or_default());
        let mut levels = 0;
        let mut include = |key: &str, inner: &Value| {
            let (inner_size, inner_levels) = Self::of_value(inner);
            size.add(Self { bytes: inner_size.bytes + key.len(), ..inner_size });
            levels = levels.max(inner_levels + 1);
        };
        match value {
            Value::List(items) => items.iter().for_each(|item| include("", item)),
            Value::Map(entries) => entries.iter().for_each(|(key, inner)| include(key, inner)),
            Value::Call(call) => call.arguments.iter().for_each(|argument| include("", argument)),
            Value::Unknown(read) => size.bytes += read.to_string().len(),
            Value::Secret(secret) => {
                if let Secret::Reference(text) = &**secret {
                    size.bytes += text.len();
                }
            }
            _ => {}
        }
        (size, levels)
    }

    pub fn growth(from: &Value, to: &Value) -> Self {
        let ((from, _), (to, _)) = (Self::of_value(from), Self::of_value(to));
        Self { values: to.values.saturating_sub(from.values), bytes: to.bytes.saturating_sub(from.bytes) }
    }

    pub fn add(&mut self, other: Self) {
        self.values = self.values.saturating_add(other.values);
        self.bytes = self.bytes.saturating_add(other.bytes);
    }

    /// The part of `limit` that this size has passed, in words.
    pub fn excess(self, limit: Self) -> Option<String> {
        if self.values > limit.values {
            Some(format!("more than {} million values", limit.values / 1_000_000))
        } else {
            (self.bytes > limit.bytes).then(|| format!("more than {} MiB of text", limit.bytes >> 20))
        }
    }
}

/// A limit on what many things come to together.
pub struct Budget {
    limit: Size,
    spent: Cell<Size>,
}

impl Budget {
    pub fn new(limit: Size) -> Self {
        Self { limit, spent: Cell::default() }
    }

    /// The error is the part of the limit that has been passed, in words.
    pub fn spend(&self, size: Size) -> Result<(), String> {
        let mut spent = self.spent.get();
        spent.add(size);
        self.spent.set(spent);
        spent.excess(self.limit).map_or(Ok(()), Err)
    }
}
