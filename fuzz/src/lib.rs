//! What `fuzz/run` runs. A target takes any bytes, and panics if it finds a fault.
//!
//! A guest is no library and reaches its host for its data, so the files of its parsers are compiled in here.

mod bitbucket;
mod git;
pub mod harness;
mod jira;
pub mod mutation;
mod packing;
mod processes;
mod records;
mod rules;
mod runtime;
mod youtrack;

// What those files look for at the root of their crate.
use jira::{bad_request, edit, show};
use records::record::{API_VERSION, Record};
use records::{kinds, time, yaml};
use youtrack::query;

type Target = fn(&[u8]);

const TARGETS: [(&str, Target); 16] = [
    ("skills", processes::skills),
    ("models", processes::model),
    ("expressions", rules::expression),
    ("formulas", rules::formula),
    ("facts", rules::fact),
    ("jql", jira::jql),
    ("youtrack", youtrack::search),
    ("bitbucket", bitbucket::filter),
    ("fetch", git::fetch),
    ("push", git::push),
    ("recordings", runtime::recording),
    ("images", runtime::image),
    ("grants", runtime::grants),
    ("records", records::file),
    ("schemas", records::schema),
    ("searches", records::search),
];

/// 2026-03-04T05:06:07.089Z
const NOW: i64 = 1_772_600_767_089;
