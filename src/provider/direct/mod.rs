//! Providers for types that Cloud Control lacks, made of calls to their own services.
//!
//! To add one, implement [`DirectProvider`] in a file, and register it in [`PROVIDERS`].

mod access_key;
mod analytics;
mod broker_configuration;
mod file_system;
mod graphql_schema;
mod interface_permission;
mod macros;
mod membership;
mod network_acl_entry;
#[cfg(test)]
mod slow_tests;
#[cfg(test)]
mod tests;
mod wait_handle;

use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use serde_json::json;
use tokio::sync::Mutex;

pub use self::membership::membership_of;
pub(super) use self::wait_handle::key_of as signal_key;
use super::{Cause, Data, Failure, Mutation, Outcome, Progress, Provider, Request, Responses};
use crate::aws::{CallError, Fault, Session};
use crate::catalog::{Catalog, Schema};
use crate::names::{Identifier, TypeName};
use crate::value::{Json, Revealed};

pub const ACCESS_KEY: &str = "AWS::IAM::AccessKey";
pub const WAIT_HANDLE: &str = "AWS::CloudFormation::WaitConditionHandle";

const PROVIDERS: &[(&str, &dyn DirectProvider)] = &[
    ("AWS::AmazonMQ::ConfigurationAssociation", &broker_configuration::BrokerConfiguration),
    ("AWS::AppSync::GraphQLSchema", &graphql_schema::GraphQlSchema),
    ("AWS::CloudFormation::Macro", &macros::Macro),
    (WAIT_HANDLE, &wait_handle::WaitHandle),
    ("AWS::EC2::NetworkAclEntry", &network_acl_entry::NetworkAclEntry),
    ("AWS::EC2::NetworkInterfacePermission", &interface_permission::InterfacePermission),
    ("AWS::EC2::VPNGatewayRoutePropagation", &membership::PROPAGATED_ROUTE_TABLES),
    ("AWS::ElasticLoadBalancingV2::ListenerCertificate", &membership::LISTENER_CERTIFICATES),
    ("AWS::FSx::FileSystem", &file_system::FileSystem),
    (ACCESS_KEY, &access_key::AccessKey),
    ("AWS::IAM::UserToGroupAddition", &membership::GROUP_USERS),
    ("AWS::KinesisAnalyticsV2::ApplicationCloudWatchLoggingOption", &analytics::LOGGING_OPTION),
    ("AWS::KinesisAnalyticsV2::ApplicationOutput", &analytics::OUTPUT),
    ("AWS::KinesisAnalyticsV2::ApplicationReferenceDataSource", &analytics::REFERENCE_DATA),
];

/// Most of these services take no idempotency token, yet every method must be safe to run twice.
#[async_trait]
trait DirectProvider: Sync {
    /// The properties by which a resource is found, and which therefore cannot change in place.
    fn create_only(&self) -> &[&'static str];

    fn permissions(&self) -> &[&'static str];

    /// See [`Provider::lookalikes`].
    async fn lookalikes(&self, _: &Session, _properties: &Json) -> Result<Option<Vec<Identifier>>, Failure> {
        Ok(None)
    }

    async fn create(&self, job: &Job<'_>, properties: &Json) -> Result<Created, Failure>;

    async fn update(&self, job: &Job<'_>, before: &Json, after: &Json) -> Result<(), Failure>;

    /// Succeeds if the resource is gone already.
    async fn delete(&self, job: &Job<'_>, properties: &Json) -> Result<(), Failure>;
}

/// The attributes cannot be read again, so state keeps them through updates.
struct Created {
    identifier: Identifier,
    data: Data,
}

/// For a type whose only attribute is `Id`.
impl From<Identifier> for Created {
    fn from(identifier: Identifier) -> Self {
        Self { data: Data { attributes: Revealed::new(json!({"Id": identifier})), no_echo: false }, identifier }
    }
}

struct Job<'a> {
    session: &'a Session,
    responses: &'a Responses,
    made_keys: &'a Mutex<access_key::MadeKeys>,
    /// `None` for a create.
    identifier: Option<&'a Identifier>,
    request: &'a Request<'a>,
}

impl Job<'_> {
    fn failed(&self, error: &CallError) -> Failure {
        Failure::of_mutation(self.request.verb, error)
    }

    fn failed_or_gone(&self, error: &CallError, not_found: &str) -> Failure {
        if error.is(not_found) { Failure::new(Cause::NotFound, error.to_string()) } else { self.failed(error) }
    }

    /// For a read that comes before any change. What an earlier run sent stays in doubt.
    fn unread(&self, error: &CallError) -> Failure {
        if self.request.resumed && error.fault != Fault::Refused {
            Failure::in_doubt(error)
        } else {
            Failure::of_call(error)
        }
    }

    fn identifier(&self) -> Result<&str, Failure> {
        self.identifier.map(Identifier::as_str).ok_or_else(|| Failure::rejected("it has no identifier yet"))
    }
}

/// Routes the registered types to their providers. That holds even once Cloud Control has a type,
/// since it would not know the identifiers that are in state.
pub fn with_direct_types(mut catalog: Catalog) -> Catalog {
    static SCHEMAS: LazyLock<Vec<Arc<Schema>>> = LazyLock::new(|| {
        let schemas = PROVIDERS
            .iter()
            .filter_map(|(name, provider)| Schema::direct(&TypeName::new(name), provider.create_only()));
        let wait_condition = Schema::direct(&TypeName::new(super::WAIT_CONDITION), &["Handle"]);
        schemas.chain(wait_condition).map(Arc::new).collect()
    });
    for schema in SCHEMAS.iter() {
        catalog.insert(Arc::clone(schema));
    }
    catalog
}

fn provider_of(type_name: &TypeName) -> Option<&'static dyn DirectProvider> {
    PROVIDERS.iter().find(|(name, _)| *name == type_name.as_str()).map(|(_, provider)| *provider)
}

pub fn permissions(type_name: &TypeName) -> &'static [&'static str] {
    provider_of(type_name).map_or(&[], DirectProvider::permissions)
}

pub struct DirectCalls {
    session: Session,
    responses: Responses,
    made_keys: Mutex<access_key::MadeKeys>,
}

impl DirectCalls {
    pub fn new(session: Session, responses: Responses) -> Self {
        Self { session, responses, made_keys: Mutex::default() }
    }

    async fn carry_out(&self, request: &Request<'_>, mutation: &Mutation<'_>) -> Result<Outcome, Failure> {
        let provider = provider_of(request.type_name)
            .ok_or_else(|| Failure::rejected(format!("{} has no direct provider", request.type_name)))?;
        let Self { session, responses, made_keys } = self;
        let job = |identifier| Job { session, responses, made_keys, identifier, request };
        match *mutation {
            Mutation::Create { properties } => {
                let Created { identifier, data } = provider.create(&job(None), properties.expose()).await?;
                Ok(Outcome { identifier: Some(identifier), data: Some(data) })
            }
            Mutation::Update { identifier, before, after } => {
                provider.update(&job(Some(identifier)), before.expose(), after.expose()).await?;
                let unchanged = Data { attributes: Revealed::default(), no_echo: false };
                Ok(Outcome { identifier: Some(identifier.clone()), data: Some(unchanged) })
            }
            Mutation::Delete { identifier, properties } => {
                provider.delete(&job(Some(identifier)), properties.expose()).await.map(|()| Outcome::default())
            }
            Mutation::Patch { .. } => Err(Failure::rejected(format!("{} cannot be patched", request.type_name))),
        }
    }
}

#[async_trait]
impl Provider for DirectCalls {
    async fn lookalikes(
        &self,
        type_name: &TypeName,
        properties: &Revealed,
    ) -> Result<Option<Vec<Identifier>>, Failure> {
        let Some(provider) = provider_of(type_name) else { return Ok(None) };
        provider.lookalikes(&self.session, properties.expose()).await
    }

    async fn start(&self, request: &Request<'_>, mutation: &Mutation<'_>) -> Result<Progress, Failure> {
        request.within_timeout(self.carry_out(request, mutation)).await.map(Progress::Done)
    }
}

/// The scalar at a JSON pointer, as a query call spells it.
fn text(properties: &Json, pointer: &str) -> Option<String> {
    match properties.pointer(pointer)? {
        Json::String(text) => Some(text.clone()),
        scalar @ (Json::Bool(_) | Json::Number(_)) => Some(scalar.to_string()),
        _ => None,
    }
}

fn required(properties: &Json, pointer: &str) -> Result<String, Failure> {
    text(properties, pointer).ok_or_else(|| Failure::rejected(format!("the property {pointer} is missing")))
}
