//! `stagehost token`, and what a token selects.

use std::path::Path;
use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Value, json};

use super::server::assert_ends;
use super::{Server, add_tenant, each, order, run, shop, token};
use crate::support::{Output, Project, assert_says, eventually};

fn any_file_has(folder: &Path, text: &str) -> bool {
    std::fs::read_dir(folder).unwrap().flatten().any(|entry| match std::fs::read(entry.path()) {
        Ok(bytes) => bytes.windows(text.len()).any(|window| window == text.as_bytes()),
        Err(_) => entry.path().is_dir() && any_file_has(&entry.path(), text),
    })
}

#[test]
fn a_token_is_printed_alone_listed_without_itself_and_revoked_by_itself_or_its_id() {
    let project = shop();
    add_tenant(&project, "acme");
    let printed = run(&project, "token create --tenant ACME --actor Clerk --label till --expires 30d");
    let (first, second) = (printed.strip_suffix('\n').unwrap(), token(&project, "--tenant acme --tenant-admin"));
    token(&project, "--operator");
    assert!(!first.contains(char::is_whitespace) && !any_file_has(&project.path(".stagehost"), &first[21..]));

    let list =
        |flags: &str| serde_json::from_str::<Value>(&run(&project, &format!("token list --json {flags}"))).unwrap();
    assert_eq!(each(&list(""), "kind"), json!(["actor", "tenant-admin", "operator"]));
    assert_eq!(each(&list("--tenant acme"), "actor"), json!(["clerk", null]));
    let shown = run(&project, "token list");
    assert_says(&shown, &["tenant acme; clerk in default; expires 20", "till"]);
    assert!(!shown.contains(&first[21..]));

    run(&project, &format!("token revoke {}", list("")[0]["id"].as_str().unwrap().to_uppercase()));
    run(&project, &format!("token revoke {second}"));
    assert_eq!(each(&list(""), "kind"), json!(["operator"]));
    let again = project.run(&["token", "revoke", &second]);
    assert!(again.code != 0 && !again.stderr.contains(&second), "{again:?}");
}

#[test]
fn a_token_that_would_not_be_what_was_asked_for_is_not_made() {
    let project = shop();
    let cases: [(&[&str], &str); 7] = [
        (&["--operator", "--actor", "clerk"], "Leave out"),
        (&["--tenant-admin", "--env", "trial"], "Leave out"),
        (&["--tenant", "nobody", "--actor", "clerk"], "nobody"),
        (&["--actor", " "], "actor's name"),
        (&["--actor", "clerk", "--env", "../x"], "an environment"),
        (&["--actor", "clerk", "--expires", "soon"], "not a duration"),
        (&["--actor", "clerk", "--expires", "-1h"], "cannot last"),
    ];
    for (flags, why) in cases {
        let output = project.run(&[&["token", "create"], flags].concat());
        assert_eq!((output.code, output.stdout.as_str()), (2, ""), "{flags:?}");
        assert_says(&output.stderr, &[why]);
    }
    assert_eq!(Server::start(&project, "").anyone().status_on_mcp(), 200);
}

#[test]
fn a_token_selects_tenant_environment_and_actor_whatever_the_server_was_started_with() {
    let project = shop();
    add_tenant(&project, "acme");
    run(&project, "env create trial");
    run(&project, "env create trial --tenant acme");
    let server = Server::start(&project, "--actor someone");
    let places = ["--env default", "--env trial", "--tenant acme --env default", "--tenant acme --env trial"];
    for (number, place) in places.iter().enumerate() {
        let user = server.user(&token(&project, &format!("{place} --actor clerk{number}")));
        user.call("complete-slice", order("r", place)).ok();
        user.in_a_session().call("register-agent", json!({ "username": "owner" })).refused(&["cannot become"]);
        user.initialize("/mcp?actor=owner").is(403);
        let entry: Value = serde_json::from_str(&run(&project, &format!("log --json --run r {place}"))).unwrap();
        assert_eq!((&entry["actor"], &entry["arguments"]), (&json!(format!("clerk{number}")), &order("r", place)));
    }
    let stray = server.user(&token(&project, "--env trail --actor clerk")).initialize("/mcp");
    assert!(stray.status == 403 && !stray.text.contains("trial"), "{stray:?}");
}

#[test]
fn a_token_that_is_revoked_or_expires_or_loses_its_tenant_stops_on_every_server_and_in_open_streams() {
    let project = shop();
    add_tenant(&project, "acme");
    let servers = [Server::start(&project, ""), Server::start(&project, "")];
    let [revoked, orphaned] = ["--actor clerk", "--tenant acme --actor clerk"].map(|flags| token(&project, flags));
    let stream_of = |token: &String| servers[1].user(token).in_a_session().begin("GET /mcp", "");
    let streams = [stream_of(&revoked), stream_of(&orphaned)];
    let waiting = servers[0].user(&revoked);
    let wait = std::thread::spawn(move || waiting.try_call("get-next-event", json!({ "sessionId": "r" })));

    run(&project, &format!("token revoke {revoked}"));
    run(&project, "tenant delete acme");
    add_tenant(&project, "acme");
    let expired = token(&project, "--actor clerk --expires 1s");
    streams.into_iter().for_each(assert_ends);
    wait.join().unwrap().is(401);
    let unknown = servers[0].user(&format!("{}0", token(&project, "--actor clerk"))).ask("GET /api/me");
    for (server, token) in servers.iter().flat_map(|server| [&revoked, &orphaned, &expired].map(|it| (server, it))) {
        let refusal = || Some(server.user(token).ask("GET /api/me")).filter(|answer| answer.status != 200);
        let refusal = eventually("the token to stop working", refusal);
        assert_eq!((refusal.status, &refusal.text), (401, &unknown.text));
        assert_says(refusal.header("www-authenticate"), &["Bearer", "invalid_token"]);
    }
}

#[test]
fn a_service_takes_a_token_in_each_vendors_way_and_journals_none() {
    let project = Project::from_template("github_default", "");
    let secret = token(&project, "--actor engineer");
    let server = Server::start(&project, "");
    let basic = |pair: String| format!("Basic {}", BASE64.encode(pair));
    let ways = [
        ("authorization", format!("bearer {secret}")),
        ("authorization", format!("token {secret}")),
        ("authorization", secret.clone()),
        ("authorization", basic(format!("lead@acme.local:{secret}"))),
        ("authorization", basic(format!("{secret}:x-oauth-basic"))),
        ("private-token", secret.clone()),
    ];
    for (name, value) in &ways {
        assert_eq!(server.anyone().with(name, value).ask("GET /services/github/user").is(200)["login"], "engineer");
    }
    let issues = format!("GET /services/github/repos/acme/product/issues?private_token={secret}&state=all");
    server.anyone().ask(&issues).is(200);
    assert!(!any_file_has(&project.path(".stagehost"), &secret) && !server.stderr().contains(&secret));
    // A browser would repeat it unasked.
    server.anyone().with("authorization", &ways[3].1).ask("GET /api/me").is(401);
    server.anyone().ask(&format!("GET /api/me?access_token={secret}")).is(401);
}

#[test]
fn git_is_asked_for_a_password_and_pushes_as_the_tokens_actor() {
    let project = Project::from_template("github_default", "");
    let secret = token(&project, "--actor engineer");
    let (server, folder) = (Server::start(&project, ""), tempfile::tempdir().unwrap());
    let git = |words: &str| {
        let mut git = Command::new("git");
        git.current_dir(&folder).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        git.envs([("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_TERMINAL_PROMPT", "0")]);
        Output::of(git.args(["-c", "user.name=Ada", "-c", "user.email=ada@example.com"]).args(words.split(' ')))
    };
    let clone = |password: &str| {
        git(&format!("clone http://me:{password}@{}/services/github/acme/product.git .", server.address))
    };
    assert_says(&clone("actor:lead").stderr, &["Authentication failed"]);
    clone(&secret).success();
    git("commit --allow-empty --message Work").success();
    git("push origin HEAD:refs/heads/work").success();
    assert_eq!(project.journal().iter().find(|entry| entry["tool"] == "github_git_push").unwrap()["actor"], "engineer");
}
