//! The IAM policies that planning, deploying and destroying a set of stacks takes.

mod deploy_role;
mod implicit;
mod lookups;
mod policy;
mod read_only;

use std::collections::BTreeSet;

use serde_json::json;

pub use self::deploy_role::DeployRole;
pub use self::policy::{Placeholders, Policy};
use crate::assets;
use crate::catalog::{Catalog, Handler, Route};
use crate::error::{Diagnostic, Result};
use crate::names::Environment;
use crate::provider;
use crate::source::StackSource;
use crate::stack::{self, Declaration};
use crate::store::S3Place;
use crate::template::Compiled;
use crate::value::{Json, Value};

const EVERYTHING: &str = "*";

/// Cloud Control's actions are in CloudFormation's namespace.
const CLOUD_CONTROL: [&str; 7] = [
    "cloudformation:CreateResource",
    "cloudformation:DeleteResource",
    "cloudformation:DescribeType",
    "cloudformation:GetResource",
    "cloudformation:GetResourceRequestStatus",
    "cloudformation:ListResourceRequests",
    "cloudformation:UpdateResource",
];

const MAKE_BUCKET: [&str; 7] = [
    "s3:CreateBucket",
    "s3:GetBucketVersioning",
    "s3:PutBucketPolicy",
    "s3:PutBucketPublicAccessBlock",
    "s3:PutBucketVersioning",
    "s3:PutEncryptionConfiguration",
    "s3:PutLifecycleConfiguration",
];

pub struct Setting {
    pub placeholders: Placeholders,
    /// `s3://bucket[/prefix]`, or `None` for the default bucket.
    pub state: Option<String>,
    /// The service role for Cloud Control.
    pub role_arn: Option<String>,
    pub access: Access,
    /// Also the calls of `--fast`.
    pub fast: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Access {
    #[default]
    Deploy,
    /// Enough for `plan`, `drift`, `outputs` and looking at state.
    ReadOnly,
}

pub struct Needs {
    pub caller: Policy,
    /// With a service role, what Cloud Control does as that role.
    pub role: Option<Policy>,
    pub warnings: Vec<Diagnostic>,
}

pub fn needed(stacks: &[(StackSource, Compiled)], setting: &Setting) -> Result<Needs> {
    let role = setting.role_arn.as_ref().map(|_| Policy::default());
    let mut needs = Needs { caller: Policy::default(), role, warnings: Vec::new() };
    needs.caller.allow("CloudControl", CLOUD_CONTROL, [EVERYTHING]);
    for (source, Compiled { stack, .. }) in stacks {
        let environment = stack.key.environment();
        let bucket = StateBucket::of(setting, &environment)?;
        bucket.allow_state(&mut needs.caller);
        for (actions, resources) in assets::asset_permissions(&source.all_assets(), &environment) {
            needs.caller.allow("Assets", actions, resources);
        }
        for (action, resource) in source.expansion.permissions() {
            needs.caller.allow("Transforms", [action], [resource]);
        }
        lookups::allow(&mut needs, source, stack, &environment, setting)?;
        stack.resources.values().try_for_each(|declared| match setting.access {
            Access::Deploy => needs.allow_resource(declared, &bucket, &environment),
            Access::ReadOnly => needs.allow_reading(declared),
        })?;
    }
    // With a service role, `--fast` makes no direct call.
    if setting.fast && setting.role_arn.is_none() {
        let declared = stacks.iter().flat_map(|(_, compiled)| compiled.stack.resources.values());
        let actions = declared.flat_map(|declared| provider::fast::permissions(&declared.type_name)).copied();
        needs.caller.allow("FastCalls", actions, [EVERYTHING]);
    }
    if setting.access == Access::ReadOnly {
        [&mut needs.caller].into_iter().chain(&mut needs.role).for_each(|policy| policy.retain(read_only::is_needed));
    }
    deploy_role::allow_assuming(&mut needs.caller, stacks, setting);
    needs.caller.generalise(&setting.placeholders);
    needs.caller.allow("PassServiceRole", ["iam:PassRole"], &setting.role_arn);
    needs.add_warnings();
    Ok(needs)
}

/// Cloud Control assumes a service role as CloudFormation.
pub fn trust_policy() -> Json {
    let statement = json!({"Effect": "Allow", "Principal": {"Service": "cloudformation.amazonaws.com"}, "Action": "sts:AssumeRole"});
    json!({"Version": policy::VERSION, "Statement": [statement]})
}

impl Needs {
    fn allow_resource(
        &mut self,
        declared: &Declaration,
        bucket: &StateBucket,
        environment: &Environment,
    ) -> Result<()> {
        let schema = provider::with_direct_types(Catalog::default()).get(&declared.type_name)?;
        if schema.route() == Route::CloudControl {
            let handlers = [Handler::Create, Handler::Read, Handler::Update, Handler::Delete];
            let actions = handlers.into_iter().flat_map(|handler| schema.permissions(handler));
            self.role.as_mut().unwrap_or(&mut self.caller).allow("ResourceHandlers", actions, [EVERYTHING]);
        }
        let role = self.role.as_mut().filter(|_| schema.route() == Route::CloudControl);
        implicit::allow(role.unwrap_or(&mut self.caller), &schema, &declared.properties, &environment.region);
        if declared.type_name.as_str() == provider::WAIT_HANDLE {
            bucket.allow_responses(&mut self.caller);
        }
        if let Some(policy) = &declared.update_policy {
            self.caller.allow("Rollouts", provider::rollout_permissions(policy.kind).iter().copied(), [EVERYTHING]);
        }
        let snapshot = [declared.deletion_policy, declared.update_replace_policy].contains(&stack::Policy::Snapshot);
        let direct = provider::extra_permissions(&schema, &declared.properties, snapshot);
        if schema.route() == Route::Custom {
            let handler = declared
                .properties
                .get("ServiceToken")
                .and_then(Value::as_str)
                .filter(|token| token.starts_with("arn:"));
            self.caller.allow("CustomResources", direct, [handler.unwrap_or(EVERYTHING)]);
            bucket.allow_responses(&mut self.caller);
        } else {
            self.caller.allow("DirectCalls", direct, [EVERYTHING]);
        }
        Ok(())
    }

    fn add_warnings(&mut self) {
        let policies = [("caller", Some(&self.caller)), ("role", self.role.as_ref())];
        for (owner, policy) in policies.into_iter().filter_map(|(owner, policy)| Some((owner, policy?))) {
            self.warnings.extend(policy.size_warning(owner));
            let escalating: BTreeSet<&str> = policy.unscoped_actions().filter(|action| can_escalate(action)).collect();
            if let Some(action) = escalating.first() {
                let warning =
                    format!("the {owner}'s policy allows {action} on every resource, so it can gain other permissions");
                self.warnings.push(
                    Diagnostic::warning(warning)
                        .help("narrow its iam: actions to your roles' ARNs, or require a permissions boundary"),
                );
            }
        }
    }
}

fn can_escalate(action: &str) -> bool {
    action == "iam:PassRole"
        || (action.starts_with("iam:Put") || action.starts_with("iam:Attach")) && action.ends_with("Policy")
}

struct StateBucket {
    arn: String,
    /// The ARN of the folder that holds state, with a `/` at its end.
    folder: String,
    is_default: bool,
}

impl StateBucket {
    fn of(setting: &Setting, environment: &Environment) -> Result<Self> {
        let place = setting.state.as_deref().map_or_else(|| Ok(S3Place::default_for(environment)), str::parse)?;
        let arn = format!("arn:{}:s3:::{}", environment.region.partition().name, place.bucket);
        let folder = format!("{arn}/{}", place.prefix);
        Ok(Self { arn, folder, is_default: setting.state.is_none() })
    }

    /// Other stacks' state is read for their exports, so objects are not narrowed to one stack.
    fn allow_state(&self, policy: &mut Policy) {
        policy.allow("StateBucket", ["s3:ListBucket"], [&self.arn]);
        policy.allow(
            "StateObjects",
            ["s3:DeleteObject", "s3:GetObject", "s3:PutObject"],
            [format!("{}*", self.folder)],
        );
        policy.allow("MakeStateBucket", MAKE_BUCKET, self.is_default.then_some(&self.arn));
    }

    /// A custom resource's response may hold secrets, so all its versions are removed.
    fn allow_responses(&self, policy: &mut Policy) {
        policy.allow("StateBucket", ["s3:ListBucketVersions"], [&self.arn]);
        policy.allow("PurgeResponses", ["s3:DeleteObjectVersion"], [format!("{}responses/*", self.folder)]);
    }
}
