//! The record tools, on generated projects of two sizes.

use std::cell::{LazyCell, RefCell};
use std::path::Path;
use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::client::Client;
use crate::project::{scratch_folder, stagehost};
use crate::report::{Report, Work, is_wanted, percentile, size, time};
use crate::table::{A_TENTH, Figure, Floor, Target};

const NATIVE: Floor = Floor { name: "read and parse", target: Target::AtMost(5.0) };
const SMALL: Floor = Floor { name: A_TENTH.name, target: Target::AtMost(2.0) };

struct Project {
    client: Client,
    records: u64,
    /// Last, so that it is removed after the server has gone.
    folder: TempDir,
}

pub fn measure(report: &mut Report) {
    let large = size("STAGEHOST_BENCH_RECORDS", 13_000, 100).max(100);
    if is_wanted("records") {
        let [tenth, whole] = [large / 10, large].map(|records| indexing(report, records));
        report.table.compare(&format!("records: reindex {large}"), A_TENTH, (whole, tenth));
    }
    let [many, few] =
        [large, large / 10].map(|records| LazyCell::new(move || RefCell::new(Project::generated(records))));
    let mut grows = |name: &str, tool, arguments: fn(u64) -> Value| {
        let sides = || (calls(&many, tool, arguments), calls(&few, tool, arguments));
        report.beside(&format!("records: {name} among {large}"), SMALL, sides);
    };
    grows("get", "get_entity", |records| json!({ "id": id(fastrand::u64(..records)) }));
    grows(
        "search a rare word",
        "search_entities",
        |records| json!({ "text": format!("only{}", fastrand::u64(..records)) }),
    );
    grows("search two common words", "search_entities", |_| json!({ "text": format!("{} {}", word(3), word(9)) }));
    report.beside(&format!("records: create among {large}"), SMALL, || (creates(&many), creates(&few)));
}

/// A first index starts from an empty store and a server that has seen none of the files. Gives the reindex.
fn indexing(report: &mut Report, records: u64) -> Figure {
    let mut peak = None;
    let mut times: [Vec<Duration>; 3] = Default::default();
    for _ in 0..size("STAGEHOST_BENCH_REINDEXES", 3, 1).max(1) {
        let mut project = Project::empty();
        project.fill(records);
        let (native, parsed) = time(|| read_and_parse(&project.folder.path().join("context/generated")));
        let (first, again) = (project.client.call("stats", &json!({})), project.client.call("reindex", &json!({})));
        assert_eq!((parsed, &project.client.answer()["entities"]), (records, &json!(records)));
        times.iter_mut().zip([native, first, again]).for_each(|(all, taken)| all.push(taken));
        peak = peak.max(project.client.pid().peak_memory());
    }
    let [native, first, again] = times.map(|all| Figure::time(percentile(all, 50)));
    let no_target = Floor { target: Target::None, ..NATIVE };
    report.table.compare(&format!("records: first index of {records}"), no_target, (first, native));
    report.table.compare(&format!("records: reindex {records}"), NATIVE, (again.holding(peak), native));
    again.holding(peak)
}

fn calls(project: &RefCell<Project>, tool: &'static str, arguments: fn(u64) -> Value) -> impl Work {
    let (pid, records) = (project.borrow().client.pid(), project.borrow().records);
    pid.weighing(move || project.borrow_mut().client.call(tool, &arguments(records)))
}

/// Each adds two records, which are removed again once the project has grown by a tenth.
fn creates(project: &RefCell<Project>) -> impl Work {
    let (pid, mut random, mut made) = (project.borrow().client.pid(), Rng::with_seed(2), 0);
    pid.weighing(move || {
        let mut project = project.borrow_mut();
        if made > project.records / 20 {
            for folder in ["workitems", "logs"] {
                std::fs::remove_dir_all(project.folder.path().join("context").join(folder)).unwrap();
            }
            project.client.call("stats", &json!({}));
            made = 0;
        }
        let arguments = json!({ "title": words(&mut random, 7), "description": words(&mut random, 120) });
        made += 1;
        project.client.call("create_workitem", &arguments)
    })
}

impl Project {
    /// With the component compiled and loaded.
    fn empty() -> Self {
        let folder = scratch_folder();
        assert!(stagehost(folder.path(), &["init", "--records"]).output().unwrap().status.success());
        let mut client = Client::connect(&mut stagehost(folder.path(), &["serve"]));
        client.call("stats", &json!({}));
        Self { client, records: 0, folder }
    }

    fn generated(records: u64) -> Self {
        let mut project = Self::empty();
        project.fill(records);
        project.client.call("reindex", &json!({}));
        project
    }

    fn fill(&mut self, records: u64) {
        let mut random = Rng::with_seed(1);
        for number in 0..records {
            let folder = self.folder.path().join(format!("context/generated/{}/{}", number % 2, number / 500));
            std::fs::create_dir_all(&folder).unwrap();
            std::fs::write(folder.join(id(number) + ".md"), record(number, &mut random)).unwrap();
        }
        self.records = records;
    }
}

fn id(number: u64) -> String {
    format!("{}-20260409_1652-Token{number}-generated", if number.is_multiple_of(2) { "BACK" } else { "LOG" })
}

/// Work items of about 2 KB take turns with log entries of about 500 bytes.
fn record(number: u64, random: &mut Rng) -> String {
    let time = format!("'2026-{:02}-{:02}T{:02}:00:00+00:00'", random.u8(1..=12), random.u8(1..=28), random.u8(..24));
    let (title, first, second) = (words(random, 7), words(random, 60), words(random, 60));
    let (kind, spec, body) = match number % 2 {
        0 => {
            let fields = "state: backlog\n  type: task\n  priority: medium\n  assignee: ACTOR-generator";
            let spec = format!("title: {title} only{number}\n  {fields}\n  description: |\n    {first}\n    {second}");
            ("WorkItem", spec, format!("\n## Notes\n\n{}\n", words(random, 120)))
        }
        _ => {
            let fields = "event_type: workitem.created\n  actor: ACTOR-generator\n  subject_kind: WorkItem";
            let about = format!("timestamp: {time}\n  subject: {}\n  summary: {title} only{number}", id(number - 1));
            ("LogEntry", format!("{fields}\n  {about}"), String::new())
        }
    };
    let head = format!("apiVersion: processkit.projectious.work/v2\nkind: {kind}");
    format!("---\n{head}\nmetadata:\n  id: {}\n  created: {time}\nspec:\n  {spec}\n---\n{body}", id(number))
}

/// Drawn from 20,000 words, each about as often as in a language: in inverse proportion to its rank.
fn words(random: &mut Rng, count: usize) -> String {
    (0..count).map(|_| word(20_000_f64.powf(random.f64()) as usize)).collect::<Vec<_>>().join(" ")
}

fn word(rank: usize) -> String {
    const SYLLABLES: [&str; 10] = ["ka", "lo", "mi", "ne", "pu", "ra", "si", "to", "vu", "ze"];
    format!("{rank:02}").bytes().map(|digit| SYLLABLES[usize::from(digit - b'0')]).collect()
}

/// Gives the number of files.
fn read_and_parse(path: &Path) -> u64 {
    let each = |entry: std::io::Result<std::fs::DirEntry>| {
        let entry = entry.unwrap();
        if entry.file_type().unwrap().is_dir() {
            return read_and_parse(&entry.path());
        }
        let text = std::fs::read_to_string(entry.path()).unwrap();
        let (front, _) = text["---\n".len()..].split_once("\n---\n").unwrap();
        u64::from(serde_saphyr::from_str::<Value>(front).unwrap()["spec"].is_object())
    };
    std::fs::read_dir(path).unwrap().map(each).sum()
}
