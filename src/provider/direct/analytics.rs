//! The parts of an `AWS::KinesisAnalyticsV2::Application` that are types of their own.
//!
//! Every change names the application's version, so a call that is repeated is refused, and so is
//! one that lost a race with a sibling. Either way the application is read again.

use async_trait::async_trait;
use serde_json::json;

use super::{Created, DirectProvider, Job, required, text};
use crate::aws::{CallError, Service, wait_for};
use crate::names::Identifier;
use crate::provider::{Cause, Failure};
use crate::value::Json;

const NOT_FOUND: &str = "ResourceNotFoundException";
const OUTDATED: &str = "ConcurrentModificationException";
const BUSY_STATES: [&str; 7] =
    ["STARTING", "STOPPING", "UPDATING", "AUTOSCALING", "FORCE_STOPPING", "ROLLING_BACK", "MAINTENANCE"];
const LONGEST_NAME: usize = 32;

pub const OUTPUT: Part = Part {
    noun: "Output",
    id_field: "OutputId",
    name_field: "Name",
    described_at: "/ApplicationConfigurationDescription/SqlApplicationConfigurationDescription/OutputDescriptions",
    updated_at: &["ApplicationConfigurationUpdate", "SqlApplicationConfigurationUpdate", "OutputUpdates"],
    permissions: &[
        "kinesisanalytics:AddApplicationOutput",
        "kinesisanalytics:DeleteApplicationOutput",
        "kinesisanalytics:DescribeApplication",
        "kinesisanalytics:UpdateApplication",
    ],
};

pub const REFERENCE_DATA: Part = Part {
    noun: "ReferenceDataSource",
    id_field: "ReferenceId",
    name_field: "TableName",
    described_at: "/ApplicationConfigurationDescription/SqlApplicationConfigurationDescription/ReferenceDataSourceDescriptions",
    updated_at: &["ApplicationConfigurationUpdate", "SqlApplicationConfigurationUpdate", "ReferenceDataSourceUpdates"],
    permissions: &[
        "kinesisanalytics:AddApplicationReferenceDataSource",
        "kinesisanalytics:DeleteApplicationReferenceDataSource",
        "kinesisanalytics:DescribeApplication",
        "kinesisanalytics:UpdateApplication",
    ],
};

pub const LOGGING_OPTION: Part = Part {
    noun: "CloudWatchLoggingOption",
    id_field: "CloudWatchLoggingOptionId",
    name_field: "LogStreamARN",
    described_at: "/CloudWatchLoggingOptionDescriptions",
    updated_at: &["CloudWatchLoggingOptionUpdates"],
    permissions: &[
        "kinesisanalytics:AddApplicationCloudWatchLoggingOption",
        "kinesisanalytics:DeleteApplicationCloudWatchLoggingOption",
        "kinesisanalytics:DescribeApplication",
        "kinesisanalytics:UpdateApplication",
    ],
};

pub struct Part {
    /// The property that holds the part, and the end of `AddApplication…` and `DeleteApplication…`.
    noun: &'static str,
    id_field: &'static str,
    /// What tells a new part from its siblings.
    name_field: &'static str,
    described_at: &'static str,
    updated_at: &'static [&'static str],
    permissions: &'static [&'static str],
}

struct Application<'a> {
    job: &'a Job<'a>,
    name: String,
}

impl<'a> Application<'a> {
    fn of(job: &'a Job<'a>, properties: &Json) -> Result<Self, Failure> {
        Ok(Self { job, name: required(properties, "/ApplicationName")? })
    }

    async fn call(&self, action: &str, mut body: Json) -> Result<Json, CallError> {
        body["ApplicationName"] = self.name.as_str().into();
        self.job.session.call_json(Service::KinesisAnalyticsV2, action, &body).await
    }

    /// Its description, once no other change is under way.
    async fn settled(&self) -> Result<Json, CallError> {
        wait_for(|| async {
            let detail = self.call("DescribeApplication", json!({})).await?.get("ApplicationDetail").cloned();
            let is_busy =
                |detail: &Json| text(detail, "/ApplicationStatus").is_some_and(|s| BUSY_STATES.contains(&&*s));
            Ok(Some(detail.unwrap_or_default()).filter(|detail| !is_busy(detail)))
        })
        .await
    }

    /// False if the application is no longer at the version that `detail` describes.
    async fn change(&self, detail: &Json, action: &str, mut body: Json) -> Result<bool, Failure> {
        body["CurrentApplicationVersionId"] = detail.get("ApplicationVersionId").cloned().unwrap_or_default();
        match self.call(action, body).await {
            Ok(_) => Ok(true),
            Err(error) if error.is(OUTDATED) => Ok(false),
            Err(error) if error.is("ResourceInUseException") && !error.may_have_run => {
                Err(Failure::new(Cause::Conflict, error.to_string()))
            }
            Err(error) => Err(self.job.failed(&error)),
        }
    }

    /// Sends a change to the part with this id, and waits for it. False if there is no such part.
    async fn change_part(&self, part: &Part, id: &str, action: &str, body: &Json) -> Result<bool, Failure> {
        let was_there = wait_for(|| async {
            let detail = match self.settled().await {
                Err(error) if error.is(NOT_FOUND) => return Ok(Some(false)),
                detail => detail.map_err(|error| self.job.unread(&error))?,
            };
            if part.find(&detail, part.id_field, id).is_none() {
                return Ok(Some(false));
            }
            self.change(&detail, action, body.clone()).await.map(|is_done| is_done.then_some(true))
        });
        let was_there = was_there.await?;
        if was_there {
            self.settled().await.map_err(|error| Failure::in_doubt(&error))?;
        }
        Ok(was_there)
    }
}

impl Part {
    /// The id of the part whose `field` is `value`.
    fn find(&self, detail: &Json, field: &str, value: &str) -> Option<String> {
        let parts = detail.pointer(self.described_at)?.as_array()?;
        let found = parts.iter().find(|part| part.get(field).is_some_and(|found| found == value))?;
        found.get(self.id_field)?.as_str().map(str::to_owned)
    }

    /// The service needs a name where a template does not.
    fn declared(&self, job: &Job<'_>, properties: &Json) -> serde_json::Map<String, Json> {
        let mut part = properties.get(self.noun).and_then(Json::as_object).cloned().unwrap_or_default();
        let logical_id = job.request.address.logical_id();
        part.entry(self.name_field).or_insert_with(|| format!("{logical_id:.LONGEST_NAME$}").into());
        part
    }
}

/// An id is unique only within its application.
fn identifier(application: &Application<'_>, id: &str) -> Identifier {
    Identifier::new(format!("{}|{id}", application.name))
}

fn id_in<'j>(job: &'j Job<'_>) -> Result<&'j str, Failure> {
    Ok(job.identifier()?.rsplit('|').next().unwrap_or_default())
}

/// `UpdateApplication` takes the same fields with `Update` after each name, except inside a schema.
fn as_update(fields: &serde_json::Map<String, Json>) -> Json {
    let renamed = fields.iter().map(|(name, value)| match value {
        Json::Object(inner) if !name.ends_with("Schema") => (format!("{name}Update"), as_update(inner)),
        _ => (format!("{name}Update"), value.clone()),
    });
    Json::Object(renamed.collect())
}

#[async_trait]
impl DirectProvider for Part {
    fn create_only(&self) -> &[&'static str] {
        &["ApplicationName"]
    }

    fn permissions(&self) -> &[&'static str] {
        self.permissions
    }

    async fn create(&self, job: &Job<'_>, properties: &Json) -> Result<Created, Failure> {
        let (application, part) = (Application::of(job, properties)?, Json::Object(self.declared(job, properties)));
        let name = required(&part, &format!("/{}", self.name_field))?;
        let mut detail = application.settled().await.map_err(|error| job.unread(&error))?;
        // A part carries no mark of its owner. It is ours only if we may have added it.
        if let Some(id) = self.find(&detail, self.name_field, &name).filter(|_| !job.request.resumed) {
            let taken = Failure::new(Cause::AlreadyExists, format!("{name} already exists in {}", application.name));
            return Err(Failure { identifier: Some(identifier(&application, &id)), ..taken });
        }
        let mut was_added = false;
        loop {
            match self.find(&detail, self.name_field, &name) {
                Some(id) => return Ok(identifier(&application, &id).into()),
                None if was_added => {
                    return Err(Failure::rejected(format!("{} rolled the change back", application.name)));
                }
                None => {}
            }
            let (action, version) =
                (format!("AddApplication{}", self.noun), detail.get("ApplicationVersionId").cloned());
            was_added = application.change(&detail, &action, json!({self.noun: part})).await?;
            let has_moved = |detail: &Json| detail.get("ApplicationVersionId") != version.as_ref();
            let moved = wait_for(|| async { application.settled().await.map(|detail| Some(detail).filter(has_moved)) });
            detail = moved.await.map_err(|error| Failure::in_doubt(&error))?;
        }
    }

    async fn update(&self, job: &Job<'_>, _: &Json, after: &Json) -> Result<(), Failure> {
        let (application, id) = (Application::of(job, after)?, id_in(job)?);
        let mut update = as_update(&self.declared(job, after));
        update[self.id_field] = id.into();
        let body = self.updated_at.iter().rev().fold(json!([update]), |inner, field| json!({*field: inner}));
        if application.change_part(self, id, "UpdateApplication", &body).await? {
            Ok(())
        } else {
            Err(Failure::new(Cause::NotFound, format!("{} has no {} {id}", application.name, self.noun)))
        }
    }

    async fn delete(&self, job: &Job<'_>, properties: &Json) -> Result<(), Failure> {
        let (application, id) = (Application::of(job, properties)?, id_in(job)?);
        let action = format!("DeleteApplication{}", self.noun);
        application.change_part(self, id, &action, &json!({self.id_field: id})).await.map(drop)
    }
}
