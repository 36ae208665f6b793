//! Parquet files in Azure Blob Storage, filed as CSV or JSON documents.

mod download;
mod table;
mod tool;

stagehost_sdk::export! {
    connector {
        // Its only request is a GET, so the host may send it again. A tool that only reads could not file anything.
        idempotent "azure-blob-download" => tool::download,
            "Downloads a Parquet file from Azure Blob Storage and stores it as a CSV or JSON document, which \
             `file-list` then finds. Returns `documentRef`, `storagePath`, `rowCount` and `sizeBytes`.";
    }
}
