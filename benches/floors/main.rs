//! Measures Stagehost beside its floors: the same work, done by the libraries that it stands on and nothing else.
//!
//! `cargo bench` ends with a table of both. `cargo test --bench floors` only checks that each benchmark runs.
//! A name begins with its group, so `cargo bench --bench floors -- '^(issues|tree):'` runs just those. The groups are
//! `read`, `write`, `run`, `instance`, `replica`, `issues`, `tree`, `records`, `environment`, `replay`, `tenants` and
//! `neighbours`.
//!
//! | variable | meaning |
//! |---|---|
//! | `STAGEHOST_BENCH_ENTRIES` | The length of the long journal. Default: a million (5 GB), or 3,000 in a test. |
//! | `STAGEHOST_BENCH_ISSUES` | The issues of the large repository. Default: 100,000, or 150 in a test. |
//! | `STAGEHOST_BENCH_FILES` | The files of the large tree. Default: 10,000, or 200 in a test. |
//! | `STAGEHOST_BENCH_RECORDS` | Of the large project; the small one has a tenth. Default: 13,000, or 100 in a test. |
//! | `STAGEHOST_BENCH_REINDEXES` | Behind each figure for indexing them. Default: 5, or 1 in a test. |
//! | `STAGEHOST_BENCH_REPLAY` | The runs of the long recording; the short one has a fifth. Default: 20,000, or 20. |
//! | `STAGEHOST_BENCH_TENANTS`, `STAGEHOST_BENCH_ENVIRONMENTS` | On one host. Default: 1,000 and 10,000, or 3 and 9. |
//! | `STAGEHOST_BENCH_SPINNERS` | The busy tenant's calls at once. Default: 8, or 1 in a test. |
//! | `STAGEHOST_BENCH_QUIET_CALLS` | Behind each of the quiet tenant's figures. Default: 20,000, or 8 in a test. |
//! | `STAGEHOST_BENCH_PYTHON`, `STAGEHOST_BENCH_JS` | The `.wasm` file that `connector new` builds in that language. |

mod bare_instance;
mod bare_server;
mod client;
mod environments;
mod history;
mod instances;
mod project;
mod records;
mod replay;
mod replicas;
mod report;
mod served;
mod tenants;

use report::Report;

fn main() {
    if std::env::args().any(|argument| argument == bare_server::FLAG) {
        return bare_server::serve();
    }
    if let [_, flag, from, to] = &std::env::args().collect::<Vec<_>>()[..]
        && flag == environments::FLAG
    {
        return environments::synced_copy(from.as_ref(), to.as_ref());
    }
    let mut report = Report::new();
    served::measure(&mut report);
    history::measure(&mut report);
    instances::measure(&mut report);
    replicas::measure(&mut report);
    records::measure(&mut report);
    environments::measure(&mut report);
    replay::measure(&mut report);
    tenants::measure(&mut report);
    report.print();
}
