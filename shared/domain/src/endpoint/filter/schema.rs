//! The shape of `match` in the OpenAPI description.

use utoipa::openapi::schema::{AdditionalProperties, SchemaType};
use utoipa::openapi::{ArrayBuilder, ObjectBuilder, OneOfBuilder, RefOr, Schema, Type};

use super::Filter;

impl utoipa::PartialSchema for Filter {
    fn schema() -> RefOr<Schema> {
        let of = |kinds: &[Type]| {
            ObjectBuilder::new().schema_type(kinds.iter().cloned().collect::<SchemaType>())
        };
        let scalar = || of(&[Type::String, Type::Number, Type::Boolean, Type::Null]);
        let operators = ["gt", "gte", "lt", "lte"]
            .into_iter()
            .fold(ObjectBuilder::new(), |all, name| {
                all.property(name, of(&[Type::String, Type::Number]))
            })
            .property("in", ArrayBuilder::new().items(scalar()).min_items(Some(1)))
            .property("prefix", ObjectBuilder::new().schema_type(Type::String))
            .property("exists", ObjectBuilder::new().schema_type(Type::Boolean))
            .property("contains", scalar())
            .additional_properties(Some(AdditionalProperties::FreeForm(false)));
        let condition: RefOr<Schema> = OneOfBuilder::new().item(scalar()).item(operators).into();
        let meaning = "JSON Pointers into the envelope, each with a scalar to equal or an object \
            of operators. All must hold.";
        ObjectBuilder::new()
            .description(Some(meaning))
            .additional_properties(Some(condition))
            .into()
    }
}
