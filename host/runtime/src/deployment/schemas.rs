//! Input schemas in the form that every client accepts, since one that it rejects can fail a whole session.
//!
//! That is an object at the root, no references, one type at a time, and `items` on every array. A schema only
//! ever gets looser here, and the tool still has the last word on its arguments.

use serde_json::{Map, Value, json};

const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];
const DROPPED: [&str; 5] = ["$ref", "$defs", "definitions", "$schema", "$id"];
const HOLD_ONE: [&str; 4] = ["items", "additionalProperties", "additionalItems", "propertyNames"];
/// These would forbid more if what they hold, or what stands beside them, allowed more.
const NOT_LOOSENED: [&str; 8] =
    ["not", "if", "then", "else", "contains", "dependencies", "unevaluatedProperties", "unevaluatedItems"];
const HOLD_BY_NAME: [&str; 3] = ["properties", "patternProperties", "dependentSchemas"];
/// References can make a small schema stand for a vast one.
const MAX_REFERENCES: usize = 500;
const DEEPEST_REFERENCE: usize = 12;
/// How many times its own size the references of a schema may add to it.
const MAX_GROWTH: usize = 32;

type Schema = Map<String, Value>;

struct Rewriter<'a> {
    root: &'a Value,
    /// The references that are being written out.
    within: Vec<&'a str>,
    references: usize,
    /// How many more bytes may be written out for references.
    room: usize,
    /// How many parts have been left out, or cut down to their type.
    loosened: usize,
}

pub(super) fn portable(schema: &Value) -> Value {
    let room = schema.to_string().len() * MAX_GROWTH;
    let mut root = Rewriter { root: schema, within: vec!["#"], references: 0, room, loosened: 0 }.rewrite(schema, 0);
    merge_alternatives(&mut root);
    root.retain(|key, _| !matches!(key.as_str(), "enum" | "const"));
    root.insert("type".into(), "object".into());
    root.entry("properties").or_insert(json!({}));
    root.into()
}

impl<'a> Rewriter<'a> {
    fn rewrite(&mut self, schema: &'a Value, depth: usize) -> Schema {
        let mut plain = schema["$ref"].as_str().map(|reference| self.resolve(reference, depth)).unwrap_or_default();
        for (key, value) in schema.as_object().into_iter().flatten().filter(|(key, _)| !DROPPED.contains(&key.as_str()))
        {
            if NOT_LOOSENED.contains(&key.as_str()) {
                self.loosened += 1;
                continue;
            }
            let loosened = self.loosened;
            let mut inner = |schema: &'a Value| Value::from(self.rewrite(schema, depth + 1));
            let value = match (key.as_str(), value) {
                ("additionalProperties", Value::Bool(_)) => value.clone(),
                // The older way to write a tuple.
                ("items", Value::Array(items)) => json!({ "anyOf": items.iter().map(&mut inner).collect::<Value>() }),
                (key, Value::Array(all)) if key == "prefixItems" || COMBINATORS.contains(&key) => {
                    all.iter().map(&mut inner).collect()
                }
                (key, Value::Object(named)) if HOLD_BY_NAME.contains(&key) => {
                    named.iter().map(|(name, schema)| (name.clone(), inner(schema))).collect()
                }
                (key, _) if HOLD_ONE.contains(&key) => inner(value),
                _ => value.clone(),
            };
            // Alternatives that have been loosened may overlap.
            let key = if key == "oneOf" && self.loosened > loosened { "anyOf" } else { key };
            plain.insert(key.to_owned(), value);
        }
        one_type_at_a_time(plain)
    }

    /// One that leads nowhere or back into itself says no more than its type.
    fn resolve(&mut self, reference: &'a str, depth: usize) -> Schema {
        let Some(target) = reference.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer)) else {
            self.loosened += 1;
            return Schema::new();
        };
        self.references += 1;
        let is_cut = self.within.contains(&reference) || self.references > MAX_REFERENCES || depth > DEEPEST_REFERENCE;
        if is_cut || !self.make_room_for(target) {
            self.loosened += 1;
            let kind = target["type"].as_str().filter(|kind| kind.len() <= "boolean".len());
            return kind.map(|kind| ("type".to_owned(), kind.into())).into_iter().collect();
        }
        self.within.push(reference);
        let schema = self.rewrite(target, depth + 1);
        self.within.pop();
        schema
    }

    fn make_room_for(&mut self, target: &Value) -> bool {
        if self.room > 0 {
            self.room = self.room.saturating_sub(target.to_string().len());
        }
        self.room > 0
    }
}

fn one_type_at_a_time(mut schema: Schema) -> Schema {
    if let Some(Value::Array(kinds)) = schema.get("type").cloned() {
        let mut outer: Schema =
            ["description", "default"].iter().filter_map(|key| schema.shift_remove_entry(*key)).collect();
        let of_kind = |kind: Value| {
            let mut alone = if kind == "null" { Schema::new() } else { schema.clone() };
            alone.insert("type".into(), kind.as_str().unwrap_or("string").into());
            Value::from(one_type_at_a_time(alone))
        };
        let mut distinct: Vec<Value> = Vec::new();
        kinds.into_iter().for_each(|kind| distinct.extend((!distinct.contains(&kind)).then_some(kind)));
        // Each copy holds all that is inside it, so there is one at most.
        let is_compound = |kind: &&Value| **kind == "object" || **kind == "array";
        if distinct.iter().filter(|kind| **kind != "null").count() > 1 && distinct.iter().any(|it| is_compound(&it)) {
            let bare = |kind: Value| Value::from(one_type_at_a_time(Schema::from_iter([("type".to_owned(), kind)])));
            outer.insert("anyOf".into(), distinct.into_iter().filter(Value::is_string).map(bare).collect());
        } else {
            outer.insert("anyOf".into(), distinct.into_iter().take(7).map(of_kind).collect());
        }
        return outer;
    }
    if schema.get("type").is_some_and(|kind| kind == "array") {
        schema.entry("items").or_insert(json!({}));
    }
    schema
}

/// Gives the root the properties of all its alternatives, and requires only what all of them do.
fn merge_alternatives(root: &mut Schema) {
    for combinator in COMBINATORS {
        let Some(Value::Array(parts)) = root.shift_remove(combinator) else { continue };
        root.shift_remove("additionalProperties");
        let mut required: Vec<Vec<Value>> = Vec::new();
        for part in parts {
            let Value::Object(mut part) = part else { continue };
            merge_alternatives(&mut part);
            required.push(part.get("required").and_then(Value::as_array).cloned().unwrap_or_default());
            let properties = root.entry("properties").or_insert(json!({})).as_object_mut();
            let (Some(properties), Some(Value::Object(more))) = (properties, part.shift_remove("properties")) else {
                continue;
            };
            for (name, schema) in more {
                let known = properties.entry(name).or_insert(schema.clone());
                match known.get_mut("anyOf").and_then(Value::as_array_mut) {
                    _ if combinator == "allOf" => {}
                    Some(options) if schema.get("anyOf").is_none() && !options.contains(&schema) => {
                        options.push(schema)
                    }
                    _ => *known = if *known == schema { schema } else { json!({ "anyOf": [known, schema] }) },
                }
            }
        }
        let is_needed = |name: &&Value| combinator == "allOf" || required.iter().all(|names| names.contains(name));
        if let Some(own) = root.entry("required").or_insert(json!([])).as_array_mut() {
            required
                .iter()
                .flatten()
                .filter(is_needed)
                .for_each(|it| own.extend((!own.contains(it)).then(|| it.clone())));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_are_written_out_and_a_loop_ends() {
        let place = json!({ "type": "object", "properties": { "near": { "$ref": "#/$defs/place" } } });
        let schema = json!({ "$defs": { "place": place }, "properties": { "to": { "$ref": "#/$defs/place" } } });
        let expected = json!({ "type": "object", "properties": { "near": { "type": "object" } } });
        assert_eq!(portable(&schema), json!({ "type": "object", "properties": { "to": expected } }));
    }

    #[test]
    fn either_or_inputs_become_one_object() {
        let by = |name: &str| json!({ "properties": { name: { "type": "string" }, "n": {} }, "required": [name, "n"] });
        let properties = json!({ "id": { "type": "string" }, "n": {}, "url": { "type": "string" } });
        let expected = json!({ "type": "object", "properties": properties, "required": ["n"] });
        assert_eq!(portable(&json!({ "oneOf": [by("id"), by("url")] })), expected);
    }

    #[test]
    fn a_property_may_be_named_like_a_keyword() {
        let schema = json!({ "type": "object", "properties": { "definitions": { "type": "string" }, "not": {} } });
        assert_eq!(portable(&schema), schema);
    }

    #[test]
    fn what_is_cut_short_forbids_no_more_than_before() {
        let part = json!({ "oneOf": [{ "$ref": "#" }, { "type": "object" }], "not": { "$ref": "#" } });
        let plain = portable(&json!({ "type": "object", "properties": { "part": part } }));
        assert_eq!(plain["properties"]["part"], json!({ "anyOf": [{ "type": "object" }, { "type": "object" }] }));
    }

    #[test]
    fn references_to_a_large_definition_do_not_make_a_vast_schema() {
        let properties: Schema = (0..400).map(|it| (it.to_string(), json!({ "$ref": "#/$defs/large" }))).collect();
        let schema = json!({ "$defs": { "large": { "description": "x".repeat(100_000) } }, "properties": properties });
        assert!(portable(&schema).to_string().len() < schema.to_string().len() * (MAX_GROWTH + 1));
    }

    fn random_schema(random: &mut fastrand::Rng, depth: u32) -> Value {
        let inner = |random: &mut fastrand::Rng| random_schema(random, depth + 1);
        match random.u8(..if depth < 4 { 10 } else { 5 }) {
            0 => json!(true),
            1 => json!({ "type": "array" }),
            2 => json!({ "type": ["array", "string", "null"] }),
            3 => json!({ "$ref": random.choice(["#", "#/$defs/a", "#/$defs/b", "#/nowhere"]) }),
            4 => json!({ "type": ["integer", "null"] }),
            5 => json!({ "type": "array", "items": [inner(random), inner(random)] }),
            6 => json!({ "type": ["array", "null"], "items": inner(random) }),
            7 => json!({ *random.choice(&COMBINATORS).unwrap(): [inner(random), inner(random)] }),
            _ => json!({ "type": "object", "properties": { "p": inner(random), "q": inner(random) } }),
        }
    }

    fn assert_plain(schema: &Value) {
        assert!(
            schema.get("$ref").is_none() && schema.get("$defs").is_none() && !schema["type"].is_array(),
            "{schema}"
        );
        assert!(schema["type"] != "array" || schema["items"].is_object(), "{schema}");
        schema.as_array().into_iter().flatten().for_each(assert_plain);
        schema.as_object().into_iter().flatten().for_each(|(_, inner)| assert_plain(inner));
    }

    #[test]
    fn any_schema_comes_out_plain() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let [a, b, one, other] = [(); 4].map(|()| random_schema(&mut random, 1));
            let plain = portable(&json!({ "$defs": { "a": a, "b": b }, "properties": { "p": one }, "anyOf": [other] }));
            assert!(plain["type"] == "object" && COMBINATORS.iter().all(|key| plain.get(key).is_none()), "{plain}");
            assert_plain(&plain);
        }
    }
}
