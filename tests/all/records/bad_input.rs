use serde_json::json;

use super::{Desk, bare_project, column, file};
use crate::support::assert_says;

#[test]
fn a_record_that_cannot_be_read_is_listed_with_its_line_and_stops_no_other() {
    let desk = Desk::of(bare_project());
    let good = file("Note", "NOTE-good", "\n  title: Good");
    let mut latin = good.replace("Good", "G?od").into_bytes();
    latin.iter_mut().filter(|byte| **byte == b'?').for_each(|byte| *byte = 0xf6);
    let broken = [
        ("NOTE-colon.md", good.replace("Good", "a: b").into_bytes(), 8, "bad YAML"),
        ("archives/x.json", b"{\n\"entities\": [".to_vec(), 2, "bad JSON"),
        ("latin.md", latin, 8, "UTF-8"),
        ("list.md", good.replace("Good", "[a]").into_bytes(), 8, "spec.title must be text"),
        ("nameless.md", good.replace("id:", "di:").into_bytes(), 4, "metadata.id"),
        ("open.md", good.trim_end_matches("---\n").into(), 1, "closing"),
    ];
    for (name, content, ..) in &broken {
        desk.project.write(&format!("context/{name}"), content);
    }
    desk.project.write("context/good.md", format!("\u{feff}{}", good.replace('\n', "\r\n")));
    desk.project.write("context/README.md", "# Not a record\n").write("context/templates/note.md", &good);

    assert_eq!(desk.ok("reindex", json!({})), json!({ "entities": 1, "events": 0, "errors": 6, "project_root": "." }));
    let errors = desk.ok("list_errors", json!({}));
    for (error, (name, _, line, cause)) in errors.as_array().unwrap().iter().zip(broken) {
        assert_eq!((&error["path"], &error["line"]), (&json!(format!("context/{name}")), &json!(line)));
        assert_says(error["message"].as_str().unwrap(), &[cause]);
    }
    desk.refused("get_entity", json!({ "id": "NOTE-colon" }), &["context/NOTE-colon.md", "line 8"]);
    desk.project.write("context/NOTE-colon.md", good.replace("good", "colon"));
    assert_eq!(desk.ok("stats", json!({})), json!({ "entities": 2, "events": 0, "errors": 5 }));
}

#[test]
fn a_duplicate_id_is_reported_and_neither_file_is_changed() {
    let desk = Desk::of(bare_project());
    let twin = file("WorkItem", "BACK-twin", "{title: T, state: backlog}");
    desk.project.write("context/a.md", &twin).write("context/b.md", &twin);
    let errors = desk.ok("list_errors", json!({}));
    assert_eq!((column(&errors, "path"), &errors[0]["line"]), (vec!["context/b.md"], &json!(5)));
    assert_says(errors[0]["message"].as_str().unwrap(), &["duplicate id BACK-twin", "context/a.md"]);
    desk.refused("update_workitem", json!({ "id": "BACK-twin", "title": "U" }), &["context/a.md, context/b.md"]);
    std::fs::remove_file(desk.project.path("context/a.md")).unwrap();
    desk.ok("update_workitem", json!({ "id": "BACK-twin", "title": "U" }));
    assert_eq!(desk.ok("list_errors", json!({})), json!([]));
}

#[test]
fn a_bad_argument_is_refused_by_name() {
    let desk = Desk::of(bare_project());
    desk.refused("create_workitem", json!({ "title": "T", "state": "done" }), &["`state`", "priority"]);
    desk.refused("create_workitem", json!({ "title": "T", "slug_summary": "too short" }), &["4 to 6"]);
    desk.refused("list_roles", json!({ "limit": -1 }), &["limit"]);
    desk.refused("search_entities", json!({ "text": "a ".repeat(2_000) }), &["2000 characters"]);
    let event = json!({ "event_type": "milestone", "summary": "s", "actor": "a", "timestamp": "yesterday" });
    desk.refused("log_event", event, &["`timestamp`"]);
    desk.refused("get_entity_by_path", json!({ "path": "context/../.env" }), &["cannot be used"]);
    assert_eq!(desk.ok("stats", json!({}))["entities"], 0);
}

#[test]
fn a_rewrite_keeps_comments_unknown_keys_and_line_endings() {
    let desk = Desk::of(bare_project());
    let spec = "\n  # Agreed in May.\n  title:  \"Old\"  # short\n  mine: {on: 1.10}\n  state: backlog\nextra: yes";
    let before = format!("\u{feff}{}\nBody", file("WorkItem", "BACK-a", spec)).replace('\n', "\r\n");
    desk.project.write("context/any-name.md", &before);
    desk.ok("update_workitem", json!({ "id": "BACK-a", "title": "no", "description": "One\nTwo" }));
    let updated = desk.ok("get_entity", json!({ "id": "BACK-a" }))["updated"].as_str().unwrap().to_owned();
    let after = before.replace("Old", "no").replace("spec:", &format!("  updated: '{updated}'\r\nspec:"));
    let after = after.replace("extra:", "  description: |-\r\n    One\r\n    Two\r\nextra:");
    assert_eq!(desk.project.read("context/any-name.md"), after);
}
