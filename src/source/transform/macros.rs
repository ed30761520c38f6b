//! Macros: Lambda functions that are given a part of a template, and return what is to stand there.

use serde_json::json;

use super::graft::{Landmarks, graft};
use super::{Turn, transform_name};
use crate::aws::fetch;
use crate::error::{Error, Result};
use crate::names::Environment;
use crate::template::{Node, Template};
use crate::value::Json;

/// The others are hosted by CloudFormation, and cannot be called from outside it.
pub fn is_users(name: &str) -> bool {
    !name.starts_with("AWS::")
}

/// For a macro in the `Transform` section, which is given all the rest.
pub async fn run_on_template(turn: &Turn<'_>, template: &Template, call: &Node) -> Result<Template> {
    match run(turn, template, call, &template.root().without("Transform")).await? {
        Some(root) => template.with_root(root).map_err(|error| template.blame(call.span, error)),
        None => Ok(template.clone()),
    }
}

/// `None` if there is no account to run it in.
pub async fn run(turn: &Turn<'_>, template: &Template, call: &Node, fragment: &Node) -> Result<Option<Node>> {
    let (expander, name) = (turn.expander, transform_name(call).unwrap_or_default());
    let environment = expander.source.key.environment();
    let named = expander.options.macros.get(name);
    expander.source.expansion.note_permission("lambda:InvokeFunction", function_arn(named, &environment));
    let Some(session) = expander.host.session() else {
        expander.go_without(&format!("the macro {name}"), template, call.span);
        return Ok(None);
    };
    let function = match named {
        Some(function) => function.clone(),
        None => expander.host.macro_function(name).await?.ok_or_else(|| {
            let unknown = format!("no cloudlane stack in {} declares the macro {name}", environment.region);
            template.mistake(call.span, unknown).help(format!(
                "deploy the stack with its AWS::CloudFormation::Macro first, or pass --macro {name}=FUNCTION"
            ))
        })?,
    };

    let mut handed = turn.hand_over(template).await?;
    std::mem::take(&mut handed.unknown).iter().for_each(|parameter| handed.set_token(parameter, ""));
    let params = call.get("Parameters").map(|node| turn.write_out(template, node)).transpose()?;
    let request = uuid::Uuid::new_v4().to_string();
    let event = json!({
        "region": environment.region,
        "accountId": environment.account,
        "fragment": fragment.to_json(),
        "transformId": format!("{}::{name}", environment.account),
        "params": params.as_ref().map_or_else(|| json!({}), Node::to_json),
        "requestId": request,
        "templateParameterValues": handed.values,
    });
    let reply = fetch::invoke(session, &function, &event).await;
    let result = reply.and_then(|reply| fragment_of(reply, &request));
    let result = result.map_err(|error| template.blame(call.span, error.context(format!("macro {name}"))))?;
    let result = graft(&result, Some(fragment), call.span, &[&Landmarks::calls_of(fragment)]);
    handed.take_back(template, &result).map(Some)
}

/// A function that raises an error gives an `errorMessage` too, and no status.
fn fragment_of(mut reply: Json, request: &str) -> Result<Json> {
    let text = |field: &str| reply.get(field).and_then(Json::as_str);
    if !text("status").is_some_and(|status| status.eq_ignore_ascii_case("success")) {
        return Err(Error::bad_input(text("errorMessage").unwrap_or("it failed, and gave no errorMessage")));
    }
    if text("requestId") != Some(request) {
        return Err(Error::bad_input("its reply does not repeat the requestId"));
    }
    reply.get_mut("fragment").map(Json::take).ok_or_else(|| Error::bad_input("its reply has no fragment"))
}

/// Offline, a macro that is found by its name could be any function.
fn function_arn(function: Option<&String>, Environment { account, region }: &Environment) -> String {
    match function.map_or("*", String::as_str) {
        arn if arn.starts_with("arn:") => arn.to_owned(),
        name => format!("arn:{}:lambda:{region}:{account}:function:{name}", region.partition().name),
    }
}
