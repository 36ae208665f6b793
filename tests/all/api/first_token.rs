//! What a server allows before the first token is made, and by which names it may be reached.

use serde_json::json;

use super::server::assert_ends;
use super::{Server, order, run, shop, token};
use crate::support::{Project, assert_says};

#[test]
fn the_first_token_closes_a_running_server_and_revoking_the_last_does_not_open_it() {
    let project = shop();
    let server = Server::start(&project, "");
    let (anyone, session) = (server.anyone(), server.anyone().in_a_session());
    let stream = session.begin("GET /mcp", "");
    anyone.ask("GET /api/environments").is(200);
    anyone.initialize("/mcp?actor=clerk").is(200);

    let only = token(&project, "--actor clerk");
    let assert_closed = |server: &Server| {
        assert_eq!([anyone.at(server).status_on_mcp(), session.at(server).status_on_mcp()], [401; 2]);
        anyone.at(server).initialize("/mcp?actor=clerk").is(401);
        anyone.at(server).ask("GET /api/environments").is(401);
        server.user("actor:clerk").ask("GET /services/github/user").is(401);
    };
    assert_closed(&server);
    assert_ends(stream);
    server.user(&only).call("complete-slice", order("r", "tea")).ok();

    run(&project, &format!("token revoke {only}"));
    assert_closed(&server);
    assert_closed(&Server::start(&project, ""));
}

#[test]
fn without_a_token_the_api_reaches_no_secret_and_an_actors_server_has_no_admin() {
    let project = shop();
    let owners = Server::start(&project, "");
    let owner = owners.anyone();
    assert_eq!(owner.ask("GET /api/me").is(200)["isAdmin"], true);
    owner.send("POST /api/environments", json!({ "name": "copy", "from": "default" })).is(201);
    for line in [
        "POST /api/environments/copy/connect",
        "POST /api/tokens",
        "GET /api/secrets",
        "GET /api/tenants",
        "GET /api/environments?tenant=acme",
    ] {
        owner.ask(line).is(403);
    }
    // Most likely it is for another project, and its bearer does not expect to be `owner` here.
    owners.user("sht_0123456789abcdef_0123").ask("GET /api/me").is(401);

    let clerks = Server::start(&project, "--actor clerk");
    for clerk in [clerks.anyone(), owners.user("actor:clerk")] {
        clerk.ask("GET /api/environments/default/log").is(403);
        clerk.ask("POST /api/environments/default/freeze").is(403);
        clerk.ask("GET /metrics").is(403);
    }
}

#[test]
fn a_public_url_needs_a_token_and_then_passes_as_host_and_origin_and_makes_the_links() {
    let project = Project::from_template("github_default", "");
    let refused = project.run(&["serve", "--http", "0", "--public-url", "https://hub.example"]);
    assert_eq!(refused.code, 2);
    assert_says(&refused.stderr, &["--public-url", "token create"]);

    let secret = token(&project, "--actor lead");
    for wrong in ["hub.example", "https://hub.example/under/here", "ftp://hub.example", "https://me@hub.example"] {
        assert_says(
            &project.run(&["serve", "--http", "0", "--public-url", wrong]).stderr,
            &[wrong, "a scheme and a host"],
        );
    }
    let server = Server::start(&project, "--public-url https://hub.example/ --public-url http://inner:8080");
    let lead = server.user(&secret);
    let cases = [
        ("host", "hub.example", 200),
        ("host", "HUB.example:443", 200),
        ("origin", "https://hub.example", 200),
        ("host", "other.example", 403),
        ("host", "other.example@hub.example", 403),
        ("host", "192.0.2.1", 403),
        ("origin", "http://hub.example", 403),
        ("origin", "https://hub.example.other.example", 403),
    ];
    for (name, value, status) in cases {
        let user = lead.with(name, value);
        let statuses = [user.status_on_mcp(), user.ask("GET /api/me").status, user.ask("GET /ready").status];
        assert_eq!(statuses, [status; 3], "{name}: {value}");
    }
    for (host, origin) in [("localhost", "https://hub.example"), ("inner:8080", "http://inner:8080")] {
        let repository = lead.with("host", host).ask("GET /services/github/repos/acme/product").is(200);
        assert_eq!(repository["clone_url"], format!("{origin}/services/github/acme/product.git"));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn with_a_token_an_address_off_loopback_gets_as_far_as_being_bound() {
    let project = Project::new();
    token(&project, "--operator");
    // The port is taken, so nothing ever listens there.
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("0.0.0.0:{}", taken.local_addr().unwrap().port());
    assert_says(&project.run(&["serve", "--http", &address]).stderr, &["cannot be listened on"]);
}
