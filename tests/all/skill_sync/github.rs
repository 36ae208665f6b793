//! GitHub's endpoints for trees and blobs, over repositories in memory.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};
use sha1::{Digest, Sha1};

use crate::support::{Answer, Mock, Received};

const PLAIN: &str = "100644";

pub struct GitHub {
    mock: Mock,
    state: Arc<Mutex<State>>,
}

type Interference = Box<dyn Fn(&Received) -> Option<Answer> + Send>;
/// Each path's mode and content.
type Files = BTreeMap<String, (&'static str, Vec<u8>)>;

#[derive(Default)]
pub struct State {
    /// Makes the repositories private.
    pub token: Option<&'static str>,
    /// How many more requests the rate limit allows.
    pub allowance: Option<usize>,
    /// The most entries that a recursive listing has.
    pub longest_listing: Option<usize>,
    /// By repository and branch.
    branches: BTreeMap<(String, String), Files>,
    blobs: BTreeMap<String, Vec<u8>>,
    trees: BTreeMap<String, Files>,
    interference: Option<Interference>,
}

pub fn sha(content: impl AsRef<[u8]>) -> String {
    let object = [format!("blob {}\0", content.as_ref().len()).as_bytes(), content.as_ref()].concat();
    Sha1::digest(object).iter().map(|byte| format!("{byte:02x}")).collect()
}

impl GitHub {
    pub fn start() -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let shared = state.clone();
        Self { mock: Mock::start(move |request| shared.lock().unwrap().answer(request)), state }
    }

    /// The line for `.env`. Its path is that of GitHub Enterprise Server.
    pub fn variable(&self) -> String {
        format!("GITHUB_API_URL={}\n", self.mock.url("/api/v3/"))
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Lets `answer` reply in place of GitHub.
    pub fn interfere(&self, answer: impl Fn(&Received) -> Option<Answer> + Send + 'static) {
        self.state().interference = Some(Box::new(answer));
    }

    /// To the default branch of acme/methods.
    pub fn push(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        self.push_to("acme/methods", "HEAD", path, content)
    }

    pub fn push_to(&self, repository: &str, branch: &str, path: &str, content: impl AsRef<[u8]>) -> &Self {
        let (mut state, content) = (self.state(), content.as_ref().to_vec());
        state.blobs.insert(sha(&content), content.clone());
        state.branches.entry((repository.into(), branch.into())).or_default().insert(path.into(), (PLAIN, content));
        self
    }

    pub fn push_link(&self, path: &str, target: &str) -> &Self {
        self.push(path, target).state().default_branch().insert(path.into(), ("120000", target.into()));
        self
    }

    pub fn remove(&self, path: &str) -> &Self {
        self.state().default_branch().remove(path).unwrap();
        self
    }

    pub fn requests(&self) -> Vec<Received> {
        self.mock.received()
    }

    pub fn blob_requests(&self) -> usize {
        self.requests().iter().filter(|request| request.path.contains("/git/blobs/")).count()
    }
}

impl State {
    fn default_branch(&mut self) -> &mut Files {
        self.branches.get_mut(&("acme/methods".into(), "HEAD".into())).unwrap()
    }

    fn answer(&mut self, request: &Received) -> Answer {
        let refusal = |status, message: &str| Answer::json(status, json!({ "message": message }));
        if let Some(answer) = self.interference.as_ref().and_then(|answer| answer(request)) {
            return answer;
        }
        if self.allowance == Some(0) {
            let refusal = refusal(403, "API rate limit exceeded").header("x-ratelimit-remaining", "0");
            return refusal.header("x-ratelimit-reset", "2000000000");
        }
        self.allowance = self.allowance.map(|left| left - 1);
        match (request.header("authorization"), self.token.map(|token| format!("Bearer {token}"))) {
            (None, Some(_)) => refusal(404, "Not Found"),
            (sent, needed) if sent != needed.as_deref() => refusal(401, "Bad credentials"),
            _ => self.route(request).unwrap_or_else(|| refusal(404, "Not Found")),
        }
    }

    /// acme/old-name has become acme/methods, which has the id 7.
    fn route(&mut self, request: &Received) -> Option<Answer> {
        let (repository, object) = request.path.strip_prefix("/api/v3/")?.split_once("/git/")?;
        let repository =
            if repository == "repositories/7" { "acme/methods" } else { repository.strip_prefix("repos/")? };
        if repository == "acme/old-name" {
            let location = format!("http://{}/api/v3/repositories/7/git/{object}", request.header("host")?);
            return Some(Answer::json(301, json!({ "message": "Moved Permanently" })).header("location", &location));
        }
        if let Some(sha) = object.strip_prefix("blobs/") {
            let mut files = self.branches.iter().filter(|((own, _), _)| own == repository);
            assert_eq!(request.header("accept"), Some("application/vnd.github.raw"));
            return files.next().and(self.blobs.get(sha)).map(|content| Answer::text(200, content.clone()));
        }
        let name = object.strip_prefix("trees/")?;
        let (name, is_recursive) = name.strip_suffix("?recursive=1").map_or((name, false), |name| (name, true));
        let name = name.replace("%2F", "/").replace("%20", " ").replace("%23", "#");
        let files = self.trees.get(&name).or_else(|| self.branches.get(&(repository.into(), name)))?.clone();
        let mut entries = self.entries(&files);
        entries.retain(|entry| is_recursive || !entry["path"].as_str().unwrap().contains('/'));
        let limit = self.longest_listing.filter(|limit| is_recursive && entries.len() > *limit);
        entries.truncate(limit.unwrap_or(usize::MAX));
        Some(Answer::json(200, json!({ "tree": entries, "truncated": limit.is_some() })))
    }

    fn entries(&mut self, files: &Files) -> Vec<Value> {
        let folders = files.keys().flat_map(|path| path.match_indices('/').map(|(end, _)| &path[..end]));
        let mut entries = Vec::new();
        for folder in folders.collect::<BTreeSet<_>>() {
            let prefix = format!("{folder}/");
            let inside =
                files.iter().filter_map(|(path, file)| Some((path.strip_prefix(&prefix)?.into(), file.clone())));
            let id = sha(self.trees.len().to_string());
            entries.push(json!({ "path": folder, "mode": "040000", "type": "tree", "sha": id }));
            self.trees.insert(id, inside.collect());
        }
        entries.extend(files.iter().map(|(path, (mode, content))| {
            json!({ "path": path, "mode": mode, "type": "blob", "sha": sha(content), "size": content.len() })
        }));
        entries.sort_by_key(|entry| entry["path"].to_string());
        entries
    }
}
