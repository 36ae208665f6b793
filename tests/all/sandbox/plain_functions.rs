//! A component that exports none of our interfaces.

use serde_json::{Value, json};

use super::assembled::{echoing_a_map, returning, returning_nested_tuples, with_custom_section};
use super::{listed, with_foreign};
use crate::support::{Project, assert_says};

fn shapes(function: &str) -> String {
    format!("local_demo_shapes_1_0_0_{function}")
}

fn with_component(wasm: Vec<u8>) -> Project {
    let project = Project::new();
    project.write("connectors/plain.wasm", wasm);
    project
}

#[test]
fn functions_have_wassettes_names() {
    let project = with_component(returning(1, &["fetch", "local:time-server/time#get-current-time", "a:b/c@1.0.0#F"]));
    let client = project.serve(&[]);
    for name in ["fetch", "local_time-server_time_get-current-time", "a_b_c_1_0_0_f"] {
        listed(&client, name);
        assert_eq!(client.call(name, json!({ "extra": true })).ok(), 1);
    }
}

#[test]
fn a_name_too_long_for_clients_can_still_be_called_in_full() {
    let (project, name) = (with_foreign(""), "a-function-whose-name-is-much-too-long-for-any-client");
    let client = project.serve(&[]);
    assert!(!client.tool_names().contains(&name.to_owned()));
    assert_eq!(client.call(name, json!({})).ok(), true);
}

#[test]
fn two_functions_that_come_to_one_name_are_reported_and_the_rest_serve() {
    let project = with_component(returning(1, &["a:b/c#f", "a:b/c@1.0.0-x.y#f", "a:b/c@1.0.0-x+y#f"]));
    let output = project.run(&["call", "a_b_c_f"]).success();
    assert_says(&output.stderr, &["connectors/plain.wasm", "a:b/c@1.0.0-x.y#f and a:b/c@1.0.0-x+y#f"]);
    project.call("a_b_c_1_0_0-x_y_f", json!({})).refused(&["a_b_c_1_0_0-x_y_f"]);
}

#[test]
fn every_kind_of_value_goes_in_and_comes_out() {
    let project = with_foreign("");
    let client = project.write("connectors/map.wasm", echoing_a_map()).serve(&[]);
    let (start, end) = (json!({ "x": 1, "y": -2, "label": "a" }), json!({ "x": 3, "y": 4, "label": null }));
    let largest = json!({
        "a": u8::MAX, "b": u16::MAX, "c": u32::MAX, "d": u64::MAX,
        "e": i8::MIN, "f": i16::MIN, "g": i32::MIN, "h": i64::MIN, "i": 0.1, "j": 1e300,
    });
    let paint = |shape: Value, style: Value| json!({ "shape": shape, "colour": "dark-green", "style": style });
    let (dot, nothing) = (json!({ "tag": "dot", "val": start }), json!({ "tag": "nothing" }));
    let map = json!([{ "key": "a", "value": 1 }, { "key": "ü", "value": 2 }]);
    let cases = [
        ("greet".into(), json!({ "name": "Zoë" }), json!("Hello, Zoë")),
        ("add".into(), json!({ "a": -3, "b": 2.0 }), json!(-1)),
        ("divide".into(), json!({ "a": 1, "b": 4 }), json!(0.25)),
        ("divide".into(), json!({ "a": 0, "b": 0 }), json!("NaN")),
        ("divide".into(), json!({ "a": -1, "b": 0 }), json!("-inf")),
        ("same".into(), json!({ "value": map }), map.clone()),
        (shapes("same"), json!({ "numbers": largest }), largest.clone()),
        (
            shapes("reverse"),
            json!({ "line": { "start": start, "end": { "x": 3, "y": 4 } } }),
            json!({ "start": end, "end": start }),
        ),
        (shapes("pair"), json!({ "p": ["a", 1] }), json!([1, "a"])),
        (
            shapes("paint"),
            paint(dot.clone(), json!(["thin", "unknown", "bold"])),
            json!([dot, "dark-green", ["bold", "thin"]]),
        ),
        (shapes("paint"), paint(nothing.clone(), json!([])), json!([nothing, "dark-green", []])),
        (
            shapes("misc"),
            json!({ "letter": "😀", "bytes": [104, 105], "yes": true }),
            json!(["😀", "hi", "true", null]),
        ),
        (
            shapes("misc"),
            json!({ "letter": "a", "bytes": [255], "yes": false, "names": ["b", "c"] }),
            json!(["a", null, "false", "b+c"]),
        ),
        (shapes("flip"), json!({ "value": { "err": "no" } }), json!({ "ok": "no" })),
    ];
    for (tool, arguments, expected) in cases {
        let result = client.request("tools/call", json!({ "name": tool, "arguments": arguments }));
        let text = expected.as_str().map_or_else(|| expected.to_string(), str::to_owned);
        assert_eq!(result["content"], json!([{ "type": "text", "text": text }]), "{tool}");
        assert_eq!(result["structuredContent"], json!({ "result": expected }), "{tool}");
        assert_ne!(result["isError"], true);
    }
}

#[test]
fn a_returned_err_is_an_error_that_keeps_its_structure() {
    let call = json!({ "name": shapes("flip"), "arguments": { "value": { "ok": 7 } } });
    let result = with_foreign("").serve(&[]).request("tools/call", call);
    assert_eq!((&result["isError"], &result["structuredContent"]), (&json!(true), &json!({ "result": { "err": 7 } })));
}

#[test]
fn a_value_that_does_not_fit_is_refused_by_its_path() {
    let project = with_foreign("");
    let client = project.serve(&[]);
    let misc = |letter: &str, byte: i32| json!({ "letter": letter, "bytes": [0, byte], "yes": true });
    let paint = |tag: &str, colour: &str| json!({ "shape": { "tag": tag }, "colour": colour, "style": [] });
    let cases: [(String, Value, &[&str]); 10] = [
        ("greet".into(), json!({}), &["\"name\""]),
        ("add".into(), json!({ "a": 1.5, "b": 1 }), &["\"a\"", "whole number"]),
        (shapes("misc"), misc("ab", 0), &["\"letter\"", "one character"]),
        (shapes("misc"), misc("a", 256), &["bytes[1]", "0 to 255"]),
        (shapes("pair"), json!({ "p": ["a"] }), &["\"p\"", "2 items"]),
        (shapes("reverse"), json!({ "line": { "start": { "x": 1 } } }), &["line.start.y"]),
        (shapes("paint"), paint("square", "red"), &["shape.tag", "nothing, dot, circle"]),
        (shapes("paint"), paint("circle", "red"), &["shape.val"]),
        (shapes("paint"), paint("nothing", "blue"), &["\"colour\"", "red, dark-green"]),
        (shapes("flip"), json!({ "value": { "ok": 1, "err": "" } }), &["\"value\"", "either"]),
    ];
    for (tool, arguments, parts) in cases {
        client.call(&tool, arguments).refused(parts);
    }
}

#[test]
fn schemas_follow_the_signature() {
    let project = with_foreign("");
    let client = project.serve(&[]);
    let add = listed(&client, "add");
    assert_eq!(add["inputSchema"]["properties"]["b"], json!({ "type": "integer", "minimum": 0, "maximum": 255 }));
    let text = json!({ "type": "object", "properties": { "result": { "type": "string" } }, "required": ["result"] });
    assert_eq!(listed(&client, "greet")["outputSchema"], text);
    assert_eq!(listed(&client, "fetch")["inputSchema"]["required"], json!(["url"]));
    let style = json!({ "type": "array", "items": { "type": "string", "enum": ["bold", "thin"] } });
    assert_eq!(listed(&client, &shapes("paint"))["inputSchema"]["properties"]["style"], style);

    assert_eq!(listed(&client, "nothing").get("outputSchema"), None);
    let result = client.request("tools/call", json!({ "name": "nothing" }));
    assert!(result.get("structuredContent").is_none() && result["isError"] != true, "{result}");
    assert!(!client.tool_names().iter().any(|name| name.ends_with("counter_next")), "it takes a resource");
}

#[test]
fn deeply_nested_tuples_do_not_make_a_vast_schema() {
    let project = with_component(returning_nested_tuples(12));
    let client = project.serve(&[]);
    assert!(listed(&client, "nested").to_string().len() < 5_000);
    assert_eq!(client.call("nested", json!({})).ok(), (0..12).fold(json!(7), |inner, _| json!([inner])));
}

#[test]
fn descriptions_come_from_the_package_docs_section() {
    let docs = json!({
        "worlds": { "plain": { "func_exports": { "top": { "docs": "At the top." } } } },
        "interfaces": { "c": { "funcs": { "inner": { "docs": "In an interface.\n" } } } },
    });
    let wasm = with_custom_section(&returning(1, &["top", "bare", "a:b/c@1.0.0#inner"]), "package-docs", b"\x01{");
    let project = with_component(with_custom_section(&wasm, "package-docs", format!("\x01{docs}").as_bytes()));
    let client = project.serve(&[]);
    for (tool, text) in [("top", "At the top."), ("a_b_c_1_0_0_inner", "In an interface."), ("bare", "Calls bare.")] {
        assert_eq!(listed(&client, tool)["description"], text);
    }
}
