//! Roles, their inline policies, managed policies and instance profiles.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value as Json, json};

use super::{Kind, members, parse_members, parsed, tags_in, tags_of};
use crate::local::Context;
use crate::local::schema::{items, text};
use crate::local::wire::{Answer, Call, Refusal};
use crate::local::world::Resource;

const MISSING: &str = "NoSuchEntity";
const TAKEN: Option<&str> = Some("EntityAlreadyExists");
const ROLE: Kind = Kind("AWS::IAM::Role", MISSING);
const ROLE_POLICY: Kind = Kind("AWS::IAM::RolePolicy", MISSING);
const POLICY: Kind = Kind("AWS::IAM::ManagedPolicy", MISSING);
const PROFILE: Kind = Kind("AWS::IAM::InstanceProfile", MISSING);

pub fn answer(context: &mut Context<'_>, call: &Call) -> Result<Option<Json>, Refusal> {
    let role = || call.required("RoleName");
    let (policy, profile) = (|| call.required("PolicyArn"), || call.required("InstanceProfileName"));
    let answer = match call.action.as_str() {
        "CreateRole" => create_role(context, call),
        "GetRole" => Ok(json!({ "Role": describe(&*ROLE.get(context, role()?)?) })),
        "TagRole" => ROLE.tag(context, role()?, tags_in(call)),
        "DeleteRole" => delete(context, ROLE, role()?, &["ManagedPolicyArns", "Policies"]),
        "ListRolePolicies" => {
            let role = ROLE.get(context, role()?)?;
            let names: Json = items(role.model.get("Policies"))
                .iter()
                .filter_map(|policy| policy.get("PolicyName"))
                .cloned()
                .collect();
            Ok(json!({ "PolicyNames": { "member": names } }))
        }
        "ListAttachedRolePolicies" => {
            Ok(json!({ "AttachedPolicies": listed(&*ROLE.get(context, role()?)?, "ManagedPolicyArns", "PolicyArn") }))
        }
        "PutRolePolicy" | "GetRolePolicy" | "DeleteRolePolicy" => inline_policy(context, call),
        "AttachRolePolicy" | "DetachRolePolicy" => attachment(context, call),

        "CreatePolicy" => create_policy(context, call),
        "GetPolicy" => Ok(json!({ "Policy": describe(&*POLICY.get(context, policy()?)?) })),
        "TagPolicy" => POLICY.tag(context, policy()?, tags_in(call)),
        "DeletePolicy" => delete(context, POLICY, policy()?, &["Roles"]),
        "ListEntitiesForPolicy" => {
            Ok(json!({ "PolicyRoles": listed(&*POLICY.get(context, policy()?)?, "Roles", "RoleName") }))
        }
        "ListPolicyVersions" => POLICY
            .get(context, policy()?)
            .map(|_| json!({ "Versions": { "member": { "VersionId": "v1", "IsDefaultVersion": true } } })),

        "CreateInstanceProfile" => {
            let mut model = members(call, &["InstanceProfileName", "Path"]);
            model.insert("Roles".to_owned(), json!([]));
            let made = PROFILE.create(context, model.into(), tags_in(call), TAKEN)?;
            Ok(json!({ "InstanceProfile": describe(&made) }))
        }
        "GetInstanceProfile" => Ok(json!({ "InstanceProfile": describe(&*PROFILE.get(context, profile()?)?) })),
        "TagInstanceProfile" => PROFILE.tag(context, profile()?, tags_in(call)),
        "AddRoleToInstanceProfile" if !items(PROFILE.get(context, profile()?)?.model.get("Roles")).is_empty() => {
            Err(Refusal::new("LimitExceeded", "Cannot exceed quota for InstanceSessionsPerInstanceProfile: 1"))
        }
        "AddRoleToInstanceProfile" => PROFILE.set(context, profile()?, "Roles", json!([role()?])),
        "RemoveRoleFromInstanceProfile" => PROFILE.set(context, profile()?, "Roles", json!([])),
        "DeleteInstanceProfile" => delete(context, PROFILE, profile()?, &["Roles"]),
        _ => return Ok(None),
    };
    answer.map(Some)
}

fn describe(resource: &Resource) -> Json {
    let field = |name: &str| resource.model.get(name);
    json!({
        "Arn": field("Arn").or_else(|| field("PolicyArn")),
        "RoleId": field("RoleId"),
        "PolicyId": field("PolicyId"),
        "Roles": listed(resource, "Roles", "RoleName"),
        "Tags": { "member": tags_of(resource) },
    })
}

fn listed(resource: &Resource, list: &str, field: &str) -> Json {
    json!({ "member": items(resource.model.get(list)).iter().map(|item| json!({ field: item })).collect::<Json>() })
}

fn create_role(context: &mut Context<'_>, call: &Call) -> Answer {
    let names =
        ["AssumeRolePolicyDocument", "MaxSessionDuration", "Description", "Path", "PermissionsBoundary", "RoleName"];
    let mut model = members(call, &names);
    parse_members(&mut model, |name| ["AssumeRolePolicyDocument", "MaxSessionDuration"].contains(&name));
    Ok(json!({ "Role": describe(&ROLE.create(context, model.into(), tags_in(call), TAKEN)?) }))
}

fn create_policy(context: &mut Context<'_>, call: &Call) -> Answer {
    let mut model = members(call, &["Description", "Path"]);
    model.insert("ManagedPolicyName".to_owned(), call.required("PolicyName")?.into());
    model.insert("PolicyDocument".to_owned(), parsed(call.required("PolicyDocument")?));
    Ok(json!({ "Policy": describe(&POLICY.create(context, model.into(), tags_in(call), TAKEN)?) }))
}

fn delete(context: &mut Context<'_>, kind: Kind, identifier: &str, lists: &[&str]) -> Answer {
    let resource = kind.get(context, identifier)?;
    match lists.iter().find(|list| !items(resource.model.get(list)).is_empty()) {
        Some(list) => {
            Err(Refusal::new("DeleteConflict", format!("Cannot delete entity, must remove its {list} first.")))
        }
        None => kind.remove(context, identifier),
    }
}

/// IAM keeps one set of inline policies, and this cloud two: a role's own list, and resources.
fn inline_policy(context: &mut Context<'_>, call: &Call) -> Answer {
    let (role, name) = (call.required("RoleName")?, call.required("PolicyName")?);
    let (identifier, is_named) =
        (format!("{name}|{role}"), |policy: &Json| policy.get("PolicyName").is_some_and(|it| it == name));
    let in_role = ROLE
        .get(context, role)
        .ok()
        .and_then(|role| items(role.model.get("Policies")).iter().find(|it| is_named(it)).cloned());
    match call.action.as_str() {
        "GetRolePolicy" => {
            let policy =
                in_role.map_or_else(|| ROLE_POLICY.get(context, &identifier).map(|found| found.model.clone()), Ok)?;
            let document = policy.get("PolicyDocument").map(text).unwrap_or_default();
            Ok(json!({ "PolicyDocument": utf8_percent_encode(&document, NON_ALPHANUMERIC).to_string() }))
        }
        "DeleteRolePolicy" if in_role.is_some() => ROLE.relist(context, (role, "Policies"), is_named, None),
        "DeleteRolePolicy" => ROLE_POLICY.remove(context, &identifier),
        _ => {
            let document = parsed(call.required("PolicyDocument")?);
            if in_role.is_some() || call.origin.as_deref() == Some(ROLE.0) {
                let policy = json!({ "PolicyName": name, "PolicyDocument": document });
                ROLE.relist(context, (role, "Policies"), is_named, Some(policy))
            } else {
                ROLE_POLICY.put(context, json!({ "RoleName": role, "PolicyName": name, "PolicyDocument": document }))
            }
        }
    }
}

/// An attachment is kept at the end that declared it.
fn attachment(context: &mut Context<'_>, call: &Call) -> Answer {
    let (role, policy) = (call.required("RoleName")?, call.required("PolicyArn")?);
    let attaches = call.action == "AttachRolePolicy";
    let at_policy = |context: &mut Context<'_>| {
        POLICY.relist(context, (policy, "Roles"), |it| it == role, attaches.then(|| role.into()))
    };
    let at_role = |context: &mut Context<'_>| {
        ROLE.relist(context, (role, "ManagedPolicyArns"), |it| it == policy, attaches.then(|| policy.into()))
    };
    match (attaches, call.origin.as_deref() == Some(POLICY.0)) {
        (true, true) => at_policy(context),
        (true, false) => at_role(context),
        (false, _) => at_policy(context).or(at_role(context)),
    }
}
