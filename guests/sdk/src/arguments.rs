use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Error, Result, schema};

/// What a tool can take: any type that derives `Deserialize` and `JsonSchema`, or an [`Echoed`](crate::Echoed) one.
pub trait Arguments: Sized {
    /// The tool's `inputSchema`. It is built when tools are listed, never during a call.
    fn schema() -> Value;

    /// Reads a call's arguments. An error names the one at fault.
    fn parse(json: &str) -> Result<Self>;
}

/// The arguments of a tool that needs none.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct NoArguments {}

impl<T: DeserializeOwned + JsonSchema> Arguments for T {
    fn schema() -> Value {
        schema::of::<T>()
    }

    fn parse(json: &str) -> Result<Self> {
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json)).map_err(explain)
    }
}

fn explain(error: serde_path_to_error::Error<serde_json::Error>) -> Error {
    // The caller never saw the text that the line and column refer to.
    let cause = error.inner().to_string();
    let cause = cause.rsplit_once(" at line ").map_or(cause.as_str(), |(cause, _)| cause);
    Error::new(match (error.path().iter().len(), cause.strip_prefix("missing field ")) {
        (0, Some(name)) => format!("The argument {name} is required."),
        (0, None) => format!("The arguments are not valid: {cause}."),
        _ => format!("The argument `{}` is not valid: {cause}.", error.path()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq, Deserialize, JsonSchema)]
    struct Order {
        number: u32,
        tags: Option<Vec<String>>,
    }

    #[test]
    fn errors_name_the_argument() {
        let message = |json| Order::parse(json).unwrap_err().message;
        assert_eq!(message("{}"), "The argument `number` is required.");
        assert_eq!(
            message(r#"{"number": "12x"}"#),
            r#"The argument `number` is not valid: invalid type: string "12x", expected u32."#
        );
        assert!(message(r#"{"number": 1, "tags": ["a", 2]}"#).starts_with("The argument `tags[1]` is not valid"));
        assert!(message("7").starts_with("The arguments are not valid"));
    }

    #[test]
    fn null_and_unknown_arguments_are_ignored() {
        assert_eq!(Order::parse(r#"{"number": 1, "tags": null, "x": 2}"#), Ok(Order { number: 1, tags: None }));
    }
}
