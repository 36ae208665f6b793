//! How long the host waits for the other end of a connection.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use super::lasting;
use crate::limits::assert_fails;
use crate::support::{Answer, Company, Mock, Project, assert_says};

fn connect(company: &Company, head: &str) -> TcpStream {
    let mut stream = TcpStream::connect(company.origin.trim_start_matches("http://")).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(900))).unwrap();
    stream.write_all(head.replacen('\n', " HTTP/1.1\nHost: localhost\n", 1).replace('\n', "\r\n").as_bytes()).unwrap();
    stream
}

fn until_closed(mut stream: TcpStream) -> String {
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    answer
}

#[test]
#[ignore = "takes a minute"]
fn a_wait_in_the_admin_api_ends_after_a_minute() {
    let company = Company::of(Project::new());
    let stream = connect(&company, "GET /api/environments/default/log?after=1000&wait=5000\nConnection: close\n\n");
    assert_says(&lasting(60, || until_closed(stream)), &["200 OK", "\"entries\":[]"]);
}

#[test]
#[ignore = "takes a minute"]
fn a_body_that_falls_silent_is_given_up_after_a_minute() {
    let company = Company::of(Project::new());
    let mut stream = connect(&company, "POST /mcp\nContent-Length: 9000000\n\n");
    stream.write_all(&vec![b' '; 8 << 20]).unwrap();
    assert_says(&lasting(60, || until_closed(stream)), &["408"]);
}

#[test]
#[ignore = "takes ten minutes"]
fn an_idle_connection_is_closed() {
    let company = Company::of(Project::new());
    assert_says(&lasting(620, || until_closed(connect(&company, "GET /health\n\n"))), &["200 OK"]);
}

#[test]
#[ignore = "takes ten minutes"]
fn a_push_that_goes_on_for_ten_minutes_is_refused() {
    let company = Company::start("github_default", "");
    let head = "POST /services/github/acme/product.git/git-receive-pack\nContent-Length: 100000000\n\
                Content-Type: application/x-git-receive-pack-request\nConnection: close\n\n";
    let mut stream = connect(&company, head);
    let command = format!("{} {} refs/tags/t\0report-status", "0".repeat(40), "1".repeat(40));
    let start = [format!("{:04x}{command}0000PACK", command.len() + 4).as_bytes(), &[0, 0, 0, 2, 0, 1, 0, 0]].concat();
    // A blob of 16 KiB of zeros, stored as it is, with its Adler-32.
    let blob = [&[0xB0, 0x80, 0x08, 0x78, 1, 1, 0, 0x40, 0xFF, 0xBF][..], &[0; 1 << 14], &[0x40, 0, 0, 1]].concat();
    stream.write_all(&start).unwrap();
    for _ in 0..605 {
        stream.write_all(&blob).unwrap();
        std::thread::sleep(Duration::from_secs(1));
    }
    stream.write_all(&vec![0; 100_000_000 - start.len() - 605 * blob.len()]).unwrap();
    assert_says(&until_closed(stream), &["ng refs/tags/t It took too long"]);
}

#[test]
#[ignore = "takes half a minute"]
fn a_silent_registry_is_given_up() {
    let (project, registry) = (Project::new(), Mock::start(|_| Answer::Silence));
    let reference = format!("oci://127.0.0.1:{}/acme/weather:1", registry.port);
    lasting(30, || assert_fails(&project, &["connector", "add", &reference], &["silent for 30s"]));
}

#[test]
#[ignore = "takes ten minutes"]
fn a_pull_that_trickles_is_given_up_after_ten_minutes() {
    let registry = TcpListener::bind("127.0.0.1:0").unwrap();
    let reference = format!("oci://{}/acme/weather:1", registry.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in registry.incoming().flatten() {
            std::thread::spawn(move || {
                let mut sent = stream.read(&mut [0; 4_096]).and_then(|_| stream.write(b"HTTP/1.1 200 OK\r\n\r\n"));
                while sent.is_ok() {
                    std::thread::sleep(Duration::from_secs(5));
                    sent = stream.write(b" ");
                }
            });
        }
    });
    lasting(600, || assert_fails(&Project::new(), &["connector", "add", &reference], &["more than 600s"]));
}

#[test]
#[ignore = "takes two minutes"]
fn a_replica_that_is_made_to_time_out_is_silent_for_two_minutes() {
    let project = Project::from_template("github_default", "");
    project.write("faults.toml", "faults = [{ tool = '*', fault = 'timeout' }]");
    project.run(&["env", "faults", "default", "faults.toml"]).success();
    let company = Company::of(project);
    let answer = lasting(120, || until_closed(connect(&company, "GET /services/github/user\nConnection: close\n\n")));
    assert!(!answer.contains("200 OK"), "{answer}");
}

#[cfg(unix)]
#[test]
#[ignore = "takes half a minute"]
fn a_server_that_is_told_to_stop_waits_only_so_long_for_a_request() {
    let company = Company::of(Project::new());
    let mut stream = connect(&company, "POST /mcp\nContent-Length: 9000000\n\n");
    // More than the sockets hold, so the server is reading it by the time that it has gone out.
    stream.write_all(&vec![b' '; 8 << 20]).unwrap();
    company.server.signal("TERM");
    assert_eq!(lasting(20, || until_closed(stream)), "");
}
