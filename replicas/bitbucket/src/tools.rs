//! The tools whose arguments or results are not simply their routes'.

use serde_json::{Map, Value, json};
use stagehost_replica_kit::{Args, Body, Error, Param, Response, Result, git};

use crate::code::commits::COMMIT;
use crate::issues::{ISSUE, KIND, PRIORITY, STATES};
use crate::lists::{FILTERED, PAGE};
use crate::pulls::PULL;
use crate::repositories::REPOSITORY;
use crate::{Api, Bitbucket};

type Tool = stagehost_replica_kit::Tool<Bitbucket>;

const LONGEST_PATCH: usize = 512_000;
const LARGEST_FILE: usize = 4 << 20;

const NEW_COMMIT: &[Param] = &[
    Param::text("branch").required().doc("A new one starts from the first parent, or else from the main branch."),
    Param::text("message").required(),
    Param::object("files").required().doc("Each path with its new text, or null to delete it."),
    Param::texts("parents"),
];
const NEW_REF: &[Param] =
    &[Param::text("name").required(), Param::text("target").required().doc("A hash, a branch or a tag.")];
const OFFSET: &[Param] = &[Param::integer("offset").doc("The byte to go on from, if it was truncated.")];
const STATE: &[Param] = &[Param::choice("state", STATES)];
const TITLE: &[Param] = &[Param::text("title").required()];
const OF_AN_ISSUE: &[Param] =
    &[Param::text("content"), KIND, PRIORITY, Param::text("assignee").nullable().doc("A username.")];
const CONTENT: &[Param] = &[Param::text("content").required()];
const NEW_PULL: &[Param] = &[
    Param::text("source_branch").required(),
    Param::text("destination_branch").required(),
    Param::text("description"),
    Param::texts("reviewers").doc("Usernames."),
    Param::boolean("close_source_branch"),
];

pub const ALL: &[Tool] = &[
    Tool::write("create_commit", "Commits files to a branch.", &[REPOSITORY, NEW_COMMIT], create_commit),
    Tool::read(
        "get_file",
        "Gets a file in Base64, or lists a folder.",
        &[COMMIT, &[Param::text("path").required()]],
        get_file,
    ),
    Tool::read(
        "get_diff",
        "Gets a diff as a patch.",
        &[
            REPOSITORY,
            &[Param::text("spec")
                .required()
                .doc("BASE..HEAD, BASE...HEAD for the changes since they parted, or one commit.")],
            OFFSET,
        ],
        get_diff,
    ),
    Tool::write("create_branch", "Creates a branch.", &[REPOSITORY, NEW_REF], |api, args| {
        create_ref(api, args, "create_branch")
    }),
    Tool::write("create_tag", "Creates a tag.", &[REPOSITORY, NEW_REF, &[Param::text("message")]], |api, args| {
        create_ref(api, args, "create_tag")
    }),
    Tool::read("list_issues", "Lists issues, newest first.", &[REPOSITORY, STATE, PAGE, FILTERED], |api, args| {
        let of_state = args.text("state").map(|state| format!("state = {}", json!(state)));
        let filter =
            Vec::from_iter(of_state.into_iter().chain(args.filled("q").ok().map(|q| format!("({q})")))).join(" AND ");
        api.call(
            "list_issues",
            here(args, &["page", "pagelen", "sort"], json!({ "q": Some(filter).filter(|it| !it.is_empty()) })),
        )
    }),
    Tool::write("create_issue", "Creates an issue.", &[REPOSITORY, TITLE, OF_AN_ISSUE], |api, args| {
        api.call("create_issue", issue(api, args)?)
    }),
    Tool::write(
        "update_issue",
        "Changes what is given of an issue.",
        &[ISSUE, &[Param::text("title")], STATE, OF_AN_ISSUE],
        |api, args| api.call("update_issue", issue(api, args)?),
    ),
    Tool::write("create_issue_comment", "Comments on an issue.", &[ISSUE, CONTENT], |api, args| {
        api.call(
            "create_issue_comment",
            here(args, &["issue_id"], json!({ "content": { "raw": args.str("content") } })),
        )
    }),
    Tool::write("create_pull_request", "Opens a pull request.", &[REPOSITORY, TITLE, NEW_PULL], |api, args| {
        let side = |name: &str| json!({ "branch": { "name": args.str(name) } });
        let reviewers = args.texts("reviewers").into_iter().flatten().map(|name| account(api, args, name));
        let reviewers = reviewers.collect::<Result<Value>>()?;
        let pull = json!({ "source": side("source_branch"), "destination": side("destination_branch"), "reviewers": reviewers });
        api.call("create_pull_request", here(args, &["title", "description", "close_source_branch"], pull))
    }),
    Tool::read("get_pull_request_diff", "Gets a pull request's changes as a patch.", &[PULL, OFFSET], |api, args| {
        Ok(patch(&api.value("get_pull_request_diff", here(args, &["pull_request_id"], json!({})))?, args))
    }),
    Tool::write("create_pull_request_comment", "Comments on a pull request.", &[PULL, CONTENT], |api, args| {
        api.call(
            "create_pull_request_comment",
            here(args, &["pull_request_id"], json!({ "content": { "raw": args.str("content") } })),
        )
    }),
    Tool::write(
        "create_pipeline",
        "Starts a pipeline for a branch.",
        &[REPOSITORY, &[Param::text("ref_name").required()]],
        |api, args| {
            let target =
                json!({ "type": "pipeline_ref_target", "ref_type": "branch", "ref_name": args.str("ref_name") });
            api.call("create_pipeline", here(args, &[], json!({ "target": target })))
        },
    ),
];

/// The repository's arguments, those of `names`, and `more`.
fn here(args: &Args, names: &[&str], more: Value) -> Value {
    args.pass(&["workspace", "repo_slug"], args.pass(names, more))
}

fn hash(api: &Api, args: &Args, revision: &str) -> Result<Value> {
    Ok(api.value("get_commit", here(args, &[], json!({ "commit": revision })))?["hash"].take())
}

/// Bitbucket names a user by their UUID alone.
fn account(api: &Api, args: &Args, name: &str) -> Result<Value> {
    for page in 1.. {
        let members =
            api.value("list_workspace_members", args.pass(&["workspace"], json!({ "page": page, "pagelen": 100 })))?;
        let mut users = members["values"].as_array().into_iter().flatten().map(|member| &member["user"]);
        let is_named = |user: &&Value| {
            ["nickname", "uuid", "account_id"]
                .iter()
                .any(|key| user[key].as_str().is_some_and(|it| it.eq_ignore_ascii_case(name.trim())))
        };
        match users.find(is_named) {
            Some(user) => return Ok(json!({ "uuid": user["uuid"] })),
            None if members["next"].is_null() => break,
            None => {}
        }
    }
    Err(Error::not_found(format!("The workspace has no member '{name}'.")))
}

fn issue(api: &Api, args: &Args) -> Result<Value> {
    let mut issue = here(args, &["issue_id", "title", "kind", "priority", "state", "assignee"], json!({}));
    if let Some(content) = args.text("content") {
        issue["content"] = json!({ "raw": content });
    }
    if let Ok(name) = args.filled("assignee") {
        issue["assignee"] = account(api, args, name)?;
    }
    Ok(issue)
}

fn create_ref(api: &Api, args: &Args, route: &str) -> Result<Response> {
    api.call(
        route,
        here(args, &["name", "message"], json!({ "target": { "hash": hash(api, args, args.str("target"))? } })),
    )
}

fn create_commit(api: &Api, args: &Args) -> Result<Response> {
    let (mut contents, mut deleted) = (Map::new(), Vec::new());
    for (path, content) in args.get("files").and_then(Value::as_object).into_iter().flatten() {
        // The slash keeps a file apart from a parameter of the same name.
        let path = format!("/{}", path.trim_start_matches('/'));
        if content.is_null() { deleted.push(path) } else { drop(contents.insert(path, content.clone())) }
    }
    let commit = here(args, &["branch", "message", "parents"], json!({ "contents": contents, "files": deleted }));
    let made = api.call("create_commit", commit)?;
    let location = made.headers.iter().find(|(name, _)| name == "location").and_then(|(_, url)| url.rsplit('/').next());
    api.call("get_commit", here(args, &[], json!({ "commit": location.unwrap_or(args.str("branch")) })))
}

fn get_file(api: &Api, args: &Args) -> Result<Response> {
    let (commit, path) = (hash(api, args, args.str("commit"))?, args.str("path").trim_matches('/'));
    let read = match path {
        "" => api.call("list_files", here(args, &[], json!({ "commit": commit, "pagelen": 100 })))?,
        _ => api.call("get_file", here(args, &[], json!({ "commit": commit, "path": path, "pagelen": 100 })))?,
    };
    match &read.body {
        Body::Bytes(bytes) if bytes.len() > LARGEST_FILE => {
            Err(Error::new(413, format!("{path} is over {} MiB. Fetch it with git.", LARGEST_FILE >> 20)))
        }
        Body::Bytes(bytes) => Ok(Response::ok(
            json!({ "path": path, "commit": commit, "encoding": "base64", "data": git::encode_base64(bytes) }),
        )),
        _ => {
            Ok(Response { more: read.more.as_ref().map(|_| "The folder has more. Fetch it with git.".into()), ..read })
        }
    }
}

fn get_diff(api: &Api, args: &Args) -> Result<Response> {
    let spec = args.str("spec");
    let hash = |revision| Ok::<_, Error>(hash(api, args, revision)?.as_str().unwrap_or_default().to_owned());
    let asked = match spec.split_once("...").or(spec.split_once("..")) {
        // Bitbucket has the two the other way round.
        Some((base, head)) => {
            json!({ "spec": format!("{}..{}", hash(head)?, hash(base)?), "topic": spec.contains("...") })
        }
        None => json!({ "spec": hash(spec)? }),
    };
    Ok(patch(&api.value("get_diff", here(args, &[], asked))?, args))
}

fn patch(diff: &Value, args: &Args) -> Response {
    let text = diff.as_str().unwrap_or_default();
    let start = text.floor_char_boundary(usize::try_from(args.id("offset")).unwrap_or(usize::MAX));
    let end = text.floor_char_boundary(start + LONGEST_PATCH);
    let more = (end < text.len()).then(|| format!("There is more. Call again with offset {end}."));
    Response { more, ..Response::ok(json!({ "patch": &text[start..end], "truncated": end < text.len() })) }
}
