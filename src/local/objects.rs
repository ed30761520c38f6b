//! S3 objects, as far as uploading packaged code and reading it back. Any bucket takes them.
//!
//! They are files beside the log, which would be slow to replay with whole zips in it.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_types::body::SdkBody;
use aws_smithy_types::byte_stream::ByteStream;
use tempfile::NamedTempFile;

use super::generate::digest;

const NAME_LENGTH: usize = 64;

#[derive(Clone)]
pub struct Objects {
    folder: PathBuf,
}

impl Objects {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// `None` for any other call to S3, and for an object that is not here.
    pub async fn answer(&self, request: &mut HttpRequest) -> Result<Option<HttpResponse>, ConnectorError> {
        let failed = |cause: Box<dyn std::error::Error + Send + Sync>| ConnectorError::other(cause, None);
        let url = url::Url::parse(request.uri()).map_err(|cause| failed(cause.into()))?;
        let body = ByteStream::new(request.take_body()).collect().await.map_err(|cause| failed(cause.into()))?;
        let answer = self.act(request.method(), &url, &body.into_bytes()).map_err(|cause| failed(cause.into()))?;
        Ok(answer.map(|(status, body)| {
            let mut response = HttpResponse::new(status.into(), SdkBody::from(body));
            response.headers_mut().insert("etag", "\"local\"");
            response
        }))
    }

    fn act(&self, method: &str, url: &url::Url, body: &[u8]) -> io::Result<Option<(http::StatusCode, Vec<u8>)>> {
        let mut query: HashMap<_, _> = url.query_pairs().collect();
        query.remove("x-id");
        let object = self.folder.join(digest(url.path(), NAME_LENGTH));
        let parts = query.get("uploadId").map(|id| self.folder.join(format!("{}.parts", digest(id, NAME_LENGTH))));
        let number = query.get("partNumber").and_then(|number| number.parse::<u32>().ok());
        let reply = match (method, parts, number) {
            ("HEAD", None, _) if !object.exists() => return Ok(Some((http::StatusCode::NOT_FOUND, Vec::new()))),
            ("HEAD", None, _) => Vec::new(),
            ("GET", None, _) if query.is_empty() && object.exists() => fs::read(object)?,
            ("PUT", None, _) if query.is_empty() => write(&object, body).map(|()| Vec::new())?,
            ("POST", None, _) if query.contains_key("uploads") => {
                let id = uuid::Uuid::new_v4();
                format!("<InitiateMultipartUploadResult><UploadId>{id}</UploadId></InitiateMultipartUploadResult>")
                    .into()
            }
            ("PUT", Some(parts), Some(number)) => write(&parts.join(number.to_string()), body).map(|()| Vec::new())?,
            ("POST", Some(parts), _) => {
                let mut whole: Box<dyn io::Read> = Box::new(io::empty());
                for part in (1..).map_while(|number: u32| File::open(parts.join(number.to_string())).ok()) {
                    whole = Box::new(io::Read::chain(whole, part));
                }
                write(&object, whole).and_then(|()| fs::remove_dir_all(parts))?;
                b"<CompleteMultipartUploadResult></CompleteMultipartUploadResult>".to_vec()
            }
            ("DELETE", Some(parts), _) => fs::remove_dir_all(parts).map(|()| Vec::new())?,
            _ => return Ok(None),
        };
        Ok(Some((http::StatusCode::OK, reply)))
    }
}

/// Whole or not at all, even in a kill.
fn write(file: &Path, mut contents: impl io::Read) -> io::Result<()> {
    let folder = file.parent().unwrap_or(file);
    fs::create_dir_all(folder)?;
    let mut written = NamedTempFile::new_in(folder)?;
    io::copy(&mut contents, &mut written)?;
    written.persist(file).map(drop).map_err(io::Error::from)
}
