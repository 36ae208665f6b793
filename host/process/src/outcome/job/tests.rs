use serde_json::{Value, json};

use super::MappedJob;
use crate::Action;
use crate::outcome::fixtures::*;

fn job(written: Value) -> MappedJob {
    match second(with(automation(), json!({ "command": { "jobLink": written } }))).jobs.remove(0).action {
        Action::Mapped(job) => job,
        other => panic!("{other:?}"),
    }
}

#[test]
fn mappings_overlay_static_parameters() {
    let job = job(json!({
        "job": { "toolId": "send", "staticParams": {
            "to": "nobody", "limit": 3, "kept": "yes", "body": { "lines": ["Hi {{customer.name}}", "{{amount}}"] },
        } },
        "inputMappings": { "to": "@customer.name", "sum": "f-amount", "missing": "f-price", "kept": "" },
    }));
    let arguments = job.arguments(&facts(json!({ "customer": { "name": "{{amount}}" }, "amount": 5 })));
    let body = json!({ "lines": ["Hi {{amount}}", 5] });
    assert_eq!(
        arguments,
        json!({ "to": "{{amount}}", "limit": 3, "kept": "yes", "body": body, "sum": 5, "missing": "" })
    );
}

#[test]
fn returns_is_supplied_where_a_tool_wants_it() {
    for (written, returns) in [
        (json!({ "toolId": "json-read" }), json!("price")),
        (json!({ "toolId": "json-read", "staticParams": { "returns": "" } }), json!("price")),
        (json!({ "toolId": "json-read", "staticParams": { "returns": "row" } }), json!("row")),
        (
            json!({ "toolId": "x", "dynamicParams": ["returns"], "returnedFact": { "id": "f-customer" } }),
            json!("customer"),
        ),
        (json!({ "toolId": "x" }), json!(null)),
    ] {
        assert_eq!(job(written.clone()).arguments(&facts(json!({})))["returns"], returns, "{written}");
    }
}

#[test]
fn the_returned_fact_takes_the_part_that_is_meant_for_it() {
    for (tool, result, price) in [
        ("json-read", json!({ "find": "a", "id": "a", "price": { "id": "a" } }), json!({ "id": "a" })),
        ("json-read", json!({ "find": "a", "price": null }), json!(null)),
        ("json-read", json!({ "find": "a" }), json!(null)),
        ("find-json-record", json!({ "record": { "price": 1 } }), json!({ "price": 1 })),
        ("find-json-record", json!({ "found": false }), json!(null)),
        ("quote", json!({ "price": 2, "ok": true }), json!(2)),
        ("quote", json!({ "data": { "Price": 3 } }), json!(3)),
        ("quote", json!({ "rows": [{ "price": 4 }] }), json!({ "rows": [{ "price": 4 }] })),
        ("quote", json!("5"), json!("5")),
    ] {
        assert_eq!(job(json!({ "toolId": tool })).facts_from(&result), facts(json!({ "price": price })), "{result}");
    }
    let named = job(json!({ "toolId": "json-read", "staticParams": { "returns": "row" } }));
    assert_eq!(named.facts_from(&json!({ "price": 1, "row": { "price": 1 } }))["price"], json!({ "price": 1 }));
}

#[test]
fn output_mappings_copy_fields_in_both_forms() {
    let job = job(json!({ "job": { "toolId": "find-json-record" }, "outputMappings": {
        "record.cost.net": "f-price",
        "quantity": "@amount",
        "owner": { "factId": "f-customer", "factName": "renamed", "fieldName": "name" },
        "city": { "factName": "customer", "fieldName": "city" },
    } }));
    let found = json!({ "record": { "cost": { "net": 9 }, "quantity": 2, "owner": "Ada", "city": "Oslo" } });
    let customer = json!({ "name": "Ada", "city": "Oslo" });
    assert_eq!(job.facts_from(&found), facts(json!({ "price": 9, "amount": 2, "customer": customer })));
    let nothing = facts(json!({ "price": null, "amount": null, "customer": null }));
    assert_eq!(job.facts_from(&json!({ "record": null })), nothing);
}
