//! `cloudlane selftest`

use clap::Args;

use crate::cli::context::Context;
use crate::cli::flags::Locking;
use crate::cli::render::selftest as render;
use crate::cli::screen::Stream;
use crate::cli::text::{Line, count};
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::selftest::{Report, Selftest, Verdict};

const EXAMPLES: &str = "\
Examples:
  cloudlane selftest --profile sandbox
  cloudlane selftest --yes --json > report.json";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct SelfTest {
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

impl SelfTest {
    pub async fn run(self, context: &Context) -> Result<()> {
        let screen = &context.screen;
        let connection = context.connect(Locking { yes: self.yes, lock_timeout: None }.options()).await?;
        let (accounts, engine) = (&connection.accounts, connection.engine());
        let regional = accounts.at(&accounts.default_environment())?;
        screen.print(Stream::Messages, render::announcement(&regional));
        engine.confirm("Run the self-test?")?;

        context.interrupt.begin_applying();
        let selftest = Selftest {
            regional: &regional,
            caller: &accounts.caller,
            iam_wait: engine.options.speed.iam_wait,
            interrupt: &context.interrupt.token,
            on_finding: &|finding| screen.print(Stream::Messages, [render::progress(finding)]),
        };
        let report = selftest.run().await?;
        if self.json {
            screen.json(&render::json(&report, &regional.environment.region));
        } else {
            screen.print(Stream::Messages, [Line::default()]);
            screen.print(Stream::Results, render::lines(&report, &regional.environment.region));
        }
        if context.interrupt.token.is_cancelled() && report.leftovers.is_empty() {
            return Err(Error::failed("the self-test was interrupted; what it made is removed"));
        }
        judge(&report)
    }
}

fn judge(report: &Report) -> Result<()> {
    let left = report.leftovers.iter().map(|leftover| {
        Diagnostic::error(format!("the self-test could not remove {leftover}")).help("the next self-test tries again")
    });
    let broken = report.findings.iter().filter(|finding| finding.verdict == Verdict::Broken).count();
    let broken = (broken > 0).then(|| {
        Diagnostic::error(format!("the self-test found {}", count(broken, "broken assumption")))
            .help("please file a bug with the report; it names no account, role or user")
    });
    let errors: Vec<Diagnostic> = left.chain(broken).collect();
    if errors.is_empty() { Ok(()) } else { Err(Error::new(ErrorKind::Failed, errors)) }
}
