//! Objects as files. Writers take turns through a lock that the system frees if its holder dies;
//! readers need none, because a file is only ever replaced whole.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Component, Path, PathBuf};

use async_trait::async_trait;
use bytes::Bytes;

use super::{Condition, Object, Store, Version, Written};
use crate::error::{Error, Result};

const LOCK_FILE: &str = ".lock";
/// One name is enough, since only the lock's holder writes.
const DRAFT_FILE: &str = ".draft";

pub struct FolderStore {
    root: PathBuf,
}

impl FolderStore {
    pub fn new(root: PathBuf) -> Self {
        Self { root }
    }

    /// Runs `work` on the root and the key's path, on a thread that may block.
    async fn at<T: Send + 'static>(
        &self,
        key: &str,
        verb: &str,
        work: impl FnOnce(&Path, &Path) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let failed = |why: String| Error::failed(format!("cannot {verb} {}: {why}", self.address(key)));
        if !Path::new(key).components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(failed("it is outside the state folder".to_owned()));
        }
        let (root, path) = (self.root.clone(), self.root.join(key));
        let done = tokio::task::spawn_blocking(move || work(&root, &path)).await;
        done.unwrap_or_else(|error| Err(error.into())).map_err(|error| failed(error.to_string()))
    }
}

#[async_trait]
impl Store for FolderStore {
    async fn get(&self, key: &str) -> Result<Option<Object>> {
        self.at(key, "read", |_, path| read(path)).await
    }

    async fn put(&self, key: &str, body: Bytes, condition: Condition<'_>) -> Result<Written> {
        let expected = match condition {
            Condition::Absent => None,
            Condition::At(version) => Some(version.clone()),
        };
        let write = move |root: &Path, path: &Path| {
            let _lock = lock(root)?;
            if !expected.as_ref().map_or(Condition::Absent, Condition::At).holds_for(read(path)?.as_ref()) {
                return Ok(Written::Conflict);
            }
            let draft = root.join(DRAFT_FILE);
            let mut file = File::create(&draft)?;
            file.write_all(&body)?;
            file.sync_data()?;
            fs::create_dir_all(path.parent().unwrap_or(root))?;
            fs::rename(draft, path)?;
            Ok(Written::Stored(Version::of(&body)))
        };
        self.at(key, "write", write).await
    }

    async fn delete(&self, key: &str, version: Option<&Version>) -> Result<()> {
        let expected = version.cloned();
        let delete = move |root: &Path, path: &Path| {
            let _lock = lock(root)?;
            if read(path)?.is_some_and(|object| expected.is_none_or(|version| version == object.version)) {
                fs::remove_file(path)?;
                // As in S3, a folder lasts only while it holds something.
                for folder in path.ancestors().skip(1).take_while(|folder| *folder != root) {
                    if fs::remove_dir(folder).is_err() {
                        break;
                    }
                }
            }
            Ok(())
        };
        self.at(key, "delete", delete).await
    }

    async fn list(&self, folder: &str) -> Result<Vec<String>> {
        let list = |_: &Path, path: &Path| {
            let entries = unless_missing(fs::read_dir(path))?.into_iter().flatten();
            let names = entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
            let mut names = names.collect::<io::Result<Vec<_>>>()?;
            names.retain(|name| !name.starts_with('.'));
            names.sort();
            Ok(names)
        };
        self.at(folder, "list", list).await
    }

    fn address(&self, key: &str) -> String {
        self.root.join(key).display().to_string()
    }
}

fn lock(root: &Path) -> io::Result<File> {
    fs::create_dir_all(root)?;
    let file = File::create(root.join(LOCK_FILE))?;
    file.lock()?;
    Ok(file)
}

fn read(path: &Path) -> io::Result<Option<Object>> {
    Ok(unless_missing(fs::read(path))?.map(|body| Object { version: Version::of(&body), body: body.into() }))
}

fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
