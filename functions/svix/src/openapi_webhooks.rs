//! Reads event types from the `webhooks` of an OpenAPI document.

use hookferry_domain::Invalid;
use hookferry_domain::event::EventType;
use serde_json::{Map, Value, json};

const MAX_WEBHOOKS: usize = 500;
const MAX_SCHEMA_BYTES: usize = 64 * 1024;

/// Ends a chain of references that goes in a circle.
const MAX_HOPS: usize = 16;

pub struct Webhook {
    pub event_type: EventType,
    pub description: String,
    pub deprecated: bool,
    /// It refers only to itself.
    pub schema: Option<Value>,
}

pub fn read(document: &Value) -> Result<Vec<Webhook>, Invalid> {
    let webhooks = ["webhooks", "x-webhooks"].iter().find_map(|name| document[name].as_object());
    let webhooks = webhooks.ok_or(Invalid::new("spec", "must have webhooks or x-webhooks"))?;
    hookferry_domain::check_count("spec", webhooks.len(), 0..=MAX_WEBHOOKS, "webhooks")?;
    webhooks.iter().map(|(name, item)| webhook(document, name, item)).collect()
}

fn webhook(document: &Value, name: &str, item: &Value) -> Result<Webhook, Invalid> {
    let param = format!("spec.webhooks.{name:.128}");
    let follow = |value| resolve(document, value).map_err(|problem| Invalid::new(&param, problem));
    let operation = &follow(item)?["post"];
    if !operation.is_object() {
        return Err(Invalid::new(param, "must have a post operation"));
    }
    let body = follow(&operation["requestBody"])?;
    let content = &body["content"]["application/json"];
    let mut schema = follow(&content["schema"])?.as_object().cloned();
    if let Some(schema) = &mut schema {
        include_references(document, schema).map_err(|problem| Invalid::new(&param, problem))?;
        let named = content["examples"].as_object().and_then(|examples| examples.values().next());
        let example =
            content.get("example").or(follow(named.unwrap_or(&Value::Null))?.get("value"));
        if let Some(example) = example {
            schema.insert("examples".to_owned(), json!([example]));
        }
    }
    let texts = [&operation["description"], &operation["summary"], &body["description"]];
    Ok(Webhook {
        event_type: EventType::parse(&param, name)?,
        description: texts.into_iter().find_map(Value::as_str).unwrap_or_default().to_owned(),
        deprecated: operation["deprecated"] == true,
        schema: schema.map(Value::Object),
    })
}

fn referent<'a>(document: &'a Value, reference: &str) -> Result<&'a Value, String> {
    let found = reference.strip_prefix('#').and_then(|pointer| document.pointer(pointer));
    found.ok_or_else(|| format!("refers to {reference:.200}, which is not in the document"))
}

/// The value itself, or what it refers to.
fn resolve<'a>(document: &'a Value, mut value: &'a Value) -> Result<&'a Value, String> {
    for _ in 0..MAX_HOPS {
        let Some(reference) = value["$ref"].as_str() else { return Ok(value) };
        value = referent(document, reference)?;
    }
    Err("has references that go in a circle".to_owned())
}

/// Copies all that `schema` refers to into its `definitions`, and points the references there.
fn include_references(document: &Value, schema: &mut Map<String, Value>) -> Result<(), String> {
    let (mut wanted, mut definitions, mut bytes) = (Vec::new(), Map::new(), 0);
    redirect(schema, &mut wanted);
    while let Some(reference) = wanted.pop() {
        let name = definition_name(&reference);
        if definitions.contains_key(&name) {
            continue;
        }
        let mut definition = referent(document, &reference)?.clone();
        bytes += definition.to_string().len();
        if bytes > MAX_SCHEMA_BYTES {
            return Err("has a schema past the limit of 64 KiB".to_owned());
        }
        redirect_within(&mut definition, &mut wanted);
        definitions.insert(name, definition);
    }
    if !definitions.is_empty() {
        schema.insert("definitions".to_owned(), definitions.into());
    }
    Ok(())
}

fn definition_name(reference: &str) -> String {
    reference.trim_start_matches("#/components/schemas/").replace(['#', '/', '~'], ".")
}

fn redirect(object: &mut Map<String, Value>, wanted: &mut Vec<String>) {
    if let Some(Value::String(reference)) = object.get_mut("$ref") {
        let within = format!("#/definitions/{}", definition_name(reference));
        wanted.push(std::mem::replace(reference, within));
    }
    object.values_mut().for_each(|value| redirect_within(value, wanted));
}

fn redirect_within(value: &mut Value, wanted: &mut Vec<String>) {
    match value {
        Value::Object(object) => redirect(object, wanted),
        Value::Array(items) => items.iter_mut().for_each(|item| redirect_within(item, wanted)),
        _ => {}
    }
}
