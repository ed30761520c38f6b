//! Fetches live schemas: side by side, once for each type, and kept on disk for a day.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, ops};

use async_trait::async_trait;
use dashmap::DashMap;
use futures::future::join_all;
use tokio::sync::{OnceCell, Semaphore};

use super::{Catalog, Schema, bundled};
use crate::error::{Error, Result};
use crate::names::TypeName;

/// `DescribeType` throttles a burst for a whole template's types.
const CALLS_AT_ONCE: usize = 8;
const CACHE_LIFE: Duration = Duration::from_hours(24);
const NAME_PART_LENGTH: ops::RangeInclusive<usize> = 2..=64;

#[async_trait]
pub trait Registry: Send + Sync {
    /// The type's schema as JSON text, or `None` if this region has no such type.
    async fn describe_type(&self, type_name: &TypeName) -> Result<Option<String>>;
}

/// `None` if the region lacks the type.
type Answer = Option<Arc<Schema>>;

pub struct Loader {
    registry: Arc<dyn Registry>,
    cache_folder: Option<PathBuf>,
    answers: DashMap<TypeName, Arc<OnceCell<Answer>>>,
    calls: Semaphore,
}

impl Loader {
    /// Schemas differ by region, so each registry needs a cache folder of its own.
    pub fn new(registry: Arc<dyn Registry>, cache_folder: Option<PathBuf>) -> Self {
        Self { registry, cache_folder, answers: DashMap::new(), calls: Semaphore::new(CALLS_AT_ONCE) }
    }

    /// A type that cannot be fetched is left to the bundled snapshot.
    pub async fn load(&self, types: &BTreeSet<TypeName>) -> Catalog {
        let wanted: Vec<&TypeName> = types.iter().filter(|type_name| can_be_registered(type_name)).collect();
        let answers: Vec<_> = wanted.iter().map(|type_name| self.answer(type_name)).collect();
        let mut catalog = Catalog::default();
        for (type_name, answer) in wanted.into_iter().zip(join_all(answers).await) {
            match answer {
                Ok(Some(schema)) => catalog.insert(schema),
                Ok(None) => catalog.missing_here.extend([type_name.clone()]),
                Err(error) => tracing::debug!(%type_name, %error, "using the bundled schema"),
            }
        }
        catalog
    }

    async fn answer(&self, type_name: &TypeName) -> Result<Answer> {
        let cell = self.answers.entry(type_name.clone()).or_default().clone();
        cell.get_or_try_init(|| self.fetch(type_name)).await.cloned()
    }

    async fn fetch(&self, type_name: &TypeName) -> Result<Answer> {
        let file_name = format!("{}.json", type_name.as_str().replace("::", "-"));
        let file = self.cache_folder.as_ref().map(|folder| folder.join(file_name));
        if let Some(schema) = file.as_deref().and_then(read_fresh).and_then(|text| accept(type_name, &text).ok()) {
            return Ok(Some(schema));
        }
        let _turn = self.calls.acquire().await;
        let Some(text) = self.registry.describe_type(type_name).await? else { return Ok(None) };
        let schema = accept(type_name, &text)?;
        if let Some(Err(error)) = file.map(|file| write_whole(&file, &text)) {
            tracing::debug!(%type_name, %error, "the schema cannot be cached");
        }
        Ok(Some(schema))
    }
}

/// The registry's rule for names, which also makes them safe as file names.
fn can_be_registered(type_name: &TypeName) -> bool {
    let parts: Vec<&str> = type_name.as_str().split("::").collect();
    let valid = |part: &&str| NAME_PART_LENGTH.contains(&part.len()) && part.bytes().all(|b| b.is_ascii_alphanumeric());
    parts.len() == 3 && parts.iter().all(valid) && !type_name.is_custom() && !matches!(parts[..], ["AWS", "CDK", _])
}

fn accept(type_name: &TypeName, text: &str) -> Result<Arc<Schema>> {
    let mut schema = Schema::parse(text)?;
    if schema.type_name() != type_name {
        return Err(Error::failed(format!("the registry described {} instead of {type_name}", schema.type_name())));
    }
    if schema.holds_data()
        && let Some(known) = bundled(type_name)
    {
        schema.keep_guards_of(&known);
    }
    Ok(Arc::new(schema))
}

fn read_fresh(file: &Path) -> Option<String> {
    let age = fs::metadata(file).ok()?.modified().ok()?.elapsed().ok()?;
    (age < CACHE_LIFE).then(|| fs::read_to_string(file).ok())?
}

/// Another process never sees half a file.
fn write_whole(file: &Path, text: &str) -> io::Result<()> {
    let folder = file.parent().ok_or(io::ErrorKind::InvalidInput)?;
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(text.as_bytes())?;
    draft.persist(file)?;
    Ok(())
}
