//! Lines of styled text, which become bytes only by way of the redactor and of escaping.

use std::borrow::Cow;
use std::fmt::{Display, Write};
use std::time::Duration;

use anstyle::{AnsiColor, Style};

use crate::redact::Redactor;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const RED: Style = AnsiColor::Red.on_default();
pub const MAGENTA: Style = AnsiColor::Magenta.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Colour {
    On,
    Off,
}

#[derive(Clone, Debug, Default)]
pub struct Line(Vec<(Style, String)>);

impl Line {
    pub fn of(text: impl Display) -> Self {
        Self::styled(PLAIN, text)
    }

    pub fn styled(style: Style, text: impl Display) -> Self {
        Self::default().with(style, text)
    }

    pub fn with(mut self, style: Style, text: impl Display) -> Self {
        self.0.push((style, text.to_string()));
        self
    }

    pub fn and(self, text: impl Display) -> Self {
        self.with(PLAIN, text)
    }

    pub fn then(mut self, rest: Self) -> Self {
        self.0.extend(rest.0);
        self
    }

    pub fn indented(self, columns: usize) -> Self {
        Self::of(" ".repeat(columns)).then(self)
    }

    fn width(&self) -> usize {
        self.0.iter().map(|(_, text)| text.chars().count()).sum()
    }

    /// Always one line, whatever its text holds.
    pub fn render(&self, redactor: &Redactor, colour: Colour) -> String {
        let mut rendered = String::new();
        for (style, text) in self.0.iter().filter(|(_, text)| !text.is_empty()) {
            let style = if colour == Colour::On { *style } else { PLAIN };
            let _ = write!(rendered, "{style}{}{style:#}", escape(&redactor.scrub(text)));
        }
        rendered
    }
}

/// Whether a character could move the cursor, or hide or reorder the text around it.
pub fn is_unsafe(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}')
        || matches!(character, '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{fff9}'..='\u{ffff}')
        || matches!(character, '\u{e0000}'..='\u{e007f}')
}

pub fn escape(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let mut escaped = String::new();
    for character in text.chars() {
        if is_unsafe(character) { escaped.extend(character.escape_default()) } else { escaped.push(character) }
    }
    escaped.into()
}

/// Cut only what has been scrubbed: the redactor does not know half a secret.
pub fn keep_start(text: &str, characters: usize) -> Cow<'_, str> {
    let cut = text.char_indices().nth(characters).and_then(|(end, _)| text.get(..end));
    cut.map_or(text.into(), |start| format!("{start}…").into())
}

pub fn keep_end(text: &str, characters: usize) -> Cow<'_, str> {
    let cut = text.char_indices().nth_back(characters).and_then(|(at, dropped)| text.get(at + dropped.len_utf8()..));
    cut.map_or(text.into(), |end| format!("…{end}").into())
}

/// Aligns the cells in columns. One very long cell does not widen its column.
pub fn table(rows: Vec<Vec<Line>>) -> Vec<Line> {
    const WIDEST: usize = 56;
    let columns = rows.iter().map(Vec::len).max().unwrap_or_default();
    let width = |column| rows.iter().filter_map(|row| row.get(column)).map(Line::width).max().unwrap_or_default();
    let widths: Vec<usize> = (0..columns).map(|column| width(column).min(WIDEST)).collect();
    let align = |row: Vec<Line>| {
        let (mut line, mut gap) = (Line::default(), 0);
        for (cell, width) in row.into_iter().zip(&widths) {
            let (next_gap, is_blank) = (width.saturating_sub(cell.width()) + 2, cell.width() == 0);
            (line, gap) = if is_blank { (line, gap + next_gap) } else { (line.then(cell.indented(gap)), next_gap) };
        }
        line
    };
    rows.into_iter().map(align).collect()
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn duration(time: Duration) -> String {
    match time.as_secs() {
        0..60 => format!("{:.1}s", time.as_secs_f64()),
        seconds @ 60..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {:02}m", seconds / 3600, seconds % 3600 / 60),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_scrubbed_before_it_is_escaped() {
        let redactor = Redactor::default();
        redactor.add("two\nlines");
        let line = Line::styled(RED, "two\nlines").and(" \x1b[2J\u{9b}\u{202e}é\r\n");
        assert_eq!(line.render(&redactor, Colour::Off), r"**** \u{1b}[2J\u{9b}\u{202e}é\r\n");
        assert!(line.render(&redactor, Colour::On).starts_with("\x1b[31m****\x1b[0m "));
    }

    #[test]
    fn text_is_cut_between_characters() {
        assert_eq!([keep_start("äöü", 2), keep_start("äöü", 3)], ["äö…", "äöü"]);
        assert_eq!([keep_end("äöü", 2), keep_end("äöü", 3)], ["…öü", "äöü"]);
    }

    #[test]
    fn durations_lose_precision_as_they_grow() {
        let shown = [1_250, 61_000, 3_720_000].map(|milliseconds| duration(Duration::from_millis(milliseconds)));
        assert_eq!(shown, ["1.2s", "1m 01s", "1h 02m"]);
    }
}
