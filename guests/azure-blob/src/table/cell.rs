//! The values of a row, nested ones included.

use parquet::record::Field;
use parquet::schema::types::Type;
use serde::ser::{Error, Serialize, Serializer};
use serde_json::value::RawValue;

use super::Result;
use super::kind::Kind;

pub enum Cell {
    Null,
    /// A number or a boolean, spelled as in JSON. Kept as text so that a decimal keeps every digit.
    Literal(String),
    Text(String),
    List(Vec<Cell>),
    Object(Vec<(String, Cell)>),
}

/// The kinds of a column's values. A group with one field counts as that field, so it does not matter which of
/// Parquet's several ways to wrap a list or a map the file uses.
pub enum Shape {
    Leaf(Kind),
    Fields(Vec<Shape>),
}

impl Shape {
    pub fn of(column: &Type) -> Self {
        match column {
            Type::PrimitiveType { .. } => Self::Leaf(Kind::of(column)),
            Type::GroupType { fields, .. } => match fields.as_slice() {
                [only] => Self::of(only),
                fields => Self::Fields(fields.iter().map(|field| Self::of(field)).collect()),
            },
        }
    }

    pub fn read(&self, field: &Field) -> Result<Cell> {
        Ok(match (field, self) {
            (Field::Null, _) => Cell::Null,
            (Field::ListInternal(list), _) => {
                Cell::List(list.elements().iter().map(|item| self.read(item)).collect::<Result<_>>()?)
            }
            (Field::MapInternal(map), _) => {
                let entry = |(key, value): &(Field, Field)| {
                    Ok((self.part(0, 2)?.read(key)?.into_text(), self.part(1, 2)?.read(value)?))
                };
                Cell::Object(map.entries().iter().map(entry).collect::<Result<_>>()?)
            }
            (Field::Group(group), _) => {
                let fields = group.get_column_iter().enumerate();
                let fields =
                    fields.map(|(at, (name, field))| Ok((name.clone(), self.part(at, group.len())?.read(field)?)));
                Cell::Object(fields.collect::<Result<_>>()?)
            }
            (value, Self::Leaf(kind)) => kind.read(value)?,
            (_, Self::Fields(_)) => return Err(misfit()),
        })
    }

    fn part(&self, index: usize, count: usize) -> Result<&Self> {
        match self {
            _ if count == 1 => Ok(self),
            Self::Fields(fields) if fields.len() == count => Ok(&fields[index]),
            _ => Err(misfit()),
        }
    }
}

pub fn misfit() -> String {
    "a value that does not fit its type".into()
}

impl Cell {
    /// As in a CSV field, where what is nested is JSON.
    pub fn into_text(self) -> String {
        match self {
            Self::Null => String::new(),
            Self::Literal(text) | Self::Text(text) => text,
            nested => serde_json::to_string(&nested).expect("literals are valid JSON"),
        }
    }
}

impl Serialize for Cell {
    fn serialize<S: Serializer>(&self, json: S) -> std::result::Result<S::Ok, S::Error> {
        match self {
            Self::Null => json.serialize_none(),
            Self::Literal(text) => serde_json::from_str::<&RawValue>(text).map_err(S::Error::custom)?.serialize(json),
            Self::Text(text) => json.serialize_str(text),
            Self::List(items) => json.collect_seq(items),
            Self::Object(fields) => json.collect_map(fields.iter().map(|(name, cell)| (name, cell))),
        }
    }
}
