//! The JSON collections in a project's `data/` folder: each `NAME.json` is an array of objects.

mod collection;
mod describe;
mod edit;
mod encoding;
mod read;
mod record;
mod write;

stagehost_sdk::export! {
    connector {
        read "json-read" => read::json_read,
            "Finds the first record of a collection whose field has a given value. Returns the record's fields, and \
             the whole record, or null if there is none, under the key named by `returns`.";
        read "find-json-record" => read::find_record,
            "Finds the first record of a collection whose field has a given value. Returns it, or null, as `record`.";
        read "json-paginated-read" => read::page,
            "Reads a page of a collection. Returns its records under the keys \"0\", \"1\" and so on, with `total` \
             and `nextStartRow`, which is null after the last page.";
        write "json-write" => write::json_write,
            "Merges fields into the record that has the same id, or adds a record, in an existing collection.";
        read "describe-data-sources" => describe::collections,
            "Lists the collections, each with its size, its field names and a sample record.";
    }
}
