//! When the steps of a pass start and stop waiting: early starts, the IAM timer and `--no-wait`.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::early_starts::EarlyStarts;
use super::iam_timer::IamTimer;
use super::leaving::{Leaving, Outline};
use super::milestones::{Milestones, Preview};
use super::scheduler::Moment;
use super::steps::{Graph, Step};
use super::{LockedStack, Speed};
use crate::plan::{Action, Change, PerStack, Purpose, ResourceRef, StackIndex, Wiring};
use crate::provider::{Descriptor, Verb, is_iam};
use crate::stack::Declaration;
use crate::value::{Attribute, Value};

type Changes<'a> = HashMap<ResourceRef<'a>, &'a Change>;

pub struct Timing<'a> {
    speed: Speed,
    early_starts: EarlyStarts<'a>,
    leaving: Leaving<'a>,
    iam_timer: IamTimer<'a>,
    leave: PerStack<CancellationToken>,
    previews: RefCell<HashMap<ResourceRef<'a>, Preview>>,
}

impl<'a> Timing<'a> {
    pub fn new(speed: Speed, purpose: Purpose, wiring: &Wiring<'a>, changes: &Changes<'a>) -> Self {
        // A rollback or a revert takes no chance that it would have to undo.
        let is_deploy = purpose == Purpose::Deploy;
        let speed =
            Speed { early_starts: speed.early_starts && is_deploy, no_wait: speed.no_wait && is_deploy, ..speed };
        Self {
            speed,
            early_starts: if speed.early_starts {
                EarlyStarts::new(wiring, changes, speed)
            } else {
                EarlyStarts::default()
            },
            leaving: Leaving::default(),
            iam_timer: IamTimer::new(speed.iam_wait, wiring),
            leave: wiring.targets.iter().map(|_| CancellationToken::new()).collect(),
            previews: RefCell::default(),
        }
    }

    pub(super) fn arrange_leaving(
        &mut self,
        graph: &mut Graph<'a>,
        wiring: &Wiring<'a>,
        stacks: &PerStack<LockedStack<'a>>,
        changes: &Changes<'a>,
    ) {
        if self.speed.no_wait {
            let need = |earlier, later| self.need(wiring, earlier, later);
            let leaving = Leaving::arrange(graph, &Outline { wiring, stacks, changes, need: &need });
            self.leaving = leaving;
        }
    }

    /// How far `earlier` must have come for `later` to start.
    pub fn need(&self, wiring: &Wiring<'a>, earlier: Step<'a>, later: Step<'a>) -> Moment {
        match (earlier, later) {
            (Step::Converge(source, _), Step::Converge(reader, _)) => self.early_starts.need(source, reader),
            (Step::Converge(place, declared), Step::Leave(_)) => {
                let schema = wiring.targets[place.stack].catalog.find(&declared.type_name);
                let has_fast_route = schema
                    .is_some_and(|schema| Descriptor::of(&schema).is_ok_and(|it| it.has_fast_route(Verb::Create)));
                // Direct calls go on only while this process makes them.
                if self.speed.fast && has_fast_route { Moment::Finished } else { self.leaving.moment(place) }
            }
            _ => Moment::Finished,
        }
    }

    pub fn milestones<'m>(
        &self,
        step: Step<'a>,
        changes: &Changes<'a>,
        announce: &'m dyn Fn(Moment, Option<Preview>),
    ) -> Milestones<'m> {
        let (is_awaited, leave) = match step {
            Step::Converge(place, _) => {
                let is_update = changes.get(&place).is_some_and(|change| change.action == Action::Update);
                let verb = if is_update { Verb::Update } else { Verb::Create };
                let leaves_when_usable = self.speed.early_starts && self.leaving.moment(place) == Moment::Usable;
                let is_awaited = leaves_when_usable || self.early_starts.has_early_reader(place);
                (is_awaited, self.speed.no_wait.then(|| (verb, self.leave[place.stack].clone())))
            }
            Step::Cleanup(place) if self.leaving.leaves_delete(place) => {
                let at_once = CancellationToken::new();
                at_once.cancel();
                (false, Some((Verb::Delete, at_once)))
            }
            _ => (false, None),
        };
        Milestones { announce, is_awaited, leave, standing: Cell::default() }
    }

    pub fn leave(&self, stack: StackIndex) {
        self.leave[stack].cancel();
    }

    /// `None` unless readers are served from a preview, which then hides what state has at the address.
    pub fn previewed(&self, place: ResourceRef<'_>, attribute: &Attribute) -> Option<Option<Value>> {
        let previews = self.previews.borrow();
        let previews: &HashMap<ResourceRef<'_>, Preview> = &previews;
        previews.get(&place).map(|preview| preview.get(attribute).cloned())
    }

    pub fn show(&self, place: ResourceRef<'a>, declared: &Declaration, preview: Preview) {
        if self.previews.borrow_mut().insert(place, preview).is_none() {
            self.start_iam_timer(place, declared);
        }
    }

    /// For a step whose operations have ended.
    pub fn ended(&self, place: ResourceRef<'a>, declared: &Declaration) {
        if self.previews.borrow_mut().remove(&place).is_none() {
            self.start_iam_timer(place, declared);
        }
    }

    /// Without `--fast`, either the handler has slept or the early start has waited.
    fn start_iam_timer(&self, place: ResourceRef<'a>, declared: &Declaration) {
        if self.speed.fast && is_iam(&declared.type_name) {
            self.iam_timer.start(place);
        }
    }

    /// The time that a step must wait for, if it is still to come. IAM's own resources do not wait.
    pub fn iam_spreads_at(
        &self,
        wiring: &Wiring<'a>,
        place: ResourceRef<'a>,
        declared: &'a Declaration,
        planned: Option<&Change>,
    ) -> Option<Instant> {
        let spread = self.iam_timer.inherit(wiring, place, declared)?;
        let calls_a_service = planned
            .is_some_and(|change| change.action != Action::Update || change.reruns || !change.properties.is_empty());
        (calls_a_service && !is_iam(&declared.type_name) && spread > Instant::now()).then_some(spread)
    }
}
