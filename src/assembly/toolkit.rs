//! The part of the CDK's bootstrap that a deploy needs, made by direct calls and kept in no stack.

use std::fmt;
use std::str::FromStr;

use serde_json::json;

use super::{AppOptions, AppSettings, Bootstrap};
use crate::aws::{Service, Session, lookup};
use crate::error::{Error, Result};
use crate::names::Environment;
use crate::store::make_asset_bucket;
use crate::value::Json;

/// The first version under which the CDK makes look-ups.
const LEAST_VERSION: u32 = 8;
const CONTEXT_KEY: &str = "@aws-cdk/core:bootstrapQualifier";
const PARAMETER_PARTS: (&str, &str) = ("/cdk-bootstrap/", "/version");

/// What tells one bootstrap from another in the same environment.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Qualifier(String);

impl Default for Qualifier {
    fn default() -> Self {
        Self("hnb659fds".to_owned())
    }
}

impl FromStr for Qualifier {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let fits = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
        let is_valid = (1..=10).contains(&text.len()) && text.bytes().all(fits);
        is_valid.then(|| Self(text.to_owned())).ok_or("a qualifier has 1 to 10 small letters, digits and hyphens")
    }
}

impl Qualifier {
    pub fn in_context(options: &AppOptions, settings: &AppSettings) -> Result<Option<Self>> {
        let given = options.context.iter().rfind(|(key, _)| key == CONTEXT_KEY).map(|(_, value)| value.as_str());
        let written =
            || [&settings.context, &settings.user_context].into_iter().find_map(|all| all.get(CONTEXT_KEY)?.as_str());
        let parse =
            |text: &str| text.parse().map_err(|rule| Error::bad_input(format!("{CONTEXT_KEY} is {text:?}: {rule}")));
        given.or_else(written).map(parse).transpose()
    }
}

impl Bootstrap {
    pub fn qualifier(&self) -> Option<Qualifier> {
        let (start, end) = PARAMETER_PARTS;
        self.parameter.strip_prefix(start)?.strip_suffix(end)?.parse().ok()
    }
}

pub struct Toolkit {
    pub environment: Environment,
    qualifier: Qualifier,
    version: u32,
}

impl Toolkit {
    pub fn new(environment: Environment, qualifier: Qualifier, least_version: u32) -> Self {
        Self { environment, qualifier, version: least_version.max(LEAST_VERSION) }
    }

    pub fn parts(&self) -> [String; 3] {
        [
            format!("bucket {}", self.store("assets")),
            format!("ECR repository {}", self.store("container-assets")),
            format!("SSM parameter {}", self.parameter()),
        ]
    }

    pub async fn installed_version(&self, session: &Session) -> Result<Option<String>> {
        lookup::ssm_parameter(session, &self.parameter()).await
    }

    /// The parameter comes last and marks the work as done, so an install that was cut short is run again.
    pub async fn install(&self, session: &Session) -> Result<()> {
        let bucket = self.store("assets");
        tokio::try_join!(make_asset_bucket(session, &bucket, &self.environment), self.make_repository(session))?;
        let request = json!({"Name": self.parameter(), "Type": "String", "Value": self.version.to_string()});
        match session.call_json(Service::Ssm, "PutParameter", &request).await {
            Err(error) if !error.is("ParameterAlreadyExists") => {
                Err(error.during(format!("cannot make {}", self.parameter())))
            }
            _ => Ok(()),
        }
    }

    async fn make_repository(&self, session: &Session) -> Result<()> {
        let name = self.store("container-assets");
        // Gives whether the service answered with the error that is expected of some runs.
        let call = async |action: &str, mut request: Json, expected: &str| {
            request["repositoryName"] = json!(name);
            match session.call_json(Service::Ecr, action, &request).await {
                Err(error) if !error.is(expected) => {
                    Err(error.during(format!("cannot make the ECR repository {name}")))
                }
                reply => Ok(reply.is_err()),
            }
        };
        call("CreateRepository", json!({"imageTagMutability": "IMMUTABLE"}), "RepositoryAlreadyExistsException")
            .await?;
        if call("GetRepositoryPolicy", json!({}), "RepositoryPolicyNotFoundException").await? {
            call("SetRepositoryPolicy", json!({"policyText": self.lambda_may_pull().to_string()}), "").await?;
        }
        Ok(())
    }

    fn lambda_may_pull(&self) -> Json {
        let Environment { account, region } = &self.environment;
        let functions = format!("arn:{}:lambda:{region}:{account}:function:*", region.partition().name);
        let statement = json!({
            "Sid": "FunctionsOfThisAccount",
            "Effect": "Allow",
            "Principal": {"Service": "lambda.amazonaws.com"},
            "Action": ["ecr:BatchGetImage", "ecr:GetDownloadUrlForLayer"],
            "Condition": {"ArnLike": {"aws:SourceArn": functions}},
        });
        json!({"Version": "2012-10-17", "Statement": [statement]})
    }

    fn store(&self, kind: &str) -> String {
        format!("cdk-{}-{kind}-{}-{}", self.qualifier.0, self.environment.account, self.environment.region)
    }

    fn parameter(&self) -> String {
        let (start, end) = PARAMETER_PARTS;
        format!("{start}{}{end}", self.qualifier.0)
    }
}

impl fmt::Display for Toolkit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "aws://{}/{} ({})", self.environment.account, self.environment.region, self.qualifier.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::assembly::tests::environment;
    use crate::aws::fake::{FakeAws, Reply};

    #[tokio::test]
    async fn what_exists_is_left_as_it_is_and_the_parameter_comes_last() {
        let aws = FakeAws::answering(|call| match call.action().as_str() {
            "PUT" => Reply::s3_error(409, "BucketAlreadyOwnedByYou"),
            "GET" => Reply::ok("<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>"),
            "CreateRepository" => Reply::json_error("RepositoryAlreadyExistsException", ""),
            _ => Reply::ok("{}"),
        });
        Toolkit::new(environment(), "team".parse().unwrap(), 6).install(&aws.session()).await.unwrap();
        let mut actions = aws.actions();
        assert_eq!(actions.pop().unwrap(), "PutParameter");
        actions.sort();
        assert_eq!(actions, ["CreateRepository", "GET", "GetRepositoryPolicy", "PUT"]);
        let expected = json!({"Name": "/cdk-bootstrap/team/version", "Type": "String", "Value": "8"});
        assert_eq!(aws.calls().last().unwrap().json(), expected);
    }
}
