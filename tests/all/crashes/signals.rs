//! Processes that are told to pause or to end.

use std::io::Write;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use serde_json::json;

use super::{counters, gapless_journal, slow_project};
use crate::support::{Answer, Mock, Output, Project, eventually};

/// Dropping it kills the process, which would otherwise stay paused after a test that failed.
struct Process(Child);

impl Process {
    fn start(project: &Project, arguments: &[&str]) -> Self {
        Self(project.command(arguments).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap())
    }

    fn signal(&self, name: &str) {
        Output::of(Command::new("sh").args(["-c", &format!("kill -{name} {}", self.0.id())])).success();
    }

    fn exit_code(&mut self) -> Option<i32> {
        eventually("the process to exit", || self.0.try_wait().unwrap()).code()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn a_process_that_stalls_past_its_lease_repeats_nothing_when_it_wakes() {
    let project = slow_project().on_sqlite();
    let mut stalled =
        Process::start(&project, &["call", "complete-slice", r#"{"sessionId":"r","sliceId":"begin","facts":{}}"#]);
    eventually("the first job", || project.journal().into_iter().find(|entry| entry["tool"] == "probe-count"));
    // Held meanwhile, so that the process is not paused with the write lock.
    let database = rusqlite::Connection::open(project.path(".stagehost/environments/default.db")).unwrap();
    database.execute_batch("BEGIN IMMEDIATE").unwrap();
    stalled.signal("STOP");
    database.execute_batch("ROLLBACK").unwrap();

    let other = project.serve(&[]);
    assert_eq!(other.settled("r")["status"], "completed");
    stalled.signal("CONT");
    assert_eq!(stalled.exit_code(), Some(0));
    assert_eq!(counters(&other), json!([["after", 1], ["before", 1]]));
    assert_eq!(gapless_journal(&project).iter().filter(|entry| entry["tool"] == "probe-sleep").count(), 1);
}

#[test]
fn a_server_that_is_told_to_end_lets_a_write_outside_finish() {
    let (signalled, may_answer) = mpsc::channel();
    let may_answer = Mutex::new(may_answer);
    let mock = Mock::start(move |_| {
        may_answer.lock().unwrap().recv().unwrap();
        // Time enough for a server that does not wait to be gone.
        std::thread::sleep(Duration::from_millis(100));
        Answer::text(200, "Done")
    });
    let project = Project::with_probe(&mock.grant());
    let mut server = Process::start(&project, &["serve"]);
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let params = json!({ "name": "probe-post", "arguments": { "url": mock.url("/") }, "_meta": meta });
    let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
    writeln!(server.0.stdin.as_ref().unwrap(), "{call}").unwrap();
    mock.wait_for(1);

    server.signal("TERM");
    signalled.send(()).unwrap();
    assert_eq!(server.exit_code(), Some(0));
    assert_eq!(project.journal().last().unwrap()["result"]["body"], "Done");
}
