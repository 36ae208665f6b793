//! What the names of fields, values and functions stand for.

use stagehost_replica_kit::records::{self, Order};
use stagehost_replica_kit::{Error, Result};

use super::dates;
use super::filter::Field;
use super::syntax::Operand;
use crate::bad_request;
use crate::catalog::{self, Catalog, Category, LINK_TYPES, PRIORITIES, RESOLUTIONS, TYPES};
use crate::model::{Issue, Link, Sprint, SprintState, User};
use crate::site::Site;

const FUNCTIONS: &[&str] = &[
    "currentUser",
    "openSprints",
    "futureSprints",
    "closedSprints",
    "standardIssueTypes",
    "subTaskIssueTypes",
    "linkedIssues",
];

pub fn field(name: &str) -> Option<Field> {
    Some(match name.to_lowercase().as_str() {
        "project" => Field::Project,
        "key" | "issuekey" | "issue" | "id" => Field::Key,
        "parent" | "epic link" => Field::Parent,
        "type" | "issuetype" => Field::Type,
        "status" => Field::Status,
        "statuscategory" => Field::StatusCategory,
        "priority" => Field::Priority,
        "resolution" => Field::Resolution,
        "assignee" => Field::Assignee,
        "reporter" => Field::Reporter,
        "creator" => Field::Creator,
        "watcher" => Field::Watcher,
        "labels" => Field::Labels,
        "sprint" | "cf[10020]" => Field::Sprint,
        "story point estimate" | "story points" | "cf[10016]" => Field::Points,
        "rank" | "cf[10019]" => Field::Rank,
        "created" | "createddate" => Field::Created,
        "updated" | "updateddate" => Field::Updated,
        "resolved" | "resolutiondate" => Field::Resolved,
        "due" | "duedate" => Field::Due,
        "summary" => Field::Summary,
        "description" => Field::Description,
        "comment" => Field::Comment,
        "text" => Field::Text,
        _ => return None,
    })
}

/// Greater for a higher priority.
pub fn weight(priority: &str) -> f64 {
    PRIORITIES.entries.iter().rev().position(|entry| entry.name == priority).unwrap_or(0) as f64
}

/// The field that a clause is about.
pub struct Subject<'a> {
    pub site: &'a Site,
    pub field: Field,
    /// As it was written.
    pub name: &'a str,
}

impl Subject<'_> {
    /// In the form that [`Field::values`] has.
    pub fn values(&self, operand: &Operand) -> Result<Vec<String>> {
        match operand {
            Operand::Text(text) => self.named(text),
            Operand::Function(name, arguments) => self.call(name, arguments),
            Operand::Empty | Operand::List(_) => Ok(Vec::new()),
        }
    }

    /// In the form that [`Field::number`] has.
    pub fn quantity(&self, operand: &Operand) -> Result<f64> {
        let name = self.name;
        let time = match operand {
            Operand::Text(text) if self.field == Field::Points => {
                let number = text.trim().parse().ok().filter(|number: &f64| number.is_finite());
                return number
                    .ok_or_else(|| bad_request(format!("The value '{text}' for the field '{name}' is not a number.")));
            }
            Operand::Text(text) => dates::read(text, self.site.now).ok_or_else(|| {
                let formats =
                    "'yyyy/MM/dd HH:mm', 'yyyy-MM-dd HH:mm', 'yyyy/MM/dd', 'yyyy-MM-dd', or a period such as '-4w 2d'";
                bad_request(format!(
                    "Date value '{text}' for field '{name}' is invalid. Valid formats include: {formats}."
                ))
            })?,
            Operand::Function(function, arguments) if self.field != Field::Points && dates::is_a_function(function) => {
                let wrong =
                    || bad_request(format!("The function '{function}' does not take '{}'.", arguments.join(", ")));
                dates::call(function, arguments, self.site.now).ok_or_else(wrong)?
            }
            Operand::Function(function, _) => return Err(self.wrong_function(function)),
            Operand::Empty | Operand::List(_) => return Err(bad_request(format!("The field '{name}' needs a value."))),
        };
        Ok(if self.field == Field::Due { time.0 - time.0.rem_euclid(dates::DAY) } else { time.0 } as f64)
    }

    fn named(&self, text: &str) -> Result<Vec<String>> {
        let (site, lower) = (self.site, text.to_lowercase());
        let entry = |catalog: &Catalog| catalog.find(text).map(|entry| entry.name.to_owned()).into_iter().collect();
        let values: Vec<String> = match self.field {
            Field::Project => {
                let by_name = site.projects()?.iter().find(|project| project.name.to_lowercase() == lower);
                site.project(text).ok().or(by_name).map(|project| project.key.clone()).into_iter().collect()
            }
            Field::Key | Field::Parent => {
                let missing =
                    || bad_request(format!("An issue with key '{text}' does not exist for field '{}'.", self.name));
                vec![Issue::find(text)?.ok_or_else(missing)?.name()]
            }
            Field::Type => entry(&TYPES),
            Field::Priority => entry(&PRIORITIES),
            Field::Resolution => entry(&RESOLUTIONS),
            Field::Status => {
                site.statuses()?.iter().filter(|it| it.is_called(text)).map(|it| it.id.to_string()).collect()
            }
            Field::StatusCategory if let Some(category) = Category::find(text) => {
                return Ok(site
                    .statuses()?
                    .iter()
                    .filter(|it| it.category == category)
                    .map(|it| it.id.to_string())
                    .collect());
            }
            Field::Assignee | Field::Reporter | Field::Creator | Field::Watcher => people(text)?,
            Field::Labels => vec![lower],
            Field::Sprint => sprints(|sprint| text.parse() == Ok(sprint.id) || sprint.name.to_lowercase() == lower)?,
            _ => Vec::new(),
        };
        match values.is_empty() {
            true => Err(bad_request(format!("The value '{text}' does not exist for the field '{}'.", self.name))),
            false => Ok(values),
        }
    }

    fn call(&self, function: &str, arguments: &[String]) -> Result<Vec<String>> {
        let types = |are_subtasks| {
            let names = TYPES.entries.iter().map(|entry| entry.name.to_owned());
            Ok(names.filter(|name| (catalog::level(name) < 0) == are_subtasks).collect())
        };
        match (self.field, function.to_lowercase().as_str(), arguments) {
            (Field::Assignee | Field::Reporter | Field::Creator | Field::Watcher, "currentuser", []) => {
                Ok(vec![self.site.user.account.clone()])
            }
            (Field::Sprint, "opensprints", []) => sprints(|sprint| sprint.state == SprintState::Active),
            (Field::Sprint, "futuresprints", []) => sprints(|sprint| sprint.state == SprintState::Future),
            (Field::Sprint, "closedsprints", []) => sprints(|sprint| sprint.state == SprintState::Closed),
            (Field::Type, "standardissuetypes", []) => types(false),
            (Field::Type, "subtaskissuetypes", []) => types(true),
            (Field::Key, "linkedissues", [issue, phrases @ ..]) => linked(&self.named(issue)?[0], phrases),
            _ => Err(self.wrong_function(function)),
        }
    }

    fn wrong_function(&self, function: &str) -> Error {
        match dates::is_a_function(function) || FUNCTIONS.iter().any(|known| known.eq_ignore_ascii_case(function)) {
            true => bad_request(format!(
                "The field '{}' does not take the function '{function}' with these arguments.",
                self.name
            )),
            false => bad_request(format!("Unable to find JQL function '{function}()'.")),
        }
    }
}

/// By account id, or else by name or email address.
fn people(text: &str) -> Result<Vec<String>> {
    if let Some(user) = User::find(text)? {
        return Ok(vec![user.account]);
    }
    let (users, lower) = (records::under("users/", Order::Rising).collect::<Result<Vec<User>>>()?, text.to_lowercase());
    let is_meant = |user: &User| user.email.iter().chain([&user.name]).any(|known| known.to_lowercase() == lower);
    Ok(users.into_iter().filter(is_meant).map(|user| user.account).collect())
}

fn sprints(is_wanted: impl Fn(&Sprint) -> bool) -> Result<Vec<String>> {
    let all = records::under("sprints/", Order::Rising).collect::<Result<Vec<Sprint>>>()?;
    Ok(all.into_iter().filter(is_wanted).map(|sprint| sprint.id.to_string()).collect())
}

/// The issues that `issue` is linked to, by any of `phrases` if there are some.
fn linked(issue: &str, phrases: &[String]) -> Result<Vec<String>> {
    let known = LINK_TYPES.entries.iter().flat_map(|entry| <[&str; 2]>::from(catalog::phrases(entry.name)));
    if let Some(phrase) = phrases.iter().find(|phrase| !known.clone().any(|known| known.eq_ignore_ascii_case(phrase))) {
        return Err(bad_request(format!("Could not find the issue link type '{phrase}' in function 'linkedIssues'.")));
    }
    let is_meant =
        |link: &&Link| phrases.is_empty() || phrases.iter().any(|it| it.eq_ignore_ascii_case(link.phrase_on(issue)));
    Ok(Link::of(issue)?.iter().filter(is_meant).map(|link| link.other_than(issue).to_owned()).collect())
}
