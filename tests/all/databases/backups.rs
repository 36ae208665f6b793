use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use super::{complete, count, fails, run, with_errand};
use crate::support::{Project, assert_says};

fn restore(from: &Project, to: &Project, flags: &str) -> String {
    run(to, &format!("restore {}{flags}", from.path("backup").display())).stdout
}

#[test]
fn a_backup_holds_every_environment_snapshot_and_tenant_with_its_journal() {
    let (project, fresh) = (Project::with_probe(""), Project::new());
    count(&project);
    let count_for_acme = |project| run(project, r#"call probe-count {"key":"k"} --json --tenant acme"#).json();
    for words in
        ["env snapshot default base", "env create copy --from base", "tenant create acme", "deploy --tenant acme"]
    {
        run(&project, words);
    }
    count_for_acme(&project);
    let made = run(&project, "backup -o backup --json").json();
    assert_eq!((&made["environments"], &made["snapshots"]), (&json!(3), &json!(1)));

    restore(&project, &fresh, "");
    for words in ["log --json --tenant acme", "env export base", "env export copy", "tenant list"] {
        assert_eq!(run(&fresh, words).stdout, run(&project, words).stdout, "{words}");
    }
    // Its folder has no connector, so this one has come with the backup.
    assert_eq!(count_for_acme(&fresh)["count"], 2);
    assert!(fresh.journal().starts_with(&project.journal()));
}

#[test]
fn a_backup_that_is_made_while_calls_go_on_is_of_one_moment() {
    let (project, fresh, is_done) = (Project::with_probe(""), Project::with_probe(""), AtomicBool::new(false));
    let client = project.serve(&[]);
    let count_once = || client.call("probe-count", json!({ "key": "k" })).ok();
    count_once();
    std::thread::scope(|scope| {
        scope.spawn(|| std::iter::repeat_with(count_once).any(|_| is_done.load(Ordering::Relaxed)));
        let made = project.run(&["backup", "-o", "backup"]);
        is_done.store(true, Ordering::Relaxed);
        made.success();
    });
    restore(&project, &fresh, "");
    let counted = fresh.journal().iter().filter(|entry| entry["tool"] == "probe-count").count();
    assert!(counted > 0);
    assert_eq!(count(&fresh), counted + 1);
}

#[test]
fn pending_work_waits_for_the_operator_after_a_restore_unless_it_is_resumed() {
    let [project, frozen, resumed] = [(); 3].map(|()| with_errand(Project::with_probe("")));
    complete(&project, "r", "ask");
    run(&project, "backup -o backup");
    assert_says(&restore(&project, &frozen, ""), &["frozen", "stagehost env thaw default"]);
    frozen.call("probe-count", json!({ "key": "k" })).refused(&["frozen"]);
    run(&frozen, "env thaw default");
    assert!(!restore(&project, &resumed, " --resume").contains("frozen"));
    [frozen, resumed].iter().for_each(|restored| complete(restored, "r", "answer"));
}

#[test]
fn a_restore_replaces_nothing_and_takes_nothing_from_a_damaged_file() {
    let (project, fresh) = (Project::new(), Project::new());
    run(&project, "env create one");
    run(&project, "backup -o backup");
    fails(&project, "restore backup", 1, &["not empty"]);

    let whole = std::fs::read(project.path("backup")).unwrap();
    let changed = String::from_utf8_lossy(&whole).replacen("one", "two", 1);
    for (bytes, fault) in [
        (&whole[..whole.len() - 50], "cut short"),
        (changed.as_bytes(), "damaged"),
        (b"stagehost-backup 2\n", "Upgrade"),
        (b"", "not a backup"),
    ] {
        fails(fresh.write("bad", bytes), "restore bad", 2, &["bad", fault]);
    }
    fails(&fresh, "restore missing", 2, &["missing"]);
    restore(&project, &fresh, "");
}

#[test]
fn a_restore_that_is_cut_short_keeps_hosts_out_until_it_is_run_again() {
    let (project, fresh) = (Project::new(), Project::new().on_sqlite());
    for words in ["env create one", "env snapshot one base", "backup -o backup"] {
        run(&project, words);
    }
    let words = format!("restore {}", project.path("backup").display());
    fails(fresh.write(".stagehost/snapshots", "This is in the way."), &words, 2, &["snapshots"]);
    fails(&fresh, "log --env one", 2, &["partly restored"]);
    std::fs::remove_file(fresh.path(".stagehost/snapshots")).unwrap();
    run(&fresh, &words);
    run(&fresh, "env diff one base");
}
