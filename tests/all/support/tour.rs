use std::cell::RefCell;
use std::collections::BTreeSet;

use serde_json::Value;

use super::{Client, Reply};

/// Calls one service's tools, and remembers which.
pub struct Tour<'a> {
    client: &'a Client,
    prefix: String,
    used: RefCell<BTreeSet<String>>,
}

impl<'a> Tour<'a> {
    pub fn of(client: &'a Client, service: &str) -> Self {
        Self { client, prefix: format!("{service}_"), used: RefCell::default() }
    }

    pub fn reply(&self, tool: &str, arguments: Value) -> Reply {
        self.used.borrow_mut().insert(format!("{}{tool}", self.prefix));
        self.client.call(&format!("{}{tool}", self.prefix), arguments)
    }

    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> Value {
        self.reply(tool, arguments).result()
    }

    #[track_caller]
    pub fn assert_whole(self) {
        let listed = self.client.tool_names().into_iter().filter(|name| name.starts_with(&self.prefix));
        assert_eq!(BTreeSet::from_iter(listed), self.used.into_inner());
    }
}

/// What each item has at a JSON pointer, with spaces between.
#[track_caller]
pub fn each(items: &Value, pointer: &str) -> String {
    let text = |item: &Value| item.pointer(pointer).map_or("-".into(), |it| it.to_string().replace('"', ""));
    items.as_array().unwrap_or_else(|| panic!("not a list: {items}")).iter().map(text).collect::<Vec<_>>().join(" ")
}
