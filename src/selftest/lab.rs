//! The resources that trials work on, and the engine's own calls on them.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::json;
use tokio::time::Instant;

use super::register::{self, Made, Register};
use super::verdict::Doubt;
use crate::accounts::Regional;
use crate::aws::{Urgency, wait_for};
use crate::names::{Address, Identifier, InstanceId, StackId, StackName, Ticket, Token, TypeName};
use crate::provider::{
    Cause, Failure, Inquiry, Live, Mutation, Outcome, Progress, Provider, ProviderId, Request, Verb,
};
use crate::store::Store;
use crate::value::{Json, Revealed};

pub const NAME_PREFIX: &str = "cloudlane-selftest";
const TIMEOUT: Duration = Duration::from_mins(8);

/// A resource that a trial may make.
pub struct Specimen {
    pub made: Made,
    pub properties: Json,
}

impl Specimen {
    pub fn new(type_name: &str, identifier: &str, properties: Json) -> Self {
        Self { made: Made { type_name: TypeName::new(type_name), identifier: Identifier::new(identifier) }, properties }
    }
}

pub struct Lab<'a> {
    pub regional: &'a Regional,
    pub register: &'a Register,
    /// How long the engine gives IAM to spread.
    pub iam_wait: Duration,
    /// What this run was refused leave to create, and so is not expected to delete.
    pub refused: RefCell<BTreeSet<Made>>,
    /// Random, so that no name is anybody else's.
    run: String,
    stack_id: StackId,
    address: Address,
    instance: InstanceId,
}

impl<'a> Lab<'a> {
    pub fn new(regional: &'a Regional, register: &'a Register, iam_wait: Duration) -> Self {
        Self {
            run: std::iter::repeat_with(fastrand::lowercase).take(10).collect(),
            stack_id: StackId::random(&regional.environment, &StackName::new(NAME_PREFIX)),
            address: Address::new("Specimen"),
            instance: InstanceId::random(),
            refused: RefCell::default(),
            regional,
            register,
            iam_wait,
        }
    }

    pub fn name(&self, purpose: &str) -> String {
        format!("{NAME_PREFIX}-{}-{purpose}", self.run)
    }

    pub fn store(&self) -> &dyn Store {
        &**self.regional.backend.store()
    }

    pub fn scratch_folder(&self) -> String {
        format!("{}/scratch", register::folder(&self.regional.environment))
    }

    /// Of the free types, parameters have the quickest handlers.
    pub fn parameter(&self, purpose: &str) -> Specimen {
        let name = self.name(purpose);
        Specimen::new("AWS::SSM::Parameter", &name, json!({"Name": name, "Type": "String", "Value": "first"}))
    }

    pub fn log_group(&self, purpose: &str) -> Specimen {
        let name = self.name(purpose);
        Specimen::new("AWS::Logs::LogGroup", &name, json!({"LogGroupName": name, "RetentionInDays": 1}))
    }

    pub fn cloud_control(&self) -> &dyn Provider {
        self.regional.providers.get(ProviderId::CloudControl)
    }

    pub fn request<'r>(&'r self, token: &'r Token, verb: Verb, made: &'r Made) -> Request<'r> {
        Request {
            token,
            verb,
            type_name: &made.type_name,
            stack_id: &self.stack_id,
            address: &self.address,
            instance: &self.instance,
            name_is_generated: true,
            wanted: &[],
            timeout: TIMEOUT,
            urgency: Urgency::default(),
            resumed: false,
            began: jiff::Timestamp::now(),
            others: Vec::new(),
        }
    }

    pub async fn start_create(
        &self,
        token: &Token,
        Specimen { made, properties }: &Specimen,
    ) -> Result<Progress, Failure> {
        self.register.add(made).await.map_err(|error| Failure::new(Cause::Rejected, error.to_string()))?;
        let mutation = Mutation::Create { properties: &Revealed::new(properties.clone()) };
        let progress = self.cloud_control().start(&self.request(token, Verb::Create, made), &mutation).await;
        progress.inspect_err(|failure| self.note_failure(Verb::Create, made, failure))
    }

    /// As `--fast` does it.
    pub async fn create_directly(&self, Specimen { made, properties }: &Specimen) -> Result<(), Doubt> {
        let (token, fast) = (Token::random(), self.regional.providers.fast());
        if let Some(obstacle) = fast.obstacle() {
            return Err(Doubt::Untested(obstacle.into()));
        }
        self.register.add(made).await?;
        let request = self.request(&token, Verb::Create, made);
        let mutation = Mutation::Create { properties: &Revealed::new(properties.clone()) };
        let started = fast.start(&request, &mutation).await;
        started.inspect_err(|failure| self.note_failure(Verb::Create, made, failure))?;
        Ok(fast.complete(&request, &mutation).await?)
    }

    pub async fn finish(&self, token: &Token, verb: Verb, made: &Made, progress: Progress) -> Result<Outcome, Failure> {
        let outcome = match progress {
            Progress::Done(outcome) | Progress::Named(outcome) => outcome,
            Progress::Running(ticket) => {
                let outcome = self.cloud_control().finish(&self.request(token, verb, made), &ticket).await;
                outcome.inspect_err(|failure| self.note_failure(verb, made, failure))?
            }
        };
        // The identifier was foreseen, and the resource must go even if that was wrong.
        if let Some(identifier) = outcome.identifier.clone().filter(|identifier| *identifier != made.identifier) {
            let noted = self.register.add(&Made { identifier, ..made.clone() }).await;
            noted.map_err(|error| Failure::new(Cause::Rejected, error.to_string()))?;
        }
        Ok(outcome)
    }

    fn note_failure(&self, verb: Verb, made: &Made, failure: &Failure) {
        if verb == Verb::Create && is_denial(failure) {
            self.refused.borrow_mut().insert(made.clone());
        }
    }

    pub async fn create(&self, specimen: &Specimen) -> Result<Outcome, Failure> {
        let token = Token::random();
        let progress = self.start_create(&token, specimen).await?;
        self.finish(&token, Verb::Create, &specimen.made, progress).await
    }

    /// Creates the resource, and gives the ticket of the request that did.
    pub async fn created_under(&self, token: &Token, specimen: &Specimen) -> Result<Ticket, Doubt> {
        let Progress::Running(ticket) = self.start_create(token, specimen).await? else {
            return Err(Doubt::Untested("the create had ended by its first reply".into()));
        };
        self.finish(token, Verb::Create, &specimen.made, Progress::Running(ticket.clone())).await?;
        Ok(ticket)
    }

    pub async fn inquire(&self, token: &Token, made: &Made) -> Result<Inquiry, Failure> {
        self.cloud_control().inquire(&self.request(token, Verb::Create, made)).await
    }

    pub async fn patch(&self, made: &Made, operations: Json) -> Result<(), Failure> {
        let patch =
            serde_json::from_value(operations).map_err(|error| Failure::new(Cause::Rejected, error.to_string()))?;
        self.carry_out(Verb::Update, made, &Mutation::Patch { identifier: &made.identifier, patch: &patch }).await
    }

    pub async fn delete(&self, made: &Made) -> Result<(), Failure> {
        let properties = &Revealed::new(Json::Null);
        self.carry_out(Verb::Delete, made, &Mutation::Delete { identifier: &made.identifier, properties }).await
    }

    async fn carry_out(&self, verb: Verb, made: &Made, mutation: &Mutation<'_>) -> Result<(), Failure> {
        let token = Token::random();
        let progress = self.cloud_control().start(&self.request(&token, verb, made), mutation).await?;
        self.finish(&token, verb, made, progress).await.map(drop)
    }

    /// Waits out a create that a killed self-test left running.
    pub async fn remove(&self, made: &Made) -> Result<(), Failure> {
        let start = Instant::now();
        wait_for(|| async {
            match self.delete(made).await {
                Err(Failure { cause: Cause::Conflict | Cause::Transient, .. }) if start.elapsed() < TIMEOUT => Ok(None),
                Ok(()) | Err(Failure { cause: Cause::NotFound, .. }) => Ok(Some(())),
                // How a delete reports a missing resource is itself an assumption, so a read decides.
                Err(_) if matches!(self.read(made).await, Ok(Live::Gone)) => Ok(Some(())),
                Err(failure) => Err(failure),
            }
        })
        .await
    }

    pub async fn exists(&self, made: &Made) -> Result<bool, Failure> {
        Ok(matches!(self.read(made).await?, Live::Model(_)))
    }

    pub async fn model(&self, made: &Made) -> Result<Json, Doubt> {
        match self.read(made).await? {
            Live::Model(model) => Ok(model.expose().clone()),
            _ => Err(Doubt::Untested(format!("a new {} could not be read", made.type_name))),
        }
    }

    async fn read(&self, made: &Made) -> Result<Live, Failure> {
        self.cloud_control().read(&made.type_name, &made.identifier, Urgency::default()).await
    }
}

pub fn is_denial(failure: &Failure) -> bool {
    ["AccessDenied", "AuthorizationError", "not authorized"].iter().any(|words| failure.message.contains(words))
}

/// How long it was until the first check that passed began. `None` if one that began after `limit` failed.
pub async fn lag_of<F>(mut check: impl FnMut() -> F, limit: Duration) -> Result<Option<Duration>, Doubt>
where
    F: Future<Output = Result<bool, Doubt>>,
{
    let start = Instant::now();
    wait_for(|| {
        let (lag, passed) = (start.elapsed(), check());
        async move { Ok(if passed.await? { Some(Some(lag)) } else { (lag >= limit).then_some(None) }) }
    })
    .await
}
