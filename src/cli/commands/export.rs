//! `cloudlane export`

use std::path::{Path, PathBuf};

use clap::{Args, ValueHint};
use serde::Serialize;

use crate::cli::context::Context;
use crate::cli::screen::Stream;
use crate::cli::text::{GREEN, Line, count};
use crate::engine::{Export as Exported, Options};
use crate::error::{Diagnostic, Error, Result};
use crate::files::unwritable;
use crate::names::StackKey;
use crate::state::encode_pretty;

const TEMPLATE: &str = "template.json";
const RESOURCES: &str = "resources-to-import.json";
const FINAL_TEMPLATE: &str = "template-after-import.json";

// CloudFormation's limits.
const LARGEST_TEMPLATE_BODY: usize = 51_200;
const MOST_RESOURCES_IMPORTED: usize = 200;

const EXAMPLES: &str = "\
Example:
  cloudlane export --stack shop --out handover

Nothing in the account or in state is changed. The commands that finish the move are printed.";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Export {
    /// The stack
    #[arg(long, value_name = "NAME")]
    stack: String,
    /// The folder to write the templates and the list of resources in
    #[arg(long, value_name = "FOLDER", value_hint = ValueHint::DirPath)]
    out: PathBuf,
}

impl Export {
    pub async fn run(self, context: &Context) -> Result<()> {
        let (screen, template) = (&context.screen, self.out.join(TEMPLATE));
        if template.exists() && !self.out.join(RESOURCES).exists() {
            let message = format!("{} is not from an export, and would be overwritten", template.display());
            return Err(Error::bad_input(message).help("give --out a folder of its own"));
        }
        let connection = context.connect(Options::default()).await?;
        let key = connection.locate(&self.stack).await?;
        let exported = connection.engine().export(&key).await?;

        std::fs::create_dir_all(&self.out).map_err(|cause| unwritable(&self.out, cause))?;
        write(&self.out.join(RESOURCES), &exported.resources_to_import)?;
        write(&template, &exported.for_import)?;
        let size = write(&self.out.join(FINAL_TEMPLATE), &exported.after_import)?;

        screen.diagnose(Stream::Messages, &warnings(&exported, size));
        let resources = count(exported.resources_to_import.len(), "resource");
        let done =
            Line::styled(GREEN.bold(), format!("Exported {resources} of stack {key} to {}.", self.out.display()));
        let heading = [done, Line::of("To hand them to CloudFormation, run:"), Line::default()];
        let commands = self.commands(&key, &exported).into_iter().map(|command| Line::of(command).indented(2));
        screen.print(Stream::Results, heading.into_iter().chain(commands));
        Ok(())
    }

    fn commands(&self, key: &StackKey, exported: &Exported) -> Vec<String> {
        let file = |scheme: &str, name: &str| quoted(&format!("{scheme}{}", self.out.join(name).display()));
        let aws =
            |action: &str| format!("aws cloudformation {action} --region {} --stack-name {}", key.region, key.name);
        let change_set = "--change-set-name import";
        let capabilities = "--capabilities CAPABILITY_NAMED_IAM CAPABILITY_AUTO_EXPAND";
        let parameters = exported.parameters.iter().map(|name| format!("ParameterKey={name},ParameterValue=VALUE"));
        let tags = exported.tags.iter().map(|(key, value)| quoted(&format!("{key}={value}")));
        vec![
            format!(
                "{} {change_set} --change-set-type IMPORT --template-body {} --resources-to-import {} {capabilities}{}",
                aws("create-change-set"),
                file("file://", TEMPLATE),
                file("file://", RESOURCES),
                list_flag("--parameters", parameters)
            ),
            format!("{} {change_set}", aws("wait change-set-create-complete")),
            format!("{} {change_set}", aws("execute-change-set")),
            aws("wait stack-import-complete"),
            format!("cloudlane state release --region {} --stack {key}", key.region),
            format!(
                "{} --template-file {} {capabilities}{}",
                aws("deploy"),
                file("", FINAL_TEMPLATE),
                list_flag("--tags", tags)
            ),
        ]
    }
}

/// Gives the file's size.
fn write(path: &Path, document: &impl Serialize) -> Result<usize> {
    let bytes = encode_pretty(document)?;
    std::fs::write(path, &bytes).map(|()| bytes.len()).map_err(|cause| unwritable(path, cause))
}

fn warnings(exported: &Exported, template_bytes: usize) -> Vec<Diagnostic> {
    let left_out = exported.left_out.iter().map(|it| {
        Diagnostic::warning(format!("{} ({}) is left out: {}", it.address, it.type_name, it.reason))
            .help("it stays in the account, and what reads it has its present value written in")
    });
    let too_large = (template_bytes > LARGEST_TEMPLATE_BODY).then(|| {
        Diagnostic::warning(format!("the templates are over the {LARGEST_TEMPLATE_BODY} bytes of a --template-body"))
            .help("upload the first to S3 and pass --template-url, and give the last command an --s3-bucket")
    });
    let too_many = (exported.resources_to_import.len() > MOST_RESOURCES_IMPORTED).then(|| {
        Diagnostic::warning(format!("CloudFormation imports at most {MOST_RESOURCES_IMPORTED} resources at a time"))
            .help("import them in parts, each with the resources that it reads already in the stack")
    });
    left_out.chain(too_large).chain(too_many).collect()
}

fn list_flag(flag: &str, words: impl Iterator<Item = String>) -> String {
    let words: Vec<String> = words.collect();
    if words.is_empty() { String::new() } else { format!(" {flag} {}", words.join(" ")) }
}

/// Quoting fails only on a NUL, which neither a path nor a tag can hold.
fn quoted(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}
