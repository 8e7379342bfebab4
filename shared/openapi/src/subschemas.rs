//! Finding the schemas within a schema.

use serde_json::{Map, Value};

pub type Keywords = Map<String, Value>;

/// Calls `change` on `schema` and on each schema within it, and says whether that one is at or below
/// an `$id`, which its references then start from.
///
/// A `$ref` in an example is only data, and a property may be named like any keyword.
pub fn change_each(schema: &mut Value, change: &mut impl FnMut(&mut Keywords, bool)) {
    descend(schema, false, change);
}

fn descend(schema: &mut Value, below_id: bool, change: &mut impl FnMut(&mut Keywords, bool)) {
    let keywords = match schema {
        Value::Object(keywords) => keywords,
        Value::Array(list) => return list.iter_mut().for_each(|it| descend(it, below_id, change)),
        _ => return,
    };
    let below_id = below_id || keywords.get("$id").is_some_and(Value::is_string);
    change(keywords, below_id);
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("const" | "enum" | "default" | "example" | "examples", _) => {}
            (extension, _) if extension.starts_with("x-") => {}
            (
                "properties" | "patternProperties" | "definitions" | "$defs" | "dependentSchemas"
                | "dependencies",
                Value::Object(named),
            ) => named.values_mut().for_each(|it| descend(it, below_id, change)),
            (_, value) => descend(value, below_id, change),
        }
    }
}

/// Says in JSON Schema what OpenAPI 3.0 has its own way to say.
pub fn upgrade(keywords: &mut Keywords) {
    if keywords.remove("nullable") == Some(true.into())
        && let Some(kind @ Value::String(_)) = keywords.get_mut("type")
    {
        *kind = vec![kind.take(), "null".into()].into();
    }
    for (flag, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if let Some(&Value::Bool(is_exclusive)) = keywords.get(flag) {
            keywords.remove(flag);
            if is_exclusive && let Some(bound) = keywords.remove(bound) {
                keywords.insert(flag.to_owned(), bound);
            }
        }
    }
}

/// Removes what is only for people. The same data fits as before.
pub fn remove_prose(keywords: &mut Keywords) {
    for keyword in ["title", "description", "example", "examples", "$comment"] {
        keywords.remove(keyword);
    }
}
