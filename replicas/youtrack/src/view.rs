//! Projects and issues, for the inspector.

use serde_json::{Value, json};
use stagehost_replica_kit::view::{Answer, Item, PAGE_SIZE, Query, Section, Shape, State};
use stagehost_replica_kit::{Result, Time};

use crate::{Api, tools};

const PROJECT: Shape = &[("id", "/shortName"), ("title", "/name")];
const ISSUE: Shape = &[
    ("id", "/idReadable"),
    ("title", "/summary"),
    ("author", "/reporter/login"),
    ("labels", "/tags/*/name"),
    ("body", "/description"),
];
const COMMENT: Shape = &[("author", "/author/login"), ("body", "/text")];

pub fn show(api: &Api, query: &Query) -> Result<Answer> {
    let list = |route: &str, fields: &str, mut arguments: Value| {
        (arguments["fields"], arguments["$top"]) = (fields.into(), PAGE_SIZE.into());
        arguments["$skip"] = ((query.page_number() - 1) * PAGE_SIZE).into();
        api.value(route, arguments)
    };
    if query.section == Section::Projects {
        return Ok(query.list(&list("list_projects", "shortName,name", json!({}))?, |it| Some(Item::of(it, PROJECT))));
    }
    let Some(id) = &query.id else {
        let issues = list("list_project_issues", tools::ISSUE, json!({ "projectId": query.project }))?;
        return Ok(query.list(&issues, |it| Some(issue(it))));
    };
    let mut answer = Answer::of(issue(&api.value("get_issue", json!({ "issueId": id, "fields": tools::ISSUE }))?));
    let comments = list("list_comments", tools::COMMENT, json!({ "issueId": id }))?;
    answer.remark(&comments, |it| Some(Item::of(it, COMMENT).with("time", time(&it["created"]))));
    Ok(answer)
}

fn issue(issue: &Value) -> Item {
    let fields = || issue["customFields"].as_array().into_iter().flatten();
    let field = |name: &str| fields().find(|field| field["name"] == name).map_or(&Value::Null, |field| &field["value"]);
    let mut item = Item::of(issue, ISSUE)
        .with("status", field("State")["name"].clone())
        .with("assignees", Vec::from_iter(field("Assignee")["login"].as_str()))
        .with("time", time(&issue["updated"]));
    item.state = Some(if issue["resolved"].is_null() { State::Open } else { State::Done });
    item
}

fn time(milliseconds: &Value) -> Option<String> {
    milliseconds.as_i64().map(|time| Time(time).to_the_millisecond())
}
