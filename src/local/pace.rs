//! AWS's own pace, in seconds, for `CLOUDLANE_LOCAL_PACE`. `docs/performance.md` gives the sources.
//!
//! A Cloud Control handler does its work in the first second or two, and sleeps for the rest.

use std::time::Duration;

use serde_json::Value as Json;

use super::world::{HandlerFailure, Verb};
use super::{Context, facts};
use crate::names::TypeName;

/// One call that changes something, sent straight to its service.
pub const DIRECT_WRITE: f64 = 1.0;
pub const TABLE_ACTIVE: f64 = 10.0;
pub const CODE_SWAP: f64 = 3.0;
const IAM_SPREAD: f64 = 8.0;

#[derive(Clone, Copy)]
struct Handlers {
    /// An update takes as long.
    create: u16,
    delete: u16,
    /// When a create shows its identifier, and a read finds the resource.
    readable: u16,
}

const fn takes(create: u16, delete: u16, readable: u16) -> Handlers {
    Handlers { create, delete, readable }
}

const USUAL: Handlers = takes(2, 2, 1);
const HANDLERS: &[(&str, Handlers)] = &[
    ("CloudFront::Distribution", takes(240, 240, 1)),
    ("DynamoDB::Table", takes(20, 12, 1)),
    ("EC2::EIP", takes(17, 2, 1)),
    ("EC2::Instance", takes(13, 45, 3)),
    ("EC2::InternetGateway", takes(17, 2, 2)),
    ("EC2::NatGateway", takes(100, 45, 1)),
    ("EC2::RouteTable", takes(12, 2, 2)),
    ("EC2::SecurityGroup", takes(10, 2, 3)),
    ("EC2::Subnet", takes(5, 2, 1)),
    ("EC2::VPC", takes(14, 2, 2)),
    ("Events::Rule", takes(62, 32, 1)),
    ("IAM::InstanceProfile", takes(131, 2, 2)),
    ("IAM::ManagedPolicy", takes(17, 2, 1)),
    ("IAM::Role", takes(17, 10, 1)),
    ("IAM::RolePolicy", takes(17, 2, 1)),
    ("KMS::Key", takes(15, 2, 1)),
    ("Lambda::EventSourceMapping", takes(12, 12, 1)),
    ("Lambda::Function", takes(8, 4, 1)),
    ("Logs::LogGroup", takes(10, 2, 1)),
    ("RDS::DBInstance", takes(420, 240, 1)),
    ("S3::Bucket", takes(16, 2, 1)),
    ("SNS::Topic", takes(10, 45, 1)),
    ("SNS::TopicInlinePolicy", takes(30, 30, 1)),
    ("SQS::Queue", takes(32, 31, 1)),
];

/// The type, its property, the type that this names, and the service's words while that is too new.
const TOO_NEW: [(&str, &str, &str, &str); 3] = [
    (
        "AWS::Lambda::Function",
        "Role",
        "AWS::IAM::Role",
        "The role defined for the function cannot be assumed by Lambda.",
    ),
    (
        "AWS::Events::Rule",
        "RoleArn",
        "AWS::IAM::Role",
        "Provided role cannot be assumed by principal 'events.amazonaws.com'.",
    ),
    ("AWS::EC2::Instance", "IamInstanceProfile", "AWS::IAM::InstanceProfile", "Invalid IAM Instance Profile name"),
];

/// The share of AWS's time that everything takes.
#[derive(Clone, Copy, Debug)]
pub struct Pace(pub f64);

impl Pace {
    pub fn time(self, seconds: f64) -> Duration {
        Duration::try_from_secs_f64(seconds * self.0).unwrap_or_default()
    }
}

fn handlers(type_name: &TypeName) -> Handlers {
    facts::lookup(HANDLERS, type_name).unwrap_or(USUAL)
}

impl Context<'_> {
    pub fn duration(&self, verb: Verb, type_name: &TypeName, model: &Json) -> Duration {
        match (self.pace, verb) {
            (None, _) => (self.durations)(type_name, model),
            (Some(pace), Verb::Delete) => pace.time(handlers(type_name).delete.into()),
            (Some(pace), _) => pace.time(handlers(type_name).create.into()),
        }
    }

    /// The moment that lies so many of AWS's seconds ahead. Without a pace it is now.
    pub fn after(&self, seconds: f64) -> Duration {
        self.now.saturating_add(self.pace.map(|pace| pace.time(seconds)).unwrap_or_default())
    }

    /// For a create that starts now.
    pub fn readable_at(&self, type_name: &TypeName) -> Option<Duration> {
        self.pace.map(|_| self.after(handlers(type_name).readable.into()))
    }

    /// For a resource that is made now.
    pub fn ready_at(&self, type_name: &TypeName) -> Duration {
        let spreads = TOO_NEW.iter().any(|(_, _, named, _)| *named == type_name.as_str());
        if spreads && self.pace.is_some() { self.after(IAM_SPREAD) } else { Duration::ZERO }
    }

    /// How a service refuses a role or a profile that IAM has not spread yet.
    pub fn too_new(&self, type_name: &TypeName, model: &Json) -> Option<HandlerFailure> {
        let (_, property, named, message) = TOO_NEW.iter().find(|(user, ..)| *user == type_name.as_str())?;
        let name = model.get(property)?.as_str()?.rsplit('/').next()?;
        let mut all = self.world.resources_of(self.region, named);
        let is_new = all.any(|found| found.key.identifier.as_str() == name && found.ready_at > self.now);
        is_new.then(|| HandlerFailure::new("InvalidRequest", *message))
    }
}
