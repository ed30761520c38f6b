//! `AWS_CA_BUNDLE`, and `ca_bundle` in a profile.

use std::path::{Path, PathBuf};

use aws_config::profile::ProfileSet;
use aws_smithy_http_client::tls::{TlsContext, TrustStore};
use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use crate::error::{Error, Result};
use crate::files;

/// As in the AWS CLI, a bundle takes the place of the system's authorities.
pub fn trusted_authorities(profiles: Option<&ProfileSet>) -> Result<TlsContext> {
    let variable = std::env::var_os("AWS_CA_BUNDLE").filter(|path| !path.is_empty()).map(PathBuf::from);
    let Some(path) = variable.or_else(|| profiles?.get("ca_bundle").map(PathBuf::from)) else {
        return Ok(TlsContext::default());
    };
    read_bundle(&path).map_err(|error| {
        error.help("AWS_CA_BUNDLE, or ca_bundle in the profile, must name a file of certificates in PEM form")
    })
}

/// The HTTP client panics on a certificate that it cannot use, so each is tried here first.
pub(super) fn read_bundle(path: &Path) -> Result<TlsContext> {
    let invalid = |why: &dyn std::fmt::Display| Error::bad_input(format!("{} is no CA bundle: {why}", path.display()));
    let pem = files::read_text(path)?.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    let mut roots = RootCertStore::empty();
    for certificate in CertificateDer::pem_slice_iter(pem.as_bytes()) {
        roots.add(certificate.map_err(|error| invalid(&error))?).map_err(|error| invalid(&error))?;
    }
    if roots.is_empty() {
        return Err(invalid(&"it holds no certificate"));
    }
    let authorities = TrustStore::empty().with_pem_certificate(pem);
    TlsContext::builder().with_trust_store(authorities).build().map_err(|error| invalid(&error))
}
