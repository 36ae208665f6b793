//! Issues and change requests, by the tools of the environment's GitHub or GitLab service.

use records_core::Args;
use serde_json::{Value, json};
use stagehost_sdk::{Error, Result, calls};

use crate::{after, git};

const VARIABLE: &str = "STAGEHOST_REPOSITORY";
const PAGE: usize = 100;
const MOST_ITEMS: i64 = 1_000;
const MOST_PAGES: usize = 100;

pub struct Repository {
    is_on_github: bool,
    /// As in `acme/product`.
    path: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Listing {
    Issues,
    Changes,
}

impl Repository {
    /// The one that the call or the project names, or else that of the remote `origin`.
    pub fn of(args: &Args) -> Result<Self> {
        if let Some(named) = Self::named(args)? {
            return Ok(named);
        }
        let advice = format!("Without Git, give `repository` or set {VARIABLE}, as in github:acme/product.");
        let url = git::url_of("origin").map_err(|error| Error::new(format!("{advice} {}", error.message)))?;
        Self::at(&url).ok_or_else(|| Error::new(format!("{url} is not plainly on GitHub or GitLab. {advice}")))
    }

    fn named(args: &Args) -> Result<Option<Self>> {
        let Some(name) = args.filled("repository").map(str::to_owned).or(std::env::var(VARIABLE).ok()) else {
            return Ok(None);
        };
        let named = name.trim().split_once(':').and_then(|(provider, path)| Self::new(&provider.to_lowercase(), path));
        named.map(Some).ok_or_else(|| {
            Error::new(format!("\"{name}\" is not a repository such as github:acme/product or gitlab:acme/product."))
        })
    }

    fn new(provider: &str, path: &str) -> Option<Self> {
        let (path, is_on_github) = (path.trim_matches('/').trim_end_matches(".git"), provider == "github");
        let fits =
            if is_on_github { path.matches('/').count() == 1 } else { provider == "gitlab" && path.contains('/') };
        fits.then(|| Self { is_on_github, path: path.to_owned() })
    }

    /// From a clone URL of the vendor's, of a server named after it, or of a replica.
    fn at(url: &str) -> Option<Self> {
        let (host, path) = match url.split_once("://") {
            Some((_, rest)) => rest.split_once('/')?,
            None => url.split_once(':')?,
        };
        let host = host.rsplit('@').next()?.to_lowercase();
        ["github", "gitlab"].into_iter().find_map(|provider| {
            let is_its_host = host.split(['.', '-', ':']).any(|label| label == provider);
            Self::new(provider, path.strip_prefix(&format!("services/{provider}/")).or(is_its_host.then_some(path))?)
        })
    }

    fn provider(&self) -> &'static str {
        if self.is_on_github { "github" } else { "gitlab" }
    }

    /// The result, with which repository it is about.
    fn says(&self, mut result: Value) -> Value {
        (result["provider"], result["repository"]) = (self.provider().into(), self.path.as_str().into());
        result
    }

    fn call(&self, tool: &str, mut arguments: Value) -> Result<Value> {
        match self.path.split_once('/').filter(|_| self.is_on_github) {
            Some((owner, name)) => (arguments["owner"], arguments["repo"]) = (owner.into(), name.into()),
            None => arguments["project"] = self.path.as_str().into(),
        }
        let provider = self.provider();
        calls::call(&format!("{provider}_{tool}"), &arguments).map_err(|error| {
            match error.message.starts_with("There is no tool") {
                true => Error::new(format!(
                    "This environment has no {provider} service. Add one to its template, as a replica or live."
                )),
                false => error,
            }
        })
    }

    pub fn list(&self, listing: Listing, state: &str, limit: i64) -> Result<Vec<Value>> {
        let state = state.trim().to_lowercase().replace("opened", "open");
        if !["open", "closed", "all"].contains(&&*state) && (state != "merged" || listing == Listing::Issues) {
            return Err(Error::new(format!(
                "`state` is \"{state}\", but must be open, closed, all or, for change requests, merged."
            )));
        }
        if !(0..=MOST_ITEMS).contains(&limit) {
            return Err(Error::new(format!("The limit is {limit}, but must be from 0 to {MOST_ITEMS}.")));
        }
        let tool = match listing {
            Listing::Issues => "list_issues",
            Listing::Changes if self.is_on_github => "list_pull_requests",
            Listing::Changes => "list_merge_requests",
        };
        let asked = if self.is_on_github { state.replace("merged", "closed") } else { state.replace("open", "opened") };
        let mut rows = Vec::new();
        for page in 1..=MOST_PAGES {
            let found = self.call(tool, json!({ "state": asked, "per_page": PAGE, "page": page }))?;
            let found = found.as_array().ok_or_else(|| Error::new(format!("{tool} gave no list.")))?;
            // GitHub lists pull requests among issues, and merged ones among the closed.
            let of_the_kind = found.iter().filter(|item| item["pull_request"].is_null()).map(|item| row(listing, item));
            rows.extend(of_the_kind.filter(|row| state == "all" || row["state"] == state));
            if found.len() < PAGE || rows.len() >= limit as usize {
                break;
            }
        }
        rows.truncate(limit as usize);
        Ok(rows)
    }
}

/// The same fields from either vendor.
fn row(listing: Listing, item: &Value) -> Value {
    let first = |paths: [&str; 2]| paths.into_iter().find_map(|path| item.pointer(path)).cloned().unwrap_or_default();
    let state = if item["merged_at"].is_string() { "merged" } else { item["state"].as_str().unwrap_or_default() };
    let labels = item["labels"].as_array().into_iter().flatten().map(|label| label.get("name").unwrap_or(label));
    let mut row = json!({
        "id": first(["/number", "/iid"]), "title": item["title"], "state": state.replace("opened", "open"),
        "author": first(["/user/login", "/author/username"]), "labels": Vec::from_iter(labels),
        "url": first(["/html_url", "/web_url"]), "updated_at": item["updated_at"],
    });
    if listing == Listing::Changes {
        row["draft"] = (item["draft"] == true).into();
        row["source_branch"] = first(["/head/ref", "/source_branch"]);
        row["target_branch"] = first(["/base/ref", "/target_branch"]);
    }
    row
}

pub fn detect(args: &Args) -> Result<Value> {
    if let Some(named) = Repository::named(args)? {
        return Ok(named.says(json!({ "supported": true })));
    }
    let url = git::url_of(args.text("remote"))?;
    let found = Repository::at(&url);
    let result =
        json!({ "provider": "unknown", "supported": found.is_some(), "remote": args.text("remote"), "url": url });
    Ok(found.map_or(result.clone(), |repository| repository.says(result)))
}

fn list(args: &Args, listing: Listing, key: &str) -> Result<Value> {
    let repository = Repository::of(args)?;
    let rows = repository.list(listing, args.text("state"), args.integer("limit"))?;
    Ok(repository.says(json!({ "count": rows.len(), key: rows })))
}

pub fn list_issues(args: &Args) -> Result<Value> {
    list(args, Listing::Issues, "issues")
}

pub fn list_changes(args: &Args) -> Result<Value> {
    list(args, Listing::Changes, "change_requests")
}

fn confirm(args: &Args, action: &str) -> Result<()> {
    let wanted = format!("{action}:{}", args.integer("id"));
    match args.text("confirmation") == wanted {
        true => Ok(()),
        false => Err(Error::new(format!("This needs the `confirmation` \"{wanted}\". Nothing was changed."))),
    }
}

pub fn resolve_issue(args: &Args) -> Result<Value> {
    let (id, closes) = (args.integer("id"), args.flag("close"));
    let resolution =
        args.filled("resolution").ok_or_else(|| Error::new("`resolution` is blank. Say how it was resolved."))?;
    let body = format!("Resolution: {resolution}\n\n{}", args.text("comment")).trim_end().to_owned();
    if closes {
        confirm(args, "close-issue")?;
    }
    let repository = Repository::of(args)?;
    let (close, (comment, note)) = match repository.is_on_github {
        true if !repository.call("get_issue", json!({ "issue_number": id }))?["pull_request"].is_null() => {
            return Err(Error::new(format!("{id} is a pull request, not an issue.")));
        }
        true => (
            json!({ "issue_number": id, "state": "closed" }),
            ("create_issue_comment", json!({ "issue_number": id, "body": body })),
        ),
        false => (
            json!({ "issue_iid": id, "state_event": "close" }),
            ("create_issue_note", json!({ "issue_iid": id, "body": body })),
        ),
    };
    // First, since it is the likelier to be refused, and a live service would keep the comment.
    if closes {
        repository.call("update_issue", close)?;
    }
    repository
        .call(comment, note)
        .map_err(|error| if closes { after("On a live service the issue is now closed.", error) } else { error })?;
    Ok(repository.says(json!({ "ok": true, "id": id, "resolution": resolution, "commented": true, "closed": closes })))
}

pub fn merge(args: &Args) -> Result<Value> {
    let (id, method) = (args.integer("id"), args.text("method").to_lowercase());
    confirm(args, "merge-change-request")?;
    let repository = Repository::of(args)?;
    let merged = match (repository.is_on_github, method.as_str()) {
        (true, "squash" | "merge" | "rebase") => {
            repository.call("merge_pull_request", json!({ "pull_number": id, "merge_method": method }))
        }
        (false, "squash" | "merge") => {
            repository.call("merge_merge_request", json!({ "merge_request_iid": id, "squash": method == "squash" }))
        }
        _ => {
            return Err(Error::new(format!(
                "`method` is \"{method}\", but must be squash, merge or, on GitHub, rebase."
            )));
        }
    };
    let merged = merged.map_err(|mut error| {
        if args.flag("auto_queue") {
            error.message += " Nothing was queued: `auto_queue` has no effect.";
        }
        error
    })?;
    let commit = ["merge_commit_sha", "squash_commit_sha", "sha"].into_iter().find_map(|field| merged[field].as_str());
    Ok(repository.says(json!({ "ok": true, "id": id, "method": method, "merged": true, "commit": commit })))
}
