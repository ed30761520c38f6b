//! The whole engine against the local cloud, on a paused clock.

mod api_model;
mod audits;
mod direct;
mod echoes;
mod exports;
mod fast;
mod faults;
mod formats;
mod going_back;
mod lag;
mod leaks;
mod losses;
mod moves;
mod results;
mod rollouts;
mod rounds;
mod secrets;
mod simulation;
mod speed;
mod stacks;
mod templates;
mod truth;
mod updates;
mod world;
