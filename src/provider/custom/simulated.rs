//! Custom resources on the local cloud, which runs no code.

use async_trait::async_trait;
use sha2::{Digest, Sha256};

use super::message::Message;

use crate::names::Identifier;
use crate::provider::{Data, Failure, Mutation, Outcome, Progress, Provider, Request};
use crate::value::{Attribute, Revealed};

pub struct Simulated;

#[async_trait]
impl Provider for Simulated {
    async fn start(&self, request: &Request<'_>, mutation: &Mutation<'_>) -> Result<Progress, Failure> {
        // What would be refused on AWS is refused here.
        Message::new(mutation)?;
        let logical_id = request.address.logical_id();
        let identifier = match mutation {
            Mutation::Create { .. } => {
                let unique = hex::encode(Sha256::digest(format!("{}/{}", request.stack_id, request.address)));
                Identifier::new(format!("{logical_id}-{unique:.12}"))
            }
            Mutation::Update { identifier, .. } | Mutation::Patch { identifier, .. } => (*identifier).clone(),
            Mutation::Delete { .. } => return Ok(Progress::Done(Outcome::default())),
        };
        let placeholders = request.wanted.iter().filter_map(|attribute| match attribute {
            Attribute::Named(name) => Some((name, format!("simulated-{logical_id}-{name}"))),
            Attribute::Ref | Attribute::Version => None,
        });
        let data = Data { attributes: Revealed::new(placeholders.collect()), no_echo: false };
        Ok(Progress::Done(Outcome { identifier: Some(identifier), data: Some(data) }))
    }
}
