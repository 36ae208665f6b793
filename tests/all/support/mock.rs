use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Instant;

use serde_json::Value;

use super::eventually;

/// An HTTP server on loopback that remembers what it was sent.
pub struct Mock {
    pub port: u16,
    received: Arc<Mutex<Vec<Received>>>,
    is_stopped: Arc<AtomicBool>,
    listening: JoinHandle<()>,
}

#[derive(Debug, Clone)]
pub struct Received {
    /// How many requests came before it.
    pub number: usize,
    pub at: Instant,
    pub method: String,
    /// With the query.
    pub path: String,
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
    pub body: String,
}

pub enum Answer {
    Http(u16, Vec<(String, String)>, Vec<u8>),
    /// Keeps the connection open until the client leaves.
    Silence,
    HangUp,
}

impl Mock {
    pub fn start(answer: impl Fn(&Received) -> Answer + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (port, answer) = (listener.local_addr().unwrap().port(), Arc::new(answer));
        let (received, is_stopped) = (Arc::<Mutex<_>>::default(), Arc::<AtomicBool>::default());
        let (all, stopped) = (received.clone(), is_stopped.clone());
        let listening = std::thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !stopped.load(Ordering::SeqCst)) {
                let (answer, all) = (answer.clone(), all.clone());
                std::thread::spawn(move || serve(&stream, &*answer, &all));
            }
        });
        Self { port, received, is_stopped, listening }
    }

    /// Closes its port. Without this it listens for as long as the tests run.
    pub fn stop(self) {
        self.is_stopped.store(true, Ordering::SeqCst);
        drop(TcpStream::connect(("127.0.0.1", self.port)));
        self.listening.join().unwrap();
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    /// The grant that lets a component reach it.
    pub fn grant(&self) -> String {
        format!("[http]\nallow = [\"{}\"]\n", self.url(""))
    }

    pub fn received(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }

    #[track_caller]
    pub fn wait_for(&self, requests: usize) -> Vec<Received> {
        eventually("a request", || Some(self.received()).filter(|received| received.len() >= requests))
    }
}

impl Received {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }
}

impl Answer {
    pub fn text(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self::Http(status, Vec::new(), body.into())
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::text(status, body.to_string()).header("content-type", "application/json")
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        if let Self::Http(_, headers, _) = &mut self {
            headers.push((name.to_owned(), value.to_owned()));
        }
        self
    }
}

fn serve(mut stream: &TcpStream, answer: &dyn Fn(&Received) -> Answer, all: &Mutex<Vec<Received>>) -> io::Result<()> {
    let mut input = BufReader::new(stream);
    let head: Vec<String> = (&mut input).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let mut words = head.first().ok_or(io::ErrorKind::UnexpectedEof)?.split(' ').map(str::to_owned);
    let (method, path) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    let headers = head[1..].iter().filter_map(|line| line.split_once(':'));
    let headers = headers.map(|(name, value)| (name.to_lowercase(), value.trim().to_owned())).collect();
    let mut request = Received { number: 0, at: Instant::now(), method, path, headers, body: String::new() };
    let mut body = vec![0; request.header("content-length").and_then(|length| length.parse().ok()).unwrap_or(0)];
    input.read_exact(&mut body)?;
    request.body = String::from_utf8_lossy(&body).into_owned();
    {
        let mut all = all.lock().unwrap();
        request.number = all.len();
        all.push(request.clone());
    }
    match answer(&request) {
        Answer::Http(status, headers, body) => {
            let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
            let head =
                format!("HTTP/1.1 {status} -\r\n{headers}content-length: {}\r\nconnection: close\r\n\r\n", body.len());
            stream.write_all(&[head.as_bytes(), &body].concat())
        }
        Answer::Silence => input.read_to_end(&mut Vec::new()).map(drop),
        Answer::HangUp => Ok(()),
    }
}
