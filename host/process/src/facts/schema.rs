//! A fact whose type is a JSON Schema.

use jsonschema::Validator;
use serde_json::Value;

use super::{clip, coerce, quote_value};

const LONGEST_REASON: usize = 300;

#[derive(Debug)]
pub struct Schema {
    source: Value,
    validator: Validator,
}

impl Schema {
    /// Compiles a schema, or says what is wrong with it. A `$ref` may point only into the schema itself.
    pub fn new(source: Value) -> Result<Self, String> {
        match jsonschema::options().offline().should_validate_formats(true).build(&source) {
            Ok(validator) => Ok(Self { source, validator }),
            Err(error) => Err(clip(&error.to_string(), LONGEST_REASON)),
        }
    }

    pub fn source(&self) -> &Value {
        &self.source
    }

    pub(super) fn accept(&self, name: &str, value: &Value) -> Result<Value, String> {
        let mut value = value.clone();
        coerce::coerce_fact(name, &self.source, &mut value)?;
        if let Err(error) = self.validator.validate(&value) {
            let path = clip(&error.instance_path().to_string().replace('/', "."), LONGEST_REASON);
            let reason = error.masked_with(quote_value(error.instance())).to_string();
            return Err(format!("Fact \"{name}{path}\": {}.", clip(&reason, LONGEST_REASON)));
        }
        Ok(value)
    }
}
