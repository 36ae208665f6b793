use records_core::{Query, Server, Tool};
use serde_json::json;

use crate::common::{create, created, draft, existing_ids, stamp_once, transition};
use crate::links;

const KIND: &str = "Discussion";
const SHOWN: &[&str] = &["question", "state", "participants[]", "related[]", "outcomes[]", "opened_at", "closed_at"];

pub const SERVER: Server = Server {
    name: "discussion-management",
    tools: &[
        Tool::write(
            "open_discussion",
            "question: text, participants?: [text], related?: [text], body?: text",
            "Opens a discussion of a question. `related` names other discussions.",
            |records, args| {
                let more =
                    json!({ "opened_at": records.now(), "related": existing_ids(records, KIND, args, "related")? });
                let draft = draft(KIND, args, &["question", "participants"], more)?.body(args.text("body"));
                Ok(created(&create(records, draft, "discussion.opened")?))
            },
        ),
        Tool::read("get_discussion", "id: text", "Gets a discussion, with its body.", |records, args| {
            Ok(records.get(KIND, args.text("id"))?.flat(SHOWN))
        }),
        Tool::read(
            "list_discussions",
            "state?: text, limit: page = 50",
            "Lists discussions, newest first.",
            |records, args| records.list(Query::of(KIND).with_given(args, &["state"]), args, |it| it.flat(SHOWN)),
        ),
        Tool::write(
            "transition_discussion",
            "id: text, to_state: text",
            "Moves a discussion to a state.",
            |records, args| {
                let (mut discussion, to) = (records.get(KIND, args.text("id"))?, args.text("to_state"));
                if to == "resolved" {
                    stamp_once(records, &mut discussion, "closed_at");
                }
                transition(records, &mut discussion, to, "discussion")
            },
        ),
        Tool::idempotent(
            "add_outcome",
            "id: text, decision_id: text, remove: boolean = false",
            "Adds a decision to a discussion's outcomes, or removes it.",
            |records, args| {
                let ends = (args.text("id"), args.text("decision_id"));
                let (id, decision) = links::change(records, &links::OUTCOMES, ends, args.flag("remove"))?;
                let outcomes = records.get(KIND, &id)?.flat(SHOWN)["outcomes"].take();
                Ok(json!({ "ok": true, "id": id, "decision_id": decision, "outcomes": outcomes }))
            },
        ),
    ],
};
