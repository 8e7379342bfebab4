//! `template.yaml`, with its parameters at their defaults.
//!
//! The parser drops tags, so `!Ref Name` reads as `Name`, and `!GetAtt Name.Arn` as `Name.Arn`.

use std::sync::LazyLock;

use yaml_rust2::{Yaml, YamlLoader};

use crate::world::Function;

pub static TEMPLATE: LazyLock<Yaml> = LazyLock::new(|| {
    let text = include_str!("../../template.yaml");
    YamlLoader::load_from_str(text).expect("the template is YAML").remove(0)
});

/// The properties of the resource with this logical id.
pub fn resource(name: &str) -> &'static Yaml {
    &TEMPLATE["Resources"][name]["Properties"]
}

/// The logical ids of the resources of one type.
pub fn resources(kind: &str) -> Vec<&'static str> {
    let all = TEMPLATE["Resources"].as_hash().expect("the template has resources");
    let of_kind = all.iter().filter(|(_, resource)| resource["Type"].as_str() == Some(kind));
    of_kind.filter_map(|(name, _)| name.as_str()).collect()
}

/// A function's own property, or else the one in `Globals`.
pub fn property(function: Function, name: &str) -> &'static Yaml {
    match &resource(&format!("{function:?}Function"))[name] {
        Yaml::BadValue => &TEMPLATE["Globals"]["Function"][name],
        own => own,
    }
}

/// A value, or the default of the parameter that it names.
pub fn resolved(value: &'static Yaml) -> &'static Yaml {
    value.as_str().map_or(value, |parameter| &TEMPLATE["Parameters"][parameter]["Default"])
}

/// A list's items, or a single value as a list of one.
pub fn items(value: &Yaml) -> &[Yaml] {
    match value {
        Yaml::Array(items) => items,
        Yaml::BadValue => &[],
        single => std::slice::from_ref(single),
    }
}
