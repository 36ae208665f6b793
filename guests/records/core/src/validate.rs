//! JSON Schema 2020-12, without formats, remote references or the `unevaluated` keywords.
//!
//! The crates that do all of it would double the component, which is compiled at its first use.

use std::cell::Cell;

use regex_lite::Regex;
use serde_json::{Map, Value};

/// How many references may be followed inside one another.
const MAX_REFERENCES: usize = 32;
/// And how many in all, since two references to the same place double the work at each level.
const MAX_FOLLOWED: usize = 50_000;

/// Each is `field: reason`.
pub(crate) fn faults(schema: &Value, value: &Value) -> Vec<String> {
    let mut check = Check { root: schema, references: 0, followed: &Cell::new(0), faults: Vec::new() };
    check.value(schema, value, "");
    if check.followed.get() > MAX_FOLLOWED {
        return vec![format!("spec: checking it follows over {MAX_FOLLOWED} $refs. Look for a circle in the schema")];
    }
    check.faults
}

struct Check<'a> {
    root: &'a Value,
    references: usize,
    followed: &'a Cell<usize>,
    faults: Vec<String>,
}

impl Check<'_> {
    fn value(&mut self, schema: &Value, value: &Value, path: &str) {
        if *schema == false {
            self.fail(path, "is not allowed".into());
        }
        for (keyword, rule) in schema.as_object().into_iter().flatten() {
            if let Some(reason) = self.reason(keyword, rule, value) {
                self.fail(path, reason);
            }
            match (keyword.as_str(), value) {
                ("allOf", _) => each(rule).for_each(|inner| self.value(inner, value, path)),
                ("if", _) => self.value(&schema[if self.holds(rule, value) { "then" } else { "else" }], value, path),
                ("$ref", _) => self.reference(rule.as_str().unwrap_or_default(), value, path),
                (_, Value::Object(fields)) => self.object((keyword, rule), schema, fields, path),
                ("prefixItems", Value::Array(items)) => {
                    let pairs = each(rule).zip(items).enumerate();
                    pairs.for_each(|(index, (rule, item))| self.value(rule, item, &inside(path, index)));
                }
                ("items", Value::Array(items)) => {
                    let items = items.iter().enumerate().skip(each(&schema["prefixItems"]).count());
                    items.for_each(|(index, item)| self.value(rule, item, &inside(path, index)));
                }
                _ => {}
            }
        }
    }

    fn object(&mut self, (keyword, rule): (&str, &Value), schema: &Value, fields: &Map<String, Value>, path: &str) {
        let required = match keyword {
            "required" => each(rule).collect(),
            "dependentRequired" => fields.keys().flat_map(|name| each(&rule[name])).collect(),
            _ => Vec::new(),
        };
        for name in required.into_iter().filter_map(Value::as_str).filter(|name| !fields.contains_key(*name)) {
            self.fail(&inside(path, name), "is required".into());
        }
        for (name, value) in fields {
            let patterned = schema["patternProperties"].as_object().into_iter().flatten();
            let mut patterned = patterned.filter(|(pattern, _)| matches(pattern, name) == Some(true)).map(|it| it.1);
            match keyword {
                "properties" => self.value(&rule[name], value, &inside(path, name)),
                "patternProperties" => patterned.for_each(|rule| self.value(rule, value, &inside(path, name))),
                "additionalProperties" if schema["properties"].get(name).is_none() && patterned.next().is_none() => {
                    self.value(rule, value, &inside(path, name));
                }
                "propertyNames" => self.value(rule, &name.as_str().into(), &inside(path, name)),
                "dependentSchemas" if !rule[name].is_null() => self.value(&rule[name], &fields.clone().into(), path),
                _ => {}
            }
        }
    }

    /// Why `value` itself breaks the rule, if it does.
    fn reason(&self, keyword: &str, rule: &Value, value: &Value) -> Option<String> {
        let (bound, number) = (rule.as_f64().unwrap_or_default(), value.as_f64());
        let size = |unit: &str| match (unit, value) {
            ("Length", Value::String(text)) => Some((text.chars().count() as f64, "characters")),
            ("Items", Value::Array(items)) => Some((items.len() as f64, "items")),
            ("Properties", Value::Object(fields)) => Some((fields.len() as f64, "fields")),
            _ => None,
        };
        let fitting = || each(rule).filter(|inner| self.holds(inner, value)).count();
        Some(match keyword {
            "type" if !each(rule).chain([rule]).any(|name| has_type(value, name)) => {
                format!("must be of the type {rule}, not {}", shown(value))
            }
            "enum" if !each(rule).any(|it| is_equal(it, value)) => format!("{} is not one of {rule}", shown(value)),
            "const" if !is_equal(rule, value) => format!("must be {rule}"),
            "pattern" => match matches(rule.as_str()?, value.as_str()?) {
                Some(true) => return None,
                Some(false) => format!("{} does not match {}", shown(value), rule.as_str()?),
                None => format!("the schema's pattern {rule} cannot be used. Write it without look-around or \\p"),
            },
            "minimum" if number? < bound => format!("must be at least {rule}"),
            "maximum" if number? > bound => format!("must be at most {rule}"),
            "exclusiveMinimum" if number? <= bound => format!("must be more than {rule}"),
            "exclusiveMaximum" if number? >= bound => format!("must be less than {rule}"),
            "multipleOf" if (number? / bound - (number? / bound).round()).abs() > 1e-9 => {
                format!("must be a multiple of {rule}")
            }
            "uniqueItems" if *rule == true && has_twins(value.as_array()?) => "has an item twice".into(),
            "contains" if !value.as_array()?.iter().any(|it| self.holds(rule, it)) => format!("needs an item {rule}"),
            "anyOf" if fitting() == 0 => format!("{} fits none of {rule}", shown(value)),
            "oneOf" if fitting() != 1 => format!("{} must fit exactly one of {rule}", shown(value)),
            "not" if self.holds(rule, value) => format!("{} must not fit {rule}", shown(value)),
            _ => match (keyword.get(..3)?, size(keyword.get(3..)?)?) {
                ("min", (size, unit)) if size < bound => format!("needs {rule} or more {unit}"),
                ("max", (size, unit)) if size > bound => format!("has {size} {unit}, and may have {rule}"),
                _ => return None,
            },
        })
    }

    fn reference(&mut self, reference: &str, value: &Value, path: &str) {
        self.followed.update(|count| count + 1);
        if self.followed.get() > MAX_FOLLOWED {
            return;
        }
        let target = reference.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer));
        let Some(target) = target.filter(|_| self.references < MAX_REFERENCES) else {
            return self.fail(path, format!("the schema's $ref \"{reference}\" leads nowhere in it, or in a circle"));
        };
        self.references += 1;
        self.value(target, value, path);
        self.references -= 1;
    }

    fn holds(&self, schema: &Value, value: &Value) -> bool {
        let mut check = Check { faults: Vec::new(), ..*self };
        check.value(schema, value, "");
        check.faults.is_empty()
    }

    fn fail(&mut self, path: &str, reason: String) {
        self.faults.push(format!("{}: {reason}", if path.is_empty() { "spec" } else { path }));
    }
}

fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn inside(path: &str, name: impl std::fmt::Display) -> String {
    if path.is_empty() { name.to_string() } else { format!("{path}.{name}") }
}

fn matches(pattern: &str, text: &str) -> Option<bool> {
    Regex::new(pattern).ok().map(|pattern| pattern.is_match(text))
}

fn has_type(value: &Value, name: &Value) -> bool {
    match name.as_str() {
        Some("string") => value.is_string(),
        Some("object") => value.is_object(),
        Some("array") => value.is_array(),
        Some("boolean") => value.is_boolean(),
        Some("number") => value.is_number(),
        Some("integer") => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        // In YAML, `type: null` is easily written without its quotes.
        _ => value.is_null() && (name.is_null() || name == "null"),
    }
}

fn is_equal(one: &Value, other: &Value) -> bool {
    one == other || (one.is_f64() != other.is_f64() && one.as_f64() == other.as_f64())
}

fn has_twins(items: &[Value]) -> bool {
    items.iter().enumerate().any(|(index, item)| items[..index].contains(item))
}

fn shown(value: &Value) -> String {
    let text = value.to_string();
    if text.len() > 80 { format!("{}…", &text[..text.floor_char_boundary(80)]) } else { text }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::faults;

    #[test]
    fn each_keyword_lets_one_value_pass_and_stops_another() {
        let cases = json!([
            [{ "type": ["string", null] }, null, 1],
            [{ "type": "integer" }, 2.0, 2.5],
            [{ "enum": [1, "a"] }, 1.0, "b"],
            [{ "pattern": "^A-\\d+$" }, "A-1", "A-x"],
            [{ "maxLength": 2 }, "éé", "abc"],
            [{ "minItems": 1, "uniqueItems": true }, [1], [1, 1]],
            [{ "exclusiveMinimum": 0, "multipleOf": 0.1 }, 0.3, 0],
            [{ "prefixItems": [{ "const": 1 }], "items": false }, [1], [1, 2]],
            [{ "patternProperties": { "^x": {} }, "additionalProperties": false }, { "x1": 1 }, { "y": 1 }],
            [{ "dependentRequired": { "a": ["b"] } }, { "b": 1 }, { "a": 1 }],
            [{ "if": { "required": ["a"] }, "then": { "required": ["b"] } }, {}, { "a": 1 }],
            [{ "oneOf": [{ "minimum": 1 }, { "maximum": 5 }] }, 9, 3],
            [{ "not": { "anyOf": [{ "const": 1 }] } }, 2, 1],
            [{ "items": { "$ref": "#" }, "type": "array" }, [[]], [[1]]],
        ]);
        for case in cases.as_array().unwrap() {
            assert_eq!((faults(&case[0], &case[1]).len(), faults(&case[0], &case[2]).len()), (0, 1), "{case}");
        }
    }

    #[test]
    fn a_fault_names_its_field() {
        let schema = json!({ "properties": { "options": { "items": { "required": ["name"] } } } });
        assert_eq!(faults(&schema, &json!({ "options": [{}] })), ["options.0.name: is required"]);
        assert!(faults(&json!({ "$ref": "#" }), &json!(1))[0].contains("circle"));
    }

    #[test]
    fn references_that_double_the_work_at_each_level_are_given_up_on() {
        for keyword in ["allOf", "anyOf"] {
            let found = faults(&json!({ keyword: [{ "$ref": "#" }, { "$ref": "#" }] }), &json!(1));
            assert!(matches!(&found[..], [only] if only.contains("over 50000 $refs")), "{found:?}");
        }
    }
}
