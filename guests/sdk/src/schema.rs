//! Derives input schemas and narrows them to what MCP clients accept, since one bad schema can fail a whole session.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};
use serde_json::{Map, Value};

type Object = Map<String, Value>;

const COMBINATORS: [&str; 3] = ["anyOf", "oneOf", "allOf"];

pub fn of<T: JsonSchema>() -> Value {
    let mut settings = SchemaSettings::draft2020_12();
    settings.inline_subschemas = true;
    clean_root(T::json_schema(&mut settings.into_generator()))
}

fn clean_root(schema: Schema) -> Value {
    let mut schema = schema.to_value();
    clean(&mut schema);
    let mut root = Object::new();
    root.insert("type".into(), "object".into());
    let mut properties = Object::new();
    take_properties(&mut schema, &mut properties);
    root.insert("properties".into(), properties.into());
    for key in ["required", "additionalProperties"] {
        if let Some(value) = schema.get_mut(key) {
            root.insert(key.into(), value.take());
        }
    }
    root.into()
}

/// Either/or inputs become optional properties. Deserialising still enforces the choice.
fn take_properties(schema: &mut Value, all: &mut Object) {
    for (name, property) in schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten() {
        match all.get_mut(name) {
            Some(known) if known == property => {}
            Some(known) => *known = any_of(vec![known.take(), property.take()]),
            None => drop(all.insert(name.clone(), property.take())),
        }
    }
    for key in COMBINATORS {
        for branch in schema.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten() {
            take_properties(branch, all);
        }
    }
}

fn clean(schema: &mut Value) {
    if *schema == true {
        *schema = Object::new().into();
    }
    let Some(schema) = schema.as_object_mut() else { return };
    // Only a recursive type still has a reference here. From that depth on, any value is listed as acceptable.
    schema.retain(|key, value| !(key.starts_with('$') || key == "default" && value.is_null()));
    for (key, value) in schema.iter_mut() {
        match (key.as_str(), value) {
            ("properties" | "patternProperties", Value::Object(children)) => children.values_mut().for_each(clean),
            ("anyOf" | "oneOf" | "allOf" | "prefixItems", Value::Array(children)) => {
                children.iter_mut().for_each(clean)
            }
            ("items", child) | ("additionalProperties", child @ Value::Object(_)) => clean(child),
            _ => {}
        }
    }
    drop_null(schema);

    match schema.get("type").and_then(Value::as_str) {
        // Formats such as `uint32` are not JSON Schema's, and strict validators reject them.
        Some("integer" | "number") => drop(schema.shift_remove("format")),
        Some("array") => give_items(schema),
        _ => {}
    }
}

/// An optional value is listed as its own type. Being absent from `required` says the rest.
fn drop_null(schema: &mut Object) {
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(Value::Array(types)) = schema.get_mut("type") {
        types.retain(|name| name != "null");
        if let [only] = types.as_mut_slice() {
            let only = only.take();
            schema.insert("type".into(), only);
        }
    }
    for key in ["anyOf", "oneOf"] {
        let Some(Value::Array(branches)) = schema.get_mut(key) else { continue };
        branches.retain(|branch| branch["type"] != "null");
        if let [Value::Object(only)] = branches.as_mut_slice() {
            let only = std::mem::take(only);
            schema.shift_remove(key);
            for (key, value) in only {
                schema.entry(key).or_insert(value);
            }
        }
    }
}

fn give_items(schema: &mut Object) {
    let items = match schema.shift_remove("prefixItems") {
        Some(Value::Array(positions)) => any_of(positions),
        _ => Object::new().into(),
    };
    schema.entry("items").or_insert(items);
}

fn any_of(mut branches: Vec<Value>) -> Value {
    branches.dedup();
    if let [only] = branches.as_mut_slice() {
        return only.take();
    }
    let mut schema = Object::new();
    schema.insert("anyOf".into(), branches.into());
    schema.into()
}

#[cfg(test)]
#[allow(dead_code, reason = "the types exist only for their schemas")]
mod tests {
    use serde_json::json;

    use super::*;

    #[derive(JsonSchema)]
    struct Place {
        title: String,
    }

    #[test]
    fn optional_and_repeated_types_are_listed_plainly() {
        #[derive(JsonSchema)]
        enum Speed {
            Slow,
            Fast,
        }
        /// Not for agents.
        #[derive(JsonSchema)]
        struct Trip {
            /// Where it starts.
            from: Place,
            stops: Option<Vec<Place>>,
            seats: Option<u32>,
            speed: Option<Speed>,
        }
        let place = json!({ "type": "object", "properties": { "title": { "type": "string" } }, "required": ["title"] });
        let mut from = place.clone();
        from["description"] = "Where it starts.".into();
        let properties = json!({
            "from": from,
            "stops": { "type": "array", "items": place },
            "seats": { "type": "integer", "minimum": 0 },
            "speed": { "type": "string", "enum": ["Slow", "Fast"] },
        });
        assert_eq!(of::<Trip>(), json!({ "type": "object", "properties": properties, "required": ["from"] }));
    }

    #[test]
    fn every_array_has_items() {
        #[derive(JsonSchema)]
        struct Lists {
            pair: (String, bool),
            anything: Vec<Value>,
        }
        let properties = &of::<Lists>()["properties"];
        assert_eq!(properties["pair"]["items"], json!({ "anyOf": [{ "type": "string" }, { "type": "boolean" }] }));
        assert_eq!(properties["anything"]["items"], json!({}));
    }

    #[test]
    fn either_or_inputs_leave_no_combinator_at_the_root() {
        #[derive(JsonSchema)]
        #[serde(untagged)]
        enum Target {
            Named { name: String },
            Flagged { all: bool },
        }
        let properties = json!({ "name": { "type": "string" }, "all": { "type": "boolean" } });
        assert_eq!(of::<Target>(), json!({ "type": "object", "properties": properties }));
    }

    #[test]
    fn recursive_types_leave_no_reference_or_null() {
        #[derive(JsonSchema)]
        struct Tree {
            children: Vec<Tree>,
            parent: Option<Box<Tree>>,
        }
        let listed = of::<Tree>().to_string();
        assert!(listed.contains("children") && !listed.contains('$') && !listed.contains("null"), "{listed}");
    }
}
