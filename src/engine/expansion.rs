//! What the source stage needs of a run, to expand a stack's templates.

use std::collections::BTreeMap;

use async_trait::async_trait;

use super::Engine;
use super::compile::{Online, World};
use crate::apply::Event;
use crate::aws::Session;
use crate::error::{Error, Result};
use crate::source::{Host, StateBucket};
use crate::template::SsmFact;
use crate::value::Value;

const MACRO: &str = "AWS::CloudFormation::Macro";

pub(super) struct OnlineHost<'a> {
    pub engine: &'a Engine<'a>,
    pub world: &'a Online<'a>,
}

#[async_trait(?Send)]
impl Host for OnlineHost<'_> {
    fn session(&self) -> Option<&Session> {
        (!self.engine.accounts.is_local()).then_some(&self.world.regional.session)
    }

    fn state_bucket(&self) -> StateBucket {
        self.engine.accounts.state_address().map_or(StateBucket::Default, |named| StateBucket::Named(named.to_owned()))
    }

    fn note(&self, text: &str) {
        self.engine.console.notify(Event::Note(text));
    }

    async fn ssm_parameter(&self, name: &str) -> Result<Option<String>> {
        Ok(match self.world.ssm_parameter(name).await? {
            SsmFact::Value(value) => Some(value),
            _ => None,
        })
    }

    async fn macro_function(&self, name: &str) -> Result<Option<String>> {
        let Online { external, state, earlier, .. } = self.world;
        let others = external.other_stacks(&state.key).await?;
        let in_run = earlier.iter().map(|(_, state)| *state).filter(|other| other.key.shares_environment(&state.key));
        let mut functions = BTreeMap::new();
        for declaring in others.iter().chain(in_run).chain([*state]) {
            for record in declaring.resources.values().filter(|record| record.type_name().as_str() == MACRO) {
                let text = |property| record.applied().get(property).and_then(Value::as_str);
                let function = text("FunctionName").filter(|_| text("Name") == Some(name));
                functions.extend(function.map(|function| (function, declaring.key.name.as_str())));
            }
        }
        if functions.len() > 1 {
            let stacks: Vec<&str> = functions.into_values().collect();
            let ambiguous = Error::bad_input(format!("stacks {} each declare a macro {name}", stacks.join(" and ")));
            return Err(ambiguous.help(format!("choose its function with --macro {name}=FUNCTION")));
        }
        Ok(functions.into_keys().next().map(str::to_owned))
    }
}

/// For the commands that use no account.
pub struct OfflineHost<'a> {
    /// `s3://bucket[/prefix]`, or `None` for the default bucket.
    pub state: Option<String>,
    pub note: &'a dyn Fn(&str),
}

#[async_trait(?Send)]
impl Host for OfflineHost<'_> {
    fn session(&self) -> Option<&Session> {
        None
    }

    fn state_bucket(&self) -> StateBucket {
        self.state.clone().map_or(StateBucket::Default, StateBucket::Named)
    }

    fn note(&self, text: &str) {
        (self.note)(text);
    }

    async fn ssm_parameter(&self, _: &str) -> Result<Option<String>> {
        Ok(None)
    }

    async fn macro_function(&self, _: &str) -> Result<Option<String>> {
        Ok(None)
    }
}
