//! `RUST_LOG`, for this crate's events alone. The SDK's traces hold requests, and so secrets.

use std::io;

use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{EnvFilter, fmt};

use super::screen::Screen;

pub fn install(screen: &Screen) {
    let Ok(wanted) = EnvFilter::try_from_default_env() else { return };
    let ours = filter_fn(|event| event.target().split("::").next() == Some(env!("CARGO_CRATE_NAME")));
    let screen = screen.clone();
    let lines = fmt::layer().with_ansi(false).with_writer(move || Log(screen.clone()));
    let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(wanted).with(ours).with(lines));
}

/// Is given each event in one write, so the redactor sees it whole.
struct Log(Screen);

impl io::Write for Log {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        self.0.say(String::from_utf8_lossy(event).trim_end());
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
