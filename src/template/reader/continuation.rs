//! Quoted text and brackets that go on at any indentation. CloudFormation reads them, and YAML 1.2
//! does not, so their lines are indented for the parser.

use std::ops::Range;

use crate::template::limits;

/// A text whose continuation lines were indented.
pub struct Indented {
    pub text: String,
    /// Each run of added spaces, with how many were added up to its end.
    added: Vec<(Range<usize>, usize)>,
}

impl Indented {
    /// `None` if no line needs it.
    pub fn of(original: &str) -> Option<Self> {
        let mut scanner = Scanner { text: original.as_bytes(), at: 0, line: 0, parent: 0, shallow: Vec::new() };
        while scanner.peek().is_some() {
            scanner.block_line();
        }
        let (mut text, mut added, mut copied) = (String::new(), Vec::new(), 0);
        for (line, spaces) in scanner.shallow {
            text += original.get(copied..line)?;
            added.push((text.len()..text.len() + spaces, text.len() + spaces - line));
            text.extend(std::iter::repeat_n(' ', spaces));
            copied = line;
            if text.len() > 2 * limits::FILE_BYTES {
                return None;
            }
        }
        text += original.get(copied..)?;
        (!added.is_empty()).then_some(Self { text, added })
    }

    /// The place in the original text.
    pub fn original(&self, offset: usize) -> usize {
        self.last_run_before(offset).map_or(offset, |(run, total)| offset.max(run.end) - total)
    }

    pub fn is_on_moved_line(&self, offset: usize) -> bool {
        let between = self.last_run_before(offset).and_then(|(run, _)| self.text.get(run.start..offset));
        between.is_some_and(|text| !text.contains('\n'))
    }

    fn last_run_before(&self, offset: usize) -> Option<&(Range<usize>, usize)> {
        self.added.get(self.added.partition_point(|(run, _)| run.start <= offset).checked_sub(1)?)
    }
}

/// Knows just enough YAML to tell a quote or bracket that opens a value from one that is text.
struct Scanner<'a> {
    text: &'a [u8],
    at: usize,
    /// Where the current line starts.
    line: usize,
    /// The column of the last key or dash.
    parent: usize,
    /// Where each line starts that is not indented enough, and how many spaces it lacks.
    shallow: Vec<(usize, usize)>,
}

impl Scanner<'_> {
    fn peek(&self) -> Option<u8> {
        self.text.get(self.at).copied()
    }

    fn advance(&mut self) {
        if self.peek() == Some(b'\n') {
            self.line = self.at + 1;
        }
        self.at += 1;
    }

    fn skip_while(&mut self, goes_on: impl Fn(&Self, u8) -> bool) {
        while self.peek().is_some_and(|byte| goes_on(self, byte)) {
            self.advance();
        }
    }

    fn skip_blanks(&mut self) {
        self.skip_while(|_, byte| matches!(byte, b' ' | b'\t' | b'\r'));
    }

    fn skip_line(&mut self) {
        self.skip_while(|_, byte| byte != b'\n');
        self.advance();
    }

    /// Whether the next byte is `mark`, with white space after it.
    fn is_indicator(&self, mark: u8) -> bool {
        self.peek() == Some(mark) && self.text.get(self.at + 1).is_none_or(u8::is_ascii_whitespace)
    }

    fn is_comment(&self) -> bool {
        let before = self.at.checked_sub(1).and_then(|before| self.text.get(before));
        self.peek() == Some(b'#') && before.is_none_or(u8::is_ascii_whitespace)
    }

    /// That of the line which starts here. `None` if it is blank.
    fn indentation(&self) -> Option<usize> {
        let line = self.text.get(self.at..)?.iter().take_while(|byte| **byte != b'\n');
        let is_blank = line.clone().all(u8::is_ascii_whitespace);
        (!is_blank).then(|| line.take_while(|byte| **byte == b' ').count())
    }

    /// One line, with those that its value goes on to.
    fn block_line(&mut self) {
        loop {
            self.skip_blanks();
            let column = self.at - self.line;
            if b"-?:".iter().any(|mark| self.is_indicator(*mark)) {
                self.parent = column;
                self.advance();
                continue;
            }
            while matches!(self.peek(), Some(b'!' | b'&')) {
                self.skip_while(|_, byte| !byte.is_ascii_whitespace());
                self.skip_blanks();
            }
            match self.peek() {
                None | Some(b'\n' | b'#') => return self.skip_line(),
                Some(quote @ (b'"' | b'\'')) => self.quoted(quote),
                Some(b'[' | b'{') => self.bracketed(),
                Some(b'|' | b'>') => return self.skip_deeper_lines(),
                Some(_) => {
                    self.skip_while(|it, byte| byte != b'\n' && !it.is_indicator(b':') && !it.is_comment());
                    if !self.is_indicator(b':') {
                        return self.skip_deeper_lines();
                    }
                }
            }
            self.skip_blanks();
            if !self.is_indicator(b':') {
                return self.skip_line();
            }
            self.parent = column;
            self.advance();
        }
    }

    /// The rest of a block scalar, or of text with no quotes.
    fn skip_deeper_lines(&mut self) {
        self.skip_line();
        while self.peek().is_some() && self.indentation().is_none_or(|spaces| spaces > self.parent) {
            self.skip_line();
        }
    }

    /// Passes one byte inside quotes or brackets.
    fn advance_inside(&mut self) {
        self.advance();
        if self.at == self.line && self.indentation().is_some_and(|spaces| spaces <= self.parent) {
            self.shallow.push((self.at, self.parent + 1));
        }
    }

    fn quoted(&mut self, quote: u8) {
        self.advance();
        while let Some(byte) = self.peek() {
            self.advance_inside();
            if (byte == b'\\' && quote == b'"') || (byte == b'\'' && quote == byte && self.peek() == Some(byte)) {
                self.advance_inside();
            } else if byte == quote {
                return;
            }
        }
    }

    fn bracketed(&mut self) {
        let (mut depth, mut is_in_text) = (0_usize, false);
        while let Some(byte) = self.peek() {
            match byte {
                b'"' | b'\'' if !is_in_text => {
                    self.quoted(byte);
                    continue;
                }
                b'!' | b'&' if !is_in_text => {
                    self.skip_while(|_, byte| !byte.is_ascii_whitespace() && !b"[]{},".contains(&byte));
                    continue;
                }
                b'#' if self.is_comment() => {
                    self.skip_while(|_, byte| byte != b'\n');
                    continue;
                }
                b'[' | b'{' => (depth, is_in_text) = (depth + 1, false),
                b']' | b'}' => (depth, is_in_text) = (depth.saturating_sub(1), false),
                b',' => is_in_text = false,
                b':' if !is_in_text || self.is_indicator(b':') => is_in_text = false,
                _ => is_in_text |= !byte.is_ascii_whitespace(),
            }
            self.advance_inside();
            if depth == 0 {
                return;
            }
        }
    }
}
