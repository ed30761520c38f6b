//! `cloudlane completions`

use clap::{Args, CommandFactory};
use clap_complete::{Generator, Shell};

use crate::cli::arguments::Arguments;
use crate::cli::context::Context;
use crate::error::{Error, Result};

const EXAMPLES: &str = "\
Examples:
  source <(cloudlane completions bash)
  cloudlane completions zsh > ~/.zfunc/_cloudlane
  cloudlane completions fish > ~/.config/fish/completions/cloudlane.fish";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Completions {
    /// The shell to complete in
    shell: Shell,
}

impl Completions {
    pub fn run(self, context: &Context) -> Result<()> {
        let (mut command, mut script) = (Arguments::command(), Vec::new());
        command.build();
        let generated = self.shell.try_generate(&command, &mut script);
        generated.map_err(|error| Error::failed(format!("the script cannot be made: {error}")))?;
        context.screen.document(&String::from_utf8_lossy(&script));
        Ok(())
    }
}
