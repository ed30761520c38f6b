//! Who holds a lock, and whether they are still alive.

use std::fs;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Holder {
    pub command: String,
    /// The caller's ARN.
    pub by: String,
    pub host: String,
    #[schemars(with = "String")]
    pub since: Timestamp,
    pub process: Process,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Process {
    pub pid: u32,
    /// Where the pid means something. Containers share host names, but not this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// Tells the process from a later one with its pid.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub started: Option<String>,
}

impl Holder {
    pub fn this_process(command: &str, by: &str) -> Self {
        let pid = std::process::id();
        Self {
            command: command.to_owned(),
            by: by.to_owned(),
            host: host_name(),
            since: Timestamp::now(),
            process: Process { pid, namespace: pid_namespace(), started: start_time_if_running(pid) },
        }
    }

    /// True only when this machine can see that the holder's process has ended.
    pub fn is_known_dead(&self) -> bool {
        let Process { pid, namespace, started } = &self.process;
        if self.host != host_name() || *namespace != pid_namespace() {
            return false;
        }
        // /proc may hide other users' processes, so an absent entry proves nothing by itself.
        let ended = has_proc_entry(*pid) && started.is_some() && start_time_if_running(*pid) != *started;
        ended || has_no_such_process(*pid)
    }
}

fn host_name() -> String {
    gethostname::gethostname().to_string_lossy().into_owned()
}

fn pid_namespace() -> Option<String> {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    let namespace = fs::read_link("/proc/self/ns/pid").ok()?;
    Some(format!("{}/{}", boot.trim(), namespace.display()))
}

fn has_proc_entry(pid: u32) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok()
}

/// See proc_pid_stat(5). A zombie has been killed, and only waits for its parent.
fn start_time_if_running(pid: u32) -> Option<String> {
    const FIELDS_FROM_STATE_TO_START_TIME: usize = 18;
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    fields.next().filter(|state| !matches!(*state, "Z" | "X"))?;
    fields.nth(FIELDS_FROM_STATE_TO_START_TIME).map(str::to_owned)
}

#[cfg(unix)]
fn has_no_such_process(pid: u32) -> bool {
    let pid = i32::try_from(pid).ok().and_then(rustix::process::Pid::from_raw);
    pid.is_some_and(|pid| rustix::process::test_kill_process(pid) == Err(rustix::io::Errno::SRCH))
}

#[cfg(not(unix))]
fn has_no_such_process(_pid: u32) -> bool {
    false
}
