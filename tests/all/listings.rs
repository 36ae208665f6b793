//! Each built-in's `tools.json` spares a first start from compiling it, so it has to be what the built-in lists.

use std::path::Path;

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::support::{Project, guest};

/// What the host keeps of a component's own answer, once that has been dropped in.
fn real_listing(wasm: &[u8]) -> Value {
    let project = Project::new();
    project.connector("copy", wasm, "").run(&["log"]).success();
    let file = Sha256::digest(wasm).iter().map(|byte| format!("{byte:02x}")).collect::<String>() + ".json";
    let versions = std::fs::read_dir(Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache")).unwrap().flatten();
    let kept = versions.filter_map(|version| std::fs::read(version.path().join(&file)).ok()).next();
    serde_json::from_slice(&kept.expect("the listing should be in the cache")).unwrap()
}

/// A tool a line, so that a change reads well in a diff.
fn as_a_file(listing: &Value) -> String {
    let tools: Vec<_> = listing["tools"].as_array().unwrap().iter().map(Value::to_string).collect();
    format!(
        "{{\"version\":{},\"kind\":{},\"tools\":[\n{}\n]}}\n",
        listing["version"],
        listing["kind"],
        tools.join(",\n")
    )
}

#[test]
fn the_listing_that_is_embedded_with_each_built_in_is_its_own() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let folders = ["guests", "replicas"].into_iter().flat_map(|parent| std::fs::read_dir(root.join(parent)).unwrap());
    let built_ins: Vec<_> = folders.map(|it| it.unwrap().path()).filter(|it| it.join("grants.toml").exists()).collect();
    assert!(built_ins.len() > 4);
    for folder in built_ins {
        let real = real_listing(&guest(folder.file_name().unwrap().to_str().unwrap()));
        let path = folder.join("tools.json");
        let embedded = || serde_json::from_slice::<Value>(&std::fs::read(&path).ok()?).ok();
        if std::env::var_os("STAGEHOST_UPDATE").is_some() && embedded().as_ref() != Some(&real) {
            std::fs::write(&path, as_a_file(&real)).unwrap();
        }
        assert!(embedded() == Some(real), "{} is stale. Run: STAGEHOST_UPDATE=1 cargo test listings", path.display());
    }
}
