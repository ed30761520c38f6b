//! The engine's stages, one at a time, for `benches/`. No stable interface: it panics when misused.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use petgraph::graph::DiGraph;
use tokio_util::sync::CancellationToken;

use crate::accounts::{Accounts, Settings, StatePlace};
use crate::apply::{Event, HeldSecrets, Observer, scheduler};
use crate::aws::Session;
use crate::catalog;
use crate::compare::{self, Attached, PatchInput};
use crate::engine::{Consent, Console, Deployment, Engine, Job, Options, Replace};
use crate::error::Result;
use crate::local::LocalCloud;
use crate::names::{StackKey, StackName, TypeName};
use crate::plan::{self, Goal, Plan};
use crate::redact::Redactor;
use crate::source::{StackOverrides, StackSource};

use crate::store::MemoryStore;
use crate::template::{Parameters, Template};
use crate::value::{Json, Value};

/// How many resource types the template has.
pub fn parse(template: &str) -> usize {
    read(template).resource_types().len()
}

fn read(template: &str) -> Template {
    Template::parse("template", template.as_bytes()).expect("a template")
}

/// How many operations the patch from `before`, which is also live, to `after` has.
pub fn patch(type_name: &str, before: &Json, after: &Json, changed: &[String]) -> usize {
    let schema = catalog::bundled(&TypeName::new(type_name)).expect("a bundled type");
    let (previous, attached) = (&[&Value::from(before)], &Attached::default());
    let input = PatchInput { live: before, desired: after, previous, changed, reverted: &[], untouched: &[], attached };
    compare::patch(&schema, &input).map_or(0, |patch| patch.len())
}

/// Runs steps that do nothing, and says whether all ran.
pub async fn schedule(graph: &DiGraph<(), ()>) -> bool {
    let limit = Options::default().concurrency;
    let schedule = scheduler::run(
        graph,
        |()| Duration::from_secs(1),
        |(), ()| scheduler::Moment::Finished,
        limit,
        async |_, _, _| true,
    )
    .await;
    graph.node_indices().all(|step| schedule.succeeded(step))
}

/// One stack on a local cloud, all in memory.
pub struct Sandbox {
    accounts: Accounts,
    held_secrets: HeldSecrets,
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
    /// `duration` says how long an operation on a resource with the given properties takes.
    pub async fn new(round_trip: Duration, duration: impl Fn(&Json) -> Duration + Send + 'static) -> Self {
        let cloud = LocalCloud::in_memory();
        cloud.set_latency(round_trip);
        cloud.set_durations(move |_, properties| duration(properties));
        let session = Session::over(cloud.http_client(), LocalCloud::default_region());
        let state = StatePlace::Local(Arc::new(MemoryStore::default()));
        let settings = Settings { state, role_arn: None, schema_cache: None };
        Self {
            held_secrets: HeldSecrets::new(Redactor::default()),
            accounts: Accounts::connect(session, settings, Redactor::default()).await.expect("an account"),
        }
    }

    pub async fn deploy(&self, template: &str, concurrency: Option<NonZeroUsize>) {
        let report = self.engine(concurrency).run(&self.job(template)).await.expect("a deploy");
        assert!(report.is_none_or(|report| report.error().is_none()), "the deploy failed");
    }

    /// Parses, compiles, loads state and plans.
    pub async fn prepare(&self, template: &str) -> Planning {
        let goal = self.engine(None).plan(&self.job(template)).await.expect("a plan").goal;
        Planning { goal }
    }

    fn job(&self, template: &str) -> Job {
        let key = StackKey::new(StackName::new("bench"), &self.accounts.default_environment());
        let sources = vec![StackSource::of_template(key, read(template), Parameters::new())];
        Job::Deploy(Deployment {
            sources,
            overrides: StackOverrides::default(),
            replace: Replace::default(),
            lose_data: Default::default(),
            revert_drift: false,
            roll_back: true,
        })
    }

    fn engine(&self, concurrency: Option<NonZeroUsize>) -> Engine<'_> {
        let defaults = Options { consent: Consent::Given, ..Options::default() };
        let options = Options { concurrency: concurrency.unwrap_or(defaults.concurrency), ..defaults };
        Engine {
            accounts: &self.accounts,
            held_secrets: &self.held_secrets,
            console: &Nobody,
            interrupt: CancellationToken::new(),
            options,
        }
    }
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
