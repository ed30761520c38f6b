//! A local cloud and a state store, and runs against them that can be made to fail or die.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::accounts::{Accounts, Settings, StatePlace};
use crate::apply::{Event, HeldSecrets, Observer, Report, Speed};
use crate::aws::Session;
use crate::engine::{Consent, Console, DataLoss, Deployment, Drift, Engine, Job, Options, Replace};
use crate::error::{Error, Result};
use crate::local::LocalCloud;
use crate::local::controls::{Call, Fault, Status};
use crate::names::{StackKey, StackName};
use crate::plan::Plan;
use crate::redact::Redactor;
use crate::source::{StackOverrides, StackSource};
use crate::state::{RunOutcome, State};
use crate::store::{Condition, MemoryStore, Object, Store, Version, Written};
use crate::template::Template;
use crate::value::Json;

const ROUND_TRIP: Duration = Duration::from_millis(20);
const OPERATION: Duration = Duration::from_millis(150);

pub struct World {
    pub cloud: LocalCloud,
    store: Arc<Bucket>,
    script: Arc<Mutex<Script>>,
    screen: Screen,
    seen_mutations: Mutex<usize>,
    speed: Mutex<Speed>,
}

type Hook = Box<dyn FnMut(&Call) -> Option<Fault> + Send>;

/// What is to happen to the calls of a run.
#[derive(Default)]
struct Script {
    cloud: Option<Hook>,
    denies_schemas: bool,
    write_fails: Option<Box<dyn FnMut() -> Option<Moment> + Send>>,
    /// How many more calls, to the cloud or the store, the run survives.
    kill: Option<(usize, Moment)>,
    killed: CancellationToken,
    interrupt: CancellationToken,
}

/// Before or after a call takes effect.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Moment {
    Before,
    After,
}

impl Script {
    fn kills(&mut self) -> Option<Moment> {
        if self.killed.is_cancelled() {
            return Some(Moment::Before);
        }
        let (calls, moment) = self.kill.as_mut()?;
        match calls.checked_sub(1) {
            Some(left) => *calls = left,
            None => self.killed.cancel(),
        }
        self.killed.is_cancelled().then_some(*moment)
    }
}

pub fn key(name: &str) -> StackKey {
    StackKey::new(
        StackName::new(name),
        &crate::names::Environment {
            account: crate::names::AccountId::new("123456789012"),
            region: LocalCloud::default_region(),
        },
    )
}

/// A deploy of stacks that come in the order given. The flags are those of the command line.
pub fn deployment(stacks: &[(&str, &Json)], flags: &[&str]) -> Deployment {
    let pairs = flags.iter().filter_map(|flag| flag.strip_prefix("-p ")?.split_once('='));
    let parameters: crate::template::Parameters = pairs.map(|(name, value)| (name.to_owned(), value.into())).collect();
    let sources = stacks.iter().map(|(name, template)| {
        let template = Template::parse("template.json", template.to_string().as_bytes()).unwrap();
        StackSource::of_template(key(name), template, parameters.clone())
    });
    let ids = flags.iter().filter_map(|flag| flag.strip_prefix("--replace=")).map(str::to_owned).collect();
    Deployment {
        sources: sources.collect(),
        overrides: StackOverrides::default(),
        replace: Replace { any_fixed_name: flags.contains(&"--replace"), ids },
        lose_data: if flags.contains(&"--force-stateful-recreation") { DataLoss::Allowed } else { DataLoss::Refused },
        refactor: flags.contains(&"--refactor"),
        revert_drift: flags.contains(&"--revert-drift"),
        roll_back: !flags.contains(&"--no-rollback"),
    }
}

pub fn deploy(template: &Json, flags: &[&str]) -> Job {
    Job::Deploy(deployment(&[("app", template)], flags))
}

pub fn destroy(name: &str) -> Job {
    Job::Destroy { stacks: vec![key(name)], skip_final_snapshot: false }
}

#[derive(Debug, Default)]
pub struct Ran {
    pub outcomes: Vec<RunOutcome>,
    pub error: Option<Error>,
    pub killed: bool,
}

impl Ran {
    #[track_caller]
    pub fn assert_ok(self) {
        assert!(self.error.is_none() && !self.killed, "{self:#?}");
    }

    #[track_caller]
    pub fn assert_fails(self, kind: crate::error::ErrorKind, words: &str) -> Vec<RunOutcome> {
        assert!(
            self.error.as_ref().is_some_and(|error| error.kind == kind && format!("{error:?}").contains(words)),
            "{self:#?}"
        );
        self.outcomes
    }
}

impl World {
    pub fn new() -> Self {
        let (cloud, script) = (LocalCloud::in_memory(), Arc::<Mutex<Script>>::default());
        cloud.set_latency(ROUND_TRIP);
        cloud.set_durations(|_, _| OPERATION);
        let hooked = Arc::clone(&script);
        cloud.set_hook(move |call| {
            let mut script = hooked.lock().unwrap();
            match script.kills() {
                Some(Moment::Before) => Some(Fault::HangBefore),
                Some(Moment::After) => Some(Fault::HangAfter),
                None if script.denies_schemas && call.action == "DescribeType" => {
                    Some(Fault::refuse("AccessDenied", "no"))
                }
                None => script.cloud.as_mut()?(call),
            }
        });
        let store = Arc::new(Bucket {
            objects: MemoryStore::default(),
            script: Arc::clone(&script),
            written: Mutex::default(),
        });
        Self {
            cloud,
            store,
            script,
            screen: Screen::default(),
            seen_mutations: Mutex::default(),
            speed: Mutex::default(),
        }
    }

    /// Each use is a new process, which knows nothing of the last.
    pub async fn engine<T>(&self, work: impl AsyncFnOnce(&Engine<'_>) -> Result<T>) -> Result<T> {
        let interrupt = std::mem::take(&mut self.script.lock().unwrap().interrupt);
        let session = Session::over(self.cloud.http_client(), LocalCloud::default_region());
        let settings = Settings { state: StatePlace::Local(self.store.clone()), role_arn: None, schema_cache: None };
        let accounts = Accounts::connect(session, settings, Redactor::default()).await?;
        let held_secrets = HeldSecrets::new(accounts.redactor.clone());
        let options = Options { consent: Consent::Given, speed: *self.speed.lock().unwrap(), ..Options::default() };
        let result = Box::pin(work(&Engine {
            accounts: &accounts,
            held_secrets: &held_secrets,
            console: &self.screen,
            interrupt,
            options,
        }))
        .await;
        result.inspect_err(|error| self.screen.print(&format!("{:?}", accounts.redactor.scrub_error(error.clone()))))
    }

    pub async fn run(&self, job: &Job) -> Ran {
        let killed = self.script.lock().unwrap().killed.clone();
        let result = killed.run_until_cancelled(self.engine(async |engine| engine.run(job).await)).await;
        {
            let mut script = self.script.lock().unwrap();
            (script.kill, script.killed) = (None, CancellationToken::new());
        }
        // Whatever lock is left belongs to a process that is no more.
        self.expire_locks().await;
        match result {
            None => Ran { killed: true, ..Ran::default() },
            Some(Err(error)) => Ran { error: Some(error), ..Ran::default() },
            Some(Ok(report)) => {
                let error =
                    report.as_ref().and_then(Report::error).inspect(|error| self.screen.print(&format!("{error:?}")));
                let outcomes = report.iter().flat_map(|report| &report.stacks).map(|stack| stack.outcome).collect();
                Ran { outcomes, error, killed: false }
            }
        }
    }

    pub async fn expire_locks(&self) {
        self.edit_objects("lock.json", |lock| lock["expires"] = "2000-01-01T00:00:00Z".into()).await;
    }

    /// The Ctrl-C of the next process.
    pub fn next_interrupt(&self) -> CancellationToken {
        self.script.lock().unwrap().interrupt.clone()
    }

    /// The plans that runs have shown since this was last asked.
    pub fn shown_plans(&self) -> Vec<Plan> {
        std::mem::take(&mut self.screen.plans.lock().unwrap())
    }

    pub async fn deploy(&self, template: &Json, flags: &[&str]) -> Ran {
        self.run(&deploy(template, flags)).await
    }

    pub async fn plan(&self, job: &Job) -> Plan {
        self.engine(async |engine| engine.plan(job).await).await.unwrap().plan
    }

    pub async fn drift(&self, name: &str) -> Drift {
        self.engine(async |engine| engine.drift(&key(name)).await).await.unwrap()
    }

    pub async fn state(&self, name: &str) -> State {
        self.engine(async |engine| engine.accounts.load(&key(name)).await).await.unwrap().state
    }

    pub fn on_call(&self, hook: impl FnMut(&Call) -> Option<Fault> + Send + 'static) {
        self.script.lock().unwrap().cloud = Some(Box::new(hook));
    }

    /// For the calls of `action` whose body holds `text`.
    pub fn inject(&self, action: &'static str, text: &'static str, mut times: usize, fault: Fault) {
        self.on_call(move |call| {
            (call.action == action && call.body.to_string().contains(text) && times > 0).then(|| {
                times -= 1;
                fault.clone()
            })
        });
    }

    pub fn on_write(&self, fails: impl FnMut() -> Option<Moment> + Send + 'static) {
        self.script.lock().unwrap().write_fails = Some(Box::new(fails));
    }

    /// For the runs from now on.
    pub fn set_speed(&self, change: impl FnOnce(&mut Speed)) {
        change(&mut self.speed.lock().unwrap());
    }

    pub fn deny_schemas(&self) {
        self.script.lock().unwrap().denies_schemas = true;
    }

    pub fn heal(&self) {
        let mut script = self.script.lock().unwrap();
        (script.cloud, script.write_fails) = (None, None);
    }

    /// Kills the next run at a call, counted from 0.
    pub fn kill_at(&self, call: usize, moment: Moment) {
        self.script.lock().unwrap().kill = Some((call, moment));
    }

    /// Kills the next run at its first call of `action` whose body holds `text`.
    pub fn kill_on(&self, action: &'static str, text: &'static str, moment: Moment) {
        let killed = self.script.lock().unwrap().killed.clone();
        self.on_call(move |call| {
            (call.action == action && call.body.to_string().contains(text) && !killed.is_cancelled()).then(|| {
                killed.cancel();
                if moment == Moment::Before { Fault::HangBefore } else { Fault::HangAfter }
            })
        });
    }

    pub async fn edit_objects(&self, name: &str, edit: impl Fn(&mut Json)) {
        let keys: Vec<String> =
            self.store.written.lock().unwrap().keys().filter(|key| key.ends_with(name)).cloned().collect();
        for key in keys {
            if let Some(object) = self.store.objects.get(&key).await.unwrap() {
                let mut json = serde_json::from_slice(&object.body).unwrap();
                edit(&mut json);
                self.store.objects.put(&key, json.to_string().into(), Condition::At(&object.version)).await.unwrap();
            }
        }
    }

    /// The operations that succeeded since this was last asked, as "Create AWS::EC2::VPC".
    pub fn mutations(&self) -> Vec<String> {
        let all = self.cloud.mutations();
        let seen = std::mem::replace(&mut *self.seen_mutations.lock().unwrap(), all.len());
        let succeeded = all[seen..].iter().filter(|mutation| mutation.status == Status::Success);
        succeeded.map(|mutation| format!("{:?} {}", mutation.verb, mutation.type_name)).collect()
    }

    /// The type of every resource, once what is in flight has ended.
    pub async fn inventory(&self) -> Vec<String> {
        sleep(Duration::from_secs(10)).await;
        let mut types: Vec<String> = self.cloud.resources().keys().map(|key| key.type_name.to_string()).collect();
        types.sort();
        types
    }

    #[track_caller]
    pub fn only(&self, type_name: &str) -> Json {
        let mut found = self.cloud.resources_of(type_name);
        assert_eq!(found.len(), 1, "{found:?}");
        found.pop_first().unwrap().1
    }

    pub fn print(&self, text: &str) {
        self.screen.print(text);
    }

    pub fn printed(&self) -> String {
        self.screen.text.lock().unwrap().clone()
    }

    /// Whether the text was ever printed, or ever written to the store.
    pub fn leaked(&self, secret: &str) -> bool {
        let written = self.store.written.lock().unwrap();
        self.printed().contains(secret)
            || written.values().flatten().any(|body| String::from_utf8_lossy(body).contains(secret))
    }
}

#[derive(Default)]
struct Screen {
    text: Mutex<String>,
    plans: Mutex<Vec<Plan>>,
}

impl Screen {
    fn print(&self, text: &str) {
        self.text.lock().unwrap().extend([text, "\n"]);
    }
}

impl Observer for Screen {
    fn notify(&self, event: Event<'_>) {
        match event {
            Event::Note(text) => self.print(text),
            Event::Warning(warning) => self.print(&warning.message),
            Event::Ended(span) => {
                self.print(&format!("{:?} {}: {}", span.activity.doing, span.activity.address, span.succeeded))
            }
            _ => {}
        }
    }
}

impl Console for Screen {
    fn show(&self, plan: &Plan) {
        self.plans.lock().unwrap().push(plan.clone());
        for change in plan.stacks.iter().flat_map(|stack| &stack.changes) {
            let values: Vec<_> =
                change.properties.iter().map(|change| (&change.path, &change.before, &change.after)).collect();
            let values = serde_json::to_string(&values).unwrap();
            self.print(&format!("plan: {} {} {:?} {values}", change.action.name(), change.address, change.takeover));
        }
    }

    fn ask(&self, _: &str) -> Result<bool> {
        Ok(false)
    }

    fn ask_secret(&self, _: &str) -> Result<Option<secrecy::SecretString>> {
        Ok(None)
    }
}

struct Bucket {
    objects: MemoryStore,
    script: Arc<Mutex<Script>>,
    /// Every body that each key ever had.
    written: Mutex<BTreeMap<String, Vec<Bytes>>>,
}

impl Bucket {
    async fn call<T>(&self, is_write: bool, effect: impl Future<Output = Result<T>>) -> Result<T> {
        sleep(ROUND_TRIP / 2).await;
        let (kill, failure) = {
            let mut script = self.script.lock().unwrap();
            (script.kills(), script.write_fails.as_mut().filter(|_| is_write).and_then(|fails| fails()))
        };
        let result = if kill.or(failure) == Some(Moment::Before) { None } else { Some(effect.await) };
        if kill.is_some() {
            std::future::pending::<()>().await;
        }
        sleep(ROUND_TRIP / 2).await;
        result.filter(|_| failure.is_none()).unwrap_or_else(|| Err(Error::failed("the bucket did not answer")))
    }
}

#[async_trait]
impl Store for Bucket {
    async fn get(&self, key: &str) -> Result<Option<Object>> {
        self.call(false, self.objects.get(key)).await
    }

    async fn put(&self, key: &str, body: Bytes, condition: Condition<'_>) -> Result<Written> {
        self.written.lock().unwrap().entry(key.to_owned()).or_default().push(body.clone());
        self.call(true, self.objects.put(key, body, condition)).await
    }

    async fn delete(&self, key: &str, version: Option<&Version>) -> Result<()> {
        self.call(true, self.objects.delete(key, version)).await
    }

    async fn list(&self, folder: &str) -> Result<Vec<String>> {
        self.call(false, self.objects.list(folder)).await
    }

    fn address(&self, key: &str) -> String {
        self.objects.address(key)
    }
}
