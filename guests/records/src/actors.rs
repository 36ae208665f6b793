use records_core::{Args, Query, Record, Records, Result, Server, Tool};
use serde_json::{Value, json};

use crate::common::{create, created, draft, time_in, update};

const KIND: &str = "Actor";
const SHOWN: &[&str] =
    &["name", "type", "email", "handle", "expertise[]", "roles[]", "preferences", "active", "joined_at", "left_at"];

pub const SERVER: Server = Server {
    name: "actor-profile",
    tools: &[
        Tool::write(
            "create_actor",
            "name: text, type: text, email?: text, handle?: text, expertise?: [text], roles?: [text], \
             preferences?: object, joined_at?: text",
            "Creates an actor. Its type is human, ai-agent or service.",
            create_actor,
        ),
        Tool::read("get_actor", "id: text", "Gets an actor.", |records, args| {
            Ok(records.get(KIND, args.text("id"))?.flat(SHOWN))
        }),
        Tool::idempotent(
            "update_actor",
            "id: text, name?: text, email?: text, handle?: text, expertise?: [text], roles?: [text], \
             preferences?: object, active?: boolean",
            "Changes an actor. A list is replaced, and empty text clears a field.",
            |records, args| {
                let fields = ["name", "email", "handle", "expertise", "roles", "preferences", "active"];
                update(records, KIND, args, &fields, None)
            },
        ),
        Tool::idempotent("deactivate_actor", "id: text, left_at?: text", "Marks an actor as gone.", deactivate),
        Tool::read(
            "list_actors",
            "type?: text, active_only: boolean = true, expertise?: text, limit: page = 50",
            "Lists actors, newest first.",
            |records, args| {
                let is_shown = |actor: &Record| !args.flag("active_only") || actor.spec["active"] != false;
                let query = Query::of(KIND).with_given(args, &["type", "expertise"]).filter(is_shown);
                records.list(query, args, |actor| actor.flat(SHOWN))
            },
        ),
    ],
};

fn create_actor(records: &mut Records, args: &Args) -> Result<Value> {
    time_in(args, "joined_at")?;
    let more = json!({ "active": true, "joined_at": args.filled("joined_at").unwrap_or(&records.now()) });
    let draft = draft(KIND, args, &["type", "name", "email", "handle", "expertise", "roles", "preferences"], more)?;
    Ok(created(&create(records, draft, "actor.created")?))
}

fn deactivate(records: &mut Records, args: &Args) -> Result<Value> {
    let mut actor = records.get(KIND, args.text("id"))?;
    if time_in(args, "left_at")?.is_some() || actor.spec["active"] != false {
        actor.merge(json!({ "active": false, "left_at": args.filled("left_at").unwrap_or(&records.now()) }));
        let changes = records.save(&mut actor)?;
        if changes != json!({}) {
            let summary = format!("Deactivated Actor '{}'", actor.id);
            records.log("actor.deactivated", &actor, summary, json!({ "changes": changes }))?;
        }
    }
    Ok(json!({ "ok": true, "id": actor.id, "active": false, "left_at": actor.spec["left_at"] }))
}
