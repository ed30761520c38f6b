//! The whole engine against the local cloud, on a paused clock.

mod echoes;
mod exports;
mod faults;
mod formats;
mod going_back;
mod leaks;
mod secrets;
mod simulation;
mod stacks;
mod templates;
mod updates;
mod world;
