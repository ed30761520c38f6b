//! Errors and warnings, with the line of the template that they are about.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::cli::text::{Colour, escape, keep_end, keep_start};
use crate::error::{Diagnostic, Location};
use crate::redact::Redactor;

const LONGEST_MESSAGE: usize = 4_000;
const LONGEST_LABEL: usize = 200;
/// How much of a line is kept before the marked text, of it, and after it.
const EXCERPT_CHARACTERS: usize = 60;

pub fn render(diagnostic: &Diagnostic, redactor: &Redactor, colour: Colour) -> String {
    // Later lines are indented by the renderer, so they cannot pass for messages of their own.
    let clean = |text: &str, longest| {
        keep_start(&redactor.scrub(text), longest).lines().map(escape).collect::<Vec<_>>().join("\n")
    };
    let level = if diagnostic.is_error() { Level::ERROR } else { Level::WARNING };
    let message = clean(&diagnostic.message, LONGEST_MESSAGE);
    let (headline, details) = message.split_once('\n').map_or((&*message, None), |(first, rest)| (first, Some(rest)));
    let title = level.primary_title(headline);
    let mut group = Group::with_title(match diagnostic.code {
        Some(code) => title.id(code),
        None => title,
    });
    let label = diagnostic.label.as_deref().map(|label| clean(label, LONGEST_LABEL));
    let mut correction = None;
    if let Some(location) = &diagnostic.location {
        let Excerpt { text, marked, column } = Excerpt::of(location, redactor);
        let (path, line) = (escape(&redactor.scrub(&location.source.name)).into_owned(), location.line());
        // The renderer counts the column within the excerpt.
        let counted = text.get(..marked.start).unwrap_or_default().chars().count() + 1;
        correction = Some([counted, column].map(|column| format!("{path}:{line}:{column}\n")));
        let mark = AnnotationKind::Primary.span(marked).label(label);
        group = group.element(Snippet::source(text).path(path).line_start(line).annotation(mark));
    } else if let Some(label) = label {
        group = group.element(Level::NOTE.message(label));
    }
    group = group.elements(details.map(|details| Level::NOTE.message(details)));
    group = group.elements(diagnostic.help.iter().map(|help| Level::HELP.message(clean(help, LONGEST_MESSAGE))));
    let renderer = if colour == Colour::On { Renderer::styled() } else { Renderer::plain() };
    let rendered = renderer.term_width(4 * EXCERPT_CHARACTERS).render(&[group]);
    match correction {
        Some([counted, real]) => rendered.replacen(&counted, &real, 1),
        None => rendered,
    }
}

/// The first line of a location, cut to size: a minified template is all one line.
struct Excerpt {
    text: String,
    marked: Range<usize>,
    /// In the whole line, counted from 1.
    column: usize,
}

impl Excerpt {
    fn of(location: &Location, redactor: &Redactor) -> Self {
        let source = &location.source.text;
        let (earlier, later) = source.split_at(source.floor_char_boundary(location.span.start));
        let before = earlier.rsplit('\n').next().unwrap_or_default();
        let rest = later.lines().next().unwrap_or_default();
        let (marked, after) = rest.split_at(rest.floor_char_boundary(location.span.len()));
        let column = before.chars().count() + 1;

        let mut parts = [before, marked, after].map(|part| redactor.scrub(part));
        let whole = redactor.scrub(&format!("{before}{rest}"));
        if parts.concat() != whole {
            // The mark begins or ends inside a secret.
            parts = [String::new(), whole, String::new()];
        }
        let [before, marked, after] = parts.map(|part| part.replace('\t', "    "));
        let mut text = escape(&keep_end(&before, EXCERPT_CHARACTERS)).into_owned();
        let start = text.len();
        text += &escape(&keep_start(&marked, EXCERPT_CHARACTERS));
        let marked = start..text.len();
        text += &escape(&keep_start(&after, EXCERPT_CHARACTERS));
        Self { text, marked, column }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::error::Source;

    fn shown(text: &str, span: Range<usize>, redactor: &Redactor) -> String {
        let source = Arc::new(Source { name: "t.json".to_owned(), text: text.to_owned() });
        render(&Diagnostic::error("wrong").at(Location { source, span }), redactor, Colour::Off)
    }

    #[test]
    fn a_long_line_is_cut_and_keeps_its_column() {
        let text = format!("\n{}HERE{}", "é".repeat(50_000), "y".repeat(50_000));
        let shown = shown(&text, 100_001..100_005, &Redactor::default());
        assert!(shown.contains("t.json:2:50001") && shown.contains("éHEREy") && shown.len() < 500, "{shown}");
    }

    #[test]
    fn a_mark_inside_a_secret_does_not_reveal_it() {
        let redactor = Redactor::default();
        redactor.add("correct-horse");
        let shown = shown("Default: correct-horse", 9..16, &redactor);
        assert!(shown.contains("Default: ****") && !shown.contains("horse"), "{shown}");
    }

    #[test]
    fn any_span_can_be_shown() {
        for text in ["", "\n", "é\r\n\u{202e}\tx"] {
            for (start, end) in (0..12).flat_map(|start| (0..12).map(move |end| (start, end))) {
                assert!(shown(text, start..end, &Redactor::default()).starts_with("error: wrong"));
            }
        }
    }
}
