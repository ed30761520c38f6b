//! Deploys CloudFormation templates, SAM apps and CDK apps straight through the AWS Cloud Control API.
//!
//! The command line is the product's interface; `docs/architecture.md` describes the modules.

mod accounts;
mod apply;
mod assembly;
mod assets;
mod aws;
mod catalog;
mod cli;
mod cloudformation;
mod compare;
mod engine;
mod error;
mod files;
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals;
mod local;
mod names;
mod permissions;
mod plan;
mod provider;
mod redact;
mod selftest;
mod source;
mod stack;
mod state;
mod store;
mod template;
mod value;

pub use cli::run;
