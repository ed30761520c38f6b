//! The outputs, reference data and logging options of a Kinesis Data Analytics application.

use serde_json::{Value as Json, json};

use super::existing;
use crate::local::wire::{Answer, Call, Refusal};
use crate::local::world::{Change, Key, Resource};
use crate::local::{Context, generate};

const NOT_FOUND: &str = "ResourceNotFoundException";

struct Kind {
    noun: &'static str,
    id_field: &'static str,
    required: &'static [&'static str],
    updates: &'static str,
}

const KINDS: [Kind; 3] = [
    Kind {
        noun: "Output",
        id_field: "OutputId",
        required: &["Name", "DestinationSchema"],
        updates: "/ApplicationConfigurationUpdate/SqlApplicationConfigurationUpdate/OutputUpdates",
    },
    Kind {
        noun: "ReferenceDataSource",
        id_field: "ReferenceId",
        required: &["TableName", "ReferenceSchema"],
        updates: "/ApplicationConfigurationUpdate/SqlApplicationConfigurationUpdate/ReferenceDataSourceUpdates",
    },
    Kind {
        noun: "CloudWatchLoggingOption",
        id_field: "CloudWatchLoggingOptionId",
        required: &["LogStreamARN"],
        updates: "/CloudWatchLoggingOptionUpdates",
    },
];

/// None if the call is to another service.
pub fn answer(context: &mut Context<'_>, call: &Call) -> Option<Answer> {
    (call.service == "kinesisanalytics").then(|| carry_out(context, call))
}

fn carry_out(context: &mut Context<'_>, call: &Call) -> Answer {
    let application = call.required("ApplicationName")?;
    let detail = describe(context, application);
    if call.action == "DescribeApplication" {
        return Ok(json!({ "ApplicationDetail": detail }));
    }
    if call.body["CurrentApplicationVersionId"] != detail["ApplicationVersionId"] {
        return Err(Refusal::new("ConcurrentModificationException", "The application's version has changed."));
    }
    let kind = |verb| KINDS.iter().find(|kind| call.action.strip_prefix(verb) == Some(kind.noun));
    if let Some(kind) = kind("AddApplication") {
        kind.add(context, application, &call.body[kind.noun])?;
    } else if let Some(kind) = kind("DeleteApplication") {
        let part = kind.part(context, application, &call.body)?;
        context.world.commit(Change::Remove(part.key));
    } else if call.action == "UpdateApplication" {
        for kind in &KINDS {
            for update in call.body.pointer(kind.updates).and_then(Json::as_array).into_iter().flatten() {
                let mut part = kind.part(context, application, update)?;
                part.model = without_update_suffixes(update);
                context.world.put(part);
            }
        }
    } else {
        return Err(Refusal::not_simulated(call));
    }
    Ok(json!({}))
}

/// The version follows from the parts, so nothing is left to keep once they are gone.
fn describe(context: &Context<'_>, application: &str) -> Json {
    let prefix = format!("{application}|");
    let [outputs, references, logging] = KINDS.each_ref().map(|kind| {
        let parts = context.world.resources_of(context.region, &kind.type_name());
        let parts = parts.filter(|part| part.key.identifier.as_str().starts_with(&prefix));
        parts.map(|part| part.model.clone()).collect::<Json>()
    });
    let version = u32::from_str_radix(&generate::digest(&format!("{outputs}{references}{logging}"), 7), 16);
    let sql = json!({ "OutputDescriptions": outputs, "ReferenceDataSourceDescriptions": references });
    json!({
        "ApplicationName": application,
        "ApplicationStatus": "READY",
        "ApplicationVersionId": version.unwrap_or_default(),
        "ApplicationConfigurationDescription": { "SqlApplicationConfigurationDescription": sql },
        "CloudWatchLoggingOptionDescriptions": logging,
    })
}

impl Kind {
    fn type_name(&self) -> String {
        format!("AWS::KinesisAnalyticsV2::Application{}", self.noun)
    }

    fn add(&self, context: &mut Context<'_>, application: &str, part: &Json) -> Result<(), Refusal> {
        if let Some(field) = self.required.iter().find(|field| part.get(field).is_none()) {
            return Err(Refusal::invalid(format!("Value at '{field}' must not be null")));
        }
        let id = format!("{}.1", context.world.count(format!("parts of {application}")));
        let mut model = part.clone();
        model[self.id_field] = id.as_str().into();
        let key = Key::new(context.region, &self.type_name(), &format!("{application}|{id}"));
        context.world.put(Resource::new(key, model));
        Ok(())
    }

    fn part(&self, context: &Context<'_>, application: &str, naming: &Json) -> Result<Resource, Refusal> {
        let id = naming[self.id_field].as_str().unwrap_or_default();
        Ok(Resource::clone(&*existing(context, &self.type_name(), &format!("{application}|{id}"), NOT_FOUND)?))
    }
}

fn without_update_suffixes(update: &Json) -> Json {
    let Some(fields) = update.as_object() else { return update.clone() };
    fields.iter().map(|(name, value)| (name.trim_end_matches("Update"), without_update_suffixes(value))).collect()
}
