//! One request over `wasi:http`.

use std::io::{Read, Write};

use wasip2::http::outgoing_handler;
use wasip2::http::types::{Fields, Method, OutgoingBody, OutgoingRequest, Scheme};

use crate::text;

pub fn fetch(url: &str, method: String, content: &str, header: Option<&str>) -> Result<String, String> {
    let headers = Fields::new();
    if let Some((name, value)) = header.and_then(|header| header.split_once(": ")) {
        let value =
            std::env::vars().fold(value.to_owned(), |value, (name, held)| value.replace(&format!("${name}"), &held));
        headers.append(name, value.as_bytes()).map_err(text)?;
    }
    let (scheme, rest) = url.split_once("://").ok_or("no scheme")?;
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let request = OutgoingRequest::new(headers);
    (request.set_method(&Method::Other(method)))
        .and(request.set_scheme(Some(&Scheme::Other(scheme.into()))))
        .and(request.set_authority(Some(authority)))
        .and(request.set_path_with_query(Some(path).filter(|path| !path.is_empty())))
        .map_err(|()| "not a URL")?;

    let body = request.body().map_err(|()| "no body")?;
    let answer = outgoing_handler::handle(request, None).map_err(text)?;
    body.write().map_err(|()| "no stream")?.write_all(content.as_bytes()).map_err(text)?;
    OutgoingBody::finish(body, None).map_err(text)?;
    answer.subscribe().block();

    let response = answer.get().and_then(Result::ok).ok_or("no answer")?.map_err(text)?;
    let (body, mut received) = (response.consume().map_err(|()| "no body")?, String::new());
    body.stream().map_err(|()| "no stream")?.read_to_string(&mut received).map_err(text)?;
    Ok(format!("{} {received}", response.status()))
}
