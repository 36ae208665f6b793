//! Searching issues and pull requests across repositories.

use serde_json::json;
use stagehost_replica_kit::{Error, Page, Param, Response, Result};

use super::lists::{self, Found, Test};
use super::{Issue, comments, qualifiers};
use crate::repositories::Repo;
use crate::scope::Scope;
use crate::shapes::{counted, join};
use crate::{Call, Route};

const MOST_RESULTS: usize = 1_000;
const SORTS: &[&str] = &["created", "updated", "comments"];
const QUERY: &[Param] = &[
    Param::text("q")
        .required()
        .at_most(1_000)
        .doc("Words and qualifiers, as in: cart repo:acme/product is:open label:bug"),
    Param::choice("sort", SORTS),
    Param::choice("order", &["desc", "asc"]),
    // Either way, terms are joined by AND.
    Param::boolean("advanced_search").unlisted(),
];

pub const ROUTES: &[Route] = &[Route::get("search_issues", "/search/issues", &[QUERY, Page::PARAMS], search)
    .tool("Searches issues and pull requests, newest first.")];

/// A word, a quoted phrase or `qualifier:value`.
struct Term {
    is_negated: bool,
    qualifier: Option<String>,
    value: String,
}

pub fn bad_query(message: impl std::fmt::Display) -> Error {
    Error::invalid("q", message)
}

fn terms(query: &str) -> Result<Vec<Term>> {
    if query.matches('"').count() % 2 == 1 {
        return Err(bad_query("a quote in the search is never closed"));
    }
    let (mut terms, mut is_quoted, mut follows_not) = (Vec::new(), false, false);
    let words = query.split(|letter: char| {
        is_quoted ^= letter == '"';
        letter.is_whitespace() && !is_quoted
    });
    for word in words.filter(|word| !matches!(*word, "" | "AND")) {
        if word == "OR" || word.trim_start_matches('-').starts_with('(') {
            return Err(bad_query("OR and parentheses are not supported. Search once for each, or use label:a,b."));
        }
        if word == "NOT" {
            follows_not = true;
            continue;
        }
        let (has_minus, word) = word.strip_prefix('-').map_or((false, word), |rest| (true, rest));
        let is_a_name = |name: &str| !name.is_empty() && name.chars().all(|it| it.is_ascii_alphabetic() || it == '-');
        let (qualifier, value) = match word.split_once(':') {
            Some((name, value)) if is_a_name(name) && !value.is_empty() => (Some(name.to_lowercase()), value),
            _ => (None, word),
        };
        let is_negated = has_minus != std::mem::take(&mut follows_not);
        terms.push(Term { is_negated, qualifier, value: value.replace('"', "") });
    }
    if terms.is_empty() { Err(bad_query("q can't be blank").with_code("missing")) } else { Ok(terms) }
}

/// The repositories that `repo:`, `org:` and `user:` leave. Several of those add up.
fn repositories(terms: &[Term]) -> Result<Vec<Repo>> {
    let covers = |term: &Term, repo: &Repo| match term.qualifier.as_deref() {
        Some("repo") => repo.full_name().eq_ignore_ascii_case(&term.value),
        _ => repo.owner.is(&term.value),
    };
    let mut repos = Repo::all()?;
    if let Some(term) = terms.iter().find(|term| !repos.iter().any(|repo| covers(term, repo))) {
        return Err(bad_query(format!(
            "{} cannot be searched, because there is no such repository or owner",
            term.value
        )));
    }
    let (unwanted, wanted): (Vec<_>, Vec<_>) = terms.iter().partition(|term| term.is_negated);
    repos.retain(|repo| wanted.is_empty() || wanted.iter().any(|term| covers(term, repo)));
    repos.retain(|repo| !unwanted.iter().any(|term| covers(term, repo)));
    Ok(repos)
}

fn has_words(issue: &Issue, words: &str, places: &[String]) -> Result<bool> {
    let looks_in = |place: &str| places.is_empty() || places.iter().any(|it| it == place);
    let has = |text: &str| text.to_lowercase().contains(words);
    Ok((looks_in("title") && has(&issue.title))
        || (looks_in("body") && issue.body.as_deref().is_some_and(has))
        || (looks_in("comments") && comments::of(issue)?.iter().any(|comment| has(&comment.body))))
}

fn test_of<'a>(here: &'a Scope, term: &'a Term, places: &'a [String]) -> Result<Test<'a>> {
    let words = term.value.to_lowercase();
    let test: Test = match &term.qualifier {
        Some(qualifier) => qualifiers::test_of(here, qualifier, &term.value)?,
        None => Box::new(move |issue| has_words(issue, &words, places)),
    };
    Ok(Box::new(move |issue| Ok(test(issue)? != term.is_negated)))
}

fn search(call: &Call) -> Result<Response> {
    let page = Page::numbered(call, 30);
    if page.skip >= MOST_RESULTS {
        return Err(Error::new(422, "Only the first 1000 search results are available"));
    }
    let (mut sort, mut order) = (call.str("sort").to_owned(), call.str("order").to_owned());
    let (mut owners, mut places, mut conditions) = (Vec::new(), Vec::new(), Vec::new());
    for term in terms(call.str("q"))? {
        let value = term.value.to_lowercase();
        match term.qualifier.as_deref() {
            Some("repo" | "org" | "user") => owners.push(term),
            Some(name @ ("in" | "sort")) if term.is_negated => {
                return Err(bad_query(format!("-{name}: is not supported")));
            }
            Some("in") => places.extend(value.split(',').map(str::to_owned)),
            Some("sort") => {
                (sort, order) =
                    value.split_once('-').map_or((value.clone(), "desc".into()), |(by, way)| (by.into(), way.into()))
            }
            _ => conditions.push(term),
        }
    }
    if let Some(place) = places.iter().find(|place| !matches!(place.as_str(), "title" | "body" | "comments")) {
        return Err(bad_query(format!("in:{place} is not supported. Use title, body or comments.")));
    }
    if !(sort.is_empty() || SORTS.contains(&sort.as_str())) || !matches!(order.as_str(), "" | "asc" | "desc") {
        return Err(bad_query(format!("sort:{sort}-{order} is not supported. Sort by {}.", SORTS.join(", "))));
    }
    // Words are looked for last, since that may read comments.
    conditions.sort_by_key(|term| term.qualifier.is_none());

    let scopes: Vec<Scope> = repositories(&owners)?.into_iter().map(|repo| Scope::of(call, repo)).collect();
    let mut found: Vec<(Found, usize)> = Vec::new();
    for (position, here) in scopes.iter().enumerate() {
        let tests = conditions.iter().map(|term| test_of(here, term, &places)).collect::<Result<Vec<_>>>()?;
        found.extend(lists::find(here, ("issues", "all"), &tests, &sort)?.into_iter().map(|it| (it, position)));
    }
    found.sort_unstable_by(|one, other| if order == "asc" { one.cmp(other) } else { other.cmp(one) });
    let total = found.len();
    found.truncate(MOST_RESULTS);
    let found = page.of(found);
    let items = found.respond(call, |(it, position)| {
        let issue = it.load()?;
        // Here alone, GitHub's description of its API has no null for a body.
        Ok(join(issue.show(&scopes[*position])?, json!({ "score": 1.0, "body": issue.body.unwrap_or_default() })))
    })?;
    let rest = json!({ "incomplete_results": false, "search_type": "lexical" });
    let response = counted(items, "items", Some(total)).map(|body| join(body, rest));
    Ok(match total > MOST_RESULTS && !found.has_more {
        true => response.more("Only the first 1000 results are available. Narrow the search."),
        false => response,
    })
}
