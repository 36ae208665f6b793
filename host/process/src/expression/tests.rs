use std::sync::LazyLock;

use rust_decimal::Decimal;
use serde_json::json;

use super::*;

static FACTS: LazyLock<Value> = LazyLock::new(|| {
    json!({
        "order-value": 19.99, "count": 3.0, "title": "Fix it", "due": "2026-06-03", "trap": "${count}",
        "pull": { "number": 7, "labels": ["bug", "ui"], "merged_at": null },
        "many": (0..2000).collect::<Vec<_>>(),
    })
});

/// Monday, 2026-06-01, 09:30 UTC.
const NOW: i64 = 1_780_306_200_000;

fn scope() -> Scope<'static> {
    Scope { facts: FACTS.as_object().unwrap(), args: None, now: NOW }
}

fn evaluate(source: &str) -> Result<Value, String> {
    Expression::parse(source)?.evaluate(scope())
}

fn render(template: Value) -> Result<Value, String> {
    Template::parse(&template)?.render(scope())
}

#[track_caller]
fn assert_error<T: std::fmt::Debug>(result: Result<T, String>, part: &str) {
    assert!(result.as_ref().is_err_and(|error| error.contains(part)), "wanted {part:?}, got {result:?}");
}

#[test]
fn these_conditions_hold() {
    for source in [
        "0.1 + 0.2 == 0.3 && order_value * 100 == 1999 && 1 == 1.0 && 2 > 1.5 && 1u == 1",
        "7 / 2 == 3 && -7 / 2 == -3 && 7 / 2.0 == 3.5 && 7 % 4 == 3 && count / 2 == 1",
        "1 != '1' && null == null && pull.merged_at == null && 'a' < 'b'",
        "[1, [2.0]] == [1, [2]] && {'a': 1, 'b': 2} == {'b': 2, 'a': 1} && {'a': 1} != {'b': 1}",
        "'bug' in pull.labels && 'number' in pull && !(3 in [1, 2]) && pull.labels.contains('ui')",
        "pull['labels'][1] == 'ui' && {1: 'x'}[1] == 'x' && [1] + [2] == [1, 2]",
        "has(facts.order_value) && !has(facts.note) && facts['order-value'] == order_value && has(pull.number)",
        "(missing || true) && (true || missing) && !(missing && false) && (count > 2 ? true : missing)",
        "[0, 1].exists(n, 1 / n == 1) && ![0, 2].all(n, 1 / n == 1) && [1, 2].exists_one(n, n > 1)",
        "[1, 2, 3].map(n, n > 1, n * 2) == [4, 6] && [1, 2].filter(count, count > 1) == [2] && count == 3",
        "size('né') == 2 && pull.size() == 3 && title.startsWith('Fix') && title.endsWith('it')",
        r"title.matches(r'^\w+ it$') && !matches(title, title + 'x') && title.contains('x i')",
        "int(2.9) == 2 && int('12') == 12 && double(7) / 2 == 3.5 && decimal('$1,000.50') == 1000.5 && bool('true')",
        "string(1.50 * 2) == '3' && ' A '.trim().lowerAscii() == 'a' && title.upperAscii() == 'FIX IT'",
        "'a,b'.split(',').join('+') == 'a+b' && 'ab'.split('') == ['a', 'b'] && title.replace(' ', '-') == 'Fix-it'",
        "min(3, 1.5, 2) == 1.5 && max(many) == 1999 && abs(-2) == 2 && floor(-1.5) == -2 && ceil(1.2) == 2",
        "round(2.5) == 3 && round(1.005, 2) == 1.01 && round(-2.5) == -3",
        "now == timestamp('2026-06-01T11:30:00+02:00') && timestamp(due) - now == duration('1d14h30m')",
        "now + duration('2d') > timestamp(due) && (timestamp(due) - now).getHours() == 38",
        "now.getFullYear() == 2026 && now.getMonth() == 5 && now.getDate() == 1 && now.getDayOfWeek() == 1",
        "now.getHours('-02:00') == 7 && now.getMinutes() == 30 && timestamp(int(now)) == now",
    ] {
        assert_eq!(evaluate(source), Ok(json!(true)), "{source}");
    }
}

#[test]
fn results_leave_as_json_in_written_order() {
    let result = evaluate("{'z': 1.5 * 2, 'a': 0.1 + 0.2, 'keys': pull.map(k, k), 'at': now, 'for': duration('1.5m')}");
    assert_eq!(
        result.unwrap().to_string(),
        r#"{"z":3,"a":0.3,"keys":["number","labels","merged_at"],"at":"2026-06-01T09:30:00Z","for":"90s"}"#
    );
}

#[test]
fn mistakes_that_parsing_finds() {
    for (source, part) in [
        (" ", "empty"),
        ("count >", "Syntax error at column"),
        ("count = 3", "Syntax error"),
        ("title.startswith('F')", "Did you mean \"startsWith\"?"),
        ("len(title)", "Did you mean \"size\"?"),
        ("size()", "wrong number of arguments"),
        ("has(note)", "has(facts.note)"),
        ("many.all(true)", "items.all(item"),
        ("title.matches('(')", "regular expression"),
        ("title.matches('(a{1000}){1000}')", "regular expression"),
        ("b'x'", "no bytes"),
        ("1e300", "too many digits"),
    ] {
        assert_error(Expression::parse(source), part);
    }
}

#[test]
fn mistakes_that_evaluation_finds() {
    for (source, part) in [
        ("note == 'x'", "The fact \"note\" has no value. If it is optional, test has(facts.note) first."),
        ("order-value > 1", "Did you mean \"order_value\"?"),
        ("facts.titel", "Did you mean \"title\"?"),
        ("missing && true", "\"missing\" has no value"),
        ("pull.head", "no field \"head\""),
        ("pull.labels[2]", "no item 2"),
        ("args.x", "only in a guard"),
        ("1 / 0", "Division by zero"),
        ("1.5 % 0.0", "Division by zero"),
        ("9223372036854775807 + 1", "Overflow"),
        ("1e28 * 100", "Overflow"),
        ("uint(-1)", "Overflow"),
        ("due < now", "timestamp()"),
        ("title + 1", "string()"),
        ("size(1)", "size() cannot take an integer"),
        ("{'a': 1, 'a': 2}", "twice"),
        ("timestamp('2026-02-30')", "not a timestamp"),
    ] {
        assert_error(evaluate(source), part);
    }
    assert_error(Expression::parse("count").unwrap().holds(scope()), "must give true or false");
}

#[test]
fn a_fact_hides_now_and_facts_but_never_a_guards_arguments() {
    let facts = json!({ "now": 1, "facts": 2, "args": { "n": 3 } });
    let scope = Scope { facts: facts.as_object().unwrap(), args: None, now: 0 };
    let expression = Expression::parse("[now, facts, args.n]").unwrap();
    assert_eq!(expression.evaluate(scope), Ok(json!([1, 2, 3])));
    assert_eq!(expression.evaluate(Scope { args: Some(&json!({ "n": 4 })), ..scope }), Ok(json!([1, 2, 4])));
}

#[test]
fn runaway_work_is_stopped_and_cannot_be_absorbed() {
    for source in [
        "many.all(a, many.all(b, true)) || true".to_owned(),
        format!("[title]{}", ".map(s, s.replace('', s))".repeat(8)),
        format!("[many]{}", ".map(l, l + l + l + l)".repeat(12)),
        format!("[1]{}", ".map(l, [l, l, l, l])".repeat(20)),
        "many.map(n, many)".to_owned(),
    ] {
        assert_error(evaluate(&source), "steps");
    }
}

#[test]
fn the_largest_expressions_fit_a_threads_stack() {
    let nested = |open: &str, close: &str, depth| format!("{}1{}", open.repeat(depth), close.repeat(depth));
    assert_eq!(evaluate(&nested("abs(1 * -", ")", 16)), Ok(json!(1)));
    assert_eq!(evaluate(&nested("false ? 0 : ", "", 64)), Ok(json!(1)));
    assert_eq!(evaluate(&nested("", " + 1", 64)), Ok(json!(65)));
    assert_eq!(evaluate(&format!("[1]{}", ".map(n, n)".repeat(60))), Ok(json!([1])));
    assert_eq!(evaluate(&["true"; 400].join(" && ")), Ok(json!(true)));
    assert_error(evaluate(&nested("[", "]", 17)), "nests brackets");
    assert_error(evaluate(&nested("abs(", "", 1000)), "nests brackets");
    for chain in [nested("a?b:", "", 511), nested("", "+1", 511), nested("!-", "", 255), nested("", " in a", 511)] {
        assert_error(evaluate(&format!("({chain}).size()")), "chains more than");
    }
    assert_error(evaluate(&nested("", ".f()", 511)), "chains more than");
    assert_error(evaluate(&nested("", "+1", 2000)), "more than 512 operators");
    assert_error(evaluate(&nested("", "1", 5000)), "longer than");
}

#[test]
fn templates_fill_strings_at_any_depth() {
    for (template, expected) in [
        (
            json!({ "n": "${pull.number}", "all": ["${ pull.labels }", 1] }),
            json!({ "n": 7, "all": [["bug", "ui"], 1] }),
        ),
        (json!("#${pull.number}: ${title} ${pull.labels}"), json!("#7: Fix it [\"bug\",\"ui\"]")),
        (json!("${ {'a': {'b': '}\\''}}.a.b }!"), json!("}'!")),
        (json!("${'https://x/' + \"{\"}"), json!("https://x/{")),
        (json!("$${title} costs $5, ${'$'}${order_value}"), json!("${title} costs $5, $19.99")),
        (json!(["${trap}", "a ${trap}"]), json!(["${count}", "a ${count}"])),
        (json!({ "${count}": "" }), json!({ "${count}": "" })),
    ] {
        assert_eq!(render(template), Ok(expected));
    }
    assert_error(render(json!("${title")), "never closed");
    assert_error(render(json!("${}")), "empty");
    assert_error(render(json!(["${note}"])), "In ${note}: The fact");
}

#[test]
fn durations() {
    for (text, ms) in
        [("500ms", 500), ("1h30m", 5_400_000), ("1.5 days", 129_600_000), ("1w", 604_800_000), ("-2s", -2000)]
    {
        assert_eq!(parse_duration(text).map(|length| length.as_millis()), Ok(ms), "{text}");
    }
    for text in ["", "24", "h", ".s", "1h30", "1M", "1 month", "99999999999w"] {
        assert_error(parse_duration(text), "not a duration");
    }
}

#[test]
fn decimal_arithmetic_agrees_with_counting_cents() {
    let expression = Expression::parse("(price - discount) * count + price").unwrap();
    let money = |cents| crate::facts::decimal_to_json(Decimal::new(cents, 2));
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..3000 {
        let (price, discount, count) = (random.i64(0..1_000_000_000), random.i64(0..1_000_000), random.i64(0..1000));
        let facts = json!({ "price": money(price), "discount": money(discount), "count": count });
        let total = expression.evaluate(Scope { facts: facts.as_object().unwrap(), ..scope() });
        assert_eq!(total, Ok(money((price - discount) * count + price)), "{facts}");
    }
}

#[test]
fn mutated_source_gives_a_value_or_a_reason() {
    let seeds = [
        "pull.labels.map(l, l + 'x')[0].size() > 1 ? -count : {'a': [1.5, 2u]}.a[0]",
        "has(facts.note) || !(title.matches(r'\\d') && \"\\u00e9\" in ['''é''']) // why",
        "round(order_value / 0x1F, 2) % 1e3 <= (now - timestamp(due)).getHours()",
    ];
    let alphabet: Vec<char> = "()[]{}'\"\\.,?:!-+*/%<=&|`$ \n09eurbé😀".chars().collect();
    let mut random = fastrand::Rng::with_seed(4);
    for round in 0..20_000 {
        let mut letters: Vec<char> = seeds[round % seeds.len()].chars().collect();
        for _ in 0..random.usize(1..4) {
            let start = random.usize(..letters.len());
            let end = letters.len().min(start + random.usize(..4));
            letters.splice(start..end, random.choice(&alphabet).copied());
        }
        let source = String::from_iter(letters);
        let result = if round % 4 == 0 { render(json!(format!("${{{source}}}"))) } else { evaluate(&source) };
        assert!(result.err().is_none_or(|reason| reason.ends_with(['.', '?'])), "{source}");
    }
}

#[test]
fn a_large_pattern_is_not_kept_and_is_paid_for_by_its_size() {
    let is_kept = |source| matches!(*Expression::parse(source).unwrap().root, Node::Matches(..));
    assert!(is_kept("title.matches('^[A-Z]+-[0-9]+$')") && !is_kept("title.matches('[ab]{1000}{5}')"));
    assert_eq!(evaluate(r"many.all(n, string(n).matches(r'^\w+$'))"), Ok(true.into()));

    let long = format!("'a'{}", ".replace('a', 'aaaaaaaaaa')".repeat(5));
    assert_eq!(evaluate(&format!("{long}.matches('b')")), Ok(false.into()));
    assert_error(evaluate(&format!("{long}.matches('a[ab]{{1000}}{{5}}c')")), "steps");
}
