//! One error type for every call, whichever client made it.

use std::error::Error as StdError;
use std::fmt;

use aws_credential_types::provider::error::CredentialsError;
use aws_smithy_runtime_api::client::orchestrator::HttpResponse;
use aws_smithy_runtime_api::client::result::{ConnectorError, SdkError};
use aws_smithy_types::error::metadata::ProvideErrorMetadata;

use crate::error::Error;
use crate::names::Region;

#[derive(Clone, Debug)]
pub struct CallError {
    pub code: Option<String>,
    /// From the service, so it may quote what was sent.
    pub message: String,
    pub status: Option<u16>,
    pub fault: Fault,
    /// Whether this attempt or an earlier one may have taken effect.
    pub may_have_run: bool,
    /// Where S3 says that the bucket is.
    pub(super) bucket_region: Option<Region>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// None could be loaded, or AWS does not accept them.
    Credentials,
    Denied,
    Throttled,
    /// No connection was made, so nothing was sent.
    Unreachable,
    /// The reply was lost, unreadable, or a server error.
    Unanswered,
    /// The service understood the call and said no.
    Refused,
}

const THROTTLED: &[&str] = &[
    "Throttling",
    "ThrottlingException",
    "ThrottledException",
    "Throttled",
    "RequestLimitExceeded",
    "RequestThrottled",
    "TooManyRequestsException",
    "SlowDown",
    // S3 turned the call away because another overlapped it, which also only takes waiting.
    "ConditionalRequestConflict",
    "OperationAborted",
];
const BAD_CREDENTIALS: &[&str] = &[
    "AuthFailure",
    "ExpiredToken",
    "ExpiredTokenException",
    "InvalidAccessKeyId",
    "InvalidClientTokenId",
    "InvalidSignatureException",
    "InvalidToken",
    "RequestExpired",
    "SignatureDoesNotMatch",
    "UnrecognizedClientException",
];
const DENIED: &[&str] = &["AccessDenied", "AccessDeniedException", "AuthorizationError", "UnauthorizedOperation"];
/// These can come with a 4xx status.
const SERVER_ERRORS: &[&str] =
    &["HandlerInternalFailureException", "NetworkFailureException", "RequestTimeout", "ServiceInternalErrorException"];

impl CallError {
    pub fn new(fault: Fault, message: impl Into<String>) -> Self {
        let may_have_run = fault == Fault::Unanswered;
        Self { code: None, message: message.into(), status: None, fault, may_have_run, bucket_region: None }
    }

    pub fn answered(status: u16, code: Option<&str>, message: Option<&str>) -> Self {
        let among = |codes: &[&str]| code.is_some_and(|code| codes.contains(&code));
        let fault = match status {
            _ if among(THROTTLED) => Fault::Throttled,
            _ if among(BAD_CREDENTIALS) => Fault::Credentials,
            _ if among(DENIED) => Fault::Denied,
            _ if among(SERVER_ERRORS) => Fault::Unanswered,
            429 => Fault::Throttled,
            403 => Fault::Denied,
            501 => Fault::Refused,
            // An error with a status of success is a reply that could not be read.
            200..300 | 408 | 500.. => Fault::Unanswered,
            _ => Fault::Refused,
        };
        let message = message.map_or_else(|| format!("HTTP status {status}"), str::to_owned);
        Self { code: code.map(str::to_owned), status: Some(status), ..Self::new(fault, message) }
    }

    pub fn is(&self, code: &str) -> bool {
        self.code.as_deref() == Some(code)
    }

    /// Whether the same call may succeed a little later.
    pub fn is_transient(&self) -> bool {
        matches!(self.fault, Fault::Throttled | Fault::Unreachable | Fault::Unanswered)
    }

    /// `<what was being done>: <what went wrong>`, with the next step.
    pub fn during(self, doing: impl fmt::Display) -> Error {
        Error::from(self).context(doing)
    }

    pub(super) fn no_credentials(error: &(dyn StdError + 'static)) -> Self {
        let mut causes = chain(error).filter_map(|cause| cause.downcast_ref::<CredentialsError>());
        let message = match causes.next() {
            Some(CredentialsError::CredentialsNotLoaded(_)) => "no AWS credentials were found".to_owned(),
            _ => format!("AWS credentials could not be loaded: {}", root_cause(error)),
        };
        Self::new(Fault::Credentials, message)
    }

    pub(super) fn lost(error: &(dyn StdError + 'static)) -> Self {
        Self::new(Fault::Unanswered, format!("no reply came from AWS: {}", root_cause(error)))
    }

    fn help(&self) -> Option<&'static str> {
        match self.fault {
            Fault::Credentials => Some(
                "sign in again (aws login, or aws sso login), name a profile with --profile, or set \
                 AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; --local needs no account",
            ),
            Fault::Denied => Some("allow the call in the caller's IAM policy, or use another profile"),
            Fault::Unreachable if self.message.contains("certificate") => {
                Some("if a private authority signed it, name a file of its certificates in AWS_CA_BUNDLE")
            }
            Fault::Unreachable => Some("check the network, the region's name, AWS_ENDPOINT_URL and HTTPS_PROXY"),
            Fault::Throttled | Fault::Unanswered => Some("the call was tried several times; run the command again"),
            Fault::Refused => None,
        }
    }
}

fn chain<'a>(error: &'a (dyn StdError + 'static)) -> impl Iterator<Item = &'a (dyn StdError + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}

fn root_cause(error: &(dyn StdError + 'static)) -> String {
    chain(error).last().unwrap_or(error).to_string()
}

impl From<&ConnectorError> for CallError {
    fn from(error: &ConnectorError) -> Self {
        // The HTTP client's error types are private, so only their words tell that no connection was made.
        let says = |words: &str| chain(error).any(|cause| cause.to_string().contains(words));
        if chain(error).any(|cause| cause.is::<CredentialsError>()) || (error.is_other() && says("identity")) {
            Self::no_credentials(error)
        } else if says("(Connect)") || says("connect timeout") {
            Self::new(Fault::Unreachable, format!("AWS cannot be reached: {}", root_cause(error)))
        } else if error.is_user() || says("endpoint") {
            Self::new(Fault::Refused, format!("the call could not be made: {}", root_cause(error)))
        } else {
            Self::lost(error)
        }
    }
}

impl<E: ProvideErrorMetadata + StdError + 'static> From<SdkError<E, HttpResponse>> for CallError {
    fn from(error: SdkError<E, HttpResponse>) -> Self {
        match &error {
            SdkError::ServiceError(context) => {
                let (cause, reply) = (context.err(), context.raw());
                let bucket_region = reply.headers().get("x-amz-bucket-region").map(Region::new);
                Self { bucket_region, ..Self::answered(reply.status().as_u16(), cause.code(), cause.message()) }
            }
            SdkError::ConstructionFailure(_) => {
                Self::new(Fault::Refused, format!("the call could not be made: {}", root_cause(&error)))
            }
            SdkError::DispatchFailure(failure) => {
                failure.as_connector_error().map_or_else(|| Self::lost(&error), Self::from)
            }
            _ => Self::lost(&error),
        }
    }
}

impl fmt::Display for CallError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.code, self.fault) {
            (Some(code), Fault::Credentials) => write!(f, "AWS refused the credentials: {} ({code})", self.message),
            (Some(code), _) => write!(f, "{} ({code})", self.message),
            (None, _) => f.write_str(&self.message),
        }
    }
}

impl StdError for CallError {}

impl From<CallError> for Error {
    fn from(error: CallError) -> Self {
        let failed = Self::failed(error.to_string());
        match error.help() {
            Some(help) => failed.help(help),
            None => failed,
        }
    }
}
