//! Whether another account's deploy role will do. The CDK's own may neither call Cloud Control's
//! writes nor write our state, so IAM's simulator is asked before anything changes.

use std::collections::BTreeSet;

use futures::future::try_join_all;

use super::{Access, CLOUD_CONTROL, EVERYTHING, Needs, Policy, Setting, StateBucket};
use crate::aws::{Call, CallError, Element, Entered, Identities, Service, Session};
use crate::error::{Diagnostic, ErrorKind, Result};
use crate::names::TypeName;
use crate::source::StackSource;
use crate::stack::Declaration;
use crate::template::Compiled;
use crate::value::Value;

/// No deploy can do without these. The rest may rightly be narrowed to resources that are not known here.
const ESSENTIAL: [&str; 3] = ["CloudControl", "PassServiceRole", "StateObjects"];
const MAYBE_NARROWED: [&str; 2] = ["CustomResources", "DirectCalls"];
/// What most templates read while they are compiled.
const LOOK_UPS: [&str; 4] =
    ["cloudformation:ListExports", "ec2:DescribeAvailabilityZones", "ec2:DescribeSubnets", "ssm:GetParameter"];

/// Without `--account`, stacks that are all in one account are taken to be in the caller's.
pub(super) fn allow_assuming(policy: &mut Policy, stacks: &[(StackSource, Compiled)], setting: &Setting) {
    let accounts: BTreeSet<_> = stacks.iter().map(|(source, _)| &source.key.account).collect();
    if setting.access == Access::Deploy && (setting.placeholders.account.is_none() || accounts.len() > 1) {
        policy.allow("OtherAccounts", ["sts:AssumeRole"], stacks.iter().flat_map(|(source, _)| &source.foreign_roles));
    }
}

pub struct DeployRole<'a> {
    entered: &'a Entered,
    policy: Policy,
}

#[derive(Default)]
struct Verdict {
    denied: BTreeSet<String>,
    doubtful: BTreeSet<String>,
}

impl<'a> DeployRole<'a> {
    /// `types` are those of the resources that the role is to deploy.
    pub fn new(entered: &'a Entered, setting: &Setting, types: &BTreeSet<TypeName>) -> Result<Self> {
        let environment = &entered.environment;
        let role = setting.role_arn.as_ref().map(|_| Policy::default());
        let mut needs = Needs { caller: Policy::default(), role, warnings: Vec::new() };
        let bucket = StateBucket::of(setting, environment)?;
        needs.caller.allow("CloudControl", CLOUD_CONTROL, [EVERYTHING]);
        needs.caller.allow("PassServiceRole", ["iam:PassRole"], &setting.role_arn);
        needs.caller.allow("LookUps", LOOK_UPS, [EVERYTHING]);
        // A bucket that --state names is reached with the caller's credentials.
        if bucket.is_default {
            bucket.allow_state(&mut needs.caller);
        }
        for type_name in types {
            // A type that is not bundled goes through Cloud Control, which is allowed above.
            let _ = needs.allow_resource(&Declaration::new(type_name.clone(), Value::map([])), &bucket, environment);
        }
        Ok(Self { entered, policy: needs.caller })
    }

    /// An error if the role is known not to do, and a warning if that cannot be ruled out.
    pub async fn check(&self, identities: &Identities) -> Result<Option<Diagnostic>> {
        let Entered { environment, roles, session } = self.entered;
        let (arn, reader) = (&roles.deploy.arn, identities.reader(environment, roles.lookup.as_ref()).await);
        let listed = |actions: BTreeSet<String>| Vec::from_iter(actions).join(", ");
        let warning = match self.simulate(reader.as_ref().unwrap_or(session)).await {
            Ok(Verdict { denied, .. }) if !denied.is_empty() => {
                let refusal =
                    Diagnostic::error(format!("{arn} may not call {}, so nothing was changed", listed(denied)));
                return Err(refusal.code("DEPLOY_ROLE_DENIED").help(self.advice()).into_error(ErrorKind::Failed));
            }
            Ok(Verdict { doubtful, .. }) if doubtful.is_empty() => return Ok(None),
            Ok(Verdict { doubtful, .. }) => format!("{arn} may be unable to call {}", listed(doubtful)),
            Err(error) => format!("there is no telling whether {arn} may deploy: {error}"),
        };
        Ok(Some(Diagnostic::warning(warning).help(self.advice())))
    }

    fn advice(&self) -> String {
        let (account, policy) = (&self.entered.environment.account, self.policy.document(str::to_owned));
        format!("add a --profile for account {account}, or see that the role has this policy:\n{policy}")
    }

    async fn simulate(&self, session: &Session) -> Result<Verdict, CallError> {
        // That the role is denied something means little unless this session can see the role.
        let name = self.entered.roles.deploy.arn.rsplit('/').next().unwrap_or_default();
        session.call_query(Service::Iam, "GetRole", &[("RoleName", name)]).await?;
        let asked = self
            .policy
            .grants()
            .filter(|(purpose, ..)| ESSENTIAL.contains(purpose) || MAYBE_NARROWED.contains(purpose));
        let replies = asked.map(async |(purpose, resource, actions)| {
            self.ask(session, resource, actions).await.map(|reply| (ESSENTIAL.contains(&purpose), reply))
        });
        let mut verdict = Verdict::default();
        for (is_essential, reply) in try_join_all(replies).await? {
            let results =
                reply.child("SimulatePrincipalPolicyResult").map_or(&[][..], |page| page.items("EvaluationResults"));
            for result in results.iter().filter(|result| result.text("EvalDecision") != Some("allowed")) {
                let is_certain = is_essential && result.items("MissingContextValues").is_empty();
                let actions = if is_certain { &mut verdict.denied } else { &mut verdict.doubtful };
                actions.extend(result.text("EvalActionName").map(str::to_owned));
            }
        }
        Ok(verdict)
    }

    async fn ask(&self, session: &Session, resource: &str, actions: &BTreeSet<String>) -> Result<Element, CallError> {
        let Entered { environment, roles, .. } = self.entered;
        let (account, region) = (environment.account.as_str(), environment.region.as_str());
        // The keys that the CDK's own policy and the usual guardrails test.
        let context = [
            ("aws:RequestedRegion", region),
            ("aws:ResourceAccount", account),
            ("s3:ResourceAccount", account),
            ("kms:ViaService", "none"),
        ];
        let mut fields = vec![
            ("PolicySourceArn".to_owned(), roles.deploy.arn.as_str()),
            ("ResourceArns.member.1".to_owned(), resource),
        ];
        fields.extend(
            (1..).zip(actions).map(|(number, action)| (format!("ActionNames.member.{number}"), action.as_str())),
        );
        for (number, (key, value)) in (1..).zip(context) {
            let parts = [("ContextKeyName", key), ("ContextKeyType", "string"), ("ContextKeyValues.member.1", value)];
            fields.extend(parts.map(|(part, text)| (format!("ContextEntries.member.{number}.{part}"), text)));
        }
        let call = Call::query(Service::Iam, "SimulatePrincipalPolicy", &fields);
        Element::parse(&session.send(&call).await?.text())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::assembly::tests::{assert_says, environment, with_help};
    use crate::aws::fake::{FakeAws, Reply};
    use crate::aws::{BootstrapRoles, Role};
    use crate::permissions::Placeholders;

    /// The role is denied the actions that start with `denied`. With `None`, IAM may not be asked.
    async fn check(denied: Option<&'static str>) -> Result<Option<Diagnostic>> {
        let aws = FakeAws::answering(move |call| {
            let Some(denied) = denied else { return Reply::query_error("AccessDenied", "no") };
            let results = (1..).map_while(|number| call.field(&format!("ActionNames.member.{number}"))).map(|action| {
                let decision = if action.starts_with(denied) { "implicitDeny" } else { "allowed" };
                format!(
                    "<member><EvalActionName>{action}</EvalActionName><EvalDecision>{decision}</EvalDecision></member>"
                )
            });
            let results = format!("<EvaluationResults>{}</EvaluationResults>", results.collect::<String>());
            Reply::ok(format!("<R><SimulatePrincipalPolicyResult>{results}</SimulatePrincipalPolicyResult></R>"))
        });
        let deploy = Role { arn: "arn:aws:iam::111122223333:role/deploy".into(), external_id: None };
        let roles = BootstrapRoles { deploy, execution: None, lookup: None };
        let entered = Entered { environment: environment(), roles, session: aws.session() };
        let setting = Setting {
            fast: false,
            placeholders: Placeholders::default(),
            state: None,
            role_arn: Some("exec".into()),
            access: Access::Deploy,
        };
        let role = DeployRole::new(&entered, &setting, &[TypeName::new("Custom::Seed")].into()).unwrap();
        role.check(&Identities::new(aws.session(), environment().account)).await
    }

    #[tokio::test]
    async fn a_role_that_lacks_an_essential_action_is_refused_with_the_policy_to_add() {
        assert!(check(Some("nothing")).await.unwrap().is_none());
        let refusal = with_help(&check(Some("cloudformation:Create")).await.unwrap_err());
        assert_says(&refusal, &["role/deploy may not call cloudformation:CreateResource,", r#""s3:PutObject""#]);
        assert_says(&check(Some("lambda:")).await.unwrap().unwrap().message, &["may be unable to call lambda:"]);
        assert_says(&check(None).await.unwrap().unwrap().message, &["no telling"]);
    }
}
