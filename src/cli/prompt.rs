//! Questions on the terminal.

use std::io::{self, IsTerminal};
use std::pin::pin;

use futures::channel::oneshot;
use futures::future::{Either, select};
use secrecy::SecretString;

use super::interrupt::{Interrupt, interrupted};
use super::screen::{Screen, Stream};
use super::text::{BOLD, Line};
use super::tty::{Echo, Muted};
use crate::aws::User;
use crate::error::{Diagnostic, Error, Result};

/// The user, as credentials see them.
pub struct AtTerminal {
    pub screen: Screen,
    pub interrupt: Interrupt,
}

impl User for AtTerminal {
    fn ask_secret(&self, question: &str) -> Result<Option<SecretString>> {
        self.screen.without_live(|| secret(&self.screen, &self.interrupt, question))
    }

    fn warn(&self, warning: Diagnostic) {
        self.screen.diagnose(Stream::Messages, &[warning]);
    }
}

impl std::fmt::Debug for AtTerminal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("AtTerminal")
    }
}

pub fn is_possible() -> bool {
    io::stdin().is_terminal() && Stream::Messages.is_terminal()
}

/// Anything but a yes is a no.
pub fn confirm(screen: &Screen, interrupt: &Interrupt, question: &str) -> Result<bool> {
    screen.prompt(&Line::styled(BOLD, question).and(" [y/N]"));
    let answer = read_line(interrupt);
    if !answer.as_ref().is_ok_and(|answer| answer.ends_with('\n')) {
        screen.say("");
    }
    Ok(matches!(answer?.trim().to_lowercase().as_str(), "y" | "yes"))
}

/// `None` if there is no terminal that can hide what is typed.
pub fn secret(screen: &Screen, interrupt: &Interrupt, question: &str) -> Result<Option<SecretString>> {
    let Some(_hidden) = is_possible().then(|| Muted::new(Echo::Typing)).flatten() else { return Ok(None) };
    screen.prompt(&Line::styled(BOLD, question));
    let answer = read_line(interrupt);
    screen.say("");
    Ok(answer?.lines().next().map(SecretString::from))
}

/// A signal does not end a read, so the read has a thread that can be left behind.
fn read_line(interrupt: &Interrupt) -> Result<String> {
    let unreadable = |error: io::Error| Error::failed(format!("the answer cannot be read: {error}"));
    let (sender, answer) = oneshot::channel();
    let read = move || {
        let mut line = String::new();
        sender.send(io::stdin().read_line(&mut line).map(|_| line))
    };
    std::thread::Builder::new().spawn(read).map_err(unreadable)?;
    match futures::executor::block_on(select(pin!(interrupt.token.cancelled()), answer)) {
        Either::Right((Ok(line), _)) => line.map_err(unreadable),
        _ => Err(interrupted()),
    }
}
