//! MCPSystem's export, as an import reads it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{Error, Result};

/// One service's tables in MCPSystem's export.
#[derive(Deserialize)]
pub struct Tables(BTreeMap<String, Table>);

#[derive(Deserialize)]
struct Table {
    columns: Vec<Value>,
    rows: Vec<Value>,
}

impl Tables {
    /// A table's rows, each read from an object of its columns. A table that is not there has none.
    pub fn rows<T: DeserializeOwned>(&self, name: &str) -> Result<Vec<T>> {
        let Some(Table { columns, rows }) = self.0.get(name) else { return Ok(Vec::new()) };
        let read = |(number, row): (usize, &Value)| {
            let names = columns.iter().map(|column| column.as_str().unwrap_or_default().to_owned());
            let named = row.as_array().map(|cells| names.zip(cells.iter().cloned()).collect::<Map<_, _>>().into());
            let wrong = |error: Error| Error::invalid(name, format!("row {} of {name}: {}", number + 1, error.message));
            crate::parse(named.as_ref().unwrap_or(row)).map_err(wrong)
        };
        rows.iter().enumerate().map(read).collect()
    }

    /// The same, in the order of `key`. The export has them in the order of their ids as text.
    pub fn rows_by<T: DeserializeOwned, K: Ord>(&self, name: &str, key: fn(&T) -> K) -> Result<Vec<T>> {
        let mut rows = self.rows(name)?;
        rows.sort_by_key(key);
        Ok(rows)
    }
}

/// Declares the types of rows, each with the columns that are wanted.
#[macro_export]
macro_rules! rows {
    ($($name:ident { $($column:ident: $kind:ty),* })*) => {$(
        #[derive(::serde::Deserialize)]
        struct $name { $($column: $kind),* }
    )*};
}

/// SQLite gives 1 where PostgreSQL gives true.
pub fn is_set(cell: &Value) -> bool {
    *cell == 1 || *cell == true
}

/// An id that may be a number or text.
pub fn id_of(cell: &Value) -> String {
    cell.as_str().map_or_else(|| cell.to_string(), str::to_owned)
}
