//! Bitbucket's `q` parameter.

#[path = "../../replicas/bitbucket/src/filter.rs"]
mod parse;

use serde_json::json;

use parse::Filter;

pub fn filter(input: &[u8]) {
    let Some((text, filter)) = str::from_utf8(input).ok().and_then(|it| Some((it, Filter::parse(it).ok()?))) else {
        return;
    };
    let item = json!({ "id": 7, "title": "Cart", "on": "2026-01-31T09:30:00Z", "to": [{ "name": "qa" }, null] });
    let holds = filter.holds(&item);
    if let Ok(twice) = Filter::parse(&format!("({text}) AND ({text})")) {
        assert_eq!(twice.holds(&item), holds);
    }
}
