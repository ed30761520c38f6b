//! Which provider serves a type, and what it can do.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::catalog::{Route, Schema};
use crate::error::{Error, Result};

/// Stored with each resource and each operation. Recovery must ask the provider that was called,
/// and another provider would not know a resource's identifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ProviderId {
    CloudControl,
    /// The calls of the type's own service.
    Direct,
    Custom,
}

/// How a provider learns what became of a request that may have been sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recovery {
    /// The service keeps client tokens and a list of past requests, each for a limited time.
    ClientToken,
    /// The request is safe to send again, at any time.
    Resend,
}

impl ProviderId {
    pub fn recovery(self) -> Recovery {
        match self {
            Self::CloudControl => Recovery::ClientToken,
            Self::Direct | Self::Custom => Recovery::Resend,
        }
    }

    /// Cloud Control deletes by identifier alone.
    pub fn deletes_by_properties(self) -> bool {
        self != Self::CloudControl
    }
}

/// How one type is served.
#[derive(Clone, Copy, Debug)]
pub struct Descriptor {
    /// The provider that a new resource gets.
    pub provider: ProviderId,
}

impl Descriptor {
    pub fn of(schema: &Schema) -> Result<Self> {
        let provider = match schema.route() {
            Route::CloudControl => ProviderId::CloudControl,
            Route::Custom => ProviderId::Custom,
            Route::Direct => ProviderId::Direct,
            Route::Expansion(_) | Route::Unsupported => {
                return Err(Error::bad_input(format!("Cloud Control cannot manage {} here", schema.type_name()))
                    .help("keep that resource in a CloudFormation stack, or make it with a custom resource"));
            }
        };
        Ok(Self { provider })
    }
}
