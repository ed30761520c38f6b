//! The calls that make, set up and delete a bucket.

use serde_json::{Value as Json, json};

use super::{Kind, parse_members, parsed, tags_of};
use crate::local::Context;
use crate::local::schema::text;
use crate::local::wire::{Call, Refusal};

const BUCKET: Kind = Kind("AWS::S3::Bucket", "NoSuchBucket");

impl Call {
    pub fn makes_bucket(&self) -> bool {
        self.action.strip_prefix("PUT /").is_some_and(|path| !path.trim_end_matches('/').contains(['/', '?']))
    }
}

pub fn answer(context: &mut Context<'_>, call: &Call) -> Result<Option<Json>, Refusal> {
    let (target, setting) = call.action.split_once('?').unwrap_or((&call.action, ""));
    let Some((method, name)) = target.trim_end_matches('/').split_once(" /").filter(|(_, name)| !name.contains('/'))
    else {
        return Ok(None);
    };
    let body = &call.body;
    match (method, setting) {
        ("PUT", "") => {
            // In its first region, S3 lets an account make a bucket that it already has.
            let taken = Some("BucketAlreadyOwnedByYou").filter(|_| context.region.as_str() != "us-east-1");
            BUCKET.create(context, json!({ "BucketName": name }), tags(body.pointer("/Tags/Tag")), taken)?;
            Ok(Json::Null)
        }
        ("GET", "tagging") => {
            return match tags_of(&*BUCKET.get(context, name)?) {
                [] => Err(Refusal::new("NoSuchTagSet", "The TagSet does not exist")),
                tags => Ok(Some(json!({ "Tagging": { "TagSet": { "Tag": tags } } }))),
            };
        }
        ("PUT", "tagging") => BUCKET.set(context, name, "Tags", tags(body.pointer("/TagSet/Tag")).into()),
        ("PUT", "versioning") => BUCKET.set(context, name, "VersioningConfiguration", body.clone()),
        ("PUT", "publicAccessBlock") => {
            let mut block = body.as_object().cloned().unwrap_or_default();
            parse_members(&mut block, |_| true);
            BUCKET.set(context, name, "PublicAccessBlockConfiguration", block.into())
        }
        ("PUT", "encryption") => {
            let default = body.pointer("/Rule/ApplyServerSideEncryptionByDefault");
            let has_key = body.pointer("/Rule/BucketKeyEnabled").map_or(json!(false), |flag| parsed(&text(flag)));
            let rule = json!({ "ServerSideEncryptionByDefault": default, "BucketKeyEnabled": has_key });
            BUCKET.set(context, name, "BucketEncryption", json!({ "ServerSideEncryptionConfiguration": [rule] }))
        }
        ("DELETE", "") => BUCKET.remove(context, name),
        _ => return Ok(None),
    }
    .map(|_| Some(Json::Null))
}

/// XML cannot tell a list of one from its item.
fn tags(tags: Option<&Json>) -> Vec<Json> {
    match tags {
        Some(Json::Array(tags)) => tags.clone(),
        tag => tag.into_iter().cloned().collect(),
    }
}
