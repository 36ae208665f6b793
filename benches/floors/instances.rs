//! A fresh instance and one call, through the sandbox and with no transport or journal around it.

use std::sync::Arc;

use serde_json::{Value, json};
use stagehost_sandbox::grants::Grants;
use stagehost_sandbox::{CallStart, Code, Component, Effects, Installed, Outside, Sandbox, Tool, Toolbox, World};
use stagehost_store::Sqlite;

use crate::bare_instance;
use crate::project::{ROWS, probe};
use crate::report::{Report, Work, is_wanted, time};
use crate::served::calls;
use crate::table::{A_TENTH, Floor, Target};

const BARE: Floor = Floor { name: "bare Wasmtime", target: Target::None };

pub fn measure(report: &mut Report) {
    let reactor = tokio::runtime::Runtime::new().unwrap();
    let both = |wasm: Vec<u8>, tool, arguments: Value| {
        let context = json!({ "actor": "owner", "roles": ["owner"] });
        let floor = bare_instance::call(&wasm, tool, &arguments, &context);
        (sandboxed(Sandbox::new(reactor.handle().clone()).unwrap(), wasm, tool, arguments, context), floor)
    };
    let kilobyte = json!({ "text": "x".repeat(1_000) });
    report.beside("instance: Rust", Floor { target: Target::AtMost(2.0), ..BARE }, || {
        both(probe(), "probe-echo", kilobyte)
    });
    // Served, since only a process of its own has a peak of its own.
    let echoes = |bytes: usize| calls(ROWS, "probe-echo", move || json!({ "text": "x".repeat(bytes) }));
    report.beside("instance: Rust, served, with 10 KB in and out", A_TENTH, || (echoes(10_000), echoes(1_000)));

    for (name, variable) in
        [("instance: Python", "STAGEHOST_BENCH_PYTHON"), ("instance: JavaScript", "STAGEHOST_BENCH_JS")]
    {
        match std::env::var_os(variable).filter(|file| !file.is_empty()) {
            Some(file) => report.beside(name, BARE, || {
                let wasm = std::fs::read(&file).unwrap_or_else(|error| panic!("{variable} is {file:?}: {error}"));
                both(wasm, "greet", json!({ "name": "Ada" }))
            }),
            None if is_wanted("instance") => report.table.skip(name, &format!("set {variable}")),
            None => {}
        }
    }
}

fn sandboxed(sandbox: Arc<Sandbox>, wasm: Vec<u8>, name: &'static str, arguments: Value, context: Value) -> impl Work {
    let code = Component::new(wasm.into());
    let listing = sandbox.list(&code).unwrap();
    let declared = listing.tools.into_iter().find(|tool| tool.name == name).expect("the guest should have the tool");
    let component = Installed {
        name: "guest".into(),
        kind: listing.kind,
        grants: Grants::default(),
        has_policy_file: false,
        code: Code::Component(code),
        service: None,
    };
    let tool = Tool { name: name.into(), declared, component: Arc::new(component) };
    let world = World {
        share: None,
        sandbox,
        store: Arc::new(Sqlite::in_memory().unwrap()),
        folder: Arc::default(),
        writes_folder: false,
        outside: Outside::None,
        variables: Arc::default(),
        servers: Arc::default(),
        gated_refs: Vec::new(),
        toolbox: Arc::new(NoTools),
    };
    let start = CallStart { clock: 0, seed: "0".repeat(32), context };
    move || {
        let (taken, answer) = time(|| Effects::new(world.clone(), start.clone(), None).call(&tool, &arguments).0);
        answer.unwrap().unwrap();
        taken
    }
}

struct NoTools;

impl Toolbox for NoTools {
    fn prepare(&self, name: &str, _: &mut Value) -> Result<Arc<Tool>, String> {
        Err(format!("There is no tool {name}."))
    }
}
