//! `plan --json`. Scripts rely on these fields: more may be added, but none may go.

use serde::{Serialize, Serializer};
use serde_json::json;

use super::causes::Causes;
use super::json::of_value;
use super::plan::loses_data;
use crate::error::Diagnostic;
use crate::names::{AccountId, Region, StackName};
use crate::plan::{Change, Effect, OutputChange, Plan, PropertyChange, SettingChange, StackPlan, Takedown};
use crate::redact::Redactor;
use crate::state::{Move, Place};
use crate::value::{Json, Value};

#[derive(Serialize)]
struct Document<'a> {
    digest: String,
    stacks: Stacks<'a>,
    refusals: Vec<Json>,
    warnings: Vec<Json>,
}

#[derive(Serialize)]
struct Stack<'a> {
    name: &'a StackName,
    account: &'a AccountId,
    region: &'a Region,
    new: bool,
    changes: Changes<'a>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    moves: Vec<Json>,
    outputs: Vec<Json>,
    settings: Vec<Json>,
}

struct Stacks<'a> {
    plan: &'a Plan,
    causes: Causes<'a>,
    redactor: &'a Redactor,
}

/// Converted one at a time, so that a large plan is never in memory twice.
struct Changes<'a>(&'a Stacks<'a>, &'a StackPlan);

pub fn document<'a>(plan: &'a Plan, redactor: &'a Redactor) -> impl Serialize + 'a {
    let diagnostics = |all: &[Diagnostic]| all.iter().map(|one| diagnostic(one, redactor)).collect();
    Document {
        digest: plan.digest(),
        stacks: Stacks { plan, causes: Causes::of(plan), redactor },
        refusals: diagnostics(&plan.refusals),
        warnings: diagnostics(&plan.warnings),
    }
}

impl Serialize for Stacks<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.plan.stacks.iter().map(|stack| Stack {
            name: &stack.key.name,
            account: &stack.key.account,
            region: &stack.key.region,
            new: stack.revision.is_none(),
            changes: Changes(self, stack),
            moves: stack.moves.iter().map(|moved| self.moved(moved)).collect(),
            outputs: stack.outputs.iter().map(|output| self.output(output)).collect(),
            settings: self.aspects(&stack.settings),
        }))
    }
}

impl Serialize for Changes<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(stacks, stack) = self;
        serializer.collect_seq(stack.changes.iter().map(|change| stacks.change(stack, change)))
    }
}

impl Stacks<'_> {
    fn change(&self, stack: &StackPlan, change: &Change) -> Json {
        let scrub = |text: &str| self.redactor.scrub(text);
        let reader = |reader: &Takedown| json!({"stack": reader.stack.name, "logicalId": reader.address.declared()});
        let reasons = self.causes.explain(&stack.key, change);
        json!({
            "logicalId": change.address.declared(),
            "part": change.address.part().map(scrub),
            "type": change.type_name,
            "action": change.action.name(),
            "conditional": change.is_conditional(),
            "properties": change.properties.iter().map(|property| self.property(property)).collect::<Json>(),
            "aspects": self.aspects(&change.aspects),
            "reasons": reasons.iter().map(|reason| scrub(reason.trim_start())).collect::<Json>(),
            "disposal": change.disposal(),
            "deleteFirst": change.replacement().is_some_and(|replacement| replacement.delete_first),
            "takesDown": change.takes_down.iter().map(reader).collect::<Json>(),
            "resolvesAgain": change.resolves_again.iter().map(|pointer| scrub(pointer)).collect::<Json>(),
            "sendsAgain": change.sends_again,
            "rollout": change.rollout,
            "losesData": loses_data(change),
            "widensAccess": !change.widens.is_empty(),
            "widenings": change.widens.iter().map(|how| scrub(how)).collect::<Json>(),
            "takenFrom": change.takeover.as_ref().map(|takeover| takeover.from.declared()),
            "constructPath": change.construct_path.as_deref().map(scrub),
        })
    }

    fn moved(&self, Move { from, to, type_name, .. }: &Move) -> Json {
        let [from, to] = [from, to].map(|Place { stack, address }| {
            let part = address.part().map(|part| self.redactor.scrub(part));
            json!({"stack": stack.name, "logicalId": address.declared(), "part": part})
        });
        json!({"type": type_name, "from": from, "to": to})
    }

    fn property(&self, change: &PropertyChange) -> Json {
        let causes =
            change.causes.iter().map(|cause| json!({"stack": cause.stack.name, "logicalId": cause.address.declared()}));
        json!({
            "path": change.path,
            "before": self.value(change.before.as_ref()),
            "after": self.value(change.after.as_ref()),
            "unknown": change.is_unknown(),
            "causesReplacement": change.effect != Effect::InPlace,
            "secret": change.has_secret(),
            "waitsFor": causes.collect::<Json>(),
        })
    }

    fn output(&self, change: &OutputChange) -> Json {
        let [export_before, export_after] = [&change.export_before, &change.export_after]
            .map(|export| export.as_ref().map(|name| self.redactor.scrub(name.as_str())));
        json!({
            "name": change.name,
            "before": self.value(change.before.as_ref()),
            "after": self.value(change.after.as_ref()),
            "unknown": change.after.as_ref().is_some_and(Value::has_unknown),
            "exportBefore": export_before,
            "exportAfter": export_after,
        })
    }

    fn aspects(&self, aspects: &[SettingChange]) -> Vec<Json> {
        let aspect = |SettingChange { name, before, after }: &SettingChange| json!({"name": name, "before": self.redactor.scrub(before), "after": self.redactor.scrub(after)});
        aspects.iter().map(aspect).collect()
    }

    fn value(&self, value: Option<&Value>) -> Json {
        value.map_or(Json::Null, |value| of_value(value, self.redactor))
    }
}

fn diagnostic(diagnostic: &Diagnostic, redactor: &Redactor) -> Json {
    json!({
        "code": diagnostic.code,
        "message": redactor.scrub(&diagnostic.message),
        "help": diagnostic.help.as_deref().map(|help| redactor.scrub(help)),
        "file": diagnostic.location.as_ref().map(|location| redactor.scrub(&location.source.name)),
        "line": diagnostic.location.as_ref().map(|location| location.line()),
    })
}
