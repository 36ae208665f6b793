//! MCPSystem's tables. Its commits are in Git already, so their tables are not read.

mod changes;

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value};
use stagehost_replica_kit::records::{self, Record, Tables};
use stagehost_replica_kit::{Error, Result, Time};

use crate::code::rules::Rules;
use crate::issues::comments::Comment;
use crate::issues::labels::Label;
use crate::issues::{self, Issue};
use crate::people::{Organization, Person, User};
use crate::repositories::Repo;
use crate::scope::Scope;
use crate::shapes::Links;

struct Row {
    table: &'static str,
    cells: Map<String, Value>,
}

impl Row {
    fn get<'a, T: Deserialize<'a>>(&'a self, column: &str) -> Result<T> {
        T::deserialize(self.cells.get(column).unwrap_or(&Value::Null)).map_err(|error| self.fault(column, error))
    }

    fn is(&self, column: &str) -> bool {
        self.cells.get(column).is_some_and(records::is_set)
    }

    /// What a column that holds an id refers to.
    fn to<'a, T>(&self, column: &str, known: &'a mut BTreeMap<u64, T>) -> Result<&'a mut T> {
        let id = self.get(column)?;
        known.get_mut(&id).ok_or_else(|| self.fault(column, format!("no row has the id {id}")))
    }

    fn fault(&self, column: &str, why: impl std::fmt::Display) -> Error {
        Error::invalid(self.table, format!("github_{}.{column}: {why}", self.table))
    }

    /// Stores a record with this row's id, which the counter then never gives out.
    fn keep(&self, counter: &str, record: &impl Record) -> Result<()> {
        records::raise(counter, self.get("id")?).and_then(|()| records::save(record))
    }
}

struct Import<'a> {
    tables: &'a Tables,
    people: BTreeMap<u64, Person>,
    repos: BTreeMap<u64, Scope>,
    issues: BTreeMap<u64, Issue>,
}

pub fn tables(tables: &Tables) -> Result<()> {
    let mut import = Import { tables, people: BTreeMap::new(), repos: BTreeMap::new(), issues: BTreeMap::new() };
    let owner = import.people()?;
    import.repositories(&owner)?;
    import.issues()?;
    import.pull_requests()?;
    import.issues.values().try_for_each(records::save)?;
    import.reviews()?;
    import.runs_and_releases()
}

impl Import<'_> {
    fn rows(&self, table: &'static str) -> Result<Vec<Row>> {
        Ok(self.tables.rows(&format!("github_{table}"))?.into_iter().map(|cells| Row { table, cells }).collect())
    }

    fn person(&mut self, row: &Row, column: &str) -> Result<Person> {
        row.to(column, &mut self.people).cloned()
    }

    fn people(&mut self) -> Result<Person> {
        let admins =
            self.rows("organization_members")?.into_iter().filter(|row| row.get::<&str>("role") == Ok("admin"));
        let admins: Vec<u64> = admins.map(|row| row.get("user_id")).collect::<Result<_>>()?;
        for row in self.rows("users")? {
            let person = Person {
                id: row.get("id")?,
                login: row.get("login")?,
                kind: row.get("user_type")?,
                site_admin: row.is("site_admin"),
            };
            let (name, email, created_at) = (row.get("name")?, row.get("email")?, row.get("created_at")?);
            let is_admin = admins.contains(&person.id);
            records::save(&User { person: person.clone(), name, email, is_admin, created_at, is_the_owner: false })?;
            self.people.insert(person.id, person);
        }
        let first_admin = self.people.values().find(|person| admins.contains(&person.id)).map(|it| it.login.clone());
        let (Some(first_admin), [row]) = (first_admin, &self.rows("organizations")?[..]) else {
            return Err(Error::invalid("github_organizations", "the export must have one organization, with an admin"));
        };
        let person =
            Person { id: row.get("id")?, login: row.get("login")?, kind: "Organization".into(), site_admin: false };
        let (name, created_at) = (row.get("name")?, row.get("created_at")?);
        records::save(&Organization { person: person.clone(), name, first_admin, created_at }).map(|()| person)
    }

    fn repositories(&mut self, owner: &Person) -> Result<()> {
        for row in self.rows("repositories")? {
            let repo = Repo {
                description: row.get("description")?,
                private: row.is("private"),
                archived: row.is("archived"),
                default_branch: row.get("default_branch")?,
                updated_at: row.get("updated_at")?,
                pushed_at: row.get("updated_at")?,
                ..Repo::new(row.get("id")?, owner, row.get("name")?, row.get("created_at")?)?
            };
            row.keep("repositories", &repo)?;
            records::raise(&issues::numbers_of(repo.id), row.get::<u64>("next_issue_number")?.saturating_sub(1))?;
            self.repos.insert(repo.id, Scope::new(User::of_the_owner()?, repo.updated_at, repo, Links::default()));
        }
        for (table, folder, target) in [("branches", "heads", "head_sha"), ("tags", "tags", "target_sha")] {
            for row in self.rows(table)? {
                let (here, name): (_, &str) = (row.to("repository_id", &mut self.repos)?, row.get("name")?);
                let full_name = format!("refs/{folder}/{name}");
                if here.git.find_ref(&full_name)?.is_none() {
                    here.git.set_ref(&full_name, Some(row.get(target)?))?;
                }
                row.is("protected").then(|| Rules::default().impose(here, name)).transpose()?;
            }
        }
        self.rows("labels")?.iter().try_for_each(|row| {
            let (repo, id, is_default) = (row.get("repository_id")?, row.get("id")?, row.is("is_default"));
            let (name, color, description) = (row.get("name")?, row.get("color")?, row.get("description")?);
            row.keep("labels", &Label { repo, id, name, color, description, is_default })
        })
    }

    fn issues(&mut self) -> Result<()> {
        for row in self.rows("issues")? {
            let (updated_at, closed_at): (Time, Option<Time>) = (row.get("updated_at")?, row.get("closed_at")?);
            let issue = Issue {
                repo: row.to("repository_id", &mut self.repos)?.repo.id,
                number: row.get("number")?,
                id: row.get("id")?,
                title: row.get("title")?,
                body: row.get("body")?,
                user: self.person(&row, "author_id")?,
                labels: Vec::new(),
                milestone: None,
                assignees: Vec::new(),
                comments: 0,
                locked: row.is("locked"),
                lock_reason: None,
                state_reason: row.get("state_reason")?,
                created_at: row.get("created_at")?,
                updated_at,
                closed_at: (row.get::<&str>("state")? == "closed").then(|| closed_at.unwrap_or(updated_at)),
                closed_by: None,
                pull: None,
            };
            records::raise("issues", issue.id)?;
            records::raise(&issues::numbers_of(issue.repo), issue.number)?;
            self.issues.insert(issue.id, issue);
        }
        for row in self.rows("issue_labels")? {
            row.to("issue_id", &mut self.issues)?.labels.push(row.get("label_id")?);
        }
        for row in self.rows("issue_assignees")? {
            let person = self.person(&row, "user_id")?;
            row.to("issue_id", &mut self.issues)?.assignees.push(person);
        }
        self.rows("issue_comments")?.iter().try_for_each(|row| {
            let (user, issue) = (self.person(row, "author_id")?, row.to("issue_id", &mut self.issues)?);
            issue.comments += 1;
            let (id, body, created_at, updated_at) =
                (row.get("id")?, row.get("body")?, row.get("created_at")?, row.get("updated_at")?);
            row.keep(
                "comments",
                &Comment { repo: issue.repo, id, issue: issue.number, user, body, created_at, updated_at },
            )
        })
    }
}
