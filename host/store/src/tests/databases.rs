//! The contract that every database keeps.

use std::sync::{Barrier, mpsc};
use std::time::Duration;

use super::*;

fn count(store: &dyn Store) -> Option<u32> {
    store.read().unwrap().json("count").unwrap()
}

#[test]
fn writers_that_start_together_on_an_empty_database_lose_no_update() {
    on_every_database(|connect| {
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    let store = connect().open_or_make(&environment("shared")).unwrap();
                    (0..50).for_each(|_| increment(&*store));
                });
            }
        });
        assert_eq!(count(&*connect().open(&environment("shared")).unwrap().unwrap()), Some(200));
    });
}

#[test]
fn a_store_appears_whole_or_not_at_all_and_only_once() {
    on_every_database(|connect| {
        let (database, key) = (connect(), Key::new(Some("acme"), Sort::Snapshot, "base"));
        let [dropped, first, second] = [(); 3].map(|()| database.create(&key).unwrap());
        [&dropped, &first, &second, &second].iter().for_each(|unfinished| increment(unfinished.store()));
        drop(dropped);
        assert!(database.open(&key).unwrap().is_none() && database.tenants().unwrap().is_empty());
        first.finish(None).unwrap();
        assert!(matches!(second.finish(None), Err(Error::Taken(_))));

        database.copy(&key, &environment("copy")).unwrap();
        assert_eq!(count(&*database.open(&environment("copy")).unwrap().unwrap()), Some(1));
        assert_eq!(database.tenants().unwrap(), ["acme"]);
        assert!(database.size(&key).unwrap() > 0);
        assert_eq!(
            (database.list(Some("acme")).unwrap(), database.list(None).unwrap()),
            (vec![key], vec![environment("copy")])
        );
        assert!(matches!(database.open(&environment("../copy")), Err(Error::Name(_))));
    });
}

#[test]
fn a_deleted_store_stays_gone_for_those_who_had_it_though_its_name_is_used_again() {
    on_every_database(|connect| {
        let (one, other, key) = (connect(), connect(), environment("one"));
        let old = one.open_or_make(&key).unwrap();
        increment(&*old);
        other.delete(&key).unwrap();
        assert_eq!(count(&*other.open_or_make(&key).unwrap()), None);
        assert!(matches!(old.write(), Err(Error::Gone(_))) && matches!(old.read(), Err(Error::Gone(_))));
        increment(&*one.open(&key).unwrap().unwrap());
    });
}

#[test]
fn the_index_has_the_earliest_time_at_which_each_environment_asked_to_be_woken() {
    on_every_database(|connect| {
        let (database, mut random, mut expected) = (connect(), fastrand::Rng::with_seed(1), BTreeMap::new());
        for _ in 0..60 {
            let (key, time) = (environment(&random.u8(..4).to_string()), random.i64(0..1_000));
            let store = database.open_or_make(&key).unwrap();
            let (mut transaction, known) = (store.write().unwrap(), expected.entry(key.clone()).or_insert(None));
            match random.u8(..8) {
                0 => *known = transaction.sleep_until(None).map(|()| None).unwrap(),
                1..=3 => *known = transaction.sleep_until(Some(time)).map(|()| Some(time)).unwrap(),
                _ => *known = transaction.wake_by(time).map(|()| Some(time.min(known.unwrap_or(time)))).unwrap(),
            }
            transaction.commit(Durability::Lazy).unwrap();
            if random.u8(..10) == 0 {
                database.delete(&key).unwrap();
                expected.remove(&key);
            }
            let due = expected.iter().filter_map(|(key, time)| Some((key.clone(), time.filter(|time| *time <= 600)?)));
            assert_eq!(BTreeMap::from_iter(database.due(600).unwrap()), BTreeMap::from_iter(due));
        }
    });
}

#[test]
fn a_store_on_demand_is_made_by_its_first_write() {
    on_every_database(|connect| {
        let (database, key) = (connect(), Key::new(None, Sort::Internal, "control"));
        let [reader, writer] = [database.clone(), connect()].map(|database| OnDemand::new(database, key.clone()));
        assert_eq!((count(&reader), database.list(None).unwrap()), (None, vec![]));
        increment(&writer);
        assert_eq!((count(&reader), database.list(None).unwrap()), (Some(1), vec![key]));
    });
}

#[test]
fn more_threads_than_connections_can_each_read_while_they_write() {
    on_every_database(|connect| {
        let (database, both_hold_one) = (connect(), Barrier::new(2));
        let work = |number: usize| {
            let store = database.open_or_make(&environment(&number.to_string())).unwrap();
            let transaction = store.write().unwrap();
            both_hold_one.wait();
            assert_eq!(count(&*store), None);
            transaction.commit(Durability::Lazy).unwrap();
        };
        std::thread::scope(|scope| (0..12).for_each(|number| drop(scope.spawn(move || work(number)))));
    });
}

#[test]
#[cfg(target_os = "linux")]
fn many_stores_that_are_held_keep_few_files_open() {
    let folder = tempfile::tempdir().unwrap();
    let database = SqliteFolder::at(folder.path());
    let stores = Vec::from_iter((0..120).map(|it| database.open_or_make(&environment(&it.to_string())).unwrap()));
    stores.iter().for_each(|store| increment(&**store));
    let files = std::fs::read_dir("/proc/self/fd").unwrap().flatten().filter_map(|file| file.path().read_link().ok());
    assert!(files.filter(|file| file.starts_with(folder.path())).count() <= 250);
    assert!(stores.iter().all(|store| count(&**store) == Some(1)));
}

#[test]
#[ignore = "needs STAGEHOST_TEST_DATABASE"]
fn on_postgres_a_slow_writer_keeps_its_lock_and_other_hosts_hear_of_commits() {
    std::env::var("STAGEHOST_TEST_DATABASE").unwrap();
    on_postgres("", |connect| {
        let (one, other, (tell, heard)) = (connect(), connect(), mpsc::channel());
        assert!(other.listen(Box::new(move |hint| drop(tell.send(hint)))));
        let store = one.open_or_make(&environment("one")).unwrap();
        let transaction = store.write().unwrap();
        // Longer than the server lets a silent host keep it.
        std::thread::sleep(Duration::from_millis(2_500));
        transaction.commit(Durability::Lazy).unwrap();
        let hint = (0..600).find_map(|_| (increment(&*store), heard.recv_timeout(Duration::from_millis(200)).ok()).1);
        assert_eq!(hint, Some(Hint::Changed(environment("one"))));
    });
}
