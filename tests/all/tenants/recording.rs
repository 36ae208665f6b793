use serde_json::json;

use super::Tenant;
use crate::support::{Answer, Mock, Project, assert_says, guest};

#[test]
fn a_recording_has_the_seeds_of_the_tenants_own_template() {
    let (host, project) = (Project::new(), Project::new());
    let own = include_str!("../../../replicas/templates/linear_default.toml").replace("Product", "Orchard");
    let tenant = Tenant::create(&host, "acme", &[]);
    tenant.deploy(project.write("stagehost.toml", "template = \"own.toml\"").write("own.toml", own)).success();
    tenant.run(&["record", "-o", "recorded"]).success();
    assert_says(host.read("recorded").lines().nth(1).unwrap(), &["{\"services\":", "Orchard"]);
}

#[test]
fn what_the_policy_has_refused_is_replayed_where_there_is_no_policy() {
    let (host, mock) = (Project::new(), Mock::start(|_| Answer::text(200, "reached")));
    let project = Project::with_probe(&mock.grant());
    project.connector("foreign", &guest("foreign"), "[files]\nread = [\"data\"]").write("data/a.txt", "start");
    let tenant = Tenant::create(&host, "acme", &[]);
    tenant.deploy(&project).success();
    tenant.call("probe-get", json!({ "url": mock.url("/") })).refused(&["operator's policy"]);
    tenant.call("read-file", json!({ "path": "data/a.txt" })).refused(&["operator's policy"]);
    tenant.run(&["record", "-o", "recorded"]).success();

    project.write("recorded", host.read("recorded")).run(&["replay", "recorded"]).success();
    assert!(mock.received().is_empty());
}
