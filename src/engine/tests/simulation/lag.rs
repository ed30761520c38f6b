//! Reads that lag: the first few after a write answer as if it had not happened.

use std::collections::{HashMap, HashSet};

use fastrand::Rng;
use serde_json::json;

use crate::local::LocalCloud;
use crate::local::controls::{Call, Fault};
use crate::value::Json;

/// As many as the engine's briefest doubt outlasts.
const MOST_STALE_READS: u8 = 3;

pub struct Lag {
    cloud: LocalCloud,
    rng: Rng,
    /// The identifiers whose creation has spread.
    spread: HashSet<String>,
    /// What reads of an identifier still show, and how many more of them.
    stale: HashMap<String, (Option<Json>, u8)>,
    polled: HashSet<String>,
}

impl Lag {
    pub fn new(cloud: &LocalCloud, rng: Rng) -> Self {
        let spread = cloud.resources().into_keys().map(|key| key.identifier.to_string()).collect();
        Self { cloud: cloud.clone(), rng, spread, stale: HashMap::new(), polled: HashSet::new() }
    }

    pub fn fault_for(&mut self, call: &Call) -> Option<Fault> {
        if call.action == "GetResourceRequestStatus" {
            let is_unknown = self.polled.insert(call.text("RequestToken")?.to_owned()) && self.rng.u8(..4) == 0;
            return is_unknown.then(|| Fault::refuse("RequestTokenNotFoundException", "not yet"));
        }
        let identifier = call.text("Identifier")?;
        let model =
            self.cloud.resources_of(call.text("TypeName")?).into_iter().find(|(id, _)| id.as_str() == identifier);
        let model = model.map(|(_, model)| model);
        let is_new = model.is_some() && self.spread.insert(identifier.to_owned());
        match call.action.as_str() {
            "DeleteResource" if is_new && self.rng.bool() => return Some(Fault::fail("NotFound", "not yet")),
            "GetResource" if is_new => self.hide(identifier, None),
            "DeleteResource" | "UpdateResource" if model.is_some() => self.hide(identifier, model),
            _ => {}
        }
        let (shown, left) = self.stale.get_mut(identifier).filter(|_| call.action == "GetResource")?;
        *left = left.checked_sub(1)?;
        Some(match shown {
            Some(model) => Fault::Reply(json!({"ResourceDescription": {"Properties": model.to_string()}})),
            None => Fault::refuse("ResourceNotFoundException", "not yet"),
        })
    }

    fn hide(&mut self, identifier: &str, behind: Option<Json>) {
        self.stale.insert(identifier.to_owned(), (behind, self.rng.u8(..=MOST_STALE_READS)));
    }
}
