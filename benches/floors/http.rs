//! The least that an HTTP/1.1 client can be: one connection that is kept alive, and one request at a time.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use serde_json::Value;

/// Longer than any answer should take, so that a server that hangs ends the benchmark.
const PATIENCE: Duration = Duration::from_secs(300);

pub struct Connection {
    stream: BufReader<TcpStream>,
    /// Sent with every request, each with its line end.
    headers: String,
}

#[derive(Default)]
pub struct Message {
    /// The first line and the headers, in lower case.
    head: String,
    pub body: String,
}

impl Connection {
    pub fn open(address: SocketAddr) -> Self {
        let stream = TcpStream::connect(address).unwrap_or_else(|error| panic!("cannot connect to {address}: {error}"));
        stream.set_nodelay(true).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let headers = format!("host: {address}\r\ncontent-type: application/json\r\n");
        Self { stream: BufReader::new(stream), headers }
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    /// `request` is a method and a path. A refusal is quick and would flatter, so it panics.
    pub fn ask(&mut self, request: &str, body: &Value) -> Value {
        let answer = self.send(request, "", &if body.is_null() { String::new() } else { body.to_string() });
        assert!(answer.status() < 300, "{request}: {} {}", answer.status(), answer.body);
        serde_json::from_str(&answer.body).unwrap_or_default()
    }

    /// `more` has further headers, each with its line end.
    pub fn send(&mut self, request: &str, more: &str, body: &str) -> Message {
        let text = format!("{request} HTTP/1.1\r\n{}{more}content-length: {}\r\n\r\n{body}", self.headers, body.len());
        let answer = self.stream.get_mut().write_all(text.as_bytes()).and_then(|()| Message::read(&mut self.stream));
        answer.unwrap_or_else(|error| panic!("{request} got no answer: {error}"))
    }
}

impl Message {
    /// A request or an answer.
    pub fn read(stream: &mut impl BufRead) -> io::Result<Self> {
        let mut head = String::new();
        while read_line(stream, &mut head)? > "\r\n".len() {}
        head.make_ascii_lowercase();
        let (mut message, mut body) = (Self { head, body: String::new() }, Vec::new());
        if let Some(length) = message.header("content-length") {
            stream.take(length.parse().map_err(io::Error::other)?).read_to_end(&mut body)?;
        } else if message.header("transfer-encoding") == Some("chunked") {
            while read_chunk(stream, &mut body)? > 0 {}
        }
        message.body = String::from_utf8(body).map_err(io::Error::other)?;
        Ok(message)
    }

    pub fn status(&self) -> u16 {
        self.head.split(' ').nth(1).and_then(|status| status.parse().ok()).expect("an answer has a status")
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.split('\n').find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim()))
    }
}

fn read_chunk(stream: &mut impl BufRead, body: &mut Vec<u8>) -> io::Result<u64> {
    let mut line = String::new();
    read_line(stream, &mut line)?;
    let length = u64::from_str_radix(line.trim(), 16).map_err(io::Error::other)?;
    stream.take(length).read_to_end(body)?;
    read_line(stream, &mut line)?;
    Ok(length)
}

fn read_line(stream: &mut impl BufRead, text: &mut String) -> io::Result<usize> {
    match stream.read_line(text)? {
        0 => Err(io::ErrorKind::UnexpectedEof.into()),
        length => Ok(length),
    }
}
