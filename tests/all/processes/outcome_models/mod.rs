//! Outcome models, and the pieces that the tests build them from.

mod language_model;
mod later_form;
mod old_form;

use serde_json::{Value, json};

use crate::support::Project;

/// A project with the model `shop`.
fn shop(model: &Value) -> Project {
    let project = Project::new();
    project.write("skills/shop/shop.json", format!("{model:#}"));
    project
        .write("data/customers.json", r#"[{"id": "c1", "loyaltyTier": "Gold"}, {"id": "c2", "loyaltyTier": "none"}]"#);
    project
}

/// Its id is its name after `id-`.
fn fact(name: &str, value_type: &str) -> Value {
    json!({ "id": format!("id-{name}"), "name": name, "valueType": value_type })
}

fn calculated(name: &str, formula: &str) -> Value {
    json!({ "id": format!("id-{name}"), "name": name, "calculatedValue": formula })
}

fn outcome(name: &str, facts: &[Value]) -> Value {
    json!({ "name": name, "facts": facts })
}

fn rule(fact: &str, operator: &str, value: &str) -> Value {
    json!({ "factId": format!("id-{fact}"), "operator": operator, "value": value })
}

fn scenario(given: &[&str], rules: &[Value], then: &[Value]) -> Value {
    let given: Vec<_> = given.iter().map(|event| json!({ "name": event })).collect();
    json!({ "given": given, "whenBusinessRules": rules, "then": then })
}

/// The slice `ask`, which anyone starts a run with, and which publishes `asked` with these facts.
fn ask(facts: &[Value]) -> Value {
    json!({ "name": "ask", "interface": { "facts": facts }, "command": {}, "outcomes": [outcome("Asked", facts)] })
}
