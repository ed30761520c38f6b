//! The life of one mutation: intent in the journal, the call, the wait, and retries.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::milestones::{Milestones, Standing};
use super::stale::Patched;
use super::{Activity, ActivityKind, ApplyContext, Event, SecretResolver, Span};
use crate::accounts::Regional;
use crate::aws::{Urgency, unless_withdrawn};
use crate::catalog::{Catalog, Handler, Schema};
use crate::error::{Diagnostic, Error, ErrorKind};
use crate::names::{Address, InstanceId, StackId, Token};
use crate::plan::{Goal, ResourceRef};
use crate::provider::{
    Cause, Failure, Inquiry, Live, Mutation, Outcome, Progress, Provider, ProviderId, Recovery, Request, Verb,
};
use crate::stack::Declaration;
use crate::state::{Config, Entry, Journal, Operation, Record, Work};
use crate::value::Attribute;

const FIRST_PAUSE: Duration = Duration::from_millis(400);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

/// Work on one address of one locked stack.
pub struct Task<'a> {
    pub context: &'a ApplyContext<'a>,
    pub secrets: &'a SecretResolver<'a>,
    pub journal: &'a Journal,
    pub regional: Arc<Regional>,
    pub catalog: &'a Catalog,
    pub address: &'a Address,
    /// The attributes that something reads.
    pub wanted: &'a [Attribute],
    /// Once cancelled, a failure is not tried again.
    pub halt: &'a CancellationToken,
    pub urgency: Urgency,
    pub began: Instant,
    pub spans: &'a RefCell<Vec<Span>>,
    /// Only a step of a pass has them.
    pub milestones: Option<&'a Milestones<'a>>,
}

pub enum StepError {
    Provider(Failure),
    Engine(Error),
}

impl From<Failure> for StepError {
    fn from(failure: Failure) -> Self {
        Self::Provider(failure)
    }
}

impl From<Error> for StepError {
    fn from(error: Error) -> Self {
        Self::Engine(error)
    }
}

impl StepError {
    /// `done` completes "could not be".
    pub fn into_error(self, goal: &Goal, place: ResourceRef<'_>, declared: &Declaration, done: &str) -> Error {
        let context = format!("{} could not be {done}", goal.describe(place, declared));
        let (stack, id) = (goal.targets[place.stack].key(), place.address.declared());
        match self {
            // The report says once that the run was interrupted.
            Self::Provider(Failure { cause: Cause::Withdrawn, .. }) => Error::new(ErrorKind::Failed, []),
            Self::Engine(error) if error.kind == ErrorKind::Refused => error,
            Self::Engine(error) => Error { kind: ErrorKind::Failed, ..error.context(context) },
            Self::Provider(Failure { cause, message, .. }) => {
                let help = match cause {
                    Cause::AlreadyExists => Some(format!(
                        "choose another name, or adopt that resource with \
                         `cloudlane import SOURCE --stack {stack} --resource {id}=IDENTIFIER`"
                    )),
                    Cause::NotUpdatable => Some(format!("pass --replace={id} to replace it instead")),
                    Cause::InDoubt => {
                        Some("the operation is in the journal; run the command again to learn how it ended".into())
                    }
                    _ => None,
                };
                let diagnostic = Diagnostic::error(format!("{context}: {message}")).at(goal.locate(place, ""));
                Diagnostic { help, ..diagnostic }.into_error(ErrorKind::Failed)
            }
        }
    }
}

/// One attempt at one operation, under its token.
pub struct Attempt<'a> {
    pub schema: &'a Schema,
    pub provider: ProviderId,
    pub token: Token,
    pub operation: Arc<Operation>,
    /// An earlier run wrote the intent.
    pub resumed: bool,
    pub patched: Option<Patched<'a>>,
}

impl<'a> Task<'a> {
    /// For work that no step waits for, and whose attributes nothing reads.
    pub fn outside_a_pass(
        context: &'a ApplyContext<'a>,
        secrets: &'a SecretResolver<'a>,
        journal: &'a Journal,
        catalog: &'a Catalog,
        address: &'a Address,
        spans: &'a RefCell<Vec<Span>>,
    ) -> Result<Self, Error> {
        Ok(Self {
            context,
            secrets,
            journal,
            regional: context.accounts.of(journal.key())?,
            catalog,
            address,
            wanted: &[],
            halt: context.interrupt,
            urgency: Urgency::default(),
            began: Instant::now(),
            spans,
            milestones: None,
        })
    }
}

impl Task<'_> {
    pub fn current(&self) -> Option<Arc<Record>> {
        self.journal.read(|state| state.resources.get(self.address).cloned())
    }

    pub fn provider(&self, id: ProviderId) -> &dyn Provider {
        self.regional.providers.get(id)
    }

    pub async fn read(&self, record: &Record) -> Result<Live, StepError> {
        Ok(self.regional.providers.read(record.provider, record.type_name(), &record.identifier, self.urgency).await?)
    }

    pub fn note(&self, text: &str) {
        self.context
            .observer
            .notify(Event::Note(&self.context.accounts.redactor.scrub(&format!("{}: {text}", self.address))));
    }

    /// Reports the start and the end of `work`.
    pub async fn tracked<T>(
        &self,
        doing: ActivityKind,
        declared: &Declaration,
        work: impl Future<Output = Result<T, StepError>>,
    ) -> Result<T, StepError> {
        let (stack, address) = (self.journal.key().clone(), self.address.clone());
        let activity = Activity { stack, address, type_name: declared.declared_type().clone(), doing };
        self.context.observer.notify(Event::Began(&activity));
        let start = self.began.elapsed();
        let result = work.await;
        if matches!(result, Err(StepError::Provider(Failure { cause: Cause::Withdrawn, .. }))) {
            self.context.observer.notify(Event::Withdrawn(&activity));
            return result;
        }
        let left_running = self.standing() == Standing::LeftRunning;
        let span = Span {
            activity,
            start,
            end: self.began.elapsed(),
            succeeded: result.is_ok(),
            left_running,
            critical: false,
        };
        self.context.observer.notify(Event::Ended(&span));
        self.spans.borrow_mut().push(span);
        result
    }

    /// Tries again while the failure is of a kind that passes. Each try has ended for good before
    /// the next starts, so each gets a new token.
    pub async fn with_retries<T>(&self, attempt: impl AsyncFn() -> Result<T, StepError>) -> Result<T, StepError> {
        let (mut first_failure, mut pause) = (None, FIRST_PAUSE);
        loop {
            let failure = match attempt().await {
                Err(StepError::Provider(failure)) => failure,
                result => return result,
            };
            let may_pass = first_failure.get_or_insert_with(Instant::now).elapsed() < failure.patience()
                || self.regional.providers.recent.may_explain(&failure);
            if !may_pass || self.halt.is_cancelled() || self.standing() == Standing::Shared {
                return Err(failure.into());
            }
            self.note(&format!("trying again after: {}", self.context.accounts.redactor.scrub_reply(&failure.message)));
            let jittered = pause.mul_f64(0.5 + fastrand::f64() / 2.0);
            if self.halt.run_until_cancelled(sleep(jittered)).await.is_none() {
                return Err(failure.into());
            }
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    /// The only way in which a mutation is first sent: once its intent is in the store.
    pub async fn perform(
        &self,
        schema: &Schema,
        provider: ProviderId,
        instance: &InstanceId,
        work: Work,
        mutation: &Mutation<'_>,
        patched: Option<Patched<'_>>,
    ) -> Result<(), StepError> {
        let turn = self.turn_at_group(schema, instance, &work).await;
        if self.context.interrupt.is_cancelled() {
            return Err(Failure::withdrawn().into());
        }
        let (address, instance) = (self.address.clone(), instance.clone());
        let operation = Arc::new(Operation {
            address,
            instance,
            provider: Some(provider),
            began: Timestamp::now(),
            ticket: None,
            detached: false,
            work,
        });
        let attempt = Attempt {
            schema,
            provider,
            token: Token::random(),
            operation: Arc::clone(&operation),
            resumed: false,
            patched,
        };
        self.journal.record([Entry::Intend { token: attempt.token.clone(), operation }]);
        self.journal.flush().await?;
        let recorded = match self.send_and_attend(&attempt, mutation).await.transpose() {
            Some(result) => self.record_outcome(&attempt, result).await,
            None => {
                self.journal.record([Entry::Detach(attempt.token)]);
                Ok(())
            }
        };
        if turn.is_some() {
            self.journal.flush().await?;
        }
        recorded
    }

    /// Unless the run is interrupted before the call has gone out. A resumed one may have, long ago.
    async fn start(
        &self,
        attempt: &Attempt<'_>,
        request: &Request<'_>,
        mutation: &Mutation<'_>,
    ) -> Result<Progress, Failure> {
        let removable = Box::pin(self.removable_members(attempt)).await?;
        let narrowed = removable.as_ref().and_then(|members| match *mutation {
            Mutation::Update { identifier, after, .. } => Some(Mutation::Update { identifier, before: members, after }),
            Mutation::Delete { identifier, .. } => Some(Mutation::Delete { identifier, properties: members }),
            _ => None,
        });
        let started = self.provider(attempt.provider).start(request, narrowed.as_ref().unwrap_or(mutation));
        if attempt.resumed {
            return started.await;
        }
        unless_withdrawn(self.context.interrupt, started).await.unwrap_or_else(|| Err(Failure::withdrawn()))
    }

    /// For an earlier run's operation, which is always awaited.
    pub async fn send(&self, attempt: &Attempt<'_>, mutation: &Mutation<'_>) -> Result<Outcome, Failure> {
        let outcome = self.send_and_attend(attempt, mutation).await?;
        outcome.ok_or_else(|| Failure::new(Cause::InDoubt, "it was left running"))
    }

    /// `None` if the run leaves the operation running.
    async fn send_and_attend(
        &self,
        attempt: &Attempt<'_>,
        mutation: &Mutation<'_>,
    ) -> Result<Option<Outcome>, Failure> {
        let (provider, stack_id) = (self.provider(attempt.provider), self.stack_id());
        let request = self.request(attempt, &stack_id);
        let start = self.start(attempt, &request, mutation);
        // A wait may last hours, and what it waits for may be the very thing that failed.
        let started = if attempt.provider.recovery() == Recovery::Drop {
            let given_up = || Err(Failure::new(Cause::Rejected, "the wait was given up"));
            self.halt.run_until_cancelled(start).await.unwrap_or_else(given_up)
        } else {
            start.await
        };
        let ticket = match started {
            Ok(Progress::Done(outcome)) => return Ok(Some(outcome)),
            Ok(Progress::Named(outcome)) => {
                self.announce_named(attempt, &outcome);
                return provider.complete(&request, mutation).await.map(|()| Some(outcome));
            }
            Ok(Progress::Running(ticket)) => ticket,
            // A resumed request that is refused now may have been accepted then.
            Err(failure) if failure.cause == Cause::InDoubt || attempt.resumed => {
                match provider.inquire(&request).await {
                    Ok(Inquiry::Sent(ticket)) => ticket,
                    Ok(Inquiry::NeverSent) => {
                        return Err(Failure { cause: Cause::Rejected, identifier: None, ..failure });
                    }
                    Ok(Inquiry::CannotTell) => return Err(failure),
                    Err(_) => return Err(Failure { cause: Cause::InDoubt, ..failure }),
                }
            }
            Err(failure) => return Err(failure),
        };
        self.journal.record([Entry::Accepted { token: attempt.token.clone(), ticket: ticket.clone() }]);
        self.attend(attempt, &request, &ticket).await.transpose()
    }

    pub fn stack_id(&self) -> StackId {
        self.journal.read(|state| state.id.clone())
    }

    pub fn request<'r>(&'r self, attempt: &'r Attempt<'_>, stack_id: &'r StackId) -> Request<'r> {
        let verb = attempt.operation.work.verb();
        let handler = match verb {
            Verb::Create => Handler::Create,
            Verb::Update => Handler::Update,
            Verb::Delete => Handler::Delete,
        };
        let (instance, work) = (&attempt.operation.instance, &attempt.operation.work);
        let has_generated_name = |config: &Config| config.generated_name.is_some();
        let of_record =
            || self.journal.read(|state| Some(has_generated_name(&state.record(self.address, instance)?.config)));
        let others = match &attempt.operation.work {
            Work::Create { lookalikes: Some(earlier), .. } => self
                .journal
                .read(|state| state.records().map(|(_, record)| &record.identifier).chain(earlier).cloned().collect()),
            _ => Vec::new(),
        };
        Request {
            began: attempt.operation.began,
            others,
            instance,
            name_is_generated: work.config().map(has_generated_name).or_else(of_record).unwrap_or_default(),
            token: &attempt.token,
            verb,
            type_name: attempt.schema.type_name(),
            stack_id,
            address: self.address,
            wanted: self.wanted,
            timeout: attempt.schema.timeout(handler),
            urgency: self.urgency,
            resumed: attempt.resumed,
        }
    }
}
