//! Holds a session's keys, and renews them before they expire.
//!
//! The SDK's own cache gives up on a source that waits for a person, keeps keys until their last
//! seconds, and cannot be asked for new ones.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider, future};
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use tokio::time::Instant;

use super::User;
use super::mfa::FromTypedCode;
use crate::error::Diagnostic;

/// As in the AWS CLI. Calls go on with the old keys meanwhile.
const RENEW_AHEAD: Duration = Duration::from_mins(15);
/// Keys with less left could expire on the way, so calls wait for new ones.
const LAST_MOMENT: Duration = Duration::from_secs(10);
/// Between two renewals, while the keys still work.
const PAUSE: Duration = Duration::from_mins(1);
/// Most temporary keys last an hour, so no renewal could give much more than this.
const AMPLE: Duration = Duration::from_mins(55);

type Loaded = Result<Credentials, Arc<CredentialsError>>;
type Loading = Shared<BoxFuture<'static, Loaded>>;

/// Clones share the keys.
#[derive(Clone)]
pub struct Keys {
    source: SharedCredentialsProvider,
    user: Option<Arc<dyn User>>,
    cache: Arc<Mutex<Cache>>,
}

#[derive(Default)]
struct Cache {
    held: Option<Held>,
    loading: Option<Loading>,
    last_renewal: Option<Instant>,
    has_warned: bool,
}

#[derive(Clone)]
struct Held {
    keys: Credentials,
    /// What they had left when they came.
    lifetime: Duration,
}

impl Keys {
    pub fn new(source: SharedCredentialsProvider, user: Option<Arc<dyn User>>) -> Self {
        Self { source, user, cache: Arc::default() }
    }

    pub fn user(&self) -> Option<Arc<dyn User>> {
        self.user.clone()
    }

    /// A presigned URL dies with the keys that signed it. This gets keys that last for `needed`,
    /// and warns if there are none to be had.
    pub async fn make_last(&self, needed: Duration) {
        let Ok(mut keys) = self.current().await else { return };
        let needed = needed.min(AMPLE);
        // Nobody is made to type a code again any sooner than they would have to anyway.
        let is_typed = keys.get_property::<FromTypedCode>().is_some();
        if time_left(&keys) < if is_typed { needed.min(RENEW_AHEAD) } else { needed }
            && let Some(renewal) = self.renew_unless_just_tried()
        {
            keys = renewal.await.unwrap_or(keys);
        }
        let left = time_left(&keys);
        if left < needed
            && !std::mem::replace(&mut self.cache().has_warned, true)
            && let Some(user) = &self.user
        {
            let left = humantime::format_duration(Duration::from_secs(left.as_secs()));
            let message = format!(
                "the AWS credentials expire in {left}, and so do the URLs for custom resources' responses and for signals"
            );
            let help = "S3 refuses whatever comes later; use credentials that outlast the ServiceTimeout or Timeout";
            user.warn(Diagnostic::warning(message).help(help));
        }
    }

    async fn current(&self) -> Loaded {
        let held = self.cache().held.clone();
        let Some(Held { keys, lifetime }) = held.filter(|held| time_left(&held.keys) > LAST_MOMENT) else {
            return self.load().await;
        };
        // Some sources give keys that last only 15 minutes.
        if time_left(&keys) < RENEW_AHEAD.min(lifetime / 3) {
            drop(self.renew_unless_just_tried());
        }
        Ok(keys)
    }

    fn renew_unless_just_tried(&self) -> Option<Loading> {
        {
            let mut cache = self.cache();
            if cache.last_renewal.is_some_and(|last| last.elapsed() < PAUSE) {
                return cache.loading.clone();
            }
            cache.last_renewal = Some(Instant::now());
        }
        Some(self.load())
    }

    /// One load at a time, in a task of its own: a call that times out must not have a person asked twice.
    fn load(&self) -> Loading {
        let start = || {
            let this = self.clone();
            let task = tokio::spawn(async move {
                let loaded = this.source.provide_credentials().await;
                let mut cache = this.cache();
                cache.loading = None;
                let keys = loaded.map_err(Arc::new)?;
                cache.held = Some(Held { lifetime: time_left(&keys), keys: keys.clone() });
                Ok(keys)
            });
            task.map(|ended| ended.unwrap_or_else(|error| Err(Arc::new(CredentialsError::unhandled(error)))))
                .boxed()
                .shared()
        };
        self.cache().loading.get_or_insert_with(start).clone()
    }

    fn cache(&self) -> MutexGuard<'_, Cache> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ProvideCredentials for Keys {
    fn provide_credentials<'a>(&'a self) -> future::ProvideCredentials<'a>
    where
        Self: 'a,
    {
        future::ProvideCredentials::new(async {
            self.current().await.map_err(|error| match *error {
                CredentialsError::CredentialsNotLoaded(_) => CredentialsError::not_loaded(error),
                _ => CredentialsError::provider_error(error),
            })
        })
    }
}

impl std::fmt::Debug for Keys {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Keys").finish_non_exhaustive()
    }
}

fn time_left(keys: &Credentials) -> Duration {
    keys.expiry().map_or(Duration::MAX, |end| end.duration_since(SystemTime::now()).unwrap_or_default())
}
