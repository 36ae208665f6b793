use serde_json::{Value, json};

use super::pushed;
use crate::outcome::fixtures::*;
use crate::{Kind, load_folder};

fn skill(name: &str, slice: Value) -> Value {
    json!({ "name": name, "markdown": format!("\u{feff}---\r\nname: slice-9-{name}\r\n---\r\nDo {name}."), "sliceData": slice })
}

#[test]
fn slices_become_a_model_that_loads() {
    let hidden = with(skill("b", with(automation(), json!({ "name": "../price" }))), json!({ "hidden": true }));
    let pushed = pushed("test", &[skill("a", entry()), hidden, skill("notes", Value::Null)]).unwrap();
    assert_eq!(pushed.registered, ["slice-9-a", "slice-9-b", "slice-9-notes"]);
    assert!(pushed.files.iter().all(|file| !file.path.contains("..")));
    let loaded = load_folder("test", &pushed.files);
    assert_eq!(loaded.problems, []);
    let process = loaded.process.unwrap();
    let slices: Vec<_> = process.slices.iter().map(|slice| (slice.prompt.as_str(), slice.kind, slice.hidden)).collect();
    let expected =
        [("Do a.", Kind::Interface, false), ("Do b.", Kind::Automated, true), ("Do notes.", Kind::View, false)];
    assert_eq!(slices, expected);
    assert_eq!(process.slice("slice-9-a").unwrap().name, "order");
}

#[test]
fn markdown_alone_becomes_skill_files() {
    let pushed = pushed("test", &[skill("b", Value::Null), json!({ "name": "a", "markdown": "Hello" })]).unwrap();
    assert_eq!(pushed.files, [file("a/SKILL.md", "Hello"), file("b/SKILL.md", "---\nname: slice-9-b\n---\nDo b.")]);
    assert_eq!(pushed.registered, ["slice-9-b", "a"]);
}

#[test]
fn unknown_fact_ids_are_listed() {
    let scenario = json!({ "whenBusinessRules": [{ "factId": "ghost", "operator": "is empty" }], "error": "no" });
    let pushed = pushed("test", &[skill("a", with(entry(), json!({ "scenarios": [scenario] })))]).unwrap();
    let warning = json!({ "sliceName": "order", "location": "scenarios[0].whenBusinessRules[0]", "factId": "ghost" });
    assert_eq!(pushed.fact_warnings, [warning]);
}

#[test]
fn bad_input_names_the_item() {
    for (bad, expected) in [
        (json!("text"), "skills[1]: it needs a \"name\""),
        (json!({ "name": "b" }), "skills[1]: it needs a \"name\" and a \"markdown\""),
        (skill("../b", Value::Null), "skills[1]: its name \"../b\" cannot"),
        (skill("b\\c", Value::Null), "skills[1]: its name"),
        (skill("A", Value::Null), "skills[1]: \"A\" is there twice"),
        (skill("b", json!([])), "skills[1]: the sliceData of \"b\" is no object"),
        (skill("b", json!({ "facts": 3 })), "skills[1]: the sliceData of \"b\" has the wrong shape"),
        (skill("b", entry()), "Two slices are called \"order\""),
    ] {
        let error = pushed("test", &[skill("a", entry()), bad]).unwrap_err();
        assert!(error.starts_with(expected), "{error}");
    }
    assert!(pushed("test", &[]).unwrap_err().contains("0 items"));
    assert!(pushed("../test", &[skill("a", entry())]).unwrap_err().starts_with("The process's name"));
}
