//! Requests to any granted API, so that a process needs no connector of its own.

mod answer;
mod auth;
mod fields;
mod tools;
mod url;

stagehost_sdk::export! {
    connector {
        read "http-get" => tools::get,
            "Reads from an HTTP API that connectors/http-request.toml grants. Returns `status`, `headers` and `body`.";
        write "http-request" => tools::send,
            "Sends a request that may change something to an HTTP API that connectors/http-request.toml grants. \
             Returns `status`, `headers` and `body`.";
    }
}
