//! State built from partial events that arrive in any order, any number of times.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{Event, OccurredAt};

/// Hookferry's limit on the nesting of `data`. An object below it is kept whole.
const MAX_DEPTH: usize = 100;

/// The state of one thing, merged field by field from the `data` of its events.
///
/// - Each field takes its value from the newest event that states it. Of two events with the
///   same timestamp, the one with the greater id counts as newer.
/// - A field that is null or absent is not stated, and erases nothing.
/// - Objects are merged at every depth. Any other value, an array too, is replaced whole.
///
/// The result is the same for any order and repetition of the events. Serialize it with
/// `serde_json` to keep it between them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Merged {
    /// The newest statement about each path, sorted by path.
    #[serde(with = "as_pairs")]
    fields: BTreeMap<Vec<String>, Statement>,
}

/// The fields are in order of precedence: the greatest statement wins.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Statement {
    at: OccurredAt,
    event_id: String,
    /// As JSON text, so that no digit of a number is lost.
    json: String,
}

impl Merged {
    /// Merges in what an event states. `id` is the request's `webhook-id`.
    pub fn apply(&mut self, id: &str, event: &Event) {
        let mut unread = vec![(Vec::new(), &*event.data)];
        while let Some((path, value)) = unread.pop() {
            match serde_json::from_str::<Option<BTreeMap<String, &RawValue>>>(value.get()) {
                Ok(None) => {}
                Ok(Some(members)) if path.len() < MAX_DEPTH => {
                    let below = |name| [path.as_slice(), &[name]].concat();
                    unread.extend(members.into_iter().map(|(name, value)| (below(name), value)));
                }
                _ => {
                    let (at, json) = (event.timestamp.clone(), value.get().to_owned());
                    let statement = Statement { at, event_id: id.to_owned(), json };
                    if self.fields.get(&path).is_none_or(|known| *known < statement) {
                        self.fields.insert(path, statement);
                    }
                }
            }
        }
    }

    /// The merged `data` as any type that can be read from JSON. It is `{}` while nothing is stated.
    pub fn read<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        let fields: Vec<_> = self.fields.iter().collect();
        let json = assemble(&fields, 0, None)?;
        serde_json::from_str(json.as_deref().map_or("{}", RawValue::get))
    }
}

/// The value of `fields`, whose paths have their first `depth` names in common.
///
/// A field may be a plain value in one event and an object in another. A plain value then hides
/// the members that are older than it (`hidden_by`), and is hidden by any that are newer.
fn assemble(
    fields: &[(&Vec<String>, &Statement)],
    depth: usize,
    hidden_by: Option<&Statement>,
) -> serde_json::Result<Option<Box<RawValue>>> {
    let (plain, below) = match fields {
        [(path, plain), below @ ..] if path.len() == depth => (Some(*plain), below),
        _ => (None, fields),
    };
    let plain = plain.filter(|plain| Some(*plain) > hidden_by);
    let mut members = BTreeMap::new();
    for member in below.chunk_by(|(left, _), (right, _)| left[depth] == right[depth]) {
        if let Some(value) = assemble(member, depth + 1, plain.or(hidden_by))? {
            members.insert(&member[0].0[depth], value);
        }
    }
    if members.is_empty() {
        return plain.map(|plain| RawValue::from_string(plain.json.clone())).transpose();
    }
    serde_json::value::to_raw_value(&members).map(Some)
}

/// JSON has no map whose keys are lists.
mod as_pairs {
    use serde::{Deserialize, Deserializer, Serializer};

    type Fields = std::collections::BTreeMap<Vec<String>, super::Statement>;

    pub fn serialize<S: Serializer>(fields: &Fields, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(fields)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Fields, D::Error> {
        Vec::deserialize(deserializer).map(Fields::from_iter)
    }
}
