//! A server that asks for a wait gets it.

use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use serde_json::json;

use super::{in_doubt, run_job, with_job};
use crate::support::{Answer, Mock, Project};

fn busy_once(status: u16, seconds: u64) -> Mock {
    Mock::start(move |request| match request.number {
        0 => Answer::text(status, "busy").header("Retry-After", &seconds.to_string()),
        _ => Answer::text(200, "done"),
    })
}

#[track_caller]
fn assert_waited(mock: &Mock, seconds: u64) {
    let received = mock.received();
    assert_eq!(received.len(), 2);
    // The host's clock counts whole milliseconds.
    assert!(received[1].at - received[0].at + Duration::from_millis(2) >= Duration::from_secs(seconds));
}

/// As in `Sun, 06 Nov 1994 08:49:37 GMT`. SQLite is the calendar that the tests have.
fn http_date(seconds: u64) -> String {
    let query = "SELECT substr('SunMonTueWedThuFriSat', 1 + 3 * strftime('%w', t), 3) || strftime(', %d ', t)
        || substr('JanFebMarAprMayJunJulAugSepOctNovDec', 3 * strftime('%m', t) - 2, 3)
        || strftime(' %Y %H:%M:%S GMT', t) FROM (SELECT datetime(?1, 'unixepoch') AS t)";
    rusqlite::Connection::open_in_memory().unwrap().query_row(query, [seconds as i64], |row| row.get(0)).unwrap()
}

#[test]
fn a_request_that_may_be_repeated_is_sent_again_after_the_wait() {
    let project = Project::with_probe("");
    for (tool, status) in [("probe-get", 429), ("probe-get", 503), ("probe-put", 503), ("probe-post", 429)] {
        let mock = busy_once(status, 1);
        project.write("connectors/probe.toml", mock.grant());
        assert_eq!(project.call(tool, json!({ "url": mock.url("/") })).ok()["body"], "done", "{tool} {status}");
        assert_waited(&mock, 1);
    }
}

#[test]
fn a_write_that_gets_a_503_is_not_sent_again_since_it_may_have_been_done() {
    let mock = busy_once(503, 0);
    let project = Project::with_probe(&mock.grant());
    assert_eq!(project.call("probe-post", json!({ "url": mock.url("/") })).ok()["status"], 503);
    assert_eq!(mock.received().len(), 1);
}

#[test]
fn the_wait_may_be_a_date() {
    for (tool, status) in [("probe-post", 429), ("probe-get", 503)] {
        let until = Arc::new(Mutex::new(None));
        let mock = Mock::start(move |_| {
            let now = SystemTime::UNIX_EPOCH.elapsed().unwrap() + Duration::from_millis(2);
            match *until.lock().unwrap().get_or_insert(now.as_secs() + 2) {
                until if now.as_secs() < until => Answer::text(status, "").header("retry-after", &http_date(until)),
                _ => Answer::text(200, "done"),
            }
        });
        let project = Project::with_probe(&mock.grant());
        assert_eq!(project.call(tool, json!({ "url": mock.url("/") })).ok()["body"], "done");
        assert_eq!(mock.received().len(), 2);
    }
}

#[test]
fn a_server_that_stays_busy_gets_four_tries_and_an_unreadable_wait_none() {
    for (wait, requests) in [("0", 4), ("Sun, 06 Nov 1994 08:49:37 GMT", 4), ("soon", 1), ("-1", 1)] {
        let mock = Mock::start(move |_| Answer::text(429, "").header("retry-after", wait));
        let project = Project::with_probe(&mock.grant());
        assert_eq!(project.call("probe-post", json!({ "url": mock.url("/") })).ok()["status"], 429);
        assert_eq!(mock.received().len(), requests, "{wait}");
    }
}

#[test]
fn a_wait_beyond_the_time_limit_is_passed_on_to_an_agent() {
    let (mock, project) = (busy_once(429, 600), Project::new());
    project.write("connectors/http-request.toml", mock.grant());
    let reply = project.call("http-request", json!({ "url": mock.url("/"), "method": "POST" })).refused(&["429"]);
    assert_eq!(reply["retryAfterSeconds"], 600);
    assert_eq!((mock.received().len(), in_doubt(&project).len()), (1, 0));
}

#[test]
fn a_wait_beyond_the_time_limit_delays_a_jobs_next_try() {
    let (mock, project) = (busy_once(429, 5), Project::new());
    project.write("connectors/http-request.toml", format!("{}[limits]\ntime = \"4s\"\n", mock.grant()));
    with_job(&project, "http-request", json!({ "url": mock.url("/"), "method": "POST" }), 1);
    assert_eq!(run_job(&project.serve(&[]))["status"], "completed");
    assert_waited(&mock, 5);
}
