//! Measures Stagehost beside its peers and its floors: the same work, done by the libraries that it stands on alone.
//!
//! `benches/run` builds and runs this, and `docs/performance.md` lists its groups and variables. A benchmark's name
//! begins with its group. `cargo test --bench floors` only checks that each runs, at a tiny size.

mod bare_instance;
mod bare_server;
mod client;
mod environments;
mod history;
mod http;
mod instances;
mod load;
mod peers;
mod process;
mod project;
mod records;
mod replay;
mod replicas;
mod report;
mod running;
mod served;
mod session;
mod soak;
mod start;
mod table;
mod tenants;

use std::process::ExitCode;

use report::Report;

fn main() -> ExitCode {
    match &std::env::args().collect::<Vec<_>>()[..] {
        [_, flag] if flag == bare_server::ON_STDIO => bare_server::serve_stdio(),
        [_, flag] if flag == bare_server::ON_HTTP => bare_server::serve_http(),
        [_, flag, from, to] if flag == environments::FLAG => environments::synced_copy(from.as_ref(), to.as_ref()),
        _ => return measure(),
    }
    ExitCode::SUCCESS
}

fn measure() -> ExitCode {
    let mut report = Report::new();
    process::measure(&mut report);
    served::measure(&mut report);
    replicas::measure(&mut report);
    start::measure(&mut report);
    history::measure(&mut report);
    instances::measure(&mut report);
    records::measure(&mut report);
    environments::measure(&mut report);
    replay::measure(&mut report);
    tenants::measure(&mut report);
    soak::measure(&mut report);
    if report.table.is_empty() {
        eprintln!("No benchmark has that name. docs/performance.md lists the groups.");
        return ExitCode::from(2);
    }
    report.table.print();
    println!("\nThe binary was {}.", project::binary().display());
    if cfg!(debug_assertions) {
        println!("The clients and floors were not optimised, so the ratios mean little. Use benches/run.");
    }
    ExitCode::SUCCESS
}
