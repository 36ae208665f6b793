//! The tool that tells an agent what data there is.

use serde::Serialize;
use serde_json::value::RawValue;
use stagehost_sdk::{Echoed, Error, NoArguments, Reply, Result};

use crate::collection::{self, Collection, Listed};
use crate::record::Record;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Description {
    name: String,
    record_count: usize,
    sample_fields: Vec<String>,
    sample_record: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

pub fn collections(Echoed(_, mut reply): Echoed<NoArguments>) -> Result<Reply> {
    let descriptions = collection::list()?.into_iter().map(|Listed { name, file }| match describe(&file) {
        Ok(description) => Description { name, ..description },
        Err(error) => Description { name, error: Some(error.message), ..Description::default() },
    });
    let descriptions: Vec<Description> = descriptions.collect();
    reply.set("collections", &descriptions)?;
    if let Some(key) = reply.returns() {
        reply.set(key, &descriptions)?;
    }
    Ok(reply)
}

fn describe(file: &str) -> Result<Description> {
    let collection = Collection::read(file)?.ok_or_else(|| Error::new("The file has just been removed."))?;
    let rows = collection.rows()?;
    let Some(first) = rows.first() else { return Ok(Description::default()) };
    let sample = Record::parse(first)?;
    Ok(Description {
        record_count: rows.len(),
        sample_fields: sample.fields.into_iter().map(|(name, _)| name.into_owned()).collect(),
        sample_record: Some(sample.json.to_owned()),
        ..Description::default()
    })
}
