//! Secrets by origin, and the one wrapper that their text travels in.

use std::fmt;
use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Attribute, Json};
use crate::error::{Error, Result};
use crate::names::{InstanceId, StackKey};

/// Where a secret's text can be had. Two secrets are equal while the text is not known to differ.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Secret {
    /// Text with one or more `{{resolve:…}}` in it.
    Reference(String),
    /// A NoEcho parameter, and an Argon2id hash of its value.
    Parameter { name: String, digest: String },
    /// An attribute that echoes a secret. The generation moves when the value does.
    Attribute { stack: StackKey, instance: InstanceId, attribute: Attribute, generation: u64 },
    /// Has no text. It stands beside a reference to a resource of the stack, and moves with that value.
    Version { instance: InstanceId, generation: u64 },
}

impl Secret {
    pub fn is_reference(&self) -> bool {
        matches!(self, Self::Reference(_))
    }

    pub fn parameter_name(&self) -> Option<&str> {
        if let Self::Parameter { name, .. } = self { Some(name) } else { None }
    }

    /// Takes tens of milliseconds, on purpose. The salt is unique to the parameter but not random,
    /// so that the same inputs give the same plan before a stack has any state.
    pub fn parameter(stack: &StackKey, name: &str, text: &str) -> Result<Self> {
        let StackKey { name: stack, account, region, .. } = stack;
        let salt = Sha256::digest(format!("cloudlane/{account}/{region}/{stack}/{name}"));
        let mut digest = [0; 32];
        argon2::Argon2::default()
            .hash_password_into(text.as_bytes(), &salt, &mut digest)
            .map_err(|error| Error::bad_input(format!("parameter {name} cannot be hashed: {error}")))?;
        Ok(Self::Parameter { name: name.to_owned(), digest: hex::encode(digest) })
    }
}

/// JSON that may hold the text of secrets. It cannot be printed or serialized by accident.
#[derive(Clone, Default, PartialEq)]
pub struct Revealed(Json);

impl Revealed {
    pub fn new(json: Json) -> Self {
        Self(json)
    }

    pub fn expose(&self) -> &Json {
        &self.0
    }
}

impl fmt::Debug for Revealed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("****")
    }
}

/// One `{{resolve:…}}`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum DynamicReference {
    /// `ssm` or `ssm-secure`. The name may end in `:version`, as SSM takes it.
    Ssm {
        name: String,
        secure: bool,
    },
    SecretsManager {
        id: String,
        key: Option<String>,
        stage: Option<String>,
        version: Option<String>,
    },
}

const OPENING: &str = "{{resolve:";
const CLOSING: &str = "}}";

impl DynamicReference {
    pub const OPENING: &str = OPENING;

    pub fn occurs_in(text: &str) -> bool {
        text.split_once(OPENING).is_some_and(|(_, rest)| rest.contains(CLOSING))
    }

    /// Every reference in `text`, with the bytes that it spans.
    pub fn find_all(text: &str) -> Result<Vec<(Range<usize>, Self)>, String> {
        let mut found = Vec::new();
        let mut position = 0;
        while let Some((before, rest)) = text[position..].split_once(OPENING)
            && let Some((body, after)) = rest.split_once(CLOSING)
        {
            let span = position + before.len()..text.len() - after.len();
            position = span.end;
            let reference = Self::parse(body).map_err(|why| format!("{OPENING}{body}{CLOSING} is not valid: {why}"))?;
            found.push((span, reference));
        }
        Ok(found)
    }

    fn parse(body: &str) -> Result<Self, &'static str> {
        match body.split_once(':') {
            None | Some((_, "")) => Err("it names no parameter or secret"),
            Some(("ssm", name)) => Ok(Self::Ssm { name: name.trim_end_matches(':').to_owned(), secure: false }),
            Some(("ssm-secure", name)) => Ok(Self::Ssm { name: name.trim_end_matches(':').to_owned(), secure: true }),
            Some(("secretsmanager", rest)) => Self::parse_secrets_manager(rest),
            Some(_) => Err("the service must be ssm, ssm-secure or secretsmanager"),
        }
    }

    fn parse_secrets_manager(text: &str) -> Result<Self, &'static str> {
        const ARN_FIELDS: usize = 7;
        let fields: Vec<&str> = text.split(':').collect();
        let id_fields = if text.starts_with("arn:") { ARN_FIELDS } else { 1 };
        let (id, options) = fields.split_at_checked(id_fields).ok_or("the secret's ARN is incomplete")?;
        let option = |index: usize| options.get(index).filter(|field| !field.is_empty()).map(|field| field.to_string());
        if options.len() > 4 {
            Err("it has too many fields")
        } else if option(0).is_some_and(|kind| kind != "SecretString") {
            Err("the field after the secret's id must be SecretString")
        } else if option(2).is_some() && option(3).is_some() {
            Err("it may name a version stage or a version id, not both")
        } else {
            Ok(Self::SecretsManager { id: id.join(":"), key: option(1), stage: option(2), version: option(3) })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_are_found_inside_text() {
        let arn = "arn:aws:secretsmanager:us-east-1:1:secret:db-AbCdEf";
        let text = format!("a {{{{resolve:ssm:/x:2}}}} b {{{{resolve:secretsmanager:{arn}::user:OLD}}}}");
        let found = DynamicReference::find_all(&text).unwrap();
        assert_eq!(found[0], (2..22, DynamicReference::Ssm { name: "/x:2".into(), secure: false }));
        let (key, stage) = (Some("user".into()), Some("OLD".into()));
        assert_eq!(found[1].1, DynamicReference::SecretsManager { id: arn.into(), key, stage, version: None });
    }

    #[test]
    fn a_spaced_reference_is_text_and_a_malformed_one_is_an_error() {
        assert!(!DynamicReference::occurs_in("{{ resolve:ssm:x}}"));
        for body in ["vault:x", "ssm:", "secretsmanager:x:Binary", "secretsmanager:x:::a:b", "secretsmanager:arn:aws"] {
            assert!(DynamicReference::find_all(&format!("{OPENING}{body}{CLOSING}")).is_err(), "{body}");
        }
    }
}
