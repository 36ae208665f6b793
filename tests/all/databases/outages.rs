//! A database that goes away, and a connection that fails in the middle of a commit.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use serde_json::{Value, json};

use super::server::{PASSWORD, Server};
use super::{count, with_errand};
use crate::support::{Answer, Client, Mock, Project, Reply, assert_says, eventually};

/// What becomes of the next commit of a call to `probe-count`.
#[derive(Clone, Copy, PartialEq)]
enum Mishap {
    NeverArrives,
    AnswerIsLost,
    /// The same, and the server cannot be reached afterwards.
    AnswerAndServerAreLost,
    /// The host falls silent with the lock held, and its connection stays open.
    Stalls,
}

/// Stands between a host and the server.
struct Wire {
    url: String,
    /// The mishap to come, and whether the server is cut off.
    state: Arc<Mutex<(Option<Mishap>, bool)>>,
}

impl Wire {
    fn to(server: &Server) -> Self {
        let (listener, port) = (TcpListener::bind("127.0.0.1:0").unwrap(), server.port);
        let url = server.url("").replace(&format!(":{port}/"), &format!(":{}/", listener.local_addr().unwrap().port()));
        let wire = Self { url, state: Arc::default() };
        let state = wire.state.clone();
        thread::spawn(move || {
            for host in listener.incoming().flatten() {
                let (database, state) = (TcpStream::connect(("127.0.0.1", port)).unwrap(), state.clone());
                thread::spawn(move || carry(&host, &database, &state));
            }
        });
        wire
    }
}

fn carry(host: &TcpStream, database: &TcpStream, state: &Mutex<(Option<Mishap>, bool)>) {
    let mishap = Mutex::new(None);
    let has = |bytes: &[u8], part: &str| String::from_utf8_lossy(bytes).contains(part);
    // `passes` says whether to pass the bytes on, or gives `None` to hang up.
    let pump = |mut from: &TcpStream, mut to: &TcpStream, passes: &dyn Fn(&[u8]) -> Option<bool>| {
        let mut buffer = vec![0; 1 << 20];
        to.set_nodelay(true).unwrap();
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let is_cut_off = state.lock().unwrap().1;
            match passes(&buffer[..length]).filter(|_| !is_cut_off) {
                Some(passes) if !passes || to.write_all(&buffer[..length]).is_ok() => {}
                _ => break,
            }
        }
        [host, database].iter().for_each(|stream| drop(stream.shutdown(Shutdown::Both)));
    };
    let request = |bytes: &[u8]| {
        let mut mishap = mishap.lock().unwrap();
        if has(bytes, r#""tool":"probe-count""#) {
            *mishap = state.lock().unwrap().0.take();
        }
        (*mishap != Some(Mishap::NeverArrives)).then_some(*mishap != Some(Mishap::Stalls))
    };
    let answer = |bytes: &[u8]| match *mishap.lock().unwrap() {
        Some(mishap) if has(bytes, "COMMIT") => {
            (state.lock().unwrap().1 = mishap == Mishap::AnswerAndServerAreLost, None).1
        }
        mishap => Some(mishap.is_none()),
    };
    thread::scope(|scope| {
        scope.spawn(|| pump(host, database, &request));
        pump(database, host, &answer);
    });
}

/// The tool's result, or what the host says instead.
fn try_call(client: &Client, tool: &str, arguments: Value) -> Result<Value, String> {
    let response = client.try_request("tools/call", json!({ "name": tool, "arguments": arguments })).unwrap();
    match response.get("error") {
        Some(error) => Err(error.to_string()),
        None => {
            Some(Reply::of(&response["result"])).map(|it| if it.is_error { Err(it.text) } else { Ok(it.body) }).unwrap()
        }
    }
}

fn try_count(client: &Client) -> Result<Value, String> {
    try_call(client, "probe-count", json!({ "key": "k" })).map(|mut result| result["count"].take())
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_outage_gives_errors_that_can_be_retried_and_ends_without_a_restart() {
    let server = Server::start();
    let project = with_errand(Project::with_probe("").on_postgres(&server.url("")));
    let client = project.serve(&[]);
    for (mode, before) in [("fast", 1), ("immediate", 3)] {
        assert_eq!(try_count(&client), Ok(before.into()));
        server.stop(mode);
        let said = try_count(&client).unwrap_err();
        assert_says(&said, &["unavailable", "Try again"]);
        server.resume("");
        assert_eq!(try_count(&client), Ok((before + 1).into()));
        client.complete(mode, "ask", json!({})).ok();
        assert_eq!(client.settled(mode)["open"], json!(["answer"]));
        assert!(!(said + &client.wait_for_stderr("The database is back")).contains(PASSWORD));
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_commit_whose_connection_is_lost_is_reported_as_what_it_came_to() {
    let server = Server::start();
    let wire = Wire::to(&server);
    let project = Project::with_probe("").on_postgres(&wire.url);
    let client = project.serve(&[]);
    let count_despite = |mishap| {
        *wire.state.lock().unwrap() = (mishap, false);
        try_count(&client)
    };
    assert_says(&count_despite(Some(Mishap::NeverArrives)).unwrap_err(), &["unavailable", "Try again"]);
    assert_eq!(count_despite(Some(Mishap::AnswerIsLost)), Ok(1.into()));
    assert_says(&count_despite(Some(Mishap::AnswerAndServerAreLost)).unwrap_err(), &["may have been stored"]);
    assert_eq!(count_despite(None), Ok(3.into()));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_host_that_falls_silent_with_the_lock_loses_it_and_its_write() {
    let server = Server::start();
    let wire = Wire::to(&server);
    let mut project = Project::with_probe("").on_postgres(&wire.url);
    let client = project.serve(&[]);
    project = project.on_postgres(&server.url(""));
    wire.state.lock().unwrap().0 = Some(Mishap::Stalls);
    thread::scope(|scope| {
        let stalled = scope.spawn(|| try_count(&client));
        eventually("the commit", || wire.state.lock().unwrap().0.is_none().then_some(()));
        assert_eq!(count(&project), 1);
        assert_says(&stalled.join().unwrap().unwrap_err(), &["unavailable"]);
    });
    assert_eq!(try_count(&client), Ok(2.into()));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_write_that_is_outside_during_an_outage_is_never_called_safe_to_repeat() {
    let (server, (answer, may_answer)) = (Server::start(), mpsc::channel());
    let may_answer = Mutex::new(may_answer);
    let mock = Mock::start(move |_| may_answer.lock().unwrap().recv().map(|()| Answer::text(200, "paid")).unwrap());
    let project =
        Project::with_probe(&format!("{}[limits]\ntime = \"1h\"\n", mock.grant())).on_postgres(&server.url(""));
    let client = project.serve(&[]);
    let pay = |requests: usize, meanwhile: &dyn Fn()| {
        thread::scope(|scope| {
            let paying = scope.spawn(|| try_call(&client, "probe-post", json!({ "url": mock.url("/") })));
            mock.wait_for(requests);
            server.stop("fast");
            answer.send(()).unwrap();
            meanwhile();
            paying.join().unwrap()
        })
    };
    assert_eq!(pay(1, &|| server.resume("")).unwrap()["body"], "paid");
    assert_says(&pay(2, &|| ()).unwrap_err(), &["may have been stored"]);
    server.resume("");
    eventually("the doubt", || project.journal().into_iter().find(|entry| entry["status"] == "in-doubt"));
    assert_eq!(mock.received().len(), 2);
}
