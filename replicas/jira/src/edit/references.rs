//! Objects such as `{"key": "PROD"}`. Clients send back whole records, so one may hold more than it needs.

use serde_json::Value;
use stagehost_replica_kit::Result;

use crate::bad_field;
use crate::catalog::Catalog;

/// What `find` makes of the object's `names`. Where it has several they must agree, since a guard may have
/// checked only one of them.
pub fn resolve(
    field: &str,
    value: &Value,
    names: &[&str],
    find: impl Fn(&str) -> Result<Option<String>>,
) -> Result<Option<String>> {
    let malformed = || bad_field(field, format!("Specify {field} as an object with its {}.", names.join(" or ")));
    if !value.is_null() && names.iter().all(|name| value.get(name).is_none()) {
        return Err(malformed());
    }
    let read = |given: &Value| match given {
        Value::String(text) => find(text.trim()),
        Value::Number(number) => find(&number.to_string()),
        _ => Err(malformed()),
    };
    let given = names.iter().map(|name| &value[*name]).filter(|given| !given.is_null());
    match given.map(read).collect::<Result<Vec<_>>>()?.as_slice() {
        [first, others @ ..] if others.iter().any(|other| other != first) => {
            Err(bad_field(field, format!("The {} of {field} do not agree. Give one of them.", names.join(" and "))))
        }
        found => Ok(found.first().cloned().flatten()),
    }
}

pub fn id(field: &str, value: &Value) -> Result<Option<String>> {
    resolve(field, value, &["id"], |id| Ok(Some(id.to_owned())))
}

/// The name of an entry.
pub fn choice(field: &str, value: &Value, catalog: &Catalog) -> Result<String> {
    let found = resolve(field, value, &["id", "name"], |text| Ok(catalog.find(text).map(|it| it.name.to_owned())))?;
    found.ok_or_else(|| bad_field(field, format!("Specify a valid {field}, by id or name: {}.", catalog.names())))
}
