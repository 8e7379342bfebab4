//! From a file's text to a document.

use serde_json::Value;
use serde_saphyr::Budget;

/// Reads JSON or YAML. An error goes on from the name of the file.
pub fn parse(text: &str) -> Result<Value, String> {
    serde_json::from_str(text).or_else(|as_json| {
        parse_yaml(text).map_err(|as_yaml| {
            let meant_as_json = text.trim_start().starts_with('{');
            let cause = if meant_as_json { as_json.to_string() } else { as_yaml.to_string() };
            format!("is neither YAML nor JSON: {cause:.200}")
        })
    })
}

fn parse_yaml(text: &str) -> Result<Value, serde_saphyr::Error> {
    // The usual budget is for settings files. This one still bounds what aliases expand to.
    let mut budget = Budget::default();
    budget.max_events = budget.max_events.max(text.len());
    budget.max_nodes = budget.max_nodes.max(text.len());
    budget.enforce_alias_anchor_ratio = false;
    let options = serde_saphyr::options! {
        budget: Some(budget),
        // OpenAPI asks for YAML 1.2, in which the NO of `enum: [NO, SE]` is a text.
        strict_booleans: true,
        with_snippet: false,
    };
    serde_saphyr::from_str_with_options(text, options)
}

pub fn check_version(document: &Value) -> Result<(), &'static str> {
    match major_and_minor(document) {
        Some(version) if version.starts_with("3.") => Ok(()),
        _ if document.get("swagger").is_some() => Err("is Swagger 2; convert it to OpenAPI 3"),
        _ => Err("is not an OpenAPI 3 document: it has no field such as `openapi: 3.1.0`"),
    }
}

/// Such as "3.1". Without quotes, YAML reads that as a number.
pub(crate) fn major_and_minor(document: &Value) -> Option<String> {
    Some(format!("{:.3}", document.get("openapi")?.to_string().trim_matches('"')))
}
