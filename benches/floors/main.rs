//! Measures Stagehost beside its floors: the same work, done by the libraries that it stands on and nothing else.
//!
//! `cargo bench` ends with a table of both. `cargo test --bench floors` only checks that each benchmark runs.
//!
//! | variable | meaning |
//! |---|---|
//! | `STAGEHOST_BENCH_ENTRIES` | The length of the long journal. Default: a million (5 GB), or 3,000 in a test. |
//! | `STAGEHOST_BENCH_PYTHON`, `STAGEHOST_BENCH_JS` | The `.wasm` file that `connector new` builds in that language. |

mod bare_instance;
mod bare_server;
mod client;
mod history;
mod instances;
mod project;
mod report;
mod served;

use report::Report;

fn main() {
    if std::env::args().any(|argument| argument == bare_server::FLAG) {
        return bare_server::serve();
    }
    let mut report = Report::new();
    served::measure(&mut report);
    history::measure(&mut report);
    instances::measure(&mut report);
    report.print();
}
