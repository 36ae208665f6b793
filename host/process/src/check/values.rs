//! The values of a fact that are worth trying: each constant that it is compared with, and one from every stretch
//! between and beyond those.

use jiff::civil::{Date, date};
use rust_decimal::Decimal;
use serde_json::{Value, json};

use super::cases::combinations;
use crate::facts::{FactKind, FactSpec, decimal_from_json, decimal_to_json, parse_number};
use crate::reading::Test;
use crate::{Dialect, Facts, names};

const MOST_CONSTANTS: usize = 400;
const MOST_OBJECTS: usize = 512;
/// The keywords of a schema whose effect the values cover.
const UNDERSTOOD: [&str; 9] =
    ["type", "enum", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "description", "default", "title"];

/// What the rules of a process ask of one fact, or of one field in it.
#[derive(Default)]
pub(super) struct Shape {
    pub constants: Vec<Value>,
    pub is_tested_for_presence: bool,
    is_ordered: bool,
    fields: Vec<(String, Shape)>,
}

pub(super) struct Domain {
    pub values: Vec<Value>,
    /// Each other value does in every plain rule what one of these does.
    pub is_complete: bool,
}

impl Domain {
    /// For a fact with no declared type, which is taken to be of the kind that it is compared with. `is_wide` adds
    /// what it is unlikely to be.
    pub(super) fn unknown(shape: &Shape, is_wide: bool) -> Self {
        shape.domain(&Value::Null, is_wide)
    }

    pub(super) fn declared(shape: &Shape, spec: &FactSpec, dialect: Dialect) -> Self {
        let schema = spec.schema();
        let tried = shape.domain(&schema, false);
        let blank = shape.constants.iter().filter(|it| dialect != Dialect::Skill && *it == "").cloned();
        let accepted = tried.values.iter().filter(|it| !it.is_null()).filter_map(|it| spec.accept(it).ok());
        let is_understood = |(key, value): (&String, &Value)| UNDERSTOOD.contains(&key.as_str()) || value == "date";
        let is_covered = match spec.kind {
            FactKind::Any => false,
            _ => schema["type"] != "object" && schema.as_object().is_some_and(|it| it.iter().all(is_understood)),
        };
        Self { values: distinct(accepted.chain(blank)), is_complete: tried.is_complete && is_covered }
    }
}

impl Shape {
    pub(super) fn field(&mut self, key: &str, is_exact: bool) -> &mut Self {
        let known = self.fields.iter().position(|(own, _)| own == key || (!is_exact && names::same(own, key)));
        let place = known.unwrap_or(self.fields.len());
        if known.is_none() {
            self.fields.push((key.to_owned(), Self::default()));
        }
        &mut self.fields[place].1
    }

    pub(super) fn learn(&mut self, test: &Test) {
        self.is_tested_for_presence |= matches!(test, Test::Presence);
        self.is_ordered |= matches!(test, Test::Order(_) | Test::Against(_, true));
        if let Test::Equal(constant) | Test::Order(constant) | Test::Near(constant) = test
            && self.constants.len() < MOST_CONSTANTS
            && !self.constants.contains(constant)
        {
            self.constants.push(constant.clone());
        }
    }

    fn domain(&self, schema: &Value, is_wide: bool) -> Domain {
        if let Some(choices) = schema["enum"].as_array() {
            return Domain { values: choices.clone(), is_complete: true };
        }
        let is_a_date = schema["format"] == "date";
        let orders_text = self.is_ordered && self.texts().any(|it| parse_number(it).is_err()) && !is_a_date;
        let is_complete = self.constants.len() < MOST_CONSTANTS && !orders_text;
        if !self.fields.is_empty() {
            let objects = self.objects(schema, is_wide);
            let values = objects.values.into_iter().chain(self.constants.iter().cloned());
            return Domain { values: distinct(values), is_complete: is_complete && objects.is_complete };
        }
        let mut values = match schema["type"].as_str() {
            Some("integer") => self.numbers(schema, false),
            Some("number") => self.numbers(schema, true),
            Some("boolean") => vec![true.into(), false.into()],
            Some("string") if is_a_date => self.dates(),
            Some("string") => self.words(),
            Some("array") => self.constants.iter().map(|it| json!([it])).chain([json!([]), json!(["other"])]).collect(),
            Some("object") => vec![json!({})],
            _ => self.of_any_kind(is_wide),
        };
        values.extend(schema["examples"].as_array().into_iter().flatten().chain(schema.get("const")).cloned());
        values.extend(self.constants.iter().filter(|it| it.is_null()).cloned());
        Domain { values: distinct(values), is_complete }
    }

    fn of_any_kind(&self, is_wide: bool) -> Vec<Value> {
        let has = |test: fn(&Value) -> bool| self.constants.iter().any(test);
        let has_dates = self.is_ordered && self.texts().any(|text| day_of(text).is_some());
        let mut values = if has_dates { self.dates() } else { Vec::new() };
        if has(Value::is_number) || (self.is_ordered && !has(Value::is_string)) {
            // A count has nothing between 5 and 6.
            values.extend(self.numbers(&Value::Null, is_wide || has(Value::is_f64)));
        }
        if has(Value::is_boolean) {
            values.extend([true.into(), false.into()]);
        }
        if is_wide || values.is_empty() || (!self.is_ordered && has(Value::is_string)) {
            values.extend(self.words());
        }
        values.extend(self.texts().map(Value::from));
        values
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        self.constants.iter().filter_map(Value::as_str)
    }

    fn words(&self) -> Vec<Value> {
        let is_new = |word: &String| !self.texts().any(|text| text.eq_ignore_ascii_case(word));
        let others = ["other", "another"].map(String::from).into_iter().chain((2..).map(|it| format!("other-{it}")));
        // With nothing to differ from, two that differ from each other.
        let others = others.filter(is_new).take(if self.texts().next().is_some() { 1 } else { 2 });
        self.texts().map(String::from).chain(others).map(Value::from).collect()
    }

    fn numbers(&self, schema: &Value, has_fractions: bool) -> Vec<Value> {
        let read = |value: &Value| match value {
            Value::String(text) => parse_number(text).ok(),
            other => decimal_from_json(other.as_number()?),
        };
        let bounds = UNDERSTOOD.iter().filter_map(|key| schema.get(key)).filter(|it| it.is_number());
        let mut cuts: Vec<Decimal> = self.constants.iter().chain(bounds).filter_map(read).collect();
        cuts.sort();
        cuts.dedup();
        let mut numbers = if cuts.is_empty() { vec![Decimal::ONE, Decimal::TWO] } else { cuts.clone() };
        for (place, cut) in cuts.iter().enumerate() {
            let next = cuts.get(place + 1);
            let whole = cut.floor().checked_add(Decimal::ONE).filter(|whole| next.is_none_or(|next| whole < next));
            let halfway =
                next.filter(|_| has_fractions).and_then(|next| cut.checked_add(*next)).map(|it| it / Decimal::TWO);
            numbers.extend(whole.or(halfway));
        }
        numbers.extend(cuts.first().and_then(|least| least.ceil().checked_sub(Decimal::ONE)));
        // It leaves a product as it is.
        numbers.push(Decimal::ONE);
        numbers.into_iter().map(decimal_to_json).collect()
    }

    fn dates(&self) -> Vec<Value> {
        let mut days: Vec<Date> = self.texts().filter_map(day_of).collect();
        if days.is_empty() {
            days.push(date(2026, 1, 1));
        }
        let beside = days.iter().flat_map(|day| [day.tomorrow(), day.yesterday()]).flatten();
        days.iter().copied().chain(beside).map(|day| day.to_string().into()).collect()
    }

    fn objects(&self, schema: &Value, is_wide: bool) -> Domain {
        let mut is_complete = true;
        let mut choices: Vec<Vec<Option<Value>>> = Vec::new();
        for (key, shape) in &self.fields {
            let domain = shape.domain(&schema["properties"][key], is_wide);
            let absent = (is_wide || shape.is_tested_for_presence).then_some(None);
            is_complete &= domain.is_complete;
            choices.push(domain.values.into_iter().map(Some).chain(absent).collect());
        }
        let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let base: Facts =
            required.filter_map(|key| Some((key.into(), sample_of(&schema["properties"][key])?))).collect();
        let (picks, is_all) = combinations(choices.iter().map(Vec::len).collect(), MOST_OBJECTS);
        let objects = picks.map(|pick| {
            let fields = self.fields.iter().zip(&choices).zip(pick);
            let fields = fields.filter_map(|(((key, _), values), at)| Some((key.clone(), values[at].clone()?)));
            base.clone().into_iter().chain(fields).collect::<Value>()
        });
        Domain { values: objects.collect(), is_complete: is_complete && is_all }
    }
}

/// A value of the schema's type, if it has just one.
pub(super) fn sample_of(schema: &Value) -> Option<Value> {
    Some(match schema["type"].as_str()? {
        "string" if schema["format"] == "date" => "2026-01-01".into(),
        "string" => schema["enum"].get(0).cloned().unwrap_or_else(|| "1".into()),
        "integer" => 1.into(),
        "number" => 1.5.into(),
        "boolean" => true.into(),
        "array" => json!([]),
        "object" => {
            let properties = schema["properties"].as_object().into_iter().flatten();
            Value::Object(properties.filter_map(|(key, it)| Some((key.clone(), sample_of(it)?))).collect())
        }
        _ => return None,
    })
}

pub(super) fn day_of(text: &str) -> Option<Date> {
    text.get(..10).filter(|day| day.as_bytes()[4] == b'-')?.parse().ok()
}

fn distinct(values: impl IntoIterator<Item = Value>) -> Vec<Value> {
    let mut seen = std::collections::HashSet::new();
    values.into_iter().filter(|value| seen.insert(value.clone())).collect()
}
