//! Stands between hosts and PostgreSQL, and makes each side of each `COMMIT` a point.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::thread;

use super::machine::{Fault, Machine, Point};
use crate::databases::server::Server;

const NO_ROOM: &[u8] = b"DO $$ BEGIN RAISE disk_full USING MESSAGE = 'No space left on device'; END $$\0";

pub struct Wire {
    pub port: u16,
    is_closed: Arc<AtomicBool>,
}

impl Wire {
    pub fn to(server: &Arc<Server>, machine: &Arc<Machine>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let wire = Self { port: listener.local_addr().unwrap().port(), is_closed: Arc::default() };
        let (server, machine, is_closed) = (Arc::downgrade(server), machine.clone(), wire.is_closed.clone());
        thread::spawn(move || {
            for host in listener.incoming().flatten().take_while(|_| !is_closed.load(Ordering::SeqCst)) {
                let (machine, server) = (machine.clone(), server.clone());
                thread::spawn(move || carry(&host, &server, &machine));
            }
        });
        wire
    }
}

impl Drop for Wire {
    fn drop(&mut self) {
        self.is_closed.store(true, Ordering::SeqCst);
        drop(TcpStream::connect(("127.0.0.1", self.port)));
    }
}

fn carry(host: &TcpStream, server: &Weak<Server>, machine: &Machine) -> io::Result<()> {
    let database = TcpStream::connect(("127.0.0.1", server.upgrade().map_or(0, |server| server.port)))?;
    let hang_up = |_| [host, &database].iter().for_each(|stream| drop(stream.shutdown(Shutdown::Both)));
    thread::scope(|scope| {
        scope.spawn(|| hang_up(requests(host, &database, machine)));
        hang_up(answers(&database, host, server, machine));
    });
    Ok(())
}

fn requests(host: &TcpStream, mut database: &TcpStream, machine: &Machine) -> io::Result<()> {
    // The first message has no letter.
    let greeting = body(&mut { host })?;
    database.write_all(&framed(&[], &greeting))?;
    let (mut commits, mut is_skipping) = (HashSet::new(), false);
    pump(host, database, |letter, body| {
        let texts: Vec<_> = body.split(|byte| *byte == 0).take(2).collect();
        let is_a_commit = match letter {
            b'P' if texts[1] == b"COMMIT" => (commits.insert(texts[0].to_vec()), false).1,
            b'B' => commits.contains(texts[1]),
            b'Q' => texts[0].ends_with(b"COMMIT"),
            _ => false,
        };
        if is_a_commit && matches!(machine.reach(Point::BeforeCommit), Some(Fault::Kill | Fault::Disconnection)) {
            return None;
        }
        let state = machine.state();
        if is_a_commit && state.is_full && state.spares_files() {
            // It stands for a Bind and all that follows up to the Sync.
            is_skipping = letter == b'B';
            return Some(framed(b"Q", NO_ROOM));
        }
        let message = if is_skipping { Vec::new() } else { framed(&[letter], body) };
        is_skipping &= letter != b'S';
        Some(message)
    })
}

fn answers(database: &TcpStream, host: &TcpStream, server: &Weak<Server>, machine: &Machine) -> io::Result<()> {
    pump(database, host, |letter, body| {
        match (letter == b'C' && body == b"COMMIT\0").then(|| machine.reach(Point::AfterCommit)).flatten() {
            Some(Fault::DatabaseCrash) => {
                let server = server.upgrade()?;
                server.stop("immediate");
                server.resume(super::FORGETFUL);
            }
            Some(_) => return None,
            None => {}
        }
        Some(framed(&[letter], body))
    })
}

/// `pass` gives what to send for a message, or `None` to hang up.
fn pump(from: &TcpStream, to: &TcpStream, mut pass: impl FnMut(u8, &[u8]) -> Option<Vec<u8>>) -> io::Result<()> {
    to.set_nodelay(true)?;
    let (mut from, mut to) = (BufReader::new(from), BufWriter::new(to));
    while let Some(&letter) = from.fill_buf()?.first() {
        from.consume(1);
        let Some(message) = pass(letter, &body(&mut from)?) else { break };
        to.write_all(&message)?;
        if from.buffer().is_empty() {
            to.flush()?;
        }
    }
    Ok(())
}

fn body(from: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut length = [0; 4];
    from.read_exact(&mut length)?;
    let mut body = vec![0; u32::from_be_bytes(length) as usize - 4];
    from.read_exact(&mut body).map(|()| body)
}

fn framed(letter: &[u8], body: &[u8]) -> Vec<u8> {
    [letter, &(body.len() as u32 + 4).to_be_bytes(), body].concat()
}
