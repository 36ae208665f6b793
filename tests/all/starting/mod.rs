//! What a start does, and what it leaves for later.

#[cfg(target_os = "linux")]
mod drop_ins;
#[cfg(unix)]
mod first;
mod unseeded;

use sha2::{Digest, Sha256};

use crate::support::{Project, guest};

fn sha256(bytes: impl AsRef<[u8]>) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

#[test]
fn a_built_in_has_the_digest_of_its_bytes() {
    let listed = Project::new().run(&["connector", "list", "--json"]).success().json();
    let built_in = listed.as_array().unwrap().iter().find(|connector| connector["name"] == "json").unwrap();
    assert_eq!(built_in["digest"], format!("sha256:{}", sha256(guest("json"))));
}
