//! Ctrl-C and SIGTERM. The first winds a run down, and the second ends the process.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use super::screen::Screen;
use crate::error::{Error, ErrorKind, Result};

/// For a command that has started no operation to let go of any locks that it has.
const GRACE: Duration = Duration::from_millis(750);
/// Printing blocks for as long as nobody reads, so it has a thread of its own, and only this long.
const LAST_WORDS: Duration = Duration::from_millis(250);

#[derive(Clone, Default)]
pub struct Interrupt {
    pub token: CancellationToken,
    is_applying: Arc<AtomicBool>,
}

impl Interrupt {
    pub fn listen(screen: &Screen) -> Result<Self> {
        let mut signals = Signals::new().map_err(|error| Error::failed(format!("signals cannot be heard: {error}")))?;
        let (interrupt, screen) = (Self::default(), screen.clone());
        let heard = interrupt.clone();
        tokio::spawn(async move {
            signals.next().await;
            heard.token.cancel();
            if heard.is_applying() {
                let screen = screen.clone();
                spawn_blocking(move || {
                    screen.say("Interrupted: starting nothing new, and waiting for the operations under way.");
                    screen.say("Interrupt again to exit at once; the next run then finds out how they ended.");
                });
            }
            // A command that is computing, or is blocked on a full pipe, cannot be abandoned from within.
            tokio::select! {
                () = signals.next() => {}
                () = heard.idle_after(2 * GRACE) => {}
            }
            let last_words = spawn_blocking(move || {
                screen.end_live();
                screen.say("Stopped. Run the command again to go on from what is recorded.");
            });
            tokio::time::timeout(LAST_WORDS, last_words).await.ok();
            std::process::exit(super::exit_code(Err(ErrorKind::Failed)).into());
        });
        Ok(interrupt)
    }

    /// From here on, the command is left to end by itself.
    pub fn begin_applying(&self) {
        self.is_applying.store(true, Ordering::SeqCst);
    }

    pub fn end_applying(&self) {
        self.is_applying.store(false, Ordering::SeqCst);
    }

    /// Abandons a command that is interrupted before it starts to apply.
    pub async fn supervise<T>(&self, command: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            biased;
            result = command => result,
            () = self.idle_after(GRACE) => Err(interrupted()),
        }
    }

    /// Ends `grace` after an interrupt, unless the command is applying by then.
    async fn idle_after(&self, grace: Duration) {
        self.token.cancelled().await;
        tokio::time::sleep(grace).await;
        if self.is_applying() {
            std::future::pending().await
        }
    }

    fn is_applying(&self) -> bool {
        self.is_applying.load(Ordering::SeqCst)
    }
}

pub fn interrupted() -> Error {
    Error::failed("interrupted before any resource was changed")
}

#[cfg(unix)]
struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn new() -> io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) {
        self.0.recv().await;
    }
}
