//! GitHub: one organisation, its members and its repositories. `docs/github.md` has the rules.

#![recursion_limit = "256"]

mod ci;
mod code;
mod import;
mod issues;
mod people;
mod pulls;
mod releases;
mod repositories;
mod scope;
mod seed;
mod shapes;
mod tools;
mod view;

use serde_json::{Value, json};
use stagehost_replica_kit::git::{Remote, Update};
use stagehost_replica_kit::records::Tables;
use stagehost_replica_kit::view::{Answer, Query, Section};
use stagehost_replica_kit::{self as kit, Error, Result, Vendor};

use crate::people::User;
use crate::repositories::Repo;
use crate::scope::Scope;

pub struct GitHub;

type Call = kit::Call<GitHub>;
type Route = kit::Route<GitHub>;

kit::export!(GitHub);

impl Vendor for GitHub {
    type User = User;

    // A path with a branch, a ref or a file in it comes after the others that it would also fit.
    const ROUTES: &'static [&'static [Route]] = &[
        people::ROUTES,
        repositories::ROUTES,
        issues::comments::ROUTES,
        issues::routes::ROUTES,
        issues::labels::ROUTES,
        issues::milestones::ROUTES,
        issues::search::ROUTES,
        pulls::comments::ROUTES,
        pulls::routes::ROUTES,
        pulls::merging::ROUTES,
        pulls::reviews::ROUTES,
        ci::statuses::ROUTES,
        ci::checks::ROUTES,
        ci::runs::ROUTES,
        ci::workflows::ROUTES,
        code::protection::ROUTES,
        code::branches::ROUTES,
        code::commits::ROUTES,
        code::objects::ROUTES,
        code::refs::ROUTES,
        releases::ROUTES,
        code::contents::ROUTES,
    ];
    const TOOLS: &'static [kit::Tool<Self>] = tools::TOOLS;
    const PREFIXES: &'static [&'static str] = &["/api/v3"];
    const INVALID: u16 = 422;
    const MAX_BODY_BYTES: usize = 10 << 20;
    const SECTIONS: &'static [Section] = &[Section::Tickets, Section::Changes, Section::Builds];

    fn user(actor: Option<&str>) -> Result<User> {
        let Some(login) = actor else { return User::of_the_owner() };
        User::find(login)?.ok_or_else(|| {
            Error::new(401, format!("Bad credentials: {login} is no user here. Add one to the seed's users."))
        })
    }

    fn error_body(error: &Error) -> Value {
        // Clients tell errors apart by these exact messages, so what is said after one goes into `errors`.
        let standard = ["Not Found", "Bad credentials", "Problems parsing JSON"]
            .into_iter()
            .find_map(|head| Some((head, error.message.strip_prefix(head)?.strip_prefix(": ")?)));
        let code = match error.code {
            "missing" => "missing_field",
            "unknown" | "too_long" => "invalid",
            code => code,
        };
        let mut body = match (standard, &error.field) {
            (Some((head, detail)), _) => json!({ "message": head, "errors": [{ "code": code, "message": detail }] }),
            (None, Some(field)) => json!({
                "message": "Validation Failed",
                "errors": [{ "field": field, "code": code, "message": error.message }],
            }),
            (None, None) => json!({ "message": error.message }),
        };
        body["documentation_url"] = "https://docs.github.com/rest".into();
        body["status"] = error.status.to_string().into();
        body
    }

    fn error_message(body: &Value) -> Option<String> {
        let detail = |error: &Value| match error.as_str().or(error["message"].as_str()) {
            Some(text) => Some(text.to_owned()),
            None => Some(format!("{} is {}", error["field"].as_str()?, error["code"].as_str()?)),
        };
        let details = body["errors"].as_array().into_iter().flatten().filter_map(detail);
        Some(std::iter::once(body["message"].as_str()?.to_owned()).chain(details).collect::<Vec<_>>().join(": "))
    }

    fn abridge(result: &mut Value) {
        shapes::drop_link_templates(result);
    }

    fn view(api: &kit::Api<Self>, query: &Query) -> Result<Answer> {
        view::show(api, query)
    }

    fn seed(seed: &Value) -> Result<()> {
        seed::plant(kit::parse(seed)?)
    }

    fn import(tables: &Tables) -> Result<()> {
        import::tables(tables)
    }

    fn remote(call: &Call, path: &str, to_push: bool) -> Result<Remote> {
        let repo = Repo::at(path)?;
        if to_push {
            Scope::of(call, repo.clone()).unless_archived()?;
        }
        Ok(Remote { repository: repo.id.to_string(), head: format!("refs/heads/{}", repo.default_branch) })
    }

    fn push(call: &Call, path: &str, update: &Update) -> Result<()> {
        code::moves::make(&Scope::of(call, Repo::at(path)?), update)
    }
}
