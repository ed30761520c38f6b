//! What a run is about to do with export names, said in its lock.
//!
//! A lock guards one stack, and an export's name belongs to the region. So a run first writes its
//! claims and then reads everybody else's: of two that conflict, at least one sees the other.

use std::collections::BTreeSet;

use futures::{StreamExt, stream};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::backend::{RUNS, SIDE_BY_SIDE};
use super::lock::Lock;
use super::{Document, StateBackend};
use crate::error::Result;
use crate::names::{ExportName, StackKey, StackName};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ExportClaims {
    /// New exports.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub exports: BTreeSet<ExportName>,
    /// Exports that go, or whose value may change.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub withdraws: BTreeSet<ExportName>,
    /// Imports that state does not show yet.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub imports: BTreeSet<ExportName>,
}

impl ExportClaims {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl StateBackend {
    /// A run whose lease has ended may still wake up and go on, so only a dead one's claims lapse.
    pub async fn claims(&self, wanted: impl Fn(&StackName) -> bool) -> Result<Vec<(StackKey, ExportClaims)>> {
        let names = self.store.list(&self.folder(RUNS)).await?;
        let names = names.iter().filter_map(|name| name.parse::<StackName>().ok()).filter(wanted);
        let reads = stream::iter(names).map(async |name| {
            let lock = self.read::<Lock>(Document::Lock, &self.lock_key(&name)).await?;
            let standing = lock.filter(|(lock, _)| !lock.holder.is_known_dead());
            Ok(standing.map(|(lock, _)| (self.key(&name), lock.claims)))
        });
        reads.buffered(SIDE_BY_SIDE).collect::<Vec<_>>().await.into_iter().filter_map(Result::transpose).collect()
    }
}
