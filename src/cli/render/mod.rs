//! From the engine's results to lines and documents. Nothing here prints.

pub mod activity;
mod causes;
pub mod deploy_json;
pub mod diagnostic;
mod difference;
pub mod drift;
pub mod graph;
pub mod history;
pub mod json;
pub mod markdown;
pub mod outputs;
pub mod plan;
pub mod plan_json;
pub mod selftest;
mod shape;
pub mod speed;
pub mod state;
pub mod summary;
pub mod timeline;
mod user_data;
