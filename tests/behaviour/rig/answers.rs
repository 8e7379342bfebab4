//! Reading and checking the API's answers.

use hookferry_domain::Time;
use hookferry_tests::world::{Client, Response};
use serde_json::Value;

/// Checks the fields that `expected` has. `null` also stands for a field that is absent.
#[track_caller]
pub fn assert_has(actual: &Value, expected: Value) {
    for (field, value) in expected.as_object().expect("an object of fields") {
        match value {
            Value::Object(_) => assert_has(&actual[field], value.clone()),
            _ => assert_eq!(actual[field], *value, "{field} in {actual}"),
        }
    }
}

/// Checks for a 422 that names `param`, and returns its message.
#[track_caller]
pub fn assert_invalid(answer: Response, param: &str) -> String {
    let error = &answer.expect(422)["error"];
    assert_eq!(error["param"], param, "{error}");
    text(&error["message"])
}

#[track_caller]
pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string")).to_owned()
}

#[track_caller]
pub fn time(value: &Value) -> Time {
    text(value).parse().unwrap()
}

#[track_caller]
pub fn rows(list: &Value) -> &[Value] {
    list.as_array().unwrap_or_else(|| panic!("{list} is not a list"))
}

#[track_caller]
pub fn column(rows: &[Value], field: &str) -> Vec<String> {
    rows.iter().map(|row| text(&row[field])).collect()
}

pub fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort();
    items
}

/// `base` with the fields of `changes` added or replaced.
pub fn merged(mut base: Value, changes: Value) -> Value {
    base.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    base
}

/// Every row of a list, in its order.
pub async fn read_list(client: &Client, path: &str) -> Vec<Value> {
    let first = format!("{path}{}limit=100", if path.contains('?') { '&' } else { '?' });
    let (mut all, mut next) = (Vec::new(), Some(first.clone()));
    while let Some(path) = next {
        let page = client.get(&path).await.expect(200);
        all.extend_from_slice(rows(&page["data"]));
        next = page["next_cursor"].as_str().map(|at| format!("{first}&starting_after={at}"));
    }
    all
}
