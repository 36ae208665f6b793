//! The tools. Each is a query or a mutation, so it works on the real service too.

use serde_json::{Value, json};
use stagehost_replica_kit::{Args, Error, Param, Response, Result, Time, Vendor};

use crate::entity::NOT_FOUND;
use crate::graph::FAILED_IN_A_FIELD;
use crate::{Api, Linear, refusal};

type Tool = stagehost_replica_kit::Tool<Linear>;

const USUAL_PAGE: i64 = 50;
pub const USUAL_CYCLE_MS: i64 = 14 * 86_400_000;

const USER: &str = "id name displayName email active admin createdAt";
const TEAM: &str = "id key name description";
const STATE: &str = "id name type position";
const LABEL: &str = "id name color";
const PROJECT: &str =
    "id name description state url createdAt updatedAt lead { id name email } teams { nodes { id key name } }";
const CYCLE: &str = "id number name description startsAt endsAt completedAt team { id key name }";
pub const COMMENT: &str = "id body createdAt updatedAt user { id name displayName email }";
const RELATION: &str = "id type createdAt issue { id identifier title } relatedIssue { id identifier title }";
pub const ISSUE: &str = "id identifier number title description priority priorityLabel url createdAt updatedAt archivedAt \
    team { id key name } state { id name type } assignee { id name displayName email } \
    creator { id name displayName email } project { id name } cycle { id number name } labels { nodes { id name color } }";

const PAGE: &[Param] = &[
    Param::integer("first").doc("How many: 50 by default, 250 at most."),
    Param::text("after").doc("The endCursor of the page before."),
];
const ID: &[Param] = &[Param::text("id").required()];
const TEAM_ID: &[Param] = &[Param::text("teamId").required()];
const ISSUE_ID: &[Param] = &[Param::text("issueId").required().doc("Its id, or as in PROD-1.")];
const ISSUE_ITSELF: &[Param] = &[Param::text("id").required().doc("Its id, or as in PROD-1.")];
const NAME: &[Param] = &[Param::text("name").required()];
const RENAME: &[Param] = &[Param::text("name")];
const DESCRIPTION: &[Param] = &[Param::text("description")];
const OF_AN_ISSUE: &[Param] = &[
    DESCRIPTION[0],
    Param::integer("priority").doc("0 is none, 1 urgent, 2 high, 3 medium and 4 low."),
    Param::text("stateId"),
    Param::text("assigneeId").nullable(),
    Param::text("projectId").nullable(),
    Param::text("cycleId").nullable(),
];
const ISSUE_FILTERS: &[Param] = &[
    Param::text("stateId"),
    Param::text("assigneeId"),
    Param::text("projectId"),
    Param::text("cycleId"),
    Param::text("title").doc("Text that the title holds, in any letter case."),
];

pub const ALL: &[Tool] = &[
    Tool::read("get_viewer", "Gets the user whom you act as.", &[], |api, _| {
        ask(api, &format!("{{ it: viewer {{ {USER} }} }}"), json!({})).map(Response::ok)
    }),
    Tool::read("list_users", "Lists users.", &[PAGE], |api, args| list(api, args, None, "users", USER)),
    Tool::read("list_teams", "Lists teams.", &[PAGE], |api, args| list(api, args, None, "teams", TEAM)),
    Tool::read(
        "list_workflow_states",
        "Lists the states that a team's issues can have.",
        &[TEAM_ID, PAGE],
        |api, args| list(api, args, Some("team"), "states", STATE),
    ),
    Tool::read("list_issue_labels", "Lists a team's labels.", &[TEAM_ID, PAGE], |api, args| {
        list(api, args, Some("team"), "labels", LABEL)
    }),
    Tool::write(
        "create_issue_label",
        "Creates a label.",
        &[TEAM_ID, NAME, &[Param::text("color").required().doc("As in #5e6ad2.")]],
        |api, args| create(api, "IssueLabel", args.0.clone().into(), LABEL),
    ),
    Tool::write(
        "set_issue_labels",
        "Replaces an issue's labels.",
        &[ISSUE_ID, &[Param::texts("labelIds").required()]],
        |api, args| update(api, "Issue", args.pass(&["labelIds"], json!({ "id": args.str("issueId") })), ISSUE),
    ),
    Tool::read("list_projects", "Lists projects, or a team's.", &[&[Param::text("teamId")], PAGE], |api, args| {
        list(api, args, args.get("teamId").map(|_| "team"), "projects", PROJECT)
    }),
    Tool::read("get_project", "Gets a project.", &[ID], |api, args| {
        get(api, "project", args.str("id"), PROJECT).map(Response::ok)
    }),
    Tool::write(
        "create_project",
        "Creates a project.",
        &[TEAM_ID, NAME, DESCRIPTION, &[Param::text("leadId")]],
        |api, args| {
            create(
                api,
                "Project",
                args.pass(&["name", "description", "leadId"], json!({ "teamIds": [args.str("teamId")] })),
                PROJECT,
            )
        },
    ),
    Tool::write(
        "update_project",
        "Changes what is given of a project.",
        &[
            ID,
            RENAME,
            DESCRIPTION,
            &[Param::text("state").doc("backlog, planned, started, paused, completed or canceled.")],
        ],
        update_project,
    ),
    Tool::read("list_cycles", "Lists a team's cycles.", &[TEAM_ID, PAGE], |api, args| {
        list(api, args, Some("team"), "cycles", CYCLE)
    }),
    Tool::write(
        "create_cycle",
        "Creates a cycle. By default it starts now and takes two weeks.",
        &[TEAM_ID, NAME, DESCRIPTION, &[Param::text("startsAt"), Param::text("endsAt")]],
        |api, args| {
            let starts = args.time("startsAt")?.unwrap_or_else(Time::now);
            let times = json!({ "startsAt": starts, "endsAt": args.time("endsAt")?.unwrap_or(Time(starts.0 + USUAL_CYCLE_MS)) });
            create(api, "Cycle", args.pass(&["teamId", "name", "description"], times), CYCLE)
        },
    ),
    Tool::write(
        "update_cycle",
        "Changes what is given of a cycle.",
        &[ID, RENAME, DESCRIPTION, &[Param::text("completedAt")]],
        |api, args| update(api, "Cycle", args.0.clone().into(), CYCLE),
    ),
    Tool::read(
        "list_issues",
        "Lists a team's issues that are not archived, newest first.",
        &[TEAM_ID, ISSUE_FILTERS, PAGE],
        |api, args| issues(api, args).map(with_advice),
    ),
    Tool::read("get_issue", "Gets an issue.", &[ISSUE_ITSELF], |api, args| {
        get(api, "issue", args.str("id"), &format!("{ISSUE} relations {{ nodes {{ {RELATION} }} }}")).map(Response::ok)
    }),
    Tool::write(
        "create_issue",
        "Creates an issue.",
        &[TEAM_ID, &[Param::text("title").required()], OF_AN_ISSUE, &[Param::texts("labelIds")]],
        |api, args| create(api, "Issue", args.0.clone().into(), ISSUE),
    ),
    Tool::write(
        "update_issue",
        "Changes what is given of an issue.",
        &[ISSUE_ITSELF, &[Param::text("title")], OF_AN_ISSUE],
        |api, args| update(api, "Issue", args.0.clone().into(), ISSUE),
    ),
    Tool::write("archive_issue", "Archives an issue, which takes it out of lists.", &[ISSUE_ITSELF], |api, args| {
        let payload = format!("success entity {{ {ISSUE} }} issue: entity {{ {ISSUE} }}");
        ask(
            api,
            &format!("mutation($id: String!) {{ it: issueArchive(id: $id) {{ {payload} }} }}"),
            args.0.clone().into(),
        )
        .map(Response::ok)
    }),
    Tool::read("list_comments", "Lists an issue's comments, oldest first.", &[ISSUE_ID, PAGE], |api, args| {
        list(api, args, Some("issue"), "comments", COMMENT)
    }),
    Tool::write(
        "create_comment",
        "Comments on an issue.",
        &[ISSUE_ID, &[Param::text("body").required()]],
        |api, args| create(api, "Comment", args.0.clone().into(), COMMENT),
    ),
    Tool::write(
        "create_issue_relation",
        "Relates an issue to another.",
        &[
            ISSUE_ID,
            &[
                Param::text("relatedIssueId").required(),
                Param::choice("type", &["blocks", "duplicate", "related", "similar"]).required(),
            ],
        ],
        |api, args| create(api, "IssueRelation", args.0.clone().into(), RELATION),
    ),
];

/// What the request's field `it` answers. An error in a field is given the status that says what it is.
fn ask(api: &Api, query: &str, variables: Value) -> Result<Value> {
    let in_a_field = |message: String| Error::new(if message.contains(NOT_FOUND) { 404 } else { 400 }, message);
    match api.value("graphql", json!({ "query": query, "variables": variables })) {
        Ok(mut body) => {
            Linear::error_message(&body).map_or_else(|| Ok(body["data"]["it"].take()), |why| Err(in_a_field(why)))
        }
        Err(error) if error.status == FAILED_IN_A_FIELD => Err(in_a_field(error.message)),
        Err(error) => Err(error),
    }
}

pub fn get(api: &Api, field: &str, id: &str, selection: &str) -> Result<Value> {
    ask(api, &format!("query($id: String!) {{ it: {field}(id: $id) {{ {selection} }} }}"), json!({ "id": id }))
}

fn create(api: &Api, kind: &str, input: Value, selection: &str) -> Result<Response> {
    let field = field_of(kind);
    let query = format!(
        "mutation($input: {kind}CreateInput!) {{ it: {field}Create(input: $input) {{ success {field} {{ {selection} }} }} }}"
    );
    ask(api, &query, json!({ "input": input })).map(Response::ok)
}

fn update(api: &Api, kind: &str, mut input: Value, selection: &str) -> Result<Response> {
    let (field, id) = (field_of(kind), input.as_object_mut().and_then(|input| input.shift_remove("id")));
    let call = format!("it: {field}Update(id: $id, input: $input) {{ success {field} {{ {selection} }} }}");
    ask(
        api,
        &format!("mutation($id: String!, $input: {kind}UpdateInput!) {{ {call} }}"),
        json!({ "id": id, "input": input }),
    )
    .map(Response::ok)
}

fn field_of(kind: &str) -> String {
    kind[..1].to_lowercase() + &kind[1..]
}

/// A list from its oldest record on. The service has the newest first, so it is read from its end.
pub fn oldest_first(api: &Api, args: &Args, parent: Option<&str>, name: &str, selection: &str) -> Result<Value> {
    let info = "pageInfo { hasNextPage: hasPreviousPage endCursor: startCursor }";
    let list = format!("it: {name}(last: $size, before: $after) {{ nodes {{ {selection} }} {info} }}");
    let mut variables = json!({ "size": args.integer("first").unwrap_or(USUAL_PAGE), "after": args.text("after") });
    let mut page = match parent {
        Some(parent) => {
            variables["id"] = args.str(&format!("{parent}Id")).into();
            let query =
                format!("query($id: String!, $size: Int, $after: String) {{ it: {parent}(id: $id) {{ {list} }} }}");
            ask(api, &query, variables)?["it"].take()
        }
        None => ask(api, &format!("query($size: Int, $after: String) {{ {list} }}"), variables)?,
    };
    page["nodes"].as_array_mut().into_iter().for_each(|nodes| nodes.reverse());
    Ok(page)
}

fn list(api: &Api, args: &Args, parent: Option<&str>, name: &str, selection: &str) -> Result<Response> {
    oldest_first(api, args, parent, name, selection).map(with_advice)
}

pub fn issues(api: &Api, args: &Args) -> Result<Value> {
    let by_id = |field: &str| Some((field.to_owned(), json!({ "id": { "eq": args.text(&format!("{field}Id"))? } })));
    let by_title = args.text("title").map(|text| ("title".to_owned(), json!({ "containsIgnoreCase": text })));
    let filter =
        Value::from_iter(["state", "assignee", "project", "cycle"].into_iter().filter_map(by_id).chain(by_title));
    let list = format!(
        "it: issues(first: $size, after: $after, filter: $filter) {{ nodes {{ {ISSUE} }} pageInfo {{ hasNextPage endCursor }} }}"
    );
    let query = format!(
        "query($id: String!, $size: Int, $after: String, $filter: IssueFilter) {{ it: team(id: $id) {{ {list} }} }}"
    );
    let size = args.integer("first").unwrap_or(USUAL_PAGE);
    Ok(ask(
        api,
        &query,
        json!({ "id": args.str("teamId"), "size": size, "after": args.text("after"), "filter": filter }),
    )?["it"]
        .take())
}

fn with_advice(page: Value) -> Response {
    let info = &page["pageInfo"];
    let more =
        (info["hasNextPage"] == true).then(|| format!("There are more. Call again with after {}.", info["endCursor"]));
    Response { more, ..Response::ok(page) }
}

fn update_project(api: &Api, args: &Args) -> Result<Response> {
    let mut input = args.pass(&["id", "name", "description"], json!({}));
    if let Some(state) = args.text("state") {
        let statuses = ask(api, "{ it: projectStatuses { nodes { id name type } } }", json!({}))?;
        let statuses = || statuses["nodes"].as_array().into_iter().flatten();
        let is_it = |status: &&Value| {
            ["type", "name"]
                .iter()
                .any(|key| status[key].as_str().is_some_and(|it| it.eq_ignore_ascii_case(state.trim())))
        };
        let known = Vec::from_iter(statuses().rev().filter_map(|status| status["type"].as_str())).join(", ");
        input["statusId"] =
            statuses().find(is_it).ok_or_else(|| refusal(format!("state must be one of {known}.")))?["id"].clone();
    }
    update(api, "Project", input, PROJECT)
}
