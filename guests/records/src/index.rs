use records_core::{API_VERSION, Args, Error, FOLDER, Query, Ranking, Record, Records, Result, Server, Tool};
use serde_json::{Value, json};

use crate::events::query_events;

const LISTING: &str = "kind?: text, state?: text, limit: page = 50";
const SEARCH: &str = "text: text, kind?: text, state?: text, limit: page = 50";

pub const SERVER: Server = Server {
    name: "index-management",
    tools: &[
        Tool::read(
            "get_entity",
            "id: text",
            "Gets any record by its id, or by a unique part of that.",
            |records, args| Ok(in_full(records.get("", args.text("id"))?)),
        ),
        Tool::read("get_entity_by_path", "path: text", "Gets the record in a file under context/.", by_path),
        Tool::read("query_entities", LISTING, "Lists records of any kind, newest first.", list),
        Tool::read("list_entities", LISTING, "The same as query_entities.", list),
        query_events("index_management__query_events"),
        Tool::read(
            "search_entities",
            SEARCH,
            "Finds records that have all the words, best first. It knows \"a phrase\", OR, NOT, pre* and title:word.",
            |records, args| search(records, args, Ranking::Exact),
        ),
        Tool::read(
            "semantic_search_entities",
            SEARCH,
            "Finds records that have any of the words, with any ending, best first. It uses no model.",
            |records, args| search(records, args, Ranking::Related),
        ),
        Tool::read(
            "hybrid_search_entities",
            SEARCH,
            "Merges the rankings of search_entities and semantic_search_entities.",
            |records, args| search(records, args, Ranking::Both),
        ),
        Tool::read(
            "semantic_status",
            "",
            "Tells how semantic search ranks, and over how many records.",
            |records, _| {
                Ok(
                    json!({ "available": true, "method": "bm25-word-stems", "model": null, "entities": records.count("")? }),
                )
            },
        ),
        Tool::read("stats", "", "Counts the records, the log entries among them, and the errors.", |records, _| {
            stats(records)
        }),
        Tool::read(
            "list_errors",
            "limit: page = 100",
            "Lists the files that cannot be read as records or that repeat an id, each with its line and cause.",
            |records, args| args.page(records.errors()?.into_iter().map(Ok), |error| Ok(json!(error))),
        ),
        Tool::read(
            "reindex",
            "",
            "Builds the index anew from every file. It follows edits without this.",
            |records, _| {
                records.reindex()?;
                let mut counts = stats(records)?;
                counts["project_root"] = ".".into();
                Ok(counts)
            },
        ),
    ],
};

fn row(record: &Record) -> Value {
    json!({ "id": record.id, "kind": record.kind, "title": Some(record.title()).filter(|title| !title.is_empty()),
        "state": record.spec["state"], "created": record.metadata["created"], "updated": record.metadata["updated"],
        "path": record.path, "storage_location": record.archive.as_deref().unwrap_or("live"),
        "api_version": record.api_version, "v1_entity": record.api_version != API_VERSION })
}

fn in_full(record: Record) -> Value {
    let (mut row, labels) = (row(&record), record.metadata.get("labels").filter(|it| !it.is_null()).cloned());
    let labels = labels.unwrap_or(json!({}));
    (row["labels_json"], row["labels"]) = (labels.to_string().into(), labels.clone());
    (row["spec"], row["body"]) = (record.spec, record.body.into());
    row
}

fn by_path(records: &mut Records, args: &Args) -> Result<Value> {
    let (given, inside) = (args.text("path").replace('\\', "/"), format!("/{FOLDER}/"));
    // The component does not know where the project is, so each `/context/` of an absolute path is tried.
    let rooted = format!("/{given}");
    for (start, _) in rooted.rmatch_indices(&inside) {
        if let Some(record) = records.at_path(&rooted[start + 1..])? {
            return Ok(in_full(record));
        }
    }
    Err(Error::new(format!("A record was not found at {given}. Give the path of a file under {FOLDER}/.")))
}

fn list(records: &mut Records, args: &Args) -> Result<Value> {
    records.list(Query::of(args.text("kind")).with_given(args, &["state"]), args, row)
}

fn search(records: &mut Records, args: &Args, ranking: Ranking) -> Result<Value> {
    let is_wanted = |(record, _): &(Record, f32)| {
        args.filled("kind").is_none_or(|kind| kind == record.kind)
            && args.filled("state").is_none_or(|state| state.eq_ignore_ascii_case(record.state()))
    };
    let hits = records.search(args.text("text"), ranking)?.filter(|hit| hit.as_ref().map_or(true, is_wanted));
    args.page(hits, |(record, score)| {
        let mut row = row(&record);
        row["score"] = ((f64::from(score) * 1e4).round() / 1e4).into();
        Ok(row)
    })
}

fn stats(records: &Records) -> Result<Value> {
    Ok(
        json!({ "entities": records.count("")?, "events": records.count("LogEntry")?, "errors": records.errors()?.len() }),
    )
}
