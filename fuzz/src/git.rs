//! Fetches from and pushes to a small repository. [`crate::packing`] has the form of the inputs.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use gix_hash::ObjectId;
use serde_json::json;
use stagehost_git::wire::Version;
use stagehost_git::{Repository, Result, State};
use stagehost_store::{Document, Scan};

use crate::packing::{pack_in, request};

const NONE: &str = "0000000000000000000000000000000000000000";

#[derive(Default, Clone)]
struct Documents(BTreeMap<String, Vec<u8>>);

/// A blob (0), a tree (1), a root (2) with two children (3, 4), their merge (5) and its tag (6).
static START: LazyLock<(Documents, Vec<ObjectId>)> = LazyLock::new(|| {
    let who = |time| format!("Ada <ada@example.com> {time} +0000");
    let commit = |parents, time| format!("\x0cctree #1\n{parents}author {0}\ncommitter {0}\n\nChange\n", who(time));
    let history = [
        format!("{NONE} #5 refs/heads/main\n{NONE} #4 refs/heads/side\n{NONE} #6 refs/tags/v1\n0000"),
        "\x0cbone\ntwo\n\x0ct100644 a\0%0".into(),
        commit("", 100),
        commit("parent #2\n", 200),
        commit("parent #2\n", 300),
        commit("parent #3\nparent #4\n", 400),
        format!("\x0cgobject #5\ntype commit\ntag v1\ntagger {}\n\nFirst\n", who(500)),
    ];
    let (mut documents, mut ids) = (Documents::default(), Vec::new());
    assert_eq!(documents.receive(&request(history.concat().as_bytes(), &mut ids)).len(), 3);
    (documents, ids)
});

pub fn fetch(input: &[u8]) {
    let (mut documents, mut ids) = START.clone();
    let request = request(input, &mut ids);
    for version in [Version::Zero, Version::Two] {
        documents.upload(version, &request);
    }
}

/// What a push leaves can be read, merged, fetched, and pushed to an empty repository.
pub fn push(input: &[u8]) {
    let (mut documents, mut ids) = START.clone();
    for (name, id) in documents.receive(&request(input, &mut ids)).into_iter().take(2) {
        let arguments = json!({
            "id": id, "tree": id, "new": id, "ours": id, "old": ids[5].to_string(), "theirs": ids[5].to_string(),
            "path": "", "recursive": true, "window": { "skip": 0, "limit": 100 },
        });
        for operation in ["commit", "tag", "entries", "diff", "conflicts"] {
            let _ = documents.open().run(operation, &arguments.to_string());
        }
        let wanted = request(format!("command=fetch\n0001\nwant {id}\ndone\n0000").as_bytes(), &mut ids);
        let command = request(format!("{NONE} {id} refs/tags/copy\n0000").as_bytes(), &mut ids);
        let pack = documents.upload(Version::Two, &wanted);
        assert_eq!(Documents::default().receive(&[command, pack].concat()).len(), 1, "{name} cannot be copied");
    }
}

impl Documents {
    fn open(&mut self) -> Repository<'_> {
        Repository::open(self, "fuzz", "1", Instant::now() + Duration::from_secs(50)).unwrap()
    }

    /// Gives the pack.
    fn upload(&mut self, version: Version, mut request: &[u8]) -> Vec<u8> {
        let mut answer = Vec::new();
        let outcome = self.open().upload(version, "refs/heads/main", &mut request, &mut answer);
        assert!(outcome.is_ok() || !answer.is_empty(), "the client is not told: {outcome:?}");
        pack_in(&answer)
    }

    /// Gives the refs that it has set and that are still so, with their targets.
    fn receive(&mut self, mut request: &[u8]) -> Vec<(String, String)> {
        let ((push, staged), mut report) = (self.open().receive(&mut request), Vec::new());
        let _ = push.report(&mut report);
        pack_in(&report);
        let set = push.open_updates().into_iter().filter_map(|update| {
            let arguments = json!({ "name": update.name, "target": update.new }).to_string();
            self.open().with_pushed(Some(&staged)).run("set-ref", &arguments).ok()?;
            Some((update.name.clone(), update.new.clone()?))
        });
        set.collect()
    }
}

impl State for Documents {
    fn get(&mut self, key: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.0.get(key).cloned())
    }

    fn object(&mut self, key: &str) -> Result<Option<Vec<u8>>> {
        self.get(key)
    }

    fn scan(&mut self, Scan { start, end, limit, .. }: Scan) -> Result<Vec<Document>> {
        let from_the_start = self.0.range(start..).map(|(key, value)| (key.clone(), value.clone()));
        Ok(from_the_start.take_while(|(key, _)| *key < end).take(limit).collect())
    }

    fn first_object(&mut self, scan: Scan) -> Result<Option<String>> {
        Ok(self.scan(scan)?.first().map(|(key, _)| key.clone()))
    }

    fn put(&mut self, key: String, value: Option<Vec<u8>>) -> Result<()> {
        self.0.remove(&key);
        self.0.extend(value.map(|value| (key, value)));
        Ok(())
    }
}
