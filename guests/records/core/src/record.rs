use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::time;

/// What new records are stamped with.
pub const API_VERSION: &str = "processkit.projectious.work/v2";

/// One record. Its encoding is that of the index's rows.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub id: String,
    pub kind: String,
    pub api_version: String,
    /// From the project.
    pub path: String,
    /// An object. Its `id` gives way to the field above.
    pub metadata: Value,
    /// An object.
    pub spec: Value,
    /// With `\n` for line breaks. It is empty in a record that comes from a list.
    pub body: String,
    /// `TARBALL::MEMBER`, for a record that has been archived and so cannot be changed.
    pub archive: Option<String>,
    /// Whether saving it leaves `metadata.updated` as it is.
    #[serde(skip)]
    pub keeps_its_time: bool,
    /// The file that it was read from, with its body.
    #[serde(skip)]
    pub(crate) source: Option<String>,
}

impl Record {
    /// A field of the spec, or nothing if that is not text.
    pub fn text(&self, field: &str) -> &str {
        self.spec[field].as_str().unwrap_or_default()
    }

    /// The texts in a field that is a list, or the field itself if it is text.
    pub fn texts(&self, field: &str) -> Vec<&str> {
        texts_in(&self.spec[field])
    }

    pub fn state(&self) -> &str {
        self.text("state")
    }

    pub fn title(&self) -> &str {
        ["title", "name", "question"].into_iter().find_map(|field| self.spec[field].as_str()).unwrap_or_default()
    }

    /// 0 if it has no time that can be read.
    pub fn created_ms(&self) -> i64 {
        self.metadata["created"].as_str().and_then(time::parse).unwrap_or(0)
    }

    /// When what a log entry tells of happened.
    pub(crate) fn happened_ms(&self) -> i64 {
        time::parse(self.text("timestamp")).unwrap_or_else(|| self.created_ms())
    }

    pub fn set(&mut self, field: &str, value: impl Into<Value>) {
        self.spec[field] = value.into();
    }

    pub fn unset(&mut self, field: &str) {
        self.spec.as_object_mut().and_then(|spec| spec.shift_remove(field));
    }

    /// Sets each field of an object. Empty text removes its field.
    pub fn merge(&mut self, fields: Value) {
        let Value::Object(fields) = fields else { return };
        for (field, value) in fields {
            if value == "" { self.unset(&field) } else { self.set(&field, value) }
        }
    }

    /// Adds an item to a list, unless it is there.
    pub fn add_to(&mut self, field: &str, item: &str) {
        if !self.texts(field).contains(&item) {
            let mut items = items_in(&self.spec[field]).to_vec();
            items.push(item.into());
            self.set(field, items);
        }
    }

    pub fn remove_from(&mut self, field: &str, item: &str) {
        match self.spec.get_mut(field) {
            Some(Value::Array(items)) => items.retain(|it| it != item),
            Some(only) if only == item => self.unset(field),
            _ => {}
        }
    }

    /// The spec beside `id`, `path` and any body. Of `fields`, an absent one is null, or `[]` if its name ends so.
    pub fn flat(&self, fields: &[&str]) -> Value {
        let mut flat = json!({ "id": self.id });
        for field in fields {
            match field.strip_suffix("[]") {
                Some(list) => flat[list] = json!([]),
                None => flat[field] = Value::Null,
            }
        }
        for (field, value) in self.spec.as_object().into_iter().flatten() {
            if field != "id" && !value.is_null() {
                flat[field] = value.clone();
            }
        }
        if self.source.is_some() && flat.get("body").is_none() {
            flat["body"] = self.body.as_str().into();
        }
        flat["path"] = self.path.as_str().into();
        flat
    }
}

fn items_in(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}

pub(crate) fn texts_in(value: &Value) -> Vec<&str> {
    items_in(value).iter().filter_map(Value::as_str).collect()
}
