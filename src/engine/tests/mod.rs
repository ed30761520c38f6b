//! The whole engine against the local cloud, on a paused clock.

mod echoes;
mod exports;
mod fast;
mod faults;
mod formats;
mod going_back;
mod leaks;
mod losses;
mod secrets;
mod simulation;
mod speed;
mod stacks;
mod templates;
mod truth;
mod updates;
mod world;
