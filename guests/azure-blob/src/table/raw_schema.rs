//! A schema that fits the same pages but leaves values bare, for [`Kind`](super::kind::Kind) to interpret.
//!
//! Given the file's own schema, the row reader of `parquet` cuts INT96 timestamps to milliseconds, panics on some
//! types, and wraps a list in the old two-level form in a second list.

use std::sync::Arc;

use parquet::basic::{ConvertedType, Repetition, Type as Physical};
use parquet::errors::Result;
use parquet::schema::types::{SchemaDescPtr, SchemaDescriptor, Type, TypePtr};

pub fn of(stored: &Type) -> Result<SchemaDescPtr> {
    let root = Type::group_type_builder(stored.name()).with_fields(fields(stored)?).build()?;
    Ok(Arc::new(SchemaDescriptor::new(Arc::new(root))))
}

fn fields(group: &Type) -> Result<Vec<TypePtr>> {
    match group.get_fields() {
        [item] if group.get_basic_info().converted_type() == ConvertedType::LIST && is_two_level(item) => {
            let list = Type::group_type_builder("list").with_repetition(Repetition::REPEATED);
            Ok(vec![Arc::new(list.with_fields(vec![field(item, Repetition::REQUIRED)?]).build()?)])
        }
        fields => fields.iter().map(|it| field(it, it.get_basic_info().repetition())).collect(),
    }
}

fn field(stored: &Type, repetition: Repetition) -> Result<TypePtr> {
    let primitive = |physical, length| {
        Type::primitive_type_builder(stored.name(), physical).with_length(length).with_repetition(repetition).build()
    };
    Ok(Arc::new(match stored {
        Type::PrimitiveType { physical_type: Physical::INT96, .. } => primitive(Physical::FIXED_LEN_BYTE_ARRAY, 12)?,
        Type::PrimitiveType { physical_type, type_length, .. } => primitive(*physical_type, *type_length)?,
        Type::GroupType { basic_info, .. } => Type::group_type_builder(stored.name())
            .with_converted_type(basic_info.converted_type())
            .with_repetition(repetition)
            .with_fields(fields(stored)?)
            .build()?,
    }))
}

/// Whether what a list repeats is the item itself, and not a group around it, by Parquet's compatibility rules.
fn is_two_level(repeated: &Type) -> bool {
    match repeated {
        Type::GroupType { fields, .. } if fields.len() == 1 => {
            fields[0].get_basic_info().repetition() == Repetition::REPEATED
                || repeated.name() == "array"
                || repeated.name().ends_with("_tuple")
        }
        _ => true,
    }
}
