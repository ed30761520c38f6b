//! New code for an `AWS::Lambda::Function` whose settings stay as they are.

use std::io::{Cursor, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::Method;
use serde::{Deserialize, Serialize};
use serde_json::json;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::api::{Api, Called, until};
use super::resource::{Uncovered, strictly};
use crate::aws::{Call, CallError, Fault, Service};
use crate::value::Json;

pub const TYPE_NAME: &str = "AWS::Lambda::Function";
pub const PERMISSIONS: &[&str] = &["lambda:GetFunction", "lambda:UpdateFunctionCode"];

/// With one of these, the handler does more after new code than wait for it.
const NEED_THE_HANDLER: [&str; 2] = ["CapacityProviderConfig", "PublishToLatestPublished"];
/// Only the handler has this module, which it adds to inline code.
const RESPONSE_MODULES: [&str; 2] = ["cfn-response", "cfnresponse"];

/// The rest of the function's properties are not sent, so they need not be known.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Function {
    code: Code,
    runtime: Option<String>,
    architectures: Option<Vec<String>>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
struct Code {
    image_uri: Option<String>,
    s3_bucket: Option<String>,
    s3_key: Option<String>,
    s3_object_version: Option<String>,
    /// Source text in a template, and an archive in the call.
    zip_file: Option<String>,
}

pub struct NewCode {
    request: Json,
}

impl NewCode {
    pub fn parse(properties: &Json) -> Result<Self, Uncovered> {
        let uncovered = |pointer: &str, reason: &str| Uncovered {
            pointer: pointer.to_owned(),
            is_unknown_property: false,
            reason: reason.to_owned(),
        };
        if let Some(name) = NEED_THE_HANDLER.into_iter().find(|name| properties.get(name).is_some()) {
            return Err(uncovered("", &format!("the direct calls do not cover {name}")));
        }
        let Function { mut code, runtime, architectures } = strictly(properties)?;
        if let Some(source) = &code.zip_file {
            if RESPONSE_MODULES.iter().any(|module| source.contains(module)) {
                return Err(uncovered("", "its inline code needs the module cfn-response"));
            }
            let file = match runtime.unwrap_or_default() {
                runtime if runtime.starts_with("nodejs") => "index.js",
                runtime if runtime.starts_with("python") => "index.py",
                _ => {
                    return Err(uncovered(
                        "/Runtime",
                        "the direct calls cover inline code only for Node.js and Python",
                    ));
                }
            };
            let archive = zipped(file, source).map_err(|_| uncovered("", "its inline code cannot be zipped"))?;
            code.zip_file = Some(STANDARD.encode(archive));
        }
        let mut request = json!(code);
        if let Json::Object(members) = &mut request {
            members.insert("Architectures".to_owned(), json!(architectures));
            members.retain(|_, member| !member.is_null());
        }
        Ok(Self { request })
    }

    /// Ends when the new code is the one that runs.
    pub async fn send(&self, api: &Api, name: &str) -> Called<()> {
        let update = Call::rest(Service::Lambda, Method::PUT, &["2015-03-31", "functions", name, "code"]);
        api.send(update.body(&self.request)).await?;
        until(|| async {
            let function = describe(api, name).await?;
            let text = |field: &str| function.get("Configuration")?.get(field)?.as_str();
            match text("LastUpdateStatus") {
                Some("InProgress") => Ok(false),
                Some("Failed") => {
                    let reason = text("LastUpdateStatusReason").unwrap_or("no reason was given");
                    Err(CallError::new(Fault::Refused, format!("Lambda did not take the new code: {reason}")))
                }
                _ => Ok(true),
            }
        })
        .await
    }
}

pub async fn describe(api: &Api, name: &str) -> Called<Json> {
    api.send(Call::rest(Service::Lambda, Method::GET, &["2015-03-31", "functions", name])).await
}

fn zipped(file: &str, source: &str) -> zip::result::ZipResult<Vec<u8>> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file(file, SimpleFileOptions::default().unix_permissions(0o644))?;
    archive.write_all(source.as_bytes())?;
    Ok(archive.finish()?.into_inner())
}
