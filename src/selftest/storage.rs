//! What locks and the journal assume of the store.

use bytes::Bytes;

use super::lab::Lab;
use super::verdict::{Doubt, Trial, broken};
use crate::store::{Condition, Store, Version, Written};

struct Object<'a> {
    store: &'a dyn Store,
    key: String,
}

impl<'a> Object<'a> {
    async fn first_written(lab: &'a Lab<'_>, name: &str) -> Result<(Self, Version), Doubt> {
        let object = Self { store: lab.store(), key: format!("{}/{}", lab.scratch_folder(), lab.name(name)) };
        let version = object.must_write("first", Condition::Absent).await?;
        Ok((object, version))
    }

    async fn write(&self, text: &'static str, condition: Condition<'_>) -> Result<Written, Doubt> {
        Ok(self.store.put(&self.key, Bytes::from(text), condition).await?)
    }

    async fn must_write(&self, text: &'static str, condition: Condition<'_>) -> Result<Version, Doubt> {
        match self.write(text, condition).await? {
            Written::Stored(version) => Ok(version),
            Written::Conflict => broken("a write whose condition held was refused"),
        }
    }

    async fn text(&self) -> Result<Option<Bytes>, Doubt> {
        Ok(self.store.get(&self.key).await?.map(|object| object.body))
    }
}

pub(super) async fn only_one_create_wins(lab: &Lab<'_>) -> Trial {
    let (object, _) = Object::first_written(lab, "create").await?;
    match object.write("second", Condition::Absent).await? {
        Written::Conflict => Ok("the second write was refused".into()),
        Written::Stored(_) => broken("If-None-Match was ignored"),
    }
}

pub(super) async fn stale_write_is_refused(lab: &Lab<'_>) -> Trial {
    let (object, first) = Object::first_written(lab, "replace").await?;
    let second = object.must_write("second", Condition::At(&first)).await?;
    if object.write("stale", Condition::At(&first)).await? != Written::Conflict {
        return broken("If-Match was ignored");
    }
    object.store.delete(&object.key, None).await?;
    match object.write("revived", Condition::At(&second)).await? {
        Written::Conflict => Ok("it was refused over a newer object, and over a deleted one".into()),
        Written::Stored(_) => broken("If-Match brought a deleted object back"),
    }
}

pub(super) async fn stale_delete_is_refused(lab: &Lab<'_>) -> Trial {
    let (object, first) = Object::first_written(lab, "delete").await?;
    object.must_write("second", Condition::At(&first)).await?;
    object.store.delete(&object.key, Some(&first)).await?;
    match object.text().await? {
        Some(_) => Ok("the newer object stayed".into()),
        None => broken("If-Match was ignored in a delete"),
    }
}

pub(super) async fn writes_show_at_once(lab: &Lab<'_>) -> Trial {
    let (object, first) = Object::first_written(lab, "read").await?;
    if !object.store.list(&lab.scratch_folder()).await?.contains(&lab.name("read")) {
        return broken("a new object was not listed");
    }
    object.must_write("second", Condition::At(&first)).await?;
    if object.text().await?.is_none_or(|text| text != "second") {
        return broken("a read did not give the last write");
    }
    Ok("a listing and a read both showed the last write".into())
}
