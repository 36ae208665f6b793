//! Every route and every tool, with another tenant's token and with each lesser kind of token.

use serde_json::{Value, json};

use super::{Server, User, add_tenant, each, order, run, shop, token};
use crate::support::{Project, Reply, Rest};

/// In the victim's state, and in no answer to anyone else.
const PRIVATE: &str = "private-words";
const GIT_REFS: &str = "GET /services/github/acme/product.git/info/refs?service=git-";

/// The tenant `victim` has something of everything, and `rival` has the same project and nothing in it.
struct Scene {
    project: Project,
    server: Server,
    operator: User,
    admin: User,
    actor: User,
    rival_admin: User,
    rival_actor: User,
    /// The admin of the host's own project.
    local_admin: User,
    /// With no token, a made-up one, a revoked one, and one that worked before there were tokens.
    strangers: [User; 4],
}

impl Scene {
    fn new() -> Self {
        let project = shop();
        project.write("stagehost.toml", "template = \"github_default\"");
        ["victim", "rival"].iter().for_each(|name| add_tenant(&project, name));
        let (secret, server) = (token(&project, "--operator"), Server::start(&project, ""));
        let operator = server.user(&secret);
        let make =
            |token: Value| operator.send("POST /api/tokens", token).is(201)["token"].as_str().unwrap().to_owned();
        let admin_of = |tenant: Option<&str>| server.user(&make(json!({ "tenant": tenant, "kind": "tenant-admin" })));
        let owner_in = |tenant: &str| make(json!({ "tenant": tenant, "actor": "owner" }));
        let (admin, actor, revoked) = (admin_of(Some("victim")), server.user(&owner_in("victim")), owner_in("victim"));
        run(&project, &format!("token revoke {revoked}"));
        actor.call("complete-slice", order("r", PRIVATE)).ok();
        actor.send("POST /services/github/repos/acme/product/issues", json!({ "title": PRIVATE })).is(201);
        actor.send("POST /services/github/orgs/acme/repos", json!({ "name": "hidden" })).is(201);
        admin.send("POST /api/environments/default/snapshots", json!({ "name": PRIVATE })).is(201);
        admin.send("PUT /api/secrets/KEY", json!({ "value": PRIVATE })).is(200);
        admin.send("POST /api/tokens", json!({ "actor": "clerk", "label": PRIVATE })).is(201);
        Self {
            strangers: [
                server.anyone(),
                server.user("sht_0123456789abcdef_0"),
                server.user(&revoked),
                server.user("actor:owner"),
            ],
            rival_admin: admin_of(Some("rival")),
            rival_actor: server.user(&owner_in("rival")),
            local_admin: admin_of(None),
            admin,
            actor,
            operator,
            project,
            server,
        }
    }

    /// All that an attempt could have changed. The `seq` of an environment moves even for a read.
    fn victims_state(&self) -> Vec<Value> {
        let paths = ["environments", "tokens", "secrets", "tenants/victim", "tenants/victim/deployments"];
        paths.iter().map(|path| self.admin.ask(&format!("GET /api/{path}")).is(200)).collect()
    }
}

#[track_caller]
fn assert_learns_nothing(what: &str, answer: &Rest, status: Option<u16>) {
    assert!(status.is_none_or(|status| answer.status == status) && answer.status < 500, "{what}: {answer:?}");
    assert!(!answer.text.contains(PRIVATE) && !answer.text.contains("victim"), "{what}: {answer:?}");
}

/// Each route of the OpenAPI document, as in `GET /api/me`, with the kinds of token that it takes.
fn routes(scene: &Scene) -> Vec<(String, Value)> {
    let document = scene.operator.ask("GET /api/openapi.json").is(200);
    let mut routes = Vec::new();
    for (path, methods) in document["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            let declared = each(&operation["parameters"], "name").to_string();
            assert!(path.split('{').skip(1).all(|rest| declared.contains(rest.split('}').next().unwrap())), "{path}");
            assert!(operation["summary"] != "" && operation["operationId"].is_string(), "{path}");
            routes.push((format!("{} {path}", method.to_uppercase()), operation["x-token-kinds"].clone()));
        }
    }
    assert!(routes.len() > 40);
    routes
}

#[test]
fn no_route_or_tool_serves_another_tenant_or_a_lesser_kind_of_token() {
    let scene = Scene::new();
    let tools = each(&scene.admin.ask("GET /api/environments/default/tools").is(200)["tools"], "name");
    let offered = each(&scene.actor.mcp("tools/list", json!({})).is(200)["result"]["tools"], "name");
    let (tools, offered) = (tools.as_array().unwrap(), offered.as_array().unwrap());
    let for_operators: Vec<_> = tools.iter().filter(|tool| !offered.contains(tool)).collect();
    assert!(offered.len() > 50 && !for_operators.is_empty());
    for tool in for_operators {
        scene.actor.call(tool.as_str().unwrap(), json!({})).refused(&["not offered"]);
        scene.actor.call("call-tool", json!({ "name": tool })).refused(&["not offered"]);
    }
    let session = scene.actor.in_a_session();
    let before = scene.victims_state();
    walk_the_transports(&scene);
    tools.iter().for_each(|tool| try_a_tool(&scene, &session, tool.as_str().unwrap()));
    walk_the_api(&scene);
    assert_eq!(scene.victims_state(), before);
    assert_eq!(session.call("get-run", json!({ "sessionId": "r" })).ok()["facts"]["item"], PRIVATE);
    assert!(!scene.server.stderr().contains("sht_") && run(&scene.project, "tenant list").contains("victim"));
}

fn walk_the_api(scene: &Scene) {
    let token_id = scene.actor.ask("GET /api/me").is(200)["id"].as_str().unwrap().to_owned();
    let names =
        [("env", "default"), ("run", "r"), ("seq", "1"), ("tool", "get-run"), ("name", "KEY"), ("id", &token_id)];
    for (route, kinds) in routes(scene) {
        let takes = |kind: &str| kinds.as_array().unwrap().contains(&json!(kind));
        // The document is what the server goes by, so its word alone would prove nothing.
        let is_for_actors = ["/api/me", "/api/openapi.json", "/events"].iter().any(|end| route.ends_with(end));
        let is_for_operators = ["GET /api/tenants", "POST /api/tenants", "DELETE /api/tenants/{tenant}"]
            .contains(&&*route)
            || route.ends_with("/quotas");
        assert_eq!([takes("actor"), takes("tenant-admin")], [is_for_actors, !is_for_operators], "{route}");

        let line = names.iter().fold(route.clone(), |line, (name, value)| line.replace(&format!("{{{name}}}"), value));
        let aimed_at = |tenant: &str| format!("{}?tenant={tenant}", line.replace("{tenant}", tenant));
        scene
            .strangers
            .iter()
            .for_each(|user| assert_learns_nothing(&route, &user.ask(&aimed_at("victim")), Some(401)));
        for user in [&scene.rival_admin, &scene.rival_actor, &scene.local_admin] {
            let answer = user.ask(&aimed_at("victim"));
            assert_learns_nothing(&route, &answer, Some(403));
            assert_eq!(answer.text, user.ask(&aimed_at("absent")).text, "{route}");
            if !route.contains("{tenant}") {
                // With no tenant named it is about the caller's own, and with one in the body about none.
                assert_learns_nothing(&route, &user.ask(&line), None);
                let in_the_body = user.send(&line, json!({ "tenant": "victim", "actor": "owner", "name": "x" }));
                assert_learns_nothing(&route, &in_the_body, None);
            }
        }
        for (user, kind) in [(&scene.actor, "actor"), (&scene.admin, "tenant-admin")] {
            if !takes(kind) {
                assert_learns_nothing(&route, &user.ask(&aimed_at("victim")), Some(403));
            }
        }
    }
}

fn walk_the_transports(scene: &Scene) {
    let lines = [
        "POST /mcp",
        "GET /mcp",
        "DELETE /mcp/",
        "GET /services/github/repos/acme/product/issues/1",
        "PATCH /services/github/repos/acme/product/issues/1",
        "GET /services/absent/anything",
        &format!("{GIT_REFS}upload-pack"),
        &format!("{GIT_REFS}receive-pack"),
        "POST /services/github/acme/product.git/git-upload-pack",
        "POST /services/github/acme/product.git/git-receive-pack",
    ];
    for line in lines {
        let service = line.rsplit('/').next().filter(|end| end.starts_with("git-"));
        let kind = service.map_or("application/json".to_owned(), |name| format!("application/x-{name}-request"));
        let ask = |user: &User| user.with("content-type", &kind).ask(line);
        scene.strangers.iter().for_each(|user| assert_learns_nothing(line, &ask(user), Some(401)));
        for user in [&scene.operator, &scene.admin, &scene.rival_admin] {
            assert_learns_nothing(line, &ask(user), Some(403));
        }
        assert_learns_nothing(line, &ask(&scene.rival_actor), None);
    }
    for service in ["upload-pack", "receive-pack"] {
        scene.rival_actor.ask(&format!("{GIT_REFS}{service}").replace("product", "hidden")).is(404);
    }
    for line in ["GET /metrics", "GET /api", "GET /api/absent", "PATCH /api/environments"] {
        scene.strangers.iter().for_each(|user| assert_learns_nothing(line, &user.ask(line), Some(401)));
        assert_learns_nothing(line, &scene.actor.ask(line), Some(403));
    }
    [&scene.admin, &scene.local_admin].iter().for_each(|user| drop(user.ask("GET /metrics").is(403)));
    assert_eq!(scene.operator.ask("GET /metrics").status, 200);
    ["GET /health", "GET /ready"]
        .iter()
        .for_each(|line| assert_learns_nothing(line, &scene.server.anyone().ask(line), Some(200)));
}

fn try_a_tool(scene: &Scene, session: &User, tool: &str) {
    let arguments = json!({ "sessionId": "r", "timeout": 0, "owner": "acme", "repo": "product", "issue_number": 1 });
    let answer = scene.rival_actor.try_call(tool, arguments.clone());
    assert_learns_nothing(tool, &answer, Some(200));
    assert!(!Reply::of(&answer.body["result"]).text.is_empty());
    let in_the_victims_session = session.with("authorization", scene.rival_actor.header("authorization"));
    for user in [&in_the_victims_session, &scene.admin, &scene.operator] {
        assert_learns_nothing(tool, &user.try_call(tool, arguments.clone()), Some(403));
    }
    let line = format!("POST /api/environments/default/tools/{tool}?tenant=victim");
    for user in [&scene.rival_admin, &scene.actor] {
        assert_learns_nothing(tool, &user.send(&line, arguments.clone()), Some(403));
    }
}
