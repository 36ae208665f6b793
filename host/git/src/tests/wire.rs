//! The wire formats: packs that Git makes and reads, and requests that are wrong in every way.

use std::collections::BTreeSet;
use std::io::Write;

use fastrand::Rng;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use gix_pack::data::entry::Header;
use serde_json::json;

use super::oracle::Git;
use super::random::Random;
use super::{Memory, seeds};
use crate::wire::Version;
use crate::{SHA1, parse_id};

pub(super) const NONE: &str = "0000000000000000000000000000000000000000";
const MAIN: &str = "refs/heads/main";

/// An empty line stands for a flush, and `|` for a delimiter.
pub(super) fn lines(lines: &[&str]) -> Vec<u8> {
    let encode = |line: &&str| match *line {
        "" => "0000".to_owned(),
        "|" => "0001".to_owned(),
        line => format!("{:04x}{line}\n", line.len() + 5),
    };
    lines.iter().map(encode).collect::<String>().into_bytes()
}

fn sealed(mut pack: Vec<u8>) -> Vec<u8> {
    let mut hasher = gix_hash::hasher(SHA1);
    hasher.update(&pack);
    pack.extend(hasher.try_finalize().unwrap().as_bytes());
    pack
}

pub(super) fn pack(entries: &[(Header, Vec<u8>)]) -> Vec<u8> {
    let mut pack = gix_pack::data::header::encode(gix_pack::data::Version::V2, entries.len() as u32).to_vec();
    for (header, content) in entries {
        header.write_to(content.len() as u64, &mut pack).unwrap();
        // Stored as it is, so that damage to it often gets past zlib's own structure.
        let mut deflater = ZlibEncoder::new(pack, Compression::none());
        deflater.write_all(content).unwrap();
        pack = deflater.finish().unwrap();
    }
    sealed(pack)
}

fn damaged(bytes: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..rng.u8(1..4) {
        let place = rng.usize(..=bytes.len());
        let piece = place..bytes.len().min(place + rng.usize(1..12));
        match rng.u8(..8) {
            0 => bytes.truncate(place),
            1 => drop(bytes.drain(piece)),
            2 => bytes.extend_from_within(piece),
            3 => bytes[piece].fill(rng.choice([0, 0xff, b'0', b'f']).unwrap()),
            _ => bytes[piece].iter_mut().take(1).for_each(|byte| *byte = rng.u8(..)),
        }
    }
    bytes
}

impl Memory {
    /// Takes a push as a replica without rules would, and gives the report.
    pub(super) fn push_request(&mut self, request: &[u8]) -> String {
        let (mut push, staged) = self.open().receive(&mut &request[..]);
        let repository = self.open().with_pushed(Some(&staged));
        for update in json!(push.open_updates()).as_array().unwrap() {
            let arguments = json!({ "name": update["ref"], "target": update["new"] });
            if let Err(error) = repository.run("set-ref", &arguments.to_string()) {
                push.refuse(update["ref"].as_str().unwrap(), &error.to_string());
            }
        }
        let mut report = Vec::new();
        push.report(&mut report).unwrap();
        String::from_utf8(report).unwrap()
    }

    pub(super) fn push(&mut self, name: &str, new: &str, pack: &[u8]) -> String {
        self.push_request(&[&lines(&[&format!("{NONE} {new} {name}\0report-status"), ""]), pack].concat())
    }

    fn fetch(&mut self, version: Version, request: &[u8]) -> Vec<u8> {
        let mut answer = Vec::new();
        let outcome = self.open().upload(version, MAIN, &mut &request[..], &mut answer);
        assert_eq!(outcome.is_err(), answer.get(4..8) == Some(b"ERR "));
        answer
    }

    fn pack_for(&mut self, want: &str, haves: &[&str]) -> Vec<u8> {
        let haves = haves.iter().flat_map(|have| lines(&[&format!("have {have}")])).collect();
        let answer =
            self.fetch(Version::Zero, &[lines(&[&format!("want {want}"), ""]), haves, lines(&["done"])].concat());
        answer[answer.windows(4).position(|word| word == b"PACK").unwrap()..].to_vec()
    }

    fn ids(&self) -> BTreeSet<String> {
        self.documents.keys().filter_map(|key| Some(key.split_once("/objects/")?.1.to_owned())).collect()
    }
}

#[test]
fn packs_that_git_makes_with_either_kind_of_delta_give_exactly_the_reachable_objects() {
    let Some(git) = Git::new() else { return };
    for seed in seeds(20) {
        let (mut random, mut server) = (Random::new(seed), Memory::default());
        let (one, other) = random.branches();
        git.copy(&random.memory);
        let kind = if seed % 2 == 0 { "--delta-base-offset" } else { "--no-reuse-delta" };
        for (name, tip, revisions) in [(MAIN, &one, one.clone()), ("refs/heads/b", &other, format!("{other}\n^{one}"))]
        {
            let pack =
                git.run(&["pack-objects", "--stdout", "--revs", "--thin", kind], format!("{revisions}\n").as_bytes());
            let report = server.push(name, tip, &pack.stdout);
            assert!(report.contains(&format!("ok {name}")), "seed {seed}: {report}");
        }
        let reachable = git.says(&["rev-list", "--objects", "--no-object-names", &one, &other]);
        assert_eq!(server.ids(), reachable.lines().map(str::to_owned).collect(), "seed {seed}");
        assert!(
            server
                .documents
                .iter()
                .all(|(key, value)| key.contains("/refs/") || random.memory.documents[key] == *value)
        );
    }
}

#[test]
fn git_finds_nothing_missing_after_a_full_and_an_incremental_pack() {
    for seed in seeds(15) {
        let (Some(git), mut random) = (Git::new(), Random::new(seed)) else { return };
        let (one, other) = random.branches();
        random.memory.set_ref(MAIN, &one);
        random.memory.set_ref("refs/heads/b", &other);
        for (want, haves) in [(&one, &[][..]), (&other, &[one.as_str()])] {
            let output = git.run(&["index-pack", "--stdin", "--strict"], &random.memory.pack_for(want, haves));
            assert!(output.status.success(), "seed {seed}: {output:?}");
            git.says(&["rev-list", "--objects", want]);
        }
    }
}

#[test]
fn a_fetch_gets_only_what_it_lacks_and_a_ref_leads_to() {
    let mut memory = Memory::default();
    let first = memory.commit(&[], &[("a/1", "1"), ("b/2", "2"), ("b/3", "3")]);
    let (second, abandoned) =
        (memory.commit(&[&first], &[("b/2", "new")]), memory.commit(&[&first], &[("secret", "x")]));
    memory.set_ref(MAIN, &second);
    // The commit, two trees and one file.
    assert_eq!(memory.pack_for(&second, &[&first])[8..12], 4u32.to_be_bytes());
    assert_eq!(memory.pack_for(&first, &[])[8..12], 7u32.to_be_bytes());
    for want in [abandoned, memory.blob("x"), "1".repeat(40)] {
        let answer = memory.fetch(Version::Zero, &lines(&[&format!("want {want}"), "", "done"]));
        assert!(String::from_utf8(answer).unwrap().contains("ERR No ref"));
    }
}

#[test]
fn a_push_with_missing_or_unsound_objects_is_refused_and_stores_nothing() {
    let mut source = Memory::default();
    let first = source.commit(&[], &[("a", "1")]);
    let second = source.commit(&[&first], &[("b", "2")]);
    source.set_ref(MAIN, &second);
    let tree = [&b"100644 .git\0"[..], SHA1.empty_blob().as_bytes()].concat();
    let tree_id = crate::objects::identify(crate::Kind::Tree, &tree).unwrap().to_string();
    let mut server = Memory::default();
    for (name, new, pack, reason) in [
        (MAIN, &second, source.pack_for(&second, &[&first]), "has no"),
        (MAIN, &second, pack(&[]), "has no object"),
        ("refs/heads/a..b", &second, source.pack_for(&second, &[]), "cannot name a ref"),
        ("refs/tags/t", &tree_id, pack(&[(Header::Blob, Vec::new()), (Header::Tree, tree)]), ".git"),
        (MAIN, &SHA1.empty_blob().to_string(), pack(&[(Header::Blob, Vec::new())]), "has to name a commit"),
        (MAIN, &second, pack(&[(Header::OfsDelta { base_distance: 99 }, vec![0, 0])]), "before the start"),
        (
            MAIN,
            &second,
            pack(&[(Header::RefDelta { base_id: parse_id(&first).unwrap() }, vec![0, 0])]),
            "base is missing",
        ),
    ] {
        let report = server.push(name, new, &pack);
        assert!(report.contains(&format!("ng {name} ")) && report.contains(reason), "{report}");
    }
    assert!(server.documents.is_empty());
}

#[test]
fn deltas_that_unfold_past_the_limits_are_refused() {
    let mut server = Memory::default();
    let base_id = parse_id(&server.blob(vec![0; 1 << 16])).unwrap();
    // From 64 KiB, a result of 2 MiB times `factor`, by copying all of the base again and again.
    let delta =
        |factor: u8| [&[0x80, 0x80, 4, 0x80, 0x80, 0x80, factor][..], &vec![0x80; 32 * usize::from(factor)]].concat();
    let mut push = |factors: &[u8]| {
        let entries: Vec<_> = factors.iter().map(|&factor| (Header::RefDelta { base_id }, delta(factor))).collect();
        server.push("refs/tags/t", &base_id.to_string(), &pack(&entries))
    };
    assert!(push(&[1]).contains("unpack ok"));
    assert!(push(&[127]).contains("32 MiB at most"));
    assert!(push(&[16; 9]).contains("unpack to 256 MiB at most"));
}

#[test]
fn damaged_requests_never_panic_and_never_store_what_was_not_sent() {
    let mut source = Memory::default();
    let first = source.commit(&[], &[("a", "1")]);
    let tip = source.commit(&[&first], &[("b/c", "2")]);
    source.set_ref(MAIN, &tip);
    let (want, have, shallow) = (format!("want {tip}"), format!("have {first}"), format!("shallow {first}"));
    let fetches = [
        (
            Version::Zero,
            lines(&[&format!("{want} multi_ack_detailed side-band-64k"), &shallow, "deepen 2", "", &have, ""]),
        ),
        (Version::Two, lines(&["command=fetch", "|", &want, &have, "deepen-since 5", "deepen-not x", "done", ""])),
        (Version::Two, lines(&["command=ls-refs", "|", "peel", "ref-prefix refs/", ""])),
    ];
    let (command, whole) =
        (lines(&[&format!("{NONE} {tip} {MAIN}\0report-status atomic"), ""]), source.pack_for(&tip, &[]));
    for seed in seeds(1_500) {
        let (mut rng, mut server) = (Rng::with_seed(seed), Memory::default());
        let (version, request) = rng.choice(&fetches).unwrap();
        source.fetch(*version, &damaged(request, &mut rng));

        server.push_request(&damaged(&[&command[..], &whole].concat(), &mut rng));
        server.push(MAIN, &tip, &sealed(damaged(&whole[..whole.len() - 20], &mut rng)));
        assert!(server.ids().is_empty() || server.ids() == source.ids(), "seed {seed}");

        let base_id = parse_id(&server.blob("0123456789")).unwrap();
        let delta = damaged(&[10, 9, 0x91, 2, 6, 3, b'a', b'b', b'c'], &mut rng);
        server.push("refs/tags/t", &tip, &pack(&[(Header::RefDelta { base_id }, delta)]));
    }
}

#[test]
fn whichever_damaged_objects_are_taken_pass_git_fsck() {
    let (Some(git), mut memory) = (Git::new(), Memory::default()) else { return };
    let modules = "[submodule \"a\"]\n\tpath = a\n\turl = https://example.com/a\n[submodule \"b\"]\n\turl = ../../b\n";
    let first = memory.commit(&[], &[("a.git", "1"), ("b/c", "2"), (".gitmodules", modules)]);
    let tip = memory.commit(&[&first], &[]);
    memory.run("write-tag", json!({ "name": "v1", "target": tip, "tagger": super::ada(5), "message": "Text\n" }));
    let objects: Vec<_> =
        memory.documents.values().filter_map(|document| crate::Object::decode(document.clone())).collect();
    for seed in seeds(1_000) {
        let mut rng = Rng::with_seed(seed);
        let object = rng.choice(&objects).unwrap();
        let _ = memory.open().write_object(&object.kind.to_string(), damaged(&object.content, &mut rng));
        let id = memory.blob(damaged(modules.as_bytes(), &mut rng));
        let _ = memory.attempt("edit-tree", json!({ "edits": [{ "path": ".gitmodules", "id": id }] }));
    }
    git.copy(&memory);
    git.says(&["fsck", "--strict", "--no-dangling"]);
}
