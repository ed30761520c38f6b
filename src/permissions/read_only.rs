//! The part of a policy that a role needs if it only plans.

use super::{EVERYTHING, Needs};
use crate::catalog::{Catalog, Handler, Route};
use crate::error::Result;
use crate::provider;
use crate::stack::Declaration;

/// API Gateway's actions are HTTP methods.
const READING_VERBS: [&str; 10] =
    ["BatchGet", "Decrypt", "Describe", "GET", "Get", "List", "Lookup", "Read", "Search", "View"];
/// A plan publishes nothing, and shows a secret without fetching it.
const ONLY_TO_DEPLOY: [&str; 3] = ["Assets", "MakeStateBucket", "Secrets"];
/// Compiling may assume a role to read another account's outputs, and runs macros.
const TO_COMPILE: [&str; 2] = ["OtherStacks", "Transforms"];

impl Needs {
    pub(super) fn allow_reading(&mut self, declared: &Declaration) -> Result<()> {
        let schema = provider::with_direct_types(Catalog::default()).get(&declared.type_name)?;
        if schema.route() == Route::CloudControl {
            let reader = self.role.as_mut().unwrap_or(&mut self.caller);
            reader.allow("ResourceHandlers", schema.permissions(Handler::Read), [EVERYTHING]);
        }
        if schema.may_be_in_group(&declared.properties) {
            self.caller.allow(
                "DirectCalls",
                provider::extra_permissions(&schema, &declared.properties, false),
                [EVERYTHING],
            );
        }
        Ok(())
    }
}

/// Some schemas list writes for their read handler, so those are held to the verbs too.
pub fn is_needed(purpose: &str, action: &str) -> bool {
    let verb = action.split_once(':').map_or(action, |(_, verb)| verb);
    let reads = READING_VERBS.iter().any(|reading| verb.starts_with(reading));
    TO_COMPILE.contains(&purpose) || (reads && !ONLY_TO_DEPLOY.contains(&purpose))
}
