//! Runs a target within a bound on its time, and goes on after a finding. It works in the current folder.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::os::unix::fs::FileExt;
use std::panic;
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

use crate::{TARGETS, Target};

/// Of the processor's time, with dependencies that are not optimised.
const LONGEST: Duration = Duration::from_secs(3);
const LARGEST_STRETCH: usize = 64 << 10;

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let name = std::env::var("STAGEHOST_FUZZ_TARGET").unwrap_or_default();
    TARGETS.iter().find(|(own, _)| *own == name).expect("STAGEHOST_FUZZ_TARGET names a target").1
});
/// Has the input that is being tried, since a stack overflow leaves no time to save it.
static LATEST: LazyLock<File> = LazyLock::new(|| File::create("latest").expect("the folder can be written"));
/// The places in the source that have panicked.
static PLACES: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// Has the first input that panics at each place kept in `findings/`.
pub fn start() {
    LazyLock::force(&TARGET);
    LazyLock::force(&LATEST);
    panic::set_hook(Box::new(|panic| {
        let mut places = PLACES.lock().unwrap();
        if places.insert(panic.location().map(ToString::to_string).unwrap_or_default()) {
            let file = format!("findings/{}", places.len());
            eprintln!("{file}: {:.2000}", panic.to_string());
            fs::create_dir_all("findings").and_then(|()| fs::copy("latest", file)).unwrap();
        }
    }));
}

pub fn passes(input: &[u8]) -> bool {
    attempt(input) && stretched(input).is_none_or(|input| attempt(&input))
}

fn attempt(input: &[u8]) -> bool {
    LATEST.write_all_at(input, 0).and_then(|()| LATEST.set_len(input.len() as u64)).unwrap();
    let used = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap();
    let run = || {
        let before = used();
        TARGET(input);
        let taken = used() - before;
        assert!(taken < LONGEST, "it took {taken:?}");
    };
    panic::catch_unwind(run).is_ok()
}

/// For one input in 200, the same with a short piece repeated: mutation alone seldom nests deep or runs long.
fn stretched(input: &[u8]) -> Option<Vec<u8>> {
    let mut random = fastrand::Rng::with_seed(BuildHasherDefault::<DefaultHasher>::new().hash_one(input));
    if input.is_empty() || random.usize(..200) > 0 {
        return None;
    }
    let (before, rest) = input.split_at(random.usize(..input.len()));
    let (piece, after) = rest.split_at(random.usize(1..=rest.len().min(12)));
    let times = random.choice([15, 60, 400, 3_000, 60_000])?.min(LARGEST_STRETCH / piece.len());
    Some([before, &piece.repeat(times), after].concat())
}
