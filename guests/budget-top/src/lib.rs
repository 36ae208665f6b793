//! An example of a job. It has no access to files, and reads a collection through another component's tool.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use stagehost_sdk::{Echoed, Reply, Result, calls};

stagehost_sdk::export! {
    job {
        read "budget-top" => top, "Returns the records of the `budgets` collection with the largest `budget`.";
    }
}

#[derive(Deserialize, JsonSchema)]
struct Top {
    /// How many records to return. Default: 5.
    limit: Option<usize>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    records: Vec<Value>,
    next_start_row: Option<usize>,
}

fn top(Echoed(Top { limit }, reply): Echoed<Top>) -> Result<Reply> {
    let mut budgets = Vec::new();
    let mut next = Some(0);
    while let Some(start) = next {
        let arguments = json!({ "collection": "budgets", "startRow": start, "rows": 1000, "returns": "records" });
        let page: Page = calls::call("json-paginated-read", &arguments)?;
        budgets.extend(page.records);
        keep_largest(&mut budgets, limit.unwrap_or(5));
        next = page.next_start_row;
    }
    reply.with_result(&json!({ "budgets": budgets }))
}

/// Records without a readable budget come last, and equal ones keep their order.
fn keep_largest(records: &mut Vec<Value>, limit: usize) {
    let rank = |record: &Value| amount(&record["budget"]).unwrap_or(f64::NEG_INFINITY);
    records.sort_by(|left, right| rank(right).total_cmp(&rank(left)));
    records.truncate(limit);
}

/// Reads a number, or text such as `$1,200.50`.
fn amount(budget: &Value) -> Option<f64> {
    match budget {
        Value::String(text) => text.replace(|c| !matches!(c, '0'..='9' | '.' | '-'), "").parse().ok(),
        other => other.as_f64(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_money_sort_together() {
        let budgets = [json!("unknown"), json!(900), json!("-$5"), json!("$1,200.50"), json!(1200)];
        let mut records = budgets.map(|budget| json!({ "budget": budget })).to_vec();
        keep_largest(&mut records, 4);
        let kept: Vec<&Value> = records.iter().map(|record| &record["budget"]).collect();
        assert_eq!(json!(kept), json!(["$1,200.50", 1200, 900, "-$5"]));
    }
}
