//! Hands libFuzzer's inputs to the target that `STAGEHOST_FUZZ_TARGET` names.

#![no_main]
#![allow(unsafe_code)]

use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target, fuzzer_mutate};
use stagehost_fuzz::{harness, mutation};

fuzz_target!(init: harness::start(), |input: &[u8]| -> Corpus {
    if harness::passes(input) { Corpus::Keep } else { Corpus::Reject }
});

fuzz_mutator!(|data: &mut [u8], size: usize, room: usize, seed: u32| {
    match mutation::of_json(&data[..size], seed).filter(|changed| changed.len() <= room) {
        Some(changed) => {
            data[..changed.len()].copy_from_slice(&changed);
            changed.len()
        }
        None => fuzzer_mutate(data, size, room),
    }
});
