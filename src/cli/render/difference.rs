//! One value before and after, as a few lines.

use std::time::Duration;

use anstyle::Style;
use similar::{ChangeTag, TextDiff};

use super::shape::Shape;
use super::user_data;
use crate::cli::text::{DIM, GREEN, Line, RED, YELLOW, count, keep_end, keep_start};
use crate::redact::Redactor;
use crate::value::Value;

const LONGEST_LINE: usize = 400;
const LONGEST_SIDE_BY_SIDE: usize = 80;
/// Of a value that is added or removed as a whole.
const MOST_LINES: usize = 40;
const MOST_DIFF_LINES: usize = 200;
const CONTEXT_LINES: usize = 3;
const CONTEXT_CHARACTERS: usize = 40;
/// After this the diff is still right, but may not be the shortest.
const DIFF_EFFORT: Duration = Duration::from_millis(200);

pub struct Difference<'a> {
    pub name: String,
    pub before: Option<&'a Value>,
    pub after: Option<&'a Value>,
    /// Follows the first line.
    pub remark: Line,
}

impl Difference<'_> {
    pub fn lines(self, redactor: &Redactor) -> Vec<Line> {
        let key = self.name.rsplit('.').next().unwrap_or_default();
        let lines = |value| Shape::of(&user_data::decoded(key, value), redactor).lines();
        let [before, after] = [self.before, self.after].map(|side| side.map(lines));
        let (style, mark, (first, rest)) = match (before, after) {
            (None, Some(after)) => (GREEN, '+', whole(GREEN, '+', &after)),
            (Some(before), None) => (RED, '-', whole(RED, '-', &before)),
            (before, after) => (YELLOW, '~', self.changed(&before.unwrap_or_default(), &after.unwrap_or_default())),
        };
        let head = Line::styled(style, format!("{mark} ")).and(format!("{}:", self.name)).then(first).then(self.remark);
        [head].into_iter().chain(rest).collect()
    }

    fn changed(&self, before: &[String], after: &[String]) -> (Line, Vec<Line>) {
        match (before, after) {
            _ if before == after && self.before != self.after => {
                let (first, rest) = whole(DIM, ' ', after);
                (first.with(YELLOW, " (a secret in it changes)"), rest)
            }
            _ if before == after => whole(DIM, ' ', after),
            ([before], [after]) if before.len() + after.len() <= LONGEST_SIDE_BY_SIDE => {
                (Line::of(" ").with(RED, before).and(" → ").with(GREEN, after), Vec::new())
            }
            ([before], [after]) => {
                let [before, after] = around_the_edit(before, after);
                (Line::default(), vec![marked(RED, '-', &before), marked(GREEN, '+', &after)])
            }
            _ => (Line::default(), abridged(line_diff(before, after), MOST_DIFF_LINES)),
        }
    }
}

/// A JSON pointer as a person writes it: `Environment.Variables.TABLE`.
pub fn property_name(pointer: &str) -> String {
    let keys = pointer.split('/').skip(1).map(|key| key.replace("~1", "/").replace("~0", "~"));
    keys.collect::<Vec<_>>().join(".")
}

fn whole(style: Style, mark: char, lines: &[String]) -> (Line, Vec<Line>) {
    let Some((first, rest)) = lines.split_first() else { return Default::default() };
    let rest = rest.iter().map(|line| Line::styled(style, format!("{mark} {}", keep_start(line, LONGEST_LINE))));
    (Line::of(" ").with(style, keep_start(first, LONGEST_LINE)), abridged(rest.collect(), MOST_LINES))
}

fn line_diff(before: &[String], after: &[String]) -> Vec<Line> {
    let [before, after] = [before, after].map(|lines| lines.iter().map(String::as_str).collect::<Vec<_>>());
    let diff = TextDiff::configure().timeout(DIFF_EFFORT).diff_slices(&before, &after);
    let (mut lines, mut shown_until) = (Vec::new(), 0);
    let gap = || marked(DIM, ' ', "…");
    for operation in diff.grouped_ops(CONTEXT_LINES).iter().flatten() {
        lines.extend((operation.old_range().start > shown_until).then(gap));
        shown_until = shown_until.max(operation.old_range().end);
        if let (Some([old]), Some([new])) = (before.get(operation.old_range()), after.get(operation.new_range()))
            && old != new
        {
            let [old, new] = around_the_edit(old, new);
            lines.extend([marked(RED, '-', &old), marked(GREEN, '+', &new)]);
            continue;
        }
        lines.extend(diff.iter_changes(operation).map(|change| match change.tag() {
            ChangeTag::Equal => marked(DIM, ' ', change.value()),
            ChangeTag::Delete => marked(RED, '-', change.value()),
            ChangeTag::Insert => marked(GREEN, '+', change.value()),
        }));
    }
    lines.extend((shown_until < before.len()).then(gap));
    lines
}

/// Drops the start that two long lines share, so that cutting them does not hide where they differ.
fn around_the_edit(before: &str, after: &str) -> [String; 2] {
    let is_long = before.len().max(after.len()) > LONGEST_LINE;
    let shared = before.bytes().zip(after.bytes()).take_while(|(old, new)| is_long && old == new).count();
    [before, after].map(|line| {
        let (same, rest) = line.split_at(line.floor_char_boundary(shared));
        format!("{}{rest}", keep_end(same, CONTEXT_CHARACTERS))
    })
}

fn marked(style: Style, mark: char, text: &str) -> Line {
    Line::styled(style, format!("{mark} {}", keep_start(text, LONGEST_LINE))).indented(2)
}

fn abridged(mut lines: Vec<Line>, most: usize) -> Vec<Line> {
    if lines.len() > most + 1 {
        let more = count(lines.len() - most, "more line");
        lines.truncate(most);
        lines.push(Line::styled(DIM, format!("  … {more}, which --json shows")));
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::text::Colour;

    fn shown(before: &str, after: &str) -> Vec<String> {
        let (before, after, redactor) = (before.into(), after.into(), Redactor::default());
        let (name, remark) = ("Code".to_owned(), Line::default());
        let lines = Difference { name, before: Some(&before), after: Some(&after), remark }.lines(&redactor);
        lines.iter().map(|line| line.render(&redactor, Colour::Off)).collect()
    }

    #[test]
    fn an_edit_at_the_end_of_a_long_line_is_seen() {
        let start = "é".repeat(5_000);
        let lines = shown(&format!("{start}ä"), &format!("{start}ö"));
        assert!(lines[1].ends_with("éä\"") && lines[2].ends_with("éö\"") && lines[2].len() < 200, "{lines:?}");
    }

    #[test]
    fn long_text_shows_only_the_lines_near_an_edit() {
        let text: String = (0..100).map(|number| format!("line {number}\n")).collect();
        let lines = shown(&text, &text.replace("line 50", "fifty"));
        assert_eq!(lines[5..7], ["  -   line 50", "  +   fifty"]);
        assert_eq!(lines.len(), 11);
    }

    #[test]
    fn json_in_text_is_compared_as_a_document() {
        let document = |retries: u8| format!(r#"{{"Comment":"{}","Retries":{retries}}}"#, "x".repeat(80));
        assert_eq!(shown(&document(1), &document(2))[3..5], ["  -   Retries: 1", "  +   Retries: 2"]);
    }
}
