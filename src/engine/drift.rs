//! Compares what was declared with what is live.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::{StreamExt, stream};

use super::Engine;
use super::external_values::ExternalValues;
use crate::apply::siblings;
use crate::aws::Urgency;
use crate::catalog::Catalog;
use crate::catalog::PropertyPath;
use crate::compare::{self, Difference, Siblings};
use crate::compare::{Recording, without_ignored};
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::names::{Address, InstanceId, StackKey};
use crate::plan::Target;
use crate::plan::{Effect, Observed, PropertyChange};
use crate::provider::Live;
use crate::redact::{MASK, Redactor};
use crate::state::Reason;
use crate::state::{Record, State};
use crate::value::{Json, Value, pointers_overlap};

const READS_SIDE_BY_SIDE: usize = 64;

pub struct Drift {
    pub key: StackKey,
    /// Every resource of the stack, drifted or not.
    pub resources: Vec<DriftedResource>,
}

pub struct DriftedResource {
    pub address: Address,
    pub record: Arc<Record>,
    pub finding: Finding,
}

pub enum Finding {
    Compared {
        /// With secrets masked on both sides. Empty if the resource is as declared.
        differences: Vec<Difference>,
        /// The undeclared values that have changed since they were recorded. Nothing reverts them.
        since_recording: Vec<Difference>,
        /// The undeclared values as they are now.
        recording: Recording,
        /// The pointers of write-only values, and of secrets that cannot be had.
        unchecked: Vec<String>,
    },
    Deleted,
    /// Its type has no way to read it.
    NotCheckable,
    Unreadable(String),
}

impl Finding {
    pub fn is_drift(&self) -> bool {
        matches!(self, Self::Deleted) || self.differences().next().is_some()
    }

    pub fn can_be_reverted(&self) -> bool {
        matches!(self, Self::Deleted) || matches!(self, Self::Compared { differences, .. } if !differences.is_empty())
    }

    pub fn differences(&self) -> impl Iterator<Item = &Difference> {
        let both = match self {
            Self::Compared { differences, since_recording, .. } => [differences.as_slice(), since_recording],
            _ => Default::default(),
        };
        both.into_iter().flatten()
    }
}

impl Drift {
    /// Names the resources that could not be read.
    pub fn error(&self) -> Option<Error> {
        let unreadable = self.resources.iter().filter_map(|DriftedResource { address, record, finding }| {
            let Finding::Unreadable(why) = finding else { return None };
            Some(Diagnostic::error(format!("{address} ({}) cannot be read: {why}", record.declared().declared_type())))
        });
        Some(Error::new(ErrorKind::Failed, unreadable)).filter(|error| !error.diagnostics.is_empty())
    }

    pub(super) fn observed(&self) -> BTreeMap<InstanceId, Observed> {
        let reverted = |Difference { path, expected, actual }: &Difference| PropertyChange {
            path: path.clone(),
            before: (!actual.is_null()).then(|| actual.into()),
            after: (!expected.is_null()).then(|| expected.into()),
            effect: Effect::InPlace,
            causes: Vec::new(),
        };
        let drifted = self.resources.iter().filter(|resource| resource.finding.can_be_reverted()).map(|resource| {
            let observed = match &resource.finding {
                Finding::Compared { differences, .. } => Observed::Drifted(differences.iter().map(reverted).collect()),
                _ => Observed::Gone,
            };
            (resource.record.instance.clone(), observed)
        });
        drifted.collect()
    }
}

impl Engine<'_> {
    /// Takes no lock, and writes nothing.
    pub async fn drift(&self, key: &StackKey) -> Result<Drift> {
        let stored = self.load(key).await?;
        if stored.is_unsettled() {
            self.warn([&Diagnostic::warning(format!(
                "a run on stack {key} is under way or was cut short, so its changes may show as drift"
            ))]);
        }
        self.compare(&stored.state).await
    }

    pub(super) async fn compare(&self, state: &State) -> Result<Drift> {
        self.compare_records(state, state.resources.iter()).await
    }

    /// Tells the planner what to put back, also in a replaced resource that may be taken back.
    pub(super) async fn observe_drift(&self, target: &mut Target) -> Result<()> {
        // What the new template ignores counts already.
        let ignoring = |(address, record): (&Address, &Arc<Record>)| {
            let mut record = Arc::clone(record);
            if let Some(now) =
                target.stack.resources.get(address).filter(|now| now.ignored != record.declared().ignored)
            {
                Arc::make_mut(&mut record).config.declared.ignored.clone_from(&now.ignored);
            }
            (address.clone(), record)
        };
        let state = &target.state;
        let replaced = state.deposed.iter().flat_map(|(address, old)| {
            old.iter().filter(|old| old.reason != Reason::Failed).map(move |old| (address, &old.record))
        });
        let records: Vec<_> = state.resources.iter().chain(replaced).map(ignoring).collect();
        let drift = self.compare_records(state, records.iter().map(|(address, record)| (address, record))).await?;
        drift.error().map_or(Ok(()), Err)?;
        target.observed.extend(drift.observed());
        Ok(())
    }

    async fn compare_records<'r>(
        &self,
        state: &State,
        records: impl Iterator<Item = (&'r Address, &'r Arc<Record>)>,
    ) -> Result<Drift> {
        let external = ExternalValues::new(self.accounts, std::slice::from_ref(state));
        let (catalog, others) = tokio::try_join!(self.catalog(state, None), external.neighbours(&state.key))?;
        let siblings = siblings(others.readable.iter().chain([state]), &state.key);
        let findings = stream::iter(records).map(async |(address, record)| {
            let found = self.compare_one(&state.key, record, &catalog, &siblings).await;
            let finding = found
                .unwrap_or_else(|error| Finding::Unreadable(self.accounts.redactor.scrub_reply(&error.to_string())));
            DriftedResource { address: address.clone(), record: Arc::clone(record), finding }
        });
        Ok(Drift { key: state.key.clone(), resources: findings.buffered(READS_SIDE_BY_SIDE).collect().await })
    }

    async fn compare_one(
        &self,
        key: &StackKey,
        record: &Record,
        catalog: &Catalog,
        siblings: &Siblings,
    ) -> Result<Finding> {
        let (regional, schema) = (self.accounts.of(key)?, catalog.get(record.type_name())?);
        let read =
            regional.providers.read(record.provider, record.type_name(), &record.identifier, Urgency::default()).await;
        let live = match read.map_err(|failure| Error::failed(failure.message))? {
            Live::Model(live) => live,
            Live::Gone => return Ok(Finding::Deleted),
            Live::Unreadable => return Ok(Finding::NotCheckable),
        };
        let secrets = self.secrets();
        secrets.note_live_secrets(record.applied(), live.expose());
        let (declared, unavailable) = secrets.reveal(key, &schema, record.applied()).await;
        let attached = siblings.attached_to(&schema, &record.identifier, record.applied());
        let ignored = &record.declared().ignored;
        let [declared, live] = [&declared, &live].map(|model| without_ignored(model.expose(), ignored));
        let mut comparison = compare::drift(&schema, &declared, &live, &attached);

        let unavailable: Vec<String> = unavailable.into_iter().map(|(pointer, _)| pointer).collect();
        let is_below = |path: &str, pointer: &String| path.len() >= pointer.len() && pointers_overlap(path, pointer);
        comparison
            .differences
            .retain(|difference| !unavailable.iter().any(|pointer| is_below(&difference.path, pointer)));
        comparison.unchecked.extend(unavailable);

        let recording = Recording::of(&schema, record.applied(), &live, &attached, record.instance.as_str());
        let mut since_recording =
            record.drift_baseline.as_ref().map(|then| then.differences(&recording, &live)).unwrap_or_default();
        let reported = || comparison.differences.iter().map(|difference| &difference.path).chain(ignored);
        since_recording.retain(|moved| !reported().any(|path| PropertyPath::parse(path).overlaps(&moved.path)));
        for difference in comparison.differences.iter_mut().chain(&mut since_recording) {
            mask(difference, record.applied(), &self.accounts.redactor);
        }
        let compare::Comparison { differences, unchecked } = comparison;
        Ok(Finding::Compared { differences, since_recording, recording, unchecked })
    }
}

/// Where a secret was declared, whatever is live may be one too: an earlier or a later version, say.
fn mask(difference: &mut Difference, declared: &Value, redactor: &Redactor) {
    let mut nearest = declared;
    for key in difference.path.split('/').skip(1) {
        match (nearest, nearest.pointer(&format!("/{key}"))) {
            (Value::Map(_), Some(inner)) => nearest = inner,
            (Value::Map(_), None) => nearest = &Value::Null,
            _ => break,
        }
    }
    for side in [&mut difference.expected, &mut difference.actual] {
        if !side.is_null() && (nearest.has_secret() || redactor.occurs_in_json(side)) {
            *side = Json::from(MASK);
        }
    }
}
