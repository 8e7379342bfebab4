//! `match`: conditions on an event's content, all of which must hold.

mod schema;

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::Document;
use crate::invalid::check_size;
use crate::json::{RawJson, read_nearest};
use crate::time::to_utc;
use crate::{Invalid, check_count};

const MAX_CONDITIONS: usize = 20;
const MAX_KIB: usize = 16;
const OPERATORS: &str = "in, prefix, exists, contains, gt, gte, lt, lte";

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
    /// The value is an array with this element.
    Contains(Scalar),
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
        let filter = Self::read(source)?;
        for (pointer, condition) in distinct_members("match", source)? {
            distinct_members(&format!("match.{pointer}"), &condition)?;
        }
        Ok(filter)
    }

    /// Reads a stored filter too, which may repeat a name. The last of such members counts.
    fn read(source: &RawJson) -> Result<Self, Invalid> {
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
            let json = envelope.find(pointer);
            let scalar = json.and_then(Scalar::read);
            let found = Found { json, scalar, is_time: pointer == "/timestamp" };
            tests.iter().all(|test| test.holds(&found))
        })
    }
}

/// What an event has at a pointer.
struct Found<'a> {
    json: Option<&'a str>,
    scalar: Option<Scalar>,
    is_time: bool,
}

impl Found<'_> {
    /// A time compares with a time as an instant, and with other text, such as `"2026"`, as text.
    fn compare(&self, operand: &Scalar) -> Option<Ordering> {
        let value = self.scalar.as_ref()?;
        if self.is_time
            && let (Some(value), Some(operand)) = (value.instant(), operand.instant())
        {
            return Some(value.cmp(&operand));
        }
        value.compare(operand)
    }

    fn elements(&self) -> impl Iterator<Item = Scalar> {
        let array = self.json.and_then(|json| serde_json::from_str::<Vec<&RawValue>>(json).ok());
        array.into_iter().flatten().filter_map(|element| Scalar::read(element.get()))
    }
}

fn object(json: &RawJson) -> Option<BTreeMap<String, RawJson>> {
    Some(json.members()?.into_iter().collect())
}

/// Refuses a repeated name, since one of its conditions would be dropped in silence.
fn distinct_members(param: &str, json: &RawJson) -> Result<Vec<(String, RawJson)>, Invalid> {
    let (members, mut seen) = (json.members().unwrap_or_default(), BTreeSet::new());
    if let Some((name, _)) = members.iter().find(|(name, _)| !seen.insert(name)) {
        let problem =
            r#"is given twice; one object can hold several operators, as in {"gt":1,"lt":9}"#;
        return Err(Invalid::new(format!("{param}.{name}"), problem));
    }
    Ok(members)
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
            Invalid::new(param, format!("must be a scalar, or an object of {OPERATORS}"))
        })?;
    let test = |(operator, operand): (String, RawJson)| {
        Test::parse(&operator, operand.text())
            .map_err(|problem| Invalid::new(format!("{param}.{operator}"), problem))
    };
    operators.into_iter().map(test).collect()
}

impl Test {
    fn parse(operator: &str, operand: &str) -> Result<Self, String> {
        use Ordering::{Equal, Greater, Less};
        let compare = |orderings| match Scalar::read(operand) {
            Some(bound @ (Scalar::Number { .. } | Scalar::Text(_))) => {
                Ok(Self::Compare(bound, orderings))
            }
            _ => Err("must be a number or a string"),
        };
        let test = match operator {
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
            "contains" => Scalar::read(operand).map(Self::Contains).ok_or("must be a scalar"),
            "gt" => compare(&[Greater]),
            "gte" => compare(&[Greater, Equal]),
            "lt" => compare(&[Less]),
            "lte" => compare(&[Less, Equal]),
            _ => return Err(format!("is not one of {OPERATORS}")),
        };
        Ok(test?)
    }

    fn holds(&self, found: &Found) -> bool {
        const EQUAL: Option<Ordering> = Some(Ordering::Equal);
        match self {
            Self::Exists(wanted) => found.json.is_some() == *wanted,
            Self::OneOf(options) => options.iter().any(|option| found.compare(option) == EQUAL),
            Self::Contains(wanted) => found.elements().any(|each| each.compare(wanted) == EQUAL),
            Self::Prefix(prefix) => {
                matches!(&found.scalar, Some(Scalar::Text(text)) if text.starts_with(prefix))
            }
            Self::Compare(bound, wanted) => {
                found.compare(bound).is_some_and(|o| wanted.contains(&o))
            }
        }
    }
}

impl Scalar {
    /// `None` for an array or an object.
    fn read(json: &str) -> Option<Self> {
        Some(match json.bytes().next()? {
            b'n' => Self::Null,
            b't' | b'f' => Self::Bool(json == "true"),
            b'"' => Self::Text(read_nearest(json).ok()?),
            _ => Self::Number { exact: json.parse().ok(), near: json.parse().ok()? },
        })
    }

    /// An RFC 3339 time as its UTC second and its fraction's digits, which sort as instants do.
    fn instant(&self) -> Option<(String, String)> {
        let Self::Text(text) = self else { return None };
        let utc = to_utc(text).ok()?;
        let utc = utc.trim_end_matches('Z');
        let (second, fraction) = utc.split_once('.').unwrap_or((utc, ""));
        Some((second.to_owned(), fraction.trim_end_matches('0').to_owned()))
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
        Self::read(&source)
    }
}

impl From<Filter> for RawJson {
    fn from(filter: Filter) -> Self {
        filter.source
    }
}
