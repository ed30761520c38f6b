//! What happens between an operation's start and its end: it is accepted, its resource becomes
//! usable, and with `--no-wait` the run may leave it.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::convert::Infallible;
use std::future::pending;
use std::time::Duration;

use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::early_starts::is_fixed_at_create;
use super::operation::{Attempt, Task};
use super::scheduler::Moment;
use crate::names::{Identifier, Ticket};
use crate::provider::{Descriptor, Failure, Live, Outcome, ProviderId, Request, Usable, Verb, is_iam};
use crate::state::{Config, Work};
use crate::value::{Attribute, Json, Value};

const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// The pause between two looks, as a share of the operation's age.
const PAUSE_SHARE: f64 = 0.2;

/// The attributes of a resource whose create has not finished. State gets them only once it has.
pub type Preview = BTreeMap<Attribute, Value>;

/// How a step tells its pass of the moments before its end.
pub struct Milestones<'a> {
    pub announce: &'a dyn Fn(Moment, Option<Preview>),
    /// Something can go ahead once the resource is usable, so it is worth calls to find out when.
    pub is_awaited: bool,
    /// Once cancelled, an accepted operation of this kind is left running.
    pub leave: Option<(Verb, CancellationToken)>,
    pub standing: Cell<Standing>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Standing {
    #[default]
    Private,
    /// Readers may have used this attempt's resource, so no other attempt can take its place.
    Shared,
    LeftRunning,
}

impl Task<'_> {
    pub fn standing(&self) -> Standing {
        self.milestones.map_or(Standing::Private, |milestones| milestones.standing.get())
    }

    pub fn is_awaited(&self) -> bool {
        self.milestones.is_some_and(|milestones| milestones.is_awaited)
    }

    /// Waits for an accepted operation to end. `None` if the run leaves it first.
    pub async fn attend(
        &self,
        attempt: &Attempt<'_>,
        request: &Request<'_>,
        ticket: &Ticket,
    ) -> Option<Result<Outcome, Failure>> {
        let finish = self.provider(attempt.provider).finish(request, ticket);
        // Only Cloud Control carries on by itself, and keeps the outcome for whoever asks later.
        let Some(milestones) = self.milestones.filter(|_| attempt.provider == ProviderId::CloudControl) else {
            return Some(finish.await);
        };
        let leave = milestones.leave.as_ref().filter(|(verb, _)| *verb == request.verb).map(|(_, leave)| leave);
        let left = async {
            let Some(leave) = leave else { return pending().await };
            (milestones.announce)(Moment::Accepted, None);
            leave.cancelled().await;
        };
        let watch = async {
            if milestones.is_awaited {
                Box::pin(self.announce_when_usable(attempt, request, ticket)).await;
            }
            pending::<Infallible>().await
        };
        tokio::select! {
            biased;
            result = finish => Some(result),
            () = left => {
                milestones.standing.set(Standing::LeftRunning);
                None
            }
            never = watch => match never {},
        }
    }

    async fn announce_when_usable(&self, attempt: &Attempt<'_>, request: &Request<'_>, ticket: &Ticket) {
        let Work::Create { config, vacant, .. } = &attempt.operation.work else { return };
        let Ok(Descriptor { usable: usable @ Usable::WhenReadable { .. }, .. }) = Descriptor::of(attempt.schema) else {
            return;
        };
        // A taken name is echoed, and its owner's resource can be read, well before the create fails.
        let is_ours = *vacant || config.generated_name.is_some() || attempt.schema.name_property().is_none();
        if !is_ours || config.applied().has_secret() {
            return;
        }
        let (provider, began, mut identifier) = (self.provider(attempt.provider), Instant::now(), None);
        let preview = loop {
            sleep(began.elapsed().mul_f64(PAUSE_SHARE).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)).await;
            if identifier.is_none() {
                identifier = provider.identifier_so_far(request, ticket).await;
            }
            if let Some(identifier) = &identifier
                && let Ok(Live::Model(model)) = provider.read(request.type_name, identifier, self.urgency).await
                && usable.is_shown_by(model.expose(), config.applied())
                && let Some(preview) = self.preview(attempt, config, identifier, model.expose())
            {
                self.regional.providers.recent.note(request.type_name, identifier);
                break preview;
            }
        };
        if is_iam(request.type_name) {
            self.share(Moment::Named, preview.clone());
            sleep(self.context.speed.iam_wait).await;
        }
        self.share(Moment::Usable, preview);
    }

    /// IAM's own resources are not shared yet: if their later calls are denied, Cloud Control sets
    /// their lists whole, and would drop what a reader had added meanwhile.
    pub fn announce_named(&self, attempt: &Attempt<'_>, outcome: &Outcome) {
        if let (Some(config), Some(identifier), Some(data)) =
            (attempt.operation.work.config(), &outcome.identifier, &outcome.data)
            && !is_iam(attempt.schema.type_name())
            && let Some(preview) = self.preview(attempt, config, identifier, data.attributes.expose())
        {
            self.share(Moment::Named, preview);
        }
    }

    /// `None` unless it has every attribute that an early reader may ask for.
    fn preview(
        &self,
        attempt: &Attempt<'_>,
        config: &Config,
        identifier: &Identifier,
        model: &Json,
    ) -> Option<Preview> {
        let sent = config.named().to_json()?;
        let value = |name: &Attribute| {
            let found = attempt.schema.attribute(name, identifier, &sent, Some(model))?;
            (found.as_str() != Some("")).then(|| (name.clone(), Value::from(&found)))
        };
        self.wanted.iter().filter(|name| is_fixed_at_create(name)).map(value).collect()
    }

    fn share(&self, moment: Moment, preview: Preview) {
        if let Some(milestones) = self.milestones.filter(|milestones| milestones.is_awaited) {
            milestones.standing.set(Standing::Shared);
            (milestones.announce)(moment, Some(preview));
        }
    }
}
