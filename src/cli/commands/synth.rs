//! `cloudlane synth`

use clap::Args;

use super::app;
use crate::assembly::{Bundling, Closure};
use crate::cli::context::Context;
use crate::cli::flags::Source;
use crate::cli::screen::Stream;
use crate::error::Result;
use crate::files::read_json;
use crate::value::Json;

const EXAMPLES: &str = "\
Examples:
  cloudlane synth Api                      Print the stack's template
  cloudlane synth --quiet --output built   Then: cloudlane deploy built";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Synth {
    #[command(flatten)]
    source: Source,
    /// Do not print the template
    #[arg(short, long)]
    quiet: bool,
    /// The template is printed as JSON anyway, which is YAML too
    #[arg(short, long, hide = true)]
    json: bool,
}

impl Synth {
    pub async fn run(self, context: &Context) -> Result<()> {
        let stacks = app::stacks(context, &self.source.selection()?, Bundling::All, Closure::Alone).await?;
        let selected: Vec<_> = stacks.iter().map(|(stack, _)| stack).collect();
        selected.iter().for_each(|stack| context.screen.diagnose(Stream::Messages, &stack.warnings));
        stacks.check_annotations()?;
        match selected.as_slice() {
            _ if self.quiet => {}
            [stack] => context.screen.json(&read_json::<Json>(&stack.template)?),
            several => {
                let paths: Vec<&str> = several.iter().map(|stack| stack.path.as_str()).collect();
                context.screen.say(format_args!("Synthesized {}. Name one to see its template.", paths.join(", ")));
            }
        }
        Ok(())
    }
}
