use super::*;

fn set(project: &Project, rules: &str) {
    project.write("faults.toml", rules).run(&["env", "faults", "default", "faults.toml"]).success();
}

fn once(tool: &str, fault: &str) -> String {
    format!("[[faults]]\ntool = \"{tool}\"\nfault = \"{fault}\"\ntimes = 1\n")
}

#[test]
fn a_tool_meets_each_fault_as_it_would_at_the_real_service() {
    let project = Project::from_template("github_default", "");
    let create = || project.call("github_create_issue", in_product(json!({ "title": "One" })));
    let rules = ["rate-limit", "server-error", "timeout", "lost-answer"].map(|fault| once("github_create_*", fault));
    set(&project, &rules.concat());

    let limited = create();
    assert_eq!(limited.body["retryAfterSeconds"], 1);
    limited.fails(429);
    create().fails(503);
    let timed_out = create().refused(&["in doubt"])["inDoubt"].to_string();
    assert_eq!(count_issues(&project), 0);
    let lost = create().refused(&["in doubt"])["inDoubt"].to_string();
    assert_eq!(count_issues(&project), 1);

    project.run(&["run", "resolve", &lost]).success();
    project.run(&["run", "retry", &timed_out]).success();
    assert_eq!((create().result()["number"].take(), count_issues(&project)), (json!(3), 3));
    assert_says(&project.run(&["env", "faults", "default"]).success().stdout, &["lost-answer", "hit 1 of 1 calls"]);
}

#[test]
fn a_job_retries_past_a_rate_limit_and_waits_for_an_operator_when_its_answer_is_lost() {
    let project = Project::from_template("github_default", "");
    let job = json!([{ "tool": "github_create_issue", "with": in_product(json!({ "title": "One" })), "retries": 2 }]);
    project.slice("report/ask", "role: any\nthen: asked");
    project.slice("report/file", &format!("given: [asked]\njobs: {job}\nthen: filed"));
    let limit = once("github_create_issue", "rate-limit") + "retry-after = \"10ms\"\n";
    set(&project, &(limit + &once("github_create_issue", "lost-answer")));

    project.call("complete-slice", json!({ "sessionId": "r", "sliceId": "ask" })).ok();
    let status = || project.call("get-run", json!({ "sessionId": "r" })).ok()["status"].take();
    assert_eq!((status(), count_issues(&project)), (json!("waiting"), 1));
    project.run(&["run", "resolve", "r"]).success();
    assert_eq!((status(), count_issues(&project)), (json!("completed"), 1));
}

#[test]
fn a_connector_is_sent_again_after_a_rate_limit_and_is_in_doubt_when_its_write_lands_unanswered() {
    let (project, real) = rehearsal("");
    set(&project, &(once("github_create_issue", "rate-limit") + &once("github_create_issue", "lost-answer")));
    project.call("probe-post", new_issue(&real)).refused(&["in doubt"]);
    let answers: Vec<_> = project.journal().into_iter().filter(|entry| entry["status"] == "answered").collect();
    assert_eq!(Vec::from_iter(answers.iter().map(|entry| &entry["effects"][0]["answer"]["status"])), [429]);
    assert_eq!((count_issues(&project), real.received().len()), (1, 0));
}

#[test]
fn an_http_client_gets_the_vendors_error_or_no_answer() {
    let company = Company::start("github_default", "");
    let rules = once("github_create_issue", "rate-limit") + "retry-after = \"7s\"\n";
    let rules = rules + &once("github_create_issue", "server-error") + "status = 502\n";
    set(
        &company.project,
        &(rules + &once("github_create_issue", "lost-answer") + &once("github_create_issue", "timeout")),
    );
    let create = || company.rest("qa", &format!("POST /services/github{ISSUES}"), json!({ "title": "One" }));

    let limited = create();
    assert_eq!(limited.header("retry-after"), "7");
    assert_says(limited.is(429)["message"].as_str().unwrap(), &["fault rule"]);
    create().is(502);
    for patience in [crate::support::PATIENCE, std::time::Duration::from_millis(500)] {
        let agent = ureq::Agent::config_builder().proxy(None).timeout_global(Some(patience)).build().new_agent();
        let answer = agent.post(company.url("github") + ISSUES).send(r#"{"title": "Two"}"#);
        assert!(answer.is_err(), "{answer:?}");
        assert_eq!(count_issues(&company.project), 1);
    }
}

#[test]
fn equal_seeds_hit_the_same_calls_and_only_those_of_the_rules_actor() {
    let project = Project::from_template("github_default", "");
    let (qa, lead) = (project.serve(&["--actor", "qa"]), project.serve(&["--actor", "lead"]));
    let hits = |seed: u64| {
        let rule = "[[faults]]\r\ntool = \"GitHub_get_*\"\r\nfault = \"timeout\"\r\nchance = 0.5\r\nactor = \"QA\"\r\n";
        set(&project, &format!("\u{feff}seed = {seed}\r\n{rule}"));
        lead.call("github_get_authenticated_user", json!({})).ok();
        Vec::from_iter((0..24).map(|_| qa.call("github_get_authenticated_user", json!({})).is_error))
    };
    let first = hits(1);
    assert!(first.contains(&true) && first.contains(&false));
    assert_eq!(first, hits(1));
    assert_ne!(first, hits(2));
    assert_says(&project.run(&["env", "faults", "default", "--clear"]).success().stdout, &["no fault rules"]);
}

#[test]
fn a_faulty_rule_is_refused_with_its_line_and_changes_nothing() {
    let project = Project::from_template("github_default", "");
    let good = once("github_*", "timeout");
    set(&project, &good);
    for (rule, parts) in [
        (once("github_*", "explode"), ["faults.toml:7", "rate-limit"]),
        (good.clone() + "chance = 30\n", ["faults.toml:5", "0 to 1"]),
        (good.clone() + "status = 500\n", ["faults.toml:5", "server-error"]),
        (good.clone() + "retry-after = \"2s\"\n", ["faults.toml:5", "rate-limit"]),
        (good.clone() + "tims = 2\n", ["faults.toml:9", "tims"]),
        (good.repeat(100), ["faults.toml:401", "100 rules"]),
    ] {
        let output =
            project.write("faults.toml", good.clone() + &rule).run(&["env", "faults", "default", "faults.toml"]);
        assert_eq!(output.code, 2);
        assert_says(&output.stderr, &parts);
    }
    assert_eq!(project.run(&["env", "faults", "default", "--json"]).json()["rules"].as_array().unwrap().len(), 1);
    project.write("faults.toml", once("github_creat_issue", "timeout"));
    let output = project.run(&["env", "faults", "default", "faults.toml"]).success();
    assert_says(&output.stderr, &["No tool", "github_create_issue"]);
}
