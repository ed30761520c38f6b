//! Checks that `cdk bootstrap` has prepared an account and region.

use crate::assets::{fill_placeholders, how_to_bootstrap};
use crate::aws::{Session, lookup};
use crate::error::{Error, Result};
use crate::names::Environment;

/// The bootstrap that a stack needs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bootstrap {
    /// The SSM parameter that holds the installed version.
    pub parameter: String,
    pub least_version: u32,
}

pub async fn check_bootstrap(session: &Session, environment: &Environment, bootstrap: &Bootstrap) -> Result<()> {
    let Environment { account, region } = environment;
    let parameter = fill_placeholders(&bootstrap.parameter, environment);
    let least = bootstrap.least_version;
    let problem = match lookup::ssm_parameter(&session.in_region(region), &parameter).await? {
        None => {
            let problem = format!("has not been bootstrapped for the CDK: there is no SSM parameter {parameter}");
            let help = format!("run `cloudlane bootstrap aws://{account}/{region}` in the app's folder");
            return Err(Error::bad_input(format!("account {account} in {region} {problem}")).help(help));
        }
        Some(text) => match text.trim().parse::<u32>() {
            Ok(version) if version >= least => return Ok(()),
            Ok(version) => format!("has version {version} of the CDK bootstrap, and the app needs {least} or later"),
            Err(_) => format!("has a damaged CDK bootstrap: the SSM parameter {parameter} is not a version number"),
        },
    };
    Err(Error::bad_input(format!("account {account} in {region} {problem}")).help(how_to_bootstrap(environment)))
}
