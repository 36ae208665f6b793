//! How ids look and where files go, as the project has set it.

use serde_json::{Value, json};
use stagehost_sdk::files;

use crate::record::texts_in;
use crate::{Error, FOLDER, Record, Records, Result, time};

const FALLBACK: &str = "aibox.toml";

pub(crate) struct Settings {
    /// With the file that they are from.
    pub ids: (String, Value),
    layout: Value,
}

impl Records {
    pub(crate) fn settings(&self) -> Result<&Settings> {
        if let Some(settings) = self.settings.get() {
            return Ok(settings);
        }
        let file_of = |skill| format!("{FOLDER}/skills/processkit/{skill}/config/settings.toml");
        let fallback = || Ok::<_, Error>(read_toml(FALLBACK)?.map(|all| all["context"].clone()).unwrap_or_default());
        let ids = match read_toml(&file_of("id-management"))? {
            Some(ids) => (file_of("id-management"), ids),
            None => {
                (FALLBACK.into(), fallback().map(|it| json!({ "format": it["id_format"], "slug": it["id_slug"] }))?)
            }
        };
        let layout = read_toml(&file_of("index-management"))?.map_or_else(fallback, Ok)?;
        Ok(self.settings.get_or_init(|| Settings { ids, layout }))
    }

    /// The folder that a record belongs in, given its kind, state and time.
    pub fn folder_of(&self, record: &Record) -> Result<String> {
        let (layout, kind) = (&self.settings()?.layout, record.kind.as_str());
        let folder = match layout["directories"][kind].as_str() {
            Some(folder) => folder.to_owned(),
            None => self.schema(kind)?["default_directory"].as_str().map_or(kind.to_lowercase() + "s", str::to_owned),
        };
        let sharding = &layout["sharding"][kind.to_lowercase()];
        let template = |key: &str, unset| sharding[key].as_str().unwrap_or(unset);
        let is_a_migration = kind == "Migration";
        let shard = match template("pattern", if is_a_migration { "lifecycle-shard" } else { "flat" }) {
            _ if texts_in(&sharding["archive_states"]).contains(&record.state()) => {
                template("archive_template", "done/{year}/{month}")
            }
            "flat" => "",
            "date-shard" => template("template", "{year}/{month}"),
            "lifecycle-shard" => template("template", "{state}"),
            other => {
                let fix = "Use flat, date-shard or lifecycle-shard";
                return Err(Error::new(format!("The settings give {kind} the sharding \"{other}\". {fix}.")));
            }
        };
        let date = time::date(if kind == "LogEntry" { record.happened_ms() } else { record.created_ms() });
        let state = if is_a_migration && record.state() == "rejected" { "applied" } else { record.state() };
        let shard = shard.replace("{year}", &date[..4]).replace("{month}", &date[5..7]).replace("{state}", state);
        let folder = tidy(&format!("{folder}/{shard}"));
        Ok(if folder.split('/').next() == Some(FOLDER) { folder } else { tidy(&format!("{FOLDER}/{folder}")) })
    }
}

/// Without `.` and repeated `/`.
pub(crate) fn tidy(path: &str) -> String {
    path.split('/').filter(|name| !matches!(*name, "" | ".")).collect::<Vec<_>>().join("/")
}

/// The text of a file that people edit.
pub fn read_text(path: &str) -> Result<Option<String>> {
    let text = files::read(path)?.map(String::from_utf8).transpose();
    text.map_err(|_| Error::new(format!("{path} is not UTF-8. Save it as UTF-8.")))
}

fn read_toml(path: &str) -> Result<Option<Value>> {
    let Some(text) = read_text(path)? else { return Ok(None) };
    let text = text.trim_start_matches('\u{feff}');
    toml::from_str(text).map(Some).map_err(|error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        Error::new(format!("{path} cannot be read: line {}: {}.", before.matches('\n').count() + 1, error.message()))
    })
}
