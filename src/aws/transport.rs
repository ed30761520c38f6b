//! The connections and credentials that the SDK's clients and hand-signed calls share.

use std::collections::HashMap;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use aws_config::SdkConfig;
use aws_smithy_async::rt::sleep::TokioSleep;
use aws_smithy_http_client::Connector;
use aws_smithy_http_client::proxy::ProxyConfig;
use aws_smithy_http_client::tls::{self, TlsContext, rustls_provider::CryptoMode};
use aws_smithy_runtime_api::box_error::BoxError;
use aws_smithy_runtime_api::client::auth::static_resolver::StaticAuthSchemeOptionResolver;
use aws_smithy_runtime_api::client::auth::{AuthScheme, AuthSchemeEndpointConfig, AuthSchemeId, Sign};
use aws_smithy_runtime_api::client::endpoint::{EndpointFuture, EndpointResolverParams, ResolveEndpoint};
use aws_smithy_runtime_api::client::http::{
    HttpClient, HttpConnector, HttpConnectorFuture, HttpConnectorSettings, SharedHttpConnector,
};
use aws_smithy_runtime_api::client::identity::{Identity, ResolveCachedIdentity, SharedIdentityResolver};
use aws_smithy_runtime_api::client::interceptors::context::InterceptorContext;
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use aws_smithy_runtime_api::client::retries::{RetryStrategy, ShouldAttempt};
use aws_smithy_runtime_api::client::runtime_components::{GetIdentityResolver, RuntimeComponents};
use aws_smithy_types::config_bag::ConfigBag;

use super::{CallError, Fault};

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// From sending a call to the first byte of its reply.
pub const READ_TIMEOUT: Duration = Duration::from_secs(60);

type Timeouts = (Option<Duration>, Option<Duration>);

/// One pool of connections for each pair of timeouts, since the instance metadata service asks for
/// much shorter ones than everything else.
#[derive(Debug)]
pub struct Pools {
    authorities: TlsContext,
    pools: Mutex<HashMap<Timeouts, SharedHttpConnector>>,
}

impl Pools {
    pub fn trusting(authorities: TlsContext) -> Self {
        Self { authorities, pools: Mutex::default() }
    }
}

impl HttpClient for Pools {
    fn http_connector(&self, settings: &HttpConnectorSettings, _: &RuntimeComponents) -> SharedHttpConnector {
        let mut pools = self.pools.lock().unwrap_or_else(PoisonError::into_inner);
        let pool = pools.entry((settings.connect_timeout(), settings.read_timeout())).or_insert_with(|| {
            let (settings, authorities) = (settings.clone(), self.authorities.clone());
            SharedHttpConnector::new(Pool { settings, authorities, plain: OnceLock::new(), tls: OnceLock::new() })
        });
        pool.clone()
    }
}

/// Loads the system's root certificates only when an `https` address is first called.
#[derive(Debug)]
struct Pool {
    settings: HttpConnectorSettings,
    authorities: TlsContext,
    plain: OnceLock<Connector>,
    tls: OnceLock<Connector>,
}

impl HttpConnector for Pool {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let builder = || {
            Connector::builder()
                .connector_settings(self.settings.clone())
                .sleep_impl(TokioSleep::new())
                .enable_tcp_nodelay(true)
                .proxy_config(ProxyConfig::from_env())
        };
        let connector = if request.uri().starts_with("http://") {
            self.plain.get_or_init(|| builder().build_http())
        } else {
            let provider = tls::Provider::Rustls(CryptoMode::AwsLc);
            self.tls.get_or_init(|| builder().tls_provider(provider).tls_context(self.authorities.clone()).build())
        };
        connector.call(request)
    }
}

/// The SDK's HTTP client and credentials cache, for a call that no SDK client makes.
pub struct Transport {
    pub connector: SharedHttpConnector,
    credentials: SharedIdentityResolver,
    components: RuntimeComponents,
}

impl Transport {
    pub fn of(config: &SdkConfig) -> Result<Self, CallError> {
        let incomplete = || CallError::new(Fault::Refused, "the session has no HTTP client or no credentials");
        let (http, credentials) = config.http_client().zip(config.credentials_provider()).ok_or_else(incomplete)?;
        let credentials = SharedIdentityResolver::new(credentials);
        let components = RuntimeComponents::builder("signed calls")
            .with_identity_cache(config.identity_cache())
            .with_identity_resolver(Unused.scheme_id(), credentials.clone())
            .with_time_source(config.time_source())
            .with_sleep_impl(config.sleep_impl())
            .with_auth_scheme_option_resolver(Some(StaticAuthSchemeOptionResolver::new(Vec::new())))
            .with_auth_scheme(Unused)
            .with_endpoint_resolver(Some(Unused))
            .with_retry_strategy(Some(Unused))
            .build()
            .map_err(|_| incomplete())?;
        let settings = HttpConnectorSettings::builder().connect_timeout(CONNECT_TIMEOUT).read_timeout(READ_TIMEOUT);
        Ok(Self { connector: http.http_connector(&settings.build(), &components), credentials, components })
    }

    pub async fn identity(&self) -> Result<Identity, CallError> {
        let (cache, settings) = (self.components.identity_cache(), ConfigBag::base());
        let identity = cache.resolve_cached_identity(self.credentials.clone(), &self.components, &settings).await;
        identity.map_err(|error| CallError::no_credentials(&*error))
    }
}

/// The HTTP client and the cache must be handed a full set of `RuntimeComponents`, though they use
/// only its clock. This fills the places that belong to the SDK's own request loop.
#[derive(Debug)]
struct Unused;

impl AuthScheme for Unused {
    fn scheme_id(&self) -> AuthSchemeId {
        AuthSchemeId::new("sigv4")
    }

    fn identity_resolver(&self, resolvers: &dyn GetIdentityResolver) -> Option<SharedIdentityResolver> {
        resolvers.identity_resolver(self.scheme_id())
    }

    fn signer(&self) -> &dyn Sign {
        self
    }
}

impl Sign for Unused {
    fn sign_http_request(
        &self,
        _: &mut HttpRequest,
        _: &Identity,
        _: AuthSchemeEndpointConfig<'_>,
        _: &RuntimeComponents,
        _: &ConfigBag,
    ) -> Result<(), BoxError> {
        Err("the call signs itself".into())
    }
}

impl ResolveEndpoint for Unused {
    fn resolve_endpoint<'a>(&'a self, _: &'a EndpointResolverParams) -> EndpointFuture<'a> {
        EndpointFuture::ready(Err("the call knows its address".into()))
    }
}

impl RetryStrategy for Unused {
    fn should_attempt_initial_request(&self, _: &RuntimeComponents, _: &ConfigBag) -> Result<ShouldAttempt, BoxError> {
        Ok(ShouldAttempt::Yes)
    }

    fn should_attempt_retry(
        &self,
        _: &InterceptorContext,
        _: &RuntimeComponents,
        _: &ConfigBag,
    ) -> Result<ShouldAttempt, BoxError> {
        Ok(ShouldAttempt::No)
    }
}
