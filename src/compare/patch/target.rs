//! The model that an update handler should be given: the live one, with the planned changes in it.
//!
//! Objects are merged key by key, so that what nobody declared stays. Lists and documents are
//! taken whole. A value that was edited must be exactly as desired, and any other stays as it is.

use super::PatchInput;
use super::rebase::rebase;
use super::site::Site;
use crate::compare::equivalence::{Comparer, Extras, Object, live_key};
use crate::compare::place::{Place, is_hollow, is_system_tag, item_name, tag_key};
use crate::compare::same::same_at;
use crate::value::Json;

/// `None` if no declared value needs sending. `live` has no write-only values.
pub fn build(root: &Place, input: &PatchInput, live: &Json) -> Option<Json> {
    let claims = input.attached.claims(root.schema, live);
    let comparer = Comparer { properties: input.desired, claims: &claims, extras: Extras::Any };
    let mut builder = Builder { comparer, has_news: false };
    let target = builder.merge(&Site::root(root, input), input.desired, live);
    builder.has_news.then_some(target)
}

struct Builder<'a> {
    comparer: Comparer<'a>,
    /// Whether the target says more than the live model and the old write-only values do.
    has_news: bool,
}

impl Builder<'_> {
    fn merge(&mut self, site: &Site, desired: &Json, live: &Json) -> Json {
        let live = &with_declared_keys(site, desired, live);
        let member = |key: &String| Some((key.clone(), self.member(&site.child(key), desired, key, live.get(key))?));
        keys_of_both(desired, live).filter_map(member).collect()
    }

    fn member(&mut self, site: &Site, holder: &Json, key: &str, live: Option<&Json>) -> Option<Json> {
        match (holder.get(key), live) {
            _ if site.is_fixed() => live.cloned(),
            (Some(desired), _) if site.place.is_write_only() => self.rebuild(site, desired, None),
            (Some(desired), Some(live)) if is_mergeable(site, desired, live) => Some(self.merge(site, desired, live)),
            (Some(desired), _) => self.replace(site, holder, desired, live),
            (None, Some(live)) if site.is_ours() => self.withdraw(site, live),
            (None, _) => live.cloned(),
        }
    }

    /// A value that is taken whole, or left whole.
    fn replace(&mut self, site: &Site, holder: &Json, desired: &Json, live: Option<&Json>) -> Option<Json> {
        let place = &site.place;
        let agrees =
            || site.holds_untouched() || self.comparer.agrees(place, holder, desired, live.unwrap_or_default());
        let is_in_order = site.keeps_live(desired, live) || !site.is_edited(desired) && agrees();
        let rebased = (!is_in_order).then(|| rebase(&self.comparer, site, desired, live).value);
        let rebuilt = self.rebuild(site, rebased.as_ref().unwrap_or(desired), live)?;
        let readable = place.without_write_only(&rebuilt);
        let has_write_only = readable != rebuilt;
        let is_exact = match live {
            Some(live) => same_at(place, &(&readable).into(), &live.into()),
            None => is_hollow(&readable) && (has_write_only || readable.as_array().is_some_and(Vec::is_empty)),
        };
        if !is_in_order && !is_exact {
            self.has_news = true;
            return Some(rebuilt);
        }
        if has_write_only { Some(self.graft(place, &rebuilt, live)) } else { live.cloned() }
    }

    /// The desired value, with what must be carried over from the live one.
    fn rebuild(&mut self, site: &Site, desired: &Json, live: Option<&Json>) -> Option<Json> {
        let place = &site.place;
        if site.is_fixed() {
            // A new item of a list brings its own create-only values.
            let is_new = place.path.crosses_list() && place.is_create_only() && !place.is_write_only();
            return live.or(is_new.then_some(desired)).cloned();
        }
        if place.is_write_only() {
            if !site.is_sent() {
                return None;
            }
            self.has_news |= site.is_changed();
        }
        Some(match desired {
            Json::Object(_) => {
                let live = live.unwrap_or_default();
                let member = |key: &String| {
                    let (site, live) = (site.child(key), live.get(key));
                    let value = match desired.get(key) {
                        Some(desired) => self.rebuild(&site, desired, live),
                        None => live.filter(|_| site.is_fixed()).cloned(),
                    };
                    Some((key.clone(), value?))
                };
                keys_of_both(desired, live).filter_map(member).collect()
            }
            Json::Array(items) => {
                let live = live.and_then(Json::as_array).map(Vec::as_slice).unwrap_or_default();
                let mut rebuilt = Vec::new();
                for (index, item) in items.iter().enumerate() {
                    let site = site.item(index);
                    rebuilt.extend(self.rebuild(&site, item, self.counterpart(&site, item, index, live)));
                }
                rebuilt.extend(self.items_of_others(site, items, live));
                rebuilt.into()
            }
            scalar => scalar.clone(),
        })
    }

    /// The live item that a desired one takes the place of, where anything must be carried over.
    fn counterpart<'j>(&self, site: &Site, item: &Json, index: usize, live: &'j [Json]) -> Option<&'j Json> {
        if !site.place.holds_fixed() && !site.holds_untouched() {
            return None;
        }
        let name = item_name(item);
        let namesake = || live.iter().find(|other| name.is_some() && item_name(other) == name);
        let equivalent = || live.iter().find(|other| self.comparer.agrees(&site.place, item, item, other));
        namesake().or_else(equivalent).or_else(|| live.get(index).filter(|_| site.holds_untouched()))
    }

    /// The live items that outlast a new list: a sibling's, the service's settings, and the tags
    /// that somebody else added. No caller may remove one of AWS's own tags.
    fn items_of_others(&self, site: &Site, desired: &[Json], live: &[Json]) -> Vec<Json> {
        let (place, item) = (&site.place, site.place.item());
        let is_shared = !place.path.crosses_list()
            && if place.is_tags() { !site.is_reverted() } else { place.is_filled(live) }
            && site.previous.iter().all(|before| !before.is_opaque());
        let previous: Vec<Json> = site.previous_json().collect();
        let previous = || previous.iter().filter_map(Json::as_array).flatten();
        let stands_for = |ours: &Json, theirs: &Json| {
            item_name(ours).is_some_and(|name| item_name(theirs) == Some(name))
                || self.comparer.agrees(&item, ours, ours, theirs)
        };
        let is_kept = |theirs: &&Json| {
            let is_foreign =
                || is_shared && item_name(theirs).is_some() && !previous().any(|ours| stands_for(ours, theirs));
            let is_reserved = place.is_tags() && is_system_tag(tag_key(theirs));
            (is_reserved || self.comparer.is_attached(place, theirs) || is_foreign())
                && !desired.iter().any(|ours| stands_for(ours, theirs))
        };
        live.iter().filter(is_kept).cloned().collect()
    }

    /// The live value, with the write-only values of `rebuilt` put back into it.
    fn graft(&self, place: &Place, rebuilt: &Json, live: Option<&Json>) -> Json {
        let has_write_only = |place: &Place, value: &Json| place.without_write_only(value) != *value;
        match (rebuilt, live) {
            (Json::Object(ours), Some(Json::Object(theirs))) => {
                let mut grafted = theirs.clone();
                for (key, value) in ours {
                    let place = place.child(key);
                    if place.is_write_only() || has_write_only(&place, value) {
                        grafted.insert(key.clone(), self.graft(&place, value, theirs.get(key)));
                    }
                }
                grafted.into()
            }
            (Json::Array(ours), Some(Json::Array(theirs))) => {
                let place = place.item();
                let mut waiting: Vec<&Json> = ours.iter().collect();
                let mut grafted = Vec::new();
                for live in theirs {
                    let exact = waiting.iter().position(|item| place.without_write_only(item) == *live);
                    let is_namesake = |item: &&Json| item_name(item).is_some_and(|name| item_name(live) == Some(name));
                    let found = exact
                        .or_else(|| waiting.iter().position(|item| self.comparer.agrees(&place, item, item, live)))
                        .or_else(|| waiting.iter().position(is_namesake));
                    grafted.push(
                        found.map_or_else(|| live.clone(), |at| self.graft(&place, waiting.remove(at), Some(live))),
                    );
                }
                if waiting.iter().any(|item| has_write_only(&place, item)) { rebuilt.clone() } else { grafted.into() }
            }
            _ => rebuilt.clone(),
        }
    }

    /// What remains of a live value that is no longer declared.
    fn withdraw(&mut self, site: &Site, live: &Json) -> Option<Json> {
        let place = &site.place;
        let was_write_only = |before: Json| !is_hollow(&before) && is_hollow(&place.without_write_only(&before));
        let remains = match live {
            _ if !site.previous.is_empty() && site.previous_json().all(was_write_only) => return Some(live.clone()),
            Json::Object(_) if place.holds_fixed() || site.holds_untouched() || place.is_tags() => {
                let remains = self.merge(site, &Object::new().into(), live);
                if remains.as_object().is_some_and(|entries| !entries.is_empty()) {
                    return Some(remains);
                }
                None
            }
            Json::Array(items) => {
                let remains = Json::from(self.items_of_others(site, &[], items));
                if remains == *live {
                    return Some(live.clone());
                }
                Some(remains).filter(|remains| !is_hollow(remains))
            }
            _ => None,
        };
        self.has_news = true;
        remains
    }
}

/// Key by key, a former document or secret could not tell which of the live keys were ours.
fn is_mergeable(site: &Site, desired: &Json, live: &Json) -> bool {
    desired.is_object()
        && live.is_object()
        && !site.place.holding(desired).in_document
        && site.previous.iter().all(|before| before.as_map().is_some())
}

/// Gives back their declared names to keys that the service renamed, so that none is sent twice.
fn with_declared_keys(site: &Site, desired: &Json, live: &Json) -> Json {
    let (Some(ours), Some(theirs)) = (desired.as_object(), live.as_object()) else { return live.clone() };
    let mut renamed = theirs.clone();
    // A key that we once declared is not the service's doing: its new spelling is an edit.
    let is_services = |key: &&String| !ours.contains_key(*key) && site.child(key).previous.is_empty();
    for key in ours.keys().filter(|key| !site.child(key).previous.is_empty()) {
        let value =
            live_key(&site.place, ours, theirs, key).filter(is_services).and_then(|key| renamed.shift_remove(key));
        renamed.extend(value.map(|value| (key.clone(), value)));
    }
    renamed.into()
}

fn keys_of_both<'j>(desired: &'j Json, live: &'j Json) -> impl Iterator<Item = &'j String> {
    let keys = |value: &'j Json| value.as_object().into_iter().flat_map(Object::keys);
    keys(desired).chain(keys(live).filter(|key| desired.get(key).is_none()))
}
