//! `AWS::CloudFormation::Macro`, which exists only in state: a template that names the macro finds
//! its function there.

use async_trait::async_trait;

use super::{Created, DirectProvider, Job, required};
use crate::names::Identifier;
use crate::provider::Failure;
use crate::value::Json;

pub struct Macro;

#[async_trait]
impl DirectProvider for Macro {
    fn create_only(&self) -> &[&'static str] {
        &["Name"]
    }

    fn permissions(&self) -> &[&'static str] {
        &[]
    }

    async fn create(&self, _: &Job<'_>, properties: &Json) -> Result<Created, Failure> {
        required(properties, "/Name").map(|name| Identifier::new(name).into())
    }

    async fn update(&self, _: &Job<'_>, _: &Json, _: &Json) -> Result<(), Failure> {
        Ok(())
    }

    async fn delete(&self, _: &Job<'_>, _: &Json) -> Result<(), Failure> {
        Ok(())
    }
}
