use fastrand::Rng;
use serde_json::json;
use stagehost_sdk::Arguments;

use super::*;

fn rows(text: &str) -> Vec<&RawValue> {
    if text.is_empty() { Vec::new() } else { serde_json::from_str(text).unwrap() }
}

fn try_write(text: &str, arguments: &str) -> Result<String> {
    let write = Write::parse(&format!(r#"{{"collection": "c", {arguments}}}"#))?;
    Ok(write.apply(text, &rows(text))?.text)
}

fn write(text: &str, arguments: &str) -> String {
    try_write(text, arguments).unwrap()
}

#[test]
fn a_merge_leaves_every_other_byte_alone() {
    assert_eq!(
        write(
            r#"[ {"z": 1.10, "id": 7, "tier": "a", "big": 12345678901234567890123} ,{"id":8e0} ]"#,
            r#""stray": 1, "data": {"new": 0.10, "id": "7", "tier": "b"}"#
        ),
        r#"[ {"z": 1.10, "id": 7, "tier": "b", "big": 12345678901234567890123, "new": 0.10} ,{"id":8e0} ]"#
    );
}

#[test]
fn an_added_record_looks_like_the_last() {
    let data = r#""data": {"a":2,"b":3}"#;
    assert_eq!(write(r#"[{"a":1}]"#, data), r#"[{"a":1},{"a":2,"b":3}]"#);
    assert_eq!(
        write("[\r\n\t{\r\n\t\t\"a\": 1\r\n\t}\r\n]", data),
        "[\r\n\t{\r\n\t\t\"a\": 1\r\n\t},\r\n\t{\r\n\t\t\"a\": 2,\r\n\t\t\"b\": 3\r\n\t}\r\n]"
    );
    for empty in ["", "[]\n"] {
        assert_eq!(write(empty, data), "[\n  { \"a\": 2, \"b\": 3 }\n]\n");
    }
}

#[test]
fn the_id_decides_between_merging_and_adding() {
    let text = r#"[{"id":"ab","member-id":1},{"id":"AB"},{"id":""}]"#;
    let changed_row = |arguments| rows(&write(text, arguments)).iter().position(|row| row.get().contains("mark"));
    assert_eq!(changed_row(r#""data": {"id": "AB", "mark": 1}"#), Some(1));
    assert_eq!(changed_row(r#""data": {"id": "Ab", "mark": 1}"#), Some(0));
    assert_eq!(changed_row(r#""data": {"memberId": 1, "mark": 1}"#), Some(0));
    assert_eq!(changed_row(r#""idField": "Member ID", "data": {"id": "AB", "member-id": 1, "mark": 1}"#), Some(0));
    assert_eq!(changed_row(r#""upsert": false, "data": {"id": "ab", "mark": 1}"#), Some(3));
    assert_eq!(changed_row(r#""data": {"id": "", "mark": 1}"#), Some(3));
}

#[test]
fn data_must_be_an_object() {
    assert!(try_write("[]", r#""data": [1]"#).unwrap_err().message.contains("`data`"));
}

fn random_record(rng: &mut Rng) -> Map<String, Value> {
    let values = [json!(null), json!(-1.5), json!("}],\"\r\né"), json!([1, { "id": 2 }]), json!({}), json!(u64::MAX)];
    let mut record = Map::new();
    for _ in 0..rng.usize(..5) {
        match rng.choice(["id", "id", "a", "b\"", "ü", ""]).unwrap() {
            "id" => record.insert("id".into(), rng.u8(..4).into()),
            name => record.insert(name.into(), rng.choice(&values).unwrap().clone()),
        };
    }
    record
}

#[test]
fn random_writes_agree_with_a_model_and_touch_one_record() {
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let mut model: Vec<_> = (0..rng.usize(..4)).map(|_| random_record(&mut rng)).collect();
        let text = if rng.bool() { serde_json::to_string_pretty(&model) } else { serde_json::to_string(&model) };
        let newline = if rng.bool() { "\r\n" } else { "\n" };
        let mut text = (text.unwrap() + "\n").replace('\n', newline);

        for _ in 0..10 {
            let data = random_record(&mut rng);
            let after = write(&text, &format!(r#""data": {}"#, serde_json::to_string_pretty(&data).unwrap()));
            let same_id = model.iter().position(|row| data.contains_key("id") && row.get("id") == data.get("id"));
            match same_id {
                Some(index) => model[index].extend(data),
                None => model.push(data),
            }

            // Compared as text, because equal maps may differ in their order.
            let stored: Value = serde_json::from_str(&after).unwrap();
            assert_eq!(stored.to_string(), json!(model).to_string(), "seed {seed}");
            for (index, (old, new)) in rows(&text).iter().zip(rows(&after)).enumerate() {
                assert!(Some(index) == same_id || old.get() == new.get(), "seed {seed}");
            }
            assert!(!after.replace(newline, "").contains(['\r', '\n']), "seed {seed}");
            text = after;
        }
    }
}
