//! Search, lists and ids.

use serde_json::json;

use super::{Desk, bare_project, column, file};

#[test]
fn search_finds_words_in_any_script_whatever_the_punctuation() {
    let desk = Desk::of(bare_project());
    desk.put("Note", "NOTE-one", r#"{title: Größe ändern, body: "line\nwombat 東京都に行く, pk-doctor v0.23.1"}"#);
    desk.put("Note", "NOTE-two-quokka", "{title: Привет, body: doctor pk wombat wombat wombat 都京 deployments}");
    let found = |tool: &str, text: &str| desk.ids(tool, json!({ "text": text }));
    for text in
        ["GRÖSSE", "andern", "京都", "pk-doctor?", "v0.23.1", "\"line wombat\"", "wombat NOT title:привет", "grö*"]
    {
        assert_eq!(found("search_entities", text), ["NOTE-one"], "{text}");
    }
    for text in ["привет", "quokka", "wombat NOT pk-doctor", "body:nothing OR (doctor 都京"] {
        assert_eq!(found("search_entities", text), ["NOTE-two-quokka"], "{text}");
    }
    for text in ["title", "womb", "?!", "", "deploying"] {
        assert_eq!(found("search_entities", text), [""; 0], "{text}");
    }
    assert_eq!(found("search_entities", "wombat"), ["NOTE-two-quokka", "NOTE-one"]);
    assert_eq!(found("semantic_search_entities", "deploying things"), ["NOTE-two-quokka"]);
    assert_eq!(found("semantic_search_entities", "zzxqv"), [""; 0]);
    assert_eq!(found("hybrid_search_entities", "wombat line"), ["NOTE-one", "NOTE-two-quokka"]);
    assert_eq!(desk.ids("search_entities", json!({ "text": "wombat", "kind": "Gate" })), [""; 0]);
    assert_eq!(desk.ok("semantic_status", json!({}))["entities"], 2);
}

#[test]
fn filters_reach_the_oldest_record_and_pages_cover_a_list_once() {
    let project = bare_project();
    for number in 0..60 {
        let id = format!("ROLE-r{number}");
        let role = file(
            "Role",
            &id,
            &format!("{{name: r, default_scope: {}}}", if number == 0 { "sprint" } else { "project" }),
        );
        // As text, the oldest of these sorts last.
        let created = if number == 0 { "2026-04-09T09:00:00+10:00" } else { "2026-04-09 00:00:00Z" };
        project.write(&format!("context/{id}.md"), role.replace("2026-04-09", created));
    }
    let desk = Desk::of(project);
    assert_eq!(desk.ids("list_roles", json!({ "default_scope": "sprint", "limit": 1 })), ["ROLE-r0"]);
    let (mut paged, mut offset) = (Vec::new(), json!(0));
    while !offset.is_null() {
        let page = desk.ok("list_entities", json!({ "limit": 25, "offset": offset, "with_total": true }));
        assert_eq!(page["total"], 60);
        paged.extend(column(&page["items"], "id").into_iter().map(str::to_owned));
        offset = page["next_offset"].clone();
    }
    assert_eq!((paged.len(), paged[59].as_str()), (60, "ROLE-r0"));
    assert_eq!(desk.ids("query_entities", json!({ "kind": "Role", "limit": "500" })), paged);
    assert_eq!(desk.ids("list_used_ids", json!({ "kind": "Role", "limit": 3 })), ["ROLE-r0", "ROLE-r1", "ROLE-r10"]);
}

#[test]
fn a_short_id_is_completed_within_its_kind_unless_it_is_ambiguous() {
    let desk = Desk::of(bare_project());
    for (kind, id) in [("WorkItem", "BACK-BoldFox-a"), ("WorkItem", "BACK-BoldFox-a-b"), ("Role", "ROLE-RedElk-a-b")] {
        desk.put(kind, id, "{title: T, state: backlog}");
    }
    for (short, id) in [("back-boldfox-a", "BACK-BoldFox-a"), ("a-b", "BACK-BoldFox-a-b")] {
        assert_eq!(desk.id("get_workitem", json!({ "id": short })), id);
    }
    desk.refused("get_entity", json!({ "id": "a-b" }), &["ambiguous", "ROLE-RedElk-a-b"]);
    desk.refused("update_workitem", json!({ "id": "BoldFox", "title": "U" }), &["ambiguous", "BACK-BoldFox-a-b"]);
    for missing in ["Bold", "b-a", "RedElk", ""] {
        desk.refused("get_workitem", json!({ "id": missing }), &["not found"]);
    }
    let path = desk.project.path("context/by-hand/ROLE-RedElk-a-b.md");
    assert_eq!(desk.id("get_entity_by_path", json!({ "path": path })), "ROLE-RedElk-a-b");
}

#[test]
fn a_search_takes_a_state_in_any_letter_case_as_a_list_does() {
    let desk = Desk::new();
    let id = desk.workitem("Mend the kettle");
    assert_eq!(desk.ids("search_entities", json!({ "text": "kettle", "state": "Backlog" })), [id]);
}
