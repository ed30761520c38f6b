//! What a run reads from stacks that are not in it: ours first, then CloudFormation's.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use tokio::sync::OnceCell;

use crate::accounts::{Accounts, Regional};
use crate::aws::Session;
use crate::aws::lookup::{self, Export};
use crate::error::{Diagnostic, Error, Result};
use crate::names::{Environment, ExportName, Region, StackKey};
use crate::plan::Supplied;
use crate::state::{State, StateBackend, StoredOutput, Survey};
use crate::store::S3Store;
use crate::value::{Reference, Value};

/// Fetches each thing once, however many ask.
struct Memo<K, V>(RefCell<BTreeMap<K, Rc<OnceCell<Rc<V>>>>>);

impl<K: Ord, V> Memo<K, V> {
    fn new() -> Self {
        Self(RefCell::default())
    }

    async fn get(&self, key: K, fetch: impl Future<Output = Result<V>>) -> Result<Rc<V>> {
        let cell = Rc::clone(self.0.borrow_mut().entry(key).or_default());
        cell.get_or_try_init(async || fetch.await.map(Rc::new)).await.cloned()
    }
}

type Outputs = Option<BTreeMap<String, Supplied>>;

/// Our stacks outside the run, in one environment.
pub struct Neighbours {
    pub readable: Rc<Vec<State>>,
    pub unreadable: Option<Error>,
}

pub struct ExternalValues<'a> {
    accounts: &'a Accounts,
    in_run: BTreeSet<StackKey>,
    other_stacks: Memo<Environment, Neighbours>,
    exports: Memo<Environment, BTreeMap<ExportName, Export>>,
    outputs: Memo<(StackKey, Option<String>), Outputs>,
    parameters: Memo<(Environment, String), Option<String>>,
    zones: Memo<Environment, Vec<String>>,
    /// What a plan has shown the reads of each stack to give, which beats any guess.
    foreseen: RefCell<BTreeMap<(StackKey, Reference), Value>>,
}

impl<'a> ExternalValues<'a> {
    pub fn new(accounts: &'a Accounts, in_run: &[State]) -> Self {
        let in_run = in_run.iter().map(|state| state.key.clone()).collect();
        Self {
            accounts,
            in_run,
            other_stacks: Memo::new(),
            exports: Memo::new(),
            outputs: Memo::new(),
            parameters: Memo::new(),
            zones: Memo::new(),
            foreseen: RefCell::default(),
        }
    }

    /// Our stacks outside the run, in the environment of `beside`. It takes all of them.
    pub async fn other_stacks(&self, beside: &StackKey) -> Result<Rc<Vec<State>>> {
        let neighbours = self.neighbours(beside).await?;
        neighbours.unreadable.clone().map_or_else(|| Ok(Rc::clone(&neighbours.readable)), Err)
    }

    pub async fn neighbours(&self, beside: &StackKey) -> Result<Rc<Neighbours>> {
        let load = async {
            let backend = self.accounts.of(beside)?.backend.clone();
            let Survey { stacks, unreadable } =
                backend.survey(|name| !self.in_run.contains(&backend.key(name))).await?;
            Ok(Neighbours { readable: Rc::new(stacks.into_iter().map(|stored| stored.state).collect()), unreadable })
        };
        self.other_stacks.get(beside.environment(), load).await
    }

    /// Whether any of the reads is new.
    pub fn learn(&self, reader: &StackKey, values: &BTreeMap<Reference, Value>) -> bool {
        let mut foreseen = self.foreseen.borrow_mut();
        let before = foreseen.len();
        foreseen.extend(values.iter().map(|(read, value)| ((reader.clone(), read.clone()), value.clone())));
        foreseen.len() > before
    }

    pub fn foreseen(&self, reader: &StackKey, read: &Reference) -> Option<Value> {
        self.foreseen.borrow().get(&(reader.clone(), read.clone())).cloned()
    }

    pub async fn ssm_parameter(&self, regional: &Regional, name: &str) -> Result<Option<String>> {
        let key = (regional.environment.clone(), name.to_owned());
        Ok(Option::clone(&*self.parameters.get(key, lookup::ssm_parameter(&regional.session, name)).await?))
    }

    pub async fn zones(&self, regional: &Regional, region: &Region) -> Result<Vec<String>> {
        let place = Environment { region: region.clone(), ..regional.environment.clone() };
        let fetch = async { lookup::availability_zones(&regional.session.in_region(region)).await };
        Ok(Vec::clone(&*self.zones.get(place, fetch).await?))
    }

    pub async fn supply(&self, reader: &StackKey, read: &Reference) -> Result<Option<Supplied>> {
        let foreign = |value: &str| Supplied { value: value.into(), from: None };
        Ok(match read {
            Reference::Export(name) => {
                let ours = self.neighbours(reader).await?.readable.iter().find_map(|state| {
                    let output = state.outputs.values().find(|output| output.declared.export.as_ref() == Some(name))?;
                    Some(Supplied { value: output.value.clone(), from: Some(state.key.clone()) })
                });
                match ours {
                    Some(supplied) => Some(supplied),
                    None => {
                        // A stack that cannot be read may be the one that exports it.
                        self.other_stacks(reader).await?;
                        self.cloudformation_exports(reader).await?.get(name).map(|export| foreign(&export.value))
                    }
                }
            }
            Reference::Output { stack, name, role } => self
                .outputs(stack, role.as_deref())
                .await?
                .as_ref()
                .as_ref()
                .and_then(|outputs| outputs.get(name).cloned()),
            Reference::SsmParameter(name) => {
                self.ssm_parameter(&*self.accounts.of(reader)?, name).await?.as_deref().map(foreign)
            }
            Reference::Resource { .. } | Reference::StackId => None,
        })
    }

    /// The error for a read that nothing answers. `in_run` are the names that the run itself offers.
    pub async fn missing(&self, reader: &StackKey, read: &Reference, mut in_run: Vec<String>) -> Result<Diagnostic> {
        let (message, name) = match read {
            Reference::Output { stack, name, role } => {
                let outputs = self.outputs(stack, role.as_deref()).await?;
                in_run.extend(outputs.iter().flat_map(BTreeMap::keys).cloned());
                if outputs.is_none() && !self.in_run.contains(stack) {
                    (format!("there is no stack {stack} in {} to read {name} from", stack.region), name.as_str())
                } else {
                    (format!("stack {stack} has no output {name}"), name.as_str())
                }
            }
            Reference::Export(name) => {
                let ours = self.other_stacks(reader).await?;
                let ours = ours
                    .iter()
                    .flat_map(|state| state.outputs.values())
                    .filter_map(|output| output.declared.export.as_ref());
                in_run.extend(ours.chain(self.cloudformation_exports(reader).await?.keys()).map(ToString::to_string));
                (format!("no stack in {} exports {name}", reader.region), name.as_str())
            }
            other => (format!("{other} does not exist"), ""),
        };
        Ok(Diagnostic::error(message)
            .help("deploy the stack that provides it first")
            .suggest(name, in_run.iter().map(String::as_str)))
    }

    pub async fn cloudformation_exports(&self, beside: &StackKey) -> Result<Rc<BTreeMap<ExportName, Export>>> {
        self.exports.get(beside.environment(), lookup::cloudformation_exports(&self.accounts.of(beside)?.session)).await
    }

    async fn outputs(&self, stack: &StackKey, role: Option<&str>) -> Result<Rc<Outputs>> {
        let fetch = async {
            let (session, ours, from) = match role {
                None if self.in_run.contains(stack) => return Ok(None),
                None => (
                    self.accounts.of(stack)?.session.clone(),
                    Some(self.accounts.load(stack).await?.state),
                    Some(stack.clone()),
                ),
                Some(role) => {
                    let caller = Environment { region: stack.region.clone(), ..self.accounts.default_environment() };
                    let session = self.accounts.at(&caller)?.session.assume(role, None).await?;
                    let ours = in_default_bucket(&session, stack).await;
                    (session, ours, None)
                }
            };
            if let Some(state) = ours.filter(|state| state.stored_id().is_some()) {
                let supplied = |(name, output): (String, StoredOutput)| {
                    (name, Supplied { value: output.value, from: from.clone() })
                };
                return Ok(Some(state.outputs.into_iter().map(supplied).collect()));
            }
            let theirs = lookup::cloudformation_outputs(&session, &stack.name).await?;
            Ok(theirs.map(|outputs| {
                outputs.into_iter().map(|(name, value)| (name, Supplied { value: value.into(), from: None })).collect()
            }))
        };
        self.outputs.get((stack.clone(), role.map(str::to_owned)), fetch).await
    }
}

/// A role made for reading another account's outputs need not be allowed into its state bucket.
async fn in_default_bucket(session: &Session, stack: &StackKey) -> Option<State> {
    let environment = Environment { account: session.caller().await.ok()?.account, region: stack.region.clone() };
    let backend = StateBackend::new(Arc::new(S3Store::default_for(session, &environment)), environment);
    backend.load(&stack.name).await.ok().map(|stored| stored.state)
}
