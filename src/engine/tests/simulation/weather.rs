//! What a run meets: refusals, failures, lost replies, lagging reads, kills and interrupts.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use tokio::time::Instant;

use super::lag::Lag;
use crate::engine::tests::templates::{ROLE, ROLE_POLICY};
use crate::engine::tests::world::{Moment, World};
use crate::local::LocalCloud;
use crate::local::controls::{Call, Fault};

/// A call that left just before an interrupt arrives within this time.
const IN_TRANSIT: Duration = Duration::from_millis(15);

/// The mutations that were first sent after an interrupt.
pub type Latecomers = Arc<Mutex<Vec<String>>>;

pub fn clear_skies(world: &World) {
    world.heal();
    let cloud = world.cloud.clone();
    world.on_call(move |call| {
        cascade_before(&cloud, call);
        None
    });
}

/// Arranges for the next run to meet trouble. `resumed` are the tokens that earlier runs left open.
pub fn brew(world: &World, rng: &mut Rng, resumed: HashSet<String>) -> Latecomers {
    let moment = |rng: &mut Rng| if rng.bool() { Moment::Before } else { Moment::After };
    let reach = if rng.bool() { 30 } else { 90 };
    if rng.u8(..5) < 2 {
        world.kill_at(rng.usize(..reach), moment(rng));
    }
    if rng.u8(..8) == 0 {
        let mut rng = rng.fork();
        world.on_write(move || (rng.u8(..10) == 0).then(|| moment(&mut rng)));
    }
    let mut calls_left = (rng.u8(..4) == 0).then(|| rng.usize(..reach / 3));
    let (interrupt, mut interrupted, mut tokens) = (world.next_interrupt(), None::<Instant>, resumed);
    let mut lag = rng.bool().then(|| Lag::new(&world.cloud, rng.fork()));
    let (odds, mut rng) = ([6, 15, 60][rng.usize(..3)], rng.fork());
    let (cloud, latecomers) = (world.cloud.clone(), Latecomers::default());
    let noted = Arc::clone(&latecomers);
    world.on_call(move |call| {
        cascade_before(&cloud, call);
        if call.service != "cloudcontrolapi" {
            return None;
        }
        let is_first_try = call.text("ClientToken").is_some_and(|token| tokens.insert(token.to_owned()));
        if is_first_try && interrupted.is_some_and(|at| at.elapsed() > IN_TRANSIT) {
            noted.lock().unwrap().push(call.body.to_string());
        }
        if calls_left == Some(0) {
            interrupt.cancel();
            interrupted = Some(Instant::now());
        }
        calls_left = calls_left.and_then(|left| left.checked_sub(1));
        let stale = lag.as_mut().and_then(|lag| lag.fault_for(call));
        stale.or_else(|| (rng.u8(..odds) == 0).then(|| trouble(call, &mut rng)))
    });
    latecomers
}

fn trouble(call: &Call, rng: &mut Rng) -> Fault {
    match rng.u8(..if call.is_mutation() { 10 } else { 3 }) {
        0 => Fault::LoseReply,
        1 => Fault::refuse("ThrottlingException", "Rate exceeded"),
        2 => Fault::Refuse { status: 500, code: "ServiceInternalErrorException".into(), message: "oops".into() },
        3 => Fault::refuse("AccessDeniedException", "no"),
        4 => Fault::fail("Throttling", "slow down"),
        5 => Fault::fail_after_effect("ServiceInternalError", "oops"),
        6 | 7 => Fault::fail_after_effect("NotStabilized", "never ready"),
        _ => Fault::fail("InvalidRequest", &format!("{} is not valid", call.document())),
    }
}

/// As on AWS, a new role has none of the policies of an earlier one of its name.
fn cascade_before(cloud: &LocalCloud, call: &Call) {
    if call.action != "CreateResource" || call.text("TypeName") != Some(ROLE) {
        return;
    }
    let name = &call.document()["RoleName"];
    if cloud.resources_of(ROLE).values().all(|role| role["RoleName"] != *name) {
        for (identifier, _) in cloud.resources_of(ROLE_POLICY).iter().filter(|(_, policy)| policy["RoleName"] == *name)
        {
            cloud.remove(ROLE_POLICY, identifier.as_str());
        }
    }
}
