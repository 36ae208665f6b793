//! The tools. Each asks its route for the attributes that an agent needs.

use serde_json::{Value, json};
use stagehost_replica_kit::{Args, Error, Param, Response, Result};

use crate::routes::LARGEST_PAGE;
use crate::{Api, YouTrack, same};

type Tool = stagehost_replica_kit::Tool<YouTrack>;

const USUAL_PAGE: usize = 100;

const USER: &str = "id,login,fullName,email";
const PROJECT: &str = "id,name,shortName,leader(id,login,fullName)";
pub const ISSUE: &str = "id,idReadable,summary,description,created,updated,resolved,project(id,name,shortName),\
                     reporter(id,login,fullName),customFields(name,value(name,login,isResolved)),tags(id,name)";
pub const COMMENT: &str = "id,text,created,updated,author(id,login,fullName)";
const LINK: &str = "id,direction,linkType(name,sourceToTarget,targetToSource),issues(id,idReadable,summary)";
const SPRINT: &str = "id,name,goal,start,finish,archived";
const WORK: &str = "id,text,date,duration(minutes,presentation),author(id,login,fullName)";
const TAG: &str = "id,name";

const PAGE: &[Param] = &[Param::integer("top").doc("How many: 100 by default."), Param::integer("skip")];
const ISSUE_ID: &[Param] = &[Param::text("issueId").required().doc("Its id, or as in PROD-1.")];
const PROJECT_ID: &[Param] = &[Param::text("projectId").required().doc("Its id or its short name.")];
const AGILE_ID: &[Param] = &[Param::text("agileId").required()];
const CONTENT: &[Param] = &[
    Param::text("description"),
    Param::text("assignee").doc("A login, or Unassigned."),
    Param::text("priority").doc("Show-stopper, Critical, Major, Normal or Minor."),
    Param::text("type").doc("Such as Bug, Feature or Task."),
    Param::text("state").doc("Such as Open, In Progress or Fixed."),
];
const PLAN: &[Param] = &[Param::text("goal"), Param::text("startAt").doc("A date or a time."), Param::text("finishAt")];

pub const ALL: &[Tool] = &[
    Tool::read("get_current_user", "Gets the user whom you act as.", &[], |api, _| {
        api.call("get_current_user", json!({ "fields": USER }))
    }),
    Tool::read("list_users", "Lists users.", &[PAGE], |api, args| list(api, "list_users", args, &[], USER)),
    Tool::read("list_projects", "Lists projects.", &[PAGE], |api, args| list(api, "list_projects", args, &[], PROJECT)),
    Tool::read("get_project", "Gets a project.", &[PROJECT_ID], project),
    Tool::read(
        "list_issues",
        "Finds issues, the latest changed first.",
        &[&[Param::text("query").doc("As in: cart for: me #Unresolved State: {In Progress} sort by: priority")], PAGE],
        |api, args| list(api, "list_issues", args, &["query"], ISSUE),
    ),
    Tool::write(
        "create_issue",
        "Creates an issue.",
        &[PROJECT_ID, &[Param::text("summary").required()], CONTENT],
        |api, args| {
            let project = json!({ "id": project(api, args)?.into_value()["id"] });
            let issue = json!({ "project": project, "customFields": custom_fields(args), "fields": ISSUE });
            api.call("create_issue", args.pass(&["summary", "description"], issue))
        },
    ),
    Tool::read(
        "get_issue",
        "Gets an issue. Its state, priority and assignee are among its customFields.",
        &[ISSUE_ID],
        |api, args| api.call("get_issue", args.pass(&["issueId"], json!({ "fields": ISSUE }))),
    ),
    Tool::write(
        "update_issue",
        "Changes what is given of an issue.",
        &[ISSUE_ID, &[Param::text("summary")], CONTENT],
        |api, args| {
            let change = json!({ "customFields": custom_fields(args), "fields": ISSUE });
            api.call("update_issue", args.pass(&["issueId", "summary", "description"], change))
        },
    ),
    Tool::write(
        "apply_command",
        "Applies a command to an issue.",
        &[
            ISSUE_ID,
            &[
                Param::text("query").required().doc("As in: State In Progress for me tag urgent"),
                Param::text("comment"),
            ],
        ],
        |api, args| {
            let issues = json!([{ "id": id_of(api, args.str("issueId"))? }]);
            let command = json!({ "issues": issues, "fields": format!("query,issues({ISSUE})") });
            api.call("apply_command", args.pass(&["query", "comment"], command))
        },
    ),
    Tool::read("list_comments", "Lists an issue's comments, oldest first.", &[ISSUE_ID, PAGE], |api, args| {
        list(api, "list_comments", args, &["issueId"], COMMENT)
    }),
    Tool::write(
        "create_comment",
        "Comments on an issue.",
        &[ISSUE_ID, &[Param::text("text").required()]],
        |api, args| api.call("create_comment", args.pass(&["issueId", "text"], json!({ "fields": COMMENT }))),
    ),
    Tool::read("list_links", "Lists an issue's links, by their type.", &[ISSUE_ID], |api, args| {
        let is_used = |link: &&Value| link["issues"].as_array().is_some_and(|issues| !issues.is_empty());
        Ok(Response::ok(Value::from_iter(links(api, args)?.iter().filter(is_used).cloned())))
    }),
    Tool::write(
        "create_link",
        "Links an issue to another.",
        &[
            ISSUE_ID,
            &[
                Param::text("relatedIssueId").required(),
                Param::text("linkType").required().doc("As in relates to, depends on or subtask of."),
            ],
        ],
        create_link,
    ),
    Tool::read("list_agiles", "Lists agile boards.", &[PAGE], |api, args| {
        list(api, "list_agiles", args, &[], "id,name,projects(id,name,shortName)")
    }),
    Tool::read("list_sprints", "Lists a board's sprints.", &[AGILE_ID, PAGE], |api, args| {
        list(api, "list_sprints", args, &["agileId"], SPRINT)
    }),
    Tool::write(
        "create_sprint",
        "Adds a sprint to a board.",
        &[AGILE_ID, &[Param::text("name").required()], PLAN],
        |api, args| api.call("create_sprint", sprint(args)?),
    ),
    Tool::write(
        "update_sprint",
        "Changes what is given of a sprint.",
        &[AGILE_ID, &[Param::text("sprintId").required(), Param::text("name"), Param::boolean("archived")], PLAN],
        |api, args| api.call("update_sprint", sprint(args)?),
    ),
    Tool::read("list_work_items", "Lists the time that was spent on an issue.", &[ISSUE_ID, PAGE], |api, args| {
        list(api, "list_work_items", args, &["issueId"], WORK)
    }),
    Tool::write(
        "create_work_item",
        "Records time that was spent on an issue.",
        &[ISSUE_ID, &[Param::integer("durationMinutes").required(), Param::text("text")]],
        |api, args| {
            let work = json!({ "duration": { "minutes": args.id("durationMinutes") }, "fields": WORK });
            api.call("create_work_item", args.pass(&["issueId", "text"], work))
        },
    ),
    Tool::read("list_vcs_changes", "Lists the commits that are linked to an issue.", &[ISSUE_ID, PAGE], |api, args| {
        list(api, "list_vcs_changes", args, &["issueId"], "id,version,text,date")
    }),
    Tool::read("list_tags", "Lists tags. All projects share them.", &[PROJECT_ID, PAGE], |api, args| {
        project(api, args).and_then(|_| list(api, "list_tags", args, &[], TAG))
    }),
    Tool::write("create_tag", "Creates a tag.", &[PROJECT_ID, &[Param::text("name").required()]], |api, args| {
        project(api, args).and_then(|_| api.call("create_tag", args.pass(&["name"], json!({ "fields": TAG }))))
    }),
    Tool::write(
        "set_issue_tags",
        "Replaces an issue's tags.",
        &[ISSUE_ID, &[Param::texts("tagIds").required()]],
        |api, args| {
            let tags = Value::from_iter(args.texts("tagIds").into_iter().flatten().map(|id| json!({ "id": id })));
            api.call("update_issue", args.pass(&["issueId"], json!({ "tags": tags, "fields": ISSUE })))
        },
    ),
];

fn list(api: &Api, route: &str, args: &Args, passed: &[&str], fields: &str) -> Result<Response> {
    let top = args.integer("top").map_or(USUAL_PAGE, |top| top.clamp(1, LARGEST_PAGE as i64 - 1) as usize);
    // One more than is wanted tells whether there are more.
    let page = json!({ "fields": fields, "$top": top + 1, "$skip": args.id("skip") });
    let mut items = api.value(route, args.pass(passed, page))?;
    let has_more = items.as_array_mut().is_some_and(|items| items.drain(top.min(items.len())..).count() > 0);
    let more = has_more.then(|| format!("There are more. Call again with skip {}.", args.id("skip") + top as u64));
    Ok(Response { more, ..Response::ok(items) })
}

fn project(api: &Api, args: &Args) -> Result<Response> {
    api.call("get_project", json!({ "id": args.str("projectId"), "fields": PROJECT }))
}

fn id_of(api: &Api, issue: &str) -> Result<Value> {
    Ok(api.value("get_issue", json!({ "issueId": issue, "fields": "id" }))?["id"].take())
}

fn custom_fields(args: &Args) -> Value {
    use crate::catalog::{Field, NOBODY};
    let given = |field: Field| {
        let value = match (field, args.text(&field.name().to_lowercase())?) {
            (Field::Assignee, nobody) if nobody.is_empty() || same(NOBODY, nobody) => Value::Null,
            (Field::Assignee, login) => json!({ "login": login }),
            (_, name) => json!({ "name": name }),
        };
        Some(json!({ "name": field.name(), "$type": field.types().0, "value": value }))
    };
    Field::ALL.into_iter().filter_map(given).collect()
}

fn sprint(args: &Args) -> Result<Value> {
    let mut sprint = args.pass(&["agileId", "sprintId", "name", "goal", "archived"], json!({ "fields": SPRINT }));
    for (given, name) in [("startAt", "start"), ("finishAt", "finish")] {
        if let Some(time) = args.time(given)? {
            sprint[name] = time.0.into();
        }
    }
    Ok(sprint)
}

/// One for each type and direction, used or not.
fn links(api: &Api, args: &Args) -> Result<Vec<Value>> {
    let links = api.value("list_links", args.pass(&["issueId"], json!({ "fields": LINK })))?;
    Ok(if let Value::Array(links) = links { links } else { Vec::new() })
}

fn create_link(api: &Api, args: &Args) -> Result<Response> {
    fn phrase(link: &Value) -> &str {
        let side = if link["direction"] == "INWARD" { "targetToSource" } else { "sourceToTarget" };
        link["linkType"][side].as_str().unwrap_or_default()
    }
    let (links, wanted) = (links(api, args)?, args.str("linkType").replace(['_', '-'], " "));
    let is_so_called = |link: &&Value| same(phrase(link), &wanted) || link["id"] == args.str("linkType");
    let is_of_that_type = |link: &&Value| link["linkType"]["name"].as_str().is_some_and(|name| same(name, &wanted));
    let Some(link) = links.iter().find(is_so_called).or_else(|| links.iter().find(is_of_that_type)) else {
        let known = links.iter().map(phrase).collect::<Vec<_>>().join(", ");
        return Err(Error::invalid("linkType", format!("There is no link type {wanted}. There are {known}.")));
    };
    let other = id_of(api, args.str("relatedIssueId"))?;
    api.value("create_link", args.pass(&["issueId"], json!({ "partId": link["id"], "id": other })))?;
    api.call("get_link", args.pass(&["issueId"], json!({ "partId": link["id"], "fields": LINK })))
}
