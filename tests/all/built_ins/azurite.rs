//! `azure-blob-download` against Microsoft's emulator, which checks signatures, and files that pyarrow writes.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use super::assert_not_stored;
use super::azure_blob::{ORDERS_CSV, Storage};
use crate::support::Output;

const ACCOUNT: &str = "devstoreaccount1";
/// The emulator's published key.
const KEY: &str = "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw==";

/// On a free loopback port, with the container `lake` filled.
struct Azurite {
    server: Child,
    origin: String,
    sas: String,
}

impl Azurite {
    fn start() -> Self {
        let mut command = Command::new("azurite-blob");
        command.args(["--blobHost", "127.0.0.1", "--blobPort", "0"]);
        command.args(["--disableTelemetry", "--inMemoryPersistence", "--silent"]);
        let server = command.stdout(Stdio::piped()).spawn().expect("azurite-blob is not on PATH");
        let mut azurite = Self { server, origin: String::new(), sas: String::new() };
        let mut lines = BufReader::new(azurite.server.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        azurite.origin = lines.find_map(|line| Some(line.split_once("listens on ")?.1.to_owned())).unwrap();

        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/all/built_ins/parquet_files.py");
        let connection_string = format!("BlobEndpoint={}/{ACCOUNT};{}", azurite.origin, shared_key(KEY));
        let mut upload = Command::new("python3");
        upload.args([script, "upload", &connection_string]).env("no_proxy", "127.0.0.1");
        azurite.sas = Output::of(&mut upload).success().stdout.trim().into();
        azurite
    }

    fn storage(&self, credential: &str) -> Storage {
        Storage::at(&self.origin, ACCOUNT, credential)
    }
}

impl Drop for Azurite {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

fn shared_key(key: &str) -> String {
    format!("AccountName={ACCOUNT};AccountKey={key}")
}

#[test]
#[ignore = "needs azurite-blob, and python3 with pyarrow and azure-storage-blob"]
fn azurite_accepts_each_right_credential_and_no_wrong_one() {
    let azurite = Azurite::start();
    let sas = format!("SharedAccessSignature={}", azurite.sas);
    let signature = azurite.sas.split_once("sig=").unwrap().1.split('&').next().unwrap();
    for credential in [&shared_key(KEY), "UseDevelopmentStorage=true", &sas] {
        let storage = azurite.storage(credential);
        assert_eq!(storage.document("2026 Q1/größe 日本+100%?#&=(1).parquet", "csv"), ORDERS_CSV, "{credential}");
        storage.download("Orders.parquet", "csv").refused(&["BlobNotFound"]);
        assert_not_stored(&storage.project, KEY);
        assert_not_stored(&storage.project, signature);
    }
    for credential in [&shared_key("d3Jvbmcga2V5"), &sas.replace(signature, "d3Jvbmcga2V5"), ""] {
        azurite.storage(credential).download("orders.parquet", "csv").refused(&["403", "key or SAS"]);
    }
}

#[test]
#[ignore = "needs azurite-blob, and python3 with pyarrow and azure-storage-blob"]
fn what_pyarrow_writes_is_converted_without_loss() {
    let azurite = Azurite::start();
    let storage = azurite.storage(&shared_key(KEY));

    let types = storage.document("types.parquet", "json");
    let expected = concat!(
        r#"{"bool":true,"int8":-128,"uint32":4294967295,"int64":-9223372036854775808,"uint64":18446744073709551615,"#,
        r#""float16":1.5,"float32":0.1,"floats":[1e300,2.0,"NaN","-Infinity"],"small":-1.5,"#,
        r#""whole":100000000000000000,"#,
        r#""huge":-1234567890123456789012345678901234567890.0123456789,"millis":"1970-01-01T00:00:01.001Z","#,
        r#""local":"1969-12-31T23:59:59.999999999","last":"9999-12-31T00:00:00","time32":"09:30:00","#,
        r#""time64":"23:59:59.999999999","binary":"/wA=","uuid":"00000000-0000-0000-0000-0000000000ff","#,
        r#""category":"a","nothing":null,"map":{"7":"2026-01-02","8":null},"grid":[[1,null],[],null],"#,
        r#""wrapped":{"inner":{"a":"x","b":["2026-01-02"]}}},"#,
    );
    assert_eq!(types.lines().nth(1), Some(expected));
    assert!(serde_json::from_str::<Value>(&types).unwrap()[1].as_object().unwrap().values().all(Value::is_null));
    for blob in ["spark.parquet", "spark-plain.parquet"] {
        assert_eq!(
            storage.document(blob, "csv"),
            "at\n2026-03-01T09:00:00.123456789Z\n1969-12-31T23:59:59.999999999Z\n"
        );
    }

    assert_eq!(storage.document("two-level.parquet", "csv"), "days\n\"[1,2]\"\n[]\n\"\"\n");

    let row = |n: u32| if n.is_multiple_of(7) { format!("{n},\n") } else { format!("{n},row {}\n", n % 100) };
    let many = "n,text\n".to_owned() + &(0..5_000).map(row).collect::<String>();
    for codec in ["none", "snappy", "gzip", "zstd", "lz4"] {
        for pages in ["1.0", "2.0"] {
            assert!(storage.document(&format!("{codec}-{pages}.parquet"), "csv") == many, "{codec}, pages {pages}");
        }
    }

    assert_eq!(storage.document("empty.parquet", "csv"), "id,\"note, short\",total,due,paid,lines\n");
    assert_eq!(serde_json::from_str::<Value>(&storage.document("empty.parquet", "json")).unwrap(), json!([]));
    storage.download("twins.parquet", "csv").refused(&["two columns named `a`"]);
    storage.download("vast.parquet", "csv").refused(&["over 16 MiB", "Split"]);
}
