//! Groups the commands and flags of `--help`, so that the common ones stand out.

use std::fmt::Write;

use clap::Command;

/// The flags that most runs need have no heading.
pub mod headings {
    pub const CDK: &str = "CDK apps";
    pub const GUARDS: &str = "Guards";
    pub const PACKAGING: &str = "Local code and macros";
    pub const RUN: &str = "The run";
    pub const STACK: &str = "Stack settings";
}

const GROUPS: [(&str, &[&str]); 6] = [
    ("Every day", &["deploy", "plan", "destroy", "outputs", "watch"]),
    ("Operating", &["rollback", "drift", "wait", "show", "state"]),
    ("Offline", &["validate", "graph", "permissions"]),
    ("Moving in and out", &["import", "export"]),
    ("CDK apps", &["ls", "synth", "diff", "bootstrap"]),
    ("Setting up", &["selftest", "completions"]),
];

/// clap has headings for flags, but not for commands.
pub fn with_groups(command: Command) -> Command {
    let header = *command.get_styles().get_header();
    let mut listing = String::new();
    for (title, names) in GROUPS {
        let _ = writeln!(listing, "{header}{title}:{header:#}");
        for member in names.iter().filter_map(|name| command.find_subcommand(name)) {
            let _ = writeln!(listing, "  {:<13}{}", member.get_name(), member.get_about().cloned().unwrap_or_default());
        }
        listing.push('\n');
    }
    let options = format!("{header}Options for every command:{header:#}\n{{options}}");
    command.help_template(format!("{{about}}\n\n{{usage-heading}} {{usage}}\n\n{listing}{options}{{after-help}}"))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use clap::CommandFactory;

    use super::*;
    use crate::cli::arguments::Arguments;

    #[test]
    fn every_command_is_in_a_group() {
        let command = Arguments::command();
        let grouped: BTreeSet<&str> = GROUPS.iter().flat_map(|(_, names)| *names).copied().collect();
        assert_eq!(grouped, command.get_subcommands().map(Command::get_name).collect());
    }
}
