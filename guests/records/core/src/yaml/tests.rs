use fastrand::Rng;
use serde_json::{Value, json};

use super::{edit, emit, parse};

const WORDS: [&str; 34] = [
    "no",
    "1.10",
    "007",
    "a",
    "b c",
    ": ",
    " #",
    "\n",
    "\n\n",
    " ",
    "\t",
    "---",
    "'",
    "\"",
    "\\",
    "é",
    "日本",
    "- ",
    "~",
    "|",
    "\r\n",
    "[",
    "}",
    ",",
    "2026-04-09",
    "12:30",
    "\0",
    "\u{85}",
    "1e3",
    "<<",
    "&x",
    "*x",
    "?",
    ".",
];

fn text(random: &mut Rng) -> String {
    (0..random.usize(..4)).map(|_| WORDS[random.usize(..WORDS.len())]).collect()
}

fn value(random: &mut Rng, depth: usize) -> Value {
    match random.usize(..if depth == 0 { 5 } else { 8 }) {
        0 => {
            [json!(null), json!(true), json!(-7), json!(1.5), json!(1e300), json!(u64::MAX)][random.usize(..6)].clone()
        }
        1..=4 => text(random).into(),
        5 => (0..random.usize(..4)).map(|_| value(random, depth - 1)).collect(),
        _ => (0..random.usize(..4)).map(|_| (text(random), value(random, depth - 1))).collect(),
    }
}

fn change(random: &mut Rng, target: &mut Value) {
    match (random.usize(..5), target) {
        (0, Value::Object(entries)) => drop(entries.insert(text(random), value(random, 2))),
        (1, Value::Object(entries)) => entries.retain(|_, _| random.bool()),
        (2 | 3, Value::Object(entries)) => entries.values_mut().for_each(|inner| change(random, inner)),
        (0 | 1, Value::Array(items)) => items.insert(random.usize(..=items.len()), value(random, 1)),
        (2, Value::Array(items)) => items.retain(|_| random.bool()),
        (_, target) => *target = value(random, 2),
    }
}

fn edited(text: &str, change: impl FnOnce(&mut Value)) -> String {
    let mut wanted = parse(text).unwrap();
    change(&mut wanted);
    edit(text, &wanted, "\n").expect(text)
}

#[test]
fn any_value_is_read_back_as_it_was_written_and_as_it_was_edited() {
    let mut random = Rng::with_seed(7);
    for _ in 0..3_000 {
        let mut document = json!({ "first": 1, "spec": value(&mut random, 3), "last": value(&mut random, 1) });
        let line_break = if random.bool() { "\n" } else { "\r\n" };
        let written = format!("# top\n{}# end\n", emit(&document)).replace('\n', line_break);
        assert_eq!(parse(&written).as_ref(), Ok(&document), "{written}");
        change(&mut random, &mut document["spec"]);
        let edited = edit(&written, &document, line_break).unwrap_or_else(|| panic!("{written}\nto {document}"));
        let after = &written[written.find("\nlast:").unwrap()..];
        assert!(edited.starts_with("# top") && edited.ends_with(after), "{edited}");
    }
}

#[test]
fn no_text_makes_the_reader_or_the_editor_panic() {
    let mut random = Rng::with_seed(8);
    for _ in 0..10_000 {
        let text = format!("a:{}\nb: {}{}\n", text(&mut random), text(&mut random), text(&mut random));
        if let Ok(mut read @ Value::Object(_)) = parse(&text) {
            read["a"] = value(&mut random, 1);
            assert!(edit(&text, &read, "\n").is_none_or(|edited| parse(&edited) == Ok(read)), "{text}");
        }
    }
}

#[test]
fn scalars_have_the_meaning_of_yaml_1_1() {
    let read = parse("[no, On, 010, 1_000, 0x1F, 1.10, 1e3, 1.2.3, ~, 'no', !!str 5, 2026-04-22 00:00:00+00:00]");
    let expected = json!([false, true, 8, 1000, 31, 1.1, "1e3", "1.2.3", null, "no", "5", "2026-04-22T00:00:00+00:00"]);
    assert_eq!(read, Ok(expected));
    assert_eq!(emit(&json!({ "a": ["no", "1.10", "12:30", "2026-04-09"] })).matches('\'').count(), 8);
}

#[test]
fn an_edit_keeps_comments_quotes_and_styles() {
    let before = "a:   \"x\" # one\nb: [p, q] # two\nc:\n    - p # three\n    # four\n    - q\nd: # five\ne: {k: 1}\n";
    let after = edited(before, |it| {
        *it = json!({ "a": "y", "b": ["q", "r"], "c": ["p", "r"], "d": "l\nm\n", "e": { "k": 1, "n": "o" }, "f": 2 })
    });
    let expected = "a:   \"y\" # one\nb: [q, r] # two\nc:\n    - p # three\n    # four\n    - r\nd: | # five\n  l\n  m\n\
                    e: {k: 1, 'n': o}\nf: 2\n";
    assert_eq!(after, expected);
    assert_eq!(edited("a: | # why\n  x\n\nb: 1\n", |it| it["a"] = "z".into()), "a: z # why\n\nb: 1\n");
    assert_eq!(edited("a: 1\n    # deep\n", |it| it["a"] = "x\ny".into()), "a: \"x\\ny\"\n    # deep\n");
}

#[test]
fn a_value_that_an_alias_shares_is_changed_alone() {
    assert_eq!(edited("a: &x\n- p\nb: *x\n", |it| it["a"] = json!(["p", "q"])), "a: &x\n- p\n- q\nb: [p]\n");
    assert_eq!(parse("a: &x {k: 1, l: 2}\nb:\n  <<: *x\n  l: 3\n").unwrap()["b"], json!({ "k": 1, "l": 3 }));
}

#[test]
fn aliases_and_nesting_are_bounded() {
    let levels = (1..40).map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1));
    assert!(parse(&format!("a0: &a0 x\n{}", levels.collect::<String>())).unwrap_err().cause.contains("1 MiB"));
    assert!(parse(&format!("{}{}", "[".repeat(99), "]".repeat(99))).unwrap_err().cause.contains("deep"));
}
