//! References within a document. In the catalogue, a schema may refer only to itself.

use std::collections::{BTreeMap, BTreeSet};
use std::ptr;

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use crate::subschemas::{Keywords, change_each};

/// Ends a chain of references that goes in a circle.
const MAX_HOPS: usize = 16;

/// Why a reference leads nowhere. It goes on from the name of the webhook.
pub type Broken = String;

fn find<'a>(document: &'a Value, reference: &str) -> Option<&'a Value> {
    document.pointer(&percent_decode_str(reference.strip_prefix('#')?).decode_utf8().ok()?)
}

pub fn referent<'a>(document: &'a Value, reference: &str) -> Result<&'a Value, Broken> {
    find(document, reference)
        .ok_or_else(|| format!("refers to {reference:.200}, which is not in the document"))
}

/// The value itself, or what it refers to.
pub fn follow<'a>(document: &'a Value, mut value: &'a Value) -> Result<&'a Value, Broken> {
    for _ in 0..MAX_HOPS {
        let Some(reference) = value["$ref"].as_str() else { return Ok(value) };
        value = referent(document, reference)?;
    }
    Err("has references that go in a circle".to_owned())
}

/// The schema's reference, if it is a path that starts at the root of whatever holds the schema.
pub fn path_from_root(keywords: &mut Keywords, below_id: bool) -> Option<&mut String> {
    let Value::String(reference) = keywords.get_mut("$ref")? else { return None };
    // Below an `$id` it would start there, but authors who write this mean the document.
    let is_from_root = match below_id {
        true => reference.starts_with("#/components/"),
        false => reference == "#" || reference.starts_with("#/"),
    };
    is_from_root.then_some(reference)
}

/// Makes names that need no escaping in a reference, and gives none twice.
#[derive(Default)]
pub struct Names(BTreeSet<String>);

impl Names {
    pub fn like(&mut self, wanted: &str) -> String {
        let plain = wanted.replace(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c), ".");
        let (mut name, mut number) = (plain.clone(), self.0.len());
        while !self.0.insert(name.clone()) {
            number += 1;
            name = format!("{plain}_{number}");
        }
        name
    }
}

/// A copy of `root`, a schema in `document`, with all that it refers to in its `definitions`.
/// `adapt` changes each schema on the way. `None` if that comes to more than `most_bytes`.
pub fn self_contained(
    document: &Value,
    root: &Value,
    adapt: impl Fn(&mut Keywords),
    most_bytes: usize,
) -> Result<Option<Value>, Broken> {
    let own = root["definitions"].as_object().into_iter().flat_map(Map::keys);
    let mut copier = Copier {
        document,
        root,
        names: Names(own.cloned().collect()),
        moved: BTreeMap::new(),
        wanted: Vec::new(),
    };
    let mut schema = copier.copy(root, &adapt)?;
    let (mut definitions, mut bytes) = (Map::new(), 0);
    while let Some((name, original)) = copier.wanted.pop() {
        let definition = copier.copy(original, &adapt)?;
        bytes += definition.to_string().len();
        if bytes > most_bytes {
            return Ok(None);
        }
        definitions.insert(name, definition);
    }
    if !definitions.is_empty() {
        definitions.extend(schema["definitions"].as_object().cloned().unwrap_or_default());
        schema["definitions"] = definitions.into();
    }
    Ok(Some(schema).filter(|schema| schema.to_string().len() <= most_bytes))
}

struct Copier<'a> {
    document: &'a Value,
    root: &'a Value,
    names: Names,
    /// What each reference has become.
    moved: BTreeMap<String, String>,
    /// The definitions that have a name and are still to be copied.
    wanted: Vec<(String, &'a Value)>,
}

impl Copier<'_> {
    fn copy(&mut self, original: &Value, adapt: impl Fn(&mut Keywords)) -> Result<Value, Broken> {
        if !original.is_object() && !original.is_boolean() {
            return Err("has a schema that is not an object".to_owned());
        }
        let (mut copy, mut broken) = (original.clone(), None);
        change_each(&mut copy, &mut |keywords, below_id| {
            adapt(keywords);
            if let Some(reference) = path_from_root(keywords, below_id) {
                match self.redirect(reference) {
                    Ok(moved) => *reference = moved,
                    Err(problem) => broken = Some(problem),
                }
            }
        });
        broken.map_or(Ok(copy), Err)
    }

    fn redirect(&mut self, reference: &str) -> Result<String, Broken> {
        if let Some(moved) = self.moved.get(reference) {
            return Ok(moved.clone());
        }
        let moved = match self.within_root(reference) {
            Some(within) => within,
            None => {
                let original = referent(self.document, reference)?;
                let name = self.names.like(reference.rsplit('/').next().unwrap_or_default());
                self.wanted.push((name.clone(), original));
                format!("#/definitions/{name}")
            }
        };
        self.moved.insert(reference.to_owned(), moved.clone());
        Ok(moved)
    }

    /// The reference from the root schema, if it leads there.
    fn within_root(&self, reference: &str) -> Option<String> {
        if reference == "#" || find(self.document, reference).is_none() {
            // A schema that was pasted into the document still refers to itself as it did.
            return find(self.root, reference).map(|_| reference.to_owned());
        }
        let is_root = |end: &usize| {
            find(self.document, &reference[..*end]).is_some_and(|it| ptr::eq(it, self.root))
        };
        let ends = reference.match_indices('/').map(|(end, _)| end);
        let end = ends.chain([reference.len()]).find(is_root)?;
        Some(format!("#{}", &reference[end..]))
    }
}
