//! Recordings, images and grants. There are no components, so nothing is compiled and nothing leaves the machine.

use std::path::Path;
use std::sync::LazyLock;

use serde_json::Value;
use sha2::{Digest, Sha256};
use stagehost_runtime::grants::Grants;
use stagehost_runtime::replay::Replayer;
use stagehost_runtime::{Environments, Installation, decode_text, parse_grants};
use tokio::runtime::{Builder, Runtime};

use crate::processes::is_placed;

static REACTOR: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap());

thread_local! {
    static REPLAYER: Replayer = {
        let project = Path::new(env!("CARGO_MANIFEST_DIR")).join("seeds/project");
        Replayer::new(&project, &[], REACTOR.handle().clone()).unwrap()
    };
    static ENVIRONMENTS: Environments = {
        let root = std::path::absolute("state").unwrap();
        std::fs::create_dir_all(&root).unwrap();
        Environments::of(&Installation::open(&root, None, &[], REACTOR.handle().clone()).unwrap(), &root).unwrap()
    };
}

/// A refusal names the file, and what an update has written replays.
pub fn recording(input: &[u8]) {
    let (sealed, mut updated) = (with_checks(input), Vec::new());
    REPLAYER.with(|replayer| {
        let _ = replayer.replay("a.jsonl", &mut &*input);
        match replayer.update("a.jsonl", &mut &*sealed, &mut updated) {
            Err(error) => assert!(error.to_string().starts_with("a.jsonl:"), "{error}"),
            Ok(verdict) if verdict.divergence.is_none() && verdict.changed > 0 => {
                let again = replayer.replay("a.jsonl", &mut &*updated).unwrap();
                assert!(again.divergence.is_none(), "{:?}", again.divergence);
            }
            Ok(_) => {}
        }
    });
}

/// Ends each line in the check that it needs to be read at all.
fn with_checks(input: &[u8]) -> Vec<u8> {
    let lines = input.split(|byte| *byte == b'\n').filter_map(|line| line.strip_suffix(b"}")).zip(1_u64..);
    let sealed = lines.map(|(line, number)| {
        let sum = Sha256::new().chain_update(number.to_be_bytes()).chain_update(line).finalize();
        [line, format!(",\"check\":\"{}\"}}\n", in_hex(&sum[..4])).as_bytes()].concat()
    });
    sealed.flatten().collect()
}

/// What is imported can be described, and its export comes back as it is.
pub fn image(input: &[u8]) {
    ENVIRONMENTS.with(|environments| {
        let copy = |image: &[u8]| {
            let _ = environments.delete("copy");
            environments.import_from("copy", "a.jsonl", image).map(|_| {
                let mut exported = Vec::new();
                environments.describe("copy").and_then(|_| environments.export("copy", &mut exported)).unwrap();
                String::from_utf8(exported).unwrap()
            })
        };
        if let Some(exported) = with_its_sum(input).and_then(|image| copy(image.as_bytes()).ok()) {
            assert_eq!(copy(exported.as_bytes()).unwrap(), exported);
        }
    });
}

fn with_its_sum(input: &[u8]) -> Option<String> {
    let (lines, last) = str::from_utf8(input).ok()?.trim_end().rsplit_once('\n')?;
    let mut last = serde_json::from_str(last).ok().filter(Value::is_object)?;
    last["end"] = lines.split('\n').count().into();
    last["sha256"] = in_hex(&Sha256::digest(format!("{lines}\n"))).into();
    Some(format!("{lines}\n{last}\n"))
}

fn in_hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// As a grants file and as a policy file. A deployment stores grants as JSON, so they have to come back from that.
pub fn grants(input: &[u8]) {
    let Ok(text) = decode_text(input) else { return };
    for file in ["a.toml", "a.yaml"] {
        match parse_grants(file, &text) {
            Err(problem) => is_placed(&problem, &[(file, &text)]),
            Ok(grants) => {
                let stored = serde_json::to_string(&grants).unwrap();
                assert_eq!(serde_json::from_str::<Grants>(&stored).map_err(|it| it.to_string()), Ok(grants));
            }
        }
    }
}
