//! `azure-blob-download` against a stand-in. `parquet_files.py fixtures` writes the two Parquet files.

use serde_json::{Value, json};

use super::assert_not_stored;
use crate::support::{Answer, Client, Mock, Project, Received, Reply};

/// Two row groups, with a different codec for each column.
const ORDERS: &[u8] = include_bytes!("orders.parquet");
const BROTLI: &[u8] = include_bytes!("brotli.parquet");
const KEY: &str = "bWFkZS11cCBrZXkgZm9yIHRlc3Rz+/8=";

pub const ORDERS_CSV: &str = "id,\"note, short\",total,due,paid,lines\n\
    1,\"Zoë said \"\"hi\"\", twice\",12.50,2026-03-01,2026-03-01T09:00:00.123456Z,\
    \"[{\"\"sku\"\":\"\"a\"\",\"\"on\"\":\"\"2026-01-02\"\"},null]\"\n\
    2,\"two\r\nlines\",-0.05,1969-12-31,1969-12-31T23:59:59Z,[]\n\
    3,,,,,\n";
const ORDERS_JSON: &str = concat!(
    r#"[
{"id":1,"note, short":"Zoë said \"hi\", twice","total":12.50,"due":"2026-03-01","#,
    r#""paid":"2026-03-01T09:00:00.123456Z","lines":[{"sku":"a","on":"2026-01-02"},null]},
{"id":2,"note, short":"two\r\nlines","total":-0.05,"due":"1969-12-31","paid":"1969-12-31T23:59:59Z","lines":[]},
{"id":3,"note, short":null,"total":null,"due":null,"paid":null,"lines":null}
]
"#
);

/// A project whose storage account is at a server of the test's own.
pub struct Storage {
    pub client: Client,
    pub project: Project,
}

impl Storage {
    pub fn at(origin: &str, account: &str, credential: &str) -> Self {
        let project = Project::new();
        project.write("connectors/azure-blob.toml", format!("[http]\nallow = [\"{origin}\"]"));
        let connection_string = format!("BlobEndpoint={origin}/{account};{credential}");
        project.write(".env", format!("AZURE_STORAGE_CONNECTION_STRING=\"{connection_string}\""));
        Self { client: project.serve(&[]), project }
    }

    fn with_key(mock: &Mock) -> Self {
        Self::at(&mock.url(""), "acme", &format!("AccountName=acme;AccountKey={KEY}"))
    }

    pub fn download(&self, blob: &str, format: &str) -> Reply {
        let arguments = json!({ "containerName": "lake", "blobPath": blob, "outputFormat": format });
        self.client.call("azure-blob-download", arguments)
    }

    #[track_caller]
    pub fn document(&self, blob: &str, format: &str) -> String {
        self.project.read(self.download(blob, format).ok()["storagePath"].as_str().unwrap())
    }

    fn listed(&self, key: &str) -> Value {
        self.client.call("file-list", json!({ "referenceKey": key })).ok()["documents"].take()
    }
}

fn orders(_: &Received) -> Answer {
    Answer::text(200, ORDERS)
}

#[test]
fn parquet_becomes_csv_or_json() {
    let storage = Storage::with_key(&Mock::start(orders));
    assert_eq!(storage.document("orders.parquet", ""), ORDERS_CSV);
    assert_eq!(storage.document("orders.parquet", " JSON "), ORDERS_JSON);
    assert_eq!(storage.listed("lake").as_array().unwrap().len(), 2);
}

#[test]
fn a_download_is_a_document_like_any_other() {
    let mock = Mock::start(orders);
    let storage = Storage::with_key(&mock);
    let arguments = json!({ "containerName": "lake", "blobPath": "Q1 2026/größe.parquet", "referenceKey": "claim-7" });
    let result = storage.client.call("azure-blob-download", arguments).ok();
    assert_eq!(mock.received()[0].path, "/acme/lake/Q1%202026/gr%C3%B6%C3%9Fe.parquet");
    assert!(mock.received()[0].header("authorization").unwrap().starts_with("SharedKey acme:"));

    let reference = result["documentRef"].as_str().unwrap();
    let path = format!("data/files/claim-7/{reference}.csv");
    let facts = ["storagePath", "rowCount", "sizeBytes", "containerName"].map(|key| result[key].clone());
    assert_eq!(facts, [json!(path), json!(3), json!(ORDERS_CSV.len()), json!("lake")]);

    let file = json!({ "referenceKey": "claim-8", "fileName": "note.txt", "contentBase64": "aGk=" });
    storage.client.call("file-store", file).ok();
    storage.client.call("file-store", json!({ "referenceKey": "claim-8", "documentRef": reference })).ok();
    let described = |it: &Value| json!([it["originalName"], it["mimeType"], it["sizeBytes"]]);
    let mut listed: Vec<_> = storage.listed("claim-8").as_array().unwrap().iter().map(described).collect();
    listed.sort_by_key(Value::to_string);
    assert_eq!(listed, [json!(["größe.csv", "text/csv", ORDERS_CSV.len()]), json!(["note.txt", "text/plain", 2])]);
}

#[test]
fn a_blob_that_cannot_be_converted_is_named_and_nothing_is_stored() {
    let cases = [
        (b"id,total\n1,2\n".to_vec(), "not a Parquet file"),
        (Vec::new(), "not a Parquet file"),
        (ORDERS[..ORDERS.len() / 2].to_vec(), "damaged or cut short"),
        ([&ORDERS[..4], &[0xFF; 60], &ORDERS[64..]].concat(), "damaged"),
        (b"PARE....PARE".to_vec(), "encrypted"),
        (BROTLI.to_vec(), "compressed with BROTLI"),
    ];
    let served = cases.clone();
    let storage = Storage::with_key(&Mock::start(move |request| Answer::text(200, served[request.number].0.clone())));
    for (_, reason) in cases {
        storage.download("a.parquet", "csv").refused(&["lake/a.parquet", reason]);
    }
    assert_eq!(storage.listed("lake"), json!([]));
}

#[test]
fn damage_anywhere_in_a_blob_is_read_past_or_reported() {
    const STEP: usize = 41;
    let mock = Mock::start(|request| {
        let mut damaged = ORDERS.to_vec();
        damaged[request.number * STEP] ^= 0x55;
        Answer::text(200, damaged)
    });
    let storage = Storage::with_key(&mock);
    let replies = (0..ORDERS.len() / STEP).map(|_| storage.download("a.parquet", "json"));
    let refusals = replies.filter(|reply| reply.is_error).map(|reply| reply.refused(&["lake/a.parquet cannot be"]));
    assert!(refusals.count() > 0);
}

#[test]
fn a_refusal_by_azure_says_what_to_check() {
    let cases = [
        (404, "BlobNotFound", "`blobPath`"),
        (404, "ContainerNotFound", "`containerName`"),
        (403, "AuthenticationFailed", "AZURE_STORAGE_CONNECTION_STRING"),
        (500, "OperationTimedOut", "Try again"),
    ];
    let storage = Storage::with_key(&Mock::start(move |request| {
        let (status, code, _) = cases[request.number];
        Answer::text(status, "<Error/>").header("x-ms-error-code", code)
    }));
    for (status, code, advice) in cases {
        storage.download("a.parquet", "csv").refused(&["lake/a.parquet", &status.to_string(), code, advice]);
    }
}

#[test]
fn a_faulty_call_or_setting_is_refused_by_name_and_sends_nothing() {
    let mock = Mock::start(orders);
    let storage = Storage::with_key(&mock);
    storage.download("a.parquet", "xlsx").refused(&["`outputFormat`"]);
    storage.download("../other/a.parquet", "csv").refused(&["`blobPath`"]);
    let arguments = json!({ "containerName": "lake", "blobPath": "a", "referenceKey": "../up" });
    storage.client.call("azure-blob-download", arguments).refused(&["`referenceKey`"]);

    let arguments = json!({ "containerName": "lake", "blobPath": "a" });
    let call = |project: &Project| project.call("azure-blob-download", arguments.clone());
    call(&Project::new()).refused(&["AZURE_STORAGE_CONNECTION_STRING is not set", ".env"]);
    let mistyped = Storage::at(&mock.url(""), "acme", "AccountName=acme;AccountKey=not-base64");
    assert!(!call(&mistyped.project).refused(&["AccountKey"]).to_string().contains("not-base64"));
    std::fs::remove_file(storage.project.path("connectors/azure-blob.toml")).unwrap();
    call(&storage.project).refused(&["connectors/azure-blob.toml", &mock.url("")]);
    assert!(mock.received().is_empty());
}

#[test]
fn neither_a_key_nor_a_signature_is_stored_or_shown() {
    for (credential, query) in [
        (format!("AccountName=acme;AccountKey={KEY}"), ""),
        (
            "SharedAccessSignature=sv=2023-11-03&sig=bWFkZS11cCBz%2B%2F8%3D&sp=r".into(),
            "sig=bWFkZS11cCBz%2B%2F8%3D&sp=r",
        ),
        ("SharedAccessSignature=?sp=r&sig=bWFkZS11cCBz%2b/8%3d".into(), "?sp=r&sig=bWFkZS11cCBz%2b/8%3d"),
        ("SharedAccessSignature=sig=bWFkZS11cCBz+/8=&sp=r".into(), "?sig=bWFkZS11cCBz%2B%2F8%3D&sp=r"),
    ] {
        let mock = Mock::start(|request| match request.number {
            0 => orders(request),
            1 => Answer::text(403, format!("<Error>{} is not valid</Error>", request.path)),
            _ => Answer::HangUp,
        });
        let storage = Storage::at(&mock.url(""), "acme", &credential);
        let replies = [(); 3].map(|()| storage.download("a.parquet", "csv"));
        assert_eq!(replies.each_ref().map(|reply| reply.is_error), [false, true, true]);
        assert!(mock.received()[0].path.ends_with(query), "{}", mock.received()[0].path);

        // How the key and every spelling of the signature start.
        let start = "bWFkZS11cCB";
        assert!(!format!("{replies:?}{}", storage.client.stderr()).contains(start), "{credential}: {replies:?}");
        assert_not_stored(&storage.project, start);
    }
}
