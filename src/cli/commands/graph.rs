//! `cloudlane graph`

use clap::Args;

use super::offline::Offline;
use crate::cli::context::Context;
use crate::cli::render::graph;
use crate::error::Result;

const EXAMPLES: &str = "\
Examples:
  cloudlane graph shop.yaml
  cloudlane graph ./infra > stacks.mmd

An arrow runs from a resource to one that waits for it. It is dotted where only the order is declared, as by
DependsOn, and thick between stacks.";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Graph {
    #[command(flatten)]
    offline: Offline,
}

impl Graph {
    pub async fn run(self, context: &Context) -> Result<()> {
        let compilation = self.offline.compile(context).await?;
        let stacks: Vec<_> = compilation.stacks.iter().map(|(_, compiled)| &compiled.stack).collect();
        context.screen.document(&graph::mermaid(&stacks, &context.screen.redactor));
        Ok(())
    }
}
