//! Which provider serves a type, and what it can do.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Verb, WAIT_CONDITION, fast};
use crate::catalog::tables::early_starts;
use crate::catalog::{Route, Schema};
use crate::catalog::{group_and_name, with_group};
use crate::error::{Error, Result};
use crate::names::Identifier;
use crate::names::TypeName;
use crate::value::{Json, Value};

/// Stored with each resource and each operation. Recovery must ask the provider that was called,
/// and another provider would not know a resource's identifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ProviderId {
    CloudControl,
    /// With `--fast`: the service's own calls, for a resource that Cloud Control knows as well.
    Fast,
    /// The calls of the type's own service.
    Direct,
    Custom,
    /// Scheduler's own calls, for a schedule that Cloud Control made and cannot find again.
    Scheduler,
    /// A wait condition, which calls no service.
    Signals,
}

/// How a provider learns what became of a request that may have been sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recovery {
    /// The service keeps client tokens and a list of past requests, each for a limited time.
    ClientToken,
    /// The request is safe to send again, at any time.
    Resend,
    /// The request changes nothing, so it is dropped, and planned again if it is still wanted.
    Drop,
}

impl ProviderId {
    pub fn recovery(self) -> Recovery {
        match self {
            Self::CloudControl => Recovery::ClientToken,
            Self::Fast | Self::Direct | Self::Custom | Self::Scheduler => Recovery::Resend,
            Self::Signals => Recovery::Drop,
        }
    }

    /// The provider that state names for a resource which this one made, and the identifier that it knows.
    pub fn keeper(self, type_name: &TypeName, identifier: Identifier, properties: &Value) -> (Self, Identifier) {
        let identifier = with_group(type_name, identifier, properties);
        let keeper = match self {
            _ if group_and_name(type_name, &identifier).is_some() => Self::Scheduler,
            Self::Fast => Self::CloudControl,
            other => other,
        };
        (keeper, identifier)
    }

    /// The others delete by identifier alone.
    pub fn deletes_by_properties(self) -> bool {
        matches!(self, Self::Fast | Self::Direct | Self::Custom)
    }
}

/// How one type is served.
#[derive(Clone, Copy, Debug)]
pub struct Descriptor<'a> {
    type_name: &'a TypeName,
    /// The provider that a new resource gets.
    pub provider: ProviderId,
    pub usable: Usable,
}

/// When the readers of a new resource may start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usable {
    WhenFinished,
    /// Once a read shows the resource, with all that is declared in these lists.
    WhenReadable {
        lists: &'static [&'static str],
    },
}

impl Usable {
    /// Whether `model`, read while the create still runs, shows a resource that can be used.
    pub fn is_shown_by(self, model: &Json, declared: &Value) -> bool {
        let Self::WhenReadable { lists } = self else { return false };
        lists.iter().all(|list| {
            let declared = declared.get(list).and_then(Value::as_list).map_or(0, <[Value]>::len);
            model.get(list).and_then(Json::as_array).map_or(0, Vec::len) >= declared
        })
    }
}

/// A change in IAM takes time to reach the other services.
pub fn is_iam(type_name: &TypeName) -> bool {
    type_name.as_str().starts_with("AWS::IAM::")
}

impl<'a> Descriptor<'a> {
    pub fn of(schema: &'a Schema) -> Result<Self> {
        let provider = match schema.route() {
            Route::CloudControl => ProviderId::CloudControl,
            Route::Custom => ProviderId::Custom,
            Route::Direct if schema.type_name().as_str() == WAIT_CONDITION => ProviderId::Signals,
            Route::Direct => ProviderId::Direct,
            Route::Expansion(_) | Route::Unsupported => {
                return Err(Error::bad_input(format!("Cloud Control cannot manage {} here", schema.type_name()))
                    .help("keep that resource in a CloudFormation stack, or make it with a custom resource"));
            }
        };
        let usable = schema.entry(early_starts::USABLE_WHEN_READABLE);
        let usable = usable.map_or(Usable::WhenFinished, |lists| Usable::WhenReadable { lists });
        Ok(Self { type_name: schema.type_name(), provider, usable })
    }

    /// Whether [`ProviderId::Fast`] can serve some mutations of this kind.
    pub fn has_fast_route(&self, verb: Verb) -> bool {
        self.provider == ProviderId::CloudControl && fast::covers(self.type_name, verb)
    }
}
