//! The `docker` command, or the one that `CDK_DOCKER` names in its place.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use secrecy::{ExposeSecret, SecretString};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::sync::Mutex;

use crate::assets::image::BuildOptions;
use crate::error::{Error, Result};
use crate::files::{last_lines, unreadable};

/// How much of a failed command's output is shown.
const LAST_LINES: usize = 30;

pub struct Docker {
    program: PathBuf,
    /// Locked throughout a login, since each one rewrites the same settings file.
    signed_in: Mutex<BTreeSet<String>>,
}

impl Docker {
    pub fn new(program: PathBuf) -> Self {
        Self { program, signed_in: Mutex::default() }
    }

    pub fn from_environment() -> Self {
        let named = std::env::var_os("CDK_DOCKER").filter(|program| !program.is_empty());
        Self::new(named.map_or_else(|| "docker".into(), PathBuf::from))
    }

    /// `credentials` is awaited only for the first login to a registry.
    pub async fn log_in(
        &self,
        registry: &str,
        credentials: impl Future<Output = Result<(String, SecretString)>>,
    ) -> Result<()> {
        let mut signed_in = self.signed_in.lock().await;
        if !signed_in.contains(registry) {
            let (user, password) = credentials.await?;
            let mut process = self.command("login");
            process.args(["--username", &user, "--password-stdin", registry]);
            self.run("login", process, password.expose_secret()).await?;
            signed_in.insert(registry.to_owned());
        }
        Ok(())
    }

    pub async fn build(&self, folder: &Path, options: &BuildOptions, image: &str) -> Result<()> {
        folder.read_dir().map_err(|cause| unreadable(folder, cause))?;
        let mut process = self.command("build");
        process.args(options.flags()).args(["--tag", image, "."]).current_dir(folder);
        // Attestations turn an image into an index, which Lambda cannot run.
        process.env("BUILDX_NO_DEFAULT_ATTESTATIONS", "1");
        self.run("build", process, "").await.map(drop)
    }

    pub async fn tag(&self, image: &str, new_name: &str) -> Result<()> {
        let mut process = self.command("tag");
        process.args([image, new_name]);
        self.run("tag", process, "").await.map(drop)
    }

    pub async fn push(&self, image: &str) -> Result<()> {
        let mut process = self.command("push");
        process.arg(image);
        self.run("push", process, "").await.map(drop)
    }

    pub async fn id_of(&self, image: &str) -> Result<String> {
        let mut process = self.command("image");
        process.args(["inspect", "--format={{.Id}}", "--", image]);
        Ok(self.run("image inspect", process, "").await?.trim().to_owned())
    }

    /// Returns the name or id of the image in an archive.
    pub async fn load(&self, archive: &Path) -> Result<String> {
        let mut process = self.command("load");
        process.args(["--quiet", "--input"]).arg(archive);
        let printed = self.run("load", process, "").await?;
        let loaded = printed.lines().filter(|line| line.starts_with("Loaded image"));
        match loaded.filter_map(|line| line.split_whitespace().last()).collect::<Vec<_>>().as_slice() {
            [image] => Ok((*image).to_owned()),
            images => Err(Error::bad_input(format!("the archive must hold one image, but holds {}", images.len()))),
        }
    }

    fn command(&self, action: &str) -> Command {
        let mut process = Command::new(&self.program);
        process.arg(action).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        process
    }

    /// Returns what it printed.
    async fn run(&self, action: &str, mut process: Command, input: &str) -> Result<String> {
        let program = self.program.display();
        let cannot_run = |cause| {
            Error::failed(format!("cannot run `{program}`: {cause}"))
                .help("install Docker, or name a command that works like it in CDK_DOCKER, such as podman or finch")
        };
        let mut child = process.spawn().map_err(cannot_run)?;
        if let Some(mut stdin) = child.stdin.take() {
            // If it ends without reading, its exit status and output say why.
            let _ = stdin.write_all(input.as_bytes()).await;
        }
        let output = child.wait_with_output().await.map_err(cannot_run)?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        let printed = last_lines(&[output.stdout, output.stderr].concat(), LAST_LINES);
        Err(Error::failed(format!("`{program} {action}` failed ({}):\n{printed}", output.status)))
    }
}
