//! Profiles with `mfa_serial`. The SDK ignores that key, so such a chain of roles is followed here.

use std::sync::Arc;
use std::time::SystemTime;

use aws_config::SdkConfig;
use aws_config::credential_process::CredentialProcessProvider;
use aws_config::ecs::EcsCredentialsProvider;
use aws_config::environment::EnvironmentVariableCredentialsProvider;
use aws_config::imds::credentials::ImdsCredentialsProvider;
use aws_config::profile::{Profile, ProfileFileCredentialsProvider, ProfileSet};
use aws_config::provider_config::ProviderConfig;
use aws_config::retry::RetryConfig;
use aws_credential_types::Credentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider, future};
use secrecy::ExposeSecret;

use super::{Keys, User};
use crate::aws::CallError;
use crate::error::{Error, Result};

/// Marks the keys that cannot be renewed without asking.
#[derive(Clone, Debug)]
pub(super) struct FromTypedCode;

/// The credentials of the selected profile, if a role on the way to them needs a code.
pub fn with_second_factor(
    profiles: &ProfileSet,
    config: &SdkConfig,
    settings: &ProviderConfig,
    user: Option<&Arc<dyn User>>,
) -> Result<Option<SharedCredentialsProvider>> {
    let roles = role_chain(profiles);
    let Some(first) = roles.last().filter(|_| roles.iter().any(|role| role.get("mfa_serial").is_some())) else {
        return Ok(None);
    };
    let assume = |source, profile: &&Profile| {
        // STS takes a code only once.
        let config = config.to_builder().retry_config(RetryConfig::disabled());
        let source = SharedCredentialsProvider::new(Keys::new(source, None));
        let sts = aws_sdk_sts::Client::new(&config.credentials_provider(source.clone()).build());
        SharedCredentialsProvider::new(Role { profile: Profile::clone(profile), source, sts, user: user.cloned() })
    };
    Ok(Some(roles.iter().rev().fold(source_of(first, profiles, settings)?, assume)))
}

/// The profiles that assume a role, from the selected one towards the keys that start the chain.
fn role_chain(profiles: &ProfileSet) -> Vec<&Profile> {
    let mut chain: Vec<&Profile> = Vec::new();
    let mut next = profiles.get_profile(profiles.selected_profile());
    while let Some(role) = next.filter(|next| next.get("role_arn").is_some()) {
        if chain.iter().any(|seen| seen.name() == role.name()) || role.get("web_identity_token_file").is_some() {
            break;
        }
        chain.push(role);
        // A source's own keys win over its role.
        next = role.get("source_profile").and_then(|name| profiles.get_profile(name));
        next = next.filter(|source| static_keys(source).is_none());
    }
    chain
}

fn source_of(role: &Profile, profiles: &ProfileSet, settings: &ProviderConfig) -> Result<SharedCredentialsProvider> {
    let source = role.get("source_profile").and_then(|name| profiles.get_profile(name));
    let process = role.get("credential_process").map(str::to_owned);
    Ok(match (source, role.get("credential_source")) {
        (Some(source), _) if let Some(keys) = static_keys(source) => SharedCredentialsProvider::new(keys),
        (Some(source), _) if source.name() != role.name() => SharedCredentialsProvider::new(
            ProfileFileCredentialsProvider::builder().configure(settings).profile_name(source.name()).build(),
        ),
        (Some(_), _) if let Some(process) = process => {
            SharedCredentialsProvider::new(CredentialProcessProvider::new(process))
        }
        (None, Some("Environment")) => SharedCredentialsProvider::new(EnvironmentVariableCredentialsProvider::new()),
        (None, Some("EcsContainer")) => {
            SharedCredentialsProvider::new(EcsCredentialsProvider::builder().configure(settings).build())
        }
        (None, Some("Ec2InstanceMetadata")) => {
            SharedCredentialsProvider::new(ImdsCredentialsProvider::builder().configure(settings).build())
        }
        _ => {
            return Err(Error::bad_input(format!("profile {} has no keys to assume its role with", role.name()))
                .help("give it a source_profile that has keys, or a credential_source"));
        }
    })
}

fn static_keys(profile: &Profile) -> Option<Credentials> {
    let (id, secret) = profile.get("aws_access_key_id").zip(profile.get("aws_secret_access_key"))?;
    Some(Credentials::new(id, secret, profile.get("aws_session_token").map(str::to_owned), None, "profile"))
}

struct Role {
    profile: Profile,
    source: SharedCredentialsProvider,
    sts: aws_sdk_sts::Client,
    user: Option<Arc<dyn User>>,
}

impl Role {
    async fn assume(&self, is_after_a_code: bool) -> Result<Credentials> {
        let setting = |name| self.profile.get(name).map(str::to_owned);
        let seconds = setting("duration_seconds").map(|text| text.parse()).transpose();
        let seconds = seconds.map_err(|_| Error::bad_input("duration_seconds must be a whole number"))?;
        let code = match self.profile.get("mfa_serial") {
            Some(device) => Some(self.ask_for_code(device).await?),
            None => None,
        };
        let is_typed = is_after_a_code || code.is_some();
        let call = (self.sts.assume_role())
            .set_role_arn(setting("role_arn"))
            .role_session_name(self.profile.get("role_session_name").unwrap_or("cloudlane"))
            .set_external_id(setting("external_id"))
            .set_duration_seconds(seconds)
            .set_serial_number(setting("mfa_serial"))
            .set_token_code(code);
        let given = call.send().await.map_err(CallError::from)?.credentials;
        let given = given.ok_or_else(|| Error::failed("STS gave no keys"))?;
        let (token, expiry) = (Some(given.session_token), SystemTime::try_from(given.expiration).ok());
        let mut keys = Credentials::new(given.access_key_id, given.secret_access_key, token, expiry, "role");
        if is_typed {
            keys.set_property(FromTypedCode);
        }
        Ok(keys)
    }

    async fn ask_for_code(&self, device: &str) -> Result<String> {
        let (user, question) = (self.user.clone(), format!("MFA code for {device}:"));
        let asking = tokio::task::spawn_blocking(move || user.map_or(Ok(None), |user| user.ask_secret(&question)));
        let answer = asking.await.map_err(|error| Error::failed(error.to_string()))??;
        let code = answer.ok_or_else(|| {
            Error::failed(
                "its mfa_serial needs an MFA code, and there is no terminal to ask on; \
                 `aws configure export-credentials --format env` gives keys that need none",
            )
        })?;
        // Authenticator apps show a code in two halves.
        Ok(code.expose_secret().split_whitespace().collect())
    }
}

impl ProvideCredentials for Role {
    fn provide_credentials<'a>(&'a self) -> future::ProvideCredentials<'a>
    where
        Self: 'a,
    {
        future::ProvideCredentials::new(async {
            // First, so that no code is asked for in vain, or goes stale while the source is loaded.
            let source = self.source.provide_credentials().await?;
            let assumed = self.assume(source.get_property::<FromTypedCode>().is_some()).await;
            let name = self.profile.name();
            assumed.map_err(|error| CredentialsError::provider_error(format!("profile {name}: {error}")))
        })
    }
}

/// A profile may hold keys.
impl std::fmt::Debug for Role {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Role").field(&self.profile.name()).finish()
    }
}
