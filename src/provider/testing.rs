//! What the providers' tests share.

use std::sync::Arc;
use std::time::Duration;

use super::{Failure, Mutation, Outcome, Progress, Provider, Providers, Request, Responses, Settings, Verb};
use crate::aws::{Session, Urgency};
use crate::catalog::{Catalog, Schema};
use crate::names::{Address, Identifier, InstanceId, StackId, Token, TypeName};
use crate::store::S3Store;
use crate::value::{Attribute, Json, Revealed};

/// One resource called `Child/Thing`, whose every attempt has the token `token-1`.
pub struct Subject {
    pub providers: Providers,
    pub schema: Arc<Schema>,
    pub address: Address,
    pub token: Token,
    pub wanted: Vec<Attribute>,
    pub resumed: bool,
    stack_id: StackId,
    instance: InstanceId,
}

impl Subject {
    pub fn new(session: Session, type_name: &str) -> Self {
        let responses = Responses::Bucket(Arc::new(S3Store::at(&session, "s3://state").unwrap()));
        Self::with(session, type_name, Settings { role_arn: None, responses })
    }

    pub fn with(session: Session, type_name: &str, settings: Settings) -> Self {
        Self {
            providers: Providers::new(session, settings),
            schema: super::with_direct_types(Catalog::default()).get(&TypeName::new(type_name)).unwrap(),
            address: Address::new("Child/Thing"),
            token: Token::new("token-1"),
            wanted: Vec::new(),
            resumed: false,
            stack_id: StackId::new("stack-1"),
            instance: InstanceId::new("instance-1"),
        }
    }

    pub fn resumed(self) -> Self {
        Self { resumed: true, ..self }
    }

    pub fn provider(&self) -> &dyn Provider {
        self.providers.get(super::Descriptor::of(&self.schema).unwrap().provider)
    }

    pub fn request(&self, verb: Verb) -> Request<'_> {
        Request {
            token: &self.token,
            verb,
            type_name: self.schema.type_name(),
            stack_id: &self.stack_id,
            address: &self.address,
            instance: &self.instance,
            name_is_generated: false,
            wanted: &self.wanted,
            timeout: Duration::from_secs(600),
            urgency: Urgency::default(),
            resumed: self.resumed,
            began: jiff::Timestamp::now(),
            others: Vec::new(),
        }
    }

    pub async fn run(&self, verb: Verb, mutation: Mutation<'_>) -> Result<Outcome, Failure> {
        match self.provider().start(&self.request(verb), &mutation).await? {
            Progress::Done(outcome) => Ok(outcome),
            Progress::Named(outcome) => {
                self.provider().complete(&self.request(verb), &mutation).await.map(|()| outcome)
            }
            Progress::Running(ticket) => self.provider().finish(&self.request(verb), &ticket).await,
        }
    }

    pub async fn create(&self, properties: Json) -> Result<Outcome, Failure> {
        self.run(Verb::Create, Mutation::Create { properties: &Revealed::new(properties) }).await
    }

    pub async fn update(&self, before: Json, after: Json) -> Result<Outcome, Failure> {
        let (before, after) = (&Revealed::new(before), &Revealed::new(after));
        self.run(Verb::Update, Mutation::Update { identifier: &Identifier::new("old"), before, after }).await
    }

    pub async fn delete(&self, properties: Json) -> Result<Outcome, Failure> {
        let properties = &Revealed::new(properties);
        self.run(Verb::Delete, Mutation::Delete { identifier: &Identifier::new("old"), properties }).await
    }
}
