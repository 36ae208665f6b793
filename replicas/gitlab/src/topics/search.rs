//! Lists of issues or merge requests, and their filters.

use serde_json::Value;
use stagehost_replica_kit::records::{self, Order, pad};
use stagehost_replica_kit::{Error, Paged, Param, Response, Result, Time};

use super::{Kind, Topic};
use crate::labels::Label;
use crate::lists::{self, SORT};
use crate::scope::Scope;
use crate::users::{Group, User};
use crate::{Call, missing};

/// Past this many, a filtered list stops reading once its page is full, and so has no total. GitLab's has none either.
const MOST_TO_COUNT: usize = 10_000;

pub const FILTERS: &[Param] = &[
    Param::text("search").at_most(1_000).doc("Words that must all be in the title or description."),
    Param::comma_text("labels").doc("All of these, or None or Any."),
    Param::text("author_username"),
    Param::comma_text("assignee_username"),
    Param::text("updated_after"),
    Param::text("updated_before").unlisted(),
    Param::text("created_after").unlisted(),
    Param::text("created_before").unlisted(),
    Param::text("author_id").unlisted(),
    Param::text("assignee_id").unlisted(),
    Param::comma_text("not[labels]").unlisted(),
    Param::text("not[author_id]").unlisted(),
    Param::text("not[author_username]").unlisted(),
    Param::text("not[assignee_id]").unlisted(),
    Param::comma_text("not[assignee_username]").unlisted(),
    Param::integers("iids").unlisted(),
    Param::choice("in", &["title", "description", "title,description", "description,title"]).unlisted(),
    Param::choice("scope", &["all", "created_by_me", "assigned_to_me"]).unlisted(),
    Param::boolean("with_labels_details").unlisted(),
    Param::choice("order_by", &["created_at", "updated_at", "title"]),
    SORT,
];
/// The arguments that an index can serve.
const PLAIN: [&str; 8] = ["project", "state", "page", "per_page", "sort", "order_by", "in", "with_labels_details"];

/// Those of the call's project, or else of all projects, that pass `FILTERS` and `is_wanted`.
pub fn list<K: Kind>(call: &Call, is_wanted: impl Fn(&K) -> bool) -> Result<Response> {
    let (page, order, state) = (lists::page(call), lists::order(call), call.text("state").unwrap_or("all"));
    let scopes = scopes::<K>(call)?;
    let is_by_age = matches!(call.str("order_by"), "" | "created_at") && call.get("project").is_some();
    if is_by_age && call.0.keys().all(|name| PLAIN.contains(&name.as_str())) {
        let paged = records::page(&format!("{}/{}/{state}", K::PLURAL, scopes[0].project.id), order, page)?;
        return lists::respond(call, &paged, |item: &K| show(call, &scopes[0], item));
    }

    let (mut found, mut is_whole) = (Vec::new(), true);
    for (at, scope) in scopes.iter().enumerate() {
        let tests = tests(call, scope)?;
        for (read, item) in records::under::<K>(&format!("{}/{}/", K::PLURAL, pad(scope.project.id)), order).enumerate()
        {
            if is_by_age && read >= MOST_TO_COUNT && found.len() > page.skip + page.size {
                is_whole = false;
                break;
            }
            let item = item?;
            let topic = item.topic();
            if [topic.state.name(), "all"].contains(&state) && tests.iter().all(|test| test(topic)) && is_wanted(&item)
            {
                found.push((rank(call, topic), topic.id, at, topic.iid));
            }
        }
    }
    found.sort_unstable();
    if order == Order::Falling {
        found.reverse();
    }
    let paged = page.of(found);
    lists::respond(call, &Paged { total: paged.total.filter(|_| is_whole), ..paged }, |(_, _, at, iid)| {
        show(call, &scopes[*at], &K::find(&scopes[*at], *iid)?.ok_or_else(|| missing(K::TYPE))?)
    })
}

fn scopes<K: Kind>(call: &Call) -> Result<Vec<Scope>> {
    if call.get("project").is_some() {
        let scope = Scope::of(call)?;
        return K::may_be_read(&scope).map(|()| vec![scope]);
    }
    if call.get("group").is_some() {
        Group::of(call)?;
    }
    Ok(Scope::all(call)?.into_iter().filter(|scope| K::may_be_read(scope).is_ok()).collect())
}

fn rank(call: &Call, topic: &Topic) -> (Time, String) {
    match call.str("order_by") {
        "updated_at" => (topic.updated_at, String::new()),
        "title" => (Time(0), topic.title.to_lowercase()),
        _ => Default::default(),
    }
}

fn show<K: Kind>(call: &Call, scope: &Scope, item: &K) -> Result<Value> {
    let mut shown = item.show(scope)?;
    if call.is("with_labels_details") {
        shown["labels"] = scope.labels(&item.topic().labels)?.iter().map(Label::show).collect();
    }
    Ok(shown)
}

/// What a filter asks of a set of users or labels. Id 0 stands for one that does not exist.
pub enum Wanted {
    Empty,
    Some,
    All(Vec<u64>),
}

impl Wanted {
    /// From `ROLE_id` or `ROLE_username`.
    pub fn users(call: &Call, by_id: &str, by_name: &str) -> Result<Option<Self>> {
        let id =
            |text: &str| text.parse().map_err(|_| Error::invalid(by_id, format!("{by_id} must be an id, None or Any")));
        if call.get(by_id).is_some() && call.get(by_name).is_some() {
            return Err(Error::invalid(by_id, format!("{by_id}, {by_name} are mutually exclusive")));
        }
        let named = Self::of(call, by_name, |name| Ok(User::named(name)?.map_or(0, |user| user.id)))?;
        Ok(Self::of(call, by_id, id)?.or(named))
    }

    fn of(call: &Call, field: &str, id: impl Fn(&str) -> Result<u64>) -> Result<Option<Self>> {
        Ok(match call.texts(field).unwrap_or_default()[..] {
            [] => None,
            [one] if one.eq_ignore_ascii_case("none") => Some(Self::Empty),
            [one] if one.eq_ignore_ascii_case("any") => Some(Self::Some),
            ref names => Some(Self::All(names.iter().map(|name| id(name)).collect::<Result<_>>()?)),
        })
    }

    pub fn is_met_by(&self, ids: &[u64]) -> bool {
        match self {
            Self::Empty => ids.is_empty(),
            Self::Some => !ids.is_empty(),
            Self::All(wanted) => wanted.iter().all(|id| ids.contains(id)),
        }
    }

    fn is_touched_by(&self, ids: &[u64]) -> bool {
        if let Self::All(wanted) = self { wanted.iter().any(|id| ids.contains(id)) } else { self.is_met_by(ids) }
    }
}

type Test<'a> = Box<dyn Fn(&Topic) -> bool + 'a>;

fn tests<'a>(call: &'a Call, scope: &'a Scope) -> Result<Vec<Test<'a>>> {
    let mut tests: Vec<Test> = Vec::new();
    let mut by_ids = |wanted: Option<Wanted>, unwanted: Option<Wanted>, ids: fn(&Scope, &Topic) -> Vec<u64>| {
        tests.extend(wanted.map(|it| Box::new(move |topic: &Topic| it.is_met_by(&ids(scope, topic))) as Test));
        tests.extend(unwanted.map(|it| Box::new(move |topic: &Topic| !it.is_touched_by(&ids(scope, topic))) as Test));
    };
    let labels =
        |field| Wanted::of(call, field, |name| Ok(Label::named(scope.project.id, name)?.map_or(0, |it| it.id)));
    by_ids(labels("labels")?, labels("not[labels]")?, |scope, topic| {
        scope.labels(&topic.labels).map_or(topic.labels.clone(), |labels| labels.iter().map(|it| it.id).collect())
    });
    let users = |role: &str| Wanted::users(call, &format!("{role}_id"), &format!("{role}_username"));
    let not_users = |role: &str| Wanted::users(call, &format!("not[{role}_id]"), &format!("not[{role}_username]"));
    by_ids(users("author")?, not_users("author")?, |_, topic| vec![topic.author]);
    by_ids(users("assignee")?, not_users("assignee")?, |_, topic| topic.assignees.clone());

    let is_everywhere = call.get("project").or(call.get("group")).is_none();
    match call.text("scope").unwrap_or(if is_everywhere { "created_by_me" } else { "all" }) {
        "created_by_me" => tests.push(Box::new(|topic| topic.author == call.user.id)),
        "assigned_to_me" => tests.push(Box::new(|topic| topic.assignees.contains(&call.user.id))),
        _ => {}
    }
    if let Some(iids) = call.get("iids").and_then(Value::as_array).filter(|iids| !iids.is_empty()) {
        tests.push(Box::new(|topic| iids.contains(&topic.iid.into())));
    }
    let between = |after, before| -> Result<_> {
        Ok(call.time(after)?.unwrap_or(Time(i64::MIN))..=call.time(before)?.unwrap_or(Time(i64::MAX)))
    };
    let (created, updated) = (between("created_after", "created_before")?, between("updated_after", "updated_before")?);
    tests.push(Box::new(move |topic| created.contains(&topic.created_at) && updated.contains(&topic.updated_at)));

    let (terms, place) = (terms(call.str("search")), call.text("in").unwrap_or("title,description"));
    if !terms.is_empty() {
        tests.push(Box::new(move |topic| {
            let texts = [("title", Some(&topic.title)), ("description", topic.description.as_ref())];
            let searched = texts.into_iter().filter_map(|(name, text)| text.filter(|_| place.contains(name)));
            let texts: Vec<_> = searched.map(|text| text.to_lowercase()).collect();
            terms.iter().all(|term| texts.iter().any(|text| text.contains(term)))
        }));
    }
    Ok(tests)
}

/// The words, and the phrases between double quotes.
fn terms(search: &str) -> Vec<String> {
    let parts = search.split('"').enumerate();
    let terms = parts.flat_map(|(at, part)| if at % 2 == 1 { vec![part] } else { part.split_whitespace().collect() });
    terms.map(str::to_lowercase).collect()
}
