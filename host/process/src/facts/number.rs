//! Numbers as people write them, and their way into and out of JSON.

use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;
use serde_json::{Number, Value};

use super::{quote, quote_value};

/// A double gives back any decimal of this many digits unchanged.
const EXACT_DIGITS: usize = 15;

const CURRENCY_SIGNS: [&str; 20] =
    ["US$", "NZ$", "HK$", "AU$", "CA$", "A$", "C$", "R$", "$", "€", "£", "¥", "₹", "₩", "₽", "₺", "₪", "₫", "₱", "฿"];

/// Reads a number as people write it, or says why it is not one.
pub fn parse_number(text: &str) -> Result<Decimal, String> {
    Decimal::from_str_exact(&plain_digits(text)?).map_err(|_| format!("{} has too many digits.", quote(text)))
}

/// The decimal that was written in the JSON text, unless it needs more than 28 digits.
pub fn decimal_from_json(number: &Number) -> Option<Decimal> {
    let whole = number.as_i64().map(Decimal::from).or_else(|| number.as_u64().map(Decimal::from));
    whole.or_else(|| Decimal::from_str_exact(&number.as_f64()?.to_string()).ok())
}

/// An integer if the decimal is whole, and otherwise the nearest JSON number.
pub fn decimal_to_json(decimal: Decimal) -> Value {
    // Going through text rounds correctly, which `to_f64` does not promise.
    whole_to_json(decimal).unwrap_or_else(|| decimal.to_string().parse::<f64>().map_or(Value::Null, Value::from))
}

fn whole_to_json(decimal: Decimal) -> Option<Value> {
    let whole = decimal.is_integer().then(|| decimal.normalize())?;
    whole.to_i64().map(Value::from).or_else(|| whole.to_u64().map(Value::from))
}

pub(super) fn as_integer(value: &Value) -> Result<Value, String> {
    let decimal = read(value)?;
    if !decimal.is_integer() {
        return Err(format!("{} is not a whole number.", quote_value(value)));
    }
    whole_to_json(decimal).ok_or_else(|| format!("{} is too large for an integer.", quote_value(value)))
}

pub(super) fn as_decimal(value: &Value) -> Result<Value, String> {
    let decimal = read(value)?;
    let significant_digits = || decimal.mantissa().unsigned_abs().to_string().trim_end_matches('0').len();
    if whole_to_json(decimal).is_none() && significant_digits() > EXACT_DIGITS {
        let value = quote_value(value);
        return Err(format!("{value} cannot be kept exactly. Round it to {EXACT_DIGITS} significant digits or fewer."));
    }
    Ok(decimal_to_json(decimal))
}

pub(super) fn as_numeric(value: &Value) -> Result<Value, String> {
    match value {
        Value::Number(_) => Ok(value.clone()),
        Value::String(text) => parse_number(text).and_then(|_| plain_digits(text)).map(Value::String),
        _ => Err(not_a_number(&quote_value(value))),
    }
}

fn read(value: &Value) -> Result<Decimal, String> {
    match value {
        Value::Number(number) => decimal_from_json(number).ok_or_else(|| format!("{number} has too many digits.")),
        Value::String(text) => parse_number(text),
        _ => Err(not_a_number(&quote_value(value))),
    }
}

/// The digits as written, with a minus sign and a point but no currency or separators.
fn plain_digits(text: &str) -> Result<String, String> {
    let (outer_sign, rest) = split_sign(text.trim());
    let (currency, rest) = split_currency(rest);
    let (sign, digits) = if outer_sign.is_some() { (outer_sign, rest) } else { split_sign(rest) };

    let is_numeral = |letter: char| letter.is_ascii_digit() || letter == ',' || letter == '.';
    if !digits.chars().all(is_numeral) || !digits.ends_with(|last: char| last.is_ascii_digit()) {
        return Err(not_a_number(&quote(text)));
    }
    let (whole, fraction) = digits.split_at(digits.find('.').unwrap_or(digits.len()));
    let has_stray_mark = fraction.chars().skip(1).any(|letter| !letter.is_ascii_digit());
    // In most of the euro area, €1.000 is a thousand.
    let may_be_thousands = currency == "€" && fraction.len() == 4 && is_leading_group(whole);
    if has_stray_mark || may_be_thousands || !is_grouped_in_thousands(whole) {
        return Err(format!(
            "{} is ambiguous, as commas and points mean different things in different countries. \
             Write it with no thousands separator and a point before any decimals, like 1234.5.",
            quote(text)
        ));
    }
    let minus = if sign.is_some_and(|sign| sign != '+') { "-" } else { "" };
    let whole = if whole.is_empty() { "0".into() } else { whole.replace(',', "") };
    Ok(format!("{minus}{whole}{fraction}"))
}

fn split_sign(text: &str) -> (Option<char>, &str) {
    match text.strip_prefix(['-', '−', '+']) {
        Some(rest) => (text.chars().next(), rest.trim_start()),
        None => (None, text),
    }
}

fn split_currency(text: &str) -> (&str, &str) {
    let without = |sign| Some((sign, text.strip_prefix(sign).or_else(|| text.strip_suffix(sign))?.trim()));
    CURRENCY_SIGNS.into_iter().find_map(without).unwrap_or(("", text))
}

fn is_grouped_in_thousands(whole: &str) -> bool {
    whole
        .split_once(',')
        .is_none_or(|(first, rest)| is_leading_group(first) && rest.split(',').all(|group| group.len() == 3))
}

fn is_leading_group(digits: &str) -> bool {
    (1..=3).contains(&digits.len()) && !digits.starts_with('0')
}

fn not_a_number(quoted: &str) -> String {
    format!("{quoted} is not a number. Write it like 60 or 1234.5.")
}
