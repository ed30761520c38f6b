//! Providers for types that Cloud Control lacks, made of calls to their own services.
//!
//! To add one, implement [`DirectProvider`] in a file, and register it in [`PROVIDERS`].

mod graphql_schema;
mod membership;
mod network_acl_entry;
#[cfg(test)]
mod tests;

use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use serde_json::json;

pub use self::membership::membership_of;
use super::{Data, Failure, Mutation, Outcome, Progress, Provider, Request};
use crate::aws::{CallError, Session};
use crate::catalog::{Catalog, Schema};
use crate::names::{Identifier, TypeName};
use crate::value::{Json, Revealed};

const PROVIDERS: &[(&str, &dyn DirectProvider)] = &[
    ("AWS::AppSync::GraphQLSchema", &graphql_schema::GraphQlSchema),
    ("AWS::EC2::NetworkAclEntry", &network_acl_entry::NetworkAclEntry),
    ("AWS::ElasticLoadBalancingV2::ListenerCertificate", &membership::LISTENER_CERTIFICATES),
    ("AWS::IAM::UserToGroupAddition", &membership::GROUP_USERS),
];

/// These services take no idempotency token, so every method must be safe to run twice.
#[async_trait]
trait DirectProvider: Sync {
    /// The properties by which a resource is found, and which therefore cannot change in place.
    fn create_only(&self) -> &[&'static str];

    fn permissions(&self) -> &[&'static str];

    async fn create(&self, job: &Job<'_>, properties: &Json) -> Result<Identifier, Failure>;

    async fn update(&self, job: &Job<'_>, before: &Json, after: &Json) -> Result<(), Failure>;

    /// Succeeds if the resource is gone already.
    async fn delete(&self, job: &Job<'_>, properties: &Json) -> Result<(), Failure>;
}

struct Job<'a> {
    session: &'a Session,
    request: &'a Request<'a>,
}

impl Job<'_> {
    fn failed(&self, error: &CallError) -> Failure {
        Failure::of_mutation(self.request.verb, error)
    }
}

/// Routes the registered types to their providers. That holds even once Cloud Control has a type,
/// since it would not know the identifiers that are in state.
pub fn with_direct_types(mut catalog: Catalog) -> Catalog {
    static SCHEMAS: LazyLock<Vec<Arc<Schema>>> = LazyLock::new(|| {
        let schemas = PROVIDERS
            .iter()
            .filter_map(|(name, provider)| Schema::direct(&TypeName::new(name), provider.create_only()));
        schemas.map(Arc::new).collect()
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
    pub session: Session,
}

impl DirectCalls {
    async fn carry_out(&self, request: &Request<'_>, mutation: &Mutation<'_>) -> Result<Outcome, Failure> {
        let provider = provider_of(request.type_name)
            .ok_or_else(|| Failure::rejected(format!("{} has no direct provider", request.type_name)))?;
        let job = Job { session: &self.session, request };
        let identifier = match *mutation {
            Mutation::Create { properties } => provider.create(&job, properties.expose()).await?,
            Mutation::Update { identifier, before, after } => {
                provider.update(&job, before.expose(), after.expose()).await?;
                identifier.clone()
            }
            Mutation::Delete { properties, .. } => {
                return provider.delete(&job, properties.expose()).await.map(|()| Outcome::default());
            }
            Mutation::Patch { .. } => {
                return Err(Failure::rejected(format!("{} cannot be patched", request.type_name)));
            }
        };
        // `Id` is the only attribute that CloudFormation has for any of these types.
        let data = Data { attributes: Revealed::new(json!({"Id": identifier})), no_echo: false };
        Ok(Outcome { identifier: Some(identifier), data: Some(data) })
    }
}

#[async_trait]
impl Provider for DirectCalls {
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
