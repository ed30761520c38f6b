//! What is found by its name: a parameter, a key's alias, a hosted zone.

use http::Method;
use serde::Deserialize;
use serde_json::json;

use super::{Fallback, only};
use crate::aws::Element;
use crate::aws::{Call, CallError, Service, Session, paginate};
use crate::error::Result;
use crate::value::Json;

const ROUTE_53_VERSION: &str = "2013-04-01";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ParameterQuestion {
    parameter_name: String,
    #[serde(flatten)]
    fallback: Fallback,
}

/// A SecureString is never decrypted, since the answer goes into a file that is committed.
pub async fn parameter(session: &Session, question: ParameterQuestion) -> Result<Json> {
    let what = format!("SSM parameter {}", question.parameter_name);
    let value = match session.call_json(Service::Ssm, "GetParameter", &json!({"Name": question.parameter_name})).await {
        Err(error) if error.is("ParameterNotFound") => None,
        reply => {
            reply.map_err(|error| error.during(format!("cannot read {what}")))?.pointer("/Parameter/Value").cloned()
        }
    };
    value.map_or_else(|| question.fallback.or_missing(&what), Ok)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct KeyQuestion {
    alias_name: String,
    #[serde(flatten)]
    fallback: Fallback,
}

pub async fn key(session: &Session, KeyQuestion { alias_name, fallback }: KeyQuestion) -> Result<Json> {
    let aliases = paginate(|marker| async move {
        let request = super::without_nulls(json!({"Limit": 100, "Marker": marker}));
        let page = session.call_json(Service::Kms, "ListAliases", &request).await?;
        let listed = page.get("Aliases").and_then(Json::as_array).cloned().unwrap_or_default();
        Ok::<_, CallError>((listed, page.get("NextMarker").and_then(Json::as_str).map(str::to_owned)))
    });
    let aliases = aliases.await.map_err(|error| error.during("ListAliases"))?;
    let alias = aliases.iter().find(|alias| alias.get("AliasName").and_then(Json::as_str) == Some(&alias_name));
    match alias.and_then(|alias| alias.get("TargetKeyId")) {
        Some(id) => Ok(json!({"keyId": id})),
        None => fallback.or_missing(&format!("key with the alias {alias_name}")),
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ZoneQuestion {
    domain_name: String,
    #[serde(default)]
    private_zone: bool,
    vpc_id: Option<String>,
}

pub async fn hosted_zone(session: &Session, question: ZoneQuestion) -> Result<Json> {
    let name = format!("{}.", question.domain_name.trim_end_matches('.'));
    let find = async {
        let mut found = Vec::new();
        for zone in zones_named(session, &name).await? {
            let is_private = zone.child("Config").and_then(|config| config.text("PrivateZone")) == Some("true");
            if is_private == question.private_zone && serves(session, &zone, question.vpc_id.as_deref()).await? {
                found.push(zone);
            }
        }
        Ok::<_, CallError>(found)
    };
    let found = find.await.map_err(|error| error.during("cannot list the hosted zones"))?;
    let zone =
        only(found, &format!("{} hosted zone {name}", if question.private_zone { "private" } else { "public" }))?;
    Ok(json!({"Id": zone.text("Id"), "Name": zone.text("Name")}))
}

/// The list starts at the name and is sorted, so it is followed only while the name stays the same.
async fn zones_named(session: &Session, name: &str) -> Result<Vec<Element>, CallError> {
    paginate(|next_id| async move {
        let call = Call::rest(Service::Route53, Method::GET, &[ROUTE_53_VERSION, "hostedzonesbyname"]);
        let call = next_id.iter().fold(call.parameter("dnsname", name), |call, id| call.parameter("hostedzoneid", id));
        let page = Element::parse(&session.send(&call).await?.text())?;
        let zones = page.items("HostedZones").iter().filter(|zone| zone.text("Name") == Some(name));
        let next_id = page.text("NextHostedZoneId").filter(|_| page.text("NextDNSName") == Some(name));
        Ok((zones.cloned().collect(), next_id.map(str::to_owned)))
    })
    .await
}

async fn serves(session: &Session, zone: &Element, vpc: Option<&str>) -> Result<bool, CallError> {
    let Some(vpc) = vpc else { return Ok(true) };
    let id = zone.text("Id").and_then(|path| path.rsplit('/').next()).unwrap_or_default();
    let reply = session.send(&Call::rest(Service::Route53, Method::GET, &[ROUTE_53_VERSION, "hostedzone", id])).await?;
    Ok(Element::parse(&reply.text())?.items("VPCs").iter().any(|served| served.text("VPCId") == Some(vpc)))
}
