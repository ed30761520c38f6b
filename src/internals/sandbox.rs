//! One process's engine, with nobody watching.

use std::num::NonZeroUsize;
use std::path::Path;

use tokio_util::sync::CancellationToken;

use super::{Speed, read};
use crate::accounts::Accounts;
use crate::apply::{Event, HeldSecrets, Observer};
use crate::engine::{Consent, Console, DataLoss, Deployment, Engine, Job, Options, Replace};
use crate::error::Result;
use crate::names::{StackKey, StackName};
use crate::plan::{self, Goal, Plan};
use crate::source::{Selection, StackOverrides, StackSource};
use crate::template::Parameters;

pub struct Sandbox {
    accounts: Accounts,
    held_secrets: HeldSecrets,
    options: Options,
}

/// All that the planner is given.
pub struct Planning {
    goal: Goal,
}

impl Planning {
    /// How many changes the plan has.
    pub fn plan(&self) -> usize {
        let plan = plan::plan(&self.goal).expect("a plan");
        plan.stacks.iter().map(|stack| stack.changes.len()).sum()
    }
}

impl Sandbox {
    pub(super) fn new(accounts: Accounts) -> Self {
        let options = Options { consent: Consent::Given, ..Options::default() };
        Self { held_secrets: HeldSecrets::new(accounts.redactor.clone()), accounts, options }
    }

    pub fn with_speed(self, speed: Speed) -> Self {
        Self { options: Options { speed, ..self.options }, ..self }
    }

    pub fn with_concurrency(self, concurrency: NonZeroUsize) -> Self {
        Self { options: Options { concurrency, ..self.options }, ..self }
    }

    pub async fn deploy(&self, template: &str) {
        self.run(&self.template_job(template)).await;
    }

    pub async fn destroy(&self) {
        self.run(&Job::Destroy { stacks: vec![self.key()], skip_final_snapshot: false }).await;
    }

    /// Parses, compiles, loads state and plans.
    pub async fn prepare(&self, template: &str) -> Planning {
        self.prepare_job(&self.template_job(template)).await
    }

    pub async fn deploy_project(&self, folder: &Path) {
        self.run(&self.project_job(folder).await).await;
    }

    pub async fn prepare_project(&self, folder: &Path) -> Planning {
        self.prepare_job(&self.project_job(folder).await).await
    }

    async fn prepare_job(&self, job: &Job) -> Planning {
        Planning { goal: self.engine().plan(job).await.expect("a plan").goal }
    }

    async fn run(&self, job: &Job) {
        let report = self.engine().run(job).await.expect("a run");
        report.and_then(|report| report.error()).map_or(Ok(()), Err).expect("a run that succeeds");
    }

    fn key(&self) -> StackKey {
        StackKey::new(StackName::new("bench"), &self.accounts.default_environment())
    }

    fn template_job(&self, template: &str) -> Job {
        deploy(vec![StackSource::of_template(self.key(), read(template), Parameters::new())])
    }

    async fn project_job(&self, folder: &Path) -> Job {
        let (environment, cloud) = (self.accounts.default_environment(), self.accounts.cloud());
        deploy(Selection::of(folder).sources(&environment, cloud, &Parameters::new()).await.expect("a project"))
    }

    fn engine(&self) -> Engine<'_> {
        let Self { accounts, held_secrets, options } = self;
        Engine { accounts, held_secrets, console: &Nobody, interrupt: CancellationToken::new(), options: *options }
    }
}

fn deploy(sources: Vec<StackSource>) -> Job {
    Job::Deploy(Deployment {
        sources,
        overrides: StackOverrides::default(),
        replace: Replace::default(),
        lose_data: DataLoss::Refused,
        revert_drift: false,
        refactor: false,
        roll_back: true,
    })
}

struct Nobody;

impl Observer for Nobody {
    fn notify(&self, _: Event<'_>) {}
}

impl Console for Nobody {
    fn show(&self, _: &Plan) {}

    fn ask(&self, _: &str) -> Result<bool> {
        Ok(false)
    }

    fn ask_secret(&self, _: &str) -> Result<Option<secrecy::SecretString>> {
        Ok(None)
    }
}
