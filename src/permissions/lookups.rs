//! What it takes to read the values that a template asks the account for.

use std::collections::BTreeMap;

use super::{EVERYTHING, Needs, Policy, Setting, StateBucket};
use crate::assets::fill_placeholders;
use crate::catalog;
use crate::error::{Diagnostic, Result};
use crate::names::{Environment, TypeName};
use crate::source::StackSource;
use crate::stack::Stack;
use crate::value::{DynamicReference, Json, Reference, Secret, Value};

/// The types that a rule may list.
const LISTED_BY_RULES: [&str; 3] = ["AWS::EC2::SecurityGroup", "AWS::EC2::Subnet", "AWS::EC2::VPC"];

pub fn allow(
    needs: &mut Needs,
    source: &StackSource,
    stack: &Stack,
    environment: &Environment,
    setting: &Setting,
) -> Result<()> {
    let policy = &mut needs.caller;
    allow_compiling(policy, stack);
    // A first plan looks for a CloudFormation stack of its name, and a new export for one of its own.
    let namesake = arn("cloudformation", &format!("stack/{}/*", stack.key.name), environment);
    policy.allow("OtherStacks", ["cloudformation:DescribeStacks"], [namesake]);
    if stack.outputs.values().any(|output| output.export.is_some()) {
        policy.allow("LookUps", ["cloudformation:ListExports"], [EVERYTHING]);
    }
    if let Some(bootstrap) = &source.bootstrap {
        allow_parameter(policy, &fill_placeholders(&bootstrap.parameter, environment), environment);
    }
    for read in stack.reads() {
        allow_read(policy, read, environment, setting)?;
    }
    let values = stack.resources.values().map(|declared| &declared.properties);
    let mut is_encrypted = false;
    for reference in values.flat_map(Value::walk).flat_map(references) {
        is_encrypted |= !matches!(reference, DynamicReference::Ssm { secure: false, .. });
        match reference {
            DynamicReference::Ssm { name, .. } => allow_parameter(policy, &name, environment),
            DynamicReference::SecretsManager { id, .. } => allow_secret(policy, &id, environment),
        }
    }
    let warning = "the policy has no kms:Decrypt, which a secret under a key of your own also needs";
    if is_encrypted && needs.warnings.iter().all(|earlier| earlier.message != warning) {
        needs.warnings.push(Diagnostic::warning(warning));
    }
    Ok(())
}

/// These look-ups leave no trace in a compiled stack, so the templates' text is what tells of them.
fn allow_compiling(policy: &mut Policy, stack: &Stack) {
    let sources = stack.origins.values().map(|origin| &origin.resource.source);
    let texts: BTreeMap<&String, &String> = sources.map(|source| (&source.name, &source.text)).collect();
    let mentions = |word: &str| texts.values().any(|text| text.contains(word));
    if mentions("GetAZs") {
        policy.allow("LookUps", ["ec2:DescribeAvailabilityZones", "ec2:DescribeSubnets"], [EVERYTHING]);
    }
    if ["::RefAll", "!RefAll", "::ValueOf", "!ValueOf"].into_iter().any(mentions) {
        let listed = LISTED_BY_RULES.into_iter().filter(|name| mentions(&format!("{name}::Id")));
        for schema in listed.filter_map(|name| catalog::bundled(&TypeName::new(name))) {
            let actions = schema.document().pointer("/handlers/list/permissions").and_then(Json::as_array);
            let actions = actions.into_iter().flatten().filter_map(Json::as_str);
            policy.allow("LookUps", actions.chain(["cloudformation:ListResources"]), [EVERYTHING]);
        }
    }
}

fn allow_read(policy: &mut Policy, read: &Reference, environment: &Environment, setting: &Setting) -> Result<()> {
    match read {
        Reference::Export(_) => policy.allow("LookUps", ["cloudformation:ListExports"], [EVERYTHING]),
        Reference::SsmParameter(name) => allow_parameter(policy, name, environment),
        Reference::Output { role: Some(role), .. } => policy.allow("OtherStacks", ["sts:AssumeRole"], [role]),
        Reference::Output { stack, role: None, .. } => {
            let theirs = Environment { account: environment.account.clone(), region: stack.region.clone() };
            let described = arn("cloudformation", &format!("stack/{stack}/*"), &theirs);
            policy.allow("OtherStacks", ["cloudformation:DescribeStacks"], [described]);
            let bucket = StateBucket::of(setting, &theirs)?;
            policy.allow("StateBucket", ["s3:ListBucket"], [&bucket.arn]);
            policy.allow("StateObjects", ["s3:GetObject"], [format!("{}*", bucket.folder)]);
        }
        Reference::Resource { .. } | Reference::StackId => {}
    }
    Ok(())
}

/// A reference whose name is not known yet could be to anything in its service.
fn references(value: &Value) -> Vec<DynamicReference> {
    let text = match value {
        Value::Secret(secret) if let Secret::Reference(text) = &**secret => text,
        Value::String(text) => text,
        _ => return Vec::new(),
    };
    let bodies = text.split(DynamicReference::OPENING).skip(1).map(|rest| match rest.split_once("}}") {
        Some((body, _)) => body.to_owned(),
        None => rest.split_once(':').map_or_else(String::new, |(service, _)| format!("{service}:{EVERYTHING}")),
    });
    let parsed =
        bodies.filter_map(|body| DynamicReference::find_all(&format!("{}{body}}}}}", DynamicReference::OPENING)).ok());
    parsed.flatten().map(|(_, reference)| reference).collect()
}

/// The name may be an ARN, and may end in a version or a label.
fn allow_parameter(policy: &mut Policy, name: &str, environment: &Environment) {
    const ARN_FIELDS: usize = 6;
    let resource = if name.starts_with("arn:") {
        name.split(':').take(ARN_FIELDS).collect::<Vec<_>>().join(":")
    } else {
        let name = name.split(':').next().unwrap_or(name).trim_start_matches('/');
        let parameter = arn("ssm", &format!("parameter/{name}"), environment);
        // Public parameters belong to no account.
        let is_public = name.starts_with("aws/");
        if is_public { parameter.replacen(environment.account.as_str(), "", 1) } else { parameter }
    };
    policy.allow("Parameters", ["ssm:GetParameter"], [resource]);
}

/// Secrets Manager ends each ARN with six characters of its own, which a reference may leave out.
fn allow_secret(policy: &mut Policy, id: &str, environment: &Environment) {
    let resources = if id.starts_with("arn:") {
        vec![id.to_owned(), format!("{id}-??????")]
    } else {
        vec![arn("secretsmanager", &format!("secret:{id}-??????"), environment)]
    };
    policy.allow("Secrets", ["secretsmanager:GetSecretValue"], resources);
}

fn arn(service: &str, resource: &str, Environment { account, region }: &Environment) -> String {
    format!("arn:{}:{service}:{region}:{account}:{resource}", region.partition().name)
}
