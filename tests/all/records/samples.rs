//! processkit's own records.

use std::path::Path;

use serde_json::{Value, json};

use super::{Desk, files_under};
use crate::support::Project;

fn samples() -> Desk {
    let (project, folder) = (Project::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/samples/records"));
    for file in files_under(&folder) {
        project.write(file.strip_prefix(&folder).unwrap().to_str().unwrap(), std::fs::read(&file).unwrap());
    }
    Desk::of(project)
}

/// The file without one field of its spec and without `metadata.updated`, each with the lines that continue it.
fn without(text: &str, field: &str) -> String {
    let (mut is_inside, mut fences) = (false, 0);
    let is_kept = |line: &&str| {
        fences += usize::from(line.trim_end() == "---");
        let goes_on = line.starts_with("   ") || line.starts_with("  - ") || line.trim().is_empty();
        let starts = [field, "updated"].iter().any(|name| line.starts_with(&format!("  {name}:")));
        is_inside = fences == 1 && (starts || (is_inside && goes_on));
        !is_inside
    };
    text.split_inclusive('\n').filter(is_kept).collect()
}

#[test]
#[ignore = "needs ../shared"]
fn changing_one_field_changes_only_that_field_and_updated() {
    let (desk, mut changed) = (samples(), 0);
    let decision = desk.id("record_decision", json!({ "title": "T", "decision": "D" }));
    let item = desk.workitem("T");
    for row in desk.ok("query_entities", json!({ "limit": 500 })).as_array().unwrap() {
        let (id, text) = (&row["id"], "One: #1\n\nTwo");
        let (tool, field, arguments): (_, _, Value) = match row["kind"].as_str().unwrap() {
            _ if *id == json!(decision) || *id == json!(item) => continue,
            "WorkItem" => ("update_workitem", "description", json!({ "id": id, "description": text })),
            "Artifact" => ("update_artifact", "tags", json!({ "id": id, "tags": ["no"] })),
            "Role" => ("update_role", "description", json!({ "id": id, "description": text })),
            "Binding" => ("update_binding", "description", json!({ "id": id, "description": text })),
            "Discussion" => ("add_outcome", "outcomes", json!({ "id": id, "decision_id": decision })),
            "DecisionRecord" => {
                ("link_decision_to_workitem", "related_workitems", json!({ "decision_id": id, "workitem_id": item }))
            }
            // No tool changes one field of the others. The core's own test of the samples edits those too.
            _ => continue,
        };
        let (path, id) = (row["path"].as_str().unwrap(), id.as_str().unwrap());
        let (before, old) = (desk.project.read(path), desk.spec(id));
        desk.ok(tool, arguments);
        assert_eq!(without(&desk.project.read(path), field), without(&before, field), "{path}");
        assert_ne!(desk.spec(id)[field], old[field]);
        changed += 1;
    }
    assert_eq!(changed, 75);
}
