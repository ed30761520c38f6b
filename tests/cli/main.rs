//! Drives the real binary, against the local cloud, as a user would.

mod apps;
mod arguments;
mod deploy;
mod drift;
mod guards;
mod import;
mod injection;
mod offline;
mod operating;
mod packaging;
mod plan;
#[cfg(unix)]
mod process;
mod projects;
mod python;
mod readme;
mod sam;
mod sandbox;
mod saved_plans;
mod secrets;
mod speed;
mod state;
mod upgrade;
