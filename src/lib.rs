//! Deploys CloudFormation templates and CDK apps straight through the AWS Cloud Control API.
//!
//! The command line is the product's interface; `docs/architecture.md` describes the modules.
#![allow(dead_code, unused_imports)]

mod account;
mod adopt;
mod apply;
mod assembly;
mod aws;
mod catalog;
mod cli;
mod engine;
mod error;
mod local;
mod model;
mod names;
mod permissions;
mod plan;
mod provider;
mod redact;
mod stack;
mod state;
mod store;
mod template;
mod value;

pub use cli::run;
