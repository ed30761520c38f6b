//! The ways in which a service may respell a scalar without changing what it means.

use std::borrow::Cow;
use std::net::IpAddr;

use ipnet::IpNet;

use super::place::Place;
use crate::catalog::tables::readback;
use crate::value::Json;

pub fn is_respelling(place: &Place, declared: &Json, live: &Json) -> bool {
    let (Some(ours), Some(theirs)) = (text(declared), text(live)) else { return false };
    if ours == theirs || is_mask(&theirs) {
        true
    } else if declared.is_boolean() || live.is_boolean() {
        ours.eq_ignore_ascii_case(&theirs) || same_switch(place, &ours, &theirs)
    } else if declared.is_number() || live.is_number() {
        same_number(place, &ours, &theirs) || same_switch(place, &ours, &theirs)
    } else if place.in_document {
        same_in_policy(place, &ours, &theirs)
    } else if !place.is_verbatim() {
        same_property(place, ours.trim(), theirs.trim())
    } else {
        ours.trim_end_matches('\n') == theirs.trim_end_matches('\n')
            || same_switch(place, &ours, &theirs)
            || same_but_for_case(place, &ours, &theirs)
    }
}

fn text(scalar: &Json) -> Option<Cow<'_, str>> {
    match scalar {
        Json::String(text) => Some(text.into()),
        Json::Bool(_) | Json::Number(_) => Some(scalar.to_string().into()),
        _ => None,
    }
}

/// Some reads give stars in place of a credential.
fn is_mask(text: &str) -> bool {
    text.len() >= 4 && text.bytes().all(|byte| byte == b'*')
}

fn same_number(place: &Place, ours: &str, theirs: &str) -> bool {
    if let (Ok(ours), Ok(theirs)) = (ours.parse::<i128>(), theirs.parse::<i128>()) {
        // AppSync rounds an expiry down to the hour.
        return ours == theirs || place.is_called(&["Expires"]) && ours - ours % 3600 == theirs;
    }
    // A service that stores single precision gives 33.3 back as 33.29999923706055.
    let widened = ours.parse::<f32>().ok().filter(|narrow| narrow.fract() != 0.0).map(f64::from);
    theirs.parse::<f64>().is_ok_and(|theirs| ours.parse() == Ok(theirs) || widened == Some(theirs))
}

/// A database's parameters take `ON`, `1` and `true` alike.
fn same_switch(place: &Place, ours: &str, theirs: &str) -> bool {
    let switch = |text: &str| match text.to_ascii_lowercase().as_str() {
        "1" | "on" | "true" => Some(true),
        "0" | "off" | "false" => Some(false),
        _ => None,
    };
    place.path.keys().next() == Some("Parameters") && agree(ours, theirs, switch)
}

fn same_in_policy(place: &Place, ours: &str, theirs: &str) -> bool {
    match place.key() {
        "Action" | "NotAction" => ours.eq_ignore_ascii_case(theirs),
        "AWS" => is_root_of(theirs, ours) || is_root_of(ours, theirs),
        // API Gateway puts the API's own ARN in place of this shorthand.
        "Resource" | "NotResource" => ours.strip_prefix("execute-api:/").is_some_and(|route| {
            theirs.contains(":execute-api:") && theirs.split_once('/').is_some_and(|(_, rest)| rest == route)
        }),
        _ => false,
    }
}

fn same_property(place: &Place, ours: &str, theirs: &str) -> bool {
    ours == theirs
        || same_but_for_case(place, ours, theirs)
        || is_arn_of(theirs, ours)
        || is_arn_of(ours, theirs)
        // Only KMS could say which key an alias stands for.
        || ours.contains("alias/") && theirs.contains(":kms:") && theirs.contains(":key/")
        // A log group's ARN is accepted with or without this ending.
        || ours.contains(":log-group:") && ours.trim_end_matches(":*") == theirs.trim_end_matches(":*")
        || place.is_called(readback::LOCATIONS) && agree(ours, theirs, |text| Some(text.trim_end_matches(['.', '/']).to_owned()))
        || readback::DROPPED_PREFIXES.iter().any(|(key, prefix)| place.is_called(&[key]) && ours.strip_prefix(prefix) == Some(theirs))
        || place.is_called(readback::AMOUNTS) && same_number(place, ours, theirs)
        || place.is_called(&["Version"]) && same_version(ours, theirs)
        // Route 53 writes a wildcard in octal.
        || theirs.strip_prefix("\\052").is_some_and(|rest| same_but_for_case(place, ours, &format!("*{rest}")))
        || place.is_called(&["AccessString"]) && access_rules(ours).eq(access_rules(theirs))
        || agree(ours, theirs, |text| text.parse::<IpNet>().ok().map(|network| network.trunc()))
        || agree(ours, theirs, |text| text.parse::<IpAddr>().ok())
        || agree(ours, theirs, |text| text.parse::<jiff::Timestamp>().ok())
        || agree(ours, theirs, rate_in_minutes)
        || agree(ours, theirs, key_material)
}

/// Whether both read as the same thing.
fn agree<T: PartialEq>(ours: &str, theirs: &str, read: impl Fn(&str) -> Option<T>) -> bool {
    read(ours).is_some_and(|ours| read(theirs) == Some(ours))
}

/// A dot or a slash at the end is let go too, as in a host name or a prefix.
fn same_but_for_case(place: &Place, ours: &str, theirs: &str) -> bool {
    // What cannot be updated can differ only by the service's own doing.
    let is_caseless = || {
        place.is_create_only() && !place.is_verbatim()
            || place.node.keyword("enum").is_some()
            || place.is_called(readback::CASELESS)
            || place.path.keys().any(|key| readback::CASELESS_PARENTS.contains(&key))
    };
    ours.trim_end_matches(['.', '/']).eq_ignore_ascii_case(theirs.trim_end_matches(['.', '/'])) && is_caseless()
}

/// A property that takes a name or an ARN may return the other.
fn is_arn_of(arn: &str, name: &str) -> bool {
    let ends_in_name = arn.strip_suffix(name).is_some_and(|rest| rest.ends_with([':', '/']));
    arn.starts_with("arn:") && !name.is_empty() && ends_in_name || is_root_of(arn, name)
}

fn is_root_of(arn: &str, account: &str) -> bool {
    arn.strip_suffix(":root").and_then(|rest| rest.split_once(":iam::")).is_some_and(|(_, owner)| owner == account)
}

/// `8.0` asks for any `8.0.x`, and some services report less than they were told.
fn same_version(ours: &str, theirs: &str) -> bool {
    let refines = |fine: &str, coarse: &str| fine.strip_prefix(coarse).is_some_and(|rest| rest.starts_with('.'));
    let is_latest = ours == "LATEST" && theirs.starts_with(|first: char| first.is_ascii_digit());
    is_latest || refines(ours, theirs) || refines(theirs, ours)
}

/// Redis writes out the `-@all` from which every user starts.
fn access_rules(text: &str) -> impl Iterator<Item = &str> {
    let mut has_granted = false;
    text.split_whitespace().filter(move |rule| {
        has_granted |= rule.starts_with('+');
        has_granted || *rule != "-@all"
    })
}

fn rate_in_minutes(text: &str) -> Option<u64> {
    let (count, unit) = text.strip_prefix("rate(")?.strip_suffix(')')?.split_once(' ')?;
    let minutes = match unit.trim_end_matches('s') {
        "minute" => 1,
        "hour" => 60,
        "day" => 24 * 60,
        _ => return None,
    };
    count.parse::<u64>().ok()?.checked_mul(minutes)
}

/// A PEM block without its line breaks, or an SSH key without its comment.
fn key_material(text: &str) -> Option<String> {
    if text.starts_with("-----BEGIN ") {
        return Some(text.split_whitespace().collect());
    }
    (text.starts_with("ssh-") || text.starts_with("ecdsa-")).then(|| text.split_whitespace().take(2).collect())
}
