//! Finding the model, telling its form, and matching prompts to slices.

use serde_json::json;

use crate::outcome::find_model;
use crate::outcome::fixtures::*;
use crate::{Dialect, Severity};

#[test]
fn the_model_is_found_by_name_or_by_its_slices() {
    let slices = r#"{"slices": []}"#;
    for (files, expected) in [
        (vec![file("a.json", slices), file("SHOP.JSON", "{")], Some("SHOP.JSON")),
        (vec![file("a.json", r#"{"x": "slices"}"#), file("b.json", slices)], Some("b.json")),
        (vec![file("b.json", r#"{"slices": ["#)], Some("b.json")),
        (vec![file("a/shop.json", slices)], None),
        (vec![file("a/SKILL.md", ""), file("b.json", slices)], None),
        (vec![file("a/SKILL.md", ""), file("shop.json", "{}")], None),
        (vec![file("a/SKILL.md", ""), file("shop.json", slices)], Some("shop.json")),
    ] {
        assert_eq!(find_model("shop", &files).map(|file| file.path.as_str()), expected, "{files:?}");
    }
}

#[test]
fn marks_of_later_releases_settle_the_form() {
    let rule = json!({ "factId": "f-amount", "operator": "equals", "compareToFactField": "x" });
    for (changes, is_later) in [
        (json!({}), false),
        (json!({ "automation": { "job": { "toolId": "x" }, "mode": "", "outputFacts": [], "jobLink": null } }), false),
        (json!({ "facts": [{ "name": "x", "options": [], "defaultIsFormula": false }], "outcomeLinks": [] }), false),
        (
            json!({ "command": { "jobLink": { "job": { "toolId": "x" }, "outputMappings": { "a": "f-price" } } } }),
            false,
        ),
        (json!({ "command": { "job": { "toolId": "x", "outputMappings": { "a": { "factId": "f-price" } } } } }), true),
        (json!({ "command": { "job": { "toolId": "find-json-record" } } }), true),
        (json!({ "automation": { "mode": "passthrough" } }), true),
        (json!({ "automation": { "jobLink": { "job": { "toolId": "x" } } } }), true),
        (json!({ "facts": [{ "name": "x", "options": ["a"] }] }), true),
        (json!({ "facts": [{ "name": "x", "defaultIsFormula": true }] }), true),
        (json!({ "facts": [{ "name": "x", "calculatedValue": "TODAY()" }] }), true),
        (json!({ "externalOutcomes": [{ "name": "paid" }] }), true),
        (json!({ "scenarios": [{ "whenBusinessRules": [rule] }] }), true),
    ] {
        let process = process(&json!({ "slices": [entry(), with(automation(), changes.clone())] }), &[]);
        assert_eq!(process.dialect == Dialect::LaterOutcomeModel, is_later, "{changes}");
    }
}

#[test]
fn prompt_names_and_the_top_level_key_settle_the_form() {
    for (matching, markdown, dialect) in [
        ("", "---\nname: order\n---", Dialect::LaterOutcomeModel),
        ("", "---\nname: slice-1-order\n---", Dialect::OutcomeModel),
        ("", "No frontmatter", Dialect::OutcomeModel),
        ("every", "---\nname: order\n---", Dialect::OutcomeModel),
        ("First", "---\nname: slice-1-order\n---", Dialect::LaterOutcomeModel),
    ] {
        let model = json!({ "scenarioMatching": matching, "slices": [entry()] });
        assert_eq!(process(&model, &[file("order/order.md", markdown)]).dialect, dialect, "{matching} {markdown}");
    }
}

#[test]
fn prompts_are_matched_by_folder_then_name_then_number() {
    let view = |name, index| json!({ "name": name, "index": index, "interface": {} });
    let model = json!({ "slices": [with(entry(), json!({ "id": "s1" })), view("late", 2), view("early", 1)] });
    let prompts = [
        file("README.md", "Not a prompt"),
        file("gone/gone.md", "---\nname: slice-7-gone\n---\nStale"),
        file("order/order.md", "---\nname: slice-3-x\nskill_id: buy\ndescription: |\n  Buys.\n---\nBy folder"),
        file("x/x.md", "---\nname: slice-3-renamed\n---\nBy number"),
        file("y/y.md", "---\nname: slice-3-early\n---\nBy name"),
    ];
    let loaded = load(&model, &prompts);
    let warned: Vec<_> = loaded.problems.iter().map(|problem| (problem.file.as_str(), problem.severity)).collect();
    assert_eq!(warned, [("gone/gone.md", Severity::Warning), ("x/x.md", Severity::Warning)]);
    let slices = loaded.process.unwrap().slices;
    let served: Vec<_> = slices.iter().map(|slice| (slice.tool_name.as_str(), slice.prompt.as_str())).collect();
    assert_eq!(
        served,
        [("buy", "By folder"), ("shop--slice-3-renamed", "By number"), ("shop--slice-3-early", "By name")]
    );
    assert_eq!(slices[0].aliases, ["slice-3-x", "slice-1-order", "s1", "buy"]);
    assert_eq!(slices[0].description, "Buys.");
}

#[test]
fn a_slice_without_a_prompt_is_given_one() {
    let order = with(entry(), json!({ "interface": { "description": "Take an order." } }));
    let slice = process(&json!({ "slices": [order] }), &[]).slices.remove(0);
    assert_eq!(slice.tool_name, "shop--slice-1-order");
    assert!(slice.prompt.contains("Take an order.") && slice.prompt.ends_with("- `customer`\n- `amount`"));
}

#[test]
fn triggers_are_read_from_any_frontmatter() {
    let model = json!({ "slices": [entry(), with(automation(), json!({ "scenarios": null }))] });
    for trigger in ["\"a-b | c\"", "'a-b | c'", "A B|c", "[a-b, 'c']", "\n  - a-b\n  - \"c\"", "\n- a-b\n- c"] {
        for description in ["Fine", "Not: valid: \"YAML"] {
            let text =
                format!("---\nname: slice-2-price\ndescription: {description}\ntriggers_on_event: {trigger}\n---");
            let slice = process(&model, &[file("price/price.md", &text)]).slices.remove(1);
            assert_eq!(slice.triggers[0].events, [["a-b", "c"]], "{text}");
            assert_eq!(slice.description, description);
        }
    }
}
