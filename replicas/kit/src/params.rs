//! A route's parameters. One list gives its tool's schema, and checks both a tool's arguments and a request.

use serde_json::{Map, Value, json};

use crate::{Error, Result};

#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct Param {
    pub(crate) name: &'static str,
    pub(crate) wire_name: &'static str,
    pub(crate) place: Place,
    kind: Kind,
    description: &'static str,
    is_required: bool,
    is_nullable: bool,
    is_listed: bool,
    longest: usize,
    item_schema: Option<fn() -> Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    /// The path if that names it, else the query for GET, HEAD and DELETE, else the body.
    Usual,
    Query,
    Body,
    WholeBody,
    /// The fields of a form that no other parameter names.
    RestOfForm,
}

#[derive(Debug, Clone, Copy)]
enum Kind {
    Text,
    Choice(&'static [&'static str]),
    CommaText,
    Integer,
    Boolean,
    Texts,
    Integers,
    Object,
    Objects,
    Any,
}

macro_rules! kinds {
    ($($(#[$doc:meta])* $function:ident => $kind:ident,)*) => {$(
        $(#[$doc])*
        pub const fn $function(name: &'static str) -> Self {
            Self::new(name, Kind::$kind)
        }
    )*};
}

impl Param {
    kinds! {
        text => Text,
        /// Text such as `bug,urgent`. A request may give an array instead.
        comma_text => CommaText,
        integer => Integer,
        boolean => Boolean,
        /// An array. Text is split at its commas.
        texts => Texts,
        integers => Integers,
        object => Object,
        objects => Objects,
        /// The handler checks it.
        any => Any,
    }

    /// One of `choices`, in any letter case. The handler gets it as it is spelled here.
    pub const fn choice(name: &'static str, choices: &'static [&'static str]) -> Self {
        Self::new(name, Kind::Choice(choices))
    }

    const fn new(name: &'static str, kind: Kind) -> Self {
        let (is_required, is_nullable, is_listed, longest) = (false, false, true, usize::MAX);
        Self {
            name,
            wire_name: name,
            place: Place::Usual,
            kind,
            description: "",
            is_required,
            is_nullable,
            is_listed,
            longest,
            item_schema: None,
        }
    }

    pub const fn required(self) -> Self {
        Self { is_required: true, ..self }
    }

    /// Null reaches the handler, as for clearing a field. Otherwise it counts as left out.
    pub const fn nullable(self) -> Self {
        Self { is_nullable: true, ..self }
    }

    pub const fn doc(self, description: &'static str) -> Self {
        Self { description, ..self }
    }

    /// Lists this schema for an array's items. The handler still checks them.
    pub const fn items_like(self, item_schema: fn() -> Value) -> Self {
        Self { item_schema: Some(item_schema), ..self }
    }

    /// In characters.
    pub const fn at_most(self, longest: usize) -> Self {
        Self { longest, ..self }
    }

    /// It is accepted, but left out of the tool's schema, to keep that short.
    pub const fn unlisted(self) -> Self {
        Self { is_listed: false, ..self }
    }

    /// The vendor's name for it, where the tool's differs.
    pub const fn on_the_wire(self, wire_name: &'static str) -> Self {
        Self { wire_name, ..self }
    }

    pub const fn in_query(self) -> Self {
        Self { place: Place::Query, ..self }
    }

    pub const fn in_body(self) -> Self {
        Self { place: Place::Body, ..self }
    }

    /// A request's body may be just this, as a bare array or string.
    pub const fn whole_body(self) -> Self {
        Self { place: Place::WholeBody, ..self }
    }

    /// An object of the fields that no other parameter names. Its route's body is a form.
    pub const fn rest_of_a_form(self) -> Self {
        Self { place: Place::RestOfForm, ..self }
    }

    fn schema(&self) -> Value {
        let array = |of: &str| json!({ "type": "array", "items": { "type": of } });
        let mut schema = match self.kind {
            Kind::Text | Kind::CommaText => json!({ "type": "string" }),
            Kind::Choice(choices) => json!({ "type": "string", "enum": choices }),
            Kind::Integer => json!({ "type": "integer" }),
            Kind::Boolean => json!({ "type": "boolean" }),
            Kind::Texts => array("string"),
            Kind::Integers => array("integer"),
            Kind::Object => json!({ "type": "object" }),
            Kind::Objects => array("object"),
            Kind::Any => json!({}),
        };
        if let Some(item_schema) = self.item_schema {
            schema["items"] = item_schema();
        }
        if self.is_nullable {
            schema = json!({ "anyOf": [schema, { "type": "null" }] });
        }
        if !self.description.is_empty() {
            schema["description"] = self.description.into();
        }
        schema
    }

    /// `None` if it counts as left out.
    fn fit(&self, value: Value) -> Result<Option<Value>> {
        let name = self.name;
        let takes_text = matches!(self.kind, Kind::Text | Kind::CommaText | Kind::Texts | Kind::Integers | Kind::Any);
        if value.is_null() || (value == "" && !takes_text) {
            return Ok(self.is_nullable.then_some(Value::Null));
        }
        let value =
            self.kind.fit(value).map_err(|wanted| misfit(name, "invalid", format!("{name} must be {wanted}")))?;
        match value.as_str().filter(|text| text.len() > self.longest && text.chars().count() > self.longest) {
            Some(_) => {
                let message = format!("{name} is too long (maximum is {} characters)", self.longest);
                Err(Error::invalid(name, message).with_code("too_long"))
            }
            None => Ok(Some(value)),
        }
    }
}

impl Kind {
    /// The value in this kind's own form, or what it should have been.
    fn fit(self, value: Value) -> Result<Value, String> {
        let each = |value: Value, kind: Self| match value {
            Value::Array(items) => items.into_iter().map(|item| kind.fit(item)).collect(),
            Value::String(text) => {
                text.split(',').map(str::trim).filter(|it| !it.is_empty()).map(|item| kind.fit(item.into())).collect()
            }
            one => kind.fit(one).map(|one| Value::Array(vec![one])),
        };
        match (self, value) {
            (Self::Any, value)
            | (Self::Text | Self::CommaText, value @ Value::String(_))
            | (Self::Boolean, value @ Value::Bool(_))
            | (Self::Object, value @ Value::Object(_)) => Ok(value),
            (Self::Text | Self::CommaText, Value::Number(number)) => Ok(number.to_string().into()),
            (Self::CommaText, items @ Value::Array(_)) => {
                let items: Value = each(items, Self::Text)?;
                Ok(items
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter_map(Value::as_str)
                    .collect::<Vec<_>>()
                    .join(",")
                    .into())
            }
            (Self::Text | Self::CommaText, _) => Err("text".into()),
            (Self::Choice(choices), value) => {
                let given = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned());
                let found = choices.iter().find(|choice| choice.eq_ignore_ascii_case(&given));
                found.map(|choice| (*choice).into()).ok_or_else(|| format!("one of {}", choices.join(", ")))
            }
            (Self::Integer, value) => {
                let number = value.as_i64().or_else(|| value.as_str()?.trim().parse().ok());
                number.map(Value::from).ok_or_else(|| "a whole number".into())
            }
            (Self::Boolean, value) => match value.to_string().trim_matches('"').to_lowercase().as_str() {
                "true" | "1" => Ok(true.into()),
                "false" | "0" => Ok(false.into()),
                _ => Err("true or false".into()),
            },
            (Self::Object, _) => Err("an object".into()),
            (Self::Texts, value) => each(value, Self::Text).map_err(|_| "an array of text".into()),
            (Self::Integers, value) => each(value, Self::Integer).map_err(|_| "an array of whole numbers".into()),
            (Self::Objects, value) => each(value, Self::Object).map_err(|_| "an array of objects".into()),
        }
    }
}

pub(crate) type Params = &'static [&'static [Param]];

pub(crate) fn each(params: Params) -> impl Iterator<Item = &'static Param> + Clone {
    params.iter().copied().flatten()
}

pub(crate) fn schema(params: Params) -> Value {
    let listed = each(params).filter(|param| param.is_listed);
    let properties: Map<_, _> = listed.clone().map(|param| (param.name.to_owned(), param.schema())).collect();
    let required: Vec<_> = listed.filter(|param| param.is_required).map(|param| param.name).collect();
    json!({ "type": "object", "properties": properties, "required": required })
}

/// The arguments in the forms that their parameters have. One that is not supported is refused by name.
pub(crate) fn fit(params: Params, given: Map<String, Value>) -> Result<Map<String, Value>> {
    let mut fitted = Map::new();
    for (name, value) in given {
        let Some(param) = each(params).find(|param| param.name == name) else {
            // It asks for nothing.
            if value.is_null() {
                continue;
            }
            let known = each(params).map(|param| param.name).collect::<Vec<_>>().join(", ");
            let instead = if known.is_empty() { "It takes no parameter".into() } else { format!("It takes {known}") };
            return Err(misfit(&name, "unknown", format!("{name} is not supported here. {instead}.")));
        };
        fitted.extend(param.fit(value)?.map(|value| (name, value)));
    }
    match each(params).find(|param| param.is_required && !fitted.contains_key(param.name)) {
        Some(Param { name, .. }) => Err(misfit(name, "missing", format!("{name} is missing"))),
        None => Ok(fitted),
    }
}

fn misfit(name: &str, code: &'static str, message: String) -> Error {
    Error { breaks_schema: true, ..Error::invalid(name, message).with_code(code) }
}
