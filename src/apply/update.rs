//! Updating a resource in place.

use std::cell::RefCell;

use super::ActivityKind;
use super::operation::{StepError, Task};
use super::stale::Patched;
use crate::catalog::{PropertyPath, Schema};
use crate::compare::{self, Attached, Cleared, Draft, PatchInput};
use crate::error::{Error, Result};
use crate::provider::{Cause, Live, Mutation, Outcome};
use crate::state::{Config, Record, Work};
use crate::value::{Json, Revealed, Value};

/// How many refusals of one update may each cost it an undeclared value.
const MOST_REFUSALS: usize = 8;

pub struct Update<'a> {
    pub schema: &'a Schema,
    pub config: &'a Config,
    /// The pointers whose declared value changed, or has drifted.
    pub changed: Vec<String>,
    /// Those that have drifted, and are to be put back.
    pub reverted: Vec<String>,
    pub attached: Attached,
}

impl Task<'_> {
    /// Each attempt reads the current resource again, since a failed one may have changed it.
    pub async fn update(&self, update: &Update<'_>) -> Result<(), StepError> {
        let Update { schema, config, .. } = update;
        let refusals = RefCell::new(Vec::new());
        let attempt = async || {
            let record = self.current().ok_or_else(|| self.gone())?;
            if let Some(updated) = self.update_directly(update, &record).await {
                return updated;
            }
            let sent = match self.read_to_update(update, &record).await? {
                Live::Gone => return Err(self.gone().into()),
                Live::Unreadable => self.send_whole(schema, &record, config).await,
                Live::Model(live) => self.send_patch(update, &record, live.expose(), &refusals).await,
            };
            // What a handler did not find may be the resource, or something that it names.
            let not_found = matches!(&sent, Err(StepError::Provider(failure)) if failure.cause == Cause::NotFound);
            if not_found && matches!(self.read(&record).await, Ok(Live::Gone)) {
                return Err(self.gone().into());
            }
            sent
        };
        let until_nothing_is_blamed = async {
            loop {
                let known = refusals.borrow().len();
                let sent = self.with_retries(&attempt).await;
                if sent.is_ok() || refusals.borrow().len() == known || self.halt.is_cancelled() {
                    return sent;
                }
            }
        };
        self.tracked(ActivityKind::Update, &config.declared, until_nothing_is_blamed).await
    }

    fn gone(&self) -> Error {
        let (stack, id) = (self.journal.key(), self.address.declared());
        Error::failed("it no longer exists; something other than cloudlane deleted it")
            .help(format!("pass --replace={id}, or run `cloudlane drift --revert --stack {stack}`, to make it again"))
    }

    async fn send_whole(&self, schema: &Schema, record: &Record, config: &Config) -> Result<(), StepError> {
        let (before, after) = self.before_and_after(schema, record, config).await?;
        let mutation = Mutation::Update { identifier: &record.identifier, before: &before, after: &after };
        self.perform(
            schema,
            record.provider,
            &record.instance,
            Work::Update { config: config.clone() },
            &mutation,
            None,
        )
        .await
    }

    pub async fn before_and_after(
        &self,
        schema: &Schema,
        record: &Record,
        config: &Config,
    ) -> Result<(Revealed, Revealed)> {
        let before = self.reveal_what_is_left(schema, record.attempted.last().unwrap_or(record.applied())).await;
        Ok((before, self.reveal(schema, config.applied()).await?))
    }

    /// Adds to `refusals` one that points at an undeclared value, which the next attempt leaves out.
    async fn send_patch(
        &self,
        update: &Update<'_>,
        record: &Record,
        live: &Json,
        refusals: &RefCell<Vec<String>>,
    ) -> Result<(), StepError> {
        let Update { schema, config, changed, reverted, attached, .. } = update;
        let (desired, untouched) = self.desired_over(schema, record, config, live).await?;
        let holds_secret = |path: &PropertyPath| path.select(config.applied()).into_iter().any(Value::has_secret);
        for path in compare::moved_create_only(schema, live, desired.expose()).into_iter().filter(holds_secret) {
            let id = self.address.declared();
            self.note(&format!("{path} keeps an earlier value of its secret, since only --replace={id} can change it"));
        }

        let previous: Vec<&Value> = record.sent_properties().collect();
        let input = PatchInput {
            live,
            desired: desired.expose(),
            previous: &previous,
            changed,
            reverted,
            untouched: &untouched,
            attached,
        };
        self.name_what_is_left(&compare::left_as_they_are(schema, &input));
        let Some(patch) = compare::patch(schema, &input).filter(|_| schema.can_update()) else {
            let (entry, observed) = self
                .updated(schema, record, config, Outcome::default(), Some(Patched { before: live, patch: &[] }))
                .await;
            self.journal.record([entry]);
            return Ok(observed?);
        };
        let draft = Draft { schema, live, desired: desired.expose(), patch: &patch };
        let Cleared { patch, left_out } = draft.clear(&refusals.borrow());
        self.name_what_is_left_out(&left_out);
        let mutation = Mutation::Patch { identifier: &record.identifier, patch: &patch };
        let sent = self
            .perform(
                schema,
                record.provider,
                &record.instance,
                Work::Update { config: Config::clone(config) },
                &mutation,
                Some(Patched { before: live, patch: &patch }),
            )
            .await;
        if let Err(StepError::Provider(failure)) = &sent
            && matches!(failure.cause, Cause::Rejected)
        {
            let all = [refusals.borrow().as_slice(), std::slice::from_ref(&failure.message)].concat();
            if all.len() <= MOST_REFUSALS && draft.clear(&all).patch != patch {
                self.note(&format!(
                    "trying again after: {}",
                    self.context.accounts.redactor.scrub_reply(&failure.message)
                ));
                refusals.replace(all);
            }
        }
        sent
    }

    fn name_what_is_left_out(&self, paths: &[PropertyPath]) {
        let names: Vec<String> = paths.iter().map(|path| path.segments().join("/")).collect();
        if !names.is_empty() {
            self.note(&format!("not declared and in the way, so left out of the update: {}", names.join(", ")));
        }
    }

    fn name_what_is_left(&self, pointers: &[String]) {
        let names: Vec<&str> = pointers.iter().map(|pointer| pointer.trim_start_matches('/')).collect();
        if !names.is_empty() {
            let names = names.join(", ");
            self.note(&format!("changed outside cloudlane, and left as it is: {names} (--revert-drift puts it back)"));
        }
    }

    /// The desired properties, and the pointers at which the live value has to stand in for a secret.
    pub async fn desired_over(
        &self,
        schema: &Schema,
        record: &Record,
        config: &Config,
        live: &Json,
    ) -> Result<(Revealed, Vec<String>)> {
        // The service may quote the model that it had, and with it the secrets that it had.
        record.sent_properties().for_each(|sent| self.secrets.note_live_secrets(sent, live));
        let (desired, unavailable) = self.secrets.reveal(self.journal.key(), schema, config.applied()).await;
        let untouched = unavailable.into_iter().map(|(pointer, error)| {
            if can_stay_unsent(schema, record, config, &pointer) { Ok(pointer) } else { Err(error) }
        });
        Ok((desired, untouched.collect::<Result<_>>()?))
    }
}

/// A NoEcho value that this run does not have need not be sent, if the resource has it and keeps it.
fn can_stay_unsent(schema: &Schema, record: &Record, config: &Config, pointer: &str) -> bool {
    let Some(wanted) = config.applied().pointer(pointer) else { return false };
    let has_it = record.sent_properties().all(|sent| sent.pointer(pointer) == Some(wanted));
    let is_at = |paths: &[PropertyPath]| paths.iter().any(|path| path.overlaps(pointer));
    let keeps_it = !is_at(schema.write_only()) || schema.is_create_only(&PropertyPath::parse(pointer));
    let is_not_sent_again = pointer.rfind('/') == Some(0) && schema.acts_when_sent(&PropertyPath::parse(pointer));
    has_it && (is_not_sent_again || keeps_it && !wanted.has_reference())
}
