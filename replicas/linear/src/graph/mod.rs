//! The GraphQL endpoint. Parsing, validation, introspection and execution are apollo-compiler's.

mod connection;
mod filter;
mod mutation;
mod nodes;
mod operation;

use apollo_compiler::resolvers::Execution;
use apollo_compiler::response::JsonMap;
use apollo_compiler::validation::{DiagnosticList, Valid};
use apollo_compiler::{ExecutableDocument, Schema};
use serde_json::{Value, json};
use stagehost_replica_kit::{Error, Response, Result};

use crate::{Call, refusal};
use nodes::{Context, Node};
pub use operation::operation;

/// Linear's status when the request is sound and a field fails. As an error it has the call's writes dropped.
pub const FAILED_IN_A_FIELD: u16 = 200;

pub fn serve(call: &Call) -> Result<Response> {
    let mut schema = Schema::builder().parse(include_str!("schema.graphql"), "schema.graphql");
    // Each call reads the schema anew, and no tool needs this part.
    if call.sent_path().is_some() {
        schema = schema.parse(include_str!("unused.graphql"), "unused.graphql");
    }
    let schema = Valid::assume_valid(schema.build().map_err(|failed| Error::new(500, first_of(&failed.errors)))?);
    let document = ExecutableDocument::parse_and_validate(&schema, call.str("query"), "query")
        .map_err(|failed| refusal(first_of(&failed.errors) + " This replica has only a part of Linear's schema."))?;
    let variables: JsonMap = serde_json::from_value(call.get("variables").cloned().unwrap_or_else(|| json!({})))?;
    let execution =
        Execution::new(&schema, &document).raw_variable_values(&variables).enable_schema_introspection(true);
    let execution = execution.operation_name(call.text("operationName")).map_err(|error| refusal(error.message()))?;

    let context = Context::of(call);
    let response = execution.execute_sync(&Node::root(&context)).map_err(|error| refusal(error.message()))?;
    match response.errors.first() {
        Some(error) => Err(Error::new(FAILED_IN_A_FIELD, &error.message)),
        None => {
            let mut body = json!({ "data": response.data });
            drop_empty_fractions(&mut body);
            Ok(Response::ok(body))
        }
    }
}

/// Linear writes a whole Float as `5`, not `5.0`, and typed clients read it as an integer.
fn drop_empty_fractions(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_empty_fractions),
        Value::Object(fields) => fields.values_mut().for_each(drop_empty_fractions),
        Value::Number(number) => {
            if let Some(float) = number.as_f64().filter(|float| *float == (*float as i64) as f64) {
                *number = (float as i64).into();
            }
        }
        _ => {}
    }
}

fn first_of(errors: &DiagnosticList) -> String {
    let Some(error) = errors.iter().next().map(|error| error.to_json()) else { return String::new() };
    let place = error.locations.first().map(|at| format!(" (line {}, column {})", at.line, at.column));
    format!("{}{}.", error.message, place.unwrap_or_default())
}
