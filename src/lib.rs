//! Deploys CloudFormation templates and CDK apps straight through the AWS Cloud Control API.
//!
//! The command line is the product's interface; `docs/architecture.md` describes the modules.

mod account;
mod adopt;
mod apply;
mod assembly;
mod aws;
mod catalog;
mod cli;
mod engine;
mod error;
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals;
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
