use records_core::{Args, Query, Records, Result, Server, Tool};
use serde_json::{Value, json};

use crate::common::{create, created, draft, reload_schemas, save};

const KIND: &str = "Artifact";
const FIELDS: &[&str] = &["name", "kind", "location", "format", "version", "owner", "produced_by", "tags"];
const SHOWN: &[&str] =
    &["name", "kind", "location", "format", "version", "checksum", "owner", "produced_by", "produced_at", "tags[]"];

pub const SERVER: Server = Server {
    name: "artifact-management",
    tools: &[
        Tool::write(
            "create_artifact",
            "name: text, kind: text, location?: text, format?: text, version?: text, owner?: text, \
             produced_by?: text, tags?: [text], description?: text, slug_summary?: text",
            "Registers a document or other product. The description becomes its body.",
            |records, args| {
                let draft = draft(KIND, args, FIELDS, json!({ "produced_at": records.now() }))?;
                Ok(created(&create(records, draft.body(args.text("description")), "artifact.created")?))
            },
        ),
        Tool::read("get_artifact", "id: text", "Gets an artifact, with its body.", |records, args| {
            Ok(records.get(KIND, args.text("id"))?.flat(SHOWN))
        }),
        Tool::read(
            "query_artifacts",
            "kind?: text, owner?: text, tags?: [text], limit: page = 50",
            "Lists artifacts, newest first. One must have all the tags.",
            |records, args| {
                let query = Query::of(KIND).with_given(args, &["kind", "owner"]);
                let query = args.texts("tags").into_iter().fold(query, |query, tag| query.with("tags", tag));
                records.list(query, args, |artifact| artifact.flat(SHOWN))
            },
        ),
        Tool::idempotent(
            "update_artifact",
            "id: text, name?: text, kind?: text, location?: text, format?: text, version?: text, owner?: text, \
             produced_by?: text, tags?: [text], touch_updated_at: boolean = true",
            "Changes an artifact. Tags are replaced, and empty text clears a field.",
            update,
        ),
        reload_schemas("reload_schemas"),
    ],
};

fn update(records: &mut Records, args: &Args) -> Result<Value> {
    let mut artifact = records.get(KIND, args.text("id"))?;
    artifact.merge(args.pick(FIELDS));
    artifact.keeps_its_time = !args.flag("touch_updated_at");
    save(records, &mut artifact, Some("artifact.updated"))
}
