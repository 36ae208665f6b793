//! Calls and runs over stdio, through the real `stagehost serve`.

use serde_json::{Value, json};

use crate::bare_server::no_op;
use crate::project::{Project, scratch_folder};
use crate::report::{Floor, Report, Work, time};

const READ: Floor = Floor { name: "no-op", target: Some(3.0) };
const WRITE: Floor = Floor { name: "no-op + commit", target: None };
const RUN: Floor = Floor { name: "3 x (no-op + commit)", target: None };

pub fn measure(report: &mut Report) {
    report.alone("bare rmcp no-op", no_op);
    report.alone("durable SQLite commit", commit);

    report.beside("read: json-read", READ, || {
        let search = json!({ "collection": "users", "searchField": "name", "find": "User 10" });
        let mut served = Project::new().serve();
        served.call("json-read", &search);
        assert_eq!(served.client.answer()["record"]["id"], 10);
        (move || served.call("json-read", &search), no_op())
    });
    report.beside("read: probe-echo", READ, || (calls("probe-echo", || json!({ "text": "Hello" })), no_op()));

    report.beside("write: to the store", WRITE, || (calls("probe-count", || json!({ "key": "visits" })), writes(1)));
    // A record that stays the same would not be written.
    let change = || json!({ "collection": "users", "data": { "id": 10, "visits": fastrand::u32(..) } });
    report.beside("write: json-write, to a file", WRITE, || (calls("json-write", change), writes(1)));

    report.beside("run: three steps", RUN, || {
        let mut served = Project::new().serve();
        (move || served.run(), writes(3))
    });
}

fn calls(tool: &'static str, arguments: impl Fn() -> Value) -> impl Work {
    let mut served = Project::new().serve();
    move || served.call(tool, &arguments())
}

/// The least that `count` calls take if each is on disk before it is answered.
pub fn writes(count: usize) -> impl Work {
    let (mut no_op, mut commit) = (no_op(), commit());
    move || (0..count).map(|_| no_op() + commit()).sum()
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
