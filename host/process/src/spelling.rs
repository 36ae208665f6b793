//! Reads a file's keys, choices, numbers and booleans however people spell them, in any format that serde reads.

use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, EnumAccess, Error, MapAccess, SeqAccess, Visitor};

use crate::facts::{decimal_to_json, parse_number};
use crate::names;

/// A `T` whose fields and variants may be in any letter case, and whose numbers and booleans may be in quotes.
///
/// A format that skips unknown keys would otherwise drop a `Deny` or a `WhenBusinessRules` without a word.
pub struct AnySpelling<T>(pub T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for AnySpelling<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        T::deserialize(Respelling(input, Wanted::Anything)).map(Self)
    }
}

/// Whether `written` is the key `known`. One with a mark in front, as `_id` and `$type` have, is some other tool's.
pub fn is_key(written: &str, known: &str) -> bool {
    written.starts_with(char::is_alphabetic) && names::same(written, known)
}

/// What text at this place stands for.
#[derive(Clone, Copy)]
enum Wanted {
    Anything,
    OneOf(&'static [&'static str]),
    Number,
    Boolean,
}

/// Wraps each of serde's parts in turn, so that it is still there when the text arrives.
struct Respelling<T>(T, Wanted);

fn inner<T>(part: T) -> Respelling<T> {
    Respelling(part, Wanted::Anything)
}

macro_rules! pass_on {
    ($($method:ident($($argument:ident: $kind:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $($argument: $kind,)* visitor: V) -> Result<V::Value, D::Error> {
            self.0.$method($($argument,)* Respelling(visitor, self.1))
        }
    )*};
}

macro_rules! take_text_too {
    ($wanted:expr => $($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
            self.0.deserialize_any(Respelling(visitor, $wanted))
        }
    )*};
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Respelling<D> {
    type Error = D::Error;

    pass_on! {
        deserialize_any() deserialize_char() deserialize_str() deserialize_string() deserialize_bytes()
        deserialize_byte_buf() deserialize_option() deserialize_unit() deserialize_seq() deserialize_map()
        deserialize_identifier() deserialize_unit_struct(name: &'static str)
        deserialize_newtype_struct(name: &'static str) deserialize_tuple(length: usize)
        deserialize_tuple_struct(name: &'static str, length: usize)
    }
    take_text_too! { Wanted::Boolean => deserialize_bool }
    take_text_too! {
        Wanted::Number => deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_u8 deserialize_u16
        deserialize_u32 deserialize_u64 deserialize_f32 deserialize_f64
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.0.deserialize_ignored_any(visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, D::Error> {
        self.0.deserialize_struct(name, fields, Respelling(visitor, Wanted::OneOf(fields)))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, D::Error> {
        self.0.deserialize_enum(name, variants, Respelling(visitor, Wanted::OneOf(variants)))
    }
}

impl<'de, V: Visitor<'de>> Respelling<V> {
    fn read<E: Error>(self, text: &str, as_it_is: impl FnOnce(V) -> Result<V::Value, E>) -> Result<V::Value, E> {
        let Self(visitor, wanted) = self;
        match wanted {
            Wanted::OneOf(all) if !all.contains(&text) => match all.iter().find(|known| is_key(text, known)) {
                Some(known) => visitor.visit_borrowed_str(known),
                None => as_it_is(visitor),
            },
            Wanted::Number => {
                decimal_to_json(parse_number(text).map_err(E::custom)?).deserialize_any(visitor).map_err(E::custom)
            }
            Wanted::Boolean => match text.trim().to_lowercase().parse() {
                Ok(truth) => visitor.visit_bool(truth),
                Err(_) => as_it_is(visitor),
            },
            Wanted::OneOf(_) | Wanted::Anything => as_it_is(visitor),
        }
    }
}

macro_rules! visit_as_it_is {
    ($($method:ident($($argument:ident: $kind:ty)?))*) => {$(
        fn $method<E: Error>(self, $($argument: $kind)?) -> Result<V::Value, E> {
            self.0.$method($($argument)?)
        }
    )*};
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Respelling<V> {
    type Value = V::Value;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.expecting(out)
    }

    visit_as_it_is! {
        visit_bool(value: bool) visit_i64(value: i64) visit_i128(value: i128) visit_u64(value: u64)
        visit_u128(value: u128) visit_f64(value: f64) visit_bytes(value: &[u8]) visit_none() visit_unit()
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<V::Value, E> {
        self.read(text, |visitor| visitor.visit_str(text))
    }

    fn visit_borrowed_str<E: Error>(self, text: &'de str) -> Result<V::Value, E> {
        self.read(text, |visitor| visitor.visit_borrowed_str(text))
    }

    fn visit_some<D: Deserializer<'de>>(self, input: D) -> Result<V::Value, D::Error> {
        self.0.visit_some(inner(input))
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, input: D) -> Result<V::Value, D::Error> {
        self.0.visit_newtype_struct(inner(input))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<V::Value, A::Error> {
        self.0.visit_seq(inner(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<V::Value, A::Error> {
        self.0.visit_map(Respelling(entries, self.1))
    }

    fn visit_enum<A: EnumAccess<'de>>(self, choice: A) -> Result<V::Value, A::Error> {
        self.0.visit_enum(Respelling(choice, self.1))
    }
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Respelling<S> {
    type Value = S::Value;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<S::Value, D::Error> {
        self.0.deserialize(Respelling(input, self.1))
    }
}

impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Respelling<A> {
    type Error = A::Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, A::Error> {
        self.0.next_element_seed(inner(seed))
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Respelling<A> {
    type Error = A::Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, A::Error> {
        self.0.next_key_seed(Respelling(seed, self.1))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        self.0.next_value_seed(inner(seed))
    }
}

impl<'de, A: EnumAccess<'de>> EnumAccess<'de> for Respelling<A> {
    type Error = A::Error;
    type Variant = A::Variant;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, A::Variant), A::Error> {
        self.0.variant_seed(Respelling(seed, self.1))
    }
}
