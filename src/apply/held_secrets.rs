//! The secrets that cannot be fetched again: NoEcho parameters, and custom resources' NoEcho data.

use dashmap::DashMap;

use crate::redact::Redactor;
use crate::value::{Revealed, Secret};

/// Lives for one run, and only in memory.
pub struct HeldSecrets {
    redactor: Redactor,
    texts: DashMap<Secret, Revealed>,
}

impl HeldSecrets {
    pub fn new(redactor: Redactor) -> Self {
        Self { redactor, texts: DashMap::new() }
    }

    pub fn hold(&self, secret: Secret, text: Revealed) {
        self.redactor.add_json(text.expose());
        self.texts.insert(secret, text);
    }

    pub fn get(&self, secret: &Secret) -> Option<Revealed> {
        self.texts.get(secret).map(|text| text.clone())
    }
}
