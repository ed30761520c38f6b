//! The cloud behind `--local`: a simulated control plane that the AWS SDKs talk to in process.
//!
//! It keeps resource models and runs nothing. Each call is one transaction on the [`World`], which
//! first ends the operations whose time has come, so there is no background task to lose in a kill.

mod cloud_control;
#[cfg(any(test, feature = "internals"))]
#[cfg_attr(not(test), expect(dead_code, reason = "the benchmarks use only the set-up"))]
pub mod controls;
mod facts;
mod generate;
mod log;
mod objects;
mod pace;
mod recipes;
mod schema;
mod services;
#[cfg(test)]
mod tests;
mod wire;
mod world;

use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpClient, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use fastrand::Rng;
use serde_json::Value as Json;
use tokio::time::Instant;

use self::log::Log;
use self::objects::Objects;
use self::pace::Pace;
use self::wire::{Answer, Call, Refusal};
use self::world::{HandlerFailure, World};
use crate::error::Result;
use crate::names::{Region, TypeName};

const ACCOUNT: &str = "123456789012";

/// Clones share one cloud.
#[derive(Clone)]
pub struct LocalCloud {
    state: Arc<Mutex<State>>,
    /// `None` in memory.
    objects: Option<Objects>,
    #[cfg(any(test, feature = "internals"))]
    controls: Arc<Mutex<controls::Controls>>,
}

struct State {
    world: World,
    log: Option<Log>,
    clock: Clock,
    rng: Rng,
    durations: Durations,
    /// If set, it takes the place of `durations`.
    pace: Option<Pace>,
}

/// How long an operation takes, given the resource's type and properties.
type Durations = Box<dyn Fn(&TypeName, &Json) -> Duration + Send>;

/// What a service needs to answer one call.
struct Context<'a> {
    world: &'a mut World,
    rng: &'a mut Rng,
    durations: &'a Durations,
    pace: Option<Pace>,
    region: &'a Region,
    /// Since the Unix epoch.
    now: Duration,
}

/// Makes the operation that a call starts end in failure.
struct ForcedFailure {
    failure: HandlerFailure,
    takes_effect: bool,
}

impl LocalCloud {
    /// The cloud kept in `folder`, which other processes may be using too.
    pub fn open(folder: &Path) -> Result<Self> {
        let (log, world) = Log::open(folder, wall_clock())?;
        let cloud = Self::new(world, Some(log), Box::new(|type_name, _| facts::duration(type_name)));
        Ok(Self { objects: Some(Objects::new(folder.join("objects"))), ..cloud })
    }

    /// An empty cloud whose operations take no time.
    #[cfg(any(test, feature = "internals"))]
    pub fn in_memory() -> Self {
        Self::new(World::default(), None, Box::new(|_, _| Duration::ZERO))
    }

    fn new(world: World, log: Option<Log>, durations: Durations) -> Self {
        let clock = Clock { origin: wall_clock(), started: Instant::now() };
        Self {
            state: Arc::new(Mutex::new(State { world, log, clock, rng: Rng::new(), durations, pace: None })),
            objects: None,
            #[cfg(any(test, feature = "internals"))]
            controls: Arc::default(),
        }
    }

    /// Takes AWS's own times, multiplied by `scale`.
    pub fn set_pace(&self, scale: f64) {
        lock(&self.state).pace = Some(Pace(scale));
    }

    pub fn default_region() -> Region {
        Region::new("us-east-1")
    }

    /// Answers every request in process, whatever its address.
    pub fn http_client(&self) -> SharedHttpClient {
        let connector = SharedHttpConnector::new(self.clone());
        http_client_fn(move |_, _| connector.clone())
    }

    fn answer(&self, call: &Call, forced: Option<ForcedFailure>) -> Answer {
        let answer = self.transact(&call.region, |context| match call.service.as_str() {
            "cloudcontrolapi" => cloud_control::answer(context, call, forced),
            _ => services::answer(context, call),
        });
        answer.unwrap_or_else(|error| Err(Refusal::new("LocalCloudStorage", error.to_string())))
    }

    fn transact<T>(&self, region: &Region, work: impl FnOnce(&mut Context<'_>) -> T) -> Result<T> {
        let State { world, log, clock, rng, durations, pace } = &mut *lock(&self.state);
        let settle_and_work = |world: &mut World| {
            let now = clock.now();
            world.settle(now);
            work(&mut Context { world, rng, durations, pace: *pace, region, now })
        };
        match log {
            Some(log) => log.transact(world, settle_and_work),
            None => Ok(world.record(settle_and_work).0),
        }
    }
}

impl HttpConnector for LocalCloud {
    fn call(&self, mut request: HttpRequest) -> HttpConnectorFuture {
        let cloud = self.clone();
        HttpConnectorFuture::new(async move {
            let call = Call::decode(&request);
            if let Some(objects) = cloud.objects.as_ref().filter(|_| call.service == "s3" && !call.makes_bucket())
                && let Some(response) = objects.answer(&mut request).await?
            {
                return Ok(response);
            }
            #[cfg(any(test, feature = "internals"))]
            let answer = cloud.answer_under_controls(&call).await?;
            #[cfg(not(any(test, feature = "internals")))]
            let answer = cloud.answer(&call, None);
            let pace = lock(&cloud.state).pace;
            if let Some(pace) = pace.filter(|_| call.is_direct_write()) {
                tokio::time::sleep(pace.time(pace::DIRECT_WRITE)).await;
            }
            call.encode(answer)
        })
    }
}

impl fmt::Debug for LocalCloud {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalCloud").finish_non_exhaustive()
    }
}

/// The time of day, advanced by tokio's clock so that a test can pause it.
struct Clock {
    origin: Duration,
    started: Instant,
}

impl Clock {
    fn now(&self) -> Duration {
        self.origin.saturating_add(self.started.elapsed())
    }
}

fn wall_clock() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
