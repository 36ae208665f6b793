//! The HTTP API. Where routes share a name, a tool goes to the first.

mod boards;
mod comments;
mod issues;
mod links;
mod lookups;
mod projects;
mod properties;
mod search;
mod sprints;
mod users;
mod watchers;
mod worklogs;

use stagehost_replica_kit::Param;

pub use comments::{COMMENT, COMMENT_ID};
pub use issues::{CHANGES, FIELDS, TRANSITION};
pub use links::LINK;
pub use search::{BY_TOKEN, JQL};
pub use sprints::revise as revise_sprint;
pub use worklogs::WORKLOG;

use crate::Route;

// `issue/createmeta` and `project/search` come before the routes that would read them as keys.
pub const ALL: &[&[Route]] = &[
    users::ROUTES,
    projects::ROUTES,
    lookups::ROUTES,
    search::ROUTES,
    issues::ROUTES,
    comments::ROUTES,
    links::ROUTES,
    watchers::ROUTES,
    worklogs::ROUTES,
    properties::ROUTES,
    boards::ROUTES,
    sprints::ROUTES,
];

pub const ISSUE: &[Param] = &[Param::text("issueIdOrKey").required().doc("As in PROD-1.")];

/// What to show of each issue.
pub const SELECTION: &[Param] = &[
    Param::texts("fields").doc("Such as summary, status, comment, *navigable or *all. -NAME leaves one out."),
    Param::comma_text("expand").doc("Any of changelog, transitions, editmeta, names and schema."),
    Param::texts("properties").unlisted(),
    // A field's key is its id, and no field can fail to load.
    Param::boolean("fieldsByKeys").unlisted(),
    Param::boolean("failFast").unlisted(),
];

/// No mail is ever sent.
const NOTIFY: &[Param] = &[Param::boolean("notifyUsers").in_query().unlisted()];

/// Whether any of `texts` holds `query`, in any letter case.
fn mentions<'a>(texts: impl IntoIterator<Item = &'a String>, query: &str) -> bool {
    let query = query.trim().to_lowercase();
    texts.into_iter().any(|text| text.to_lowercase().contains(&query))
}
