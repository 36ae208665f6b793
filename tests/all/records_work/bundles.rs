//! A member's way from one project to another.

use std::process::Command;

use serde_json::json;

use super::team::staffed;
use super::{Desk, record_text};
use crate::support::Output;

const FOLDER: &str = "context/team-members/finn";
const TARBALL: &str = "build/team/finn.tar.gz";

fn exported(desk: &Desk) -> Vec<u8> {
    assert_eq!(desk.ok("export_team_member", json!({ "slug": "finn" }))["path"], TARBALL);
    std::fs::read(desk.project.path(TARBALL)).unwrap()
}

#[test]
fn a_member_travels_without_private_or_sensitive_memory() {
    let (from, to) = (staffed(), Desk::new());
    let long = format!("knowledge/{}/größe.md", "a".repeat(120));
    let files = [
        ("private/diary.md", "x"),
        ("journal/day.md", "x"),
        ("knowledge/pay.md", "---\r\nsensitivity: PII\r\n---\r\n"),
    ];
    for (name, text) in files.into_iter().chain([(long.as_str(), "Kept.")]) {
        from.project.write(&format!("{FOLDER}/{name}"), text);
    }
    to.project.write(TARBALL, exported(&from));
    assert_eq!(to.ok("import_team_member", json!({ "tarball_path": TARBALL }))["id"], "TEAMMEMBER-finn");
    assert_eq!(to.project.read(&format!("{FOLDER}/{long}")), "Kept.");
    assert!(files.iter().all(|(name, _)| !to.project.path(&format!("{FOLDER}/{name}")).exists()));
    assert_eq!(to.ok("get_team_member", json!({ "id": "finn" }))["default_seniority"], "senior");
    to.refused("import_team_member", json!({ "tarball_path": TARBALL }), "already exists");
    from.ok("update_team_member", json!({ "id": "finn", "exportable": false }));
    from.refused("export_team_member", json!({ "slug": "finn" }), "not exportable");
}

#[test]
fn a_tarball_that_is_damaged_or_holds_another_record_changes_nothing() {
    let (from, to) = (staffed(), Desk::new());
    let (whole, mut random) = (exported(&from), fastrand::Rng::with_seed(7));
    for _ in 0..10 {
        let mut damaged = whole.clone();
        damaged[random.usize(10..whole.len())] ^= 0x55;
        damaged.truncate(random.usize(whole.len() / 2..=whole.len()));
        to.project.write(TARBALL, damaged);
        to.refused("import_team_member", json!({ "tarball_path": TARBALL }), "not a usable .tar.gz");
    }
    let closed = record_text("WorkItem", "BACK-gated", &json!({ "title": "T", "state": "done" }));
    from.project.write(&format!("{FOLDER}/knowledge/item.md"), closed);
    to.project.write(TARBALL, exported(&from));
    to.refused("import_team_member", json!({ "tarball_path": TARBALL }), "is a record");
    assert!(!to.project.path(FOLDER).exists());
}

#[test]
fn a_member_with_too_many_files_is_not_exported() {
    let desk = staffed();
    let knowledge = desk.project.write(&format!("{FOLDER}/knowledge/0"), "").path(&format!("{FOLDER}/knowledge"));
    (1..=10_000)
        .for_each(|number| std::fs::hard_link(knowledge.join("0"), knowledge.join(number.to_string())).unwrap());
    desk.refused("export_team_member", json!({ "slug": "finn" }), "over 10000 files or 64 MiB");
}

#[test]
fn sensitive_memory_stays_behind_however_its_mark_is_written() {
    let (desk, usual) = (staffed(), "---\nsensitivity: pii\n---\n");
    let files = [
        Vec::from(format!("\n{usual}")),
        usual.replace("---", "--- ").into(),
        usual.replace("pii", "[internal, pii]").into(),
        usual.replace("sens", "Sens").into(),
        format!("\u{feff}{usual}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for (number, content) in files.iter().enumerate() {
        desk.project.write(&format!("{FOLDER}/knowledge/{number}.md"), content);
    }
    let names = Vec::from_iter((0..files.len()).map(|number| format!("knowledge/{number}.md")));
    assert_eq!(desk.ok("export_team_member", json!({ "slug": "finn" }))["redacted"], json!(names));
}

#[test]
#[ignore = "needs tar"]
fn a_member_packed_by_hand_is_imported_unless_its_text_would_be_damaged() {
    let desk = Desk::new();
    let front = "---\nkind: TeamMember\nmetadata: none\nspec: { type: service, name: Bot, slug: bot }\n---\n";
    let pack = |body: &[u8]| {
        desk.project.write("build/team/team-member.md", [front.as_bytes(), body].concat());
        let mut tar = Command::new("tar");
        tar.current_dir(desk.project.path("build/team")).args(["czf", "bot.tar.gz", "team-member.md"]);
        Output::of(&mut tar).success();
        json!({ "tarball_path": "build/team/bot.tar.gz" })
    };
    desk.refused("import_team_member", pack(b"Caf\xE9"), "is not UTF-8");
    assert_eq!(desk.ok("import_team_member", pack("Café".as_bytes()))["id"], "TEAMMEMBER-bot");
}
