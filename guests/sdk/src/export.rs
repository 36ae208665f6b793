//! [`export!`](crate::export!) and the functions that it expands to.

use serde::Serialize;
use serde_json::Value;

pub use crate::bindings::exports::stagehost::component::tools::Guest;
use crate::{Arguments, Error, Result};

/// Exports a `connector`, whose tools agents call, or a `job`, whose tools only slices call.
///
/// Each line is `EFFECT "name" => function, "description";`. The function takes one [`Arguments`] and returns a
/// [`Result`] of anything that serialises. The effect tells the host what it may do after a crash:
///
/// | effect | the tool | an unanswered request |
/// |---|---|---|
/// | `read` | changes nothing | is sent again |
/// | `idempotent` | changes things, but twice is the same as once | is sent again |
/// | `write` | changes things | waits for an operator |
///
/// `as items`, `as content` or `as prompt` after the name says how a client is shown the result; see [`mcp`](crate::mcp).
///
/// The macro defines `pub struct Component`. See the [crate's page](crate) for an example.
#[macro_export]
macro_rules! export {
    ($kind:ident { $($effect:ident $name:literal $(as $form:ident)? => $function:path, $description:expr;)+ }) => {
        /// The tools that this component exports.
        pub struct Component;

        impl $crate::export::Guest for Component {
            fn list() -> ::std::string::String {
                // In full, since an import here would hide a tool's function of the same name.
                let tools = [$($crate::export::describe($name, $description, $crate::export::Effect::$effect, $function)
                    $(.in_form($crate::export::Form::$form))?),+];
                $crate::export::list($crate::export::Kind::$kind, &tools)
            }

            fn call(
                name: ::std::string::String,
                arguments: ::std::string::String,
            ) -> ::std::result::Result<::std::string::String, ::std::string::String> {
                let outcome = match name.as_str() {
                    $($name => $crate::export::call($function, &arguments),)+
                    _ => ::std::result::Result::Err($crate::export::unknown_tool(&name)),
                };
                outcome.map_err($crate::export::encode_error)
            }
        }

        // Native linkers reject the symbols that WIT names turn into.
        #[cfg(target_arch = "wasm32")]
        $crate::bindings::export_tools!(Component with_types_in $crate::bindings);
    };
}

/// Spelled as in the macro and on the wire.
#[allow(non_camel_case_types)]
#[derive(Serialize)]
pub enum Kind {
    connector,
    job,
}

/// Spelled as in the macro and on the wire.
#[allow(non_camel_case_types)]
#[derive(Serialize)]
pub enum Effect {
    read,
    write,
    idempotent,
}

/// Spelled as in the macro and on the wire.
#[allow(non_camel_case_types)]
#[derive(Serialize)]
pub enum Form {
    items,
    content,
    prompt,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Tool {
    name: &'static str,
    description: &'static str,
    input_schema: Value,
    effect: Effect,
    #[serde(skip_serializing_if = "Option::is_none")]
    form: Option<Form>,
}

impl Tool {
    #[must_use]
    pub fn in_form(self, form: Form) -> Self {
        Self { form: Some(form), ..self }
    }
}

pub fn describe<A: Arguments, R>(
    name: &'static str,
    description: &'static str,
    effect: Effect,
    _function: impl FnOnce(A) -> Result<R>,
) -> Tool {
    Tool { name, description, input_schema: A::schema(), effect, form: None }
}

pub fn list(kind: Kind, tools: &[Tool]) -> String {
    #[derive(Serialize)]
    struct Listing<'a> {
        version: u32,
        kind: Kind,
        tools: &'a [Tool],
    }
    serde_json::to_string(&Listing { version: 1, kind, tools }).expect("text and JSON values always serialise")
}

pub fn call<A: Arguments, R: Serialize>(function: impl FnOnce(A) -> Result<R>, arguments: &str) -> Result<String> {
    Ok(serde_json::to_string(&function(A::parse(arguments)?)?)?)
}

pub fn unknown_tool(name: &str) -> Error {
    Error::new(format!("This component has no tool `{name}`."))
}

pub fn encode_error(error: Error) -> String {
    serde_json::to_string(&error).expect("text and JSON values always serialise")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::NoArguments;

    fn answer(_: NoArguments) -> Result<u8> {
        Ok(42)
    }

    fn busy(_: NoArguments) -> Result<()> {
        Err(Error::retryable("Busy.").with_body(json!({ "wait": 1 })))
    }

    crate::export! {
        job {
            read "answer" => answer, "Answers.";
            idempotent "busy" => busy, "Fails.";
        }
    }

    #[test]
    fn the_listing_is_as_the_wit_describes() {
        let schema = json!({ "type": "object", "properties": {} });
        let expected = json!({ "version": 1, "kind": "job", "tools": [
            { "name": "answer", "description": "Answers.", "inputSchema": schema, "effect": "read" },
            { "name": "busy", "description": "Fails.", "inputSchema": schema, "effect": "idempotent" },
        ]});
        assert_eq!(serde_json::from_str::<Value>(&Component::list()).unwrap(), expected);
    }

    #[test]
    fn a_call_answers_with_a_result_or_an_error() {
        let call = |name: &str| Component::call(name.into(), "{}".into());
        assert_eq!(call("answer").unwrap(), "42");
        assert_eq!(call("busy").unwrap_err(), r#"{"message":"Busy.","retryable":true,"body":{"wait":1}}"#);
        assert_eq!(call("other").unwrap_err(), r#"{"message":"This component has no tool `other`."}"#);
    }
}
