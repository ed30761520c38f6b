//! Whether a live value is what a service would make of the declared one.
//!
//! The relation is one-sided: a service may add defaults to an object, but may not lose a value.

use std::collections::{HashMap, HashSet};

use serde_json::json;

use super::place::{Place, is_hollow, is_system_tag, tag_key};
use super::siblings::Claims;
use super::{document, spelling, transform};
use crate::catalog::tables::readback;
use crate::value::Json;

pub type Object = serde_json::Map<String, Json>;

/// What a live list may hold besides the declared items.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extras {
    /// What a service or a sibling resource put there.
    Explained,
    Any,
}

pub struct Comparer<'a> {
    /// All of the declared properties, for the schema's transforms.
    pub properties: &'a Json,
    pub claims: &'a Claims<'a>,
    pub extras: Extras,
}

impl Comparer<'_> {
    /// `holder` is the declared object that the value is in. A value that is absent is null.
    pub fn agrees(&self, place: &Place, holder: &Json, declared: &Json, live: &Json) -> bool {
        declared == live
            || self.matches(place, holder, declared, live)
            || place.is_unreadable()
            || place.is_read_only()
            || self.is_predicted(place, holder, live)
    }

    fn is_predicted(&self, place: &Place, holder: &Json, live: &Json) -> bool {
        transform::predictions(place, self.properties, holder).iter().any(|prediction| {
            if live.is_null() {
                // EC2 leaves out a port of -1.
                !prediction.is_string() && is_hollow(prediction) || *prediction == -1
            } else {
                self.matches(place, holder, prediction, live) || transform::matches_as_pattern(prediction, live)
            }
        })
    }

    fn matches(&self, place: &Place, holder: &Json, declared: &Json, live: &Json) -> bool {
        let again = |declared: &Json, live: &Json| self.matches(place, holder, declared, live);
        let yaml = |text: &str| document::from_yaml(text);
        match (declared, live) {
            (Json::Null, _) => live.is_null(),
            _ if place.in_document && is_same_principal(declared, live) => true,
            (Json::Object(ours), Json::Object(theirs)) => self.objects_match(place, declared, ours, theirs),
            // A feature that is off may be left out with all its settings.
            (Json::Object(ours), Json::Null) if ours.get("Enabled") == Some(&Json::Bool(false)) => true,
            (Json::Object(ours), Json::Null) => self.objects_match(place, declared, ours, &Object::new()),
            (Json::Array(ours), Json::Array(theirs)) => self.lists_match(place, holder, ours, theirs),
            (Json::Array(ours), Json::Null) => {
                place.is_create_only() || ours.iter().all(|item| self.agrees(&place.item(), holder, item, live))
            }
            (_, Json::Null) => may_be_left_out(place, declared),
            (Json::String(_), Json::String(_)) if place.is_verbatim() => spelling::is_respelling(place, declared, live),
            (Json::String(text), _) if let Some(ours) = document::from_json(text) => again(&ours, live),
            (Json::Object(_) | Json::Array(_), Json::String(text)) if let Some(theirs) = document::from_json(text) => {
                again(declared, &theirs)
            }
            (Json::Object(_), Json::Array(tags)) if place.is_tags() => {
                again(declared, &tags.iter().map(|tag| (tag_key(tag), tag["Value"].clone())).collect())
            }
            (Json::Array(_), one) => again(declared, &json!([one])),
            (one, Json::Array(_)) => again(&json!([one]), live),
            (Json::Object(_), Json::String(text)) => yaml(text).is_some_and(|theirs| again(declared, &theirs)),
            (Json::String(text), Json::Object(_)) => yaml(text).is_some_and(|ours| again(&ours, live)),
            (Json::String(ours), Json::String(theirs)) if let Some(theirs) = document::from_json(theirs) => {
                yaml(ours).is_some_and(|ours| again(&ours, &theirs))
            }
            _ => spelling::is_respelling(place, declared, live),
        }
    }

    fn objects_match(&self, place: &Place, declared: &Json, ours: &Object, theirs: &Object) -> bool {
        let place = place.holding(declared);
        let agrees = |(key, value): (&String, &Json)| {
            self.agrees(&place.child(key), declared, value, member(&place, ours, theirs, key))
        };
        ours.iter().all(agrees) && !is_other_choice(ours, theirs) && self.foreign_keys(&place, ours, theirs).is_empty()
    }

    /// The live keys that are neither declared nor the service's own.
    pub fn foreign_keys<'j>(&self, place: &Place, ours: &Object, theirs: &'j Object) -> Vec<&'j String> {
        let is_closed_map = || self.extras == Extras::Explained && place.is_called(readback::EXHAUSTIVE_MAPS);
        if !(place.in_document || is_closed_map() && place.is_free_form()) {
            return Vec::new();
        }
        let is_policy_default = |key: &str| theirs.contains_key("Statement") && matches!(key, "Version" | "Id");
        let is_foreign = |key: &str, value: &Json| {
            !(ours.contains_key(key) || is_hollow(value) || is_policy_default(key) || is_services_tag(place, key))
        };
        theirs.iter().filter(|(key, value)| is_foreign(key, value)).map(|(key, _)| key).collect()
    }

    fn lists_match(&self, place: &Place, holder: &Json, ours: &[Json], theirs: &[Json]) -> bool {
        let item = place.item();
        let agrees = |ours: &Json, theirs: &Json| self.agrees(&item, holder, ours, theirs);
        if place.has_meaningful_order() {
            return ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(ours, theirs)| agrees(ours, theirs));
        }
        // Exact matches go first, which keeps a list of thousands of addresses cheap.
        let (mut unmatched, mut seen): (HashMap<&Json, usize>, HashSet<&Json>) = Default::default();
        theirs.iter().filter(|live| !live.is_null()).for_each(|live| *unmatched.entry(live).or_default() += 1);
        let mut take = |item| unmatched.get_mut(item).filter(|left| **left > 0).map(|left| *left -= 1).is_some();
        // A service may keep an item that is declared twice, or drop it.
        let (mut wanted, repeats): (Vec<&Json>, Vec<&Json>) = ours.iter().partition(|declared| seen.insert(*declared));
        wanted.retain(|declared| !take(*declared));
        let offered: Vec<&Json> = theirs.iter().filter(|live| take(*live)).collect();
        let Some(mut extras) = pair_off(&wanted, &offered, agrees) else { return false };
        extras.retain(|live| !repeats.iter().any(|declared| agrees(declared, live)));
        self.extras == Extras::Any && !place.in_document && !place.path.crosses_list()
            || place.is_filled(theirs)
            || ours.is_empty() && place.is_listed_in(readback::DEFAULTED_WHEN_EMPTY)
            || extras.iter().all(|live| is_services_tag(place, tag_key(live)) || self.is_attached(place, live))
    }

    /// Whether a sibling resource accounts for this item of the list at `place`.
    pub fn is_attached(&self, place: &Place, live: &Json) -> bool {
        self.claims.on(&place.path).any(|claim| self.agrees(&place.item(), claim, claim, live))
    }
}

/// Gives each wanted item an offered one of its own, and returns those left over. An item may fit
/// several, so an earlier choice is revised when that frees one for a later item.
fn pair_off<'j>(wanted: &[&Json], offered: &[&'j Json], fits: impl Fn(&Json, &Json) -> bool) -> Option<Vec<&'j Json>> {
    fn seat(guest: usize, options: &[Vec<usize>], seated: &mut [Option<usize>], tried: &mut [bool]) -> bool {
        let free = options[guest].iter().copied().find(|option| seated[*option].is_none());
        let found = free.or_else(|| {
            options[guest].iter().copied().find(|option| {
                !std::mem::replace(&mut tried[*option], true)
                    && seated[*option].is_some_and(|other| seat(other, options, seated, tried))
            })
        });
        found.inspect(|option| seated[*option] = Some(guest)).is_some()
    }
    let options_of = |item: &&Json| {
        let options: Vec<usize> = (0..offered.len()).filter(|index| fits(item, offered[*index])).collect();
        (!options.is_empty()).then_some(options)
    };
    let options: Vec<_> = wanted.iter().map(options_of).collect::<Option<_>>()?;
    let mut seated = vec![None; offered.len()];
    let all_seated = (0..wanted.len()).all(|guest| seat(guest, &options, &mut seated, &mut vec![false; offered.len()]));
    all_seated.then(|| offered.iter().zip(seated).filter(|(_, guest)| guest.is_none()).map(|(item, _)| *item).collect())
}

/// The live value of a declared key, which a service may have renamed or moved.
pub fn member<'j>(place: &Place, ours: &Object, theirs: &'j Object, key: &str) -> &'j Json {
    // A shorthand comes back inside its long form, as a listener's one `TargetGroupArn` does.
    let moved = || {
        let mut found = Vec::new();
        let long_forms = theirs.iter().filter(|(other, _)| other.ends_with("Config") && !ours.contains_key(*other));
        long_forms.for_each(|(_, value)| collect_members(value, key, &mut found));
        found.pop().filter(|_| found.is_empty())
    };
    live_key(place, ours, theirs, key).and_then(|key| theirs.get(key)).or_else(moved).unwrap_or_default()
}

/// The name under which a declared key came back.
pub fn live_key<'j>(place: &Place, ours: &Object, theirs: &'j Object, key: &str) -> Option<&'j String> {
    let is_synonym = |other: &str| other.eq_ignore_ascii_case(key) || readback::SYNONYMS.contains(&(key, other));
    let may_rename = !place.in_document && !place.is_called(readback::EXHAUSTIVE_MAPS);
    let renamed = || theirs.keys().find(|other| may_rename && is_synonym(other) && !ours.contains_key(*other));
    theirs.get_key_value(key).map(|(key, _)| key).or_else(renamed)
}

fn collect_members<'j>(value: &'j Json, key: &str, found: &mut Vec<&'j Json>) {
    found.extend(value.get(key));
    let inner = value.as_object().into_iter().flat_map(Object::values).chain(value.as_array().into_iter().flatten());
    inner.for_each(|value| collect_members(value, key, found));
}

/// `{"Block": {}}` holds no value, and still is not `{"Allow": {}}`.
pub fn is_other_choice(ours: &Object, theirs: &Object) -> bool {
    let is_lost = |(key, value): (&String, &Json)| value.is_object() && is_hollow(value) && !theirs.contains_key(key);
    ours.len() == 1 && ours.iter().all(is_lost) && theirs.values().any(Json::is_object)
}

/// S3 rewrites anyone as `*`, and CloudFront's canonical user as an ARN that cannot be derived from it.
fn is_same_principal(declared: &Json, live: &Json) -> bool {
    let only = |principal: &Json, kind: &str| {
        principal.as_object().filter(|kinds| kinds.len() == 1)?.get(kind)?.as_str().map(str::to_owned)
    };
    let is_anyone = |principal: &Json| principal == "*" || only(principal, "AWS").is_some_and(|who| who == "*");
    let is_cloudfront = || only(live, "AWS").is_some_and(|arn| arn.contains(":iam::cloudfront:user/"));
    is_anyone(declared) && is_anyone(live) || only(declared, "CanonicalUser").is_some() && is_cloudfront()
}

/// Reads leave out what is empty, off or at its default, and some of what only a create takes.
fn may_be_left_out(place: &Place, declared: &Json) -> bool {
    let is_default = match place.node.keyword("default") {
        Some(default) => spelling::is_respelling(place, declared, default),
        None => place.is_named() && (*declared == false || *declared == 0),
    };
    is_hollow(declared) || is_default || place.is_create_only() || place.is_deprecated()
}

fn is_services_tag(place: &Place, key: &str) -> bool {
    place.is_tags() && (is_system_tag(key) || readback::SERVICE_TAGS.contains(&key))
}
