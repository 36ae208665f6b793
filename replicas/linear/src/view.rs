//! Teams and issues, for the inspector.

use serde_json::{Value, json};
use stagehost_replica_kit::view::{Answer, Item, PAGE_SIZE, Query, Section, Shape, State};
use stagehost_replica_kit::{Args, Result};

use crate::{Api, tools};

const TEAM: Shape = &[("id", "/key"), ("title", "/name"), ("body", "/description")];
const ISSUE: Shape = &[
    ("id", "/identifier"),
    ("title", "/title"),
    ("status", "/state/name"),
    ("author", "/creator/name"),
    ("labels", "/labels/nodes/*/name"),
    ("body", "/description"),
    ("time", "/updatedAt"),
];
const COMMENT: Shape = &[("author", "/user/name"), ("body", "/body"), ("time", "/createdAt")];

pub fn show(api: &Api, query: &Query) -> Result<Answer> {
    let args = json!({ "teamId": query.project, "issueId": query.id, "first": PAGE_SIZE, "after": query.page });
    let args = Args(args.as_object().cloned().unwrap_or_default());
    let listed = |page: Value, item: fn(&Value) -> Item| {
        let next = page["pageInfo"]["endCursor"].as_str().filter(|_| page["pageInfo"]["hasNextPage"] == true);
        Answer { next: next.map(str::to_owned), ..query.list(&page["nodes"], |it| Some(item(it))) }
    };
    Ok(match (query.section, &query.id) {
        (Section::Projects, _) => {
            listed(tools::oldest_first(api, &args, None, "teams", "key name description")?, |it| Item::of(it, TEAM))
        }
        (_, None) => listed(tools::issues(api, &args)?, issue),
        (_, Some(id)) => {
            let mut answer = Answer::of(issue(&tools::get(api, "issue", id, tools::ISSUE)?));
            let comments = tools::oldest_first(api, &args, Some("issue"), "comments", tools::COMMENT)?;
            answer.remark(&comments["nodes"], |it| Some(Item::of(it, COMMENT)));
            answer
        }
    })
}

fn issue(issue: &Value) -> Item {
    let mut item = Item::of(issue, ISSUE).with("assignees", Vec::from_iter(issue["assignee"]["name"].as_str()));
    item.state = Some(match issue["state"]["type"].as_str() {
        Some("completed") => State::Done,
        Some("canceled") => State::Dropped,
        _ => State::Open,
    });
    item
}
