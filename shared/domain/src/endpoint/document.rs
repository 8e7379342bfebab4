//! Finds values in JSON text by pointer.
//!
//! A `serde_json::Value` would round large numbers and refuse some that an event may hold, such
//! as `1e999`. Here only the containers on a pointer's way are opened, each once.

use std::cell::OnceCell;
use std::collections::HashMap;

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::json::read_nearest;

pub struct Document<'a> {
    text: &'a str,
    children: OnceCell<Children<'a>>,
}

enum Children<'a> {
    Members(HashMap<String, Document<'a>>),
    Elements(Vec<Document<'a>>),
}

/// A member's name. One that was cut inside an emoji must not hide the object's other members.
#[derive(PartialEq, Eq, Hash)]
struct Name(String);

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read_nearest(<&RawValue>::deserialize(deserializer)?.get())
            .map(Self)
            .map_err(D::Error::custom)
    }
}

impl<'a> Document<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, children: OnceCell::new() }
    }

    /// The text of the value at an RFC 6901 pointer.
    pub fn find(&self, pointer: &str) -> Option<&'a str> {
        let mut steps = pointer.split('/').skip(1).map(|s| s.replace("~1", "/").replace("~0", "~"));
        Some(steps.try_fold(self, |node, step| node.child(&step))?.text)
    }

    fn child(&self, step: &str) -> Option<&Self> {
        match self.children.get_or_init(|| self.open()) {
            Children::Members(members) => members.get(step),
            Children::Elements(elements) => {
                elements.get(step.parse().ok().filter(|index: &usize| index.to_string() == step)?)
            }
        }
    }

    /// A scalar opens as an object with no members.
    fn open(&self) -> Children<'a> {
        if let Ok(elements) = serde_json::from_str::<Vec<&RawValue>>(self.text) {
            return Children::Elements(elements.iter().map(|raw| Self::new(raw.get())).collect());
        }
        let members: HashMap<Name, &RawValue> = serde_json::from_str(self.text).unwrap_or_default();
        let members = members.into_iter().map(|(Name(name), raw)| (name, Self::new(raw.get())));
        Children::Members(members.collect())
    }
}
