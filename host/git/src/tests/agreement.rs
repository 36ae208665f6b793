//! Seeded random cases, whose results have to be those of the `git` program.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::oracle::Git;
use super::random::Random;
use super::{ada, all, column, seeds, text};

/// `case` gives our answer and Git's.
fn compare(what: &str, usual: u64, case: impl Fn(&Git, &mut Random, &str, &str) -> (Value, Value)) {
    let (Some(git), Some(only_ours)) = (Git::new(), Git::new()) else { return };
    let (mut disagreements, mut with_conflicts, mut with_other_paths) = (Vec::new(), 0, 0);
    for seed in seeds(usual) {
        let mut random = Random::new(seed);
        let (one, other) = random.branches();
        git.copy(&random.memory);
        let (ours, gits) = case(&git, &mut random, &one, &other);
        only_ours.copy(&random.memory);
        let both_conflict = [&ours, &gits].iter().all(|answer| answer.get("conflicts").is_some());
        with_conflicts += usize::from(both_conflict);
        if ours != gits {
            println!("seed {seed}:\n ours {ours}\n Git's {gits}");
            if both_conflict { with_other_paths += 1 } else { disagreements.push(seed) }
        }
    }
    only_ours.says(&["fsck", "--strict", "--no-dangling"]);
    println!("{} {what}: {with_conflicts} with conflicts, {with_other_paths} of them in other paths", seeds(usual).end);
    assert_eq!(disagreements, [0; 0]);
    // Where a file has become a folder, gix and Git now and then blame different paths.
    assert!(with_other_paths <= 1 + with_conflicts / 25);
}

/// Conflict markers name the sides differently, so with conflicts only their paths are compared.
fn verdict(merged: &Value) -> Value {
    match merged["conflicts"].as_array().unwrap().as_slice() {
        [] => merged["id"].clone(),
        paths => conflicts(paths.iter().map(|path| path.as_str().unwrap())),
    }
}

/// A file in a folder's way is moved to `PATH~SIDE`.
fn conflicts<'a>(paths: impl Iterator<Item = &'a str>) -> Value {
    json!({ "conflicts": paths.map(|path| path.split('~').next().unwrap()).collect::<BTreeSet<_>>() })
}

#[test]
fn merges_agree_with_git() {
    compare("merges", 150, |git, random, ours, theirs| {
        let sides = json!({ "ours": ours, "theirs": theirs });
        let before = random.memory.documents.len();
        let foreseen = random.memory.run("conflicts", sides.clone());
        assert_eq!(random.memory.documents.len(), before);
        let merged = random.memory.run("merge", sides);
        assert_eq!(merged["conflicts"], foreseen);

        let output = git.run(&["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs], b"");
        let said = String::from_utf8(output.stdout).unwrap();
        let mut fields = said.split_terminator('\0');
        let tree = json!(fields.next());
        (verdict(&merged), if output.status.success() { tree } else { conflicts(fields) })
    });
}

#[test]
fn rebases_agree_with_git_down_to_the_commit_ids() {
    compare("rebases", 40, |git, random, head, onto| {
        let rebased = random.memory.run("rebase", json!({ "head": head, "onto": onto, "committer": ada(5_000) }));
        git.says(&["checkout", "--force", "--detach", head]);
        let rebase = ["rebase", "--force-rebase", "--reapply-cherry-picks", "--no-keep-empty", "--empty=drop", onto];
        if git.run(&rebase, b"").status.success() {
            return (verdict(&rebased), json!(git.says(&["rev-parse", "HEAD"]).trim()));
        }
        let unmerged = git.says(&["diff", "--name-only", "--diff-filter=U", "-z"]);
        git.says(&["rebase", "--abort"]);
        (verdict(&rebased), conflicts(unmerged.split_terminator('\0')))
    });
}

#[test]
fn diffs_agree_with_git_down_to_the_hunks() {
    compare("diffs", 100, |git, random, old, new| {
        let diff = random.memory.run("diff", json!({ "old": old, "new": new, "window": all() }));
        let (mut ours, mut retyped) = (BTreeSet::new(), Vec::new());
        for file in diff["files"].as_array().unwrap() {
            let path = |side: &str| file[side]["path"].as_str();
            let (old, new) = (path("old").or(path("new")).unwrap(), path("new").or(path("old")).unwrap());
            let (names, patch) = (format!("a/{old} b/{new}\n"), file["patch"].as_str().unwrap_or_default());
            let count = |sign| patch.lines().filter(|line| line.starts_with(sign)).count();
            assert_eq!(json!([file["additions"], file["deletions"]]), json!([count('+'), count('-')]));
            // Git prints a file that has become a link, or the reverse, as a removal and an addition.
            match ["old", "new"].map(|side| file[side]["mode"].as_str().map(|mode| mode == "120000")) {
                [Some(was_a_link), Some(is_a_link)] if was_a_link != is_a_link => retyped.push(names),
                _ => drop(ours.insert(names + patch)),
            }
        }
        let said = format!("\n{}", git.says(&["-c", "core.quotePath=false", "diff", "--find-renames", old, new]));
        let gits = said.replace("\ndiff --git ", "\n\0");
        let gits = gits.split('\0').skip(1).map(|file| {
            format!("{}\n{}", file.lines().next().unwrap(), file.find("\n@@").map_or("", |start| &file[start + 1..]))
        });
        let gits: BTreeSet<_> = gits.filter(|file| !retyped.iter().any(|names| file.starts_with(names))).collect();
        (json!(&ours - &gits), json!(&gits - &ours))
    });
}

#[test]
fn logs_and_merge_bases_agree_with_git() {
    compare("histories", 40, |git, random, one, other| {
        let merge = random.merge(one, other);
        let tip = random.grow(&merge);
        git.copy(&random.memory);
        let mut log = |history: Value| {
            let commits = random.memory.run("log", json!({ "history": history, "window": all() }));
            let ids = column(&commits, "id");
            for (index, commit) in commits.as_array().unwrap().iter().enumerate() {
                assert!(
                    commit["parents"].as_array().unwrap().iter().all(|parent| !ids[..index].contains(&text(parent)))
                );
            }
            assert_eq!(random.memory.run("count", json!({ "history": history })), ids.len());
            BTreeSet::from_iter(ids)
        };
        let ours = [
            log(json!({ "from": [tip] })),
            log(json!({ "from": [tip], "path": "src" })),
            log(json!({ "from": [tip], "first_parent": true })),
            log(json!({ "from": [one], "exclude": [other] })),
        ];
        let list = |arguments: &[&str]| git.says(arguments).lines().map(str::to_owned).collect::<BTreeSet<_>>();
        let gits = [
            list(&["rev-list", &tip]),
            list(&["rev-list", &tip, "--", "src"]),
            list(&["rev-list", "--first-parent", &tip]),
            &list(&["rev-list", one]) - &list(&["rev-list", other]),
        ];
        let base = text(&random.memory.run("merge-base", json!({ "one": one, "other": other })));
        (json!([ours, true]), json!([gits, list(&["merge-base", "--all", one, other]).contains(&base)]))
    });
}
