//! That `--fast` makes what Cloud Control makes, as Cloud Control reads it.

use std::cell::RefCell;
use std::time::Duration;

use futures::future::join_all;
use json_patch::diff;

use super::lab::{Lab, Specimen, lag_of};
use super::specimens::Family;
use super::verdict::{Doubt, Trial, all_of, broken};
use crate::value::Json;

/// Some settings take a while to show in a read.
const SETTLING: Duration = Duration::from_secs(30);

/// In each group, the first resource must exist before the others.
fn groups(family: &Family<'_>) -> [Vec<Specimen>; 6] {
    [
        vec![family.role(), family.role_policy(), family.managed_policy(), family.instance_profile()],
        vec![family.queue(), family.queue_policy(), family.rule_to_queue()],
        vec![family.topic(), family.topic_policy()],
        vec![family.log_group()],
        vec![family.bucket()],
        vec![family.table()],
    ]
}

pub(super) async fn both_make_the_same(lab: &Lab<'_>) -> Trial {
    let (usual, fast) = (Family::new(lab, "usual"), Family::new(lab, "fast"));
    let compared = groups(&usual).into_iter().zip(groups(&fast)).map(async |(usual_group, fast_group)| {
        let made = tokio::join!(
            make(&usual_group, async |specimen| Ok(lab.create(specimen).await.map(drop)?)),
            make(&fast_group, async |specimen| lab.create_directly(specimen).await),
        );
        all_of(<[_; 2]>::from(made))?;
        for (one, other) in usual_group.iter().zip(&fast_group) {
            compare(lab, [(one, &usual.name), (other, &fast.name)]).await?;
        }
        Ok(usual_group.len())
    });
    let types: usize = all_of(join_all(compared).await)?.into_iter().sum();
    Ok(format!("resources of {types} types read the same by both routes"))
}

async fn make(group: &[Specimen], create: impl AsyncFn(&Specimen) -> Result<(), Doubt>) -> Result<(), Doubt> {
    let Some((first, rest)) = group.split_first() else { return Ok(()) };
    create(first).await?;
    all_of(join_all(rest.iter().map(|specimen| create(specimen))).await).map(drop)
}

/// Each specimen comes with its name.
async fn compare(lab: &Lab<'_>, [usual, fast]: [(&Specimen, &str); 2]) -> Result<(), Doubt> {
    let read = async |(specimen, name): (&Specimen, &str)| {
        lab.model(&specimen.made).await.map(|model| comparable(&model, name).unwrap_or_default())
    };
    let differences = RefCell::new(Vec::new());
    let are_alike = || async {
        let patch = diff(&read(usual).await?, &read(fast).await?);
        differences.replace(patch.iter().map(|operation| operation.path().to_string()).collect());
        Ok(patch.is_empty())
    };
    match lag_of(are_alike, SETTLING).await? {
        Some(_) => Ok(()),
        None => broken(format!("an {} differs at {}", usual.0.made.type_name, differences.take().join(", "))),
    }
}

/// Without what differs between any two creates, the tags by which `--fast` knows its own, and what is empty.
fn comparable(value: &Json, name: &str) -> Option<Json> {
    let is_made_up = |key: &str| ["RoleId", "PolicyId", "StreamArn", "CreateDate", "UpdateDate"].contains(&key);
    match value {
        Json::String(text) => Some(text.replace(name, "NAME").into()),
        Json::Array(items) => {
            let mut items: Vec<Json> = items.iter().filter_map(|item| comparable(item, name)).collect();
            items.sort_by_cached_key(Json::to_string);
            (!items.is_empty()).then(|| items.into())
        }
        Json::Object(_) if value["Key"].as_str().is_some_and(|key| key.starts_with("cloudlane")) => None,
        Json::Object(fields) => {
            let fields = fields.iter().filter(|(key, _)| !is_made_up(key));
            let mut fields: Json = fields.filter_map(|(key, value)| Some((key, comparable(value, name)?))).collect();
            fields.sort_all_objects();
            Some(fields)
        }
        scalar => Some(scalar.clone()),
    }
}
