use super::*;

#[test]
fn the_same_connector_reaches_the_replica_where_there_is_one_and_the_real_host_elsewhere() {
    let (project, real) = rehearsal("");
    let answer = project.serve(&["--actor", "qa"]).call("probe-post", new_issue(&real)).ok();
    let issue = body_of(&answer);
    assert_eq!((&answer["status"], &issue["user"]["login"]), (&json!(201), &json!("qa")));
    assert_eq!(issue["url"], real.url(&format!("/v3{ISSUES}/1")));
    assert_eq!((count_issues(&project), real.received().len()), (1, 0));
    let journal = project.journal();
    let steps = journal.iter().filter(|it| it["actor"] == "qa").map(|it| format!("{} {}", it["tool"], it["status"]));
    assert_eq!(
        Vec::from_iter(steps).join(", ").replace('"', ""),
        "probe-post sending, github_create_issue ok, probe-post answered, probe-post ok"
    );

    // Beside the path that is served, and in an environment without the replica.
    assert_eq!(project.call("probe-get", json!({ "url": real.url("/v30") })).ok()["body"], "real");
    project.run(&["env", "create", "production"]).success();
    let output = project.run(&["call", "probe-post", &new_issue(&real).to_string(), "--env", "production"]).success();
    assert_eq!((output.json()["body"].take(), real.received().len()), (json!("real"), 2));
}

#[test]
fn routing_grants_nothing_and_a_connector_can_be_kept_on_the_real_host() {
    let (project, real) = rehearsal("");
    project.write("connectors/probe.toml", "").call("probe-post", new_issue(&real)).refused(&["may not reach"]);
    project.write("connectors/probe.toml", format!("[http]\nallow = [\"{}\"]\nreal = true\n", real.url("")));
    assert_eq!(project.call("probe-post", new_issue(&real)).ok()["body"], "real");
    assert_eq!(count_issues(&project), 0);
}

/// The environment is disconnected, so a request that was not routed would be refused and not sent.
#[test]
fn each_vendors_own_host_is_served_without_outside_access_or_a_secret() {
    let project = Project::from_template("software_company_default", "");
    let hosts = r#"["https://api.github.com", "https://gitlab.com", "https://*.atlassian.net"]"#;
    let grants = format!("[http]\nallow = {hosts}\n[secrets]\nTOKEN = {{ hosts = {hosts} }}\n");
    project.connector("probe", &guest("probe"), &grants).run(&["env", "disconnect", "default"]).success();
    let client = project.serve(&["--actor", "lead"]);
    for (url, field) in [
        ("https://api.github.com/user", "login"),
        ("https://gitlab.com/api/v4/user", "username"),
        ("https://acme.atlassian.net/rest/api/3/myself", "accountId"),
    ] {
        assert_eq!(body_of(&client.call("probe-get", json!({ "url": url, "secret": "TOKEN" })).ok())[field], "lead");
    }
    let missing = client.call("probe-get", json!({ "url": "https://api.github.com/repos/acme/none?per_page=1" })).ok();
    assert!(missing["status"].as_u64().unwrap() >= 400);
}

#[test]
fn a_connector_is_no_way_round_the_gate_but_a_slices_job_passes() {
    let (project, real) = rehearsal(r#"gate = { tools = ["github_create_issue"] }"#);
    let answer = project.call("probe-post", new_issue(&real)).ok();
    assert_eq!(answer["status"], 403);
    assert_says(answer["body"].as_str().unwrap(), &["is gated"]);

    let job = json!([{ "tool": "probe-post", "with": new_issue(&real), "as": "made" }]);
    project.slice("report/file", &format!("role: any\njobs: {job}\nthen: filed"));
    project.call("complete-slice", json!({ "sessionId": "r", "sliceId": "file" })).ok();
    assert_eq!(project.call("get-run", json!({ "sessionId": "r" })).ok()["facts"]["made"]["status"], 201);
    assert_eq!(count_issues(&project), 1);

    project.run(&["env", "freeze", "default"]).success();
    let read = json!({ "url": real.url(&format!("/v3{ISSUES}")) });
    assert_eq!(body_of(&project.call("probe-get", read).ok())[0]["title"], "By a connector");
}

#[test]
fn a_replica_gets_a_placeholder_for_each_secret_and_so_keeps_none() {
    let (project, real) = rehearsal("");
    let secret = format!("[secrets]\nTOKEN = {{ hosts = [\"{}\"], expose = true }}", real.url(""));
    project.write("connectors/probe.toml", real.grant() + "\n" + &secret).write(".env", "TOKEN=open-sesame");
    let url = real.url(&format!("/v3{ISSUES}"));
    let listing = json!({ "url": format!("{url}?labels=open-sesame") });
    assert_eq!(project.call("probe-get", listing).ok()["status"], 200);
    let request = json!({ "url": url, "body": r#"{"title": "open-sesame"}"#, "secret": "TOKEN" });
    assert_eq!(project.call("probe-post", request).ok()["status"], 201);

    let issues = project.call("github_list_issues", in_product(json!({}))).result();
    assert_eq!(issues[0]["title"], "stagehost-secret-TOKEN-placeholder");
    let journal = project.journal();
    let of_the_replica =
        json!(Vec::from_iter(journal.iter().filter(|entry| entry["connection"]["service"].is_object())));
    assert_eq!(of_the_replica.as_array().unwrap().len(), 2);
    assert!(!of_the_replica.to_string().contains("sesame"), "{of_the_replica}");
}
