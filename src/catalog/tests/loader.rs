use std::fs::File;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::SystemTime;

use async_trait::async_trait;

use super::*;
use crate::error::Error;

const TABLE: &str = "AWS::DynamoDB::Table";

struct Counting {
    answer: Result<Option<String>>,
    calls: AtomicUsize,
}

#[async_trait]
impl Registry for Counting {
    async fn describe_type(&self, _: &TypeName) -> Result<Option<String>> {
        self.calls.fetch_add(1, Ordering::Relaxed);
        tokio::task::yield_now().await;
        self.answer.clone()
    }
}

impl Counting {
    fn new(answer: Result<Option<String>>) -> Arc<Self> {
        Arc::new(Self { answer, calls: AtomicUsize::new(0) })
    }

    /// Describes a table that has no create-only property at all.
    fn lax() -> Arc<Self> {
        Self::new(Ok(Some(json!({"typeName": TABLE, "properties": {}}).to_string())))
    }

    fn calls(&self) -> usize {
        self.calls.load(Ordering::Relaxed)
    }
}

async fn load_table(loader: &Loader) -> Arc<Schema> {
    let types = [TABLE, "Custom::Seed", "../../Not::A::Type"].map(TypeName::new).into();
    loader.load(&types).await.get(&TypeName::new(TABLE)).unwrap()
}

#[tokio::test]
async fn a_type_is_fetched_once_and_kept_for_a_day() {
    let (registry, folder) = (Counting::lax(), tempfile::tempdir().unwrap());
    let new_loader = || Loader::new(registry.clone(), Some(folder.path().to_owned()));
    let loader = new_loader();
    tokio::join!(load_table(&loader), load_table(&loader));
    assert!(!is_bundled_copy(&load_table(&new_loader()).await));
    assert_eq!(registry.calls(), 1);

    let cached = File::options().write(true).open(folder.path().join("AWS-DynamoDB-Table.json")).unwrap();
    cached.set_modified(SystemTime::now() - Duration::from_hours(25)).unwrap();
    load_table(&new_loader()).await;
    assert_eq!(registry.calls(), 2);
}

#[tokio::test]
async fn a_failure_falls_back_on_the_bundle_and_is_not_remembered() {
    for answer in [Err(Error::failed("denied")), Ok(Some("<html>".to_owned()))] {
        let (registry, folder) = (Counting::new(answer), tempfile::tempdir().unwrap());
        let loader = Loader::new(registry.clone(), Some(folder.path().to_owned()));
        assert!(is_bundled_copy(&load_table(&loader).await) && load_table(&loader).await.holds_data());
        assert_eq!((registry.calls(), folder.path().read_dir().unwrap().count()), (2, 0));
    }
}

#[tokio::test]
async fn a_type_that_the_region_lacks_is_marked() {
    let table = TypeName::new(TABLE);
    let catalog = Loader::new(Counting::new(Ok(None)), None).load(&[table.clone()].into()).await;
    assert!(catalog.is_missing_here(&table) && catalog.find(&table).is_some());
}

#[tokio::test]
async fn a_live_schema_does_not_weaken_a_guard() {
    let table = load_table(&Loader::new(Counting::lax(), None)).await;
    assert!(table.holds_data() && lists(table.create_only(), "KeySchema"));
    assert!(lists(table.conditional_create_only(), "TableName"));
}

fn is_bundled_copy(schema: &Arc<Schema>) -> bool {
    Arc::ptr_eq(schema, &crate::catalog::bundled(schema.type_name()).unwrap())
}
