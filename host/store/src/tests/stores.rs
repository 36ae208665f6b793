//! The contract that every store keeps.

use super::*;

#[test]
fn state_follows_a_map_and_can_be_rebuilt_from_the_journal() {
    for seed in 0..10 {
        on_every_store(|store| {
            let mut random = fastrand::Rng::with_seed(seed);
            let key = |random: &mut fastrand::Rng| -> String {
                // Some are longer than an index holds, and differ only near where it ends.
                let start = "k".repeat(random.choice([0, 0, 0, 1_022, 9_000]).unwrap());
                let end = (0..random.usize(0..4)).map(|_| random.choice(['a', '/', '0', '\0', 'é', '😀']).unwrap());
                start.chars().chain(end).collect()
            };
            let mut expected = BTreeMap::new();
            for _ in 0..60 {
                let writes: Writes = (0..random.usize(0..5))
                    .map(|_| (key(&mut random), (random.u8(..4) > 0).then(|| vec![random.u8(..); random.usize(..3)])))
                    .collect();
                let mut transaction = store.write().unwrap();
                append(&mut *transaction, "a", None, &writes);
                if random.u8(..4) > 0 {
                    transaction.commit(Durability::Lazy).unwrap();
                    expected.extend(writes);
                } else {
                    drop(transaction);
                }
                let scan = Scan {
                    start: key(&mut random),
                    end: key(&mut random),
                    limit: random.usize(..9),
                    reverse: random.bool(),
                };
                let in_range = expected.iter().filter(|(key, _)| (&scan.start..&scan.end).contains(key));
                let mut wanted: Vec<Document> =
                    in_range.filter_map(|(key, value)| Some((key.clone(), value.clone()?))).collect();
                if scan.reverse {
                    wanted.reverse();
                }
                wanted.truncate(scan.limit);
                assert_eq!(store.read().unwrap().scan(&scan).unwrap(), wanted, "seed {seed}");
            }
            let view = store.read().unwrap();
            let rebuilt: Writes = (1..=view.head().unwrap()).flat_map(|seq| view.writes(seq).unwrap()).collect();
            assert_eq!(rebuilt, expected, "seed {seed}");
            assert!(expected.iter().all(|(key, value)| view.get(key).unwrap() == *value), "seed {seed}");
        });
    }
}

#[test]
fn entries_are_filtered_by_position_actor_and_run() {
    on_every_store(|store| {
        let mut transaction = store.write().unwrap();
        for (actor, run) in [("ann", Some("one")), ("ben", Some("one")), ("ann", None), ("ann", Some("two"))] {
            append(&mut *transaction, actor, run, &Writes::new());
        }
        transaction.commit(Durability::Synced).unwrap();
        let found = |after, actor: Option<&str>, run: Option<&str>, limit| -> Vec<u64> {
            let filter = Filter { after, actor: actor.map(Into::into), run: run.map(Into::into), limit };
            store.read().unwrap().entries(&filter).unwrap().iter().map(|entry| entry.seq).collect()
        };
        assert_eq!(found(0, None, None, 3), [1, 2, 3]);
        assert_eq!(found(1, Some("ann"), None, 9), [3, 4]);
        assert_eq!(found(0, None, Some("one"), 9), [1, 2]);
        assert_eq!(found(0, Some("ben"), Some("one"), 9), [2]);
        assert!(found(u64::MAX, None, None, 9).is_empty());
    });
}

#[test]
fn blobs_and_leases_commit_or_vanish_with_their_transaction() {
    on_every_store(|store| {
        let (digest, lease) = (Digest::of(b"bytes"), Lease { holder: "me".into(), until: 7 });
        for commits in [false, true, true] {
            let mut transaction = store.write().unwrap();
            transaction.put_blob(&digest, b"bytes").unwrap();
            transaction.set_lease("work", Some(&lease)).unwrap();
            if commits {
                transaction.commit(Durability::Synced).unwrap();
            } else {
                drop(transaction);
            }
            let view = store.read().unwrap();
            assert_eq!(view.blob(&digest).unwrap(), commits.then(|| b"bytes".to_vec()));
            assert_eq!(view.lease("work").unwrap(), commits.then(|| lease.clone()));
        }
    });
}

#[test]
fn a_transaction_sees_its_own_changes_and_a_view_none_that_come_after_it() {
    on_every_database(|connect| {
        let store = connect().open_or_make(&environment("one")).unwrap();
        increment(&*store);
        let (view, mut transaction) = (store.read().unwrap(), store.write().unwrap());
        assert_eq!((view.head().unwrap(), transaction.get("count").unwrap()), (1, Some(b"1".to_vec())));
        append(&mut *transaction, "a", None, &Writes::from([("count".into(), None), ("x/y".into(), Some(vec![]))]));
        assert_eq!((transaction.head().unwrap(), transaction.get("count").unwrap()), (2, None));
        assert_eq!(transaction.scan(&Scan::under("x/", 9)).unwrap().len(), 1);
        transaction.commit(Durability::Synced).unwrap();
        assert_eq!((view.get("x/y").unwrap(), view.history(0, 9).unwrap().len()), (None, 1));
    });
}

#[test]
fn writers_in_company_keep_exactly_what_each_has_committed_and_read_it_at_once() {
    on_every_store(|store| {
        let write = |seed: u64| {
            let (mut random, mut kept) = (fastrand::Rng::with_seed(seed), Vec::new());
            for round in 0..40 {
                let mut transaction =
                    if random.u8(..8) > 0 { store.write_in_company() } else { store.write() }.unwrap();
                let count: usize = (&*transaction as &dyn View).json("count").unwrap().unwrap_or(0);
                let key = format!("own/{seed}/{round}");
                let writes = Writes::from([("count".into(), Some(encode(&(count + 1)))), (key.clone(), Some(vec![]))]);
                append(&mut *transaction, "a", None, &writes);
                match random.u8(..6) {
                    0 => drop(transaction),
                    how => {
                        transaction.commit(if how == 1 { Durability::Lazy } else { Durability::Synced }).unwrap();
                        kept.push(key.clone());
                    }
                }
                let view = store.read().unwrap();
                assert_eq!(view.get(&key).unwrap().is_some(), kept.contains(&key), "seed {seed}");
                assert!(view.head().unwrap() >= count as u64, "seed {seed}");
            }
            kept
        };
        let mut kept: Vec<String> = std::thread::scope(|scope| {
            let writers: Vec<_> = (0..8).map(|seed| scope.spawn(move || write(seed))).collect();
            writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect()
        });
        kept.sort();
        let view = store.read().unwrap();
        let stored: Vec<_> = view.scan(&Scan::under("own/", 999)).unwrap().into_iter().map(|(key, _)| key).collect();
        assert_eq!((view.head().unwrap() as usize, view.json("count").unwrap()), (kept.len(), Some(kept.len())));
        assert_eq!(stored, kept);
    });
}

#[test]
fn entries_and_blobs_can_be_removed_while_the_state_stays() {
    on_every_store(|store| {
        (0..3).for_each(|_| increment(store));
        let (mut transaction, [gone, kept]) = (store.write().unwrap(), [b"a", b"b"].map(|it| Digest::of(it)));
        [&gone, &kept].iter().for_each(|digest| transaction.put_blob(digest, &[7; 100_000]).unwrap());
        transaction.remove_blob(&gone).unwrap();
        transaction.forget(2).unwrap();
        transaction.commit(Durability::Synced).unwrap();
        store.compact().unwrap();
        let view = store.read().unwrap();
        assert_eq!((view.first().unwrap(), view.head().unwrap(), view.json("count").unwrap()), (3, 3, Some(3)));
        assert_eq!(view.digests("", 9).unwrap(), [kept]);
    });
}

#[test]
fn a_newer_or_foreign_database_is_refused_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let (newer, foreign) = (folder.path().join("newer.db"), folder.path().join("foreign.db"));
    drop(Sqlite::open(&newer).unwrap());
    rusqlite::Connection::open(&newer).unwrap().execute_batch("PRAGMA user_version = 99").unwrap();
    rusqlite::Connection::open(&foreign).unwrap().execute_batch("CREATE TABLE other (x)").unwrap();
    let before = std::fs::read(&foreign).unwrap();
    assert!(matches!(Sqlite::open(&newer), Err(Error::TooNew { found: 99, .. })));
    assert!(matches!(Sqlite::open(&foreign), Err(Error::Foreign { .. })));
    assert_eq!(std::fs::read(&foreign).unwrap(), before);
}
