//! `cloudlane ls`

use clap::Args;
use serde_json::json;

use super::app;
use crate::assembly::{Bundling, Closure, StackArtifact};
use crate::cli::context::Context;
use crate::cli::flags::Source;
use crate::cli::screen::Stream;
use crate::cli::text::{Line, table};
use crate::error::Result;
use crate::names::StackKey;
use crate::value::Json;

const EXAMPLES: &str = "\
Examples:
  cloudlane ls
  cloudlane ls 'Prod/*' --long";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Ls {
    #[command(flatten)]
    source: Source,
    /// Also print each stack's account and region
    #[arg(short, long)]
    long: bool,
    /// Print JSON
    #[arg(short, long)]
    json: bool,
}

impl Ls {
    pub async fn run(self, context: &Context) -> Result<()> {
        let stacks = app::stacks(context, &self.source.selection()?, Bundling::Skipped, Closure::Alone).await?;
        if self.json {
            context.screen.json(&stacks.iter().map(document).collect::<Json>());
        } else if self.long {
            let row = |stack: (&StackArtifact, &StackKey)| vec![Line::of(title(stack)), Line::of(place(stack.1))];
            context.screen.print(Stream::Results, table(stacks.iter().map(row).collect()));
        } else {
            context.screen.print(Stream::Results, stacks.iter().map(|stack| Line::of(title(stack))));
        }
        Ok(())
    }
}

fn title((stack, key): (&StackArtifact, &StackKey)) -> String {
    if stack.path == key.to_string() { stack.path.clone() } else { format!("{} ({key})", stack.path) }
}

fn place(key: &StackKey) -> String {
    format!("aws://{}/{}", key.account, key.region)
}

fn document((stack, key): (&StackArtifact, &StackKey)) -> Json {
    let environment = json!({"account": key.account, "region": key.region, "name": place(key)});
    json!({"id": stack.path, "name": key.name, "environment": environment})
}
