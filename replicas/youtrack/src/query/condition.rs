//! A query's names looked up, and what it asks of an issue.

use std::collections::BTreeMap;

use stagehost_replica_kit::{Result, Time};

use super::invalid;
use super::parse::{Item, Node, Value};
use crate::catalog::{Field, Link, NOBODY};
use crate::issue::Issue;
use crate::model::{Comment, Project, Sprint, Tag, User, VcsChange, WorkItem};
use crate::same;

const DAY: i64 = 86_400_000;
const ATTRIBUTES: &str = "project, issue id, State, Priority, Type, Assignee, reporter, commenter, tag, sprint, summary, \
                          description, comments, created, updated, resolved date, has, sort by and the links' names";

pub enum Condition {
    Any(Vec<Condition>),
    All(Vec<Condition>),
    Not(Box<Condition>),
    /// In the summary, the description and the comments, as far as each is wanted.
    Words([bool; 3], String),
    Test(Box<Test>),
}

type Test = dyn Fn(&Issue) -> Result<bool>;

/// Looks names up for one caller, and collects what the query is sorted by.
pub struct Reader<'a> {
    pub caller: &'a User,
    pub order: Vec<(String, Option<bool>)>,
}

impl Reader<'_> {
    pub fn read(&mut self, node: Node) -> Result<Condition> {
        Ok(match node {
            Node::Any(nodes) => Condition::Any(nodes.into_iter().map(|it| self.read(it)).collect::<Result<_>>()?),
            Node::All(nodes) => Condition::All(nodes.into_iter().map(|it| self.read(it)).collect::<Result<_>>()?),
            Node::Term(items) if items.is_empty() => {
                let why =
                    "Brackets, and each side of \"and\" and \"or\", need a condition. To find such a word, quote it.";
                return Err(invalid(why.into()));
            }
            Node::Term(items) => self.term(items)?,
        })
    }

    /// Values of one attribute are alternatives, wherever they stand in the term. All else has to hold.
    fn term(&mut self, items: Vec<Item>) -> Result<Condition> {
        let (mut all, mut alternatives) = (Vec::new(), BTreeMap::<&str, Vec<Condition>>::new());
        for item in items {
            let values = match item {
                Item::Group(node) => (all.push(self.read(node)?), Vec::new()).1,
                Item::Sort(keys) => (self.order.extend(keys), Vec::new()).1,
                Item::Text { words, is_phrase, is_excluded } => {
                    all.push(text(&words, is_phrase)?.unless(is_excluded));
                    continue;
                }
                Item::Single(value) => vec![(self.single(&value)?, value.is_excluded)],
                Item::Filter(name, values) => {
                    values.iter().map(|it| Ok((self.filter(&name, it)?, it.is_excluded))).collect::<Result<_>>()?
                }
            };
            for ((attribute, condition), is_excluded) in values {
                match is_excluded || attribute == "has" {
                    true => all.push(condition.unless(is_excluded)),
                    false => alternatives.entry(attribute).or_default().push(condition),
                }
            }
        }
        Ok(Condition::All(alternatives.into_values().map(Condition::Any).chain(all).collect()))
    }

    /// A value without its attribute is taken for the first that has it.
    fn single(&self, value: &Value) -> Result<(&'static str, Condition)> {
        if let Some(user) = User::meant(&value.text, self.caller)? {
            return Ok(("user", test(move |it| it.reporter == user.id || it.assignee.as_ref() == Some(&user.id))));
        }
        let attributes = ["state", "priority", "type", "assignee", "tag", "project", "issue id", "sprint"];
        let found = attributes.into_iter().find_map(|attribute| self.filter(attribute, value).ok());
        found.ok_or_else(|| invalid(format!("No attribute has the value {}. To find the text, quote it.", value.text)))
    }

    /// The attribute's own name, and the condition.
    fn filter(&self, attribute: &str, value: &Value) -> Result<(&'static str, Condition)> {
        let text = value.text.as_str();
        let unknown = || invalid(format!("The value \"{text}\" isn't used for the {attribute} field."));
        let user = || Ok::<_, stagehost_replica_kit::Error>(User::meant(text, self.caller)?.ok_or_else(unknown)?.id);
        let other = || Ok::<_, stagehost_replica_kit::Error>(Issue::find(text)?.ok_or_else(unknown)?.key);
        let during = |time: fn(&Issue) -> Option<Time>| {
            let (from, until) = (period(text)?.0, period(value.to.as_deref().unwrap_or(text))?.1);
            Some(test(move |it| time(it).is_some_and(|time| (from..until).contains(&time.0))))
        };
        let no_date = || {
            invalid(format!("{attribute} takes 2026-01-31, 2026-01, Today, Yesterday or *, or two with .. between."))
        };
        if value.to.is_some() && !["created", "updated", "resolved date"].contains(&attribute) {
            return Err(invalid(format!("A range is not supported for {attribute}.")));
        }
        Ok(match attribute {
            "state" if same("resolved", text) => ("State", test(|it| it.resolved.is_some())),
            "state" if same("unresolved", text) => ("State", test(|it| it.resolved.is_none())),
            "state" | "priority" | "type" => {
                let field = Field::find(attribute)?;
                let value = field.value(text).map_err(|error| invalid(error.message))?;
                (field.name(), test(move |it| it.value(field) == Some(value)))
            }
            "assignee" | "for" | "assigned to" => {
                let user = (!same(NOBODY, text)).then(user).transpose()?;
                ("Assignee", test(move |it| it.assignee == user))
            }
            "reporter" | "by" | "created by" | "reported by" => {
                ("reporter", user().map(|id| test(move |it| it.reporter == id))?)
            }
            "commenter" => {
                let id = user()?;
                let has_commented = move |it: &Issue| Ok(comments(it)?.iter().any(|comment| comment.of.author == id));
                ("commenter", Condition::Test(Box::new(has_commented)))
            }
            "project" | "in" => (
                "project",
                Project::meant(text)?.ok_or_else(unknown).map(|project| test(move |it| it.project == project.id))?,
            ),
            "tag" | "tagged as" => {
                ("tag", Tag::find(text)?.ok_or_else(unknown).map(|tag| test(move |it| it.tags.contains(&tag.id)))?)
            }
            "sprint" => (
                "sprint",
                Sprint::meant(None, text)?
                    .ok_or_else(unknown)
                    .map(|sprint| test(move |it| it.sprints.contains(&sprint.id)))?,
            ),
            "issue id" => ("issue id", other().map(|key| test(move |it| it.key == key))?),
            "summary" => ("summary", Condition::Words([true, false, false], stems(text))),
            "description" => ("description", Condition::Words([false, true, false], stems(text))),
            "comments" => ("comments", Condition::Words([false, false, true], stems(text))),
            "created" => ("created", during(|it| Some(it.created)).ok_or_else(no_date)?),
            "updated" => ("updated", during(|it| Some(it.updated)).ok_or_else(no_date)?),
            "resolved date" => ("resolved date", during(|it| it.resolved).ok_or_else(no_date)?),
            "has" => ("has", has(&text.to_lowercase()).ok_or_else(unknown)?),
            _ => {
                let unsupported =
                    || invalid(format!("The attribute \"{attribute}\" is not supported. There are {ATTRIBUTES}."));
                let (link, key) = (Link::find(attribute).ok_or_else(unsupported)?, other()?);
                (link.phrase(), test(move |it| it.linked(link).any(|its| its == key)))
            }
        })
    }
}

impl Condition {
    pub fn holds(&self, issue: &Issue) -> Result<bool> {
        let first = |parts: &[Self], wanted: bool| {
            parts.iter().map(|part| part.holds(issue)).find(|holds| *holds != Ok(!wanted)).unwrap_or(Ok(!wanted))
        };
        match self {
            Self::Any(parts) => first(parts, true),
            Self::All(parts) => first(parts, false),
            Self::Not(inner) => inner.holds(issue).map(|holds| !holds),
            Self::Test(test) => test(issue),
            Self::Words([in_summary, in_description, in_comments], wanted) => {
                let own =
                    [in_summary.then_some(&issue.summary), issue.description.as_ref().filter(|_| *in_description)];
                let mut texts: Vec<_> = own.into_iter().flatten().map(|text| stems(text)).collect();
                let is_in = |texts: &[String]| texts.iter().any(|text| text.contains(wanted.as_str()));
                if *in_comments && !is_in(&texts) {
                    texts.extend(comments(issue)?.iter().map(|comment| stems(&comment.of.text)));
                }
                Ok(is_in(&texts))
            }
        }
    }

    fn unless(self, is_excluded: bool) -> Self {
        if is_excluded { Self::Not(Box::new(self)) } else { self }
    }
}

fn test(holds: impl Fn(&Issue) -> bool + 'static) -> Condition {
    Condition::Test(Box::new(move |issue| Ok(holds(issue))))
}

fn text(words: &str, is_phrase: bool) -> Result<Condition> {
    let found = Condition::Words([true; 3], stems(words));
    let named = if is_phrase || !words.contains('-') { None } else { Issue::find(words)? };
    Ok(match named {
        Some(named) => Condition::Any(vec![test(move |it| it.id == named.id), found]),
        None => found,
    })
}

/// Each word in lower case after a space, so that a search matches at the start of a word.
fn stems(text: &str) -> String {
    let words = text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    words.flat_map(|word| [" ".to_owned(), word.to_lowercase()]).collect()
}

fn comments(issue: &Issue) -> Result<Vec<Comment>> {
    Comment::all(&issue.id).collect()
}

fn has(attribute: &str) -> Option<Condition> {
    let counted = |count: fn(&str) -> Result<usize>| Condition::Test(Box::new(move |it| Ok(count(&it.id)? > 0)));
    Some(match attribute {
        "assignee" => test(|it| it.assignee.is_some()),
        "description" => test(|it| it.description.is_some()),
        "tag" | "tags" => test(|it| !it.tags.is_empty()),
        "links" => test(|it| !it.links.is_empty()),
        "comments" => counted(Comment::count),
        "work" => counted(WorkItem::count),
        "vcs changes" => counted(VcsChange::count),
        _ => Link::find(attribute).map(|link| test(move |it| it.linked(link).next().is_some()))?,
    })
}

/// When it begins and when it is over, in UTC.
fn period(text: &str) -> Option<(i64, i64)> {
    let today = Time::now().0.div_euclid(DAY) * DAY;
    let day = match text.to_lowercase().as_str() {
        "*" => return Some((i64::MIN, i64::MAX)),
        "today" => today,
        "yesterday" => today - DAY,
        month if month.len() == "2026-01".len() => {
            let first = Time::parse(&format!("{month}-01"))?.0;
            let next = Time(first + 32 * DAY).to_the_second();
            return Some((first, Time::parse(&format!("{}-01", next.get(..month.len())?))?.0));
        }
        day if day.len() == "2026-01-31".len() => Time::parse(day)?.0,
        _ => return None,
    };
    Some((day, day + DAY))
}
