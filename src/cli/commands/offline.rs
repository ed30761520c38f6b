//! What `validate`, `graph` and `permissions` share: compiling with no credentials and no network.

use clap::Args;
use secrecy::ExposeSecret;

use crate::cli::context::Context;
use crate::cli::flags::{Source, Values};
use crate::cli::screen::Stream;
use crate::engine::compile_offline;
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
}

impl Offline {
    /// Prints the warnings.
    pub async fn compile(&self, context: &Context) -> Result<Compilation> {
        let (overrides, mut selection) = (self.values.overrides()?, self.source.selection()?);
        let environment = Environment {
            account: context.global.account.clone().unwrap_or_else(|| AccountId::new(PLACEHOLDER_ACCOUNT)),
            region: context.global.region.clone().unwrap_or_else(LocalCloud::default_region),
        };
        let is_template = matches!(selection.kind()?, SourceKind::Template(_));
        let placeholders = Placeholders {
            account: context.global.account.is_none().then(|| environment.account.to_string()),
            region: context.global.region.is_none().then(|| environment.region.to_string()),
            stack: (is_template && selection.stacks.is_empty()).then(|| PLACEHOLDER_STACK.to_owned()),
        };
        selection.stacks.extend(placeholders.stack.clone());

        let stacks = compile_offline(&selection, &overrides, &environment).await?;
        for (_, compiled) in &stacks {
            compiled.no_echo.iter().for_each(|(_, text)| context.screen.redactor.add(text.expose_secret()));
            context.screen.diagnose(Stream::Messages, &compiled.warnings);
        }
        Ok(Compilation { stacks, placeholders })
    }
}
