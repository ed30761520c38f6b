//! Learns how the operations ended that an earlier run had in flight.

use std::cell::RefCell;
use std::sync::Arc;

use futures::{StreamExt, stream};
use jiff::{SignedDuration, Timestamp};

use super::operation::{Attempt, StepError, Task};
use super::unconfirmed::may_have_run;
use super::{ActivityKind, ApplyContext};
use crate::catalog::Catalog;
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::names::{Identifier, Token};
use crate::provider::{Failure, Inquiry, Live, Mutation, Outcome, ProviderId, Recovery, Verb};
use crate::stack::{Declaration, Stack};
use crate::state::{Config, Entry, Journal, Operation, Record, Work};

/// A token lasts 36 hours and the request history 7 days. The hour in hand allows for clocks.
const TOKEN_LIFE: SignedDuration = SignedDuration::from_hours(35);
const HISTORY_LIFE: SignedDuration = SignedDuration::from_hours(7 * 24 - 1);
pub(super) const CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(15);

/// An earlier run's operation that turned out to have failed.
pub struct Failed {
    /// That run left it running on purpose, so nobody has been told.
    pub detached: bool,
    pub diagnostic: Diagnostic,
}

/// Settles every pending operation of the stack. `desired` is what the run will aim for, if anything.
pub async fn recover(
    context: &ApplyContext<'_>,
    journal: &Journal,
    catalog: &Catalog,
    desired: Option<&Stack>,
) -> Result<Vec<Failed>> {
    let journals = [journal];
    let (secrets, spans) = (context.secrets(&journals), RefCell::default());
    let pending = journal.read(|state| state.pending.clone());
    let recoveries = stream::iter(pending).map(async |(token, operation)| {
        let address = &operation.address;
        let task = Task::outside_a_pass(context, &secrets, journal, catalog, address, &spans)?;
        let still_declared = desired.and_then(|stack| stack.resources.get(address));
        let recovered = Box::pin(task.recover(token, &operation, still_declared)).await;
        recovered.map_err(|error| error.context(format!("an earlier run's operation on {address} is unsettled")))
    });
    let outcomes: Vec<Result<Option<Failed>>> = recoveries.buffer_unordered(context.concurrency.get()).collect().await;
    journal.flush().await?;
    let errors = outcomes.iter().filter_map(|outcome| outcome.as_ref().err());
    let diagnostics: Vec<_> = errors.flat_map(|error| error.diagnostics.clone()).collect();
    if diagnostics.is_empty() {
        Ok(outcomes.into_iter().flatten().flatten().collect())
    } else {
        Err(Error::new(ErrorKind::Failed, diagnostics))
    }
}

/// How an operation ended.
enum Finding {
    Ended(Result<Outcome, Failure>),
    NeverRan,
}

impl Task<'_> {
    async fn recover(
        &self,
        token: Token,
        operation: &Arc<Operation>,
        still_declared: Option<&Declaration>,
    ) -> Result<Option<Failed>> {
        let record = self.journal.read(|state| state.record(self.address, &operation.instance).cloned());
        let Some(config) = operation.work.config().or(record.as_ref().map(|record| &record.config)) else {
            self.journal.record([Entry::Settle(token)]);
            return Ok(None);
        };
        let schema = self.catalog.get(&config.declared.type_name)?;
        let provider = operation.provider.or(record.as_ref().map(|record| record.provider));
        let provider = provider.ok_or_else(|| Error::failed("the journal does not say which provider was called"))?;
        let attempt = Attempt {
            schema: &schema,
            provider,
            token,
            operation: Arc::clone(operation),
            resumed: true,
            patched: None,
        };
        let recovery = async {
            if config.applied().has_secret() {
                // So that the redactor knows what the service may quote.
                self.reveal_what_is_left(&schema, config.applied()).await;
            }
            let recorded = match self.find_out(&attempt, config, record.as_deref(), still_declared).await? {
                Finding::Ended(result) => self.record_outcome(&attempt, result).await,
                Finding::NeverRan => {
                    self.journal.record([Entry::Settle(attempt.token.clone())]);
                    Ok(())
                }
            };
            // That the operation failed is an outcome like any other.
            match recorded {
                Err(step_error) if self.journal.read(|state| state.pending.contains_key(&attempt.token)) => {
                    Err(step_error)
                }
                Err(StepError::Provider(failure)) => Ok(Some(self.failed(operation, config, &failure))),
                Err(StepError::Engine(_)) | Ok(()) => Ok(None),
            }
        };
        self.tracked(ActivityKind::Recover, &config.declared, recovery).await.map_err(|step_error| match step_error {
            StepError::Engine(error) => error,
            StepError::Provider(failure) => Error::failed(failure.message).help(format!(
                "run the command again; if this persists, look at the resource yourself, and drop the operation \
                     with `cloudlane state forget {} --stack {}`",
                self.address.declared(),
                self.journal.key()
            )),
        })
    }

    fn failed(&self, operation: &Operation, config: &Config, failure: &Failure) -> Failed {
        let done = match operation.work.verb() {
            Verb::Create => "created",
            Verb::Update => "updated",
            Verb::Delete => "deleted",
        };
        let (address, type_name, redactor) =
            (self.address, config.declared.declared_type(), &self.context.accounts.redactor);
        let message =
            format!("{address} ({type_name}) could not be {done}: {}", redactor.scrub_reply(&failure.message));
        Failed { detached: operation.detached, diagnostic: Diagnostic::error(redactor.scrub(&message)) }
    }

    async fn find_out(
        &self,
        attempt: &Attempt<'_>,
        config: &Config,
        record: Option<&Record>,
        still_declared: Option<&Declaration>,
    ) -> Result<Finding, StepError> {
        let Attempt { schema, operation, .. } = attempt;
        // The signal may be due from a resource that the killed run never got to.
        if attempt.provider.recovery() == Recovery::Drop {
            return Ok(Finding::NeverRan);
        }
        if attempt.provider == ProviderId::Fast {
            return Ok(Finding::Ended(self.resume_directly(attempt, config, record).await));
        }
        let (provider, stack_id) = (self.provider(attempt.provider), self.stack_id());
        let request = self.request(attempt, &stack_id);
        let age = Timestamp::now().duration_since(operation.began);
        let expires = attempt.provider.recovery() == Recovery::ClientToken;

        if let Some(ticket) = operation.ticket.as_ref().filter(|_| age < HISTORY_LIFE || !expires) {
            return Ok(Finding::Ended(provider.finish(&request, ticket).await));
        }
        if expires && age >= TOKEN_LIFE {
            return self.infer(attempt, config, record, age).await;
        }
        // Sending a create again is the surest way to its outcome, but makes it happen if it had not.
        if request.verb == Verb::Create
            && still_declared == Some(&config.declared)
            && !self.context.interrupt.is_cancelled()
            && let Ok(properties) = self.reveal(schema, &config.named()).await
        {
            return Ok(Finding::Ended(self.send(attempt, &Mutation::Create { properties: &properties }).await));
        }
        Ok(match provider.inquire(&request).await? {
            Inquiry::Sent(ticket) => Finding::Ended(provider.finish(&request, &ticket).await),
            Inquiry::NeverSent => Finding::NeverRan,
            Inquiry::CannotTell if expires => self.do_without_the_token(attempt, config, record, age).await?,
            Inquiry::CannotTell => Finding::Ended(self.send_again(attempt, config, record).await),
        })
    }

    /// The probe was refused. A patch is not stored, and a delete must not happen just to be asked about.
    async fn do_without_the_token(
        &self,
        attempt: &Attempt<'_>,
        config: &Config,
        record: Option<&Record>,
        age: SignedDuration,
    ) -> Result<Finding, StepError> {
        let is_create = attempt.operation.work.verb() == Verb::Create;
        if is_create && let Ok(properties) = self.reveal(attempt.schema, &config.named()).await {
            return Ok(Finding::Ended(self.send(attempt, &Mutation::Create { properties: &properties }).await));
        }
        self.outwait(attempt, record.map(|record| &record.identifier)).await?;
        if is_create { self.infer_create(attempt, config, age).await } else { Ok(Finding::Ended(Err(may_have_run()))) }
    }

    async fn send_again(
        &self,
        attempt: &Attempt<'_>,
        config: &Config,
        record: Option<&Record>,
    ) -> Result<Outcome, Failure> {
        let schema = attempt.schema;
        match (&attempt.operation.work, record) {
            (Work::Update { .. }, Some(record)) => {
                // Without one of its secrets, the update would take that from the resource.
                let (before, after) =
                    self.before_and_after(schema, record, config).await.map_err(|_| may_have_run())?;
                self.send(attempt, &Mutation::Update { identifier: &record.identifier, before: &before, after: &after })
                    .await
            }
            (Work::Delete, Some(record)) => {
                let properties = self.properties_for_delete(schema, record).await;
                self.send(attempt, &Mutation::Delete { identifier: &record.identifier, properties: &properties }).await
            }
            _ => match self.reveal(schema, &config.named()).await {
                Ok(properties) => self.send(attempt, &Mutation::Create { properties: &properties }).await,
                Err(_) => self.create_only_to_delete(attempt, config).await,
            },
        }
    }

    /// The token has expired, so only the resource and the request history can tell.
    async fn infer(
        &self,
        attempt: &Attempt<'_>,
        config: &Config,
        record: Option<&Record>,
        age: SignedDuration,
    ) -> Result<Finding, StepError> {
        Ok(match (&attempt.operation.work, record) {
            (Work::Delete, Some(record)) => match self.read(record).await? {
                Live::Gone => Finding::Ended(Ok(Outcome::default())),
                _ => Finding::NeverRan,
            },
            (Work::Update { .. }, _) => Finding::Ended(Err(may_have_run())),
            _ => self.infer_create(attempt, config, age).await?,
        })
    }

    async fn infer_create(
        &self,
        attempt: &Attempt<'_>,
        config: &Config,
        age: SignedDuration,
    ) -> Result<Finding, StepError> {
        let (schema, type_name) = (attempt.schema, &config.declared.type_name);
        let suspects: Vec<Identifier> = match config.named().to_json().and_then(|sent| schema.predict_identifier(&sent))
        {
            Some(identifier) => vec![identifier],
            None if age < HISTORY_LIFE => {
                let since = attempt.operation.began.checked_sub(CLOCK_SKEW).unwrap_or(Timestamp::MIN);
                let history = self.regional.providers.request_history(type_name, Verb::Create, since).await?;
                history.into_iter().filter_map(|request| request.identifier).collect()
            }
            None => return Err(self.doubt(config, &[]).into()),
        };
        let mut unexplained = Vec::new();
        for identifier in suspects {
            let (provider, identifier) = attempt.provider.keeper(type_name, identifier, config.applied());
            if self.journal.read(|state| state.records().any(|(_, held)| held.is_same_resource(type_name, &identifier)))
            {
                continue;
            }
            let Live::Model(model) = self.provider(provider).read(type_name, &identifier, self.urgency).await? else {
                continue;
            };
            self.secrets.note_live_secrets(config.applied(), model.expose());
            // Nobody else would have hit on a generated name.
            let named = config
                .generated_name
                .as_ref()
                .and_then(|name| Some(*model.expose().get(&name.property)? == *name.name));
            match named {
                Some(true) => return Ok(Finding::Ended(Ok(Outcome { identifier: Some(identifier), data: None }))),
                Some(false) => {}
                None => unexplained.push(identifier),
            }
        }
        if unexplained.is_empty() { Ok(Finding::NeverRan) } else { Err(self.doubt(config, &unexplained).into()) }
    }

    fn doubt(&self, config: &Config, suspects: &[Identifier]) -> Error {
        let (stack, id, type_name) = (self.journal.key(), self.address.declared(), &config.declared.type_name);
        let suspects: Vec<&str> = suspects.iter().map(Identifier::as_str).collect();
        let suspects =
            if suspects.is_empty() { String::new() } else { format!(" (it may be {})", suspects.join(" or ")) };
        Error::failed(format!("it is too long ago to tell whether that run created an {type_name}{suspects}")).help(
            format!(
                "if it did, run `cloudlane import SOURCE --stack {stack} --resource {id}=IDENTIFIER`; \
             if not, run `cloudlane state forget {id} --stack {stack}`"
            ),
        )
    }
}
