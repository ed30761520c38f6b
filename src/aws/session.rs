//! One set of credentials in one region, and the clients that use them.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use aws_config::environment::EnvironmentVariableRegionProvider;
use aws_config::identity::IdentityCache;
use aws_config::meta::region::RegionProviderChain;
use aws_config::profile::{ProfileFileCredentialsProvider, ProfileFileRegionProvider, ProfileSet};
use aws_config::provider_config::ProviderConfig;
use aws_config::retry::RetryConfig;
use aws_config::stalled_stream_protection::StalledStreamProtectionConfig;
use aws_config::sts::AssumeRoleProvider;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, SdkConfig};
use aws_credential_types::Credentials;
use aws_credential_types::provider::SharedCredentialsProvider;
use aws_smithy_async::rt::sleep::TokioSleep;
use aws_smithy_async::time::SystemTimeSource;
use aws_smithy_runtime_api::client::http::SharedHttpClient;
use aws_smithy_types::checksum_config::{RequestChecksumCalculation, ResponseChecksumValidation};
use tokio::sync::OnceCell;

use super::cloud_control::CloudControl;
use super::credentials::{self, Keys, User};
use super::pacing::Limiter;
use super::retry::{bounded, retry};
use super::transport::{CONNECT_TIMEOUT, Pools, READ_TIMEOUT, Transport};
use super::{CallError, Service};
use crate::error::{Diagnostic, Error, ErrorKind, Result};
use crate::names::{AccountId, Region};

const SDK_ATTEMPTS: u32 = 8;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub region: Option<String>,
    pub profile: Option<String>,
    pub user: Option<Arc<dyn User>>,
}

#[derive(Clone, Debug)]
pub struct Caller {
    pub account: AccountId,
    pub arn: String,
}

#[derive(Clone)]
pub struct Session {
    account: Arc<Account>,
    clients: Arc<Clients>,
}

/// What the sessions of one set of credentials share.
struct Account {
    config: SdkConfig,
    keys: Option<Keys>,
    /// `AWS_ENDPOINT_URL_<SERVICE>`, by service.
    endpoints: BTreeMap<String, String>,
    caller: OnceCell<Caller>,
    regions: Mutex<HashMap<Region, Arc<Clients>>>,
}

struct Clients {
    region: Region,
    /// Makes one attempt a call. The SDK's own retries hide whether a call may have run, draw on a
    /// small allowance that a burst of throttling empties, and would go round the limiter.
    config: SdkConfig,
    s3: OnceLock<aws_sdk_s3::Client>,
    cloudformation: OnceLock<aws_sdk_cloudformation::Client>,
    secrets_manager: OnceLock<aws_sdk_secretsmanager::Client>,
    cloud_control: OnceLock<CloudControl>,
    transport: OnceLock<Result<Transport, CallError>>,
    limiters: Mutex<HashMap<Service, Limiter>>,
}

impl Session {
    /// Reads the environment and the profile files. Credentials are loaded by the first call.
    pub async fn load(options: &Options) -> Result<Self> {
        let profiles = credentials::profiles(options.profile.as_deref()).await;
        if let Some((profile, profiles)) = options.profile.as_ref().zip(profiles.as_ref()) {
            check_profile(profile, profiles)?;
        }
        let region = aws_config::Region::new(find_region(options).await?.to_string());
        let http = SharedHttpClient::new(Pools::trusting(credentials::trusted_authorities(profiles.as_ref())?));
        let mut loader = aws_config::defaults(BehaviorVersion::latest())
            .region(region.clone())
            .http_client(http.clone())
            .timeout_config(timeouts());
        let settings = ProviderConfig::without_region().with_region(Some(region.clone())).with_http_client(http);
        if let Some(profile) = &options.profile {
            // As in the AWS CLI, a profile named on the command line wins over keys in the environment.
            let credentials = ProfileFileCredentialsProvider::builder().configure(&settings).profile_name(profile);
            loader = loader.profile_name(profile).credentials_provider(credentials.build());
        }
        let mut config = loader.load().await;
        if let Some(endpoint) = config.endpoint_url()
            && !url::Url::parse(endpoint).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
        {
            let error = Error::bad_input(format!("the endpoint {endpoint:?} is not an http or https address"));
            return Err(error.help("correct AWS_ENDPOINT_URL, or endpoint_url in the profile"));
        }
        let has_keys = std::env::var_os("AWS_ACCESS_KEY_ID").is_some_and(|id| !id.is_empty());
        if let Some(profiles) = profiles.filter(|_| options.profile.is_some() || !has_keys)
            && let Some(source) = credentials::with_second_factor(&profiles, &config, &settings, options.user.as_ref())?
        {
            config = config.into_builder().credentials_provider(source).build();
        }
        Ok(Self::new(config, service_endpoints(), &Region::new(region), options.user.clone()))
    }

    /// A session on a cloud within this process. It reads nothing from the environment.
    pub fn over(http: SharedHttpClient, region: Region) -> Self {
        let credentials = Credentials::new("local", "local", None, None, "local");
        let config = SdkConfig::builder()
            .behavior_version(BehaviorVersion::latest())
            .endpoint_url("http://cloud.invalid")
            .http_client(http)
            .credentials_provider(SharedCredentialsProvider::new(credentials))
            .sleep_impl(TokioSleep::new())
            .time_source(SystemTimeSource::new())
            .stalled_stream_protection(StalledStreamProtectionConfig::disabled());
        Self::new(config.build(), BTreeMap::new(), &region, None)
    }

    fn new(
        config: SdkConfig,
        endpoints: BTreeMap<String, String>,
        region: &Region,
        user: Option<Arc<dyn User>>,
    ) -> Self {
        let keys = config.credentials_provider().map(|source| Keys::new(source, user));
        let mut config = config.into_builder().identity_cache(IdentityCache::no_cache());
        config.set_credentials_provider(keys.clone().map(SharedCredentialsProvider::new));
        // Optional checksums make uploads aws-chunked, which many S3-compatible servers store as is.
        let config = config
            .request_checksum_calculation(RequestChecksumCalculation::WhenRequired)
            .response_checksum_validation(ResponseChecksumValidation::WhenRequired)
            .build();
        let account = Arc::new(Account { config, keys, endpoints, caller: OnceCell::new(), regions: Mutex::default() });
        Self { clients: account.clients(region), account }
    }

    pub fn region(&self) -> &Region {
        &self.clients.region
    }

    pub fn in_region(&self, region: &Region) -> Self {
        Self { account: self.account.clone(), clients: self.account.clients(region) }
    }

    /// The session in the region that an ARN names, or this one for any other name.
    pub fn home_of(&self, name: &str) -> Self {
        let region = name.strip_prefix("arn:").and_then(|arn| arn.split(':').nth(2)).filter(|name| is_region(name));
        region.map_or_else(|| self.clone(), |region| self.in_region(&Region::new(region)))
    }

    /// Fails at once if the role cannot be assumed. The credentials are renewed as they expire.
    pub async fn assume(&self, role: &str, external_id: Option<&str>) -> Result<Self> {
        let config = self.retrying_config();
        let mut provider = AssumeRoleProvider::builder(role).session_name("cloudlane").configure(&config);
        if let Some(id) = external_id {
            provider = provider.external_id(id);
        }
        let credentials = SharedCredentialsProvider::new(provider.build().await);
        let config = config.into_builder().credentials_provider(credentials);
        let user = self.account.keys.as_ref().and_then(Keys::user);
        let session = Self::new(config.build(), self.account.endpoints.clone(), self.region(), user);
        session.transport()?.identity().await.map_err(|error| {
            let help = "the role's trust policy and the caller's own policy must both allow sts:AssumeRole";
            error.during(format!("cannot assume {role}")).help(help)
        })?;
        Ok(session)
    }

    /// Without asking: `None` until [`Self::caller`] has.
    pub fn known_account(&self) -> Option<&AccountId> {
        self.account.caller.get().map(|caller| &caller.account)
    }

    pub async fn caller(&self) -> Result<Caller> {
        let ask = || async {
            // Outside the call's time limit, since loading credentials may wait for a person.
            self.transport()?.identity().await?;
            let sts = aws_sdk_sts::Client::new(&self.clients.config);
            let identity = retry(|| bounded(sts.get_caller_identity().send())).await?;
            let named = identity.account.zip(identity.arn);
            let (account, arn) = named.ok_or_else(|| Error::failed("STS did not say whose the credentials are"))?;
            Ok(Caller { account: AccountId::new(account), arn })
        };
        self.account.caller.get_or_try_init(ask).await.cloned()
    }

    /// For a presigned URL, which dies with the keys that signed it.
    pub async fn make_keys_last(&self, needed: std::time::Duration) {
        if let Some(keys) = &self.account.keys {
            keys.make_last(needed).await;
        }
    }

    /// A new client that retries by itself.
    pub fn s3(&self) -> aws_sdk_s3::Client {
        // The first byte of the reply to a large upload comes only after the last byte of the upload.
        let timeouts = timeouts().into_builder().disable_read_timeout().build();
        self.s3_with(&self.retrying_config().into_builder().timeout_config(timeouts).build())
    }

    /// A new client that retries by itself.
    pub fn cloudformation(&self) -> aws_sdk_cloudformation::Client {
        aws_sdk_cloudformation::Client::new(&self.retrying_config())
    }

    /// The only way to Cloud Control, so that every call passes the region's limiter.
    pub fn cloud_control(&self) -> &CloudControl {
        self.clients.cloud_control.get_or_init(|| CloudControl::new(&self.clients.config))
    }

    pub fn endpoint_override(&self) -> Option<&str> {
        self.account.config.endpoint_url()
    }

    pub(super) fn endpoint_of(&self, service_id: &str) -> Option<&str> {
        self.account.endpoints.get(service_id).map(String::as_str).or(self.endpoint_override())
    }

    pub(super) fn s3_once(&self) -> &aws_sdk_s3::Client {
        self.clients.s3.get_or_init(|| self.s3_with(&self.clients.config))
    }

    pub(super) fn cloudformation_once(&self) -> &aws_sdk_cloudformation::Client {
        self.clients.cloudformation.get_or_init(|| aws_sdk_cloudformation::Client::new(&self.clients.config))
    }

    pub(super) fn secrets_manager_once(&self) -> &aws_sdk_secretsmanager::Client {
        self.clients.secrets_manager.get_or_init(|| aws_sdk_secretsmanager::Client::new(&self.clients.config))
    }

    pub(super) fn transport(&self) -> Result<&Transport, CallError> {
        self.clients.transport.get_or_init(|| Transport::of(&self.clients.config)).as_ref().map_err(Clone::clone)
    }

    /// Each service has a quota of its own in each region.
    pub(super) fn limiter(&self, service: Service) -> Limiter {
        self.clients.limiters.lock().unwrap_or_else(PoisonError::into_inner).entry(service).or_default().clone()
    }

    fn s3_with(&self, config: &SdkConfig) -> aws_sdk_s3::Client {
        let config = aws_sdk_s3::config::Builder::from(config).force_path_style(self.endpoint_of("S3").is_some());
        aws_sdk_s3::Client::from_conf(config.build())
    }

    fn retrying_config(&self) -> SdkConfig {
        self.clients.config.to_builder().retry_config(RetryConfig::standard().with_max_attempts(SDK_ATTEMPTS)).build()
    }
}

impl Account {
    fn clients(&self, region: &Region) -> Arc<Clients> {
        let mut regions = self.regions.lock().unwrap_or_else(PoisonError::into_inner);
        let clients = regions.entry(region.clone()).or_insert_with(|| {
            let config = self.config.to_builder().region(aws_config::Region::new(region.to_string()));
            Arc::new(Clients {
                region: region.clone(),
                config: config.retry_config(RetryConfig::disabled()).build(),
                s3: OnceLock::new(),
                cloudformation: OnceLock::new(),
                secrets_manager: OnceLock::new(),
                cloud_control: OnceLock::new(),
                transport: OnceLock::new(),
                limiters: Mutex::default(),
            })
        });
        clients.clone()
    }
}

fn timeouts() -> TimeoutConfig {
    TimeoutConfig::builder().connect_timeout(CONNECT_TIMEOUT).read_timeout(READ_TIMEOUT).build()
}

/// The SDK takes a misspelt profile for an empty one.
fn check_profile(name: &str, profiles: &ProfileSet) -> Result<()> {
    if profiles.get_profile(name).is_some() {
        return Ok(());
    }
    let unknown = Diagnostic::error(format!("there is no AWS profile called {name}"));
    let unknown = unknown.help("aws configure list-profiles names them").suggest(name, profiles.profiles());
    Err(unknown.into_error(ErrorKind::BadInput))
}

/// The instance metadata service is not asked: away from EC2 it takes seconds to fail.
async fn find_region(options: &Options) -> Result<Region> {
    let mut profile = ProfileFileRegionProvider::builder();
    if let Some(name) = &options.profile {
        profile = profile.profile_name(name);
    }
    let sources = RegionProviderChain::first_try(options.region.clone().map(aws_config::Region::new))
        .or_else(EnvironmentVariableRegionProvider::new())
        .or_else(profile.build());
    let help = "pass --region, set AWS_REGION, or give the profile a region; --local needs none";
    let region = sources.region().await.map(Region::new).filter(|region| !region.as_str().is_empty());
    let region = region.ok_or_else(|| Error::bad_input("no AWS region is set").help(help))?;
    if is_region(region.as_str()) {
        Ok(region)
    } else {
        Err(Error::bad_input(format!("{:?} is not the name of a region", region.as_str())).help(help))
    }
}

/// A region's name becomes part of a host name.
pub(super) fn is_region(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-')
}

fn service_endpoints() -> BTreeMap<String, String> {
    if std::env::var("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS").is_ok_and(|value| value.eq_ignore_ascii_case("true")) {
        return BTreeMap::new();
    }
    let endpoints = std::env::vars_os().filter_map(|(name, value)| {
        Some((name.to_str()?.strip_prefix("AWS_ENDPOINT_URL_")?.to_owned(), value.into_string().ok()?))
    });
    endpoints.collect()
}
