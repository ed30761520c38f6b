//! A plan in a file, with all that applying it on another machine needs.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::Path;

use schemars::JsonSchema;
use secrecy::ExposeSecret;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::job::{CompiledGoal, state_of};
use super::kept_source::KeptTemplate;
use super::no_echo::SentValues;
use super::{Deployment, Engine, PlannedRun};
use crate::accounts::Accounts;
use crate::assets;
use crate::assets::{Asset, PackedAsset};
use crate::aws::BootstrapRoles;
use crate::catalog::Catalog;
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::names::{Address, Environment, StackKey};
use crate::plan::{self, GuardOverrides, Plan, Purpose, Target};
use crate::stack::Stack;
use crate::state::{self, Document, Format, State, Stored};
use crate::template::Parameters;
use crate::value::{Secret, Value};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SavedPlan {
    format: Format,
    /// The caller's account and default region.
    environment: Environment,
    /// The other environments that were entered through their deploy roles.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    roles: Vec<(Environment, BootstrapRoles)>,
    pub(super) plan: Plan,
    pub(super) stacks: Vec<SavedStack>,
    #[serde(rename = "permissions")]
    guard_overrides: GuardOverrides,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) revert_drift: bool,
    pub(super) roll_back: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    refusals: Vec<Remark>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<Remark>,
    /// SHA-256 of this document without this field, to catch a file that was damaged or edited.
    checksum: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct SavedStack {
    pub stack: Stack,
    forced: BTreeSet<Address>,
    /// The NoEcho parameters of the template and of the state, which may be given again even if nothing reads them.
    no_echo: BTreeSet<String>,
    pub assets: Vec<PackedAsset>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub template: Option<KeptTemplate>,
}

/// A refusal or a warning, for whoever reviews the file.
#[derive(Serialize, Deserialize, JsonSchema)]
struct Remark {
    code: Option<String>,
    message: String,
    help: Option<String>,
}

impl SavedPlan {
    pub fn new(accounts: &Accounts, deployment: &Deployment, planned_run: &PlannedRun) -> Result<Self> {
        let stacks = planned_run.goal.with_plans(&planned_run.plan).map(|(target, planned)| {
            let source = deployment.sources.iter().find(|source| source.key == *target.key());
            let source = source.ok_or_else(|| Error::failed(format!("stack {} has no source", target.key())))?;
            let mut published = source.all_assets();
            published.retain(|asset| planned.needs_applying() && accounts.publishes(asset));
            let assets = assets::pack(&published)?;
            let sent = SentValues::of(&target.state).names.into_iter().map(str::to_owned);
            let no_echo = crate::template::no_echo_parameters(&source.template).into_iter().chain(sent).collect();
            let template = planned.needs_applying().then(|| KeptTemplate::of(&source.template, &accounts.redactor));
            Ok(SavedStack { stack: target.stack.clone(), forced: target.forced.clone(), no_echo, assets, template })
        });
        let remark = |diagnostic: &Diagnostic| Remark {
            code: diagnostic.code.map(str::to_owned),
            message: accounts.redactor.scrub(&diagnostic.message),
            help: diagnostic.help.as_deref().map(|help| accounts.redactor.scrub(help)),
        };
        Ok(Self {
            format: Format,
            environment: accounts.default_environment(),
            roles: accounts
                .identities
                .entered()
                .into_iter()
                .map(|entered| (entered.environment, entered.roles))
                .collect(),
            plan: planned_run.plan.clone(),
            stacks: stacks.collect::<Result<_>>()?,
            guard_overrides: planned_run.goal.guard_overrides.clone(),
            revert_drift: deployment.revert_drift,
            roll_back: deployment.roll_back,
            refusals: planned_run.plan.refusals.iter().map(remark).collect(),
            warnings: planned_run.plan.warnings.iter().map(remark).collect(),
            checksum: String::new(),
        })
    }

    pub fn write(mut self, path: &Path) -> Result<()> {
        self.checksum = checksum(state::decode_as_stored(&state::encode_pretty(&self)?).unwrap_or_default());
        let (bytes, folder) =
            (state::encode_pretty(&self)?, path.parent().filter(|folder| !folder.as_os_str().is_empty()));
        let written = tempfile::NamedTempFile::new_in(folder.unwrap_or(Path::new("."))).and_then(|mut file| {
            file.write_all(&bytes)?;
            file.persist(path).map_err(|error| error.error)
        });
        written.map(drop).map_err(|error| Error::bad_input(format!("{} cannot be written: {error}", path.display())))
    }

    pub fn read(path: &Path) -> Result<Self> {
        let bad = |why: String| {
            Error::bad_input(format!("the plan in {} {why}", path.display()))
                .help("make one with `cloudlane plan --out FILE`")
        };
        let bytes = std::fs::read(path).map_err(|error| bad(format!("cannot be read: {error}")))?;
        let mut saved: Self = state::decode(&bytes, Document::SavedPlan, None).map_err(|why| bad(why.to_string()))?;
        if saved.checksum != checksum(state::decode_as_stored(&bytes).unwrap_or_default()) {
            return Err(bad("was changed after it was saved".to_owned()));
        }
        StackKey::tell_apart(saved.stacks.iter_mut().map(|saved| &mut saved.stack.key));
        StackKey::tell_apart(saved.plan.stacks.iter_mut().map(|planned| &mut planned.key));
        Ok(saved)
    }

    /// Gets credentials for the other accounts that the plan is for.
    pub async fn enter(&self, accounts: &Accounts) -> Result<()> {
        let entries = self.roles.iter().map(|(environment, roles)| accounts.identities.enter(environment, Some(roles)));
        futures::future::try_join_all(entries).await.map(drop)
    }

    pub fn shown(&self) -> &Plan {
        &self.plan
    }

    /// With the refusals and warnings that it had when it was saved.
    pub fn into_reviewed(self) -> Plan {
        let restore = |remarks: Vec<Remark>, kind: fn(String) -> Diagnostic| {
            let restored = remarks.into_iter().map(|Remark { code, message, help }| {
                // A code is static text, and the process ends once the plan is printed.
                Diagnostic { code: code.map(|code| &*code.leak()), help, ..kind(message) }
            });
            restored.collect()
        };
        let refusals = restore(self.refusals, Diagnostic::error);
        Plan { refusals, warnings: restore(self.warnings, Diagnostic::warning), ..self.plan }
    }

    /// Checks that the plan is for this account, and takes the NoEcho values that it could not hold.
    pub fn bind(&self, engine: &Engine<'_>, given: &Parameters) -> Result<()> {
        let (was, is) = (&self.environment, engine.accounts.default_environment());
        if *was != is {
            let (made, now) =
                (format!("{} in {}", was.account, was.region), format!("{} in {}", is.account, is.region));
            return Err(plan::stale([format!("it was made for account {made}, and this is {now}")]));
        }
        let (mut unused, mut mistakes, mut differing): (BTreeSet<&String>, _, _) =
            (given.keys().collect(), Vec::new(), Vec::new());
        for SavedStack { stack, no_echo, .. } in &self.stacks {
            let spellings = |name: &str| {
                let of_stack = stack.key.spellings().into_iter().rev().map(|stack| format!("{stack}:{name}"));
                of_stack.chain([name.to_owned()]).collect::<Vec<_>>()
            };
            let planned = no_echo_parameters(stack);
            for name in planned.keys().copied().chain(no_echo).collect::<BTreeSet<_>>() {
                let spellings = spellings(name);
                unused.retain(|key| !spellings.contains(key));
                let text = spellings.iter().find_map(|spelling| given.get(spelling));
                let held = text
                    .map(|text| engine.held_secrets.hold_parameter(&stack.key, name, text.expose_secret()))
                    .transpose()?;
                match (planned.get(name), held) {
                    (Some(_), None) => mistakes.push(
                        Diagnostic::error(format!("the plan does not hold the NoEcho parameter {name}"))
                            .help(format!("give it again with -p {name}=VALUE")),
                    ),
                    (Some(planned), Some(held)) if **planned != held => {
                        differing.push(format!("it was made with another value of {name}"));
                    }
                    _ => {}
                }
            }
            // The file that the plan was made with holds the other parameters too.
            for (name, planned) in &stack.settings.parameters {
                let is_same = |key: &String| given.get(key).is_some_and(|text| text.expose_secret() == planned.value);
                let spellings = spellings(name);
                unused.retain(|key| !(spellings.contains(key) && is_same(key)));
            }
        }
        mistakes.extend(unused.into_iter().map(|name| {
            Diagnostic::error(format!("-p {name} cannot change a saved plan"))
                .help("with --plan, -p is only for NoEcho values")
        }));
        match (mistakes.is_empty(), differing.is_empty()) {
            (false, _) => Err(Error::new(ErrorKind::BadInput, mistakes)),
            (true, false) => Err(plan::stale(differing)),
            (true, true) => Ok(()),
        }
    }

    pub(super) fn check_revisions(&self, stored: &[Stored]) -> Result<()> {
        let has_moved = |stored: &&Stored| {
            self.plan.stack(&stored.state.key).is_none_or(|planned| planned.revision != stored.state.revision())
        };
        let reasons: Vec<String> = stored
            .iter()
            .filter(has_moved)
            .map(|stored| format!("stack {} has changed since it was made", stored.state.key))
            .collect();
        if reasons.is_empty() { Ok(()) } else { Err(plan::stale(reasons)) }
    }

    pub(super) fn compile_goal(&self, states: &[State]) -> Result<CompiledGoal> {
        let target = |SavedStack { stack, forced, .. }: &SavedStack| {
            let state = state_of(&stack.key, states)?.clone();
            Ok(Target { forced: forced.clone(), ..Target::new(stack.clone(), state, Catalog::default()) })
        };
        let targets = self.stacks.iter().map(target).collect::<Result<_>>()?;
        Ok(CompiledGoal::new(Purpose::Deploy, targets, self.guard_overrides.clone()))
    }

    pub(super) fn has_assets(&self) -> bool {
        self.stacks.iter().any(|saved| !saved.assets.is_empty())
    }

    pub(super) fn unpack_assets(&self, scratch: &Path) -> Result<Vec<(&StackKey, Vec<Asset>)>> {
        let unpacked = self.stacks.iter().enumerate().map(|(number, saved)| {
            Ok((&saved.stack.key, assets::unpack(&saved.assets, &scratch.join(number.to_string()))?))
        });
        unpacked.collect()
    }
}

/// Over the JSON rather than the types, so that it holds for a plan saved by an earlier version.
fn checksum(mut document: serde_json::Map<String, serde_json::Value>) -> String {
    document.shift_remove("checksum");
    hex::encode(Sha256::digest(serde_json::Value::Object(document).to_string()))
}

pub(super) fn no_echo_parameters(stack: &Stack) -> BTreeMap<&String, &Secret> {
    let values = stack.resources.values().map(|declared| &declared.properties);
    let secrets = values.chain(stack.outputs.values().map(|output| &output.value)).flat_map(Value::secrets);
    secrets
        .filter_map(|secret| if let Secret::Parameter { name, .. } = secret { Some((name, secret)) } else { None })
        .collect()
}
