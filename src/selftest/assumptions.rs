//! Each assumption, its trial, and what a user can do if it is broken.

use futures::future::LocalBoxFuture;

use super::lab::Lab;
use super::verdict::Trial;
use super::{handlers, routes, storage, timing, tokens};

pub struct Assumption {
    pub claim: &'static str,
    pub trial: for<'a> fn(&'a Lab<'_>) -> LocalBoxFuture<'a, Trial>,
    pub advice: &'static str,
}

const AFTER_A_KILL: &str = "after a kill or a network failure, look in the account for a resource that was made twice \
                            or is missing from state, before you deploy again";
const OTHER_STORE: &str = "locks are not safe in this store: pass --state a bucket of Amazon S3 itself";

pub const ASSUMPTIONS: &[Assumption] = &[
    Assumption {
        claim: "a client token is replayed",
        trial: |lab| Box::pin(tokens::is_replayed(lab)),
        advice: AFTER_A_KILL,
    },
    Assumption {
        claim: "a client token cannot serve a second request",
        trial: |lab| Box::pin(tokens::conflicts(lab)),
        advice: AFTER_A_KILL,
    },
    Assumption {
        claim: "the recovery probe finds a token that was sent",
        trial: |lab| Box::pin(tokens::probe_finds_sent(lab)),
        advice: "after a kill, deploy the same template again before you change it or destroy the stack",
    },
    Assumption {
        claim: "the recovery probe uses up a token that was not sent",
        trial: |lab| Box::pin(tokens::probe_uses_up_unsent(lab)),
        advice: "after a kill, wait a few minutes before the next run",
    },
    Assumption {
        claim: "a request is listed soon after it ends",
        trial: |lab| Box::pin(tokens::request_is_listed(lab)),
        advice: "finish a killed run within 35 hours, while its tokens still tell what it did",
    },
    Assumption {
        claim: "a create of a taken name is refused",
        trial: |lab| Box::pin(handlers::taken_name_is_refused(lab)),
        advice: "leave names out of the template, or check that each is free before you deploy",
    },
    Assumption {
        claim: "a new resource can be read soon",
        trial: |lab| Box::pin(handlers::new_resource_is_readable(lab)),
        advice: "deploy with --no-rollback, and run it again if a new resource is not found",
    },
    Assumption {
        claim: "a delete of a missing resource says so",
        trial: |lab| Box::pin(handlers::missing_resource_is_not_found(lab)),
        advice: "drop a resource that is gone already with `cloudlane state forget`",
    },
    Assumption {
        claim: "a patch starts from the live resource",
        trial: |lab| Box::pin(handlers::patch_starts_from_live_model(lab)),
        advice: "an update may reset values that the template does not declare: run `cloudlane drift` first",
    },
    Assumption {
        claim: "a patch of a create-only value is refused",
        trial: |lab| Box::pin(handlers::create_only_value_is_refused(lab)),
        advice: "where a plan says that a change may replace a resource, pass --replace=ID",
    },
    Assumption {
        claim: "a write-only value can be sent again in a patch",
        trial: |lab| Box::pin(handlers::write_only_value_is_added(lab)),
        advice: "a resource with write-only values may refuse updates; pass --replace=ID for it",
    },
    Assumption {
        claim: "only one of two writers creates a state object",
        trial: |lab| Box::pin(storage::only_one_create_wins(lab)),
        advice: OTHER_STORE,
    },
    Assumption {
        claim: "a stale write of a state object is refused",
        trial: |lab| Box::pin(storage::stale_write_is_refused(lab)),
        advice: OTHER_STORE,
    },
    Assumption {
        claim: "a stale delete of a state object is refused",
        trial: |lab| Box::pin(storage::stale_delete_is_refused(lab)),
        advice: OTHER_STORE,
    },
    Assumption {
        claim: "a write of a state object shows at once",
        trial: |lab| Box::pin(storage::writes_show_at_once(lab)),
        advice: OTHER_STORE,
    },
    Assumption {
        claim: "a resource is usable before its handler ends",
        trial: |lab| Box::pin(timing::early_start_is_safe(lab)),
        advice: "set CLOUDLANE_EARLY_STARTS=off",
    },
    Assumption {
        claim: "a new role spreads within the wait for IAM",
        trial: |lab| Box::pin(timing::iam_spreads_in_time(lab)),
        advice: "set CLOUDLANE_IAM_WAIT_SECONDS well above the time measured",
    },
    Assumption {
        claim: "--fast makes what Cloud Control makes",
        trial: |lab| Box::pin(routes::both_make_the_same(lab)),
        advice: "do not pass --fast",
    },
];
