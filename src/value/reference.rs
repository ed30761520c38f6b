//! A reference to a value that is not known yet.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::names::{Address, ExportName, StackKey};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Reference {
    /// `Ref` or `Fn::GetAtt` of a resource in the same stack or a nested one.
    Resource { address: Address, attribute: Attribute },
    /// `Fn::ImportValue`.
    Export(ExportName),
    /// `Fn::GetStackOutput`.
    Output {
        stack: StackKey,
        name: String,
        /// The role to assume, for a stack in another account.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        role: Option<String>,
    },
    /// An SSM parameter that an earlier stack of the same run writes.
    SsmParameter(String),
    /// `AWS::StackId`, which a stack gets with its first deploy.
    StackId,
}

impl Reference {
    /// Whether the value comes from outside the stack that reads it.
    pub fn is_external(&self) -> bool {
        !matches!(self, Self::Resource { .. } | Self::StackId)
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Resource { address, attribute: Attribute::Ref } => address.fmt(f),
            Self::Resource { address, attribute } => write!(f, "{address}.{attribute}"),
            Self::Export(name) => write!(f, "export {name}"),
            Self::Output { stack, name, .. } => write!(f, "output {name} of stack {stack}"),
            Self::SsmParameter(name) => write!(f, "SSM parameter {name}"),
            Self::StackId => f.write_str("AWS::StackId"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(from = "String", into = "String")]
#[schemars(with = "String")]
pub enum Attribute {
    Ref,
    /// A name for `Fn::GetAtt`, such as `Arn` or `Endpoint.Address`.
    Named(String),
    /// Of a parameter or a secret: it moves with the value, and is always a [`super::Secret::Version`].
    Version,
}

/// How `Ref` is stored among attribute names. A custom resource may well return one called "Ref".
const STORED_REF: &str = "$ref";
const STORED_VERSION: &str = "$version";

impl From<String> for Attribute {
    fn from(name: String) -> Self {
        match name.as_str() {
            STORED_REF => Self::Ref,
            STORED_VERSION => Self::Version,
            _ => Self::Named(name),
        }
    }
}

impl From<Attribute> for String {
    fn from(attribute: Attribute) -> Self {
        match attribute {
            Attribute::Ref => STORED_REF.to_owned(),
            Attribute::Version => STORED_VERSION.to_owned(),
            Attribute::Named(name) => name,
        }
    }
}

impl fmt::Display for Attribute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ref => f.write_str("Ref"),
            Self::Version => f.write_str("Version"),
            Self::Named(name) => f.write_str(name),
        }
    }
}
