//! The journal through the admin API.

use serde_json::{Value, json};

use super::{Server, User, add_tenant, each, order, run, shop, token};

/// The `seq` of every entry that the pages give.
fn page_through(user: &User, filter: &str, order: &str, (mut after, mut before): (u64, u64)) -> Vec<Value> {
    let mut found = Vec::new();
    loop {
        let query = format!("after={after}&before={before}&order={order}&{filter}");
        let page = user.ask(&format!("GET /api/environments/default/log?{query}")).is(200);
        found.extend(each(&page["entries"], "seq").as_array().unwrap().clone());
        if page["hasMore"] == false {
            return found;
        }
        *(if order == "asc" { &mut after } else { &mut before }) = page["next"].as_u64().unwrap();
    }
}

#[test]
fn pages_in_either_direction_give_each_entry_that_passes_the_filters_once() {
    let project = shop();
    let mut random = fastrand::Rng::with_seed(6);
    let actors = ["ann", "bob"].map(|name| project.serve(&["--actor", name]));
    actors[0].call("complete-slice", order("long", "tea")).ok();
    for _ in 0..400 {
        let run = if random.u8(..10) < 8 { "long" } else { "absent" };
        let tool = ["get-run", "get-session-events", "list-todos"][random.usize(..7) / 3];
        actors[random.usize(..2)].call(tool, json!({ "sessionId": run }));
    }
    let (journal, server) = (project.journal(), Server::start(&project, ""));
    let filters = [("actor", "bob"), ("run", "long"), ("status", "refused"), ("tool", "get-run")];
    for round in 0..24 {
        let chosen: Vec<_> = filters.iter().filter(|_| random.u8(..3) == 0).collect();
        let (after, before) = if round % 2 == 0 { (0, 1_000) } else { (random.u64(..200), random.u64(150..420)) };
        let is_within = |entry: &&Value| (after + 1..before).contains(&entry["seq"].as_u64().unwrap());
        let passes = |entry: &&Value| chosen.iter().all(|(field, value)| entry[field] == *value);
        let mut expected: Vec<_> =
            journal.iter().filter(is_within).filter(passes).map(|it| it["seq"].clone()).collect();
        let filter: String = chosen.iter().map(|(field, value)| format!("{field}={value}&")).collect();
        let filter = format!("{filter}limit={}", [37, 128, 1_000][round % 3]);
        assert_eq!(page_through(&server.anyone(), &filter, "asc", (after, before)), expected, "{filter}");
        expected.reverse();
        assert_eq!(page_through(&server.anyone(), &filter, "desc", (after, before)), expected, "{filter}");
    }
}

#[test]
fn a_wait_ends_with_the_first_entry_that_passes_even_if_another_process_wrote_it() {
    let project = shop();
    let server = Server::start(&project, "");
    let quiet = server.anyone().ask("GET /api/environments/default/log?tool=complete-*&wait=0.2").is(200);
    assert_eq!((&quiet["entries"], &quiet["next"]), (&json!([]), &quiet["head"]));

    let (user, after) = (server.anyone(), quiet["next"].clone());
    let wait = move || user.ask(&format!("GET /api/environments/default/log?after={after}&tool=complete-*&wait=60"));
    let wait = std::thread::spawn(wait);
    project.call("list-todos", json!({})).ok();
    project.call("complete-slice", order("r", "tea")).ok();
    let entries = wait.join().unwrap().is(200)["entries"].take();
    assert_eq!(each(&entries, "run"), json!(["r"]));

    let detail = server.anyone().ask(&format!("GET /api/environments/default/log/{}", entries[0]["seq"])).is(200);
    assert!(detail["wrote"].as_array().unwrap().contains(&json!("run/r")) && detail["run"] == "r", "{detail}");
    server.anyone().ask("GET /api/environments/default/log/999").is(404);
}

#[test]
fn a_pruned_journal_is_paged_to_its_new_start() {
    let project = shop();
    let server = Server::start(&project, "");
    let user = server.anyone();
    (0..6).for_each(|run| drop(user.call("complete-slice", order(&run.to_string(), "tea")).ok()));
    user.send("POST /api/environments/default/prune", json!({ "keep": 2, "through": 1 })).is(400);
    let through =
        user.send("POST /api/environments/default/prune", json!({ "keep": 2 })).is(200)["through"].as_u64().unwrap();
    assert_eq!(page_through(&user, "limit=2", "desc", (0, 1_000)), [through + 2, through + 1, through]);
}

#[test]
fn a_tenants_recording_replays_with_its_posted_events() {
    let project = shop();
    add_tenant(&project, "acme");
    let [admin, bank] =
        ["--tenant-admin", "--actor bank"].map(|flags| token(&project, &format!("--tenant acme {flags}")));
    let server = Server::start(&project, "");
    let (admin, bank) = (server.user(&admin), server.user(&bank));
    bank.call("complete-slice", order("r", "tea")).ok();
    let paid = json!({ "type": "paid", "sessionId": "r", "payload": { "amount": 5 }, "requestKey": "k" });
    (0..2).for_each(|_| drop(bank.send("POST /api/environments/default/events", paid.clone()).is(200)));
    let recording = admin.ask("GET /api/environments/default/recording").text;
    assert_eq!(recording, run(&project, "record --tenant acme -o -"));
    assert!(recording.contains("requestKey"), "{recording}");
    run(project.write("history.jsonl", recording), "replay history.jsonl");
    admin.ask("GET /api/environments/default/recording?from=999").is(400);
}
