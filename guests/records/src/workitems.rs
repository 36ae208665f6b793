use records_core::{Args, Draft, Error, Query, Record, Records, Result, Server, Tool};
use serde_json::{Value, json};

use crate::bindings::id_of;
use crate::common::{create, created, draft, reload_schemas, save, stamp_once, transition, whole_id};
use crate::links;

const KIND: &str = "WorkItem";
const MOST_STEPS: usize = 200;
const SHOWN: &[&str] = &[
    "title",
    "state",
    "type",
    "priority",
    "assignee",
    "description",
    "parent",
    "scope",
    "children[]",
    "blocks[]",
    "blocked_by[]",
    "related_decisions[]",
    "process_definition_artifact",
    "process_instance",
    "step_order",
    "started_at",
    "completed_at",
];

pub const SERVER: Server = Server {
    name: "workitem-management",
    tools: &[
        Tool::write(
            "create_workitem",
            "title: text, type: text = task, priority: text = medium, assignee?: text, description?: text, \
             parent?: text, scope?: text, labels?: object, slug_summary?: text",
            "Creates a work item. The priority is critical, high, medium or low. An assignee starts with ACTOR- or \
             TEAMMEMBER-.",
            create_workitem,
        ),
        Tool::write(
            "create_process_instance",
            "title: text, process_definition_artifact: text, steps: [text], priority: text = medium, scope?: text, \
             assignee?: text, description?: text, slug_summary?: text",
            "Creates a work item for one run of a process, with a child for each step.",
            create_process_instance,
        ),
        Tool::write(
            "create_sep_handoff",
            "title: text, source_actor: text, target: text, payload: object, priority: text = high, scope?: text, \
             description?: text",
            "Creates a work item that hands a problem over to someone else.",
            create_handoff,
        ),
        Tool::read("get_workitem", "id: text", "Gets a work item, with its body.", |records, args| {
            let item = records.get(KIND, args.text("id"))?;
            let mut shown = item.flat(SHOWN);
            (shown["labels"], shown["spec"]) = (item.metadata.get("labels").cloned().unwrap_or(json!({})), item.spec);
            Ok(shown)
        }),
        Tool::read(
            "query_workitems",
            "state?: text, type?: text, assignee?: text, limit: page = 50",
            "Lists work items, newest first.",
            |records, args| records.list(Query::of(KIND).with_given(args, &["state", "type", "assignee"]), args, row),
        ),
        Tool::idempotent(
            "update_workitem",
            "id: text, title?: text, priority?: text, assignee?: text, description?: text, parent?: text, \
             scope?: text, process_definition_artifact?: text",
            "Changes a work item, but not its state. Empty text clears a field.",
            update,
        ),
        Tool::write(
            "transition_workitem",
            "id: text, to_state: text, note?: text",
            "Moves a work item to a state. A note is added to its body.",
            transition_workitem,
        ),
        Tool::idempotent(
            "link_workitems",
            "from_id: text, to_id: text, relation: text, remove: boolean = false",
            "Links two records to each other, or removes that link. The relation is blocks, blocked_by, parent, \
             children or related_decisions.",
            |records, args| {
                let (relation, ends) = (args.text("relation"), (args.text("from_id"), args.text("to_id")));
                let (from, to) = links::change(records, links::of_workitems(relation)?, ends, args.flag("remove"))?;
                Ok(json!({ "ok": true, "from_id": from, "to_id": to, "relation": relation }))
            },
        ),
        reload_schemas("workitem_management__reload_schemas"),
    ],
};

fn row(item: &Record) -> Value {
    let mut row = json!({ "id": item.id, "path": item.path });
    for field in ["title", "state", "type", "priority", "assignee", "parent", "scope"] {
        row[field] = item.spec[field].clone();
    }
    row
}

fn workitem(records: &Records, args: &Args, mut more: Value) -> Result<Draft> {
    more["scope"] = whole_id(records, "Scope", args, "scope")?.into();
    draft(KIND, args, &["title", "type", "priority", "assignee", "description"], more)
}

fn create_workitem(records: &mut Records, args: &Args) -> Result<Value> {
    let parent = args.filled("parent").map(|id| records.get(KIND, id)).transpose()?.map(|parent| parent.id);
    let draft = workitem(records, args, json!({ "parent": parent }))?.labels(json!(args.get("labels")));
    let mut item = create(records, draft, "workitem.created")?;
    if let Some(parent) = parent {
        links::link(records, &links::PARENT, &mut item, &parent)?;
    }
    Ok(created(&item))
}

fn create_process_instance(records: &mut Records, args: &Args) -> Result<Value> {
    let (definition, titles) = (id_of(records, args, "process_definition_artifact", "ART-")?, args.texts("steps"));
    if !(1..=MOST_STEPS).contains(&titles.len()) {
        return Err(Error::new(format!("The argument `steps` must have 1 to {MOST_STEPS} titles.")));
    }
    let more = json!({ "type": "process-instance", "process_definition_artifact": definition });
    let draft = workitem(records, args, more)?;
    let (mut instance, mut children) = (create(records, draft, "process.instance.created")?, Vec::new());
    for (index, title) in titles.into_iter().enumerate() {
        let spec = json!({ "title": title, "type": "process-step", "priority": args.text("priority"),
            "parent": instance.id, "scope": instance.spec["scope"], "process_instance": instance.id,
            "process_definition_artifact": definition, "step_order": index + 1 });
        let step = records.create(Draft::new(KIND, spec))?;
        instance.add_to("children", &step.id);
        children.push(json!({ "id": step.id, "path": step.path, "title": title, "step_order": index + 1 }));
    }
    instance.keeps_its_time = true;
    records.save(&mut instance)?;
    let mut answer = created(&instance);
    answer["children"] = children.into();
    Ok(answer)
}

fn create_handoff(records: &mut Records, args: &Args) -> Result<Value> {
    if args.get("payload") == Some(&json!({})) {
        return Err(Error::new("The argument `payload` is empty. Say what is handed over."));
    }
    let more = json!({ "type": "sep-handoff", "source_actor": args.text("source_actor"), "target": args.text("target"),
        "handoff_payload": args.get("payload") });
    let draft = workitem(records, args, more)?;
    Ok(created(&create(records, draft, "sep.handoff.created")?))
}

fn update(records: &mut Records, args: &Args) -> Result<Value> {
    let mut item = records.get(KIND, args.text("id"))?;
    item.merge(args.pick(&["title", "priority", "assignee", "description"]));
    for (field, kind) in [("scope", "Scope"), ("process_definition_artifact", "Artifact")] {
        item.merge(whole_id(records, kind, args, field)?.map(|id| json!({ field: id })).unwrap_or_default());
    }
    let old_parent = item.text("parent").to_owned();
    match args.optional("parent") {
        Some("") => drop(links::unlink(records, &links::PARENT, &mut item, &old_parent)?),
        Some(parent) => drop(links::link(records, &links::PARENT, &mut item, parent)?),
        None => {}
    }
    save(records, &mut item, Some("workitem.updated"))
}

fn transition_workitem(records: &mut Records, args: &Args) -> Result<Value> {
    let (mut item, to) = (records.get(KIND, args.text("id"))?, args.text("to_state"));
    if to == "in-progress" {
        stamp_once(records, &mut item, "started_at");
    }
    if records.machine(KIND)?.is_terminal(to) {
        item.set("completed_at", records.now());
    }
    if let Some(note) = args.filled("note") {
        let gap = if item.body.is_empty() {
            ""
        } else if item.body.ends_with('\n') {
            "\n"
        } else {
            "\n\n"
        };
        item.body += &format!("{gap}## Transition note ({})\n\n{}\n", records.now(), note.trim_end());
    }
    transition(records, &mut item, to, "workitem")
}
