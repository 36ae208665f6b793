use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Map, Value, json};

#[derive(Debug, Clone)]
#[must_use]
pub struct Response {
    pub status: u16,
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Body,
    /// Tells a tool's caller that the result is not all that there is, and how to get the rest.
    pub more: Option<String>,
}

#[derive(Debug, Clone)]
pub enum Body {
    Empty,
    Json(Value),
    /// A tool gives these as text.
    Bytes(Vec<u8>),
}

impl Response {
    pub fn json(status: u16, body: impl Into<Value>) -> Self {
        Self { body: Body::Json(body.into()), ..Self::empty(status) }
    }

    pub fn ok(body: impl Into<Value>) -> Self {
        Self::json(200, body)
    }

    pub fn created(body: impl Into<Value>) -> Self {
        Self::json(201, body)
    }

    pub fn empty(status: u16) -> Self {
        Self { status, headers: Vec::new(), body: Body::Empty, more: None }
    }

    pub fn bytes(content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { body: Body::Bytes(body.into()), ..Self::empty(200) }.header("content-type", content_type)
    }

    pub fn header(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.push((name.to_owned(), value.to_string()));
        self
    }

    pub fn more(self, how_to_get_the_rest: impl Into<String>) -> Self {
        Self { more: Some(how_to_get_the_rest.into()), ..self }
    }

    /// The same response with another body, for a tool that reshapes it.
    pub fn map(mut self, change: impl FnOnce(Value) -> Value) -> Self {
        let body = std::mem::replace(&mut self.body, Body::Empty);
        Self { body: Body::Json(change(body.into_value())), ..self }
    }

    pub fn into_value(self) -> Value {
        self.body.into_value()
    }

    /// As a tool's caller gets it.
    pub(crate) fn into_result(self) -> Value {
        let links = self.headers.iter().filter(|(name, _)| name == "link").flat_map(|(_, links)| links.split('<'));
        let next = links.filter(|link| link.contains("rel=\"next\"")).find_map(|link| {
            let query = link.split_once('>')?.0.split_once('?')?.1;
            form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == "page").map(|(_, page)| page)
        });
        let more = self.more.or(next.map(|page| format!("There are more. Call again with page {page}.")));
        let mut result = Map::from_iter([("result".to_owned(), self.body.into_value())]);
        result.extend(more.map(|more| ("more".to_owned(), more.into())));
        result.into()
    }

    /// As the host gets it, to send to an HTTP client.
    pub(crate) fn into_http(self) -> Value {
        let mut http = json!({ "status": self.status, "headers": self.headers });
        match self.body {
            Body::Empty => {}
            Body::Json(body) => http["json"] = body,
            Body::Bytes(bytes) => match String::from_utf8(bytes) {
                Ok(text) => http["text"] = text.into(),
                Err(other) => http["base64"] = BASE64.encode(other.as_bytes()).into(),
            },
        }
        http
    }
}

impl Body {
    fn into_value(self) -> Value {
        match self {
            Self::Empty => Value::Null,
            Self::Json(value) => value,
            Self::Bytes(bytes) => String::from_utf8_lossy(&bytes).into(),
        }
    }
}
