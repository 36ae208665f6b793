//! Calls and runs over stdio, through the real `stagehost serve`.

use serde_json::{Value, json};

use crate::bare_server::no_op;
use crate::project::{Project, ROWS, Served, scratch_folder};
use crate::report::{Report, Work, size, time};
use crate::table::{A_TENTH, Floor, Target};

const READ: Floor = Floor { name: "no-op", target: Target::None };
const WRITE: Floor = Floor { name: "no-op + commit", target: Target::None };
const RUN: Floor = Floor { name: "3 x (no-op + commit)", target: Target::None };

pub fn measure(report: &mut Report) {
    // The first is ten times the usual. At the second, what every call costs no longer hides the growth.
    let larger = [10 * ROWS, size("STAGEHOST_BENCH_ROWS", 10_000, 300).max(10)];

    report.alone("read: a bare rmcp no-op", no_op);
    report.beside("read: a connector that only answers", READ, || {
        (calls(ROWS, "probe-echo", || json!({ "text": "Hello" })), no_op())
    });
    report.beside(&format!("read: json-read of {ROWS} records"), READ, || (json_reads(ROWS), no_op()));
    for rows in larger {
        let name = format!("read: json-read of {rows} records");
        report.beside(&name, A_TENTH, || (json_reads(rows), json_reads(rows / 10)));
    }

    report.alone("write: a durable SQLite commit", commit);
    report.beside("write: to the store", WRITE, || {
        (calls(ROWS, "probe-count", || json!({ "key": "visits" })), writes(1))
    });
    report.beside(&format!("write: json-write among {ROWS} records"), WRITE, || (json_writes(ROWS), writes(1)));
    for rows in larger {
        let name = format!("write: json-write among {rows} records");
        report.beside(&name, A_TENTH, || (json_writes(rows), json_writes(rows / 10)));
    }

    report.beside("run: three calls", RUN, || (Project::new().serve().runs(), writes(3)));
}

/// In a project with `rows` users.
pub fn calls(rows: u64, tool: &'static str, arguments: impl Fn() -> Value) -> impl Work {
    serve(rows).doing(move |served| served.call(tool, &arguments()))
}

fn serve(rows: u64) -> Served {
    let project = Project::new();
    project.set_users(rows);
    project.serve()
}

/// Finds the user in the middle.
fn json_reads(rows: u64) -> impl Work {
    let search = json!({ "collection": "users", "searchField": "name", "find": format!("User {}", rows / 2) });
    let mut served = serve(rows);
    served.call("json-read", &search);
    assert_eq!(served.client.answer()["record"]["id"], rows / 2);
    served.doing(move |served| served.call("json-read", &search))
}

fn json_writes(rows: u64) -> impl Work {
    // A record that stays the same would not be written.
    let change = move || json!({ "collection": "users", "data": { "id": rows / 2, "visits": fastrand::u32(..) } });
    calls(rows, "json-write", change)
}

/// The least that `count` calls take if each is on disk before it is answered.
pub fn writes(count: usize) -> impl Work {
    let (mut no_op, mut commit) = (no_op(), commit());
    move || (0..count).map(|_| no_op.once() + commit.once()).sum()
}

/// Stores one row of 1 KB, on the disk that the projects are on.
fn commit() -> impl Work {
    let folder = scratch_folder();
    let database = rusqlite::Connection::open(folder.path().join("floor.db")).unwrap();
    database
        .execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE log (row BLOB)")
        .unwrap();
    let (open, row) = ((database, folder), [7_u8; 1024]);
    move || {
        // Named whole, so that the folder lasts as long as the closure.
        let (database, _folder) = &open;
        time(|| database.prepare_cached("INSERT INTO log VALUES (?)").unwrap().execute([&row]).unwrap()).0
    }
}
