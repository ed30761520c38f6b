//! A number that remembers how it was written.

use serde_json::Number;

/// `EngineVersion: 5.10` is the number 5.1 where a number is wanted, and "5.10" where text is.
#[derive(Clone, Debug)]
pub struct Numeral {
    number: Number,
    text: Box<str>,
}

impl Numeral {
    /// Accepts JSON's spelling only, so an account id with a leading zero is not a number.
    pub fn parse(text: &str) -> Option<Self> {
        Some(Self { number: text.parse().ok()?, text: text.into() })
    }

    pub fn number(&self) -> &Number {
        &self.number
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }
}

impl From<Number> for Numeral {
    fn from(number: Number) -> Self {
        Self { text: number.to_string().into(), number }
    }
}

impl PartialEq for Numeral {
    fn eq(&self, other: &Self) -> bool {
        let (left, right) = (&self.number, &other.number);
        if left.is_f64() || right.is_f64() { left.as_f64() == right.as_f64() } else { left == right }
    }
}
