//! The GitHub replica over stdio: a read and a write beside their floors, and large repositories beside small ones.

use std::cell::{LazyCell, RefCell};
use std::time::Duration;

use serde_json::{Value, json};

use crate::bare_server::no_op;
use crate::project::{Project, Served};
use crate::report::{Report, Work, size};
use crate::served::writes;
use crate::table::{A_TENTH, Floor, Target};

const SMALL: u64 = 100;
const BODY: &str = "It sums from the second.";
const READ: Floor = Floor { name: "no-op", target: Target::AtMost(2.5) };
const WRITE: Floor = Floor { name: "no-op + commit", target: Target::AtMost(1.5) };
const FEW_ISSUES: Floor = Floor { name: "at 100 issues", target: Target::AtMost(2.0) };
const FEW_FILES: Floor = Floor { name: "in 100 files", target: Target::AtMost(2.0) };

pub fn measure(report: &mut Report) {
    let gets = || with_issues(SMALL).doing(|served| get(served, SMALL));
    report.beside("replica: get an issue", READ, || (gets(), no_op()));
    report.beside("replica: create an issue", WRITE, || (with_issues(0).doing(create), writes(1)));
    report.beside("replica: create and get an issue of 24 KB", A_TENTH, || (round_trips(1_000), round_trips(100)));

    let issues = size("STAGEHOST_BENCH_ISSUES", 10_000, 150);
    let large = LazyCell::new(|| RefCell::new(with_issues(issues)));
    let among_many = |work: fn(&mut Served, u64) -> Duration| {
        let (large, pid) = (&*large, large.borrow().client.pid());
        pid.weighing(move || work(&mut large.borrow_mut(), issues))
    };
    report.beside(&format!("issues: get, at {issues}"), FEW_ISSUES, || (among_many(get), gets()));
    report.beside(&format!("issues: first page, at {issues}"), FEW_ISSUES, || {
        (among_many(|served, _| list(served)), with_issues(SMALL).doing(list))
    });
    report.beside(&format!("issues: create, at {issues}"), FEW_ISSUES, || {
        (among_many(|served, _| create(served)), creates_among_few())
    });

    let files = size("STAGEHOST_BENCH_FILES", 10_000, 200);
    report.beside(&format!("tree: commit in {files} files, 100 a folder"), FEW_FILES, || {
        (commits(files, SMALL), commits(SMALL, SMALL))
    });
    // Git writes a folder's whole listing for each change in it.
    report.beside(&format!("tree: commit in {files} files, one folder"), A_TENTH, || {
        (commits(files, files), commits(files / 10, files))
    });
}

/// `more` is the rest of the repository's seed.
fn serve(more: &str) -> Served {
    let service = "[[services]]\ninstance_id = 'github'\nplugin = 'github'\n[services.seed]";
    let people = "organization = { login = 'acme' }\nusers = [{ login = 'lead', role = 'admin' }]";
    Project::from_template(&format!("{service}\n{people}\n[[services.seed.repositories]]\nname = 'product'\n{more}"))
        .serve()
}

fn call(served: &mut Served, tool: &str, mut arguments: Value) -> Duration {
    (arguments["owner"], arguments["repo"]) = ("acme".into(), "product".into());
    served.call(tool, &arguments)
}

/// They are made by the tool, since one call, and so a seed, cannot write that much.
fn with_issues(count: u64) -> Served {
    let mut served = serve("");
    for made in 1..=count {
        create(&mut served);
        if made % 10_000 == 0 {
            eprintln!("Made {made} of {count} issues");
        }
    }
    served
}

fn create(served: &mut Served) -> Duration {
    create_with(served, BODY)
}

fn create_with(served: &mut Served, body: &str) -> Duration {
    call(served, "github_create_issue", json!({ "title": "The cart skips an item", "body": body }))
}

/// With a body of that many sentences.
fn round_trips(sentences: usize) -> impl Work {
    let body = BODY.repeat(sentences);
    with_issues(0).doing(move |served| create_with(served, &body) + get(served, 1))
}

/// Starts anew each time that it has doubled, or it would soon have many issues itself.
fn creates_among_few() -> impl Work {
    let (mut served, mut made) = (with_issues(SMALL), 0);
    move || {
        if made == SMALL {
            (served, made) = (with_issues(SMALL), 0);
        }
        made += 1;
        create(&mut served)
    }
}

fn get(served: &mut Served, issues: u64) -> Duration {
    call(served, "github_get_issue", json!({ "issue_number": fastrand::u64(1..=issues) }))
}

fn list(served: &mut Served) -> Duration {
    let taken = call(served, "github_list_issues", json!({ "per_page": 30 }));
    assert_eq!(served.client.answer()["result"].as_array().map(Vec::len), Some(30));
    taken
}

/// Changes one file on `main`, again and again.
fn commits(files: u64, in_a_folder: u64) -> impl Work {
    let path = |number: u64| format!("part-{}/file-{number}.txt", number / in_a_folder);
    let seeded: String = (0..files).map(|number| format!("'{}' = 'File {number}'\n", path(number))).collect();
    let (mut served, path) = (serve(&format!("[services.seed.repositories.files]\n{seeded}")), path(files / 2));
    call(&mut served, "github_get_file_contents", json!({ "path": path }));
    let mut sha = served.client.answer()["result"]["sha"].take();
    served.doing(move |served| {
        let change = json!({ "path": path, "message": "Edit", "content": fastrand::u64(..).to_string(), "sha": sha });
        let taken = call(served, "github_create_or_update_file", change);
        sha = served.client.answer()["result"]["content"]["sha"].take();
        taken
    })
}
