//! Making an environment from a template that has been built before, beside a synced copy of its file.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use crate::project::{Project, company};
use crate::report::{Report, Weighed, Work, time};
use crate::running::{finish, weigh};
use crate::table::{A_TENTH, Floor, Target};

/// Makes this binary the floor of a command: it copies one file and exits.
pub const FLAG: &str = "--make-a-synced-copy";

const COPY: Floor = Floor { name: "synced copy", target: Target::AtMost(3.0) };

pub fn measure(report: &mut Report) {
    report.beside("environment: create, by the admin API", COPY, || {
        let hosted = Project::empty().host();
        let (mut api, pid) = (hosted.server.connect(), hosted.server.process.pid());
        let request = |name: &str| json!({ "name": name, "template": "software_company_default" });
        api.ask("POST /api/environments", &request("model"));
        let floor = copies(&hosted.project, |from, to| time(|| synced_copy(from, to)).0);
        let subject = move || {
            // Named, so that the server lasts as long as the closure.
            let _hosted = &hosted;
            let (taken, _) = time(|| api.ask("POST /api/environments", &request("made")));
            api.ask("DELETE /api/environments/made", &Value::Null);
            taken
        };
        (pid.weighing(subject), floor)
    });

    let (six, sixty) = (Project::empty(), Project::empty());
    six.write("company.toml", company(1));
    sixty.write("company.toml", company(10));
    report.beside("environment: create, as a command", Floor { name: "process + synced copy", ..COPY }, || {
        finish(&mut create(&six, "model"));
        let this = std::env::current_exe().unwrap();
        (creates(&six), copies(&six, move |from, to| finish(Command::new(&this).arg(FLAG).args([from, to]))))
    });
    report.beside("environment: create, with 60 replicas", A_TENTH, || (creates(&sixty), creates(&six)));
}

/// The least that it takes for a new file to outlast a power cut: its bytes and its name are on disk.
pub fn synced_copy(from: &Path, to: &Path) {
    fs::copy(from, to).unwrap();
    File::options().write(true).open(to).unwrap().sync_all().unwrap();
    #[cfg(unix)]
    File::open(to.parent().unwrap()).unwrap().sync_all().unwrap();
}

fn create(project: &Project, name: &str) -> Command {
    project.command(&["env", "create", name, "--template", "company.toml"])
}

fn creates(project: &Project) -> impl Work {
    let delete = || finish(&mut project.command(&["env", "delete", "made"]));
    Weighed(
        move || (finish(&mut create(project, "made")), delete()).0,
        move || (weigh(&mut create(project, "made")), delete()).0,
    )
}

fn copies<F: Fn(&Path, &Path) -> Duration>(project: &Project, copy: F) -> impl Work + use<F> {
    let from = project.database("model");
    let to = from.with_file_name("copy");
    move || (copy(&from, &to), fs::remove_file(&to).unwrap()).0
}
