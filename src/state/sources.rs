//! The sources of a stack's recent deploys. They lie beside its state, so that no plan has to read them.

use std::collections::BTreeSet;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use sha2::{Digest, Sha256};

use super::backend::SIDE_BY_SIDE;
use super::{Entry, Journal, Run, StateBackend, Unreadable};
use crate::error::Result;
use crate::names::StackName;
use crate::store::Condition;

/// Of the latest deploys, and again of the latest that succeeded.
pub const SOURCES_KEPT: usize = 10;

impl StateBackend {
    /// Keeps the source of the run that the journal has just begun, and drops those that are then too old.
    pub async fn keep_source(&self, journal: &Journal, body: Bytes) -> Result<()> {
        let (name, digest) = (&journal.key().name, hex::encode(Sha256::digest(&body)));
        // A conflict means that the same bytes are there already.
        self.store.put(&self.source_key(name, &digest), body, Condition::Absent).await?;
        journal.record([Entry::Source(digest)]);
        let history = journal.read(|state| state.history.clone());
        if history.iter().filter(|run| run.source.is_some()).count() > SOURCES_KEPT {
            self.drop_sources(name, &recent(&history)).await?;
        }
        Ok(())
    }

    /// `None` if it is no longer kept.
    pub async fn source(&self, name: &StackName, digest: &str) -> Result<Option<Bytes>> {
        let key = self.source_key(name, digest);
        match self.store.get(&key).await? {
            Some(object) if hex::encode(Sha256::digest(&object.body)) != digest => {
                Err(self.unreadable(&key, Unreadable::Damaged("it was changed after it was written".to_owned())))
            }
            found => Ok(found.map(|object| object.body)),
        }
    }

    pub(super) async fn drop_sources(&self, name: &StackName, kept: &BTreeSet<&str>) -> Result<()> {
        let listed = self.store.list(&self.source_folder(name)).await?;
        let old = listed.iter().filter_map(|file| file.strip_suffix(".json")).filter(|digest| !kept.contains(digest));
        let keys: Vec<String> = old.map(|digest| self.source_key(name, digest)).collect();
        let deletes = stream::iter(keys).map(|key| async move { self.store.delete(&key, None).await });
        deletes.buffer_unordered(SIDE_BY_SIDE).try_collect().await
    }

    fn source_folder(&self, name: &StackName) -> String {
        format!("{}/{name}", self.folder("sources"))
    }

    fn source_key(&self, name: &StackName, digest: &str) -> String {
        format!("{}/{digest}.json", self.source_folder(name))
    }
}

/// A string of failures must not push out the last deploy that worked.
fn recent(history: &[Run]) -> BTreeSet<&str> {
    let deploys = history.iter().rev().filter(|run| run.source.is_some());
    let successes = deploys.clone().filter(|run| run.has_deployed());
    deploys.take(SOURCES_KEPT).chain(successes.take(SOURCES_KEPT)).filter_map(|run| run.source.as_deref()).collect()
}
