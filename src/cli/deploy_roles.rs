//! The deploy roles that a command has assumed in other accounts.

use futures::future::try_join_all;

use super::context::{Connection, Context};
use super::screen::Stream;
use crate::aws::Entered;
use crate::engine::Job;
use crate::error::Result;
use crate::permissions::{Access, DeployRole, Placeholders, Setting};

/// Fails, with the policy to add, if one of them is known not to do for the job.
pub async fn check(context: &Context, connection: &Connection, job: &Job) -> Result<()> {
    let accounts = &connection.accounts;
    let check = async |entered: &Entered| {
        let (environment, state) = (&entered.environment, context.global.state(&Default::default()));
        let role_arn = accounts.service_role(environment);
        let setting =
            Setting { placeholders: Placeholders::default(), state, role_arn, access: Access::Deploy, fast: false };
        let sources = if let Job::Deploy(deployment) = job { deployment.sources.as_slice() } else { &[] };
        let here = sources.iter().filter(|source| source.key.environment() == *environment);
        let types = here.flat_map(|source| source.template.resource_types()).collect();
        DeployRole::new(entered, &setting, &types)?.check(&accounts.identities).await
    };
    let warnings = try_join_all(accounts.identities.entered().iter().map(check)).await?;
    context.screen.diagnose(Stream::Messages, &Vec::from_iter(warnings.into_iter().flatten()));
    Ok(())
}
