//! JSON to WIT values and back, in Wassette's forms.

use std::fmt;
use std::str::FromStr;

use serde_json::{Value, json};
use wasmtime::component::{Type, Val};

/// A value that is not of its type.
pub(super) struct Misfit {
    /// From the value outwards.
    path: Vec<String>,
    wanted: String,
}

/// The field `name` of an object. One that is left out is null.
pub(super) fn field(object: &Value, name: &str, kind: &Type) -> Result<Val, Misfit> {
    from_json(&object[name], kind).map_err(|misfit| misfit.within(format!(".{name}")))
}

fn from_json(value: &Value, kind: &Type) -> Result<Val, Misfit> {
    let misfit = |wanted: &str| Misfit { path: Vec::new(), wanted: wanted.to_owned() };
    let payload = |name: &str, kind: Option<Type>| kind.map(|kind| field(value, name, &kind).map(Box::new)).transpose();
    macro_rules! whole {
        ($case:ident, $number:ty) => {
            Val::$case(
                parse(value)
                    .ok_or_else(|| misfit(&format!("a whole number from {} to {}", <$number>::MIN, <$number>::MAX)))?,
            )
        };
    }
    Ok(match kind {
        Type::Bool => Val::Bool(parse(value).ok_or_else(|| misfit("true or false"))?),
        Type::U8 => whole!(U8, u8),
        Type::U16 => whole!(U16, u16),
        Type::U32 => whole!(U32, u32),
        Type::U64 => whole!(U64, u64),
        Type::S8 => whole!(S8, i8),
        Type::S16 => whole!(S16, i16),
        Type::S32 => whole!(S32, i32),
        Type::S64 => whole!(S64, i64),
        Type::Float32 => {
            Val::Float32(parse(value).filter(|it: &f32| it.is_finite()).ok_or_else(|| misfit("a 32-bit number"))?)
        }
        Type::Float64 => {
            Val::Float64(parse(value).filter(|it: &f64| it.is_finite()).ok_or_else(|| misfit("a number"))?)
        }
        Type::Char => Val::Char(value.as_str().and_then(|it| it.parse().ok()).ok_or_else(|| misfit("one character"))?),
        Type::String => Val::String(value.as_str().ok_or_else(|| misfit("text"))?.to_owned()),
        Type::List(list) => Val::List(each(value, None, |_, item| from_json(item, &list.ty()))?),
        Type::FixedLengthList(list) => {
            Val::FixedLengthList(each(value, Some(list.len() as usize), |_, item| from_json(item, &list.ty()))?)
        }
        Type::Tuple(tuple) => {
            let kinds: Vec<Type> = tuple.types().collect();
            Val::Tuple(each(value, Some(kinds.len()), |index, item| from_json(item, &kinds[index]))?)
        }
        Type::Map(map) => Val::Map(each(value, None, |_, entry| {
            Ok((field(entry, "key", &map.key())?, field(entry, "value", &map.value())?))
        })?),
        Type::Record(_) if !value.is_object() => return Err(misfit("an object")),
        Type::Record(record) => {
            let fields = record.fields().map(|it| Ok((it.name.to_owned(), field(value, it.name, &it.ty)?)));
            Val::Record(fields.collect::<Result<_, _>>()?)
        }
        Type::Enum(cases) => Val::Enum(choose(value, cases.names())?),
        // A name that is not a flag is dropped, as Wassette does.
        Type::Flags(flags) => Val::Flags(
            each(value, None, |_, name| Ok(choose(name, flags.names()).ok()))?.into_iter().flatten().collect(),
        ),
        Type::Variant(variant) => {
            let tag =
                choose(&value["tag"], variant.cases().map(|case| case.name)).map_err(|it| it.within(".tag".into()))?;
            let kind = variant.cases().find(|case| case.name == tag).and_then(|case| case.ty);
            Val::Variant(tag, payload("val", kind)?)
        }
        Type::Option(_) if value.is_null() => Val::Option(None),
        Type::Option(option) => Val::Option(Some(Box::new(from_json(value, &option.ty())?))),
        Type::Result(result) => match (value.get("ok"), value.get("err")) {
            (Some(_), None) => Val::Result(Ok(payload("ok", result.ok())?)),
            (None, Some(_)) => Val::Result(Err(payload("err", result.err())?)),
            _ => return Err(misfit(r#"either {"ok": ...} or {"err": ...}"#)),
        },
        Type::Own(_) | Type::Borrow(_) | Type::Future(_) | Type::Stream(_) | Type::ErrorContext => {
            return Err(misfit("a resource, which no call can hand in"));
        }
    })
}

pub(super) fn to_json(value: Val) -> Value {
    let payload = |value: Option<Box<Val>>| value.map(|value| to_json(*value)).unwrap_or_default();
    // By way of text, so that the f32 0.1 does not come out as 0.10000000149.
    let float =
        |text: String| text.parse().ok().and_then(serde_json::Number::from_f64).map_or(text.into(), Value::from);
    match value {
        Val::Bool(value) => value.into(),
        Val::U8(number) => number.into(),
        Val::U16(number) => number.into(),
        Val::U32(number) => number.into(),
        Val::U64(number) => number.into(),
        Val::S8(number) => number.into(),
        Val::S16(number) => number.into(),
        Val::S32(number) => number.into(),
        Val::S64(number) => number.into(),
        Val::Float32(number) => float(number.to_string()),
        Val::Float64(number) => float(number.to_string()),
        Val::Char(letter) => letter.to_string().into(),
        Val::String(text) | Val::Enum(text) => text.into(),
        Val::List(items) | Val::FixedLengthList(items) | Val::Tuple(items) => items.into_iter().map(to_json).collect(),
        Val::Map(entries) => {
            entries.into_iter().map(|(key, value)| json!({ "key": to_json(key), "value": to_json(value) })).collect()
        }
        Val::Record(fields) => fields.into_iter().map(|(name, value)| (name, to_json(value))).collect(),
        Val::Variant(tag, None) => json!({ "tag": tag }),
        Val::Variant(tag, value) => json!({ "tag": tag, "val": payload(value) }),
        Val::Option(value) => payload(value),
        Val::Result(Ok(value)) => json!({ "ok": payload(value) }),
        Val::Result(Err(value)) => json!({ "err": payload(value) }),
        Val::Flags(names) => names.into(),
        Val::Resource(_) | Val::Future(_) | Val::Stream(_) | Val::ErrorContext(_) => "resource".into(),
    }
}

/// A number or a boolean, also if it was sent as text or as `12.0`.
fn parse<T: FromStr>(value: &Value) -> Option<T> {
    match value {
        Value::String(text) => text.trim().to_lowercase().parse().ok(),
        Value::Number(number) if number.is_f64() => number.as_f64()?.to_string().parse().ok(),
        Value::Number(_) | Value::Bool(_) => value.to_string().parse().ok(),
        _ => None,
    }
}

fn each<T>(
    value: &Value,
    length: Option<usize>,
    convert: impl Fn(usize, &Value) -> Result<T, Misfit>,
) -> Result<Vec<T>, Misfit> {
    let Some(items) = value.as_array().filter(|items| length.is_none_or(|length| items.len() == length)) else {
        let wanted = length.map_or("an array".to_owned(), |length| format!("an array of {length} items"));
        return Err(Misfit { path: Vec::new(), wanted });
    };
    let one = |(index, item)| convert(index, item).map_err(|misfit| misfit.within(format!("[{index}]")));
    items.iter().enumerate().map(one).collect()
}

/// WIT names never differ by letter case alone.
fn choose<'a>(value: &Value, names: impl Iterator<Item = &'a str>) -> Result<String, Misfit> {
    let names: Vec<&str> = names.collect();
    let found = names.iter().find(|name| value.as_str().is_some_and(|given| name.eq_ignore_ascii_case(given.trim())));
    let misfit = || Misfit { path: Vec::new(), wanted: format!("one of {}", names.join(", ")) };
    found.map(|name| (*name).to_owned()).ok_or_else(misfit)
}

impl Misfit {
    fn within(mut self, step: String) -> Self {
        self.path.push(step);
        self
    }
}

impl fmt::Display for Misfit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path: String = self.path.iter().rev().map(String::as_str).collect();
        write!(out, "Argument \"{}\" must be {}.", path.trim_start_matches('.'), self.wanted)
    }
}
