//! Random templates, and random edits of them.

use std::cell::Cell;
use std::rc::Rc;

use fastrand::Rng;
use serde_json::json;

use crate::engine::Job;
use crate::engine::tests::templates::*;
use crate::engine::tests::world::deployment;
use crate::value::Json;

pub const SECRET_NAME: &str = "shared";
const ASSOCIATION: &str = "AWS::EC2::SubnetRouteTableAssociation";
const INTERFACE: &str = "AWS::EC2::NetworkInterface";

/// A resource reads only those before it, in its own stack or an earlier one.
#[derive(Clone, Debug)]
pub struct Design {
    stacks: &'static [&'static str],
    items: Vec<Item>,
    /// Shared by every version of the design, so that no id ever means two things.
    numbered: Rc<Cell<u32>>,
}

#[derive(Clone, Debug)]
struct Item {
    id: u32,
    /// Part of any fixed name. It stays when the logical id changes.
    name: u32,
    stack: usize,
    kind: Kind,
    /// Changing it replaces the resource.
    version: u8,
    /// Changing it updates the resource.
    note: u8,
    reads: Vec<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Vpc,
    Subnet,
    /// Keeps its block when it is replaced.
    ZonedSubnet,
    Interface,
    Group,
    Association,
    Topic,
    Parameter,
    SecretParameter,
    Queue,
    Logs,
    Role,
    Policy,
}

const KINDS: [Kind; 13] = {
    use Kind::*;
    [
        Vpc,
        Subnet,
        ZonedSubnet,
        Interface,
        Group,
        Association,
        Topic,
        Parameter,
        SecretParameter,
        Queue,
        Logs,
        Role,
        Policy,
    ]
};

impl Design {
    pub fn new(stacks: &'static [&'static str]) -> Self {
        Self { stacks, items: Vec::new(), numbered: Rc::default() }
    }

    pub fn edit(&mut self, rng: &mut Rng) {
        let reads =
            |rng: &mut Rng, before: &[Item]| before.iter().filter(|_| rng.u8(..3) == 0).map(|item| item.id).collect();
        self.numbered.update(|number| number + 1);
        // Left to chance, a child would seldom meet its parent.
        let child = self.items.last().and_then(|last| last.kind.child()).filter(|_| rng.bool());
        let (id, kind) = (self.numbered.get(), child.unwrap_or(KINDS[rng.usize(..KINDS.len())]));
        if self.items.len() < 3 || (self.items.len() < 9 && rng.u8(..4) == 0) {
            let mut reads: Vec<u32> = reads(rng, &self.items);
            reads.extend(child.and(self.items.last()).map(|parent| parent.id));
            self.items.push(Item {
                id,
                name: id,
                stack: id as usize % self.stacks.len(),
                kind,
                version: 0,
                note: 0,
                reads,
            });
            return;
        }
        let index = rng.usize(..self.items.len());
        match rng.u8(..9) {
            0 => drop(self.items.remove(index)),
            1 => self.items[index].kind = kind,
            2 => self.items[index].id = id,
            3 => self.items[index].reads = reads(rng, &self.items[..index]),
            4 => {
                // To the end, reading what used to read it.
                let item = self.items.remove(index);
                self.items.push(Item { reads: reads(rng, &self.items), ..item });
            }
            5 | 6 => self.items[index].note = rng.u8(..4),
            _ => self.items[index].version = rng.u8(..3),
        }
    }

    /// Each stack's name and template.
    pub fn templates(&self) -> Vec<(&'static str, Json)> {
        let mut templates = vec![template(json!({})); self.stacks.len()];
        for (index, item) in self.items.iter().enumerate() {
            let can_be_read = |source: &&Item| item.reads.contains(&source.id) && source.stack <= item.stack;
            let sources: Vec<&Item> = self.items[..index].iter().filter(can_be_read).collect();
            templates[item.stack]["Resources"][item.logical_id()] = item.resource(&sources);
            for source in sources.iter().filter(|source| source.stack != item.stack) {
                let export = json!({"Value": source.value(), "Export": {"Name": source.logical_id()}});
                templates[source.stack]["Outputs"][source.logical_id()] = export;
            }
        }
        self.stacks.iter().copied().zip(templates).collect()
    }

    pub fn deploy(&self, flags: &[&str]) -> Job {
        let templates = self.templates();
        Job::Deploy(deployment(&Vec::from_iter(templates.iter().map(|(name, template)| (*name, template))), flags))
    }

    /// What the account should hold.
    pub fn types(&self) -> Vec<String> {
        let templates = self.templates();
        let declared = templates.iter().flat_map(|(_, template)| template["Resources"].as_object().unwrap().values());
        let declared = declared.map(|resource| resource["Type"].as_str().unwrap());
        let mut types: Vec<String> = declared.map(|name| name.replace("AWS::IAM::Policy", ROLE_POLICY)).collect();
        types.sort();
        types
    }

    /// Whether an old resource, made from `properties`, is deleted before its readers have moved on.
    pub fn is_deleted_first(type_name: &str, properties: &Json) -> bool {
        let is_zoned = properties.get("AvailabilityZone").is_some();
        [ASSOCIATION, INTERFACE, ROLE, ROLE_POLICY].contains(&type_name) || type_name == SUBNET && is_zoned
    }
}

impl Kind {
    fn child(self) -> Option<Self> {
        match self {
            Self::ZonedSubnet => Some(Self::Interface),
            Self::Role => Some(Self::Policy),
            _ => None,
        }
    }
}

impl Item {
    fn logical_id(&self) -> String {
        format!("R{}", self.id)
    }

    /// What its readers read.
    fn value(&self) -> Json {
        match self.kind {
            Kind::Parameter | Kind::SecretParameter => json!({"Fn::GetAtt": [self.logical_id(), "Value"]}),
            Kind::Queue => json!({"Fn::GetAtt": [self.logical_id(), "Arn"]}),
            _ => json!({"Ref": self.logical_id()}),
        }
    }

    fn resource(&self, sources: &[&Item]) -> Json {
        let Self { name, version, note, .. } = self;
        let is_near = |source: &&&Item| source.stack == self.stack;
        let read = |source: &&Item| {
            if is_near(&source) { source.value() } else { json!({"Fn::ImportValue": source.logical_id()}) }
        };
        let one_of =
            |kind, otherwise: &str| sources.iter().find(|source| source.kind == kind).map_or(json!(otherwise), read);
        let last = sources.last().map_or(json!("none"), read);
        let tags =
            json!([{"Key": "note", "Value": note}, {"Key": "reads", "Value": last}, {"Key": "owner", "Value": "us"}]);
        let fixed = format!("{:?}-{name}-{version}", self.kind);
        let mut declared = match self.kind {
            Kind::Vpc => resource(VPC, json!({"CidrBlock": format!("10.{version}.0.0/16"), "Tags": tags})),
            Kind::Subnet => resource(
                SUBNET,
                json!({"VpcId": one_of(Kind::Vpc, "vpc-0"), "CidrBlock": format!("10.1{version}{}.{}.0/24", self.stack, self.id), "Tags": tags}),
            ),
            Kind::ZonedSubnet => {
                let (block, zone) = (format!("10.20{}.{name}.0/24", self.stack), format!("zone-{version}"));
                let vpc = one_of(Kind::Vpc, "vpc-0");
                resource(SUBNET, json!({"VpcId": vpc, "CidrBlock": block, "AvailabilityZone": zone, "Tags": tags}))
            }
            Kind::Interface => {
                resource(INTERFACE, json!({"SubnetId": one_of(Kind::ZonedSubnet, "subnet-0"), "Tags": tags}))
            }
            Kind::Group => {
                resource(GROUP, json!({"VpcId": one_of(Kind::Vpc, "vpc-0"), "GroupDescription": fixed, "Tags": tags}))
            }
            Kind::Association => {
                let table = one_of(Kind::Topic, &format!("rtb-{version}"));
                resource(ASSOCIATION, json!({"SubnetId": format!("subnet-{name}"), "RouteTableId": table}))
            }
            Kind::Topic if *version == 0 => resource(TOPIC, json!({"Tags": tags})),
            Kind::Topic => resource(TOPIC, json!({"TopicName": fixed, "DisplayName": "news", "Tags": tags})),
            Kind::Parameter => with(parameter(last), "/Properties/Description", json!(note)),
            Kind::SecretParameter => with(
                parameter(json!(format!("{{{{resolve:secretsmanager:{SECRET_NAME}}}}}"))),
                "/Properties/Description",
                json!(note),
            ),
            Kind::Queue => resource(
                QUEUE,
                json!({"FifoQueue": version % 2 == 1, "DelaySeconds": note, "VisibilityTimeout": 60, "Tags": tags}),
            ),
            Kind::Logs => resource(LOGS, json!({"LogGroupName": fixed, "Tags": tags})),
            Kind::Role => {
                with(role(&format!("name-{name}"), &format!("/v{version}/")), "/Properties/Description", json!(note))
            }
            Kind::Policy => policy(&fixed, json!([one_of(Kind::Role, "outsider")])),
        };
        declared["DependsOn"] = sources.iter().filter(is_near).map(|source| source.logical_id()).collect();
        declared
    }
}
