//! Downloads, converts and files one blob.

use document_filing::Document;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stagehost_sdk::{Echoed, Error, Reply, Result, files};

use crate::download;
use crate::table::{self, Format};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Download {
    /// The container that holds the blob.
    container_name: String,
    /// The blob's full name, as in `2026/sales.parquet`.
    blob_path: String,
    /// `csv` (the default) or `json`.
    output_format: Option<String>,
    /// The key to store the document under. Default: the container's name.
    reference_key: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Downloaded {
    document_ref: String,
    storage_path: String,
    row_count: usize,
    size_bytes: usize,
}

pub fn download(Echoed(arguments, reply): Echoed<Download>) -> Result<Reply> {
    let (container, blob) = (arguments.container_name.trim(), arguments.blob_path.trim());
    let (format, extension, mime_type) =
        match arguments.output_format.unwrap_or_default().trim().to_lowercase().as_str() {
            "" | "csv" => (Format::Csv, "csv", "text/csv"),
            "json" => (Format::Json, "json", "application/json"),
            _ => return Err(Error::new("The argument `outputFormat` must be `csv` or `json`.")),
        };
    let key = match arguments.reference_key.as_deref().filter(|key| !key.trim().is_empty()) {
        Some(key) => files::plain_name("referenceKey", key)?,
        None => files::plain_name("containerName", container)?,
    };

    let parquet = download::blob(container, blob)?;
    let problem = format!("The blob {container}/{blob} cannot be converted");
    // `parquet` panics on some damaged files. The host quotes what a crashed component printed last.
    let last_words = format!("{problem}: it is damaged, or uses a part of Parquet that is not supported");
    std::panic::set_hook(Box::new(move |panic| eprintln!("{last_words} ({}).", panic.payload_as_str().unwrap_or("?"))));
    let table = table::convert(parquet, format).map_err(|why| Error::new(format!("{problem}: {why}.")))?;

    let name = blob.rsplit('/').next().unwrap_or(blob);
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let (document_ref, document) = Document::add(key, &format!("{stem}.{extension}"), mime_type, &table.bytes)?;
    let (storage_path, size_bytes) = (document.path(), table.bytes.len());
    reply.with_result(&Downloaded { document_ref, storage_path, row_count: table.rows, size_bytes })
}
