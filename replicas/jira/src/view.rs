//! Projects and issues, for the inspector.

use serde_json::{Value, json};
use stagehost_replica_kit::view::{Answer, Item, PAGE_SIZE, Query, Section, Shape, State};
use stagehost_replica_kit::{Api, Result};

use crate::Jira;
use crate::text::Text;

const PROJECT: Shape = &[("id", "/key"), ("title", "/name"), ("body", "/description")];
const ISSUE: Shape = &[
    ("id", "/key"),
    ("title", "/fields/summary"),
    ("status", "/fields/status/name"),
    ("author", "/fields/reporter/accountId"),
    ("labels", "/fields/labels"),
    ("time", "/fields/updated"),
];
const COMMENT: Shape = &[("author", "/author/accountId"), ("time", "/created")];

pub fn show(api: &Api<Jira>, query: &Query) -> Result<Answer> {
    if query.section == Section::Projects {
        let page = json!({ "startAt": (query.page_number() - 1) * PAGE_SIZE, "maxResults": PAGE_SIZE });
        return Ok(query.list(&api.value("list_projects", page)?["values"], |it| Some(Item::of(it, PROJECT))));
    }
    let Some(key) = &query.id else {
        let jql = format!("project = {} ORDER BY created DESC", json!(query.project));
        let search =
            json!({ "jql": jql, "fields": ["*navigable"], "maxResults": PAGE_SIZE, "nextPageToken": query.page });
        let found = api.value("search_issues", search)?;
        let next = found["nextPageToken"].as_str().map(str::to_owned);
        return Ok(Answer { next, ..query.list(&found["issues"], |it| Some(issue(it))) });
    };
    let mut answer = Answer::of(issue(&api.value("get_issue", json!({ "issueIdOrKey": key }))?));
    let comments = api.value("list_comments", json!({ "issueIdOrKey": key, "maxResults": PAGE_SIZE }))?;
    answer.remark(&comments["comments"], |it| Some(Item::of(it, COMMENT).with("body", plain(&it["body"]))));
    Ok(answer)
}

fn issue(issue: &Value) -> Item {
    let fields = &issue["fields"];
    let mut item = Item::of(issue, ISSUE)
        .with("assignees", Vec::from_iter(fields["assignee"]["accountId"].as_str()))
        .with("body", plain(&fields["description"]));
    item.state = Some(if fields["status"]["statusCategory"]["key"] == "done" { State::Done } else { State::Open });
    item
}

fn plain(document: &Value) -> Option<String> {
    Some(Text::read("body", document, true).ok()??.plain())
}
