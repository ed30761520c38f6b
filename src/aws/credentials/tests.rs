use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use aws_config::provider_config::ProviderConfig;
use aws_config::{BehaviorVersion, SdkConfig};
use aws_credential_types::Credentials;
use aws_credential_types::credential_fn::provide_credentials_fn;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use tokio::time::{sleep, timeout};

use super::*;
use crate::aws::CallError;
use crate::aws::fake::{FakeAws, Reply};

#[derive(Debug, Default)]
struct Person {
    types: Option<&'static str>,
    heard: Mutex<Vec<String>>,
}

impl User for Person {
    fn ask_secret(&self, question: &str) -> Result<Option<SecretString>> {
        self.heard.lock().unwrap().push(question.to_owned());
        Ok(self.types.map(SecretString::from))
    }

    fn warn(&self, warning: Diagnostic) {
        self.heard.lock().unwrap().push(warning.message);
    }
}

/// Each load takes `wait`, and gives keys named by their number that last the next of `minutes`.
fn keys(minutes: &'static [u64], wait: Duration) -> (Keys, Arc<Person>) {
    let loads = Arc::new(AtomicUsize::new(0));
    let source = provide_credentials_fn(move || {
        let number = loads.fetch_add(1, Ordering::SeqCst);
        async move {
            sleep(wait).await;
            let expiry = SystemTime::now() + Duration::from_mins(minutes[number]);
            Ok(Credentials::new(number.to_string(), "secret", None, Some(expiry), "test"))
        }
    });
    let person = Arc::new(Person::default());
    (Keys::new(SharedCredentialsProvider::new(source), Some(person.clone())), person)
}

async fn id(keys: &impl ProvideCredentials) -> String {
    keys.provide_credentials().await.unwrap().access_key_id().to_owned()
}

#[tokio::test(start_paused = true)]
async fn a_slow_source_is_asked_once_however_its_callers_give_up() {
    let (keys, _) = keys(&[60], Duration::from_mins(10));
    assert!(timeout(Duration::from_mins(2), id(&keys)).await.is_err());
    assert_eq!(tokio::join!(id(&keys), id(&keys)), ("0".into(), "0".into()));
}

#[tokio::test(start_paused = true)]
async fn expired_keys_are_replaced_before_a_call() {
    let (keys, _) = keys(&[0, 60], Duration::ZERO);
    assert_eq!([id(&keys).await, id(&keys).await, id(&keys).await], ["0", "1", "1"]);
}

#[tokio::test(start_paused = true)]
async fn a_url_gets_new_keys_only_if_it_would_outlive_the_old() {
    let (keys, person) = keys(&[4, 60], Duration::ZERO);
    keys.make_last(Duration::from_mins(3)).await;
    assert_eq!(id(&keys).await, "0");
    for _ in 0..2 {
        keys.make_last(Duration::from_mins(60)).await;
        assert_eq!(id(&keys).await, "1");
    }
    assert!(person.heard.lock().unwrap().is_empty());
}

#[tokio::test(start_paused = true)]
async fn keys_that_are_short_even_when_new_are_warned_of_once() {
    let (keys, person) = keys(&[4, 4], Duration::ZERO);
    for _ in 0..3 {
        keys.make_last(Duration::from_mins(10)).await;
    }
    assert!(matches!(&**person.heard.lock().unwrap(), [only] if only.contains("expire in 3m")));
}

const PROFILES: &str = "
[default]
role_arn = arn:aws:iam::2:role/Deploy
source_profile = jump
external_id = shop
[profile jump]
role_arn = arn:aws:iam::1:role/Jump
source_profile = me
mfa_serial = arn:aws:iam::1:mfa/me
duration_seconds = 7200
[profile me]
aws_access_key_id = ME
aws_secret_access_key = secret
";

#[expect(deprecated, reason = "the new names are in a crate that only the SDK depends on")]
async fn signed_in(text: &str, person: &Arc<Person>) -> (FakeAws, Result<Option<SharedCredentialsProvider>>) {
    use aws_config::profile::profile_file::{ProfileFileKind, ProfileFiles};

    let files = ProfileFiles::builder().with_contents(ProfileFileKind::Config, text).build();
    let (fs, env) = (Default::default(), Default::default());
    let profiles = aws_config::profile::load(&fs, &env, &files, Some("default".into())).await.unwrap();
    let aws = FakeAws::answering(|call| {
        let role = call.field("RoleArn").unwrap().rsplit('/').next().unwrap().to_owned();
        Reply::ok(format!(
            "<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>{role}</AccessKeyId>\
             <SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken>\
             <Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>"
        ))
    });
    let config = SdkConfig::builder()
        .behavior_version(BehaviorVersion::latest())
        .region(aws_config::Region::new("eu-west-1"))
        .endpoint_url("http://cloud.invalid")
        .http_client(aws.http_client());
    let user: Arc<dyn User> = person.clone();
    (aws, with_second_factor(&profiles, &config.build(), &ProviderConfig::empty(), Some(&user)))
}

#[tokio::test]
async fn a_code_goes_with_the_one_role_of_a_chain_that_needs_it() {
    let person = Arc::new(Person { types: Some(" 246 810\r"), ..Person::default() });
    let (aws, source) = signed_in(PROFILES, &person).await;
    let source = source.unwrap().unwrap();
    assert_eq!([id(&source).await, id(&source).await], ["Deploy", "Deploy"]);
    assert_eq!(*person.heard.lock().unwrap(), ["MFA code for arn:aws:iam::1:mfa/me:"]);

    let [jump, deploy, _] = aws.calls().try_into().unwrap();
    assert!(jump.headers.get("authorization").unwrap().contains("Credential=ME/"));
    assert_eq!(["TokenCode", "DurationSeconds"].map(|name| jump.field(name).unwrap()), ["246810", "7200"]);
    assert!(deploy.headers.get("authorization").unwrap().contains("Credential=Jump/"));
    assert_eq!((deploy.field("TokenCode"), deploy.field("ExternalId")), (None, Some("shop".into())));
}

#[tokio::test]
async fn without_a_terminal_the_error_names_the_code() {
    let (aws, source) = signed_in(PROFILES, &Arc::default()).await;
    let error = source.unwrap().unwrap().provide_credentials().await.unwrap_err();
    assert!(CallError::no_credentials(&error).message.contains("profile jump: its mfa_serial needs an MFA code"));
    assert!(aws.calls().is_empty());
}

#[tokio::test]
async fn other_profiles_are_left_to_the_sdk_and_a_broken_one_is_named() {
    let person = Arc::default();
    assert!(signed_in(&PROFILES.replace("mfa_serial", "other"), &person).await.1.unwrap().is_none());
    let broken = signed_in(&PROFILES.replace("= me", "= nobody"), &person).await.1;
    assert!(broken.unwrap_err().to_string().contains("profile jump has no keys"));
}

#[test]
fn a_bundle_is_read_as_people_save_it_and_a_bad_one_is_an_error() {
    let pem = include_str!("authority.pem");
    let read = |bytes: &[u8]| {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        ca_bundle::read_bundle(file.path()).map(drop).map_err(|error| error.to_string())
    };
    let marked = format!("\u{feff}{}", pem.replace('\n', " \r\n"));
    let wide: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [pem.as_bytes(), marked.as_bytes(), &wide] {
        assert_eq!(read(bytes), Ok(()));
    }
    assert!(read(b"").unwrap_err().contains("holds no certificate"));
    for bad in [&pem[..200], "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"] {
        assert!(read(bad.as_bytes()).unwrap_err().contains("is no CA bundle"));
    }
}
