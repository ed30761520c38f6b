//! Where packaged code goes.

use std::collections::BTreeMap;

use crate::assets::{Bundle, Destination, StoreKind};
use crate::aws::fetch;
use crate::error::{Diagnostic, Error, Result};
use crate::names::Region;
use crate::source::transform::Expander;
use crate::store::S3Place;

const STATE_FOLDER: &str = "artifacts/";

/// The places that the user names. What is left out has a default.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ArtifactStores {
    pub bucket: Option<String>,
    /// A folder in `bucket`.
    pub prefix: Option<String>,
    /// The URI or the name of an ECR repository.
    pub repository: Option<String>,
    /// By logical id. These win over `repository`.
    pub repositories: BTreeMap<String, String>,
}

pub enum StateBucket {
    Default,
    /// `s3://bucket[/prefix]`
    Named(String),
}

pub struct Bucket {
    place: S3Place,
    kind: StoreKind,
    pub region: Region,
}

impl Bucket {
    /// A flag wins over the source's own setting, and that over the state bucket.
    pub async fn choose(expander: &Expander<'_>, has_code: bool) -> Result<Self> {
        let (environment, own) = (expander.source.key.environment(), &expander.source.stores);
        let named = expander.options.stores.bucket.as_ref().or(own.bucket.as_ref());
        let in_state = |place: S3Place| S3Place { prefix: place.prefix + STATE_FOLDER, ..place };
        let (place, kind) = match (named, expander.host.state_bucket()) {
            (Some(name), _) => {
                let address =
                    format!("s3://{}/{}", name.trim_start_matches("s3://"), own.prefix.as_deref().unwrap_or_default());
                let place =
                    address.parse().map_err(|_| Error::bad_input(format!("{name:?} is not the name of a bucket")));
                (place?, StoreKind::Named)
            }
            (None, StateBucket::Named(address)) => (in_state(address.parse()?), StoreKind::Named),
            (None, StateBucket::Default) => (in_state(S3Place::default_for(&environment)), StoreKind::Own),
        };
        let found = match expander.host.session().filter(|_| kind == StoreKind::Named) {
            Some(session) => fetch::bucket_region(session, &place.bucket).await?,
            None => None,
        };
        let (wanted, region) = (&environment.region, found.unwrap_or_else(|| environment.region.clone()));
        if has_code && region != *wanted {
            let role = if named.is_some() { "artifact" } else { "state" };
            let message = format!(
                "Lambda takes code only from a bucket in {wanted}, but the {role} bucket {} is in {region}",
                place.bucket
            );
            let help = format!("pass --artifact-bucket with a bucket in {wanted}");
            // Nobody chose the state bucket for code. One that was chosen is left for Lambda to judge.
            if named.is_none() {
                return Err(Error::bad_input(message).help(help));
            }
            expander.warn(Diagnostic::warning(message).help(help));
        }
        Ok(Self { place, kind, region })
    }

    pub fn destination(&self, bundle: &Bundle) -> Destination {
        let key = format!("{}{}", self.place.prefix, bundle.object_name());
        Destination::new(self.place.bucket.clone(), key, &self.region, self.kind)
    }
}
