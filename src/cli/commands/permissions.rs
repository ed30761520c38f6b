//! `cloudlane permissions`

use clap::Args;
use serde_json::json;

use super::offline::Offline;
use crate::cli::context::Context;
use crate::cli::screen::Stream;
use crate::error::Result;
use crate::permissions::{self, Access, Setting};

const EXAMPLES: &str = "\
Examples:
  cloudlane permissions shop.yaml > policy.json
  cloudlane permissions shop.yaml --account 123456789012 --region eu-west-1 --state s3://our-state
  cloudlane permissions shop.yaml --role-arn arn:aws:iam::123456789012:role/Deploy | jq .role

With --role-arn there are three documents: `caller`, `role`, and the role's `trust` policy. Schemas list what a
type may ever need, so the resources' actions are an upper bound, and are not tied to ARNs. Keep the actions
of a resource that leaves the template until a deploy has deleted it.";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Permissions {
    #[command(flatten)]
    offline: Offline,
    /// For a role that only plans and looks for drift
    #[arg(long)]
    read_only: bool,
    /// Add the calls that `--fast` makes
    #[arg(long, conflicts_with = "read_only")]
    fast: bool,
}

impl Permissions {
    pub async fn run(self, context: &Context) -> Result<()> {
        let (screen, compilation) = (&context.screen, self.offline.compile(context).await?);
        let setting = Setting {
            placeholders: compilation.placeholders,
            state: compilation.state,
            role_arn: context.global.role_arn.clone(),
            fast: self.fast,
            access: if self.read_only { Access::ReadOnly } else { Access::Deploy },
        };
        let needs = permissions::needed(&compilation.stacks, &setting)?;
        let scrub = |resource: &str| screen.redactor.scrub(resource);
        let caller = needs.caller.document(scrub);
        screen.json(&match &needs.role {
            Some(role) => json!({"caller": caller, "role": role.document(scrub), "trust": permissions::trust_policy()}),
            None => caller,
        });
        screen.diagnose(Stream::Messages, &needs.warnings);
        Ok(())
    }
}
