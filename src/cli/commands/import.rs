//! `cloudlane import`

use clap::Args;

use crate::aws::lookup;
use crate::cli::context::{Connection, Context};
use crate::cli::flags::{Locking, Source, Values, pair};
use crate::cli::screen::Stream;
use crate::cli::text::{GREEN, Line, count};
use crate::error::{Diagnostic, Error, Result};
use crate::names::StackKey;
use crate::source::{Selection, StackOverrides};
use crate::template::no_echo_parameters;

const EXAMPLES: &str = "\
Examples:
  cloudlane import shop.yaml --stack shop --resource Orders=orders-prod
  cloudlane import --from-cloudformation --stack shop -p ApiKey=\"$KEY\"
  cloudlane import --from-cloudformation     Every stack of the CDK app here

Nothing in the account is changed. IDENTIFIER is Cloud Control's, with | between the parts of a compound one.";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("stacks", |flag| flag.required_unless_present("from_cloudformation").help("The stack to import into")))]
pub struct Import {
    #[command(flatten)]
    source: Source,
    /// A logical id of the template, and the existing resource that it is to stand for
    #[arg(long = "resource", value_name = "ID=IDENTIFIER", value_parser = pair, num_args = 1..)]
    #[arg(required_unless_present = "from_cloudformation")]
    resources: Vec<(String, String)>,
    /// Take over the CloudFormation stack of this name, or all of an app's; -p is then only for NoEcho values
    #[arg(long, conflicts_with_all = ["resources", "tags"])]
    from_cloudformation: bool,
    #[command(flatten)]
    values: Values,
    #[command(flatten)]
    locking: Locking,
}

impl Import {
    pub async fn run(self, context: &Context) -> Result<()> {
        let (overrides, selection) = (self.values.overrides()?, self.source.selection()?);
        let is_one_name = self.source.has_only_names() && selection.picks.is_empty() && selection.stacks.len() == 1;
        if self.from_cloudformation && !is_one_name {
            if !selection.is_cdk() {
                return Err(Error::bad_input("--from-cloudformation takes one --stack NAME, or a CDK app")
                    .help("it reads the template from CloudFormation"));
            }
            let connection = context.connect_for(&selection, self.locking.options()).await?;
            return import_app(context, &connection, &selection, &overrides).await;
        }
        let [name] = self.source.stacks.as_slice() else {
            return Err(Error::bad_input("import works on one stack, but --stack was given more than once"));
        };
        let connection = context.connect_for(&selection, self.locking.options()).await?;
        if self.from_cloudformation {
            let stack = connection.locate(name).await?;
            let (imported, steps) =
                connection.engine().import_from_cloudformation(&stack, &overrides.parameters).await?;
            report(context, &stack, imported, &steps);
        } else {
            let (stack, imported) = self.import_named(&connection, name, &overrides).await?;
            let next = format!("`cloudlane drift --stack {stack}` shows where they differ from the template.");
            report(context, &stack, imported, &next);
        }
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

/// In dependency order, so that each import finds its export here. Run again, it goes on where it stopped.
async fn import_app(
    context: &Context,
    connection: &Connection,
    app: &Selection,
    overrides: &StackOverrides,
) -> Result<()> {
    let (screen, accounts) = (&context.screen, &connection.accounts);
    let sources = app.sources(&accounts.default_environment(), connection.cloud(), &overrides.parameters).await?;
    let mut ours = Vec::new();
    for source in &sources {
        let stack = &source.key;
        if !accounts.load(stack).await?.state.holds_nothing() {
            screen.say(format_args!("Stack {stack} is here already."));
        } else if lookup::cloudformation_outputs(&accounts.of(stack)?.session, &stack.name).await?.is_none() {
            let absent = Diagnostic::warning(format!("CloudFormation has no stack {stack} in {}", stack.region));
            screen.diagnose(Stream::Messages, &[absent.help("the next deploy creates it")]);
            continue;
        } else {
            let (mut given, no_echo) = (source.given.clone(), no_echo_parameters(&source.template));
            given.retain(|name, _| no_echo.contains(name));
            let (imported, steps) = connection.engine().import_from_cloudformation(stack, &given).await?;
            report(context, stack, imported, &steps);
        }
        ours.insert(0, stack.to_string());
    }
    match ours.len() {
        0 => {
            return Err(
                Error::bad_input("CloudFormation has none of the app's stacks").help("check --region and --profile")
            );
        }
        1 => {}
        _ => screen.say(format_args!("Retire CloudFormation's stacks in this order: {}.", ours.join(", "))),
    }
    Ok(())
}

fn report(Context { screen, .. }: &Context, stack: &StackKey, imported: usize, next: &str) {
    let done = Line::styled(GREEN.bold(), format!("Imported {} into stack {stack}.", count(imported, "resource")));
    screen.print(Stream::Results, [done].into_iter().chain(screen.redactor.scrub(next).lines().map(Line::of)));
}
