//! The tools that are kinder to an agent than the route of the same name.

use serde_json::Value;
use stagehost_replica_kit::{Api, Args, Response, Result, Tool};

use crate::routes::{BY_TOKEN, CHANGES, COMMENT, COMMENT_ID, FIELDS, ISSUE, JQL, LINK, SELECTION, TRANSITION, WORKLOG};
use crate::{Jira, jql, text};

pub const ALL: &[Tool<Jira>] = &[
    Tool::read(
        "search_issues",
        "Finds issues with JQL. Without ORDER BY, the latest update comes first.",
        &[&[JQL.required()], BY_TOKEN, SELECTION],
        search,
    ),
    Tool::write(
        "create_issue",
        "Creates an issue. Its fields need project {key}, issuetype {name} and summary.",
        &[&[FIELDS.required(), TRANSITION], CHANGES],
        |api, args| with_documents(api, "create_issue", args),
    ),
    Tool::write(
        "update_issue",
        "Edits an issue's fields. Its status changes only by a transition.",
        &[ISSUE, &[FIELDS, TRANSITION.doc("Refused here: transition the issue instead.")], CHANGES],
        |api, args| with_documents(api, "update_issue", args),
    ),
    Tool::write(
        "transition_issue",
        "Moves an issue to another status. Into a done one, its fields may hold resolution {name}.",
        &[ISSUE, &[TRANSITION.required(), FIELDS.doc("As for an edit.")], CHANGES],
        |api, args| with_documents(api, "transition_issue", args),
    ),
    Tool::write("add_comment", "Comments on an issue.", &[ISSUE, COMMENT], |api, args| {
        with_documents(api, "add_comment", args)
    }),
    Tool::write("update_comment", "Rewrites a comment of yours.", &[ISSUE, COMMENT_ID, COMMENT], |api, args| {
        with_documents(api, "update_comment", args)
    }),
    Tool::write("add_worklog", "Logs time spent on an issue.", &[ISSUE, WORKLOG], |api, args| {
        with_documents(api, "add_worklog", args)
    }),
    Tool::write("create_issue_link", "Links two issues.", &[LINK], |api, args| {
        with_documents(api, "create_issue_link", args)
    }),
];

/// Jira refuses a query without a condition, and gives only ids unless it is asked for fields.
fn search(api: &Api<Jira>, args: &Args) -> Result<Response> {
    let mut arguments = Value::Object(args.0.clone());
    if jql::is_unbounded(args.str("jql")) {
        arguments["jql"] = format!("project IS NOT EMPTY {}", args.str("jql")).into();
    }
    if args.texts("fields").is_none_or(|fields| fields.is_empty()) {
        arguments["fields"] = ["*navigable"].into();
    }
    let page = api.value("search_issues", arguments)?;
    let more = page["nextPageToken"].is_string().then(|| "There are more. Call again with this nextPageToken.".into());
    Ok(Response { more, ..Response::ok(page) })
}

/// Calls the route with a document wherever the agent has written plain text.
fn with_documents(api: &Api<Jira>, route: &str, args: &Args) -> Result<Response> {
    let mut arguments = Value::Object(args.0.clone());
    let steps = arguments["update"]["comment"].as_array().map_or(0, Vec::len);
    let in_steps =
        (0..steps).flat_map(|step| ["add", "edit"].map(|verb| format!("/update/comment/{step}/{verb}/body")));
    let usual = ["/body", "/comment", "/comment/body", "/fields/description", "/update/description/0/set"];
    for place in usual.map(str::to_owned).into_iter().chain(in_steps) {
        if let Some(value) = arguments.pointer_mut(&place)
            && let Some(plain) = value.as_str()
        {
            *value = text::to_document(plain);
        }
    }
    api.call(route, arguments)
}
