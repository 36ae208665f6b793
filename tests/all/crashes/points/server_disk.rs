//! A real PostgreSQL whose own disk fills: under its tables, which fails statements, and under its log, which ends it.

use std::path::Path;
use std::process::Stdio;

use serde_json::json;

use super::machine::Machine;
use super::rig::Rig;
use super::tracer::trace;
use crate::databases::server::Server;
use crate::support::{Project, assert_says, eventually};

#[test]
#[ignore = "needs PostgreSQL"]
fn a_server_whose_disk_fills_loses_nothing_and_the_host_carries_on() {
    let server = Server::start();
    let rig = Rig::new(Project::with_probe("").on_postgres(&server.url("")));
    let mut stored = 0;
    // Random, so that it takes room.
    let key = || String::from_iter(std::iter::repeat_with(fastrand::alphanumeric).take(500));
    let count = || rig.call("probe-count", json!({ "key": key() }));
    for (folder, cause) in [("data/base", "No space left"), ("data/pg_wal", "The database ")] {
        server.stop("fast");
        let machine = Machine::new(Path::new(&server.path(folder)));
        let mut command = server.command("postgres");
        command.args(["-D", "data", "-c", "restart_after_crash=off"]).stderr(Stdio::null());
        let (mut postgres, tracer) =
            trace(&machine, command, |it| it.spawn().map(|child| (child.id(), child)).unwrap());
        eventually("the server", || count().ok());
        stored += 1;

        machine.state().is_full = true;
        let said = eventually("the disk to fill", || count().inspect(|_| stored += 1).err());
        assert_says(&said, &[cause]);
        machine.state().is_full = false;
        if folder == "data/base" {
            stored += usize::from(count().is_ok());
            server.stop("fast");
        }
        tracer.join().unwrap();
        postgres.wait().unwrap();
        server.resume("");
        count().unwrap();
        stored += 1;
        let counters = rig.call("probe-scan", json!({ "prefix": "" })).unwrap()["entries"].take();
        assert_eq!(counters.as_array().unwrap().len(), stored);
    }
}
