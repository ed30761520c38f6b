//! One file a command.

mod app;
mod bootstrap;
mod completions;
mod deploy;
mod destroy;
mod diff;
mod drift;
mod export;
mod graph;
mod import;
mod job;
mod ls;
mod offline;
mod outputs;
mod permissions;
mod plan;
mod rollback;
mod selftest;
mod show;
mod state;
mod synth;
mod validate;
mod wait;
mod watch;

use clap::Subcommand;

use super::Outcome;
use super::context::Context;
use crate::error::Result;

#[derive(Subcommand)]
pub enum Command {
    /// Create or update stacks
    Deploy(deploy::Deploy),
    /// Show what a deploy would change, and change nothing
    Plan(plan::Plan),
    /// Show a saved plan
    Show(show::Show),
    /// Deploy again what an earlier run deployed
    Rollback(rollback::Rollback),
    /// Delete stacks and their resources
    Destroy(destroy::Destroy),
    /// Deploy, and again at each save
    Watch(watch::Watch),
    /// Wait for what `deploy --no-wait` left running
    Wait(wait::Wait),
    /// Print a stack's outputs
    Outputs(outputs::Outputs),
    /// Compare a stack's declared values with the live ones
    Drift(drift::Drift),
    /// Take over existing resources, or a whole CloudFormation stack
    Import(import::Import),
    /// Write what CloudFormation needs to take a stack over
    Export(export::Export),
    /// Look at and repair what cloudlane has recorded
    State(state::State),
    /// Check a template or an app, with no credentials and no network
    Validate(validate::Validate),
    /// Print the dependency graph as Mermaid
    Graph(graph::Graph),
    /// Print the IAM policy that deploying a template or an app takes
    Permissions(permissions::Permissions),
    /// List the stacks of a CDK app
    #[command(alias = "list")]
    Ls(ls::Ls),
    /// Run a CDK app, with its look-ups, and deploy nothing
    #[command(alias = "synthesize")]
    Synth(synth::Synth),
    /// The CDK's word for plan
    #[command(after_help = diff::EXAMPLES)]
    Diff(diff::Diff),
    /// Prepare an account and region for CDK apps
    Bootstrap(bootstrap::Bootstrap),
    /// Try on an account what cloudlane assumes of AWS
    Selftest(selftest::SelfTest),
    /// Print a shell's completion script
    Completions(completions::Completions),
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<Outcome> {
        let done = match self {
            Self::Plan(command) => return command.run(context).await,
            Self::Drift(command) => return command.run(context).await,
            Self::Diff(command) => return command.run(context).await,
            Self::Ls(command) => command.run(context).await,
            Self::Synth(command) => command.run(context).await,
            Self::Bootstrap(command) => command.run(context).await,
            Self::Deploy(command) => command.run(context).await,
            Self::Show(command) => command.run(context),
            Self::Rollback(command) => command.run(context).await,
            Self::Export(command) => command.run(context).await,
            Self::Destroy(command) => command.run(context).await,
            Self::Watch(command) => command.run(context).await,
            Self::Selftest(command) => command.run(context).await,
            Self::Wait(command) => command.run(context).await,
            Self::Outputs(command) => command.run(context).await,
            Self::Import(command) => command.run(context).await,
            Self::State(command) => command.run(context).await,
            Self::Validate(command) => command.run(context).await,
            Self::Graph(command) => command.run(context).await,
            Self::Permissions(command) => command.run(context).await,
            Self::Completions(command) => command.run(context),
        };
        done.map(|()| Outcome::Done)
    }
}
