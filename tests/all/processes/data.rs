//! The built-in `json` and `documents` connectors, on a project's real files.

use serde_json::json;

use super::*;

fn write(client: &Client, collection: &str, data: Value) -> Reply {
    client.call("json-write", json!({ "collection": collection, "data": data, "stray": "argument" }))
}

fn records(project: &Project, collection: &str) -> Vec<Value> {
    serde_json::from_str(&project.read(&format!("data/{collection}.json"))).unwrap()
}

#[test]
fn records_are_found_merged_added_and_paged() {
    let project = Project::new();
    project.write("data/users.json", r#"[{"id": 1, "name": "Ann", "tier": "gold"}]"#);
    let client = project.serve(&[]);
    let find = |name: &str| {
        client
            .call("json-read", json!({ "collection": "users", "searchField": "name", "find": name, "returns": "user" }))
    };

    let found = find("ANN").ok();
    assert_eq!((&found["tier"], &found["user"]["id"]), (&json!("gold"), &json!(1)));
    assert_eq!(find("Bo").ok().get("user"), Some(&Value::Null));
    write(&client, "users", json!({ "id": "1", "tier": "silver" })).ok();
    write(&client, "users", json!({ "id": 2, "name": "Bo" })).ok();
    write(&client, "orders", json!({ "id": 1 })).refused(&["no collection `orders`", "users"]);
    write(&client, "../stagehost", json!({ "id": 1 })).refused(&["collection"]);

    let (ann, bo) = (json!({ "id": 1, "name": "Ann", "tier": "silver" }), json!({ "id": 2, "name": "Bo" }));
    assert_eq!(records(&project, "users"), [ann, bo.clone()]);
    let page = client.call("json-paginated-read", json!({ "collection": "users", "startRow": "1" })).ok();
    assert_eq!((&page["0"], &page["total"]), (&bo, &json!(2)));
    let source = &client.call("describe-data-sources", json!({})).ok()["collections"][0];
    assert_eq!((&source["name"], &source["recordCount"]), (&json!("users"), &json!(2)));
}

#[test]
fn a_malformed_data_file_is_never_overwritten() {
    let project = Project::new();
    let client = project.serve(&[]);

    for content in [&b"[{\"id\": 1},\n{\"id\": 2"[..], b"{\"id\": 1}", b"[1]", b"[{\"name\": \"\xe9\"}]"] {
        project.write("data/users.json", content);
        write(&client, "users", json!({ "id": 1 })).refused(&["data/users.json"]);
        assert_eq!(std::fs::read(project.path("data/users.json")).unwrap(), content);
    }
}

#[test]
fn a_write_keeps_a_files_bom_and_line_ends() {
    let project = Project::new();
    let file = |count: u32| format!("\u{feff}[\r\n  {{\"id\": 1, \"count\": {count}, \"price\": 1.50}}\r\n]\r\n");
    project.write("data/stock.json", file(1));

    write(&project.serve(&[]), "stock", json!({ "id": 1, "count": 2 })).ok();

    assert_eq!(project.read("data/stock.json"), file(2));
}

#[test]
fn concurrent_writes_on_two_servers_lose_nothing() {
    let project = Project::new();
    project.write("data/rows.json", "[]");
    let servers = [project.serve(&[]), project.serve(&[])];

    at_once(12, |n| {
        write(&servers[n % 2], "rows", json!({ "id": n })).ok();
        write(&servers[n % 2], "rows", json!({ "id": "shared", format!("by-{n}"): true })).ok();
    });

    let (shared, own): (Vec<_>, Vec<_>) = records(&project, "rows").into_iter().partition(|row| row["id"] == "shared");
    assert!(own.len() == 12 && (0..12).all(|n| own.contains(&json!({ "id": n }))), "{own:?}");
    assert_eq!(shared.iter().map(|row| row.as_object().unwrap().len()).collect::<Vec<_>>(), [13]);
}

#[test]
fn documents_are_stored_listed_and_moved() {
    let project = Project::new();
    let client = project.serve(&[]);
    let store = |key: &str, content: &str| {
        client.call("file-store", json!({ "referenceKey": key, "fileName": "../scan.txt", "contentBase64": content }))
    };
    let list = |key: &str| client.call("file-list", json!({ "referenceKey": key })).ok()["documents"].take();

    store("../out", "aGk=").refused(&["referenceKey"]);
    store("inbox", "not base64!").refused(&["contentBase64"]);
    let stored = store("inbox", "aGk=").ok();
    let document = &list("inbox")[0];
    assert_eq!((&document["documentRef"], &document["sizeBytes"]), (&stored["documentRef"], &json!(2)));

    client.call("file-store", json!({ "referenceKey": "claim-7", "documentRef": stored["documentRef"] })).ok();
    assert_eq!(list("inbox"), json!([]));
    let url = &column(&list("claim-7"), "url")[0];
    assert!(url.starts_with("data/files/claim-7/"), "{url}");
    assert_eq!(project.read(url), "hi");
}
