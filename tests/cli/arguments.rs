use insta::assert_snapshot;

use crate::sandbox::*;

#[test]
fn every_command_has_help_with_an_example() {
    let sandbox = Sandbox::new();
    assert_snapshot!(sandbox.ok("--help").seen());
    let help = sandbox.ok("--help").stdout;
    let listing = help.split_once("Every day:").unwrap().1.split_once("Options for").unwrap().0;
    let commands = listing.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let actions = ["list", "show", "history", "template", "release", "forget", "mv", "unlock"]
        .map(|action| format!("state {action}"));
    for command in commands.chain(actions.iter().map(String::as_str)) {
        let help = sandbox.ok(&format!("{command} --help")).stdout;
        assert!(help.split_once("\nExample").unwrap().1.contains(&format!("cloudlane {command}")), "{help}");
    }
}

#[test]
fn the_version_and_completions_are_results() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.ok("--version").stdout, format!("cloudlane {}\n", env!("CARGO_PKG_VERSION")));
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        assert!(sandbox.ok(&format!("completions {shell}")).stdout.contains("force-stateful-recreation"));
    }
}

#[test]
fn bad_arguments_change_nothing() {
    let sandbox = Sandbox::new();
    let cases = [
        ("deploy chain.yaml --yes", "--stack NAME"),
        ("deploy chain.yml --stack app --yes", "did you mean chain.yaml?"),
        ("deploy chain.yaml --stack my_app --yes", "not a stack name"),
        ("deploy chain.yaml --stack app", "--yes"),
        ("deploy chain.yaml --stack app --yes --concurrency 0", "--concurrency"),
        ("deploy chain.yaml --stack app --yes --lock-timeout soon", "like 30s"),
        ("deploy chain.yaml --stack app --yes --lock-timeout 18446744073709551615", "longest wait"),
        ("deploy chain.yaml --stack app --yes --tag team", "--tag"),
        ("deploy chain.yaml --stack app --yes --tag a=b --clear-tags", "cannot be used with"),
        ("deploy chain.yaml --stack app --yes --replace Jobs", "unexpected argument 'Jobs'"),
        ("deploy chain.yaml --stack app --yes --replace=", "names no resource"),
        ("deploy chain.yaml --stack app --yes --replace=Job", "did you mean Jobs?"),
        ("deploy chain.yaml --stack app --yes --timeline nowhere/t.svg", "cannot be written"),
        ("deploy chain.yaml --stack app --yes --timeline app", "cannot be written"),
        ("deploy chain.yaml --stack app --yes --region Ohio", "eu-west-1"),
        ("deploy chain.yaml --stack app --yes --role-arn admin", "role/Name"),
        ("deploy chain.yaml --stack app --yes --state s3://ours", "--state"),
        ("plan chain.yaml --stack app --json --markdown", "cannot be used with"),
        ("plan chain.yaml --stack app --out nowhere/plan", "cannot be written"),
        ("destroy --yes", "--stack NAME"),
        ("drift --stack app --force-stateful-recreation", "--revert"),
        ("import chain.yaml --stack app --yes", "--resource"),
        ("state show", "--stack NAME"),
        ("outputs --stack app", "there is no stack app"),
    ];
    for (words, phrase) in cases {
        sandbox.run(words, BAD_INPUT).says(phrase);
    }
    assert!(sandbox.stacks().is_empty());
}

#[test]
fn the_lease_is_validated() {
    let sandbox = Sandbox::new();
    for seconds in ["0", "-1", "soon", "99999999999"] {
        finish(sandbox.command("state list").env("CLOUDLANE_LEASE_SECONDS", seconds), BAD_INPUT).says("from 1 to");
    }
}

#[test]
fn the_local_cloud_says_what_it_is_and_ignores_the_environment() {
    let sandbox = Sandbox::new();
    let variables = [("CLOUDLANE_STATE", "nonsense"), ("AWS_REGION", "eu-north-1"), ("AWS_PROFILE", "absent")];
    let deployed = finish(sandbox.command("deploy chain.yaml --stack app --yes").envs(variables), DONE);
    assert!(deployed.stderr.starts_with("local: simulating") && deployed.stdout.contains("sqs.us-east-1"));
    assert_eq!(sandbox.read(".cloudlane/.gitignore"), "*\n");
    sandbox.ok("deploy chain.yaml --stack app --yes --region eu-west-1").says("sqs.eu-west-1");
}

#[test]
fn a_missing_region_or_credentials_come_with_the_fix() {
    let sandbox = Sandbox::new();
    let seen = ["state list", "state list --region eu-west-1"].into_iter().zip([BAD_INPUT, FAILED]);
    assert_snapshot!(
        seen.map(|(words, code)| finish(&mut sandbox.bare_command(words), code).seen()).collect::<String>()
    );
}
