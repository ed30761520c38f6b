//! A plan in a file, with all that applying it on another machine needs.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::Path;

use schemars::JsonSchema;
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::job::Aim;
use super::{Deployment, Draft};
use crate::account::Account;
use crate::assembly::{self, Asset, PackedAsset};
use crate::catalog::Catalog;
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::names::{Address, Environment, StackKey};
use crate::plan::{self, Permissions, Plan, Purpose, Target};
use crate::stack::Stack;
use crate::state::{self, Format, Stored};
use crate::template::Parameters;
use crate::value::{Revealed, Secret, Value};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SavedPlan {
    format: Format,
    /// The caller's account and default region.
    environment: Environment,
    pub(super) plan: Plan,
    pub(super) stacks: Vec<SavedStack>,
    permissions: Permissions,
    pub(super) roll_back: bool,
    /// SHA-256 of this document without this field, to catch a file that was damaged or edited.
    checksum: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct SavedStack {
    pub stack: Stack,
    forced: BTreeSet<Address>,
    /// The template's NoEcho parameters, which may be given again even if nothing reads them.
    no_echo: BTreeSet<String>,
    pub assets: Vec<PackedAsset>,
}

impl SavedPlan {
    pub fn new(account: &Account, deployment: &Deployment, draft: &Draft) -> Result<Self> {
        let stacks = draft.goal.targets.iter().zip(&deployment.units).zip(&draft.plan.stacks).map(
            |((target, unit), planned)| {
                let assets = if planned.needs_applying() && !account.is_local() {
                    assembly::pack(unit.assets())?
                } else {
                    Vec::new()
                };
                let no_echo = crate::template::no_echo_parameters(&unit.template).into_iter().collect();
                Ok(SavedStack { stack: target.stack.clone(), forced: target.forced.clone(), no_echo, assets })
            },
        );
        Ok(Self {
            format: Format,
            environment: account.environment(),
            plan: draft.plan.clone(),
            stacks: stacks.collect::<Result<_>>()?,
            permissions: draft.goal.permissions.clone(),
            roll_back: deployment.roll_back,
            checksum: String::new(),
        })
    }

    pub fn write(mut self, path: &Path) -> Result<()> {
        self.checksum = checksum(state::decode(&state::encode_pretty(&self)?).unwrap_or_default());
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
        let saved: Self = state::decode(&bytes).map_err(|why| bad(why.to_string()))?;
        if saved.checksum != checksum(state::decode(&bytes).unwrap_or_default()) {
            return Err(bad("was changed after it was saved".to_owned()));
        }
        Ok(saved)
    }

    pub fn shown(&self) -> &Plan {
        &self.plan
    }

    /// Checks that the plan is for this account, and takes the NoEcho values that it could not hold.
    pub fn bind(&self, account: &Account, given: &Parameters) -> Result<()> {
        let (was, is) = (&self.environment, account.environment());
        if *was != is {
            let (made, now) =
                (format!("{} in {}", was.account, was.region), format!("{} in {}", is.account, is.region));
            return Err(plan::stale([format!("it was made for account {made}, and this is {now}")]));
        }
        let (mut unused, mut mistakes, mut differing): (BTreeSet<&String>, _, _) =
            (given.keys().collect(), Vec::new(), Vec::new());
        for SavedStack { stack, .. } in &self.stacks {
            let environment = Environment { region: stack.key.region.clone(), ..is.clone() };
            for (name, planned) in no_echo_parameters(stack) {
                let spellings = [format!("{}:{name}", stack.key), name.clone()];
                unused.retain(|key| !spellings.contains(key));
                let Some(text) =
                    spellings.iter().find_map(|spelling| given.get(spelling)).map(ExposeSecret::expose_secret)
                else {
                    let missing = Diagnostic::error(format!("the plan does not hold the NoEcho parameter {name}"));
                    mistakes.push(missing.help(format!("give it again with -p {name}=VALUE")));
                    continue;
                };
                account.hold_secret(planned.clone(), Revealed::new(text.into()));
                if Secret::parameter(&environment, &stack.key.name, name, text)? != *planned {
                    differing.push(format!("it was made with another value of {name}"));
                }
            }
        }
        let fixed = |name: &String| {
            Diagnostic::error(format!("-p {name} cannot change a saved plan"))
                .help("with --plan, -p is only for NoEcho values")
        };
        mistakes.extend(
            unused
                .into_iter()
                .filter(|name| {
                    !self.stacks.iter().any(|saved| saved.no_echo.contains(name.rsplit(':').next().unwrap_or(name)))
                })
                .map(fixed),
        );
        match (mistakes.is_empty(), differing.is_empty()) {
            (false, _) => Err(Error::new(ErrorKind::BadInput, mistakes)),
            (true, false) => Err(plan::stale(differing)),
            (true, true) => Ok(()),
        }
    }

    pub(super) fn check_revisions(&self, stored: &[Stored]) -> Result<()> {
        let moved =
            self.plan.stacks.iter().zip(stored).filter(|(planned, stored)| planned.revision != stored.state.revision());
        let reasons: Vec<String> =
            moved.map(|(planned, _)| format!("stack {} has changed since it was made", planned.key)).collect();
        if reasons.is_empty() { Ok(()) } else { Err(plan::stale(reasons)) }
    }

    pub(super) fn aim(&self) -> Aim {
        let target = |saved: &SavedStack| Target {
            forced: saved.forced.clone(),
            ..Target::new(saved.stack.clone(), Catalog::default())
        };
        Aim::new(Purpose::Deploy, self.stacks.iter().map(target).collect(), self.permissions.clone())
    }

    pub(super) fn unpack_assets(&self, scratch: &Path) -> Result<Vec<(&StackKey, Vec<Asset>)>> {
        let unpacked = self.stacks.iter().enumerate().map(|(number, saved)| {
            Ok((&saved.stack.key, assembly::unpack(&saved.assets, &scratch.join(number.to_string()))?))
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
