//! `match`: conditions on an event's content, all of which must hold.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Document;
use crate::invalid::check_size;
use crate::json::RawJson;
use crate::{Invalid, check_count};

const MAX_CONDITIONS: usize = 20;
const MAX_KIB: usize = 16;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "RawJson", into = "RawJson")]
pub struct Filter {
    source: RawJson,
    conditions: Vec<(String, Vec<Test>)>,
}

#[derive(Clone, Debug, PartialEq)]
enum Test {
    OneOf(Vec<Scalar>),
    Prefix(String),
    Exists(bool),
    /// The value compares to the bound in one of these ways.
    Compare(Scalar, &'static [Ordering]),
}

#[derive(Clone, Debug, PartialEq)]
enum Scalar {
    Null,
    Bool(bool),
    /// Whole numbers compare exactly, since ids are often too long for a float.
    Number {
        exact: Option<i128>,
        near: f64,
    },
    Text(String),
}

impl Filter {
    pub fn parse(source: &RawJson) -> Result<Self, Invalid> {
        check_size("match", source.text().len(), MAX_KIB)?;
        let members = object(source).ok_or_else(|| {
            Invalid::new("match", r#"must be an object such as {"/data/region":"eu"}"#)
        })?;
        check_count("match", members.len(), 0..=MAX_CONDITIONS, "conditions")?;
        let condition = |(pointer, condition): (String, RawJson)| {
            let param = format!("match.{pointer}");
            check_pointer(&param, &pointer)?;
            Ok((pointer, parse_condition(&param, &condition)?))
        };
        let conditions = members.into_iter().map(condition).collect::<Result<_, Invalid>>()?;
        Ok(Self { source: source.clone(), conditions })
    }

    pub fn matches(&self, envelope: &Document) -> bool {
        self.conditions.iter().all(|(pointer, tests)| {
            let found = envelope.find(pointer);
            let value = found.and_then(Scalar::read);
            tests.iter().all(|test| test.holds(found.is_some(), value.as_ref()))
        })
    }
}

fn object(json: &RawJson) -> Option<BTreeMap<String, RawJson>> {
    serde_json::from_str(json.text()).ok()
}

fn check_pointer(param: &str, pointer: &str) -> Result<(), Invalid> {
    // Any other root is a mistake that would silently match nothing.
    let root = pointer.strip_prefix('/').and_then(|path| path.split('/').next());
    if !matches!(root, Some("data" | "type" | "timestamp")) {
        let problem = "must be a JSON Pointer that starts with /data, /type or /timestamp";
        return Err(Invalid::new(param, problem));
    }
    if pointer.split('~').skip(1).any(|rest| !rest.starts_with(['0', '1'])) {
        return Err(Invalid::new(param, "has a ~ that is not ~0 (for ~) or ~1 (for /)"));
    }
    Ok(())
}

fn parse_condition(param: &str, condition: &RawJson) -> Result<Vec<Test>, Invalid> {
    if let Some(scalar) = Scalar::read(condition.text()) {
        return Ok(vec![Test::OneOf(vec![scalar])]);
    }
    let operators =
        object(condition).filter(|operators| !operators.is_empty()).ok_or_else(|| {
            Invalid::new(
                param,
                "must be a scalar, or an object of in, prefix, exists, gt, gte, lt, lte",
            )
        })?;
    let test = |(operator, operand): (String, RawJson)| {
        Test::parse(&operator, operand.text())
            .map_err(|problem| Invalid::new(format!("{param}.{operator}"), problem))
    };
    operators.into_iter().map(test).collect()
}

impl Test {
    fn parse(operator: &str, operand: &str) -> Result<Self, &'static str> {
        use Ordering::{Equal, Greater, Less};
        let compare = |orderings| match Scalar::read(operand) {
            Some(bound @ (Scalar::Number { .. } | Scalar::Text(_))) => {
                Ok(Self::Compare(bound, orderings))
            }
            _ => Err("must be a number or a string"),
        };
        match operator {
            "in" => serde_json::from_str::<Vec<RawJson>>(operand)
                .ok()
                .filter(|options| !options.is_empty())
                .and_then(|options| options.iter().map(|json| Scalar::read(json.text())).collect())
                .map(Self::OneOf)
                .ok_or("must be a list of one or more scalars"),
            "prefix" => serde_json::from_str(operand).map(Self::Prefix).or(Err("must be a string")),
            "exists" => {
                serde_json::from_str(operand).map(Self::Exists).or(Err("must be true or false"))
            }
            "gt" => compare(&[Greater]),
            "gte" => compare(&[Greater, Equal]),
            "lt" => compare(&[Less]),
            "lte" => compare(&[Less, Equal]),
            _ => Err("is not one of in, prefix, exists, gt, gte, lt, lte"),
        }
    }

    fn holds(&self, exists: bool, value: Option<&Scalar>) -> bool {
        let ordering = |other: &Scalar| value.and_then(|value| value.compare(other));
        match self {
            Self::Exists(wanted) => exists == *wanted,
            Self::OneOf(options) => options.iter().any(|o| ordering(o) == Some(Ordering::Equal)),
            Self::Prefix(prefix) => matches!(value, Some(Scalar::Text(t)) if t.starts_with(prefix)),
            Self::Compare(bound, wanted) => ordering(bound).is_some_and(|o| wanted.contains(&o)),
        }
    }
}

impl Scalar {
    /// `None` for an array or an object.
    fn read(json: &str) -> Option<Self> {
        Some(match json.bytes().next()? {
            b'n' => Self::Null,
            b't' | b'f' => Self::Bool(json == "true"),
            b'"' => Self::Text(serde_json::from_str(json).ok()?),
            _ => Self::Number { exact: json.parse().ok(), near: json.parse().ok()? },
        })
    }

    /// `None` between kinds: `"1"` is neither equal to `1`, nor more, nor less.
    fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Number { exact: Some(a), .. }, Self::Number { exact: Some(b), .. }) => {
                Some(a.cmp(b))
            }
            (Self::Number { near: a, .. }, Self::Number { near: b, .. }) => a.partial_cmp(b),
            (Self::Text(a), Self::Text(b)) => Some(a.cmp(b)),
            _ => (self == other).then_some(Ordering::Equal),
        }
    }
}

impl TryFrom<RawJson> for Filter {
    type Error = Invalid;

    fn try_from(source: RawJson) -> Result<Self, Invalid> {
        Self::parse(&source)
    }
}

impl From<Filter> for RawJson {
    fn from(filter: Filter) -> Self {
        filter.source
    }
}
