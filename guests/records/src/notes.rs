use records_core::{Args, Draft, Error, Records, Result, Server, Tool, time};
use serde_json::{Value, json};
use stagehost_sdk::files;

use crate::common::{create, created, draft, reload_schemas, time_in};

const KIND: &str = "Note";
const DAYS_TO_REVIEW: i64 = 7;

pub const SERVER: Server = Server {
    name: "note-management",
    tools: &[
        Tool::write(
            "create_note",
            "title: text, body: text, type: text = fleeting, tags?: [text], source?: text, review_due?: text, \
             slug_summary?: text",
            "Captures a note. Its type is fleeting, insight, reference or question.",
            |records, args| {
                let draft = note(records, args, Value::Null)?;
                Ok(created(&create(records, draft, "note.created")?))
            },
        ),
        Tool::write(
            "capture_inbox_item",
            "title: text, body: text, injection_mode: text = ambient, channel?: text, source?: text, \
             target_workitem?: text, tags?: [text]",
            "Puts a note in the inbox. Its injection mode is interrupt, ambient or next-cycle.",
            capture,
        ),
        Tool::write(
            "claim_inbox_item",
            "id: text, actor: text",
            "Takes an inbox item that nobody has.",
            |records, args| advance(records, args, "claimed"),
        ),
        Tool::write(
            "complete_inbox_item",
            "id: text, actor: text, result?: object",
            "Marks an inbox item as done.",
            |records, args| advance(records, args, "completed"),
        ),
        Tool::write(
            "fail_inbox_item",
            "id: text, actor: text, error: text",
            "Marks an inbox item as failed. It can then be claimed again.",
            |records, args| advance(records, args, "failed"),
        ),
        Tool::idempotent(
            "prepare_hook_inbox_dirs",
            "base_dir: text = tasks",
            "Makes the folders inbox, claimed, done and failed, for hooks that hand in work as files.",
            prepare_folders,
        ),
        reload_schemas("note_management__reload_schemas"),
    ],
};

fn note(records: &Records, args: &Args, inbox: Value) -> Result<Draft> {
    let due = time_in(args, "review_due")?.unwrap_or(records.now_ms() + DAYS_TO_REVIEW * time::DAY);
    let more =
        json!({ "type": args.optional("type").unwrap_or("fleeting"), "review_due": time::date(due), "inbox": inbox });
    Ok(draft(KIND, args, &["title", "body", "tags", "source"], more)?.body(args.text("body")))
}

fn capture(records: &mut Records, args: &Args) -> Result<Value> {
    let mut inbox = args.pick(&["injection_mode", "channel"]);
    (inbox["status"], inbox["captured_at"]) = ("captured".into(), records.now().into());
    if let Some(workitem) = args.filled("target_workitem") {
        inbox["target_workitem"] = records.get("WorkItem", workitem)?.id.into();
    }
    let draft = note(records, args, inbox.clone())?;
    let mut answer = created(&create(records, draft, "inbox.captured")?);
    (answer["status"], answer["inbox"]) = (inbox["status"].clone(), inbox.clone());
    Ok(answer)
}

fn advance(records: &mut Records, args: &Args, to: &str) -> Result<Value> {
    let (mut item, actor) = (records.get(KIND, args.text("id"))?, args.text("actor"));
    let (id, mut inbox) = (item.id.clone(), item.spec["inbox"].clone());
    let Some(from) = inbox["status"].as_str().map(str::to_owned) else {
        return Err(Error::new(format!("{id} is not an inbox item. `capture_inbox_item` makes those.")));
    };
    let holder = inbox["claimed_by"].as_str().unwrap_or(actor);
    match (from.as_str(), to) {
        ("captured", _) | ("failed", "claimed") => {}
        ("claimed", "completed" | "failed") if holder == actor => {}
        ("claimed", _) => return Err(Error::new(format!("{id} is already claimed by {holder}."))),
        _ => return Err(Error::new(format!("{id} is already {from}."))),
    }
    (inbox["status"], inbox[format!("{to}_at")]) = (to.into(), records.now().into());
    inbox[format!("{to}_by")] = actor.into();
    for (field, value) in args.pick(&["result", "error"]).as_object().into_iter().flatten() {
        inbox[field] = value.clone();
    }
    item.set("inbox", inbox.clone());
    records.save(&mut item)?;
    let details = json!({ "from_status": from, "to_status": to });
    records.log_as(
        args.filled("actor"),
        (&format!("inbox.{to}"), &item),
        format!("Inbox item '{id}' {to}"),
        details,
    )?;
    Ok(json!({ "ok": true, "id": id, "status": to, "inbox": inbox }))
}

fn prepare_folders(records: &mut Records, args: &Args) -> Result<Value> {
    let (base, mut folders) = (args.text("base_dir").trim_end_matches('/'), json!({}));
    for name in ["inbox", "claimed", "done", "failed"] {
        let folder = format!("{base}/{name}");
        // A component makes a folder by writing a file in it.
        if files::entries(&folder)?.is_empty() {
            records.write_file(format!("{folder}/.gitkeep"), "")?;
        }
        folders[name] = folder.into();
    }
    Ok(json!({ "ok": true, "base_dir": base, "dirs": folders }))
}
