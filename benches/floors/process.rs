//! A durable process over HTTP, in runs a second, beside the same on Restate and on DBOS at their best.
//!
//! Each server has the machine to itself. A step checks an amount and stores that amount plus its own number.

use serde_json::Value;

use crate::bare_server::BareHttp;
use crate::load::{Contender, Runner, rates};
use crate::peers::Peers;
use crate::project::{Hosted, Project, new_run_id};
use crate::report::{Report, is_wanted};
use crate::session::{Session, WITH_SESSIONS};
use crate::table::{A_TENTH, Figure, Floor, Target};

pub const ORDER: &str = "A-1001";
pub const AMOUNT: f64 = 60.5;
const STEPS: u64 = 3;
/// The most come first, so that Node has optimised its code before one client is measured.
const CLIENTS: [usize; 2] = [16, 1];

/// The ways to say "three steps" in Stagehost.
#[derive(Clone, Copy, PartialEq)]
enum Reading {
    /// One call completes the entry slice, and the host runs the others.
    Automated,
    /// Each step is an interface slice, and takes a call.
    Interface,
    /// As `Automated`, but each step also runs a job in the sandbox, and a second call waits for the end.
    Jobs,
}

const READINGS: [(char, &str, Reading); 3] = [
    ('a', "one call", Reading::Automated),
    ('b', "a call a step", Reading::Interface),
    ('c', "a job a step", Reading::Jobs),
];

/// With the usual steps for each of `CLIENTS`, and with ten times the steps for the first of them.
struct Rates {
    usual: Vec<Figure>,
    long: Figure,
}

struct Stagehost {
    hosted: Hosted,
    reading: Reading,
    steps: u64,
}

pub fn measure(report: &mut Report) {
    if !is_wanted("process") {
        return;
    }
    let letters = std::env::var("STAGEHOST_BENCH_READINGS").unwrap_or("abc".into()).to_lowercase();
    let readings = READINGS.into_iter().filter(|(letter, ..)| letters.contains(*letter));
    let ours = readings.map(|(letter, name, reading)| {
        let name = format!("({letter}) {name}");
        let rates = Rates::of(&name, |steps| Stagehost::start(reading, steps));
        (name, rates)
    });
    let (ours, table) = (ours.collect::<Vec<_>>(), &mut report.table);
    let mut theirs = Vec::new();
    if let Some(peers) = Peers::installed() {
        for (peer, how, setup) in peers.setups() {
            let name = format!("{peer} {how}");
            theirs.push((peer, name.clone(), Rates::of(&name, |steps| peers.start(setup, steps))));
        }
    }
    let ceilings = rates(&BareHttp::start(), &CLIENTS);

    for (index, clients) in CLIENTS.into_iter().enumerate().rev() {
        let row = |name: &str| format!("process: {name}, {clients} client{}", if clients == 1 { "" } else { "s" });
        table.figure(&row("the client's ceiling, on a bare no-op"), ceilings[index]);
        theirs.iter().for_each(|(_, name, rates)| table.figure(&row(name), rates.usual[index]));
        for (name, rates) in &ours {
            if theirs.is_empty() {
                table.figure(&row(name), rates.usual[index]);
            }
            for setups in theirs.chunk_by(|one, next| one.0 == next.0) {
                let figures = setups.iter().map(|(.., rates)| rates.usual[index]);
                let best = figures.max_by(|one, other| one.value.total_cmp(&other.value)).unwrap();
                let floor = Floor { name: setups[0].0, target: Target::AtLeast(10.0) };
                table.compare(&row(name), floor, (rates.usual[index], best));
            }
        }
    }
    let mut tenfold = |name: &str, floor, rates: &Rates| {
        let name = format!("process: {name}, {} steps, {} clients", 10 * STEPS, CLIENTS[0]);
        table.compare(&name, floor, (rates.long.as_time(), rates.usual[0].as_time()));
    };
    ours.iter().for_each(|(name, rates)| tenfold(name, A_TENTH, rates));
    theirs.iter().for_each(|(_, name, rates)| tenfold(name, Floor { target: Target::None, ..A_TENTH }, rates));
    if theirs.is_empty() {
        table.skip("process: Restate and DBOS", "use benches/run");
    }
}

impl Rates {
    fn of<C: Contender>(name: &str, start: impl Fn(u64) -> C) -> Self {
        eprintln!("process: {name}");
        let usual = rates(&start(STEPS), &CLIENTS);
        Self { usual, long: rates(&start(10 * STEPS), &CLIENTS[..1])[0] }
    }
}

impl Stagehost {
    fn start(reading: Reading, steps: u64) -> Self {
        let project = Project::with_probe();
        for step in 1..=steps {
            project.add_slice("refund", &format!("step-{step}"), &keys(reading, step));
        }
        Self { hosted: project.host(), reading, steps }
    }
}

fn keys(reading: Reading, step: u64) -> String {
    let opening = match (step, reading) {
        (1, _) => "role: clerk\nfacts: { order: text, amount: decimal }".to_owned(),
        (_, Reading::Interface) => format!("role: clerk\ngiven: done-{}", step - 1),
        _ => format!("given: done-{}", step - 1),
    };
    let job = format!("jobs: [{{ tool: probe-echo, with: {{ amount: '${{amount}}' }}, as: echo-{step} }}]\n");
    let granted =
        format!("{{ when: amount < 500, then: done-{step}, set: {{ total-{step}: '${{amount + {step}}}' }} }}");
    let job = if reading == Reading::Jobs { job.as_str() } else { "" };
    format!("{opening}\n{job}scenarios: [{granted}, {{ error: The amount is too large. }}]")
}

impl Contender for Stagehost {
    fn client(&self) -> Runner {
        let revision = std::env::var("STAGEHOST_BENCH_MCP").unwrap_or(WITH_SESSIONS.into());
        let mut session = Session::open(self.hosted.server.connect(), &revision);
        let calls = if self.reading == Reading::Interface { self.steps } else { 1 };
        let facts = format!(r#"{{"order":"{ORDER}","amount":{AMOUNT}}}"#);
        Box::new(move || {
            let run = new_run_id();
            let mut complete = |step: u64, facts: &str| {
                session.call(
                    "complete-slice",
                    &format!(r#"{{"sessionId":"{run}","sliceId":"step-{step}","facts":{facts}}}"#),
                )
            };
            let first = complete(1, &facts);
            let last = (2..=calls).fold(first, |_, step| complete(step, "{}"));
            session.await_completion(&run, last);
        })
    }

    fn peak_memory(&self) -> Option<u64> {
        self.hosted.server.process.pid().peak_memory()
    }

    /// The latest must also have taken its last step.
    fn completed_runs(&self) -> Option<u64> {
        let mut api = self.hosted.server.connect();
        let mut get = |path: &str| api.ask(&format!("GET /api/environments/default/runs{path}"), &Value::Null);
        let completed = get("?status=completed&limit=1");
        let latest = get(&format!("/{}", completed["runs"][0]["sessionId"].as_str().unwrap()));
        assert_eq!(latest["facts"][format!("total-{}", self.steps)], AMOUNT + self.steps as f64, "{latest}");
        Some(completed["total"].as_u64().unwrap())
    }
}
