//! Write-only values that are sent only when they change.
//!
//! Every other one goes into each patch, because the handler would otherwise see it as removed.

pub const ACTS_WHEN_SENT: &[(&str, &str)] = &[
    // Either would overwrite a secret that is in use, and that may have been rotated since.
    ("SecretsManager::Secret", "GenerateSecretString"),
    ("SecretsManager::Secret", "SecretString"),
    // The handler cannot see that the nonce is the old one, and would restart every task.
    ("ECS::Service", "ForceNewDeployment"),
];
