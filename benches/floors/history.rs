//! A run, and the inspector's timeline, in an environment that has had very many runs, beside the same in a new one.
//!
//! Making them all through the server would take too long. So a real run's entries and writes are copied straight
//! into the store, each time under a new id and with the next event sequences.

use std::cell::LazyCell;
use std::io::Write;
use std::ops::RangeInclusive;

use serde_json::{Value, json};
use stagehost_store::{Durability, Entry, Filter, Sqlite, Store, Transaction, View, decode, encode};

use crate::client::Client;
use crate::project::{Project, new_run_id, run};
use crate::report::{Report, Work, size, time};
use crate::running::Listening;
use crate::table::{Floor, Target};

const NEW: Floor = Floor { name: "in a new journal", target: Target::AtMost(1.5) };
const ONE_PAGE: Floor = Floor { name: "at 100 entries", target: Target::AtMost(2.0) };
const PAGE: u64 = 100;
const RUNS_IN_A_TRANSACTION: usize = 20_000;
/// Stands for the run's id. No stored text has it.
const RUN_ID: &str = "\u{2}";

pub fn measure(report: &mut Report) {
    let entries = size("STAGEHOST_BENCH_ENTRIES", 100_000, 3_000);
    let (long, short) = (LazyCell::new(|| with_history(entries)), LazyCell::new(|| with_history(PAGE)));
    report.beside(&format!("timeline: open, at {entries} entries"), ONE_PAGE, || (timeline(&long), timeline(&short)));
    report.beside(&format!("run: after {entries} entries"), NEW, || {
        let mut client = long.connect();
        (client.pid().weighing(move || run(&mut client, &new_run_id())), Project::new().serve().runs())
    });
}

/// The two requests that it opens with.
fn timeline(project: &Project) -> impl Work + use<> {
    let server = Listening::start(&mut project.http_command());
    let mut api = server.connect();
    server.process.pid().weighing(move || {
        // Named, so that the server lasts as long as the closure.
        let _server = &server;
        let mut get = |path: &str| api.send(&format!("GET /api/environments/default{path}"), "", "");
        let (taken, (environment, log)) = time(|| (get(""), get(&format!("/log?order=desc&limit={PAGE}"))));
        let entries = serde_json::from_str::<Value>(&log.body).unwrap()["entries"].as_array().map(Vec::len);
        assert_eq!((environment.status(), entries), (200, Some(PAGE as usize)));
        taken
    })
}

fn with_history(entries: u64) -> Project {
    let (project, ids) = (Project::new(), [(); 3].map(|()| new_run_id()));
    let mut client = project.connect();
    for id in &ids {
        run(&mut client, id);
    }
    drop(client);

    let store = Sqlite::open(&project.database("default")).unwrap();
    // The very first run may write what no other does.
    let [earlier, latest] = [&ids[1], &ids[2]].map(|id| Recorded::of(&*store.read().unwrap(), id));
    let mut model = Model::of(&earlier, &latest);
    let mut last_id = ids[2].clone();
    let runs_left = entries.saturating_sub(store.read().unwrap().head().unwrap()).div_ceil(model.commits.len() as u64);
    eprintln!("Copying a run {runs_left} times into {}", project.database("default").display());
    for done in (0..runs_left).step_by(RUNS_IN_A_TRANSACTION) {
        let mut transaction = store.write().unwrap();
        for _ in (done..runs_left).take(RUNS_IN_A_TRANSACTION) {
            last_id = model.append_a_copy(&mut *transaction);
        }
        transaction.commit(Durability::Synced).unwrap();
    }
    assert!(store.read().unwrap().head().unwrap() >= entries);
    drop(store);

    assert_is_a_real_run(&mut project.connect(), &last_id, &model);
    project
}

/// The server must take the last copy for a run of its own, with the latest events.
fn assert_is_a_real_run(client: &mut Client, id: &str, model: &Model) {
    client.call("get-run", &json!({ "sessionId": id }));
    assert_eq!(client.answer()["status"], "completed");
    client.call("get-session-events", &json!({ "sessionId": id }));
    let answer = client.answer();
    let found = answer["events"].as_array().unwrap().iter().map(|event| event["sequence"].as_u64().unwrap());
    assert!(found.eq(model.sequences.clone().map(|sequence| sequence + model.shift)), "{answer}");
}

/// A journal entry and what it wrote, with each part as a `T`.
struct Commit<T> {
    entry: T,
    writes: Vec<(T, Option<T>)>,
}

/// A real run as text, with `RUN_ID` for its id.
struct Recorded {
    commits: Vec<Commit<String>>,
    sequences: RangeInclusive<u64>,
}

impl Recorded {
    fn of(view: &dyn View, id: &str) -> Self {
        let entries =
            view.entries(&Filter { run: Some(id.to_owned()), limit: usize::MAX, ..Filter::default() }).unwrap();
        let text = |bytes: Vec<u8>| String::from_utf8(bytes).unwrap().replace(id, RUN_ID);
        let commit = |entry: &Entry| {
            let writes = view.writes(entry.seq).unwrap().into_iter();
            let writes = writes.map(|(key, value)| (text(key.into()), value.map(text))).collect();
            Commit { entry: text(encode(&Entry { seq: 0, ..entry.clone() })), writes }
        };
        let sequences = entries.iter().flat_map(|entry| &entry.events).map(|event| event["sequence"].as_u64().unwrap());
        Self {
            commits: entries.iter().map(commit).collect(),
            sequences: sequences.clone().min().unwrap()..=sequences.max().unwrap(),
        }
    }
}

/// The latest run, with a gap wherever it has an event's sequence. Those are found by comparing it with the run
/// before, so nothing here knows the layout of the state.
struct Model {
    commits: Vec<Commit<Vec<Piece>>>,
    sequences: RangeInclusive<u64>,
    /// How far the last copy's sequences are past those.
    shift: u64,
}

enum Piece {
    Text(String),
    /// Keys pad it with zeros.
    Sequence {
        value: u64,
        width: usize,
    },
}

impl Model {
    fn of(earlier: &Recorded, latest: &Recorded) -> Self {
        let step = latest.sequences.start() - earlier.sequences.start();
        let pieces = |earlier: &String, latest: &String| {
            let (earlier, latest) = (words(earlier), words(latest));
            assert_eq!(earlier.len(), latest.len(), "two runs differ in shape: {earlier:?} and {latest:?}");
            let piece = |(before, now): (&str, &str)| match (before.parse::<u64>(), now.parse()) {
                // A time may move by as much, but it is never so small.
                (Ok(before), Ok(value)) if value == before + step && value <= 3 * step => {
                    Piece::Sequence { value, width: now.len() }
                }
                _ => Piece::Text(now.to_owned()),
            };
            earlier.into_iter().zip(latest).map(piece).collect()
        };
        let commits = earlier.commits.iter().zip(&latest.commits).map(|(earlier, latest)| {
            let writes = earlier.writes.iter().zip(&latest.writes).map(|(earlier, latest)| {
                let value = earlier.1.as_ref().zip(latest.1.as_ref());
                (pieces(&earlier.0, &latest.0), value.map(|(earlier, latest)| pieces(earlier, latest)))
            });
            Commit { entry: pieces(&earlier.entry, &latest.entry), writes: writes.collect() }
        });
        Self { commits: commits.collect(), sequences: latest.sequences.clone(), shift: 0 }
    }

    /// Returns the copy's id.
    fn append_a_copy(&mut self, transaction: &mut dyn Transaction) -> String {
        self.shift += self.sequences.clone().count() as u64;
        let (id, head) = (new_run_id(), transaction.head().unwrap());
        let fill = |pieces: &Vec<Piece>| {
            let mut bytes = Vec::new();
            for piece in pieces {
                match piece {
                    Piece::Text(text) => bytes.extend(text.replace(RUN_ID, &id).as_bytes()),
                    Piece::Sequence { value, width } => write!(bytes, "{:0width$}", value + self.shift).unwrap(),
                }
            }
            bytes
        };
        for (seq, commit) in (head + 1..).zip(&self.commits) {
            let entry = Entry { seq, ..decode("copy of an entry", &fill(&commit.entry)).unwrap() };
            let key = |pieces| String::from_utf8(fill(pieces)).unwrap();
            let writes = commit.writes.iter().map(|(name, value)| (key(name), value.as_ref().map(fill)));
            transaction.append(&entry, &writes.collect()).unwrap();
        }
        id
    }
}

/// The numbers in `text`, and what lies between them.
fn words(text: &str) -> Vec<&str> {
    let words = text.as_bytes().chunk_by(|one, next| one.is_ascii_digit() == next.is_ascii_digit());
    words.map(|word| str::from_utf8(word).unwrap()).collect()
}
