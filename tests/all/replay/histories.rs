//! Seeded random histories of the shop, each replayed in another folder with nothing outside to reach.
//!
//! `STAGEHOST_HISTORIES` says how many there are, and `STAGEHOST_FIRST_HISTORY` the first seed. With
//! `STAGEHOST_KEEP_HISTORIES` their recordings are kept in that folder. Much of a history is a wait for a lease, so
//! on a release build raise `STAGEHOST_HISTORIES_AT_ONCE` from 4 to about 8 a core.

mod acts;

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use super::*;
use crate::support::Received;

/// What the recordings must have had among them, each with a mark of it.
const INGREDIENTS: [(&str, &str); 12] = [
    ("a deadline", r#""origin":"timer""#),
    ("a REST request", r#""route":"#),
    ("a push", r#""objects":"#),
    ("an HTTP request", r#""kind":"http""#),
    ("a model rule", "The message is rude."),
    ("a child server", r#""kind":"server""#),
    ("an edit by hand", "by-hand"),
    ("a crash", "the host stopped before"),
    ("an operator", r#""origin":"operator""#),
    ("an earlier process", r#"{"process":"#),
    ("a write to a file", r#""files":"#),
    ("a virtual clock", "env-advance"),
];

#[test]
#[ignore = "needs git"]
fn random_histories_replay_elsewhere_with_no_divergence() {
    let number = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let (first, count) = (number("STAGEHOST_FIRST_HISTORY", 0), number("STAGEHOST_HISTORIES", 4));
    let (mock, next, all) = (Mock::start(answer), AtomicU64::new(first), shop());
    std::fs::remove_dir_all(all.path("recordings")).unwrap();
    std::thread::scope(|scope| {
        for _ in 0..number("STAGEHOST_HISTORIES_AT_ONCE", 4) {
            scope.spawn(|| {
                while let Some(seed) = Some(next.fetch_add(1, Ordering::Relaxed)).filter(|seed| *seed < first + count) {
                    let (name, recording) = (format!("history-{seed}.jsonl"), acts::history(seed, &mock));
                    all.write(&format!("recordings/{name}"), &recording);
                    if let Some(folder) = std::env::var_os("STAGEHOST_KEEP_HISTORIES") {
                        std::fs::write(Path::new(&folder).join(name), recording).unwrap();
                    }
                }
            });
        }
    });
    mock.stop();

    // It has no data, no secrets and no script for the child server.
    let output = all.run(&["replay", "recordings"]);

    let faults: Vec<_> = output.stdout.lines().filter(|line| !line.ends_with("no divergence.")).collect();
    assert_eq!(output.code, 0, "{}\n{}", faults.join("\n"), output.stderr);
    assert_eq!(output.stdout.lines().count() as u64, count);
    let updated = all.run(&["replay", "--update", "recordings"]).success();
    assert_eq!(updated.stdout, output.stdout);
    let mut lacking = INGREDIENTS.to_vec();
    for seed in first..first + count {
        let recording = all.read(&format!("recordings/history-{seed}.jsonl"));
        assert!(!recording.contains(acts::SECRET), "{seed}");
        lacking.retain(|(_, mark)| !recording.contains(mark));
    }
    assert!(count < 4 || lacking.is_empty(), "no history had {lacking:?}");
}

/// The supplier and the model. It is dependable about lamps, and never answers about what is silent.
fn answer(request: &Received) -> Answer {
    let mut random = fastrand::Rng::with_seed(request.number as u64);
    std::thread::sleep(Duration::from_millis(random.u64(0..15)));
    match random.u8(0..10) {
        _ if request.path.contains("silent") => Answer::Silence,
        0 if !request.path.ends_with("lamp") => Answer::HangUp,
        1 if !request.path.ends_with("lamp") => Answer::text(429, "Later.").header("retry-after", "0"),
        2 if !request.path.ends_with("lamp") => Answer::text(500, b"\xff\xfe".to_vec()),
        _ if request.path.ends_with("completions") => {
            Answer::json(200, json!({ "choices": [{ "message": { "content": random.bool().to_string() } }] }))
        }
        _ => Answer::json(200, json!({ "number": request.number, "for": request.header("authorization") })),
    }
}
