//! The types that a `{{resolve:…}}` can name, with the properties that set what it gives.

pub const VALUES: &[(&str, &[&str])] =
    &[("SSM::Parameter", &["Value"]), ("SecretsManager::Secret", &["SecretString", "GenerateSecretString"])];
