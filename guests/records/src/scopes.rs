use records_core::{Args, Query, Record, Records, Result, Server, Tool};
use serde_json::{Value, json};

use crate::common::{check_period, create, created, draft, transition};

const KIND: &str = "Scope";
const SHOWN: &[&str] =
    &["name", "kind", "state", "starts_at", "ends_at", "goals[]", "description", "parent", "related_decisions[]"];

pub const SERVER: Server = Server {
    name: "scope-management",
    tools: &[
        Tool::write(
            "create_scope",
            "name: text, kind: text, starts_at?: text, ends_at?: text, goals?: [text], description?: text, \
             parent?: text",
            "Creates a scope. Its kind is sprint, milestone, quarter, project, release or other.",
            create_scope,
        ),
        Tool::read("get_scope", "id: text", "Gets a scope.", |records, args| {
            Ok(records.get(KIND, args.text("id"))?.flat(SHOWN))
        }),
        Tool::read(
            "list_scopes",
            "kind?: text, state?: text, limit: page = 50",
            "Lists scopes, newest first.",
            |records, args| {
                records.list(Query::of(KIND).with_given(args, &["kind", "state"]), args, |it| it.flat(SHOWN))
            },
        ),
        Tool::write(
            "transition_scope",
            "id: text, to_state: text",
            "Moves a scope to a state. Closing it closes its role slots and deactivates its consultants.",
            transition_scope,
        ),
    ],
};

fn create_scope(records: &mut Records, args: &Args) -> Result<Value> {
    let period = ["starts_at", "ends_at"];
    check_period(args, &args.pick(&period), period)?;
    let parent = args.filled("parent").map(|id| records.get(KIND, id)).transpose()?.map(|parent| parent.id);
    let fields = ["name", "kind", "starts_at", "ends_at", "goals", "description"];
    Ok(created(&create(records, draft(KIND, args, &fields, json!({ "parent": parent }))?, "scope.created")?))
}

fn transition_scope(records: &mut Records, args: &Args) -> Result<Value> {
    let mut scope = records.get(KIND, args.text("id"))?;
    let mut answer = transition(records, &mut scope, args.text("to_state"), "scope")?;
    if records.machine(KIND)?.is_terminal(scope.state()) {
        answer["auto_deactivated_consultants"] = deactivate_consultants(records, &scope)?.into();
        crate::team::slots::close_those_of(records, &scope)?;
    }
    Ok(answer)
}

fn deactivate_consultants(records: &mut Records, scope: &Record) -> Result<Vec<String>> {
    let leaves = |it: &Record| it.spec["active"] != false && it.spec["auto_deactivate_on_scope_close"] != false;
    let engaged = Query::of("TeamMember").with("type", "consultant").with("engaged_for", scope.id.as_str());
    let mut gone = Vec::new();
    for mut consultant in records.select(engaged.filter(|it| it.archive.is_none() && leaves(it)))? {
        consultant.merge(json!({ "active": false, "left_at": records.now() }));
        let details = json!({ "scope": scope.id, "changes": records.save(&mut consultant)? });
        let summary = format!("Deactivated '{}', since Scope '{}' is {}", consultant.id, scope.id, scope.state());
        records.log("team_member.auto_deactivated", &consultant, summary, details)?;
        gone.push(consultant.id);
    }
    Ok(gone)
}
