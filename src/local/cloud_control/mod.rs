//! The Cloud Control API.

pub(super) mod echoes;
mod handlers;
mod input;
mod lag;
mod neighbours;
mod patch;
mod reads;
mod requests;
mod resent;

pub(super) use self::handlers::{build, revise};
use super::wire::{Answer, Call, Refusal};
use super::world::Verb;
use super::{Context, ForcedFailure};

pub(super) fn answer(context: &mut Context<'_>, call: &Call, forced: Option<ForcedFailure>) -> Answer {
    input::check_limits(call)?;
    match call.action.as_str() {
        "CreateResource" => requests::start(context, call, Verb::Create, forced),
        "UpdateResource" => requests::start(context, call, Verb::Update, forced),
        "DeleteResource" => requests::start(context, call, Verb::Delete, forced),
        "GetResource" => reads::get(context, call),
        "ListResources" => reads::list(context, call),
        "GetResourceRequestStatus" => requests::status(context, call),
        "ListResourceRequests" => requests::list(context, call),
        "CancelResourceRequest" => requests::cancel(context, call),
        _ => Err(Refusal::not_simulated(call)),
    }
}
