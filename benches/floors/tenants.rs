//! Many tenants on one real `stagehost serve --http`: what the host takes, and what one tenant can do to another.

use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Value, json};

use crate::http::Connection;
use crate::project::{Hosted, Project, probe};
use crate::report::{Report, is_wanted, percentile, size, time};
use crate::running::{Listening, Pid};
use crate::table::{A_TENTH, Figure, Floor, Target};

const OPEN_FILES: u64 = 1_024;
const MEGABYTES: f64 = 500.0;
const CLIENTS: usize = 4;
const FEWER: Floor = Floor { name: A_TENTH.name, target: Target::AtMost(2.0) };
const ALONE: Floor = Floor { name: "p99 with no spinning", target: Target::AtMost(3.0) };
/// Each has calls with spinning and without, so that a drift falls on both.
const ROUNDS: u64 = 4;

struct Host {
    hosted: Hosted,
    token: String,
}

/// An operator's connection to the admin API.
struct Api(Connection);

/// What a host took for its tenants.
struct Taken {
    /// By a call that loads its environment.
    time: Figure,
    peak_memory: u64,
    open_files: u64,
}

pub fn measure(report: &mut Report) {
    if cfg!(target_os = "linux") && is_wanted("tenants") {
        let (tenants, total) =
            (size("STAGEHOST_BENCH_TENANTS", 200, 3), size("STAGEHOST_BENCH_ENVIRONMENTS", 2_000, 9));
        let (few, all) = (many(tenants.div_ceil(10), total.div_ceil(10)), many(tenants, total));
        let name = |what: &str| format!("tenants: {tenants} with {total} environments, {what}");
        let (table, files) = (&mut report.table, Figure::count(all.open_files));
        table.compare(&name("a call to each"), FEWER, (all.time, few.time));
        table.bounded(&name("peak memory"), Figure::megabytes(all.peak_memory), Target::Under(MEGABYTES));
        table.bounded(&name("most open files"), files, Target::Under(OPEN_FILES as f64));
    }
    if cfg!(unix) && is_wanted("neighbours") {
        let (spinners, calls) = (size("STAGEHOST_BENCH_SPINNERS", 8, 1), size("STAGEHOST_BENCH_QUIET_CALLS", 8_000, 8));
        neighbours(report, spinners, calls);
        neighbours(report, 10 * spinners, calls.div_ceil(4));
    }
}

/// Every tenant has a process of its own, and every environment a stored counter and a run that waits for a deadline.
fn many(tenants: u64, total: u64) -> Taken {
    eprintln!("tenants: {tenants} with {total} environments");
    let (host, probe) = (Host::start(), BASE64.encode(probe()));
    // In this order an environment's next turn comes as late as it can.
    let place = |number: u64| match number / tenants {
        0 => (format!("t{}", number % tenants), "default".to_owned()),
        nth => (format!("t{}", number % tenants), format!("e{nth}")),
    };
    let (is_done, most_files) = (AtomicBool::new(false), AtomicU64::new(0));
    let times = std::thread::scope(|scope| {
        let _done = SetOnDrop(&is_done);
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                most_files.fetch_max(host.pid().open_files().unwrap_or(0), Ordering::Relaxed);
                std::thread::sleep(Duration::from_millis(10));
            }
        });
        host.in_parallel(tenants, |api, number| api.add_tenant(&format!("t{number}"), &probe));
        host.in_parallel(total, |api, number| {
            let (tenant, environment) = place(number);
            if environment != "default" {
                api.post(&format!("/environments?tenant={tenant}"), &json!({ "name": environment }));
            }
            api.call((&tenant, &environment), "probe-count", &json!({ "key": "visits" }));
            api.call((&tenant, &environment), "complete-slice", &json!({ "sessionId": "one", "sliceId": "ask" }));
        });
        let mut api = host.connect();
        let again = (0..total).map(place).map(|(tenant, environment)| {
            let (taken, run) = time(|| api.call((&tenant, &environment), "get-run", &json!({ "sessionId": "one" })));
            assert!(run.to_string().contains("waiting"), "{run}");
            taken
        });
        again.collect()
    });
    let peak = host.pid().peak_memory();
    let time = Figure::time(percentile(times, 50)).holding(peak);
    Taken { time, peak_memory: peak.unwrap(), open_files: most_files.into_inner() }
}

fn neighbours(report: &mut Report, spinners: u64, calls: u64) {
    let name = format!("neighbours: a quiet tenant's p99 beside {spinners} spinning calls");
    eprintln!("{name}");
    let (host, probe) = (Host::start(), BASE64.encode(probe()));
    ["quiet", "busy"].iter().for_each(|tenant| host.connect().add_tenant(tenant, &probe));
    let quiet_calls = |count: u64| {
        let mut api = host.connect();
        let call = |_| time(|| api.call(("quiet", "default"), "probe-echo", &json!({ "text": "Hello" }))).0;
        (0..count).map(call).collect::<Vec<_>>()
    };
    let mut api = host.connect();
    let mut cpu_seconds = || api.0.ask("GET /api/tenants/busy/usage", &Value::Null)["cpuSeconds"].as_f64().unwrap();
    quiet_calls(calls.div_ceil(20));
    let (mut usual, mut disturbed) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS.min(calls.div_ceil(8)) {
        usual.extend(quiet_calls(calls.div_ceil(ROUNDS)));
        let (is_done, before) = (AtomicBool::new(false), cpu_seconds());
        std::thread::scope(|scope| {
            let _done = SetOnDrop(&is_done);
            for _ in 0..spinners {
                scope.spawn(|| {
                    let mut api = host.connect();
                    while !is_done.load(Ordering::Relaxed) {
                        let answer =
                            api.0.send("POST /api/environments/default/tools/probe-spin?tenant=busy", "", "{}");
                        assert!(answer.body.contains("time limit"), "{}", answer.body);
                    }
                });
            }
            while cpu_seconds() < before + 0.1 {
                std::thread::sleep(Duration::from_millis(20));
            }
            disturbed.extend(quiet_calls(calls.div_ceil(ROUNDS)));
        });
    }
    let [disturbed, usual] = [disturbed, usual].map(|times| Figure::time(percentile(times, 99)));
    report.table.compare(&name, ALONE, (disturbed.holding(host.pid().peak_memory()), usual));
}

impl Host {
    /// Under a limit on open files that it cannot raise.
    fn start() -> Self {
        let project = Project::empty();
        let token = project.command(&["token", "create", "--operator"]).output().unwrap().stdout;
        let serve = project.http_command();
        let mut limited = Command::new("sh");
        limited.args(["-c", &format!("ulimit -n {OPEN_FILES} && exec \"$0\" \"$@\"")]);
        limited.arg(serve.get_program()).args(serve.get_args());
        for (name, value) in serve.get_envs() {
            match value {
                Some(value) => limited.env(name, value),
                None => limited.env_remove(name),
            };
        }
        let token = format!("Bearer {}", String::from_utf8(token).unwrap().trim());
        Self { hosted: Hosted { server: Listening::start(&mut limited), project }, token }
    }

    fn pid(&self) -> Pid {
        self.hosted.server.process.pid()
    }

    fn connect(&self) -> Api {
        Api(self.hosted.server.connect().with("authorization", &self.token))
    }

    fn in_parallel(&self, count: u64, work: impl Fn(&mut Api, u64) + Sync) {
        let next = AtomicU64::new(0);
        let client = || {
            let (mut api, numbers) = (self.connect(), std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)));
            numbers.take_while(|number| *number < count).for_each(|number| work(&mut api, number));
        };
        std::thread::scope(|scope| (0..CLIENTS).for_each(|_| drop(scope.spawn(client))));
    }
}

impl Api {
    fn add_tenant(&mut self, name: &str, probe: &str) {
        let slice =
            |slice: &str, keys: &str| format!("---\nname: {slice}\ndescription: For {name}.\n{keys}\n---\nDo it.");
        let files = json!({
            "skills/leave/ask/SKILL.md": slice("ask", "role: clerk\nthen: asked"),
            "skills/leave/grant/SKILL.md":
                slice("grant", "role: manager\ngiven: [asked]\nthen: granted\ndeadline: { after: 24h, then: lapsed }"),
            "connectors/probe.toml": "[limits]\ntime = \"2s\"",
        });
        self.post("/tenants", &json!({ "name": name }));
        let deployment = json!({ "files": files, "binaryFiles": { "connectors/probe.wasm": probe } });
        self.post(&format!("/tenants/{name}/deployments"), &deployment);
    }

    fn call(&mut self, (tenant, environment): (&str, &str), tool: &str, arguments: &Value) -> Value {
        self.post(&format!("/environments/{environment}/tools/{tool}?tenant={tenant}"), arguments)
    }

    fn post(&mut self, path: &str, body: &Value) -> Value {
        self.0.ask(&format!("POST /api{path}"), body)
    }
}

/// Ends the threads that watch it, even after a panic.
struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}
