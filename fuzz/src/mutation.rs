//! Changes JSON as a tree, since nearly every change to its bytes is refused before our own code sees it.

use fastrand::Rng;
use serde_json::{Value, json};

/// For most seeds, the input with one value changed, if it or a line of it is a JSON object.
pub fn of_json(input: &[u8], seed: u32) -> Option<Vec<u8>> {
    let mut random = Rng::with_seed(seed.into());
    if !input.starts_with(b"{") || random.usize(..4) == 0 {
        return None;
    }
    let documents = serde_json::Deserializer::from_slice(input).into_iter().collect::<Result<Vec<Value>, _>>().ok()?;
    let mut documents = Value::from(documents);
    let donor = pick(&mut documents, &mut random).clone();
    change(pick(&mut documents, &mut random), donor, &mut random);
    Some(documents.as_array()?.iter().flat_map(|document| format!("{document}\n").into_bytes()).collect())
}

/// Each value in it is as likely as any other.
fn pick<'a>(mut value: &'a mut Value, random: &mut Rng) -> &'a mut Value {
    let mut place = random.usize(..size(value));
    while place > 0 {
        place -= 1;
        let children: Vec<_> = match value {
            Value::Array(items) => items.iter_mut().collect(),
            Value::Object(fields) => fields.values_mut().collect(),
            _ => unreachable!("a scalar has only the place 0"),
        };
        let holds_it = |child: &&mut Value| place.checked_sub(size(child)).map(|rest| place = rest).is_none();
        value = children.into_iter().find(holds_it).expect("the sizes add up");
    }
    value
}

fn size(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(size).sum(),
        Value::Object(fields) => fields.values().map(size).sum(),
        _ => 0,
    }
}

fn change(value: &mut Value, donor: Value, random: &mut Rng) {
    match (random.usize(..4), &mut *value) {
        (0, Value::Array(items)) if !items.is_empty() => drop(items.remove(random.usize(..items.len()))),
        (1 | 2, Value::Array(items)) if !items.is_empty() => {
            let copy = items[random.usize(..items.len())].clone();
            items.insert(random.usize(..=items.len()), copy);
        }
        (0, Value::Object(fields)) => fields.retain(|_, _| random.usize(..4) > 0),
        (1 | 2, Value::Object(fields)) => fields.extend(donor.as_object().cloned().unwrap_or_default()),
        // A stored document is JSON inside text.
        (0..3, Value::String(text)) if text.starts_with('{') => {
            let changed = of_json(text.as_bytes(), random.u32(..)).and_then(|it| String::from_utf8(it).ok());
            *text = changed.unwrap_or_default().trim_end().to_owned();
        }
        (0..3, Value::Number(_)) => *value = extreme_number(random),
        (0 | 1, Value::String(_)) if donor.is_string() => *value = donor,
        _ if random.bool() => *value = donor,
        _ => {
            let odd =
                json!([null, true, "", " ", "é/..", [], {}, [null], "0001-01-01T00:00:00Z", "8999-12-31T23:59:59Z"]);
            *value = odd.get(random.usize(..12)).cloned().unwrap_or_else(|| extreme_number(random));
        }
    }
}

fn extreme_number(random: &mut Rng) -> Value {
    json!([0, 1, 2, -1, 0.5, 1e300, u32::MAX, i64::MIN, i64::MAX, u64::MAX, 1_u64 << 59])[random.usize(..11)].take()
}
