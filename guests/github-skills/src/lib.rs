//! Lists and fetches the skill files in the GitHub repositories that a project names. It writes nothing.

mod api;
mod contents;
mod listing;
mod source;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stagehost_sdk::{Error, Result};

use source::Source;

/// The most that the host reads of a skill file.
const MAX_FILE_BYTES: usize = 4 << 20;

stagehost_sdk::export! {
    connector {
        read "get-github-methods" => get_methods,
            "Lists the skill files in the project's GitHub repositories. With `repository` and `shas` from that \
             list, returns those files' contents.";
    }
}

#[derive(Deserialize, JsonSchema)]
struct Wanted {
    /// The repository to fetch from, as `owner/repo`. It may be left out if the project has only one.
    repository: Option<String>,
    /// The `sha` of each file to fetch, 20 at most. Without it, the files are listed.
    shas: Option<Vec<String>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Methods {
    Listing(listing::Listing),
    Contents(contents::Batch),
}

fn get_methods(Wanted { repository, shas }: Wanted) -> Result<Methods> {
    let mut sources = source::configured()?;
    if let Some(name) = repository.as_deref().map(str::trim).filter(|name| !name.is_empty()) {
        let known = names(&sources);
        sources.retain(|source| source.repository.eq_ignore_ascii_case(name));
        if sources.is_empty() {
            return Err(Error::new(format!("The argument `repository` must be one of this project's: {known:?}.")));
        }
    }
    let Some(shas) = shas.filter(|shas| !shas.is_empty()) else { return listing::list(&sources).map(Methods::Listing) };
    match names(&sources).as_slice() {
        [] => Err(Error::new(source::NONE_CONFIGURED)),
        [only] => contents::fetch(only, &shas).map(Methods::Contents),
        several => Err(Error::new(format!("The argument `repository` is required. Give one of {several:?}."))),
    }
}

fn names(sources: &[Source]) -> Vec<String> {
    let mut names: Vec<String> = sources.iter().map(|source| source.repository.clone()).collect();
    names.sort_by_key(|name| name.to_lowercase());
    names.dedup_by(|one, other| one.eq_ignore_ascii_case(other));
    names
}
