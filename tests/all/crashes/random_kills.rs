//! Two servers under load, killed again and again.
//!
//! `STAGEHOST_CRASH_SECONDS` makes it go on for longer, and `STAGEHOST_CRASH_SEED` picks other moments.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::{Value, json};

use super::gapless_journal;
use crate::support::{Client, PATIENCE, Project, Reply};

const CLIENTS: u64 = 4;
const RUNS_AT_ONCE_PER_CLIENT: usize = 8;
/// However slow the machine, the load goes on until there have been this many kills, and as many runs.
const FEWEST: usize = 15;
/// Runs share data files, so that they contend, but not all one file, which would grow slow.
const RUNS_PER_FILE: usize = 25;
const SLICES: [&str; 5] = ["begin", "left", "right", "confirm", "end"];

/// A fork and a join between two actors' steps. Each slice counts, appends to a file, and counts again.
fn counting_project() -> Project {
    let project = Project::with_probe("");
    let openings = [
        "role: any\nfacts: { id: text, file: text }",
        "given: begin-done",
        "given: begin-done",
        "role: any\ngiven: [left-done, right-done]",
        "given: confirm-done",
    ];
    for (slice, opening) in SLICES.iter().zip(openings) {
        let count = |when| format!(r#"{{ tool: probe-count, with: {{ key: "${{file}}/${{id}}/{slice}/{when}" }} }}"#);
        let record = format!(r#"{{ collection: "${{file}}", upsert: false, data: {{ step: "${{id}}/{slice}" }} }}"#);
        let jobs = format!("[{}, {{ tool: json-write, with: {record} }}, {}]", count("before"), count("after"));
        project.slice(&format!("count/{slice}"), &format!("{opening}\njobs: {jobs}\nthen: {slice}-done"));
    }
    project
}

fn file_of(number: usize) -> String {
    format!("steps-{}", number / RUNS_PER_FILE)
}

/// Two servers on one project, either of which may be dead at any moment.
struct Fleet<'a> {
    project: &'a Project,
    servers: [Mutex<Arc<Client>>; 2],
    kills: AtomicUsize,
    runs_tried: Mutex<usize>,
    /// The run and slice of each completion that a client was told had succeeded.
    acknowledged: Mutex<BTreeSet<(String, &'static str)>>,
}

impl Fleet<'_> {
    fn server(&self, random: &mut Rng) -> Arc<Client> {
        self.servers[random.usize(..2)].lock().unwrap().clone()
    }

    /// Kills one server or both, and sometimes the next as well while it starts.
    fn kill_and_restart(&self, random: &mut Rng) {
        let victims = [&self.servers[..1], &self.servers[1..], &self.servers[..]][random.usize(..5) / 2];
        let kill = |server: &Client| {
            server.kill();
            self.kills.fetch_add(1, Ordering::Relaxed);
            assert_eq!(server.stderr(), "", "a server complained");
        };
        victims.iter().for_each(|server| kill(&server.lock().unwrap()));
        if random.u8(..4) == 0 {
            let starting = Client::spawn(&mut self.project.command(&["serve"]));
            thread::sleep(Duration::from_micros(random.u64(..80_000)));
            kill(&starting);
        }
        for server in victims {
            let fresh = Arc::new(self.project.serve(&[]));
            *server.lock().unwrap() = fresh;
        }
    }

    /// A new run's number. Its data file is there.
    fn next_run(&self) -> usize {
        let mut tried = self.runs_tried.lock().unwrap();
        if tried.is_multiple_of(RUNS_PER_FILE) {
            self.project.write(&format!("data/{}.json", file_of(*tried)), "[]");
        }
        *tried += 1;
        *tried - 1
    }

    /// Sends the completion twice at once, as a client does that has given up on its first try.
    fn complete(&self, random: &mut Rng, run: &str, slice: &'static str, facts: Value) {
        let arguments = &json!({ "sessionId": run, "sliceId": slice, "facts": facts });
        thread::scope(|scope| {
            for server in [self.server(random), self.server(random)] {
                scope.spawn(move || {
                    if server.try_call("complete-slice", arguments.clone()).is_some_and(|reply| !reply.is_error) {
                        let is_first = self.acknowledged.lock().unwrap().insert((run.to_owned(), slice));
                        assert!(is_first, "{slice} of {run} was acknowledged twice");
                    }
                });
            }
        });
    }

    /// Starts runs for as long as `goes_on`, and sees each to its end.
    fn be_a_client(&self, mut random: Rng, goes_on: impl Fn() -> bool) {
        let mut under_way = VecDeque::new();
        while goes_on() || !under_way.is_empty() {
            if goes_on() && under_way.len() < RUNS_AT_ONCE_PER_CLIENT {
                let number = self.next_run();
                let run = number.to_string();
                self.complete(&mut random, &run, "begin", json!({ "id": run, "file": file_of(number) }));
                under_way.push_back((run, Instant::now()));
            }
            let Some((run, since)) = under_way.pop_front() else { continue };
            match self.server(&mut random).try_call("get-run", json!({ "sessionId": run })) {
                // It was killed before it began. That it was not acknowledged is checked at the end.
                Some(reply) if reply.is_error => drop(reply.refused(&["no run"])),
                Some(Reply { body, .. }) if body["status"] == "completed" => {}
                reply => {
                    let state = reply.map(Reply::ok).unwrap_or_default();
                    let has_failed = state["status"] == "failed" || state["open"] == json!(["begin"]);
                    assert!(!has_failed && since.elapsed() < PATIENCE, "{run} is stuck: {state}");
                    match state["open"] == json!(["confirm"]) {
                        true => self.complete(&mut random, &run, "confirm", json!({})),
                        false => thread::sleep(Duration::from_millis(40)),
                    }
                    under_way.push_back((run, since));
                }
            }
        }
    }
}

#[test]
fn under_random_kills_every_acknowledged_run_finishes_and_no_job_runs_twice() {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse::<u64>().expect(name));
    let (seconds, seed) = (setting("STAGEHOST_CRASH_SECONDS", 8), setting("STAGEHOST_CRASH_SEED", 1));
    let project = counting_project();
    let fleet = Fleet {
        project: &project,
        servers: [(); 2].map(|()| Mutex::new(Arc::new(project.serve(&[])))),
        kills: AtomicUsize::new(0),
        runs_tried: Mutex::new(0),
        acknowledged: Mutex::default(),
    };
    let end = Instant::now() + Duration::from_secs(seconds);
    let is_too_little = || fleet.kills.load(Ordering::Relaxed).min(fleet.acknowledged.lock().unwrap().len()) < FEWEST;
    let goes_on = || Instant::now() < end || (is_too_little() && Instant::now() < end + PATIENCE);
    let mut random = Rng::with_seed(seed);
    thread::scope(|scope| {
        for _ in 0..CLIENTS {
            let (fleet, random) = (&fleet, random.fork());
            scope.spawn(move || fleet.be_a_client(random, goes_on));
        }
        while goes_on() {
            thread::sleep(Duration::from_micros(random.u64(..600_000)));
            fleet.kill_and_restart(&mut random);
        }
    });
    assert!(!is_too_little());

    let runs = assert_each_step_ran_once(&project, &fleet.server(&mut random));
    let acknowledged = fleet.acknowledged.into_inner().unwrap();
    for (run, slice) in &acknowledged {
        assert!(runs.contains(&run.parse().unwrap()), "{slice} of {run} was acknowledged, and then lost");
    }
    let (kills, runs, acknowledged) = (fleet.kills.into_inner(), runs.len(), acknowledged.len());
    println!("seed {seed}: {kills} kills, {runs} runs, {acknowledged} acknowledged completions");
}

/// Checks the journal, the store and the data files against each other. Returns the runs that began.
fn assert_each_step_ran_once(project: &Project, server: &Client) -> BTreeSet<usize> {
    let mut done: BTreeMap<(usize, String), Vec<String>> = BTreeMap::new();
    for entry in gapless_journal(project).iter().filter(|it| it["status"] != "refused" && it["slice"].is_string()) {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let steps = done.entry((text(&entry["run"]).parse().unwrap(), text(&entry["slice"]))).or_default();
        steps.extend(entry.get("component").map(|_| format!("{} {}", text(&entry["tool"]), text(&entry["status"]))));
        steps.extend(entry["events"].as_array().into_iter().flatten().map(|event| text(&event["type"])));
    }
    let runs: BTreeSet<usize> = done.keys().map(|(run, _)| *run).collect();
    let mut steps_by_file: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for (run, slice) in runs.iter().flat_map(|&run| SLICES.map(|slice| (run, slice))) {
        let expected = ["probe-count ok", "json-write ok", "probe-count ok", &format!("{slice}-done")];
        assert_eq!(done.remove(&(run, slice.to_owned())).unwrap_or_default(), expected, "{slice} of {run}");
        steps_by_file.entry(file_of(run)).or_default().insert(format!("{run}/{slice}"));
    }
    for (file, steps) in &steps_by_file {
        let records: Vec<Value> = serde_json::from_str(&project.read(&format!("data/{file}.json"))).unwrap();
        let mut appended: Vec<_> = records.iter().map(|record| record["step"].as_str().unwrap()).collect();
        appended.sort_unstable();
        assert_eq!(appended, Vec::from_iter(steps), "data/{file}.json");

        let keys = steps.iter().flat_map(|step| ["after", "before"].map(|when| format!("{file}/{step}/{when}")));
        let counters = server.call("probe-scan", json!({ "prefix": format!("{file}/") })).ok();
        assert_eq!(counters["entries"], keys.map(|key| json!([key, 1])).collect::<Value>());
    }
    for file in std::fs::read_dir(project.path("data")).unwrap().map(|file| file.unwrap().path()) {
        assert!(file.extension().is_some_and(|it| it == "json"), "{} is left over", file.display());
    }
    runs
}
