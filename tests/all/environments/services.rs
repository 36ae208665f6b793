//! The host's side of a service: who is offered what, REST, live mode and the log.

use super::*;
use crate::support::Company;

#[test]
fn no_agent_and_no_slice_reaches_an_operators_tool() {
    let project = with_ledger(BOOKS, "");
    project.connector("relay", &guest("relay"), "[tools]\ncall = [\"*\"]");
    let (audit, first) = ("ledger_audit_entry", json!({ "id": 1 }));
    let relayed = format!("{{tool: relay, with: {{tool: {audit}, arguments: {first}}}}}");
    project.slice("direct/audit", &format!("role: any\njobs: [{{tool: {audit}, with: {first}}}]\nthen: audited"));
    project.slice("relayed/ask", &format!("role: any\njobs: [{relayed}]\nthen: asked"));
    let company = Company::of(project);
    let (owner, is_audited) = (&company.server, |id: usize| {
        company.server.call("ledger_list_entries", json!({})).result()[id - 1]["audited"] == true
    });

    assert!(!owner.tool_names().contains(&audit.to_owned()));
    assert_eq!(owner.call("list-tools", json!({ "contains": "audit_entry" })).ok()["total"], 0);
    owner.call(audit, first.clone()).refused(&["not offered"]);
    owner.call("call-tool", json!({ "name": audit, "arguments": first })).refused(&["not offered"]);
    owner.call("ledger_$seed", json!({})).refused(&["not offered"]);
    for slice in ["audit", "ask"] {
        owner.complete(slice, slice, json!({})).refused(&["There is no tool \"ledger_audit_entry\""]);
    }
    assert!(!is_audited(1));

    company.project.call(audit, first).ok();
    company.rest("lead", "PUT /services/ledger/entries/2/audit", Value::Null).is(204);
    assert!(is_audited(1) && is_audited(2));
}

#[test]
fn a_service_outside_the_surfaces_serves_slices_and_rest_but_no_agent() {
    let hidden = BOOKS.replace("ledger", "archive");
    let project = with_ledger(&format!("[environment]\nmcp_surfaces = [\"ledger_v1\"]\n{BOOKS}{hidden}"), "");
    project.write("connectors/archive.wasm", guest("ledger"));
    project.slice("file/it", "role: any\njobs: [{tool: archive_add_entry, with: {text: filed}, as: e}]\nthen: filed");
    let company = Company::of(project);

    let names = company.server.tool_names();
    assert!(names.contains(&"ledger_add_entry".to_owned()) && !names.iter().any(|name| name.starts_with("archive")));
    company.server.call("archive_list_entries", json!({})).refused(&["not offered"]);
    company.server.complete("r", "it", json!({})).ok();
    assert_eq!(company.server.settled("r")["facts"]["e"]["id"], 3);
    assert_eq!(company.rest("qa", "GET /services/archive/entries", Value::Null).is(200)[2]["text"], "filed");
}

#[test]
fn rest_takes_the_gate_and_the_hosts_refusals_come_in_the_vendors_words() {
    let company = Company::of(with_ledger(BOOKS, "[gate]\ntools = [\"ledger_add_*\"]"));
    let gated = company.rest("qa", "POST /services/ledger/entries", json!({ "text": "lunch" })).is(403);
    assert_says(gated["complaint"].as_str().unwrap(), &["ledger_add_entry is gated"]);
    assert_says(&company.rest("qa", "GET /services/ledger/crash", Value::Null).is(500).to_string(), &["complaint"]);
    assert_says(&company.server.call("ledger_crash", json!({})).fails(500), &["crashed"]);
    let unknown = company.rest("qa", "GET /services/legder/entries", Value::Null).is(404);
    assert_says(&unknown.to_string(), &["no service", "It has ledger"]);
    assert_eq!(entries(&company.project, "default").len(), 2);
}

#[test]
fn the_log_shows_a_services_requests_and_errors() {
    let company = Company::of(with_ledger(BOOKS, ""));
    company.rest("qa", "POST /services/ledger/entries?text=lunch", Value::Null).is(201);
    company.rest("qa", "PUT /services/ledger/entries/9/audit", Value::Null).is(404);
    company.rest("qa", "GET /services/ledger/nowhere?token=hunter2", Value::Null).is(404);
    company.actor("qa").call("ledger_add_entry", json!({ "text": " " })).fails(400);

    let log = company.project.run(&["log", "--by", "qa"]).success().stdout;
    let lines: Vec<_> = log.lines().map(|line| Vec::from_iter(line.split_whitespace().skip(3)).join(" ")).collect();
    let expected = [
        "ledger_add_entry ok POST /entries?text=lunch 201",
        "ledger_audit_entry error PUT /entries/9/audit 404 No such entry",
        "ledger_request refused GET /nowhere 404 Not Found: this replica has no route GET /nowhere",
        "ledger_add_entry error 400 text can't be blank",
    ];
    assert_eq!(lines, expected);
    assert!(!json!(company.project.journal()).to_string().contains("hunter2"));
}

#[test]
fn a_live_service_reaches_its_url_and_a_copy_of_it_does_so_only_once_connected() {
    let company = Company::of(with_ledger(BOOKS, ""));
    let live = company.live("ledger", "lead");
    live.write("connectors/ledger.wasm", guest("ledger"));
    assert_eq!(add_entry(&live, "default", "lunch")["by"], "lead");

    let copy = env(&live, "create copy --from default").stdout;
    assert_says(&copy, &[&format!("ledger (live at {} with TOKEN)", company.url("ledger")), "not connected"]);
    assert_says(
        &call(&live, "copy", "ledger_add_entry", json!({ "text": "early" })).refused(&[]).to_string(),
        &["env connect"],
    );
    env(&live, "connect copy");
    add_entry(&live, "copy", "dinner");
    assert_eq!(entries(&company.project, "default"), ["opening", "rent", "lunch", "dinner"]);
    assert!(!image(&live, "copy").contains("actor:lead"));
}
