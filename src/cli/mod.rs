//! The command line: arguments in; text, prompts, progress and an exit code out.

mod arguments;
mod commands;
mod context;
mod deploy_flags;
mod deploy_roles;
mod flags;
mod guard_flags;
mod help;
mod interrupt;
mod logging;
mod packaging_flags;
mod progress;
mod prompt;
mod render;
mod screen;
mod source_flags;
mod speed;
mod terminal;
mod text;
mod tty;

use std::process::ExitCode;

use self::arguments::Arguments;
use self::context::Context;
use self::interrupt::Interrupt;
use self::screen::{Screen, Stream};
use crate::error::{Error, ErrorKind, Result};

/// Templates are walked recursively, and may nest deeply.
const STACK_BYTES: usize = 64 << 20;

/// How a command ended, if not with an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Outcome {
    Done,
    Differences,
}

/// Runs the command that this process's arguments name.
pub fn run() -> ExitCode {
    let screen = Screen::default();
    let result = on_large_stack(|| execute(&screen)).and_then(|outcome| screen.check_delivered().map(|()| outcome));
    if let Err(error) = &result {
        screen.diagnose(Stream::Messages, &error.diagnostics);
    }
    ExitCode::from(exit_code(result.map_err(|error| error.kind)))
}

fn exit_code(ending: Result<Outcome, ErrorKind>) -> u8 {
    match ending {
        Ok(Outcome::Done) => 0,
        Err(ErrorKind::Failed) => 1,
        Err(ErrorKind::BadInput) => 2,
        Err(ErrorKind::Refused) => 3,
        Err(ErrorKind::Locked) => 4,
        Ok(Outcome::Differences) => 5,
    }
}

fn on_large_stack(work: impl FnOnce() -> Result<Outcome> + Send) -> Result<Outcome> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let thread = thread.map_err(|error| Error::failed(format!("a thread cannot be started: {error}")))?;
        let crashed = Error::failed("cloudlane crashed, which is a bug");
        thread.join().unwrap_or(Err(crashed.help("all that was begun is recorded, so the next run can go on from it")))
    })
}

fn execute(screen: &Screen) -> Result<Outcome> {
    let Some(Arguments { command, global }) = Arguments::read(screen)? else { return Ok(Outcome::Done) };
    logging::install(screen);
    // The workers renew leases and hear signals while this thread computes or waits at a prompt.
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
    let runtime = runtime.map_err(|error| Error::failed(format!("the async runtime cannot be started: {error}")))?;
    let result = runtime.block_on(async {
        let context = Context { global, screen: screen.clone(), interrupt: Interrupt::listen(screen)? };
        context.interrupt.supervise(command.run(&context)).await
    });
    runtime.shutdown_background();
    result
}
