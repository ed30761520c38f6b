//! The types whose create handlers do their work at once and then mostly sleep, so that a reader
//! can use the resource as soon as it can be read.
//!
//! A type belongs here only if its service makes it in one step, with no state such as "pending".
//! A database, a NAT gateway, an instance or a table can be read long before it works.

/// With each type, the lists that the handler fills by further calls. A read must show them in full.
pub const USABLE_WHEN_READABLE: &[(&str, &[&str])] = &[
    // CloudFormation starts the readers of these two early as well.
    ("EC2::InternetGateway", &[]),
    ("EC2::RouteTable", &[]),
    ("Events::Rule", &["Targets"]),
    ("IAM::InstanceProfile", &["Roles"]),
    ("IAM::ManagedPolicy", &["Groups", "Roles", "Users"]),
    ("IAM::Role", &["ManagedPolicyArns", "Policies"]),
    ("Logs::LogGroup", &[]),
    ("SNS::Topic", &["Subscription"]),
    ("SQS::Queue", &[]),
];
