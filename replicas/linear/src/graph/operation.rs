//! What a request asks for, in the name and the arguments by which the gate knows it.

use apollo_compiler::ast::{self, Definition, Document, OperationDefinition, Selection};
use serde_json::{Map, Value, json};
use stagehost_replica_kit::{Args, Operation, Result};

use super::first_of;
use super::mutation::MUTATIONS;
use crate::refusal;

pub fn operation(request: &Args) -> Result<Operation> {
    let document =
        Document::parse(request.str("query"), "query").map_err(|failed| refusal(first_of(&failed.errors)))?;
    let operations = document.definitions.iter().filter_map(Definition::as_operation_definition);
    let wanted = request.text("operationName");
    let operations =
        operations.filter(|it| wanted.is_none_or(|wanted| it.name.as_ref().is_some_and(|it| it == wanted)));
    let [operation] = Vec::from_iter(operations)[..] else {
        return Err(refusal("The request needs one operation, or an operationName that names one."));
    };
    if !operation.operation_type.is_mutation() {
        return Ok(Operation { name: "query", only_reads: true, arguments: Map::new() });
    }
    let [Selection::Field(field)] = &operation.selection_set[..] else {
        return Err(refusal(
            "Each mutation is gated and journaled by its name, so send one a request, as a plain field.",
        ));
    };
    let unknown = || refusal(format!("The mutation {} is not supported by this replica.", field.name));
    let (_, name, ..) = MUTATIONS.iter().find(|(its, ..)| field.name == *its).ok_or_else(unknown)?;

    let variables = variables_of(operation, request.get("variables").unwrap_or(&Value::Null));
    let mut given = Map::from_iter(
        field.arguments.iter().filter_map(|it| Some((it.name.to_string(), json_of(&it.value, &variables)?))),
    );
    // The input's fields stand beside `id`, as they do for the tool.
    let mut arguments = if let Some(Value::Object(input)) = given.shift_remove("input") { input } else { Map::new() };
    arguments.extend(given);
    Ok(Operation { name, only_reads: false, arguments })
}

fn variables_of(operation: &OperationDefinition, given: &Value) -> Map<String, Value> {
    let value = |variable: &ast::VariableDefinition| {
        given.get(variable.name.as_str()).cloned().or_else(|| json_of(variable.default_value.as_ref()?, &Map::new()))
    };
    operation.variables.iter().filter_map(|variable| Some((variable.name.to_string(), value(variable)?))).collect()
}

/// `None` for a variable that has no value.
fn json_of(value: &ast::Value, variables: &Map<String, Value>) -> Option<Value> {
    Some(match value {
        ast::Value::Null => Value::Null,
        ast::Value::Variable(name) => variables.get(name.as_str())?.clone(),
        ast::Value::Enum(name) => name.as_str().into(),
        ast::Value::String(text) => text.as_str().into(),
        ast::Value::Boolean(value) => json!(value),
        ast::Value::Int(number) => serde_json::from_str(number.as_str()).ok()?,
        ast::Value::Float(number) => serde_json::from_str(number.as_str()).ok()?,
        ast::Value::List(items) => items.iter().map(|item| json_of(item, variables).unwrap_or_default()).collect(),
        ast::Value::Object(fields) => {
            fields.iter().filter_map(|(name, value)| Some((name.to_string(), json_of(value, variables)?))).collect()
        }
    })
}
