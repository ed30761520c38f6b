//! Context look-ups. Each answer has the shape that the CDK's command line gives it, so the two
//! tools can share `cdk.context.json`.

mod cloud_control;
mod ec2;
mod load_balancers;
mod named;
mod query;
pub(super) mod saved;
#[cfg(test)]
mod tests;
mod vpc;

use futures::{StreamExt, stream};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::assets::fill_placeholders;
use crate::aws::{Cloud, Role, Session};
use crate::error::{Error, Result};
use crate::names::Environment;
use crate::value::Json;

const SIDE_BY_SIDE: usize = 8;
const ZONES: &str = "availability-zones";
const PARAMETER: &str = "ssm";

/// What an app wanted to know, as its manifest says it.
#[derive(Clone, Debug, Deserialize)]
pub struct Lookup {
    pub key: String,
    pub provider: String,
    #[serde(default)]
    props: Json,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Place {
    #[serde(flatten)]
    environment: Environment,
    lookup_role_arn: Option<String>,
    lookup_role_external_id: Option<String>,
}

/// In the order asked.
pub async fn answer_all(lookups: &[Lookup], cloud: Cloud<'_>) -> Vec<Result<Json>> {
    stream::iter(lookups).map(|lookup| lookup.answer(cloud)).buffered(SIDE_BY_SIDE).collect().await
}

impl Lookup {
    async fn answer(&self, cloud: Cloud<'_>) -> Result<Json> {
        let session = || self.session(cloud);
        match self.provider.as_str() {
            ZONES => ec2::zones(&session().await?).await,
            PARAMETER => named::parameter(&session().await?, self.props()?).await,
            "ami" => ec2::image(&session().await?, self.props()?).await,
            "cc-api-provider" => cloud_control::resources(&session().await?, self.props()?).await,
            "endpoint-service-availability-zones" => ec2::endpoint_zones(&session().await?, self.props()?).await,
            "hosted-zone" => named::hosted_zone(&session().await?, self.props()?).await,
            "key-provider" => named::key(&session().await?, self.props()?).await,
            "load-balancer" => load_balancers::balancer(&session().await?, self.props()?).await,
            "load-balancer-listener" => load_balancers::listener(&session().await?, self.props()?).await,
            "security-group" => ec2::security_group(&session().await?, self.props()?).await,
            "vpc-provider" => vpc::describe(&session().await?, self.props()?).await,
            _ => Err(Error::bad_input("cloudlane has only the CDK's built-in providers")
                .help("run `npx cdk synth` once; it saves the value in cdk.context.json")),
        }
    }

    fn props<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.props).map_err(|cause| Error::bad_input(format!("its question is not valid: {cause}")))
    }

    async fn session(&self, cloud: Cloud<'_>) -> Result<Session> {
        let Place { environment, lookup_role_arn, lookup_role_external_id: external_id } = self.props()?;
        match cloud {
            Cloud::Aws(identities) => {
                let role = lookup_role_arn.map(|arn| Role { arn: fill_placeholders(&arn, &environment), external_id });
                identities.reader(&environment, role.as_ref()).await
            }
            Cloud::Local(session) if [ZONES, PARAMETER].contains(&self.provider.as_str()) => {
                Ok(session.in_region(&environment.region))
            }
            Cloud::Local(_) | Cloud::Offline => Err(Error::bad_input("only a real account can answer it")
                .help("run `cloudlane synth` once with credentials; it saves the value in cdk.context.json")),
        }
    }
}

/// What an app may ask for in place of something that does not exist.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Fallback {
    ignore_error_on_missing_context: bool,
    dummy_value: Option<Json>,
}

impl Fallback {
    fn or_missing(self, what: &str) -> Result<Json> {
        self.dummy_value.filter(|_| self.ignore_error_on_missing_context).ok_or_else(|| none_found(what))
    }
}

fn none_found(what: &str) -> Error {
    Error::bad_input(format!("there is no {what}"))
}

fn only<T>(found: Vec<T>, what: &str) -> Result<T> {
    match <[T; 1]>::try_from(found) {
        Ok([one]) => Ok(one),
        Err(found) if found.is_empty() => Err(none_found(what)),
        Err(found) => Err(Error::bad_input(format!("there are {} of {what}", found.len())).help("narrow the look-up")),
    }
}

/// As JavaScript leaves out what is undefined.
fn without_nulls(mut object: Json) -> Json {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}
