use std::process::Command;

use super::Jira;
use crate::support::{Company, Output};

#[test]
#[ignore = "needs python3 with the jira package"]
fn the_python_client_takes_an_issue_through_a_sprint_to_done() {
    let jira = Jira(Company::start("jira_default", ""));
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clients/jira/sprint.py");
    Output::of(Command::new("python3").arg(script).arg(jira.0.url("jira")).env("NO_PROXY", "127.0.0.1")).success();
    assert_eq!(jira.find("status = Done AND sprint in closedSprints()"), "PROD-1");
}
