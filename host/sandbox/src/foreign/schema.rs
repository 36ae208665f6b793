//! WIT types as JSON Schemas that clients accept: no references, no lists of types, and `items` on every array.

use serde_json::{Map, Value, json};
use wasmtime::component::Type;
use wasmtime::component::types::ComponentFunc;

#[derive(Clone, Copy, PartialEq)]
enum Way {
    In,
    Out,
}

pub(super) fn of_arguments(function: &ComponentFunc) -> Value {
    record(function.params(), Way::In)
}

pub(super) fn of_result(result: &Type) -> Value {
    object([("result", of(result, Way::Out))])
}

pub(super) fn can_be_given(kind: &Type) -> bool {
    match kind {
        Type::Own(_) | Type::Borrow(_) | Type::Future(_) | Type::Stream(_) | Type::ErrorContext => false,
        Type::List(list) => can_be_given(&list.ty()),
        Type::FixedLengthList(list) => can_be_given(&list.ty()),
        Type::Map(map) => can_be_given(&map.value()),
        Type::Record(record) => record.fields().all(|field| can_be_given(&field.ty)),
        Type::Tuple(tuple) => tuple.types().all(|item| can_be_given(&item)),
        // A case that cannot be given is refused when someone tries.
        _ => true,
    }
}

fn of(kind: &Type, way: Way) -> Value {
    let whole = |least: i64, most: u64| json!({ "type": "integer", "minimum": least, "maximum": most });
    let array = |items: Value| json!({ "type": "array", "items": items });
    let or_nothing = |kind: Option<Type>| kind.map_or(json!({ "type": "null" }), |kind| of(&kind, way));
    match kind {
        Type::Bool => json!({ "type": "boolean" }),
        Type::U8 => whole(0, u8::MAX.into()),
        Type::U16 => whole(0, u16::MAX.into()),
        Type::U32 => whole(0, u32::MAX.into()),
        Type::U64 => whole(0, u64::MAX),
        Type::S8 => whole(i8::MIN.into(), i8::MAX as u64),
        Type::S16 => whole(i16::MIN.into(), i16::MAX as u64),
        Type::S32 => whole(i32::MIN.into(), i32::MAX as u64),
        Type::S64 => whole(i64::MIN, i64::MAX as u64),
        Type::Float32 | Type::Float64 if way == Way::In => json!({ "type": "number" }),
        Type::Float32 | Type::Float64 => {
            json!({ "anyOf": [{ "type": "number" }, { "type": "string", "enum": ["NaN", "inf", "-inf"] }] })
        }
        Type::Char => json!({ "type": "string", "description": "One character." }),
        Type::List(list) => array(of(&list.ty(), way)),
        Type::FixedLengthList(list) => {
            json!({ "type": "array", "items": of(&list.ty(), way), "minItems": list.len(), "maxItems": list.len() })
        }
        Type::Map(map) => array(object([("key", of(&map.key(), way)), ("value", of(&map.value(), way))])),
        Type::Record(fields) => record(fields.fields().map(|field| (field.name, field.ty)), way),
        Type::Tuple(items) => tuple(items.types().map(|item| of(&item, way)).collect()),
        Type::Enum(cases) => json!({ "type": "string", "enum": cases.names().collect::<Vec<_>>() }),
        Type::Flags(flags) => array(json!({ "type": "string", "enum": flags.names().collect::<Vec<_>>() })),
        Type::Option(option) => json!({ "anyOf": [{ "type": "null" }, of(&option.ty(), way)] }),
        Type::Result(result) => {
            json!({ "oneOf": [object([("ok", or_nothing(result.ok()))]), object([("err", or_nothing(result.err()))])] })
        }
        Type::Variant(variant) => {
            let cases = variant.cases().map(|case| {
                let tag = ("tag", json!({ "type": "string", "const": case.name }));
                object([tag].into_iter().chain(case.ty.map(|payload| ("val", of(&payload, way)))))
            });
            json!({ "oneOf": cases.collect::<Vec<_>>() })
        }
        Type::String | Type::Own(_) | Type::Borrow(_) | Type::Future(_) | Type::Stream(_) | Type::ErrorContext => {
            json!({ "type": "string" })
        }
    }
}

/// An option may be left out on the way in.
fn record<'a>(fields: impl Iterator<Item = (&'a str, Type)>, way: Way) -> Value {
    let fields: Vec<_> = fields.collect();
    let mut schema = object(fields.iter().map(|(name, kind)| (*name, of(kind, way))));
    let required = fields.iter().filter(|(_, kind)| way == Way::Out || !matches!(kind, Type::Option(_)));
    schema["required"] = required.map(|(name, _)| *name).collect();
    schema
}

fn object<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    let properties: Map<_, _> = fields.into_iter().map(|(name, schema)| (name.to_owned(), schema)).collect();
    json!({ "type": "object", "properties": properties, "required": properties.keys().collect::<Vec<_>>() })
}

/// `items` covers every position, for clients that do not know `prefixItems`.
fn tuple(items: Vec<Value>) -> Value {
    let mut distinct: Vec<&Value> = Vec::new();
    for item in &items {
        if !distinct.contains(&item) {
            distinct.push(item);
        }
    }
    let any = match distinct[..] {
        // Repeating those would double the schema at each level.
        _ if items.iter().any(holds_a_tuple) => json!({}),
        [only] => only.clone(),
        _ => json!({ "anyOf": distinct }),
    };
    json!({ "type": "array", "prefixItems": items, "items": any, "minItems": items.len(), "maxItems": items.len() })
}

fn holds_a_tuple(schema: &Value) -> bool {
    match schema {
        Value::Object(keys) => keys.contains_key("prefixItems") || keys.values().any(holds_a_tuple),
        Value::Array(options) => options.iter().any(holds_a_tuple),
        _ => false,
    }
}
