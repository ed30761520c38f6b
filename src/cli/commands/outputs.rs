//! `cloudlane outputs`

use clap::Args;

use crate::cli::context::Context;
use crate::cli::render::outputs;
use crate::cli::screen::Stream;
use crate::engine::Options;
use crate::error::{Diagnostic, ErrorKind, Result};

const EXAMPLES: &str = "\
Examples:
  cloudlane outputs --stack shop
  cloudlane outputs QueueUrl --stack shop";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Outputs {
    /// Print this output's value alone
    key: Option<String>,
    /// The stack
    #[arg(long, value_name = "NAME")]
    stack: String,
    /// Print a JSON object of strings
    #[arg(long)]
    json: bool,
}

impl Outputs {
    pub async fn run(self, context: &Context) -> Result<()> {
        let (screen, connection) = (&context.screen, context.connect(Options::default()).await?);
        let stored = connection.engine().load(&connection.locate(&self.stack).await?).await?;
        let values = outputs::values(&stored.state.outputs, &screen.redactor);
        if let Some(key) = &self.key {
            let value = values.get(key.as_str()).ok_or_else(|| {
                let missing = Diagnostic::error(format!("stack {} has no output {key}", self.stack));
                missing.suggest(key, values.keys().copied()).into_error(ErrorKind::BadInput)
            })?;
            if self.json { screen.json(value) } else { screen.verbatim(&format!("{value}\n")) }
        } else if self.json {
            screen.json(&values);
        } else if values.is_empty() {
            screen.say(format_args!("Stack {} has no outputs.", self.stack));
        } else {
            screen.print(Stream::Results, outputs::lines(&values));
        }
        Ok(())
    }
}
