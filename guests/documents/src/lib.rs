//! Documents filed under reference keys, in a project's `data/files/` folder.

mod content;
mod tools;

stagehost_sdk::export! {
    connector {
        write "file-store" => tools::store,
            "Stores a document under a reference key and returns its `documentRef`. Given `documentRef` in place of \
             content, it moves stored documents to that key.";
        read "file-list" => tools::list, "Lists the documents under a reference key, oldest first.";
    }
}
