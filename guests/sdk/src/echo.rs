use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use crate::{Arguments, Result};

/// A tool's arguments, with a [`Reply`] that already repeats them. Outcome-model processes expect such results.
///
/// ```
/// # use stagehost_sdk::{Echoed, NoArguments, Reply, Result};
/// fn ping(Echoed(_, reply): Echoed<NoArguments>) -> Result<Reply> {
///     reply.with_result(&serde_json::json!({ "alive": true }))
/// }
/// ```
#[derive(Debug)]
pub struct Echoed<A>(pub A, pub Reply);

impl<A: Arguments> Arguments for Echoed<A> {
    fn schema() -> Value {
        A::schema()
    }

    fn parse(json: &str) -> Result<Self> {
        Ok(Self(A::parse(json)?, Reply::echoing(json)?))
    }
}

/// A result object that starts as the call's arguments. What is set later wins, and numbers keep every digit.
#[derive(Debug, Serialize)]
#[serde(transparent)]
pub struct Reply {
    fields: IndexMap<String, Box<RawValue>>,
    #[serde(skip)]
    returns: Option<String>,
}

impl Reply {
    fn echoing(arguments: &str) -> Result<Self> {
        let fields: IndexMap<String, Box<RawValue>> = serde_json::from_str(arguments)?;
        let returns = fields.get("returns").and_then(|key| serde_json::from_str::<String>(key.get()).ok());
        Ok(Self { fields, returns: returns.filter(|key| !key.trim().is_empty()) })
    }

    /// The key under which the caller asked for the result, with a `returns` argument that is not blank.
    pub fn returns(&self) -> Option<String> {
        self.returns.clone()
    }

    /// Sets one key.
    pub fn set(&mut self, key: impl Into<String>, value: &(impl Serialize + ?Sized)) -> Result<()> {
        self.fields.insert(key.into(), to_raw_value(value)?);
        Ok(())
    }

    /// Leaves out an argument that is too large or too private to repeat.
    pub fn omit(&mut self, key: &str) {
        self.fields.shift_remove(key);
    }

    /// Sets each key of the object `result`, and puts the whole of it under [`returns`](Self::returns).
    pub fn with_result(mut self, result: &impl Serialize) -> Result<Self> {
        let result = to_raw_value(result)?;
        self.fields.extend(serde_json::from_str::<IndexMap<String, Box<RawValue>>>(result.get())?);
        if let Some(key) = self.returns() {
            self.fields.insert(key, result);
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn answer(arguments: &str) -> String {
        let mut reply = Reply::echoing(arguments).unwrap();
        reply.omit("large");
        serde_json::to_string(&reply.with_result(&json!({ "a": 2 })).unwrap()).unwrap()
    }

    #[test]
    fn the_result_wins_over_the_arguments() {
        assert_eq!(answer(r#"{"a":1,"large":0,"n":1.10}"#), r#"{"a":2,"n":1.10}"#);
    }

    #[test]
    fn returns_names_a_key_for_the_result_unless_it_is_blank() {
        assert_eq!(answer(r#"{"returns":"r"}"#), r#"{"returns":"r","a":2,"r":{"a":2}}"#);
        assert_eq!(answer(r#"{"returns":""}"#), r#"{"returns":"","a":2}"#);
    }
}
