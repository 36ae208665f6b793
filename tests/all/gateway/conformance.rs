//! The official suite. What it may fail is in conformance-REVISION.yaml, and docs/development.md says why.

use std::process::Command;

use super::{MAY_ASK, with_fixtures};
use crate::support::{Answer, Mock, Output, assert_says};
use crate::transports::wire::HttpServer;

/// The suite waits only 1.5 s for a change of the project to be noticed, which a busy machine can miss.
const TRIES: usize = 3;

#[track_caller]
fn conforms_to(revision: &str) -> String {
    let project = with_fixtures("");
    let skills = project.path("skills");
    let editor = Mock::start(move |request| {
        let folder = skills.join(format!("added-{}/step", request.number));
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join("SKILL.md"), "---\ndescription: A step.\nrole: any\nthen: done\n---\nDo it.\n")
            .unwrap();
        Answer::text(204, "")
    });
    let variables = format!("[variables]\nPROJECT_EDITOR = {{ default = \"{}\" }}\n", editor.url("/"));
    project.write("connectors/fixtures.toml", [MAY_ASK, &editor.grant(), &variables].concat());
    let server = HttpServer::start(&project, &[]);

    let baseline = format!("{}/tests/all/gateway/conformance-{revision}.yaml", env!("CARGO_MANIFEST_DIR"));
    let mut suite = Command::new("mcp-conformance");
    suite.args(["server", "--url", &format!("{}/mcp", server.url), "--requirements", revision]);
    suite.args(["--expected-failures", &baseline]).current_dir(project.path(""));
    let mut output = Output::of(&mut suite);
    for _ in 1..TRIES {
        if output.code != 0 && output.stdout.contains("list-changed-on-subscription") {
            output = Output::of(&mut suite);
        }
    }
    let report = output.success().stdout;
    println!("{report}");
    report
}

#[test]
#[ignore = "needs mcp-conformance, from .ci/install"]
fn the_official_suite_passes_for_2025_11_25() {
    assert_says(&conforms_to("2025-11-25"), &["✓ server-session-lifecycle", "✓ server-sse-polling"]);
}

#[test]
#[ignore = "needs mcp-conformance, from .ci/install"]
fn the_official_suite_passes_for_2026_07_28() {
    // The suite runs these and does not score them.
    assert_says(&conforms_to("2026-07-28"), &["✓ http-header-validation", "✓ http-custom-header-server-validation"]);
}
