//! A connector whose store changes its layout from build to build.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use stagehost_sdk::http::Request;
use stagehost_sdk::store::{self, Scan};
use stagehost_sdk::{Error, NoArguments, Result};

stagehost_sdk::export! {
    connector {
        write "notes-put" => put, "Stores a note.";
        read "notes-list" => list, "Returns the build, and every document.";
    }
}

const STEPS: [fn() -> Result<()>; 3] = [begin, wrap, fail];

stagehost_sdk::migrations!(&STEPS[..build()]);

/// Tests make other builds by changing this digit in the component's bytes.
fn build() -> usize {
    usize::from(std::hint::black_box(b"this-is-build-1")[14] - b'0')
}

fn begin() -> Result<()> {
    store::put_json("begun", &(store::get_json("begun")?.unwrap_or(0_u32) + 1))
}

fn wrap() -> Result<()> {
    let notes = Scan::prefix("note/").json::<String>(10_000)?;
    notes.into_iter().try_for_each(|(key, text)| store::put_json(&key, &json!({ "text": text })))
}

fn fail() -> Result<()> {
    store::put_json("begun", &0)?;
    Err(Error::new("The third layout is not ready."))
}

#[derive(Deserialize, JsonSchema)]
struct Note {
    text: String,
    /// A URL that is fetched first.
    after: Option<String>,
}

fn put(Note { text, after }: Note) -> Result<()> {
    after.map(|url| Request::new("GET", url).send()).transpose()?;
    store::put_json(&format!("note/{text}"), &if build() == 1 { json!(text) } else { json!({ "text": text }) })
}

fn list(_: NoArguments) -> Result<Value> {
    let documents: Value = Scan::prefix("").json::<Value>(10_000)?.into_iter().collect();
    Ok(json!({ "build": build(), "documents": documents }))
}
