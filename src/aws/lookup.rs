//! What a template needs to know about the account.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use aws_sdk_cloudformation::types::RegistryType;
use bytes::Bytes;
use percent_encoding::percent_decode_str;
use secrecy::SecretString;
use serde_json::json;
use url::Url;

use super::retry::{bounded, retry};
use super::{Bucket, Service, Session, Urgency, paginate, xml};
use crate::catalog::Registry;
use crate::error::{Error, Result};
use crate::names::{ExportName, Identifier, StackId, StackName, TypeName};
use crate::value::{DynamicReference, Json};

/// As `Fn::GetAZs` has it: the zones with a default subnet, or all of them if none has one.
pub async fn availability_zones(session: &Session) -> Result<Vec<String>> {
    let describe = async |action, (filter, value), list| {
        let fields = [("Filter.1.Name", filter), ("Filter.1.Value.1", value)];
        let reply = session.call_query(Service::Ec2, action, &fields).await;
        let doing = format!("cannot list the availability zones of {}", session.region());
        reply.and_then(|reply| xml::records(&reply, list)).map_err(|error| error.during(doing))
    };
    let (zones, subnets) = tokio::try_join!(
        describe("DescribeAvailabilityZones", ("zone-type", "availability-zone"), "availabilityZoneInfo"),
        describe("DescribeSubnets", ("default-for-az", "true"), "subnetSet"),
    )?;
    let zones: BTreeSet<_> = zones.iter().filter_map(|zone| zone.get("zoneName")).collect();
    let with_subnet: BTreeSet<_> = subnets.iter().filter_map(|subnet| subnet.get("availabilityZone")).collect();
    let usual = &zones & &with_subnet;
    Ok(if usual.is_empty() { zones } else { usual }.into_iter().cloned().collect())
}

/// `None` if there is no such parameter. A SecureString is an error.
pub async fn ssm_parameter(session: &Session, name: &str) -> Result<Option<String>> {
    match get_parameter(session, json!({"Name": name}), name).await? {
        Some(parameter) if parameter.secure => Err(Error::bad_input(format!("SSM parameter {name} is a SecureString"))
            .help(format!("read it in a resource's property, with {{{{resolve:ssm-secure:{name}}}}}"))),
        parameter => Ok(parameter.map(|parameter| parameter.value)),
    }
}

/// The number of its latest version, and when that was written.
pub async fn ssm_version(session: &Session, name: &str) -> Result<Option<(u64, Option<String>)>> {
    Ok(get_parameter(session, json!({"Name": name}), name).await?.map(|found| (found.version, found.modified)))
}

struct Parameter {
    value: String,
    version: u64,
    modified: Option<String>,
    secure: bool,
}

async fn get_parameter(session: &Session, request: Json, name: &str) -> Result<Option<Parameter>> {
    let reply = match session.home_of(name).call_json(Service::Ssm, "GetParameter", &request).await {
        Err(error) if error.is("ParameterNotFound") || error.is("ParameterVersionNotFound") => return Ok(None),
        reply => reply.map_err(|error| error.during(format!("cannot read SSM parameter {name}")))?,
    };
    let field = |pointer| reply.pointer(pointer).and_then(Json::as_str);
    let value = field("/Parameter/Value").ok_or_else(|| Error::failed(format!("SSM gave no value for {name}")))?;
    Ok(Some(Parameter {
        value: value.to_owned(),
        version: reply.pointer("/Parameter/Version").and_then(Json::as_u64).unwrap_or_default(),
        modified: reply.pointer("/Parameter/LastModifiedDate").map(Json::to_string),
        secure: field("/Parameter/Type") == Some("SecureString"),
    }))
}

pub async fn dynamic_reference(session: &Session, reference: &DynamicReference) -> Result<SecretString> {
    match reference {
        DynamicReference::Ssm { name, secure } => {
            let value = if *secure {
                let request = json!({"Name": name, "WithDecryption": true});
                get_parameter(session, request, name).await?.map(|parameter| parameter.value)
            } else {
                ssm_parameter(session, name).await?
            };
            value.map(SecretString::from).ok_or_else(|| {
                Error::failed(format!("SSM parameter {name} does not exist in {}", session.region()))
                    .help("create it, or correct the name in {{resolve:…}}")
            })
        }
        DynamicReference::SecretsManager { id, key, stage, version } => {
            let session = session.home_of(id);
            let request = session.secrets_manager_once().get_secret_value().secret_id(id);
            let request = request.set_version_stage(stage.clone()).set_version_id(version.clone());
            let secret = retry(|| bounded(request.clone().send())).await;
            let secret = secret.map_err(|error| error.during(format!("cannot read secret {id}")))?;
            let text = secret.secret_string.ok_or_else(|| {
                Error::failed(format!("secret {id} is binary")).help("only a SecretString can be referred to")
            })?;
            match key {
                Some(key) => field_of_secret(id, &text, key),
                None => Ok(text.into()),
            }
        }
    }
}

fn field_of_secret(id: &str, text: &str, key: &str) -> Result<SecretString> {
    let Ok(Json::Object(mut fields)) = serde_json::from_str(text) else {
        let error = Error::failed(format!("secret {id} is not a JSON object, so it has no key {key}"));
        return Err(error.help("leave the key out to get the whole secret"));
    };
    match fields.remove(key) {
        Some(Json::String(value)) => Ok(value.into()),
        None | Some(Json::Null) => Err(Error::failed(format!("secret {id} has no key {key}"))
            .help("add the key to the secret, or correct it in {{resolve:…}}")),
        Some(value) => Ok(value.to_string().into()),
    }
}

pub struct Export {
    pub value: String,
    pub stack: StackId,
}

pub async fn cloudformation_exports(session: &Session) -> Result<BTreeMap<ExportName, Export>> {
    let listed = paginate(|token| async move {
        let request = session.cloudformation_once().list_exports().set_next_token(token);
        let page = retry(|| bounded(request.clone().send())).await;
        page.map(|page| (page.exports.unwrap_or_default(), page.next_token))
    });
    let listed = listed.await.map_err(|error| error.during("cannot list CloudFormation's exports"))?;
    Ok(listed
        .into_iter()
        .filter_map(|export| {
            let stack = StackId::new(export.exporting_stack_id.unwrap_or_default());
            Some((ExportName::new(export.name?), Export { value: export.value?, stack }))
        })
        .collect())
}

/// `None` if CloudFormation has no such stack.
pub async fn cloudformation_outputs(session: &Session, name: &StackName) -> Result<Option<BTreeMap<String, String>>> {
    let request = session.cloudformation_once().describe_stacks().stack_name(name.as_str());
    let reply = match retry(|| bounded(request.clone().send())).await {
        Err(error) if error.is("ValidationError") && error.message.contains("does not exist") => return Ok(None),
        reply => reply.map_err(|error| error.during(format!("cannot read CloudFormation stack {name}")))?,
    };
    Ok(reply.stacks.into_iter().flatten().next().map(|stack| {
        stack.outputs.into_iter().flatten().filter_map(|output| output.output_key.zip(output.output_value)).collect()
    }))
}

#[async_trait]
impl Registry for Session {
    async fn describe_type(&self, type_name: &TypeName) -> Result<Option<String>> {
        let request = self.cloudformation_once().describe_type().r#type(RegistryType::Resource);
        let request = request.type_name(type_name.as_str());
        match retry(|| bounded(request.clone().send())).await {
            Ok(reply) => reply.schema.map(Some).ok_or_else(|| Error::failed(format!("{type_name} has no schema"))),
            Err(error) if error.is("TypeNotFoundException") => Ok(None),
            Err(error) => Err(error.during(format!("cannot describe {type_name}"))),
        }
    }
}

pub async fn template_at(session: &Session, url: &str) -> Result<Bytes> {
    let place = ObjectAddress::parse(url, session.endpoint_of("S3")).ok_or_else(|| {
        Error::bad_input(format!("{url} is not the address of an object in S3"))
            .help("write it as https://<bucket>.s3.<region>.amazonaws.com/<key>")
    })?;
    let bucket = Bucket::new(session, place.bucket);
    let object = bucket.download(|get| get.key(&place.key).set_version_id(place.version.clone())).await;
    Ok(object.map_err(|error| error.during(format!("cannot read {url}")))?.0)
}

#[derive(Debug, PartialEq)]
struct ObjectAddress {
    bucket: String,
    key: String,
    version: Option<String>,
}

impl ObjectAddress {
    fn parse(text: &str, endpoint: Option<&str>) -> Option<Self> {
        if let Some(path) = text.strip_prefix("s3://") {
            let (bucket, key) = path.split_once('/')?;
            return Self::new(bucket, key, None);
        }
        let url = Url::parse(text).ok()?;
        let is_endpoint =
            endpoint.and_then(|endpoint| Url::parse(endpoint).ok()).is_some_and(|e| e.host() == url.host());
        let in_host = if is_endpoint { String::new() } else { bucket_in_host(url.host_str()?)? };
        // S3 reads a plus sign in a path as a space.
        let path = url.path().strip_prefix('/')?.replace('+', " ");
        let path = percent_decode_str(&path).decode_utf8().ok()?;
        let (bucket, key) = if in_host.is_empty() { path.split_once('/')? } else { (in_host.as_str(), &*path) };
        Self::new(bucket, key, url.query_pairs().find(|(name, _)| name == "versionId").map(|(_, id)| id.into_owned()))
    }

    fn new(bucket: &str, key: &str, version: Option<String>) -> Option<Self> {
        (!bucket.is_empty() && !key.is_empty()).then(|| Self { bucket: bucket.into(), key: key.into(), version })
    }
}

/// What comes before the last `s3` or `s3-…` label: nothing, in a path-style address.
fn bucket_in_host(host: &str) -> Option<String> {
    let labels: Vec<&str> = host.split('.').collect();
    let service = labels.iter().rposition(|label| *label == "s3" || label.starts_with("s3-"))?;
    Some(labels.get(..service)?.join("."))
}

/// `model` names the parent, for the types that are listed under one.
pub async fn list_resources(
    session: &Session,
    type_name: &TypeName,
    model: Option<&Json>,
) -> Result<Vec<(Identifier, Json)>> {
    let listed = paginate(|token| async move {
        let page = session.cloud_control().call(Urgency::default(), |client| {
            let request = client.list_resources().type_name(type_name.as_str());
            request.set_resource_model(model.map(Json::to_string)).set_next_token(token.clone()).send()
        });
        page.await.map(|page| (page.resource_descriptions.unwrap_or_default(), page.next_token))
    });
    let listed =
        listed.await.map_err(|error| error.during(format!("cannot list the resources of type {type_name}")))?;
    let resources = listed.into_iter().filter_map(|resource| {
        let properties = resource.properties.and_then(|text| serde_json::from_str(&text).ok());
        Some((Identifier::new(resource.identifier?), properties.unwrap_or_else(|| json!({}))))
    });
    Ok(resources.collect())
}

/// True only if Cloud Control says that there is no such resource.
pub async fn is_missing(session: &Session, type_name: &TypeName, identifier: &Identifier) -> bool {
    let read = session.cloud_control().call(Urgency::default(), |client| {
        client.get_resource().type_name(type_name.as_str()).identifier(identifier.as_str()).send()
    });
    read.await.is_err_and(|error| error.is("ResourceNotFoundException"))
}
