//! How to remove a CloudFormation stack and keep its resources.

use super::DeployedStack;
use crate::names::{Region, StackName};

const CHANGE_SET: &str = "--change-set-name retain";

struct Step {
    text: &'static str,
    commands: Vec<String>,
}

pub fn retirement_steps(stack: &DeployedStack, name: &StackName, region: &Region) -> String {
    let mut text = format!(
        "The CloudFormation stack {name} is unchanged. Do not deploy to it any more, and do not just delete it:\n\
         that would delete the resources too. To retire it and keep them:\n"
    );
    for (number, step) in (1..).zip(steps(stack, name, region)) {
        text += &format!("\n{number}. {}\n", step.text.replace('\n', "\n   "));
        text.extend(step.commands.iter().map(|command| format!("     {command}\n")));
    }
    text
}

/// Steps that do not apply to the stack are left out.
fn steps(stack: &DeployedStack, name: &StackName, region: &Region) -> Vec<Step> {
    let aws = |action: &str, flags: &str| format!("aws cloudformation {action} --region {region} {flags}");
    let on = |stack: &str, action: &str, flags: &str| aws(action, format!("--stack-name {stack} {flags}").trim_end());
    let on_root = |action: &str, flags: &str| on(name.as_str(), action, flags);
    let delete = |stack: &str| [on(stack, "delete-stack", ""), on(stack, "wait stack-delete-complete", "")];
    let nested = descendants(stack);
    let save_template = "--template-stage Processed --query TemplateBody";
    let exports = [stack].into_iter().chain(nested.iter().copied()).flat_map(|stack| &stack.exports);

    let mut steps = vec![
        Step {
            text: "Save its template as retain.template, and set `DeletionPolicy: Retain` on every resource in it,\n\
                   custom resources and nested stacks included. Change nothing else. For a template written in YAML,\n\
                   add --output text.",
            commands: vec![on_root("get-template", &format!("{save_template} > retain.template"))],
        },
        Step {
            text: "Do the same to the template of each nested stack, upload it to S3, and point its parent's\n\
                   TemplateURL at the new copy.",
            commands: nested.iter().map(|child| on(child.id.as_str(), "get-template", save_template)).collect(),
        },
        Step {
            text: "Make a change set, and check that it changes nothing but DeletionPolicy. A template of more than\n\
                   51,200 bytes must go to S3 and be given with --template-url.",
            commands: vec![
                on_root("create-change-set", &change_set_flags(stack)),
                on_root("describe-change-set", CHANGE_SET),
            ],
        },
        Step {
            text: "Update the stack. Go on only if the update succeeds.",
            commands: vec![on_root("execute-change-set", CHANGE_SET), on_root("wait stack-update-complete", "")],
        },
        Step {
            text: "CloudFormation will not delete a stack whose exports are in use, and its stacks cannot read\n\
                   cloudlane's exports. Import and retire each stack that these list first, or give it the value\n\
                   in another way.",
            commands: exports.map(|export| aws("list-imports", &format!("--export-name {export}"))).collect(),
        },
        Step {
            text: "Turn off its termination protection.",
            commands: Vec::from_iter(
                (stack.termination_protection)
                    .then(|| on_root("update-termination-protection", "--no-enable-termination-protection")),
            ),
        },
        Step {
            text: "Delete the stack. Its events show DELETE_SKIPPED for each resource.",
            commands: delete(name.as_str()).into(),
        },
        Step {
            text: "Delete the nested stacks that were retained, in this order.",
            commands: nested.iter().flat_map(|child| delete(child.id.as_str())).collect(),
        },
    ];
    steps.retain(|step| !step.commands.is_empty());
    steps
}

fn change_set_flags(stack: &DeployedStack) -> String {
    let mut flags = format!(
        "{CHANGE_SET} --template-body file://retain.template --capabilities CAPABILITY_NAMED_IAM CAPABILITY_AUTO_EXPAND"
    );
    if !stack.nested.is_empty() {
        flags += " --include-nested-stacks";
    }
    if !stack.parameters.is_empty() {
        flags += " --parameters";
        flags.extend(stack.parameters.keys().map(|key| format!(" ParameterKey={key},UsePreviousValue=true")));
    }
    flags
}

/// Each parent comes before its children.
fn descendants(stack: &DeployedStack) -> Vec<&DeployedStack> {
    stack.nested.values().flat_map(|child| [child].into_iter().chain(descendants(child))).collect()
}
