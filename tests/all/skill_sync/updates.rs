//! What a sync replaces, removes and keeps.

use super::github::sha;
use super::{ASK, GRANT, SOURCE, skill, slice, start, synced_project};
use crate::support::assert_says;

#[test]
fn only_what_has_changed_is_fetched_and_what_is_gone_is_removed() {
    let (project, github) = synced_project();
    github.push("models/old/ask/SKILL.md", slice("ask", "Old."));
    start(&project, &[]);
    let before = github.requests().len();
    assert_says(&start(&project, &[]), &["0 written, 0 removed"]);
    assert_eq!(github.requests().len(), before + 1);

    github.push(&format!("models/{ASK}"), slice("ask", "Second.")).remove("models/old/ask/SKILL.md");
    assert_says(&start(&project, &[]), &["1 written, 1 removed"]);
    assert_eq!(github.requests().len(), before + 3);
    assert_eq!(skill(&project, ASK), Some(slice("ask", "Second.")));
    assert!(!project.path("skills/old").exists());
}

#[test]
fn files_that_were_edited_or_made_locally_are_kept() {
    let (project, github) = synced_project();
    start(&project, &[]);
    let local = [ASK, GRANT, "mine/ask/SKILL.md", "clash/ask/SKILL.md"];
    for path in local {
        project.write(&format!("skills/{path}"), slice("ask", path));
    }
    github.push(&format!("models/{ASK}"), slice("ask", "Second.")).remove(&format!("models/{GRANT}"));
    github.push("models/clash/ask/SKILL.md", slice("ask", "Theirs."));
    // The first sync must not make the second forget what is local.
    for _ in 0..2 {
        let warnings =
            [&format!("{ASK} was edited locally"), &format!("{GRANT} is gone"), "clash/ask/SKILL.md was made"];
        assert_says(&start(&project, &[]), &warnings);
        local.iter().for_each(|path| assert_eq!(skill(&project, path), Some(slice("ask", path))));
    }

    project.write(&format!("skills/{ASK}"), slice("ask", "First."));
    start(&project, &[]);
    assert_eq!(skill(&project, ASK), Some(slice("ask", "Second.")), "an edit that was undone holds nothing back");
}

#[test]
fn force_sync_fetches_everything_and_saves_the_edits_that_it_replaces() {
    let (project, github) = synced_project();
    github.push("models/leave/notes.md", "Unchanged.");
    start(&project, &[]);
    for path in [ASK, GRANT, "mine/ask/SKILL.md"] {
        project.write(&format!("skills/{path}"), slice("ask", path));
    }
    github.remove(&format!("models/{GRANT}"));
    let said = start(&project, &["--force-sync"]);
    assert_eq!(github.blob_requests(), 3 + 2);
    assert_eq!((skill(&project, ASK), skill(&project, GRANT)), (Some(slice("ask", "First.")), None));
    assert!(skill(&project, "mine/ask/SKILL.md").is_some());

    let saved = || std::fs::read_dir(project.path(".stagehost/sync/replaced")).unwrap().map(|it| it.unwrap().path());
    let first = saved().next().unwrap();
    assert_says(&said, &[first.file_name().unwrap().to_str().unwrap()]);
    project.write(&format!("skills/{ASK}"), "Edited again.");
    start(&project, &["--force-sync"]);
    assert_eq!(saved().count(), 2);
    for path in [ASK, GRANT] {
        assert_eq!(std::fs::read_to_string(first.join(path)).unwrap(), slice("ask", path));
    }
}

#[test]
fn an_edit_made_during_the_download_is_kept() {
    let (project, github) = synced_project();
    start(&project, &[]);
    let file = project.path(&format!("skills/{ASK}"));
    github.push(&format!("models/{ASK}"), slice("ask", "Second.")).interfere(move |request| {
        if request.path.ends_with(&sha(slice("ask", "Second."))) {
            std::fs::write(&file, slice("ask", "Mine.")).unwrap();
        }
        None
    });
    assert_says(&start(&project, &[]), &["was edited locally"]);
    assert_eq!(skill(&project, ASK), Some(slice("ask", "Mine.")));
}

#[test]
fn a_local_copy_is_adopted_whatever_its_line_ends_and_a_missing_file_comes_back() {
    let (project, github) = synced_project();
    project.write(&format!("skills/{ASK}"), slice("ask", "First.").replace('\n', "\r\n"));
    assert_says(&start(&project, &[]), &["1 written"]);
    github.push(&format!("models/{ASK}"), slice("ask", "Second."));
    std::fs::remove_file(project.path(&format!("skills/{GRANT}"))).unwrap();
    assert_says(&start(&project, &[]), &["2 written"]);
    assert_eq!(skill(&project, ASK), Some(slice("ask", "Second.")));
}

#[test]
fn files_arrive_byte_for_byte() {
    let (project, github) = synced_project();
    let files: [(&str, &[u8]); 4] = [
        ("empty.md", b""),
        ("wide.md", b"\xff\xfea\0\r\0\n\0"),
        ("Rückgabe 100%.MD", b"\xef\xbb\xbfa\r\n"),
        ("same.json", b""),
    ];
    for (name, content) in files {
        github.push(&format!("models/leave/ask/{name}"), content);
    }
    start(&project, &[]);
    for (name, content) in files {
        assert_eq!(std::fs::read(project.path(&format!("skills/leave/ask/{name}"))).unwrap(), content);
    }
}

#[test]
fn of_two_sources_the_first_supplies_a_process_that_both_have() {
    let (project, github) = synced_project();
    github.push_to("acme/more", "HEAD", "leave/extra/SKILL.md", slice("extra", "More."));
    github.push_to("acme/more", "HEAD", "trip/ask/SKILL.md", slice("ask", "More."));
    project
        .write("stagehost.toml", format!("{SOURCE}[[sync]]\nowner = \"acme\"\nrepo = \"more.git\"\npath = \"./\"\n"));
    assert_says(&start(&project, &[]), &["\"leave\" in acme/more is left out", "3 written"]);
    assert_eq!(skill(&project, "trip/ask/SKILL.md"), Some(slice("ask", "More.")));
}

#[test]
fn a_renamed_repository_is_followed_with_one_redirect_a_call() {
    let (project, github) = synced_project();
    project.write("stagehost.toml", SOURCE.replace("methods", "old-name"));
    assert_says(&start(&project, &[]), &["acme/old-name has moved", "2 written"]);
    assert_eq!(github.requests().len(), 3 + 2);
}

#[test]
fn a_repository_too_large_to_list_at_once_is_read_folder_by_folder() {
    let (project, github) = synced_project();
    github.push("a/b/c/d/e.rs", "").state().longest_listing = Some(5);
    assert_says(&start(&project, &[]), &["2 written"]);

    github.state().longest_listing = Some(4);
    assert_says(&start(&project, &[]), &["more files than GitHub lists at once"]);
    assert!(skill(&project, GRANT).is_some());
}

#[test]
fn odd_paths_and_links_in_the_repository_are_left_out() {
    let (project, github) = synced_project();
    for path in ["models/../a.md", "models/leave/../../b.md", "models/leave/a\\..\\..\\..\\c.md", "models//d/e.md"] {
        github.push(path, "Stray.");
    }
    github.push_link("models/leave/link.md", "../../.env");
    assert_says(&start(&project, &[]), &["no plain path", "\"leave/link.md\" in acme/methods is a link", "2 written"]);
    assert_eq!(github.blob_requests(), 2);
}

#[cfg(unix)]
#[test]
fn nothing_is_written_or_removed_through_a_local_link() {
    let (project, github) = synced_project();
    start(&project, &[]);
    std::fs::rename(project.path("skills/leave"), project.path("elsewhere")).unwrap();
    std::os::unix::fs::symlink("../elsewhere", project.path("skills/leave")).unwrap();
    github.push(&format!("models/{ASK}"), slice("ask", "Second.")).remove(&format!("models/{GRANT}"));
    assert_says(&start(&project, &["--force-sync"]), &["the local leave is a link", "0 written, 0 removed"]);
    assert_eq!(project.read("elsewhere/ask/SKILL.md"), slice("ask", "First."));
    assert!(project.path("elsewhere/grant/SKILL.md").exists());
}
