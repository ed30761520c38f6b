//! A run's operations on a time axis, as SVG.

use std::time::Duration;

use super::activity::{Naming, verb};
use crate::apply::{ActivityKind, Span};
use crate::cli::text::{count, duration, escape, keep_end, keep_start};
use crate::names::StackKey;
use crate::redact::Redactor;

const WIDTH: f64 = 1200.0;
const MARGIN: f64 = 24.0;
const TYPE_COLUMN: f64 = 290.0;
const AXIS_START: f64 = 500.0;
/// Leaves room for the time after the last bar.
const AXIS_LENGTH: f64 = 600.0;
const LABEL_CHARACTERS: usize = 30;
/// Up to this many operations get tall rows and one chart. More get the chain by itself first.
const FEW: usize = 30;
/// The axis is repeated, so that one is always in sight.
const ROWS_BETWEEN_AXES: usize = 40;
const MOST_TICKS: f64 = 8.0;

const STYLE: &str = "text{font:12px system-ui,'DejaVu Sans',sans-serif;fill:#1f2328;dominant-baseline:central}\
    .title{font-size:18px;font-weight:600}.bold{font-weight:700}.quiet{fill:#59636e;font-size:11px}\
    .tick{text-anchor:middle}.grid{stroke:#d8dee4}.link{stroke:#1f2328;fill:none}.band{fill:#fff3c4}\
    .chain{stroke:#1f2328;stroke-width:1.5}.create{fill:#2a9d8f}.update{fill:#4c8be0}.delete{fill:#8d78c9}\
    .snapshot{fill:#e39b2d}.recover{fill:#8c959f}.failed{fill:#d1242f}";

struct Drawing<'a> {
    redactor: &'a Redactor,
    naming: Naming,
    /// The seconds that the axis spans.
    seconds: f64,
    row_height: f64,
    /// How far down the drawing has come.
    y: f64,
    elements: Vec<String>,
}

pub fn svg(stacks: &[StackKey], spans: &[Span], redactor: &Redactor) -> String {
    let mut spans: Vec<&Span> = spans.iter().collect();
    spans.sort_by_key(|span| (span.start, span.end));
    let total = spans.iter().map(|span| span.end).max().unwrap_or_default();
    let mut drawing = Drawing {
        redactor,
        naming: Naming::among(stacks.len()),
        seconds: total.as_secs_f64().max(0.1),
        row_height: if spans.len() <= FEW { 24.0 } else { 16.0 },
        y: MARGIN + 8.0,
        elements: Vec::new(),
    };
    let subject = if let [stack] = stacks { format!("Stack {stack}") } else { count(stacks.len(), "stack") };
    let title = format!("{}: {} in {}", drawing.label(&subject), count(spans.len(), "operation"), duration(total));
    drawing.text(MARGIN, "title", &title);
    drawing.legend(&spans);
    let chain: Vec<&Span> = spans.iter().copied().filter(|span| span.critical).collect();
    if spans.len() > FEW && !chain.is_empty() && chain.len() < spans.len() {
        drawing.chart("The chain that set the total time", &chain);
    }
    if !spans.is_empty() {
        drawing.chart("All operations, by start", &spans);
    }
    let (height, body) = (drawing.y + MARGIN, drawing.elements.join("\n"));
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{height}' viewBox='0 0 {WIDTH} {height}'>\n\
         <title>{title}</title>\n<style>{STYLE}</style>\n<rect width='100%' height='100%' fill='#fff'/>\n{body}\n</svg>\n"
    )
}

impl Drawing<'_> {
    fn legend(&mut self, spans: &[&Span]) {
        self.y += 28.0;
        let kinds = [
            ActivityKind::Create,
            ActivityKind::Update,
            ActivityKind::Snapshot,
            ActivityKind::Delete,
            ActivityKind::Recover,
        ]
        .map(verb);
        let used = kinds.into_iter().chain(["failed"]).filter(|kind| spans.iter().any(|span| colour(span) == *kind));
        let chain =
            spans.iter().any(|span| span.critical).then_some(("band chain", "on the chain that set the total time"));
        let mut x = MARGIN;
        for (class, name) in used.map(|kind| (kind, kind)).chain(chain) {
            self.bar(x, 18.0, 12.0, class);
            self.text(x + 24.0, "", name);
            x += 100.0;
        }
    }

    fn chart(&mut self, heading: &str, spans: &[&Span]) {
        self.y += 36.0;
        self.text(MARGIN, "bold", heading);
        let (mut links, mut previous) = (Vec::new(), None);
        for (index, rows) in spans.chunks(ROWS_BETWEEN_AXES).enumerate() {
            self.y += if index == 0 { 0.0 } else { 14.0 };
            self.axis(rows);
            for span in rows {
                self.y += self.row_height / 2.0;
                self.row(span);
                if span.critical {
                    let (to_x, to_y, half) = (self.x(span.start), self.y, self.bar_height() / 2.0);
                    links.extend(
                        previous.map(|(x, y)| format!("<path class='link' d='M{x:.1} {y}V{to_y}H{to_x:.1}'/>")),
                    );
                    previous = Some((self.x(span.end), self.y + half));
                }
                self.y += self.row_height / 2.0;
            }
        }
        self.elements.extend(links);
    }

    /// With all that lies behind `rows`.
    fn axis(&mut self, rows: &[&Span]) {
        let (top, height, width) = (self.y + 10.0, self.row_height, WIDTH - 2.0 * MARGIN + 12.0);
        for (index, _) in rows.iter().enumerate().filter(|(_, span)| span.critical) {
            let (x, y) = (MARGIN - 6.0, top + index as f64 * height);
            self.elements.push(format!("<rect class='band' x='{x}' y='{y}' width='{width}' height='{height}'/>"));
        }
        let (step, seconds, bottom) = (tick_step(self.seconds), self.seconds, top + rows.len() as f64 * height);
        for tick in (0..).map(|number| step * number).take_while(|tick| tick.as_secs_f64() <= seconds) {
            let x = self.x(tick);
            self.text(x, "quiet tick", &duration(tick).replace(".0s", "s").replace(" 00s", ""));
            self.elements.push(format!("<path class='grid' d='M{x:.1} {top}V{bottom}'/>"));
        }
        self.y = top;
    }

    fn row(&mut self, span: &Span) {
        let (activity, took) = (&span.activity, duration(span.end.saturating_sub(span.start)));
        let [name, type_name] =
            [self.naming.of(activity), activity.type_name.to_string()].map(|text| self.redactor.scrub(&text));
        let took = if span.succeeded { took } else { format!("{took}, failed") };
        let tip = format!("{} {name} ({type_name}): {took}, from {}", verb(activity.doing), duration(span.start));
        self.elements.push(format!("<g><title>{}</title>", xml(&tip)));
        self.text(MARGIN, if span.critical { "bold" } else { "" }, &xml(&keep_end(&name, LABEL_CHARACTERS)));
        self.text(TYPE_COLUMN, "quiet", &xml(&keep_start(type_name.trim_start_matches("AWS::"), LABEL_CHARACTERS)));
        let (start, class) = (self.x(span.start), if span.critical { " chain" } else { "" });
        let length = (self.x(span.end) - start).max(2.0);
        self.bar(start, length, self.bar_height(), &format!("{}{class}", colour(span)));
        self.text(start + length + 6.0, "quiet", &took);
        self.elements.push("</g>".to_owned());
    }

    fn bar(&mut self, x: f64, width: f64, height: f64, class: &str) {
        let y = self.y - height / 2.0;
        self.elements
            .push(format!("<rect class='{class}' x='{x:.1}' y='{y}' width='{width:.1}' height='{height}' rx='2'/>"));
    }

    fn text(&mut self, x: f64, class: &str, markup: &str) {
        self.elements.push(format!("<text class='{class}' x='{x:.1}' y='{}'>{markup}</text>", self.y));
    }

    fn label(&self, text: &str) -> String {
        xml(&self.redactor.scrub(text))
    }

    fn bar_height(&self) -> f64 {
        self.row_height * 0.625
    }

    fn x(&self, time: Duration) -> f64 {
        AXIS_START + AXIS_LENGTH * time.as_secs_f64() / self.seconds
    }
}

fn colour(span: &Span) -> &'static str {
    if span.succeeded { verb(span.activity.doing) } else { "failed" }
}

fn tick_step(seconds: f64) -> Duration {
    const TENTHS: [u64; 16] = [1, 2, 5, 10, 20, 50, 100, 150, 300, 600, 1_200, 3_000, 6_000, 18_000, 36_000, 216_000];
    let steps = TENTHS.map(|tenths| Duration::from_millis(tenths * 100));
    let round = steps.into_iter().find(|step| seconds / step.as_secs_f64() <= MOST_TICKS);
    round.unwrap_or_else(|| Duration::from_secs_f64(seconds / MOST_TICKS))
}

fn xml(text: &str) -> String {
    escape(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::apply::Activity;
    use crate::names::{Address, Region, StackName, TypeName};

    #[test]
    fn a_name_stays_text() {
        let stack = StackKey::new(
            StackName::new("app"),
            &crate::names::Environment {
                account: crate::names::AccountId::new("123456789012"),
                region: Region::new("us-east-1"),
            },
        );
        let (address, type_name) = (Address::new("P[</text><script>&\x1b\u{ffff}]"), TypeName::new("Custom::X"));
        let activity = Activity { stack: stack.clone(), address, type_name, doing: ActivityKind::Create };
        let span = Span {
            activity,
            start: Duration::ZERO,
            end: Duration::ZERO,
            succeeded: false,
            left_running: false,
            critical: true,
        };
        let drawn = svg(&[stack], &[span], &Redactor::default());
        let document = roxmltree::Document::parse(&drawn).unwrap();
        assert!(document.descendants().all(|node| !node.has_tag_name("script")));
        assert!(document.descendants().any(|node| node.text().is_some_and(|text| text.contains("<script>&"))));
    }

    #[test]
    fn ticks_are_round_and_few() {
        let steps = [0.6, 43.0, 1_000.0, 130_000.0].map(|seconds| tick_step(seconds).as_millis());
        assert_eq!(steps, [100, 10_000, 300_000, 21_600_000]);
    }
}
