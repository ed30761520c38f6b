//! Runs aws-sam-translator, and keeps its answers, since it takes a second to start.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::python::Python;
use crate::error::Result;
use crate::files::{cache_folder, last_lines, modified};
use crate::names::Region;
use crate::value::Json;

/// Its first line keeps the modules of the user's working folder from being imported.
const SCRIPT: &str = concat!("import sys; sys.path[:] = filter(None, sys.path)\n", include_str!("translate.py"));
const KEPT_FOR: Duration = Duration::from_hours(30 * 24);

#[derive(Serialize, Deserialize)]
pub struct Reply {
    #[serde(default)]
    pub errors: Vec<String>,
    #[serde(default)]
    pub template: Json,
    /// The SAM resource behind each resource that was made.
    #[serde(default)]
    pub makers: BTreeMap<String, String>,
    /// A file of the translator. An answer is kept only while that file is unchanged.
    installed: PathBuf,
    #[serde(default)]
    installed_at: Option<SystemTime>,
}

/// The request goes through a pipe, and holds no NoEcho value.
pub async fn translate(request: &Json, region: &Region, note: &dyn Fn(&str)) -> Result<Reply> {
    let (python, request) = (Python::choose()?, request.to_string());
    let key = Sha256::digest([SCRIPT, &python.program().to_string_lossy(), region.as_str(), &request].join("\0"));
    let kept = cache_folder().map(|cache| cache.join("sam").join("expanded").join(hex::encode(key)));
    if let Some(reply) = kept.as_deref().and_then(recall) {
        return Ok(reply);
    }
    python.make_ready(note).await?;
    let mut reply = run(&python, &request, region).await.map_err(|cause| python.unusable(&cause))?;
    reply.installed_at = modified(&reply.installed);
    if let Some(Err(cause)) = kept.filter(|_| reply.errors.is_empty()).map(|file| keep(&file, &reply)) {
        tracing::debug!("the expanded template is not kept: {cause}");
    }
    Ok(reply)
}

async fn run(python: &Python, request: &str, region: &Region) -> Result<Reply, String> {
    let mut command = Command::new(python.program());
    // The translator needs a region and nothing else of AWS, so no profile or key can reach it or trip it.
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("AWS_")) {
        command.env_remove(name);
    }
    let nowhere = if cfg!(windows) { "nul" } else { "/dev/null" };
    command.envs([("AWS_CONFIG_FILE", nowhere), ("AWS_SHARED_CREDENTIALS_FILE", nowhere)]);
    command.envs([("AWS_DEFAULT_REGION", region.as_str()), ("AWS_EC2_METADATA_DISABLED", "true")]);
    command.args(["-c", SCRIPT]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.kill_on_drop(true).spawn().map_err(|cause| cause.to_string())?;
    let stdin = child.stdin.take();
    let send = async {
        if let Some(mut stdin) = stdin {
            // If it ends without reading, its exit status and output say why.
            let _ = stdin.write_all(request.as_bytes()).await;
        }
    };
    let output = tokio::join!(send, child.wait_with_output()).1.map_err(|cause| cause.to_string())?;
    if !output.status.success() {
        return Err(format!("{} ({})", last_lines(&output.stderr, 1), output.status));
    }
    serde_json::from_slice(&output.stdout).map_err(|cause| format!("its reply cannot be read: {cause}"))
}

fn recall(file: &Path) -> Option<Reply> {
    let reply: Reply = serde_json::from_slice(&fs::read(file).ok()?).ok()?;
    (modified(&reply.installed)? == reply.installed_at?).then_some(reply)
}

/// Every change of code makes a new answer, so old ones are cleared away.
fn keep(file: &Path, reply: &Reply) -> std::io::Result<()> {
    let folder = file.parent().unwrap_or(file);
    fs::create_dir_all(folder)?;
    let written = tempfile::NamedTempFile::new_in(folder)?;
    fs::write(&written, serde_json::to_vec(reply)?)?;
    written.persist(file)?;
    let is_old = |path: &PathBuf| modified(path).and_then(|time| time.elapsed().ok()).is_some_and(|age| age > KEPT_FOR);
    folder.read_dir()?.flatten().map(|entry| entry.path()).filter(is_old).try_for_each(fs::remove_file)
}
