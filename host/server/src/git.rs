//! Git's smart HTTP, at `/services/INSTANCE/PATH.git`. Requests and answers are streamed.

use std::io::{self, BufReader, BufWriter, Read, Write};
use std::pin::Pin;

use axum::body::{Body, Bytes, HttpBody};
use axum::response::{IntoResponse, Response};
use http::header::{CACHE_CONTROL, CONTENT_ENCODING, CONTENT_TYPE, WWW_AUTHENTICATE};
use http::request::Parts;
use http::{HeaderName, HeaderValue, Method, StatusCode, Uri};
use stagehost_runtime::git::{Closed, Remote, Service, Version, decoded};
use stagehost_runtime::{Connection, Error, on_a_thread};
use tokio::runtime::Handle;
use tokio::sync::mpsc;

use crate::http::bodies::LONGEST_SILENCE;
use crate::http::{Failure, header};

/// Git sends no password until it is asked for one like this.
pub(crate) const CHALLENGE: &str = "Basic realm=\"Stagehost\"";
const CHUNK_BYTES: usize = 64 << 10;
const CHUNKS_AHEAD: usize = 8;

/// What a Git client asks of a repository.
pub(crate) struct GitRequest {
    path: String,
    service: Service,
    is_for_refs: bool,
    version: Version,
    encoding: String,
}

/// A request's body, for a thread that blocks.
struct Incoming {
    body: Body,
    chunk: Bytes,
}

/// A response's body, for a thread that blocks.
struct Outgoing(mpsc::Sender<Vec<u8>>);

pub(crate) fn is_from_git(uri: &Uri) -> bool {
    ["/info/refs", "/git-upload-pack", "/git-receive-pack"].iter().any(|end| uri.path().ends_with(end))
}

impl GitRequest {
    /// `path` is what follows the service's id.
    pub(crate) fn of(parts: &Parts, path: &str) -> Option<Self> {
        let is_for_refs = parts.method == Method::GET;
        let (service, path) = [Service::Fetch, Service::Push].into_iter().find_map(|service| {
            let name = service.name();
            let (is_asked, end) = match is_for_refs {
                true => {
                    (parts.uri.query()?.split('&').any(|it| it.strip_prefix("service=") == Some(name)), "info/refs")
                }
                false => (header(&parts.headers, CONTENT_TYPE) == format!("application/x-{name}-request"), name),
            };
            Some((service, path.strip_suffix(end)?.strip_suffix('/').filter(|_| is_asked)?))
        })?;
        let path = percent_encoding::percent_decode_str(path.trim_matches('/')).decode_utf8_lossy();
        (is_for_refs || parts.method == Method::POST).then(|| Self {
            path: path.strip_suffix(".git").unwrap_or(&path).to_owned(),
            service,
            is_for_refs,
            version: Version::for_client(header(&parts.headers, HeaderName::from_static("git-protocol"))),
            encoding: header(&parts.headers, CONTENT_ENCODING).to_lowercase(),
        })
    }

    pub(crate) async fn serve(self, connection: Connection, id: &str, body: Body) -> Response {
        if !["", "identity", "gzip", "x-gzip"].contains(&self.encoding.as_str()) {
            return refuse(StatusCode::UNSUPPORTED_MEDIA_TYPE, "Send the request plain, or with gzip.".into());
        }
        let remote = match on_a_thread(|| connection.open_remote(id, &self.path, self.service)).await {
            Ok(Ok(remote)) => remote,
            Ok(Err(Closed { status, message })) => {
                return refuse(StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_GATEWAY), message);
            }
            Err(Error::Refused(why)) => return refuse(StatusCode::NOT_FOUND, why.to_string()),
            Err(error) => return Failure::from(error).into_text(),
        };
        let kind = if self.is_for_refs { "advertisement" } else { "result" };
        let content_type = format!("application/x-{}-{kind}", self.service.name());
        let (sender, mut chunks) = mpsc::channel(CHUNKS_AHEAD);
        // A task of its own, so that a push that has been read is seen to its end even if the client leaves.
        tokio::spawn(on_a_thread(move || self.transfer(&remote, body, Outgoing(sender))));
        // Nothing is sent before the request has been read, since a client that is answered may stop sending.
        let mut first = chunks.recv().await;
        let chunks = futures_util::stream::poll_fn(move |context| match first.take() {
            Some(chunk) => Some(Ok::<_, io::Error>(chunk)).into(),
            None => chunks.poll_recv(context).map(|chunk| chunk.map(Ok)),
        });
        ([(CONTENT_TYPE, content_type.as_str()), (CACHE_CONTROL, "no-cache")], Body::from_stream(chunks))
            .into_response()
    }

    fn transfer(&self, remote: &Remote, body: Body, out: Outgoing) {
        let mut out = BufWriter::with_capacity(CHUNK_BYTES, out);
        let body = BufReader::with_capacity(CHUNK_BYTES, Incoming { body, chunk: Bytes::new() });
        let outcome = match self.is_for_refs {
            true => remote.advertise(self.version, &mut out),
            false => remote.answer(self.version, &mut decoded(body, self.encoding.ends_with("gzip")), &mut out),
        };
        match outcome {
            Ok(()) | Err(Error::Refused(_)) => {}
            Err(error) => tracing::warn!("{} failed: {error}", self.service.name()),
        }
    }
}

fn refuse(status: StatusCode, message: String) -> Response {
    let mut response = Failure::new(status, message).into_text();
    if status == StatusCode::UNAUTHORIZED {
        response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static(CHALLENGE));
    }
    response
}

/// A client that neither sends nor reads for long no longer holds a thread.
fn wait_for<T>(step: impl Future<Output = T>) -> io::Result<T> {
    Ok(Handle::current().block_on(tokio::time::timeout(LONGEST_SILENCE, step))?)
}

impl Read for Incoming {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        while self.chunk.is_empty() {
            let frame = wait_for(std::future::poll_fn(|context| Pin::new(&mut self.body).poll_frame(context)));
            // After a failure it is at its end, so that nobody waits for it again.
            match frame.and_then(|frame| frame.transpose().map_err(io::Error::other)) {
                Ok(Some(frame)) => self.chunk = frame.into_data().unwrap_or_default(),
                ended => {
                    self.body = Body::empty();
                    return ended.map(|_| 0);
                }
            }
        }
        let piece = self.chunk.split_to(into.len().min(self.chunk.len()));
        into[..piece.len()].copy_from_slice(&piece);
        Ok(piece.len())
    }
}

impl Write for Outgoing {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let chunk = &bytes[..bytes.len().min(CHUNK_BYTES)];
        wait_for(self.0.send(chunk.to_vec()))?.map(|()| chunk.len()).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
