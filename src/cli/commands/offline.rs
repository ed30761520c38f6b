//! What `validate`, `graph` and `permissions` share: compiling with no credentials and no network.

use clap::Args;
use secrecy::ExposeSecret;

use crate::cli::context::Context;
use crate::cli::flags::{Source, Values};
use crate::cli::screen::Stream;
use crate::engine::{OfflineHost, compile_offline};
use crate::error::Result;
use crate::local::LocalCloud;
use crate::names::{AccountId, Environment};
use crate::permissions::Placeholders;
use crate::source::SourceKind;
use crate::source::StackSource;
use crate::template::Compiled;

const PLACEHOLDER_ACCOUNT: &str = "000000000000";
const PLACEHOLDER_STACK: &str = "unnamed-stack";

#[derive(Args)]
#[command(mut_arg("stacks", |flag| flag.help("A stack to select from an app, or the value of AWS::StackName")))]
pub struct Offline {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    values: Values,
}

pub struct Compilation {
    pub stacks: Vec<(StackSource, Compiled)>,
    pub placeholders: Placeholders,
    /// Where state is kept, unless in the default bucket.
    pub state: Option<String>,
}

impl Offline {
    /// Prints the warnings.
    pub async fn compile(&self, context: &Context) -> Result<Compilation> {
        let (overrides, mut selection) = (self.values.overrides()?, self.source.selection()?);
        let (global, defaults) = (&context.global, selection.defaults()?);
        let (account, region) = (
            global.account.as_ref().or(defaults.account.as_ref()),
            global.region.as_ref().or(defaults.region.as_ref()),
        );
        let environment = Environment {
            account: account.cloned().unwrap_or_else(|| AccountId::new(PLACEHOLDER_ACCOUNT)),
            region: region.cloned().unwrap_or_else(LocalCloud::default_region),
        };
        let is_template = matches!(selection.kind()?, SourceKind::Template(_));
        let placeholders = Placeholders {
            account: account.is_none().then(|| environment.account.to_string()),
            region: region.is_none().then(|| environment.region.to_string()),
            stack: (is_template && selection.stacks.is_empty() && !selection.has_stack_name()?)
                .then(|| PLACEHOLDER_STACK.to_owned()),
        };
        selection.stacks.extend(placeholders.stack.clone());

        let host = OfflineHost { state: global.state(&defaults), note: &|text| context.screen.say(text) };
        let stacks = compile_offline(&selection, &overrides, &environment, &host).await?;
        for (_, compiled) in &stacks {
            compiled.no_echo.iter().for_each(|(_, text)| context.screen.redactor.add(text.expose_secret()));
            context.screen.diagnose(Stream::Messages, &compiled.warnings);
        }
        Ok(Compilation { stacks, placeholders, state: global.state(&defaults) })
    }
}
