//! Keeps the fields that a later release added, when this one rewrites a record.
//!
//! A field is unknown if it was in the stored JSON and is missing when this release writes the value
//! that it read. No record type has to do anything for that.

use std::borrow::Cow;

use indexmap::IndexMap;
use serde::de::Deserialize;
use serde_json::value::{RawValue, to_raw_value};

type Json<'a> = Cow<'a, RawValue>;
type Object<'a> = IndexMap<String, &'a RawValue>;

/// `new`, with the fields that `stored` has and `known` lacks. `known` is `stored` as this release
/// writes it. Values are never opened unless they differ, so a payload keeps its bytes.
pub(crate) fn carry_over<'a>(
    stored: &'a RawValue,
    known: &RawValue,
    new: &'a RawValue,
) -> Json<'a> {
    let merged = (stored.get() != known.get())
        .then(|| into_object(stored, known, new).or_else(|| into_array(stored, known, new)));
    merged.flatten().map_or(Cow::Borrowed(new), Cow::Owned)
}

fn into_object(stored: &RawValue, known: &RawValue, new: &RawValue) -> Option<Box<RawValue>> {
    let (stored, known, new): (Object, Object, Object) = (open(stored)?, open(known)?, open(new)?);
    let kept = new.iter().map(|(name, new)| match stored.get(name).zip(known.get(name)) {
        Some((stored, known)) => (name, carry_over(stored, known, new)),
        None => (name, Cow::Borrowed(*new)),
    });
    let is_unknown = |name: &String| !known.contains_key(name) && !new.contains_key(name);
    let unknown = stored.iter().filter(|(name, _)| is_unknown(name));
    let fields = kept.chain(unknown.map(|(name, value)| (name, Cow::Borrowed(*value))));
    to_raw_value(&fields.collect::<IndexMap<_, _>>()).ok()
}

/// Elements come and go, so each is matched by its first field, which names it.
fn into_array(stored: &RawValue, known: &RawValue, new: &RawValue) -> Option<Box<RawValue>> {
    let [stored, known, new]: [Vec<&RawValue>; 3] = [open(stored)?, open(known)?, open(new)?];
    let old: IndexMap<_, _> = stored
        .into_iter()
        .zip(known)
        .filter_map(|(stored, known)| Some((first_field(known)?, (stored, known))))
        .collect();
    let elements = new.into_iter().map(|new| match first_field(new).and_then(|id| old.get(id)) {
        Some((stored, known)) => carry_over(stored, known, new),
        None => Cow::Borrowed(new),
    });
    to_raw_value(&Vec::from_iter(elements)).ok()
}

fn first_field(element: &RawValue) -> Option<&str> {
    open::<Object>(element)?.first().map(|(_, value)| value.get())
}

fn open<'a, T: Deserialize<'a>>(json: &'a RawValue) -> Option<T> {
    serde_json::from_str(json.get()).ok()
}
