//! The parts of the AWS CLI's credentials and certificates that the SDK lacks.

mod ca_bundle;
mod keys;
mod mfa;
#[cfg(test)]
mod tests;

use std::fmt;

use aws_config::profile::ProfileSet;
use secrecy::SecretString;

pub use ca_bundle::trusted_authorities;
pub use keys::Keys;
pub use mfa::with_second_factor;

use crate::error::{Diagnostic, Result};

/// The person whose credentials these are.
pub trait User: fmt::Debug + Send + Sync {
    /// Blocks until it is answered. `None` if there is no terminal.
    fn ask_secret(&self, question: &str) -> Result<Option<SecretString>>;

    fn warn(&self, warning: Diagnostic);
}

/// `None` if the files cannot be read, which is reported when credentials are loaded from them.
pub async fn profiles(selected: Option<&str>) -> Option<ProfileSet> {
    let selected = selected.map(|name| name.to_owned().into());
    aws_config::profile::load(&Default::default(), &Default::default(), &Default::default(), selected).await.ok()
}
