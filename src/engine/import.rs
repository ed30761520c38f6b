//! Records resources that exist already, and changes none.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use futures::{StreamExt, stream};

use super::Engine;
use super::compile::Online;
use super::export_moves::ExportMoves;
use super::external_values::ExternalValues;
use super::job::CompiledGoal;
use crate::apply::{AttributeReader, refresh};
use crate::aws::Urgency;
use crate::catalog::Schema;
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::names::{Address, Identifier, InstanceId};
use crate::plan::{
    Action, Change, Goal, GuardOverrides, Known, Plan, Purpose, ResourceRef, StackIndex, StackPlan, Target, Wiring,
};
use crate::provider::{Descriptor, Live, Verb};
use crate::source::{StackOverrides, StackSource};
use crate::stack::Stack;
use crate::state::{Config, Entry, Record, State, Stored};
use crate::value::{Attribute, Reference, Value};

const READS_SIDE_BY_SIDE: usize = 32;

/// Says which resource, if any, an address is to have.
pub(super) trait Finder {
    fn names(&self, address: &Address) -> bool;

    async fn identify(&self, address: &Address, schema: &Schema, config: &Config) -> Result<Identifier>;

    /// Whether a resource that cannot be read is taken on trust, and what is known of its attributes.
    fn vouch(&self, address: &Address) -> Option<BTreeMap<Attribute, Value>>;
}

struct Named(BTreeMap<Address, Identifier>);

impl Finder for Named {
    fn names(&self, address: &Address) -> bool {
        self.0.contains_key(address)
    }

    async fn identify(&self, address: &Address, _: &Schema, _: &Config) -> Result<Identifier> {
        self.0.get(address).cloned().ok_or_else(|| Error::bad_input("no identifier was given"))
    }

    fn vouch(&self, _: &Address) -> Option<BTreeMap<Attribute, Value>> {
        None
    }
}

impl Engine<'_> {
    /// `resources` are pairs of a logical id and an identifier. Gives how many were imported.
    pub async fn import(
        &self,
        source: &StackSource,
        overrides: &StackOverrides,
        resources: &[(String, String)],
    ) -> Result<usize> {
        let stored = self.accounts.load(&source.key).await?;
        let goal = self.goal_for_import(source, overrides, &stored.state, BTreeMap::new()).await?;
        let mut named = BTreeMap::new();
        for (id, identifier) in resources {
            if named
                .insert(address_of(id, &goal.targets[StackIndex::FIRST].stack)?, Identifier::new(identifier))
                .is_some()
            {
                return Err(Error::bad_input(format!("--resource {id} was given twice")));
            }
        }
        self.adopt(stored, goal, &Named(named)).await
    }

    pub(super) async fn goal_for_import(
        &self,
        source: &StackSource,
        overrides: &StackOverrides,
        state: &State,
        nested: BTreeMap<Address, &[u8]>,
    ) -> Result<Goal> {
        let states = std::slice::from_ref(state);
        let (external, regional) = (ExternalValues::new(self.accounts, states), self.accounts.of(&source.key)?);
        let world = Online { regional, external: &external, state, earlier: Vec::new(), nested };
        let (compiled, _) = self.compile(source, overrides, &world).await?;
        compiled.stack.require_whole()?;
        self.warn(&compiled.warnings);
        let locations =
            compiled.external_reads.into_iter().map(|(read, at)| ((source.key.clone(), read), at)).collect();
        let catalog = self.catalog(state, Some(&compiled.stack)).await?;
        let mut goal = CompiledGoal::new(
            Purpose::Deploy,
            vec![Target::new(compiled.stack, state.clone(), catalog)],
            GuardOverrides::default(),
        )
        .goal;
        self.link_stacks(&mut goal, &locations, &external).await?;
        Ok(goal)
    }

    /// The goal's state is the stored one, or what that is about to become.
    pub(super) async fn adopt(&self, stored: Stored, mut goal: Goal, finder: &impl Finder) -> Result<usize> {
        refresh(&self.secrets(), &mut goal).await?;
        let mut state = goal.targets[StackIndex::FIRST].state.clone();
        let (wiring, stack) = (Wiring::new(&goal.targets)?, &goal.targets[StackIndex::FIRST].stack);
        let adopted = self.read_all(&wiring, &mut state, finder).await?;
        let external = ExternalValues::new(self.accounts, std::slice::from_ref(&state));
        let others = external.other_stacks(&state.key).await?;
        for other in others.iter() {
            adopted.values().try_for_each(|record| check_is_not_held(other, record))?;
        }

        let changes: Vec<Change> = (adopted.iter())
            .map(|(address, record)| {
                Change::new(
                    address,
                    record.declared(),
                    Action::Import { identifier: record.printable_identifier().to_owned() },
                )
            })
            .collect();
        let lines = changes.iter().map(|change| format!("import {} ({})", change.address, change.type_name)).collect();
        let revision = stored.state.revision();
        let mut entries = vec![Entry::Identify(state.id.clone())];
        entries.push(Entry::Configure { settings: stack.settings.clone(), after: stack.after.clone() });
        // Naming the resource settles the doubt about an operation that may have made it.
        let settled = state.pending.iter().filter(|(_, operation)| adopted.contains_key(&operation.address));
        entries.extend(settled.map(|(token, _)| Entry::Settle(token.clone())));
        entries.extend(adopted.iter().map(|(address, record)| Entry::keep(address, Arc::clone(record))));
        // Outputs that exist stay as they are: changing an export is for a deploy and its guards.
        let mut outputs = wiring.resolve_outputs(StackIndex::FIRST, &Recorded(&state))?;
        outputs.retain(|_, output| !output.value.has_unknown());
        outputs.append(&mut state.outputs);
        entries.push(Entry::Publish(outputs));

        let moves = ExportMoves::recorded_by(&entries, &stored.state);
        moves.check_against(&others)?;
        self.warn(&moves.check_against_cloudformation(&external).await?);
        self.console.show(&Plan {
            stacks: vec![StackPlan::new(state.key.clone(), revision.clone(), changes)],
            ..Plan::default()
        });
        self.confirm("Record these resources?")?;
        self.amend(stored, revision, "import", lines, entries).await.map(|()| adopted.len())
    }

    /// Level by level, since a resource's declared values may be another's attributes.
    async fn read_all(
        &self,
        wiring: &Wiring<'_>,
        state: &mut State,
        finder: &impl Finder,
    ) -> Result<BTreeMap<Address, Arc<Record>>> {
        let (wanted, mut depths, mut levels) = (wiring.wanted(), HashMap::new(), BTreeMap::<usize, Vec<_>>::new());
        for (place, declared) in wiring.in_order() {
            let below =
                wiring.dependencies(place, declared).iter().filter_map(|source| depths.get(source).copied()).max();
            let depth = below.map_or(0, |depth: usize| depth + 1);
            depths.insert(place, depth);
            levels.entry(depth).or_default().extend(finder.names(place.address).then_some((place, declared)));
        }
        let mut adopted = BTreeMap::new();
        for level in levels.into_values() {
            let known = &*state;
            let reads = stream::iter(level).map(async |(place, declared)| {
                let schema = wiring.targets[StackIndex::FIRST].catalog.get(&declared.type_name)?;
                let config = wiring.configure(place, declared, &schema, &Recorded(known))?;
                let wanted = wanted.get(&place).map_or(&[][..], Vec::as_slice);
                let record = self.read_one(known, place.address, &schema, config, wanted, finder).await;
                record
                    .map(|record| (place.address, record))
                    .map_err(|error| error.context(format!("{} cannot be imported", place.address)))
            });
            let mut mistakes: Vec<Error> = Vec::new();
            for read in reads.buffered(READS_SIDE_BY_SIDE).collect::<Vec<_>>().await {
                match read.and_then(|(address, record)| {
                    check_is_free(state, address, &record).map(|()| (address, Arc::new(record)))
                }) {
                    Ok((address, record)) => {
                        state.resources.insert(address.clone(), Arc::clone(&record));
                        adopted.insert(address.clone(), record);
                    }
                    Err(error) => mistakes.push(error),
                }
            }
            if let Some(first) = mistakes.first() {
                return Err(Error::new(first.kind, mistakes.into_iter().flat_map(|error| error.diagnostics)));
            }
        }
        Ok(adopted)
    }

    async fn read_one(
        &self,
        state: &State,
        address: &Address,
        schema: &Schema,
        config: Config,
        wanted: &[Attribute],
        finder: &impl Finder,
    ) -> Result<Record> {
        let identifier = finder.identify(address, schema, &config).await?;
        let (regional, type_name) = (self.accounts.of(&state.key)?, schema.type_name());
        let mut record = Record::made_by(Descriptor::of(schema)?.provider, InstanceId::random(), identifier, config);
        let identifier = &record.identifier;
        let live = regional.providers.get(record.provider).read(type_name, identifier, Urgency::default()).await;
        match live.map_err(|failure| Error::failed(format!("{identifier} cannot be read: {}", failure.message)))? {
            Live::Model(_) => {}
            Live::Gone => {
                let parts: Vec<String> =
                    schema.primary_identifier().iter().map(|path| path.segments().join(".")).collect();
                return Err(Error::bad_input(format!("there is no {type_name} {identifier} in {}", state.key.region))
                    .help(format!("this type's identifier is {}", parts.join("|"))));
            }
            Live::Unreadable => {
                let unreadable =
                    || Error::bad_input(format!("a {type_name} cannot be read, so there is no telling that it exists"));
                record.attributes = finder.vouch(address).ok_or_else(unreadable)?;
            }
        }
        let secrets = self.secrets();
        AttributeReader { secrets: &secrets, stack: &state.key, schema, urgency: Urgency::default() }
            .add_missing(&mut record, wanted)
            .await?;
        Ok(record)
    }
}

fn address_of(id: &str, stack: &Stack) -> Result<Address> {
    let found: Vec<&str> =
        stack.resources.keys().filter(|address| address.answers_to(id)).map(Address::as_str).collect();
    let mistake = match found.as_slice() {
        [address] => return Ok(Address::new(address)),
        [] => Diagnostic::error(format!("the template has no resource {id}"))
            .suggest(id, stack.resources.keys().map(Address::declared)),
        _ => Diagnostic::error(format!("{id} is deployed in parts")).help(format!("name each of {}", found.join(", "))),
    };
    Err(mistake.into_error(ErrorKind::BadInput))
}

/// Either of two stacks that held one resource could delete it under the other.
fn check_is_not_held(state: &State, record: &Record) -> Result<()> {
    let holder = state.records().find(|(_, held)| held.is_same_resource(record.type_name(), &record.identifier));
    let Some((holder, held)) = holder else { return Ok(()) };
    let (stack, identifier) = (&state.key, held.printable_identifier());
    Err(Error::bad_input(format!("stack {stack} already holds {identifier}, as {holder}"))
        .help(format!("to move it, first run `cloudlane state forget {} --stack {stack}`", holder.declared())))
}

fn check_is_free(state: &State, address: &Address, record: &Record) -> Result<()> {
    check_is_not_held(state, record)?;
    let stack = &state.key;
    let is_in_doubt =
        state.pending.values().any(|operation| operation.address == *address && operation.work.verb() == Verb::Create);
    match state.resources.get(address) {
        Some(held) if !is_in_doubt => {
            Err(Error::bad_input(format!("{address} of stack {stack} is already {}", held.printable_identifier()))
                .help(format!(
                    "to let go of that one first, run `cloudlane state forget {} --stack {stack}`",
                    address.declared()
                )))
        }
        _ => Ok(()),
    }
}

struct Recorded<'a>(&'a State);

impl Known for Recorded<'_> {
    fn attribute(&self, place: ResourceRef<'_>, attribute: &Attribute) -> Option<Value> {
        self.0.resources.get(place.address)?.attributes.get(attribute).cloned()
    }

    fn record(&self, place: ResourceRef<'_>) -> Option<Arc<Record>> {
        self.0.resources.get(place.address).cloned()
    }

    fn other(&self, _: StackIndex, read: &Reference) -> Option<Value> {
        (*read == Reference::StackId).then(|| self.0.id.as_str().into())
    }
}
