//! Pulls from a real registry.

use std::fs::File;
use std::net::TcpListener;
use std::process::{Child, Command};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::json;

use super::artifact::{Artifact, MANIFEST_TYPE, POLICY_TYPE};
use super::*;
use crate::support::{eventually, guest};

const LOGIN: &str = "ada:open sesame";
/// The same, with the password through bcrypt.
const HTPASSWD: &str = "ada:$2b$04$RHNCOOvTeFKKcLoHNlR3BuAduX1EhmGNx1rN/SzkywYSNBQc0AeD6";

struct Registry {
    address: String,
    server: Child,
    _folder: Project,
}

impl Registry {
    fn start(needs_login: bool) -> Self {
        let folder = Project::new();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let mut config = json!({
            "version": "0.1",
            "storage": { "filesystem": { "rootdirectory": "storage" } },
            "http": { "addr": address },
        });
        if needs_login {
            config["auth"] = json!({ "htpasswd": { "realm": "tests", "path": "htpasswd" } });
        }
        folder.write("config.yml", config.to_string()).write("htpasswd", HTPASSWD);
        let log = File::create(folder.path("log")).unwrap();
        let mut command = Command::new("docker-registry");
        command.args(["serve", "config.yml"]).current_dir(folder.path("")).stdout(log.try_clone().unwrap()).stderr(log);
        let mut server = command.spawn().expect("docker-registry is not on PATH");
        eventually("the registry to listen", || {
            assert!(server.try_wait().unwrap().is_none(), "{}", folder.read("log"));
            folder.read("log").contains("listening on").then_some(())
        });
        Self { address, server, _folder: folder }
    }

    /// Returns the repository's full name.
    fn push(&self, tag: &str, artifact: &Artifact) -> String {
        let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
        let (url, login) =
            (format!("http://{}/v2/acme/probe", self.address), format!("Basic {}", BASE64.encode(LOGIN)));
        let put = |url: String, kind: &str, bytes: &[u8]| {
            agent.put(url).header("authorization", &login).content_type(kind).send(bytes).unwrap();
        };
        for (digest, bytes) in &artifact.blobs {
            let upload =
                agent.post(format!("{url}/blobs/uploads/")).header("authorization", &login).send_empty().unwrap();
            let place = upload.headers()["location"].to_str().unwrap();
            put(format!("{place}&digest={digest}"), "application/octet-stream", bytes);
        }
        put(format!("{url}/manifests/{tag}"), MANIFEST_TYPE, artifact.manifest.to_string().as_bytes());
        format!("{}/acme/probe", self.address)
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

#[test]
#[ignore = "needs docker-registry"]
fn a_component_is_pulled_by_tag_and_its_pin_fetches_the_same_after_the_tag_has_moved() {
    let (registry, project) = (Registry::start(false), Project::new());
    let first = Artifact::of(&[("application/wasm", &guest("probe")), (POLICY_TYPE, POLICY.as_bytes())]);
    let repository = registry.push("latest", &first);

    let output = add(&project, &[&format!("oci://{repository}:latest")]).success();
    assert_says(&output.stderr, &["api.example.com", "not granted"]);
    assert_eq!(installed(&project), ["probe.pin", "probe.wasm"]);
    let source = format!("oci://{repository}:latest@{}", first.digest());
    assert_eq!(listed(&project, "probe")["pin"]["source"], source);

    registry.push("latest", &Artifact::of(&[("application/wasm", &guest("json"))]));
    assert_eq!(add(&project, &[&repository, "--json"]).success().json()["digest"], digest(&guest("json")));
    for pinned in [source, format!("{repository}@{}", first.digest())] {
        let report = add(&project, &[&pinned, "--grant", "--json"]).success().json();
        assert_eq!(report["digest"], digest(&guest("probe")));
    }
    assert_eq!(project.read("connectors/probe.policy.yaml"), POLICY);

    for missing in [format!("{repository}:2"), format!("{repository}-other:latest")] {
        assert_bad_input(&add(&project, &[&missing]), &[&missing, "no such repository, tag or digest"]);
    }
}

#[test]
#[ignore = "needs docker-registry"]
fn a_login_comes_from_variables_or_from_dockers_settings() {
    let (registry, project) = (Registry::start(true), Project::new());
    let repository = registry.push("latest", &Artifact::of(&[("application/wasm", &guest("probe"))]));
    let pull = |variables: &[(&str, &str)]| {
        let mut command = project.command(&["connector", "add", &repository]);
        Output::of(command.env("DOCKER_CONFIG", project.path("docker")).envs(variables.iter().copied()))
    };
    let login = |password| [("STAGEHOST_REGISTRY_USERNAME", "ada"), ("STAGEHOST_REGISTRY_PASSWORD", password)];

    assert_bad_input(&pull(&[]), &["refused access", "STAGEHOST_REGISTRY_PASSWORD"]);
    assert_bad_input(&pull(&login("")), &["Set both"]);
    let refused = pull(&login("open barley"));
    assert_bad_input(&refused, &["refused access"]);
    assert!(!refused.stderr.contains("barley"));
    pull(&login("open sesame")).success();

    let auths = json!({ "auths": { &registry.address: { "auth": BASE64.encode(LOGIN) } } });
    project.write("docker/config.json", auths.to_string());
    pull(&[]).success();
}
