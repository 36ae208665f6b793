//! From an HTTP request to a route and its arguments.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::params::{self, Place};
use crate::{Error, Result, Route, Vendor, paths};

const MAX_SEGMENTS: usize = 100;

/// As the host hands it over.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Request {
    method: String,
    /// From the service's base, and still encoded.
    path: String,
    query: String,
    content_type: String,
    /// `None` if it was not text, or was too large to hand over.
    body: Option<String>,
    body_bytes: usize,
}

impl Request {
    pub(crate) fn resolve<V: Vendor>(&self) -> Result<(&'static Route<V>, Map<String, Value>)> {
        let path = V::PREFIXES.iter().find_map(|prefix| self.path.strip_prefix(prefix)).unwrap_or(&self.path);
        let unaliased = V::ALIASES.iter().find_map(|(alias, own)| Some(format!("{own}{}", path.strip_prefix(alias)?)));
        let path = unaliased.as_deref().unwrap_or(path);
        let segments: Vec<&str> = path.split('/').filter(|segment| !segment.is_empty()).collect();
        let method = if self.method == "HEAD" { "GET" } else { &self.method };
        let routes = Route::<V>::all().filter(|route| route.method == method && segments.len() <= MAX_SEGMENTS);
        let found = routes.into_iter().find_map(|route| Some((route, paths::read(route.path, &segments)?)));
        let unknown = || Error::not_found(format!("Not Found: this replica has no route {method} {}", self.path));
        let (route, in_path) = found.ok_or_else(unknown)?;

        let mut given = Map::new();
        let own_name = |wire: String| {
            params::each(route.params).find(|param| param.wire_name == wire).map_or(wire, |param| param.name.to_owned())
        };
        given.extend(
            pairs(&self.query).into_iter().chain(self.fields(route)?).map(|(name, value)| (own_name(name), value)),
        );
        if let Some(rest) = params::each(route.params).find(|param| param.place == Place::RestOfForm) {
            let is_named = |name: &str| params::each(route.params).any(|it| it.name == name && it.name != rest.name);
            let (named, others): (Map<_, _>, Map<_, _>) = given.into_iter().partition(|(name, _)| is_named(name));
            given = named;
            given.insert(rest.name.into(), others.into());
        }
        given.extend(in_path.iter().map(|(name, value)| ((*name).to_owned(), value.as_str().into())));
        let arguments = params::fit(route.params, given).map_err(|error| {
            // `/issues/abc` is no issue, rather than a wrong argument.
            if in_path.iter().any(|(name, _)| error.field.as_deref() == Some(name)) { unknown() } else { error }
        })?;
        Ok((route, arguments))
    }

    fn fields<V: Vendor>(&self, route: &Route<V>) -> Result<Map<String, Value>> {
        if self.body_bytes > V::MAX_BODY_BYTES {
            return Err(Error::new(413, format!("The request body is larger than {} bytes.", V::MAX_BODY_BYTES)));
        }
        let body = self.body.as_deref().ok_or_else(|| Error::new(400, "The request body is not UTF-8 text."))?;
        if self.content_type.starts_with("multipart/form-data") {
            return parts(body).ok_or_else(|| Error::new(400, "The multipart form cannot be read."));
        }
        let body = body.trim_start_matches('\u{feff}').trim();
        // curl calls whatever it sends a form, unless it is told otherwise.
        if body.is_empty() || (self.content_type.contains("x-www-form-urlencoded") && !body.starts_with(['{', '['])) {
            return Ok(pairs(body));
        }
        let whole = params::each(route.params).find(|param| param.place == Place::WholeBody);
        match (serde_json::from_str(body), whole) {
            (Ok(Value::Object(fields)), _) => Ok(fields),
            (Ok(Value::Null), _) => Ok(Map::new()),
            (Ok(bare), Some(param)) => Ok(Map::from_iter([(param.wire_name.to_owned(), bare)])),
            (Ok(_), None) => Err(Error::new(400, "Body should be a JSON object")),
            (Err(error), _) => Err(Error::new(400, format!("Problems parsing JSON: {error}"))),
        }
    }
}

fn pairs(query: &str) -> Map<String, Value> {
    gather(form_urlencoded::parse(query.as_bytes()))
}

/// The fields of a multipart form, whose first line is its boundary.
fn parts(body: &str) -> Option<Map<String, Value>> {
    let (boundary, rest) = body.split_once("\r\n")?;
    let (all, between) = (rest.rsplit_once(&format!("\r\n{boundary}--"))?.0, format!("\r\n{boundary}\r\n"));
    let fields = all.split(&between).map(|part| {
        let (head, value) = part.split_once("\r\n\r\n")?;
        Some((head.split_once("; name=\"")?.1.split_once('"')?.0, value))
    });
    fields.collect::<Option<Vec<_>>>().map(gather)
}

/// A name that is repeated, or ends in `[]`, is that of an array.
fn gather<T: AsRef<str>>(fields: impl IntoIterator<Item = (T, T)>) -> Map<String, Value> {
    let mut values = Map::new();
    for (name, value) in fields {
        let (name, value) = (name.as_ref(), value.as_ref());
        let (bare, value) = (name.trim_end_matches("[]"), Value::from(value));
        match values.get_mut(bare) {
            Some(Value::Array(items)) => items.push(value),
            Some(first) if *first == value => {}
            Some(first) => *first = vec![first.take(), value].into(),
            None => drop(values.insert(bare.to_owned(), if bare == name { value } else { vec![value].into() })),
        }
    }
    values
}
