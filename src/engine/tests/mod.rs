//! The whole engine against the local cloud, on a paused clock.

mod direct;
mod echoes;
mod exports;
mod fast;
mod faults;
mod formats;
mod going_back;
mod leaks;
mod losses;
mod rounds;
mod secrets;
mod simulation;
mod speed;
mod stacks;
mod templates;
mod truth;
mod updates;
mod world;
