//! What a scalar without quotes means in YAML 1.1.

use serde_json::{Number, Value};

use crate::time;

/// `None` if it is the text that it looks like.
pub(super) fn typed(text: &str) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Some(true.into()),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Some(false.into()),
        _ if !starts_like_a_number(text) => None,
        _ if text.as_bytes().get("YYYY-MM-DD".len()) == Some(&b' ') && time::parse(text).is_some() => {
            Some(text.replacen(' ', "T", 1).into())
        }
        _ => number(&text.replace('_', "")),
    }
}

/// Whether some reader could take it for anything but text: a number in any base, a time, or a word such as `no`.
pub(super) fn is_ambiguous(text: &str) -> bool {
    let is_a_word =
        ["y", "n", "=", "<<", ".inf", "+.inf", "-.inf", ".nan"].iter().any(|it| text.eq_ignore_ascii_case(it));
    let is_numeric = |letter: char| letter.is_ascii_hexdigit() || "+-._: xoTtZ\t".contains(letter);
    is_a_word || typed(text).is_some() || (starts_like_a_number(text) && text.chars().all(is_numeric))
}

fn starts_like_a_number(text: &str) -> bool {
    text.trim_start_matches(['+', '-', '.']).starts_with(|letter: char| letter.is_ascii_digit())
}

fn number(text: &str) -> Option<Value> {
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    if digits.contains('.') {
        let has_a_signed_exponent = digits.split_once(['e', 'E']).is_none_or(|(_, it)| it.starts_with(['+', '-']));
        return Number::from_f64(text.parse().ok().filter(|_| has_a_signed_exponent)?).map(Value::Number);
    }
    let (digits, base) = match digits.as_bytes() {
        [b'0', b'x', ..] => (&digits[2..], 16),
        [b'0', b'b', ..] => (&digits[2..], 2),
        [b'0', _, ..] => (digits, 8),
        _ => (digits, 10),
    };
    let size = u64::from_str_radix(digits, base).ok().filter(|_| !digits.starts_with('+'))?;
    if text.starts_with('-') { 0_i64.checked_sub_unsigned(size).map(Value::from) } else { Some(size.into()) }
}
