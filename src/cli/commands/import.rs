//! `cloudlane import`

use clap::Args;

use crate::cli::context::{Connection, Context};
use crate::cli::flags::{Locking, Source, Values, pair};
use crate::cli::screen::Stream;
use crate::cli::text::{GREEN, Line, count};
use crate::error::{Error, Result};
use crate::names::StackKey;
use crate::source::StackOverrides;

const EXAMPLES: &str = "\
Examples:
  cloudlane import shop.yaml --stack shop --resource Orders=orders-prod
  cloudlane import --from-cloudformation --stack shop -p ApiKey=\"$KEY\"

Nothing in the account is changed. IDENTIFIER is Cloud Control's, with | between the parts of a compound one.";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("stacks", |flag| flag.required(true).help("The stack to import into")))]
pub struct Import {
    #[command(flatten)]
    source: Source,
    /// A logical id of the template, and the existing resource that it is to stand for
    #[arg(long = "resource", value_name = "ID=IDENTIFIER", value_parser = pair, num_args = 1..)]
    #[arg(required_unless_present = "from_cloudformation")]
    resources: Vec<(String, String)>,
    /// Take over the CloudFormation stack of this name; -p is then only for NoEcho values
    #[arg(long, conflicts_with_all = ["words", "context", "resources", "tags"])]
    from_cloudformation: bool,
    #[command(flatten)]
    values: Values,
    #[command(flatten)]
    locking: Locking,
}

impl Import {
    pub async fn run(self, context: &Context) -> Result<()> {
        let [name] = self.source.stacks.as_slice() else {
            return Err(Error::bad_input("import works on one stack, but --stack was given more than once"));
        };
        let (screen, overrides) = (&context.screen, self.values.overrides()?);
        let connection = context.connect_for(&self.source.selection()?, self.locking.options()).await?;
        let (stack, imported, next) = if self.from_cloudformation {
            let stack = connection.stack(name)?;
            let (imported, steps) =
                connection.engine().import_from_cloudformation(&stack, &overrides.parameters).await?;
            (stack, imported, steps)
        } else {
            let (stack, imported) = self.import_named(&connection, name, &overrides).await?;
            let next = format!("`cloudlane drift --stack {stack}` shows where they differ from the template.");
            (stack, imported, next)
        };
        let done = Line::styled(GREEN.bold(), format!("Imported {} into stack {stack}.", count(imported, "resource")));
        screen.print(Stream::Results, [done].into_iter().chain(screen.redactor.scrub(&next).lines().map(Line::of)));
        Ok(())
    }

    async fn import_named(
        &self,
        connection: &Connection,
        name: &str,
        overrides: &StackOverrides,
    ) -> Result<(StackKey, usize)> {
        let (environment, cloud) = (connection.accounts.default_environment(), connection.cloud());
        let sources = self.source.selection()?.sources(&environment, cloud, &overrides.parameters).await?;
        // The others came along as dependencies.
        let mut named = sources.iter().filter(|source| sources.iter().all(|other| !other.after.contains(&source.key)));
        let (Some(source), None) = (named.next(), named.next()) else {
            return Err(Error::bad_input(format!("import works on one stack, but --stack {name} selects several")));
        };
        Ok((source.key.clone(), connection.engine().import(source, overrides, &self.resources).await?))
    }
}
