//! Puts serde's complaints in the API's words: the field, and then what is wrong with it.

use hookferry_domain::Invalid;
use serde_path_to_error::Path;

/// A name or a value that is quoted back may be megabytes long.
const MAX_QUOTED_CHARS: usize = 200;

pub(crate) fn reword(path: &Path, message: &str) -> Invalid {
    let mut param: Vec<String> = path.iter().next().map(|_| path.to_string()).into_iter().collect();
    let (complaint, expected) = message.rsplit_once(", expected ").unwrap_or((message, ""));
    let after = |start: &str| complaint.strip_prefix(start);

    let problem = if let Some(field) = after("missing field ") {
        param.push(field.replace('`', ""));
        "is required".to_owned()
    } else if let Some(field) = after("duplicate field ") {
        param.push(field.replace('`', ""));
        "is given twice".to_owned()
    } else if after("unknown field ").is_some() {
        format!("is unknown; expected {}", if expected.is_empty() { "none" } else { expected })
    } else if let Some(given) =
        ["invalid type: ", "invalid value: ", "unknown variant "].into_iter().find_map(after)
    {
        format!("must be {}, not {given:.MAX_QUOTED_CHARS$}", in_json_terms(expected))
    } else if after("has ").or(after("is ")).is_some() {
        // Times and ids word their own errors.
        message.to_owned()
    } else if after("invalid digit").or(after("cannot parse integer")).is_some() {
        format!("must be {}", in_json_terms("u32"))
    } else {
        format!("is invalid: {message:.MAX_QUOTED_CHARS$}")
    };
    Invalid::new(format!("{:.MAX_QUOTED_CHARS$}", param.join(".")), problem)
}

fn in_json_terms(expected: &str) -> &str {
    match expected {
        "u32" | "u64" => "a whole number in its range",
        "f64" => "a number",
        "a sequence" => "a list",
        "a map" => "an object",
        other => other,
    }
}
