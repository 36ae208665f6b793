use records_core::{Args, Error, Query, Records, Result, Server, Tool};
use serde_json::{Value, json};

use crate::common::{create, created, draft, existing_ids, reload_schemas, stamp_once, transition, with_warnings};
use crate::links;

const KIND: &str = "DecisionRecord";
const SHOWN: &[&str] = &[
    "title",
    "state",
    "decision",
    "context",
    "rationale",
    "alternatives[]",
    "consequences",
    "deciders[]",
    "related_workitems[]",
    "supersedes",
    "superseded_by",
    "decided_at",
];

pub const SERVER: Server = Server {
    name: "decision-record",
    tools: &[
        Tool::write(
            "record_decision",
            "title: text, decision: text, rationale?: text, context?: text, alternatives?: [object], \
             consequences?: text, deciders?: [text], related_workitems?: [text], state?: text",
            "Records a decision, as proposed unless it is already accepted or rejected. Each alternative has an \
             `option`, and may have `rejected_because`.",
            record,
        ),
        Tool::read("get_decision", "id: text", "Gets a decision.", |records, args| {
            Ok(records.get(KIND, args.text("id"))?.flat(SHOWN))
        }),
        Tool::read(
            "query_decisions",
            "state?: text, limit: page = 50",
            "Lists decisions, newest first.",
            |records, args| {
                records.list(Query::of(KIND).with_given(args, &["state"]), args, |decision| decision.flat(SHOWN))
            },
        ),
        Tool::write(
            "transition_decision",
            "id: text, to_state: text",
            "Moves a decision to a state.",
            |records, args| {
                let (mut decision, to) = (records.get(KIND, args.text("id"))?, args.text("to_state"));
                if to == "accepted" {
                    stamp_once(records, &mut decision, "decided_at");
                }
                transition(records, &mut decision, to, "decision")
            },
        ),
        Tool::write("supersede_decision", "old_id: text, new_id: text", "Replaces an accepted decision.", supersede),
        Tool::idempotent(
            "link_decision_to_workitem",
            "decision_id: text, workitem_id: text, remove: boolean = false",
            "Links a decision and a work item to each other, or removes that link.",
            |records, args| {
                let ends = (args.text("decision_id"), args.text("workitem_id"));
                let (decision, workitem) =
                    links::change(records, &links::RELATED_WORKITEMS, ends, args.flag("remove"))?;
                Ok(json!({ "ok": true, "decision_id": decision, "workitem_id": workitem }))
            },
        ),
        reload_schemas("decision_record__reload_schemas"),
    ],
};

fn record(records: &mut Records, args: &Args) -> Result<Value> {
    let machine = records.machine(KIND)?;
    let state = args.filled("state").unwrap_or(&machine.initial);
    let allowed = [vec![machine.initial.as_str()], machine.targets(&machine.initial)].concat();
    if !allowed.contains(&state) {
        return Err(Error::new(format!("A new decision cannot be \"{state}\". Use one of: {}.", allowed.join(", "))));
    }
    let workitems = existing_ids(records, "WorkItem", args, "related_workitems")?;
    let decided_at = (state == "accepted").then(|| records.now());
    let more = json!({ "state": state, "related_workitems": workitems, "decided_at": decided_at });
    let fields = ["title", "decision", "context", "rationale", "alternatives", "consequences", "deciders"];
    let decision = create(records, draft(KIND, args, &fields, more)?, "decision.created")?;
    for workitem in decision.texts("related_workitems") {
        links::change(records, &links::RELATED_WORKITEMS, (&decision.id, workitem), false)?;
    }
    Ok(created(&decision))
}

fn supersede(records: &mut Records, args: &Args) -> Result<Value> {
    let (mut old, mut new) = (records.get(KIND, args.text("old_id"))?, records.get(KIND, args.text("new_id"))?);
    if old.id == new.id {
        return Err(Error::new("A decision cannot supersede itself. Record the new one first."));
    } else if records.machine(KIND)?.is_terminal(new.state()) {
        return Err(Error::new(format!("{} is {}, so it cannot supersede another.", new.id, new.state())));
    }
    let from = records.transition(&mut old, "superseded")?;
    old.set("superseded_by", new.id.as_str());
    let (earlier, mut warnings) = (new.text("supersedes"), Vec::new());
    if !earlier.is_empty() && earlier != old.id {
        warnings.push(format!(
            "`supersedes` holds one id, so {} no longer names {earlier}. That one keeps its `superseded_by`.",
            new.id
        ));
    }
    new.set("supersedes", old.id.as_str());
    records.save(&mut old)?;
    records.save(&mut new)?;
    let details = json!({ "from_state": from, "to_state": "superseded", "superseded_by": new.id });
    records.log(
        "decision.superseded",
        &old,
        format!("DecisionRecord '{}' superseded by '{}'", old.id, new.id),
        details,
    )?;
    Ok(with_warnings(json!({ "ok": true, "old_id": old.id, "new_id": new.id }), warnings))
}
