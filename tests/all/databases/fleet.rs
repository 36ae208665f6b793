//! Three hosts on one PostgreSQL under load, while hosts are killed and paused and the database is restarted.
//!
//! `STAGEHOST_FLEET_ROUNDS` makes it go on for longer, and `STAGEHOST_CRASH_SEED` picks other moments.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value, json};

use super::run;
use super::server::Server;
use crate::support::{Answer, Client, Mock, Project, eventually};

/// The first and the last are an actor's. Each counts, and `pay` also writes outside.
const SLICES: [&str; 4] = ["begin", "pay", "ship", "confirm"];
const PAST_THE_LEASE: Duration = Duration::from_millis(3_500);
const CLIENTS: usize = 4;

fn shop(bank: &Mock) -> Project {
    let project = Project::with_probe(&format!("{}[limits]\ntime = \"120s\"\n", bank.grant()));
    let payment = format!(r#", {{ tool: probe-post, with: {{ url: "{}", body: "${{id}}" }} }}"#, bank.url("/"));
    let slices = [
        ("role: any\nfacts: { id: text }", ""),
        ("given: begin-done", &payment),
        ("given: begin-done", ""),
        ("role: any\ngiven: [pay-done, ship-done]", ""),
    ];
    for (name, (opening, more)) in SLICES.iter().zip(slices) {
        let count = format!(r#"{{ tool: probe-count, with: {{ key: "${{id}}/{name}" }} }}"#);
        project.slice(&format!("order/{name}"), &format!("{opening}\njobs: [{count}{more}]\nthen: {name}-done"));
    }
    project
}

struct Fleet {
    hosts: [Mutex<Arc<Client>>; 3],
    runs: AtomicUsize,
    acknowledged: Mutex<BTreeSet<(String, &'static str)>>,
}

impl Fleet {
    fn host(&self, number: usize) -> Arc<Client> {
        self.hosts[number].lock().unwrap().clone()
    }

    /// `None` if the host has gone or gives an error.
    fn ask(&self, random: &mut Rng, tool: &str, arguments: Value) -> Option<Value> {
        let call = json!({ "name": tool, "arguments": arguments });
        let result = self.host(random.usize(..3)).try_request("tools/call", call)?.get("result")?.clone();
        serde_json::from_str(result["content"][0]["text"].as_str()?).ok().filter(|_| result["isError"] != true)
    }

    fn complete(&self, random: &mut Rng, run: &str, slice: &'static str, facts: Value) {
        if self.ask(random, "complete-slice", json!({ "sessionId": run, "sliceId": slice, "facts": facts })).is_some() {
            let is_first = self.acknowledged.lock().unwrap().insert((run.to_owned(), slice));
            assert!(is_first, "{slice} of {run} was acknowledged twice");
        }
    }

    /// Confirms the run if it waits for that, and says whether it has ended.
    fn push(&self, random: &mut Rng, run: &str) -> bool {
        let state = self.ask(random, "get-run", json!({ "sessionId": run })).unwrap_or_default();
        assert_ne!(state["status"], "failed", "{state}");
        if state["open"] == json!(["confirm"]) {
            self.complete(random, run, "confirm", json!({}));
        }
        state["status"] == "completed"
    }

    fn be_a_client(&self, mut random: Rng, is_over: &AtomicBool) {
        let mut last = String::new();
        while !is_over.load(Ordering::Relaxed) {
            let run = format!("r{}", self.runs.fetch_add(1, Ordering::Relaxed));
            self.complete(&mut random, &run, "begin", json!({ "id": run }));
            thread::sleep(Duration::from_millis(random.u64(..300)));
            self.push(&mut random, &std::mem::replace(&mut last, run));
        }
    }

    fn wait_for_progress(&self) {
        let so_far = self.acknowledged.lock().unwrap().len();
        eventually("the hosts to go on", || (self.acknowledged.lock().unwrap().len() > so_far + 4).then_some(()));
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn whatever_befalls_hosts_and_database_every_acknowledged_run_finishes_and_no_step_runs_twice() {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse::<u64>().expect(name));
    let (rounds, seed) = (setting("STAGEHOST_FLEET_ROUNDS", 2), setting("STAGEHOST_CRASH_SEED", 1));
    // Slow enough for a mishap to find payments under way.
    let bank = Mock::start(|_| (thread::sleep(Duration::from_millis(150)), Answer::text(200, "paid")).1);
    let (server, mut random, is_over) = (Server::start(), Rng::with_seed(seed), AtomicBool::new(false));
    let project = shop(&bank).on_postgres(&server.url(""));
    let hosts = [(); 3].map(|()| Mutex::new(Arc::new(project.serve(&[]))));
    let fleet = Fleet { hosts, runs: AtomicUsize::new(0), acknowledged: Mutex::default() };
    let mut chance = random.fork();
    let mut mishaps = || {
        for round in 0..rounds {
            fleet.wait_for_progress();
            let victim = chance.usize(..3);
            fleet.host(victim).kill();
            let fresh = Arc::new(project.serve(&[]));
            *fleet.hosts[victim].lock().unwrap() = fresh;

            fleet.wait_for_progress();
            let paused = fleet.host(chance.usize(..3));
            paused.signal("STOP");
            thread::sleep(PAST_THE_LEASE);
            paused.signal("CONT");

            fleet.wait_for_progress();
            server.stop(if round % 2 == 0 { "immediate" } else { "fast" });
            server.resume("");
        }
        fleet.wait_for_progress();
    };
    thread::scope(|scope| {
        for _ in 0..CLIENTS {
            let (fleet, random, is_over) = (&fleet, random.fork(), &is_over);
            scope.spawn(move || fleet.be_a_client(random, is_over));
        }
        let outcome = thread::scope(|scope| scope.spawn(&mut mishaps).join());
        is_over.store(true, Ordering::Relaxed);
        outcome.unwrap();
    });

    let begun = project.journal().into_iter().filter(|entry| entry["status"] == "started");
    let runs: BTreeSet<_> = begun.map(|entry| entry["run"].as_str().unwrap().to_owned()).collect();
    let (mut unfinished, mut doubts) = (runs.clone(), 0);
    eventually("every run to finish", || {
        unfinished.retain(|run| !fleet.push(&mut random, run));
        doubts += settle_doubts(&project, &bank);
        unfinished.is_empty().then_some(())
    });
    let acknowledged = fleet.acknowledged.lock().unwrap().clone();
    assert!(acknowledged.iter().all(|(run, _)| runs.contains(run)), "an acknowledged run was lost");
    assert_each_step_ran_once(&project, &bank, &runs);
    println!("seed {seed}: {} runs, {} acknowledged completions, {doubts} in doubt", runs.len(), acknowledged.len());
}

/// Does as an operator would: asks the bank about each payment that is in doubt.
fn settle_doubts(project: &Project, bank: &Mock) -> usize {
    let listed = run(project, "run list --json").json();
    let calls = listed["inDoubt"].as_array().unwrap();
    for call in calls {
        match bank.received().iter().any(|request| call["run"] == request.body) {
            true => run(project, &format!("run resolve {} --result {{}}", call["seq"])),
            false => run(project, &format!("run retry {}", call["seq"])),
        };
    }
    calls.len()
}

fn assert_each_step_ran_once(project: &Project, bank: &Mock, runs: &BTreeSet<String>) {
    let mut payments = Vec::from_iter(bank.received().into_iter().map(|request| request.body));
    payments.sort();
    assert_eq!(payments, Vec::from_iter(runs.iter().cloned()));
    let mut steps: BTreeMap<(String, String), Vec<Value>> = BTreeMap::new();
    for (entry, seq) in project.journal().into_iter().zip(1..) {
        assert_eq!(entry["seq"], seq);
        let text = |field: &str| entry[field].as_str().unwrap_or_default().to_owned();
        let done = steps.entry((text("run"), text("slice"))).or_default();
        done.extend((entry["tool"] == "probe-count").then(|| entry["result"]["count"].clone()));
        done.extend(entry["events"].as_array().into_iter().flatten().map(|event| event["type"].clone()));
    }
    for (run, slice) in runs.iter().flat_map(|run| SLICES.map(|slice| (run.clone(), slice.to_owned()))) {
        assert_eq!(
            steps[&(run.clone(), slice.clone())],
            [json!(1), json!(format!("{slice}-done"))],
            "{slice} of {run}"
        );
    }
}
