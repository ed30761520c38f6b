//! Turning the terminal's echo off for a while.

pub use platform::Muted;

#[derive(Clone, Copy)]
pub enum Echo {
    Typing,
    /// The `^C` of an interrupt, which would push a live display down by a line.
    ControlKeys,
}

#[cfg(unix)]
mod platform {
    use std::io::stdin;

    use rustix::termios::{LocalModes, OptionalActions, Termios, tcgetattr, tcgetpgrp, tcsetattr};

    use super::Echo;

    /// Restores the terminal when it is dropped.
    pub struct Muted(Termios);

    impl Muted {
        pub fn new(echo: Echo) -> Option<Self> {
            let original = tcgetattr(stdin()).ok()?;
            let mut muted = original.clone();
            muted.local_modes.remove(match echo {
                Echo::Typing => LocalModes::ECHO,
                Echo::ControlKeys => LocalModes::ECHOCTL,
            });
            apply(&muted).then(|| Self(original))
        }
    }

    impl Drop for Muted {
        fn drop(&mut self) {
            apply(&self.0);
        }
    }

    /// A background job that changed the terminal would be stopped.
    fn apply(settings: &Termios) -> bool {
        tcgetpgrp(stdin()) == Ok(rustix::process::getpgrp())
            && tcsetattr(stdin(), OptionalActions::Now, settings).is_ok()
    }
}

#[cfg(not(unix))]
mod platform {
    pub struct Muted;

    impl Muted {
        pub fn new(_: super::Echo) -> Option<Self> {
            None
        }
    }
}
