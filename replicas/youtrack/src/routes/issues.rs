//! Issues, their custom fields, and commands.

use serde::Deserialize;
use serde_json::{Value, json};
use stagehost_replica_kit::{Error, Param, Response, Result, Time};

use super::{FIELDS, ISSUE, PAGE, Reference, SENT, issue_of, one, page};
use crate::catalog::Field;
use crate::entity::{Entity, Shower};
use crate::fields::Fields;
use crate::issue::{Issue, LONGEST_SUMMARY, LONGEST_TEXT};
use crate::model::Project;
use crate::{Call, Route, command, query};

const MOST_AT_ONCE: usize = 100;

const QUERY: &[Param] = &[Param::text("query")];
const PROJECT: &[Param] = &[Param::text("projectId").required()];
const FIELD: &[Param] = &[Param::text("fieldId").required()];
const CONTENT: &[Param] = &[
    Param::text("summary").at_most(LONGEST_SUMMARY),
    Param::text("description").nullable().at_most(LONGEST_TEXT),
    Param::objects("customFields"),
    Param::objects("tags"),
    Param::boolean("usesMarkdown"),
];
const COMMAND: &[Param] = &[
    Param::text("query").required().at_most(10_000),
    Param::objects("issues").required(),
    Param::text("comment").at_most(LONGEST_TEXT),
    // Nobody is notified anyway.
    Param::boolean("silent"),
];

pub const ROUTES: &[Route] = &[
    Route::get("list_issues", "/api/issues", &[QUERY, PAGE], |call| {
        page(call, query::search(call.str("query"), &call.user)?, Entity::from)
    }),
    Route::get("list_project_issues", "/api/admin/projects/{projectId}/issues", &[PROJECT, PAGE], |call| {
        let project = Project::get(call.str("projectId"))?.id;
        page(
            call,
            Issue::latest_first().filter(|it| it.as_ref().map_or(true, |it| it.project == project)),
            Entity::from,
        )
    }),
    Route::post("count_issues", "/api/issuesGetter/count", &[QUERY, SENT], |call| {
        let count = query::search(call.str("query"), &call.user)?.try_fold(0, |count, it| it.map(|_| count + 1))?;
        Ok(Response::ok(json!({ "count": count, "$type": "IssueCountResponse" })))
    })
    .reads(),
    Route::post("create_issue", "/api/issues", &[&[Param::object("project").required()], CONTENT, SENT], create),
    Route::get("get_issue", "/api/issues/{issueId}", &[ISSUE, FIELDS], |call| one(call, issue_of(call)?.into())),
    Route::post("update_issue", "/api/issues/{issueId}", &[ISSUE, CONTENT, SENT], |call| change(call, issue_of(call)?)),
    Route::delete("delete_issue", "/api/issues/{issueId}", &[ISSUE], delete),
    Route::get("get_issue", "/api/issues/{issueId}/customFields", &[ISSUE, PAGE], |call| {
        let issue = issue_of(call)?;
        page(call, Field::ALL.map(Ok), |field| Entity::custom_field(&issue, field))
    }),
    Route::get("get_issue", "/api/issues/{issueId}/customFields/{fieldId}", &[ISSUE, FIELD, FIELDS], |call| {
        one(call, Entity::custom_field(&issue_of(call)?, Field::find(call.str("fieldId"))?))
    }),
    Route::post(
        "update_issue",
        "/api/issues/{issueId}/customFields/{fieldId}",
        &[ISSUE, FIELD, &[Param::object("value").nullable().required()], SENT],
        set_field,
    ),
    Route::post("apply_command", "/api/commands", &[COMMAND, SENT], apply),
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CustomField {
    id: Option<String>,
    name: Option<String>,
    value: Option<Reference>,
    #[serde(rename = "$type")]
    _type: Option<String>,
}

fn create(call: &Call) -> Result<Response> {
    let project = call.parse::<Reference>("project")?.unwrap_or_default().project()?;
    call.filled("summary")?;
    change(call, Issue::new(&project, &call.user, Time::now())?)
}

fn change(call: &Call, mut issue: Issue) -> Result<Response> {
    if call.get("summary").is_some() {
        issue.summary = call.filled("summary")?.trim().into();
    }
    if call.get("description").is_some() {
        issue.description = call.text("description").filter(|text| !text.is_empty()).map(str::to_owned);
    }
    for CustomField { id, name, value, .. } in call.parse::<Vec<_>>("customFields")?.unwrap_or_default() {
        set(call, &mut issue, Reference::new(id, name).field()?, value)?;
    }
    if let Some(tags) = call.parse::<Vec<Reference>>("tags")? {
        issue.tags.clear();
        tags.iter().try_for_each(|tag| tag.tag().map(|tag| issue.tag(tag.id)))?;
    }
    issue.save(Time::now())?;
    one(call, issue.into())
}

fn set_field(call: &Call) -> Result<Response> {
    let (mut issue, field) = (issue_of(call)?, Field::find(call.str("fieldId"))?);
    set(call, &mut issue, field, call.parse("value")?)?;
    issue.save(Time::now())?;
    one(call, Entity::custom_field(&issue, field))
}

fn set(call: &Call, issue: &mut Issue, field: Field, value: Option<Reference>) -> Result<()> {
    issue.set(field, value.as_ref().map(|it| it.value_of(field, &call.user)).transpose()?, &call.user)
}

fn delete(call: &Call) -> Result<Response> {
    if !call.user.of.is_admin {
        return Err(Error::forbidden("Only an administrator may delete an issue."));
    }
    issue_of(call)?.delete(Time::now()).map(|()| Response::empty(200))
}

fn apply(call: &Call) -> Result<Response> {
    let (steps, now) = (command::read(call.str("query"), &call.user)?, Time::now());
    let (named, comment) = (call.parse::<Vec<Reference>>("issues")?.unwrap_or_default(), call.filled("comment").ok());
    if !(1..=MOST_AT_ONCE).contains(&named.len()) || (steps.is_empty() && comment.is_none()) {
        return Err(Error::invalid(
            "issues",
            format!("A command needs a query or a comment, and 1 to {MOST_AT_ONCE} issues."),
        ));
    }
    for named in &named {
        let mut issue = named.issue()?;
        steps.iter().try_for_each(|step| step.apply(&mut issue, &call.user, now))?;
        comment.map(|text| issue.comment(&call.user, text, now)).transpose()?;
        issue.save(now)?;
    }
    let mut answer = json!({});
    for (name, inner) in Fields::parse(call.str("fields"))?.0 {
        answer[&name] = match name.as_str() {
            "query" | "comment" | "silent" | "id" | "$type" => call.get(&name).cloned().unwrap_or_default(),
            "issues" => {
                let mut shower = Shower::of(inner);
                named.iter().map(|it| shower.show(&it.issue()?.into())).collect::<Result<Value>>()?
            }
            _ => return Err(Error::invalid("fields", format!("This replica's CommandList has no attribute {name}."))),
        };
    }
    answer["$type"] = "CommandList".into();
    Ok(Response::ok(answer))
}
