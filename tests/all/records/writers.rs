//! Two servers write to one project, and are killed at random. `STAGEHOST_RECORD_KILLS` sets how often.

use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::{Desk, assert_has, files_under};
use crate::support::{Client, eventually};

/// Does `work` on both clients at once.
fn together<T: Send>(clients: &[Client; 2], work: impl Fn(usize, &Client) -> T + Sync) -> [T; 2] {
    let (start, work) = (&Barrier::new(2), &work);
    std::thread::scope(|scope| {
        let threads = [0, 1].map(|side| scope.spawn(move || (start.wait(), work(side, &clients[side])).1));
        threads.map(|thread| thread.join().unwrap())
    })
}

#[test]
fn one_writer_wins_each_race_and_changes_to_other_fields_all_stay() {
    let desk = Desk::new();
    let clients = [desk.project.serve(&[]), desk.project.serve(&[])];
    for _ in 0..4 {
        let (item, note) =
            (desk.workitem("Raced"), desk.id("capture_inbox_item", json!({ "title": "T", "body": "B" })));
        let wins = |tool: &str, arguments: &(dyn Fn(usize) -> Value + Sync)| {
            together(&clients, |side, client| !client.call(tool, arguments(side)).is_error)
        };
        let changes = [json!({ "id": item, "title": "New" }), json!({ "id": item, "priority": "low" })];
        assert_eq!(wins("update_workitem", &|side| changes[side].clone()), [true, true]);
        let [one, other] = wins("transition_workitem", &|_| json!({ "id": item, "to_state": "cancelled" }));
        assert_ne!(one, other);
        let [one, other] = wins("claim_inbox_item", &|side| json!({ "id": note, "actor": side.to_string() }));
        assert_eq!((one, &desk.spec(&note)["inbox"]["claimed_by"]), (!other, &json!(usize::from(other).to_string())));
        assert_has(&desk.spec(&item), json!({ "title": "New", "priority": "low", "state": "cancelled" }));
        assert_eq!(desk.history(&item).len(), 5);
    }
}

#[test]
fn after_random_kills_every_acknowledged_change_is_there_with_its_link_and_its_log_entry() {
    let kills = std::env::var("STAGEHOST_RECORD_KILLS").map_or(5, |kills| kills.parse().unwrap());
    let (desk, mut random, mut acknowledged) = (Desk::new(), fastrand::Rng::new(), Vec::new());
    println!("seed {}", random.get_seed());
    let parent = desk.workitem("Parent");
    for _ in 0..kills {
        let (clients, made) = ([desk.project.serve(&[]), desk.project.serve(&[])], AtomicUsize::new(0));
        // Each create changes the one parent, and each cancellation moves a file.
        let write = |_, client: &Client| {
            let mut done = Vec::new();
            while let Some(reply) = client.try_call("create_workitem", json!({ "title": "Child", "parent": parent })) {
                let id = reply.ok()["id"].as_str().unwrap().to_owned();
                made.fetch_add(1, Ordering::Relaxed);
                let cancelled = client.try_call("transition_workitem", json!({ "id": id, "to_state": "cancelled" }));
                done.push((id, cancelled.map(|reply| reply.ok()).is_some()));
            }
            done
        };
        std::thread::scope(|scope| {
            let writing = scope.spawn(|| together(&clients, write));
            eventually("some writes", || (made.load(Ordering::Relaxed) > 1 || writing.is_finished()).then_some(()));
            for client in &clients {
                std::thread::sleep(std::time::Duration::from_micros(random.u64(..60_000)));
                client.kill();
            }
            acknowledged.extend(writing.join().unwrap().concat());
        });
    }

    let (before, rebuilt) = (desk.ok("stats", json!({})), desk.ok("reindex", json!({})));
    assert_has(&rebuilt, json!({ "entities": before["entities"], "errors": 0 }));
    let context = desk.project.path("context");
    let on_disk = ["workitems", "logs"].map(|folder| files_under(&context.join(folder))).concat();
    assert_eq!(json!(on_disk.len()), rebuilt["entities"], "{on_disk:?}");

    let children = desk.spec(&parent)["children"].take();
    let count = |tool: &str, mut filter: Value| {
        filter["with_total"] = true.into();
        desk.ok(tool, filter)["total"].as_u64().unwrap() as usize
    };
    assert_eq!(count("query_workitems", json!({})), 1 + children.as_array().unwrap().len());
    assert_eq!(count("query_workitems", json!({})), count("query_events", json!({ "event_type": "workitem.created" })));
    let moves = count("query_events", json!({ "event_type": "workitem.archive-moved" }));
    assert_eq!(count("query_workitems", json!({ "state": "cancelled" })), moves);
    for (id, was_cancelled) in acknowledged {
        assert!(children.as_array().unwrap().contains(&json!(id)));
        assert!(!was_cancelled || desk.spec(&id)["state"] == "cancelled", "{id}");
    }
}
