//! Catalogued event types, and the schemas that their events must fit.

use std::error::Error;

use serde::{Deserialize, Serialize};

use crate::event::EventType;
use crate::invalid::{check_size, optional_text};
use crate::json::{RawJson, is_default, read_nearest};
use crate::{Invalid, Time};

/// Of a schema, and of an example.
pub const MAX_DOCUMENT_KIB: usize = 64;
pub const MAX_DESCRIPTION_CHARS: usize = 2_000;
const MAX_MESSAGE_CHARS: usize = 300;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CatalogueEntry {
    pub event_type: EventType,
    pub description: Option<String>,
    /// Describes an event's `data`.
    pub schema: Option<RawJson>,
    pub example: Option<RawJson>,
    /// Catalogued with `enforce_schema: false`: the schema only describes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub advisory: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub deprecated: bool,
    /// Not offered for new subscriptions.
    #[serde(default, skip_serializing_if = "is_default")]
    pub archived: bool,
    pub created_at: Time,
    pub updated_at: Time,
}

impl CatalogueEntry {
    /// An entry that says nothing but its type.
    pub fn new(event_type: EventType, now: Time) -> Self {
        Self {
            event_type,
            description: None,
            schema: None,
            example: None,
            advisory: false,
            deprecated: false,
            archived: false,
            created_at: now,
            updated_at: now,
        }
    }

    /// Takes a schema as Svix has them: not enforced, and holding its own examples. The schema that the
    /// entry has already changes nothing, so reading and writing back keeps it enforced.
    pub fn describe_with(&mut self, schema: Option<RawJson>) {
        let read = |schema: &Option<RawJson>| parse("schema", schema.as_ref()?).ok();
        let new = read(&schema);
        if new != read(&self.schema) {
            let example =
                new.as_ref().and_then(|new| new["examples"].get(0).or(new.get("example")));
            (self.example, self.advisory) = (example.map(RawJson::of), schema.is_some());
            self.schema = schema;
        }
    }

    pub fn checked(mut self) -> Result<Self, Invalid> {
        self.description = optional_text("description", self.description, MAX_DESCRIPTION_CHARS)?;
        for (param, document) in [("schema", &self.schema), ("example", &self.example)] {
            check_size(
                param,
                document.as_ref().map_or(0, |json| json.text().len()),
                MAX_DOCUMENT_KIB,
            )?;
        }
        if let (Some(schema), Some(example)) = (self.compile()?, &self.example)
            && !self.advisory
        {
            schema.check("example", example)?;
        }
        Ok(self)
    }

    pub fn compile(&self) -> Result<Option<Schema>, Invalid> {
        self.schema.as_ref().map(Schema::compile).transpose()
    }
}

pub struct Schema(jsonschema::Validator);

impl Schema {
    fn compile(schema: &RawJson) -> Result<Self, Invalid> {
        let options = jsonschema::options().with_retriever(NoFetching);
        options.build(&parse("schema", schema)?).map(Self).map_err(|error| {
            let problem =
                format!("is not a usable JSON Schema: {:.MAX_MESSAGE_CHARS$}", error.to_string());
            Invalid::new(format!("schema{}", error.instance_path()), problem)
        })
    }

    /// The error names the path of the first value that does not fit, as in `data/items/0`.
    pub fn check(&self, param: &str, data: &RawJson) -> Result<(), Invalid> {
        self.0.validate(&parse(param, data)?).map_err(|error| {
            let problem =
                format!("breaks the schema: {:.MAX_MESSAGE_CHARS$}", error.masked().to_string());
            Invalid::new(format!("{param}{}", error.instance_path()), problem)
        })
    }
}

struct NoFetching;

impl jsonschema::Retrieve for NoFetching {
    fn retrieve(
        &self,
        _: &jsonschema::Uri<String>,
    ) -> Result<serde_json::Value, Box<dyn Error + Send + Sync>> {
        Err("a schema may refer only to itself".into())
    }
}

fn parse(param: &str, json: &RawJson) -> Result<serde_json::Value, Invalid> {
    read_nearest(json.text())
        .map_err(|error| Invalid::new(param, format!("cannot be checked: {error}")))
}
