//! The smallest replica that has records, Git and a tool for operators. Each entry is also a commit.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_replica_kit::git::{self, Authorship, Repository};
use stagehost_replica_kit::records::{self, Order, Record, Tables};
use stagehost_replica_kit::{Call, Error, Param, Response, Result, Route, Time, Vendor, parse, sdk};

stagehost_replica_kit::export!(Ledger);

const STEPS: [fn() -> sdk::Result<()>; 3] = [|| Ok(()), shout, || Err(sdk::Error::new("The books do not balance."))];

sdk::migrations!(&STEPS[..build()]);

pub struct Ledger;

#[derive(Serialize, Deserialize)]
struct Entry {
    id: u64,
    text: String,
    by: String,
    at: String,
    receipt: String,
    audited: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Seed {
    #[serde(default)]
    entries: Vec<SeededEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SeededEntry {
    text: String,
}

impl Vendor for Ledger {
    type User = String;

    const MAX_BODY_BYTES: usize = 1 << 20;
    const ROUTES: &'static [&'static [Route<Self>]] = &[&[
        Route::get("list_entries", "/entries", &[], list).tool("Lists the entries."),
        Route::post("add_entry", "/entries", &[&[Param::text("text").required()]], add).tool("Adds an entry."),
        Route::put("audit_entry", "/entries/{id}/audit", &[&[Param::integer("id").required()]], audit)
            .operators_tool("Marks an entry as audited."),
        Route::get("crash", "/crash", &[], crash).tool("Traps."),
    ]];

    fn user(actor: Option<&str>) -> Result<String> {
        Ok(actor.unwrap_or("admin").to_owned())
    }

    fn error_body(error: &Error) -> Value {
        json!({ "complaint": error.message })
    }

    fn error_message(body: &Value) -> Option<String> {
        body["complaint"].as_str().map(str::to_owned)
    }

    fn seed(seed: &Value) -> Result<()> {
        parse::<Seed>(seed)?.entries.iter().try_for_each(|entry| enter(&entry.text, "admin").map(drop))
    }

    fn import(tables: &Tables) -> Result<()> {
        tables.rows::<SeededEntry>("entries")?.iter().try_for_each(|entry| enter(&entry.text, "admin").map(drop))
    }
}

impl Record for Entry {
    fn key(&self) -> String {
        key(self.id)
    }
}

fn key(id: u64) -> String {
    format!("entries/{}", records::pad(id))
}

fn list(_: &Call<Ledger>) -> Result<Response> {
    Ok(Response::ok(json!(records::under("entries/", Order::Rising).collect::<Result<Vec<Entry>>>()?)))
}

fn add(call: &Call<Ledger>) -> Result<Response> {
    Ok(Response::created(json!(enter(call.filled("text")?, &call.user)?)))
}

fn audit(call: &Call<Ledger>) -> Result<Response> {
    let entry: Entry = records::load(&key(call.id("id")))?.ok_or_else(|| Error::not_found("No such entry"))?;
    records::save(&Entry { audited: true, ..entry })?;
    Ok(Response::empty(204))
}

fn crash(_: &Call<Ledger>) -> Result<Response> {
    panic!("the ledger was asked to trap")
}

fn enter(text: &str, by: &str) -> Result<Entry> {
    let (now, books) = (Time::now(), Repository::named("books"));
    let (id, at, receipt) = (records::next("entries")?, now.to_the_millisecond(), sdk::random::uuid()?);
    let authorship = Authorship::by(git::signature(by, "books@example.com", now), text);
    let parent = git::branch(&books, "main")?;
    let commit = authorship.commit_files(&books, parent.as_deref(), [("latest", Some(text.as_bytes()))])?;
    books.set_ref("refs/heads/main", Some(&commit))?;
    let entry = Entry { id, text: text.to_owned(), by: by.to_owned(), at, receipt, audited: false };
    records::save(&entry).map(|()| entry)
}

/// Tests make other builds by changing this digit in the component's bytes.
fn build() -> usize {
    usize::from(std::hint::black_box(b"this-is-build-1")[14] - b'0')
}

fn shout() -> sdk::Result<()> {
    let louder =
        |(key, entry): (String, Entry)| sdk::store::put_json(&key, &Entry { text: entry.text.to_uppercase(), ..entry });
    sdk::store::Scan::prefix("entries/").json(10_000)?.into_iter().try_for_each(louder)
}
