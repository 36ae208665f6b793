//! Many tenants on one real `stagehost serve --http`: what the host takes, and what one tenant can do to another.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::project::{probe, scratch_folder, stagehost};
use crate::report::{Floor, Report, is_wanted, size, time};

const OPEN_FILES: u64 = 1_024;
const MEGABYTES: u64 = 500;
const CLIENTS: usize = 4;
const ALONE: Floor = Floor { name: "p99 with no spinning", target: Some(3.0) };
/// Each has calls with spinning and without, so that a drift falls on both.
const ROUNDS: u64 = 4;

/// Dropping it kills the server.
struct Host {
    server: Child,
    url: String,
    token: String,
    agent: ureq::Agent,
    _folder: TempDir,
}

pub fn measure(report: &mut Report) {
    if cfg!(target_os = "linux") && is_wanted("tenants") {
        many(report);
    }
    if cfg!(unix) && is_wanted("neighbours") {
        neighbours(report);
    }
}

/// Every tenant has a process of its own, and every environment a stored counter and a run that waits for a deadline.
fn many(report: &mut Report) {
    let (tenants, total) = (size("STAGEHOST_BENCH_TENANTS", 1_000, 3), size("STAGEHOST_BENCH_ENVIRONMENTS", 10_000, 9));
    let (host, probe) = (Host::start(), BASE64.encode(probe()));
    // In this order no environment is still loaded when its next turn comes.
    let place = |number: u64| match number / tenants {
        0 => (format!("t{}", number % tenants), "default".to_owned()),
        nth => (format!("t{}", number % tenants), format!("e{nth}")),
    };
    let (is_done, most_files) = (AtomicBool::new(false), AtomicU64::new(0));
    std::thread::scope(|scope| {
        let _done = SetOnDrop(&is_done);
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                most_files.fetch_max(host.open_files(), Ordering::Relaxed);
                std::thread::sleep(Duration::from_millis(10));
            }
        });
        in_parallel(tenants, |number| host.add_tenant(&format!("t{number}"), &probe));
        in_parallel(total, |number| {
            let (tenant, environment) = place(number);
            if environment != "default" {
                host.post(&format!("/environments?tenant={tenant}"), &json!({ "name": environment }));
            }
            host.call((&tenant, &environment), "probe-count", &json!({ "key": "visits" }));
            host.call((&tenant, &environment), "complete-slice", &json!({ "sessionId": "one", "sliceId": "ask" }));
        });
        let again = (0..total).map(place).map(|(tenant, environment)| {
            let (taken, run) = time(|| host.call((&tenant, &environment), "get-run", &json!({ "sessionId": "one" })));
            assert!(run.to_string().contains("waiting"), "{run}");
            taken
        });
        report.figure("tenants: a call that loads its environment", percentile(again.collect(), 50));
    });
    let name = |what: &str| format!("tenants: {tenants} with {total} environments, {what}");
    report.amount(&name("peak MB"), host.peak_memory().div_ceil(1_000_000), MEGABYTES);
    report.amount(&name("most open files"), most_files.into_inner(), OPEN_FILES);
}

fn neighbours(report: &mut Report) {
    let (spinners, calls) = (size("STAGEHOST_BENCH_SPINNERS", 8, 1), size("STAGEHOST_BENCH_QUIET_CALLS", 20_000, 8));
    let (host, probe) = (Host::start(), BASE64.encode(probe()));
    ["quiet", "busy"].iter().for_each(|tenant| host.add_tenant(tenant, &probe));
    let quiet_calls = |count: u64| {
        let call = |_| time(|| host.call(("quiet", "default"), "probe-echo", &json!({ "text": "Hello" }))).0;
        (0..count).map(call).collect::<Vec<_>>()
    };
    let cpu_seconds = || host.get("/tenants/busy/usage")["cpuSeconds"].as_f64().unwrap();
    quiet_calls(calls.div_ceil(20));
    let (mut usual, mut disturbed) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS.min(calls.div_ceil(8)) {
        usual.extend(quiet_calls(calls.div_ceil(ROUNDS)));
        let (is_done, before) = (AtomicBool::new(false), cpu_seconds());
        std::thread::scope(|scope| {
            let _done = SetOnDrop(&is_done);
            for _ in 0..spinners {
                scope.spawn(|| {
                    while !is_done.load(Ordering::Relaxed) {
                        let (_, answer) = host.send("/environments/default/tools/probe-spin?tenant=busy", &json!({}));
                        assert!(answer.to_string().contains("time limit"), "{answer}");
                    }
                });
            }
            while cpu_seconds() < before + 0.1 {
                std::thread::sleep(Duration::from_millis(20));
            }
            disturbed.extend(quiet_calls(calls.div_ceil(ROUNDS)));
        });
    }
    let name = format!("neighbours: a quiet tenant's p99 beside {spinners} spinning calls");
    report.compare(&name, ALONE, (percentile(disturbed, 99), percentile(usual, 99)));
}

impl Host {
    /// Under a limit on open files that it cannot raise.
    fn start() -> Self {
        let folder = scratch_folder();
        let token = stagehost(folder.path(), &["token", "create", "--operator"]).output().unwrap().stdout;
        let serve = stagehost(folder.path(), &["serve", "--http", "127.0.0.1:0"]);
        let mut limited = Command::new("sh");
        limited.args(["-c", &format!("ulimit -n {OPEN_FILES} && exec \"$0\" \"$@\"")]);
        limited.arg(serve.get_program()).args(serve.get_args());
        for (name, value) in serve.get_envs() {
            match value {
                Some(value) => limited.env(name, value),
                None => limited.env_remove(name),
            };
        }
        let mut server = limited.stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(server.stderr.take().unwrap()).lines().map_while(Result::ok);
        let url = lines.find_map(|line| Some(line.split_once("Serving MCP at ")?.1.replace("/mcp", "/api"))).unwrap();
        std::thread::spawn(move || lines.for_each(|line| eprintln!("{line}")));
        let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
        let agent = config.max_idle_connections(256).max_idle_connections_per_host(256).build().into();
        let token = format!("Bearer {}", String::from_utf8(token).unwrap().trim());
        Self { server, url, token, agent, _folder: folder }
    }

    fn add_tenant(&self, name: &str, probe: &str) {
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

    fn call(&self, (tenant, environment): (&str, &str), tool: &str, arguments: &Value) -> Value {
        self.post(&format!("/environments/{environment}/tools/{tool}?tenant={tenant}"), arguments)
    }

    /// A refusal is quick and would flatter, so it panics.
    fn post(&self, path: &str, body: &Value) -> Value {
        let (status, answer) = self.send(path, body);
        assert!(status < 300, "{path}: {status} {answer}");
        answer
    }

    fn send(&self, path: &str, body: &Value) -> (u16, Value) {
        let request = self.agent.post(format!("{}{path}", self.url)).header("authorization", &self.token);
        let mut response = request.content_type("application/json").send(body.to_string()).unwrap();
        (response.status().as_u16(), serde_json::from_reader(response.body_mut().as_reader()).unwrap())
    }

    fn get(&self, path: &str) -> Value {
        let request = self.agent.get(format!("{}{path}", self.url)).header("authorization", &self.token);
        serde_json::from_reader(request.call().unwrap().body_mut().as_reader()).unwrap()
    }

    fn open_files(&self) -> u64 {
        std::fs::read_dir(format!("/proc/{}/fd", self.server.id())).map_or(0, |files| files.count() as u64)
    }

    fn peak_memory(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.server.id())).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        peak.trim().trim_end_matches(" kB").parse::<u64>().unwrap() << 10
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

/// Ends the threads that watch it, even after a panic.
struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

fn in_parallel(count: u64, work: impl Fn(u64) + Sync) {
    let next = AtomicU64::new(0);
    let numbers = || std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|it| *it < count);
    std::thread::scope(|scope| (0..CLIENTS).for_each(|_| drop(scope.spawn(|| numbers().for_each(&work)))));
}

fn percentile(mut times: Vec<Duration>, rank: usize) -> Duration {
    times.sort_unstable();
    times[(times.len() * rank).div_ceil(100) - 1]
}
