//! A fault at each point at which a workload changes a file or commits, injected from outside the binary.
//!
//! Each workload is tried at its end and at one seeded point. `STAGEHOST_CRASH_POINTS` is another number of them, or
//! `all`. `STAGEHOST_CRASH_SEED` picks others, and `STAGEHOST_CRASH_ONLY` is a part of `WORKLOAD/FAULT/NUMBER;`.

mod calls;
mod environments;
mod files;
mod hosting;
mod machine;
mod operation;
mod power;
mod replies;
mod rig;
mod server_disk;
mod tracer;
mod trial;
mod wire;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::thread;

use crate::databases::server::Server;
use machine::{Fault, Point};
use operation::Kind;
use trial::{Start, Workload};

/// The first strikes at each workload's end, in the run that finds its points.
const ON_SQLITE: &[Fault] = &[Fault::PowerCut, Fault::PowerCutThatKeepsNames, Fault::Kill, Fault::FullDisk];
const ON_POSTGRES: &[Fault] =
    &[Fault::PowerCut, Fault::Kill, Fault::FullDisk, Fault::Disconnection, Fault::FullDatabase];
/// Settings with which PostgreSQL loses an asynchronous commit whenever it crashes.
const FORGETFUL: &str = "wal_writer_delay = 10s\nmax_connections = 300";
/// A trial mostly waits, for the lease of the host that it has killed.
const AT_ONCE: usize = 6;
const PAST_THE_END: usize = 9_999;

fn setting(name: &str) -> Option<String> {
    std::env::var(format!("STAGEHOST_CRASH_{name}")).ok()
}

fn walk(workloads: &[&Workload], faults: &[Fault], database: Option<&Arc<Server>>) {
    let only = setting("ONLY").unwrap_or_default();
    // There are few such points, and each trial has the server to itself.
    let crashes_the_server = faults.contains(&Fault::DatabaseCrash);
    let usual = if crashes_the_server { usize::MAX } else { 1 };
    let share = setting("POINTS").map_or(usual, |text| if text == "all" { usize::MAX } else { text.parse().unwrap() });
    let mut random = fastrand::Rng::with_seed(setting("SEED").map_or(1, |text| text.parse().unwrap()));
    let (failures, struck) = (Mutex::new(Vec::new()), Mutex::new(BTreeMap::<Fault, usize>::new()));
    let label = |start: &Start, fault: Fault, passing: usize| format!("{}/{fault:?}/{passing};", start.workload.name);
    let attempt = |start: &Start, fault: Fault, passing: usize| {
        let outcome = catch_unwind(AssertUnwindSafe(|| start.try_with(fault, passing)));
        let (points, point) = outcome.map_err(|_| failures.lock().unwrap().push(label(start, fault, passing))).ok()?;
        *struck.lock().unwrap().entry(fault).or_default() += usize::from(point.is_some());
        Some(points)
    };
    let is_wanted = |it: &&&Workload| !only.contains('/') || it.name.ends_with(only.split('/').next().unwrap());
    let starts: Vec<_> = workloads.iter().filter(is_wanted).map(|workload| Start::of(workload, database)).collect();
    let mut trials = Vec::new();
    for start in &starts {
        let points = attempt(start, faults[0], PAST_THE_END).unwrap_or_default();
        let count = |fault: Fault| points.iter().filter(|point| fault.can_strike(point)).count();
        let mut own: Vec<_> = faults.iter().flat_map(|&it| (0..count(it)).map(move |n| (start, it, n))).collect();
        own.retain(|&(start, fault, passing)| label(start, fault, passing).contains(&only));
        random.shuffle(&mut own);
        trials.extend(own.into_iter().take(share));
    }
    let trials = Mutex::new(trials);
    let next = || trials.lock().unwrap().pop();
    thread::scope(|scope| {
        for _ in 0..if crashes_the_server { 1 } else { AT_ONCE } {
            scope.spawn(|| std::iter::from_fn(next).for_each(|(start, fault, n)| drop(attempt(start, fault, n))));
        }
    });
    println!("{} workloads came through {:?}", starts.len(), struck.into_inner().unwrap());
    assert_eq!(failures.into_inner().unwrap(), [""; 0], "STAGEHOST_CRASH_ONLY runs one of these again");
}

fn forgetful_server() -> Arc<Server> {
    let server = Server::new();
    server.resume(FORGETFUL);
    Arc::new(server)
}

#[test]
fn calls_are_whole_or_absent_and_their_work_is_done_once() {
    walk(calls::ALL, ON_SQLITE, None);
}

#[test]
fn changes_to_environments_are_whole_or_absent() {
    walk(environments::ALL, ON_SQLITE, None);
}

#[test]
fn changes_to_tenants_secrets_and_tokens_are_whole_or_absent() {
    walk(hosting::ALL, ON_SQLITE, None);
}

#[test]
fn files_that_commands_write_are_whole_or_absent() {
    walk(files::ALL, ON_SQLITE, None);
}

/// Has `fault` strike at the last point that writes a file with `part` in its path.
fn at_the_last_write(workload: &Workload, fault: Fault, part: &str) {
    let start = Start::of(workload, None);
    let is_wanted = |point: &Point| matches!(point, Point::Disk(Kind::Write, _)) && point.to_string().contains(part);
    let (mut points, _) = start.try_with(fault, PAST_THE_END);
    points.retain(|point| fault.can_strike(point));
    assert!(start.try_with(fault, points.iter().rposition(is_wanted).unwrap()).1.is_some());
}

#[test]
fn a_full_disk_after_a_write_outside_is_never_called_safe_to_repeat() {
    at_the_last_write(&calls::WRITE_OUTSIDE, Fault::FullDisk, "default.db-wal");
}

#[test]
fn a_second_init_finishes_one_that_met_a_full_disk() {
    at_the_last_write(&files::INIT, Fault::FullDisk, "skills/");
}

#[test]
#[ignore = "needs git"]
fn a_push_is_whole_or_absent() {
    walk(&[&calls::PUSH], ON_SQLITE, None);
}

/// Unless a variable asks for more, some of each kind stand for the rest.
fn for_postgres(usual: &[&'static Workload]) -> Vec<&'static Workload> {
    let all = [calls::ALL, &[&calls::PUSH], environments::ALL, hosting::ALL].concat();
    if setting("POINTS").or(setting("ONLY")).is_some() { all } else { usual.to_vec() }
}

#[test]
#[ignore = "needs PostgreSQL and git"]
fn the_same_holds_on_postgres() {
    walk(
        &for_postgres(&[&calls::RUN, &environments::RESTORE, &hosting::TOKEN]),
        ON_POSTGRES,
        Some(&forgetful_server()),
    );
}

#[test]
#[ignore = "needs PostgreSQL and git"]
fn the_same_holds_when_postgres_crashes() {
    walk(&for_postgres(&[&environments::SNAPSHOT]), &[Fault::DatabaseCrash], Some(&forgetful_server()));
}
