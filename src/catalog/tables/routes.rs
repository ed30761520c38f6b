//! Ways to deploy common types that Cloud Control cannot provision.

use crate::catalog::expansion::{Expansion, Item, Target};

/// Each is a list of attachments, and expands to resources of a type that is one attachment.
pub const EXPANSIONS: &[(&str, Expansion)] = &[
    (
        "IAM::Policy",
        Expansion {
            lists: &["Roles", "Users", "Groups"],
            targets: &[
                one("AWS::IAM::RolePolicy", "RoleName", ""),
                one("AWS::IAM::UserPolicy", "UserName", "user:"),
                one("AWS::IAM::GroupPolicy", "GroupName", "group:"),
            ],
            shared: &["PolicyName", "PolicyDocument"],
            reference: Some("PolicyName"),
        },
    ),
    (
        "Route53::RecordSetGroup",
        Expansion {
            lists: &["RecordSets"],
            targets: &[Target {
                type_name: "AWS::Route53::RecordSet",
                item: Item::Properties { key: &["Name", "Type", "SetIdentifier"] },
            }],
            shared: &["HostedZoneId", "HostedZoneName", "Comment"],
            reference: None,
        },
    ),
    (
        "SNS::TopicPolicy",
        Expansion {
            lists: &["Topics"],
            targets: &[one("AWS::SNS::TopicInlinePolicy", "TopicArn", "")],
            shared: &["PolicyDocument"],
            reference: None,
        },
    ),
    (
        "SQS::QueuePolicy",
        Expansion {
            lists: &["Queues"],
            targets: &[one("AWS::SQS::QueueInlinePolicy", "Queue", "")],
            shared: &["PolicyDocument"],
            reference: None,
        },
    ),
];

const fn one(type_name: &'static str, name: &'static str, key_prefix: &'static str) -> Target {
    Target { type_name, item: Item::Property { name, key_prefix } }
}
