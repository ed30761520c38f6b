//! `cloudlane validate`

use std::collections::BTreeSet;

use clap::Args;

use super::offline::Offline;
use crate::cli::context::Context;
use crate::cli::screen::Stream;
use crate::cli::text::{GREEN, Line, count};
use crate::error::Result;
use crate::names::Address;
use crate::template::Compiled;

const EXAMPLES: &str = "\
Examples:
  cloudlane validate shop.yaml
  cloudlane validate shop.yaml -p Stage=prod --region eu-west-1

Conditions are decided by the parameters, so check each combination that you deploy.";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Validate {
    #[command(flatten)]
    offline: Offline,
}

impl Validate {
    pub async fn run(self, context: &Context) -> Result<()> {
        let compilation = self.offline.compile(context).await?;
        let verdicts = compilation.stacks.iter().map(|(_, Compiled { stack, warnings, .. })| {
            let subject = match compilation.placeholders.stack {
                Some(_) => "The template".to_owned(),
                None => format!("Stack {}", stack.key),
            };
            let resources: BTreeSet<&str> = stack.resources.keys().map(Address::declared).collect();
            let counts = format!(" {}, {}.", count(resources.len(), "resource"), count(warnings.len(), "warning"));
            Line::styled(GREEN.bold(), format!("{subject} is valid:")).and(counts)
        });
        context.screen.print(Stream::Results, verdicts);
        Ok(())
    }
}
