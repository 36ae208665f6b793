use serde_json::{Value, json};

use super::{Desk, assert_has, column, record_text};
use crate::support::assert_says;

fn draft(desk: &Desk, summary: &str) -> Value {
    let files = json!([{ "path": "a.md", "classification": "conflict" }]);
    let drafted = desk.ok(
        "draft_migration",
        json!({ "kind": "data-fix", "summary": summary, "affected_files": files, "body": "Plan." }),
    );
    assert_says(drafted["path"].as_str().unwrap(), &["context/migrations/pending/MIG-"]);
    drafted["id"].clone()
}

#[test]
fn a_migration_moves_with_its_state_and_the_overview_follows() {
    let desk = Desk::new();
    let (first, second) = (draft(&desk, "Mend a | b"), draft(&desk, "Other"));
    let applied = desk.ok("apply_migration", json!({ "id": first, "notes": "Went well." }));
    assert_has(&applied, json!({ "from_state": "pending", "to_state": "applied" }));
    assert_eq!(desk.events(&first), json!(["migration.transitioned", "migration.applied"]));
    let read = desk.ok("get_migration", json!({ "id": first }));
    assert_eq!((&read["applied_by"], column(&read["progress_notes"], "note")), (&json!("ada"), json!(["Went well."])));
    assert_says(read["body"].as_str().unwrap(), &["Plan."]);
    desk.refused("start_migration", json!({ "id": first }), "terminal");

    assert_says(desk.ok("start_migration", json!({ "id": second }))["path"].as_str().unwrap(), &["/in-progress/"]);
    assert_eq!(column(&desk.ok("list_migrations", json!({})), "id"), json!([second]));
    desk.refused("list_migrations", json!({ "state": "finished" }), "no state");
    desk.refused("reject_migration", json!({ "id": second, "reason": " " }), "`reason`");
    desk.ok("reject_migration", json!({ "id": second, "reason": "No." }));
    desk.refused("normalize_migration_filename", json!({ "id": second, "target_id": first }), "is taken");
    desk.refused("normalize_migration_filename", json!({ "id": second, "target_id": "MIG-../x" }), "`target_id`");
    let renamed = desk.ok("normalize_migration_filename", json!({ "id": second, "target_id": "MIG-2" }));
    assert_eq!(renamed["path"], "context/migrations/applied/MIG-2.md");
    assert!(!desk.project.path(renamed["old_path"].as_str().unwrap()).exists());
    assert_says(&desk.project.read("context/migrations/INDEX.md"), &["Mend a \\| b |\n| MIG-2 | rejected |"]);
}

#[test]
fn restamping_keeps_the_rest_of_a_file_and_a_dry_run_all_of_it() {
    let desk = Desk::new();
    let old = record_text("Role", "ROLE-old", &json!({ "name": "old", "description": "Old." }))
        .replace("/v2", "/v1 # since 2020");
    desk.project.write("context/roles/ROLE-old.md", &old);
    assert_eq!(column(&desk.ok("migrate_context_to_v2", json!({}))["changed"], "id"), json!(["ROLE-old"]));
    assert_eq!(desk.project.read("context/roles/ROLE-old.md"), old);
    desk.ok("migrate_context_to_v2", json!({ "dry_run": false }));
    let new = desk.project.read("context/roles/ROLE-old.md");
    assert_eq!(
        String::from_iter(new.split_inclusive('\n').filter(|line| !line.contains("updated:"))),
        old.replace("/v1", "/v2")
    );
    assert_eq!(desk.ok("migrate_context_to_v2", json!({}))["count"], 0);
}
