//! From the start of `stagehost serve` to its answer to the first `tools/list`.

use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use crate::client::Client;
use crate::project::{Project, binary, company, scratch_folder};
use crate::report::{Report, Work, is_wanted, time};
use crate::running::finish;
use crate::table::{A_TENTH, Figure, Floor, Target};

const VERSION: Floor = Floor { name: "stagehost --version", target: Target::AtMost(10.0) };
/// A list that waited for the compiler would leave that call nothing to wait for.
const COMPILING: Floor = Floor { name: "the call that then compiles", target: Target::AtMost(0.1) };
const MEGABYTES: f64 = 40.0;
const REPLICA_TOOL: &str = "get_issue";

/// A project that is started again and again.
struct Starts {
    project: Project,
    /// One that the list must have.
    tool: &'static str,
}

pub fn measure(report: &mut Report) {
    report.beside("start: six replicas", VERSION, || {
        let mut version = Command::new(binary());
        version.arg("--version");
        (with_replicas(1), move || finish(&mut version))
    });
    if is_wanted("start") {
        let mut starts = with_replicas(1);
        starts.once();
        if let Some(bytes) = starts.start().1.pid().resident_memory() {
            report.table.bounded("start: six replicas, resident", Figure::megabytes(bytes), Target::Under(MEGABYTES));
        }

        let search = json!({ "collection": "users", "searchField": "id", "find": "0" });
        let plain = Project::empty();
        plain.set_users(1);
        very_first(report, "no replicas", &plain, "json-read", &search);
        let company = Project::empty();
        company.write("stagehost.toml", "template = 'software_company_default'");
        let repository = json!({ "owner": "acme", "repo": "product" });
        very_first(report, "six replicas", &company, "github_list_issues", &repository);
    }
    report.beside("start: 60 replicas", A_TENTH, || (with_replicas(10), with_replicas(1)));
    report.beside("start: 100 processes", A_TENTH, || (with_processes(100), with_processes(10)));
}

/// In a project that has never been served, and with nothing in the compile cache.
fn very_first(report: &mut Report, what: &str, project: &Project, tool: &str, arguments: &Value) {
    let cache = scratch_folder();
    let (taken, mut client) = start(project.command(&["serve"]).env("STAGEHOST_CACHE", cache.path()), tool);
    let listed = Figure::time(taken).holding(client.pid().peak_memory());
    let called = Figure::time(client.call(tool, arguments)).holding(client.pid().peak_memory());
    report.table.compare(&format!("start: the very first, {what}"), COMPILING, (listed, called));
}

fn with_replicas(each: u64) -> Starts {
    let project = Project::from_template(&company(each));
    // So that `default` is seeded and the cache is warm, however late the server would see to that.
    finish(&mut project.command(&["call", "github_list_issues", r#"{"owner": "acme", "repo": "product"}"#]));
    Starts { project, tool: REPLICA_TOOL }
}

fn with_processes(count: u64) -> Starts {
    let project = Project::empty();
    (0..count).for_each(|number| project.add_process(&format!("refund-{number}")));
    Starts { project, tool: "--request" }
}

fn start(serve: &mut Command, tool: &str) -> (Duration, Client) {
    let (connecting, mut client) = time(|| Client::connect(serve));
    (connecting + client.list_tools(tool), client)
}

impl Starts {
    fn start(&self) -> (Duration, Client) {
        start(&mut self.project.command(&["serve"]), self.tool)
    }
}

impl Work for Starts {
    fn once(&mut self) -> Duration {
        let (taken, client) = self.start();
        client.close();
        taken
    }

    fn peak_memory(&mut self) -> Option<u64> {
        self.start().1.pid().peak_memory()
    }
}
