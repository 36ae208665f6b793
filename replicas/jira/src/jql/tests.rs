use fastrand::Rng;
use stagehost_replica_kit::Time;
use stagehost_replica_kit::records::Order;

use super::syntax::{Condition, Operand, Operator, Query};
use super::words::Words;
use super::{dates, parse};

fn text(random: &mut Rng) -> String {
    let parts = ["a", "Ü", "and", "ORDER", "empty", " ", "\"", "'", "\\", "(", ")", ",", "=", "-1", "\n", "日"];
    (0..random.usize(..4)).map(|_| random.choice(parts).unwrap()).collect()
}

fn operand(random: &mut Rng, may_be_a_list: bool) -> Operand {
    match random.u8(..if may_be_a_list { 4 } else { 3 }) {
        0 => Operand::Empty,
        1 => Operand::Text(text(random)),
        2 => Operand::Function(text(random), (0..random.usize(..3)).map(|_| text(random)).collect()),
        _ => Operand::List((0..random.usize(1..4)).map(|_| operand(random, false)).collect()),
    }
}

fn condition(random: &mut Rng, depth: u8) -> Condition {
    let parts = |random: &mut Rng| (0..random.usize(2..4)).map(|_| condition(random, depth - 1)).collect();
    match random.u8(..if depth == 0 { 1 } else { 4 }) {
        0 => {
            let operator = random.choice(Operator::ALL).unwrap().0;
            Condition::Clause { field: text(random), operator, operand: operand(random, true) }
        }
        1 => Condition::Not(Box::new(condition(random, depth - 1))),
        2 => Condition::All(parts(random)),
        _ => Condition::Any(parts(random)),
    }
}

/// Writes a query in any of the ways that mean the same.
struct Writer(Rng);

impl Writer {
    fn one_of(&mut self, spellings: &[&str]) -> String {
        let spelling = *self.0.choice(spellings).unwrap();
        let spelling = if self.0.bool() { spelling.to_uppercase() } else { spelling.to_owned() };
        format!("{}{spelling} ", self.0.choice([" ", "\r\n", "\t "]).unwrap())
    }

    fn text(&mut self, text: &str) -> String {
        if matches!(text, "a" | "Ü" | "-1" | "aand" | "日") && self.0.bool() {
            return text.to_owned();
        }
        let quote = self.0.choice(['"', '\'']).unwrap();
        format!("{quote}{}{quote}", text.replace('\\', r"\\").replace(quote, &format!("\\{quote}")))
    }

    fn operand(&mut self, operand: &Operand) -> String {
        match operand {
            Operand::Empty => self.one_of(&["empty", "null"]),
            Operand::Text(text) => self.text(text),
            Operand::Function(name, arguments) => {
                format!(
                    "{}({})",
                    self.text(name),
                    arguments.iter().map(|it| self.text(it)).collect::<Vec<_>>().join(",")
                )
            }
            Operand::List(items) => {
                format!("({})", items.iter().map(|it| self.operand(it)).collect::<Vec<_>>().join(", "))
            }
        }
    }

    /// It has brackets where precedence needs them, and sometimes elsewhere.
    fn condition(&mut self, condition: &Condition, loosest: u8) -> String {
        let mut join = |parts: &[Condition], spellings: &[&str], binding| {
            let between = self.one_of(spellings);
            (binding, parts.iter().map(|part| self.condition(part, binding + 1)).collect::<Vec<_>>().join(&between))
        };
        let (binding, written) = match condition {
            Condition::Any(parts) => join(parts, &["or", "||"], 0),
            Condition::All(parts) => join(parts, &["and", "&&"], 1),
            Condition::Not(inner) => (2, self.one_of(&["not", "!"]) + &self.condition(inner, 2)),
            Condition::Clause { field, operator, operand } => {
                (2, self.text(field) + &self.one_of(&[operator.symbol()]) + &self.operand(operand))
            }
        };
        if binding < loosest || self.0.u8(..8) == 0 { format!("({written})") } else { written }
    }

    fn query(&mut self, query: &Query) -> String {
        let mut written = query.condition.as_ref().map(|it| self.condition(it, 0)).unwrap_or_default();
        for (place, (field, order)) in query.order.iter().enumerate() {
            written += &(self.one_of(&[if place == 0 { "order by" } else { "," }]) + &self.text(field));
            written.extend(order.map(|order| self.one_of(&[if order == Order::Rising { "asc" } else { "desc" }])));
        }
        written
    }
}

fn query(random: &mut Rng) -> Query {
    let orders = [None, Some(Order::Rising), Some(Order::Falling)];
    let order = (0..random.usize(..3)).map(|_| (text(random), random.choice(orders).unwrap())).collect();
    Query { condition: (random.u8(..10) > 0).then(|| condition(random, 3)), order }
}

#[test]
fn any_query_is_read_as_it_was_meant() {
    for seed in 0..3_000 {
        let meant = query(&mut Rng::with_seed(seed));
        let written = Writer(Rng::with_seed(seed)).query(&meant);
        assert_eq!(parse::query(&written), Ok(meant), "seed {seed}: {written}");
    }
}

#[test]
fn a_damaged_query_is_read_or_refused_with_its_place() {
    let mut refused = 0;
    for seed in 0..3_000 {
        let mut random = Rng::with_seed(seed);
        let mut letters: Vec<char> = Writer(random.fork()).query(&query(&mut random)).chars().collect();
        let start = random.usize(..=letters.len());
        let end = random.usize(start..=letters.len().min(start + 5));
        letters.splice(start..end, text(&mut random).chars());
        if let Err(error) = parse::query(&String::from_iter(letters)) {
            assert!(error.message.contains("(line ") && !error.message.contains("something else"), "{}", error.message);
            refused += 1;
        }
    }
    assert!(refused > 1_000, "{refused}");
}

#[test]
fn an_error_says_what_was_expected_and_where() {
    for (written, said) in [
        ("a = b c", "either 'OR' or 'AND' but got 'c'. (line 1, character 7)"),
        ("a = b AND\n  ü", "IS NOT but got the end of the query. (line 2, character 4)"),
        ("a WAS b", "but got 'WAS'"),
        ("a = 'b", "a closing quote"),
        ("(a = b", "')'"),
        ("a in ()", "a value or a function but got ')'"),
        ("a = b order c", "'BY' but got 'c'"),
    ] {
        let message = parse::query(written).unwrap_err().message;
        assert!(message.contains(said), "{written}: {message}");
    }
}

#[test]
fn length_and_nesting_have_limits() {
    let nested = |depth| parse::query(&format!("{}a = b{}", "(".repeat(depth), ")".repeat(depth)));
    assert!(nested(parse::DEEPEST).is_ok());
    assert!(nested(parse::DEEPEST + 1).unwrap_err().message.contains(&format!("{} deep", parse::DEEPEST)));
    assert!(parse::query(&"!".repeat(parse::LONGEST)).unwrap_err().message.contains("deep"));
    assert!(parse::query(&" ".repeat(parse::LONGEST + 1)).unwrap_err().message.contains("10000 characters"));
}

#[test]
fn dates_are_read_from_a_wednesday_noon() {
    let now = Time::parse("2026-04-15T12:00:00Z").unwrap();
    for (written, meant) in
        [("-1w 2d", "2026-04-06T12:00"), ("90m", "2026-04-15T13:30"), ("2026/1/5 9:30", "2026-01-05T09:30")]
    {
        assert_eq!(dates::read(written, now), Time::parse(meant), "{written}");
    }
    assert_eq!(["soon", "2026-02-30", "", "-", "99999999999999999999w"].map(|it| dates::read(it, now)), [None; 5]);
    for (function, argument, meant) in [
        ("startOfDay", "-1", "2026-04-14"),
        ("startOfWeek", "0", "2026-04-12"),
        ("startOfWeek", "+1d", "2026-04-13"),
        ("endOfMonth", "+1", "2026-05-31T23:59:59.999"),
        ("startOfMonth", "-2M", "2026-02-01"),
        ("ENDOFYEAR", "-1y", "2025-12-31T23:59:59.999"),
        ("endOfYear", "99999999", "never"),
    ] {
        assert_eq!(dates::call(function, &[argument.into()], now), Time::parse(meant), "{function}({argument})");
    }
}

#[test]
fn text_is_searched_by_words_prefixes_and_phrases() {
    let finds = |query| Words::read(query).unwrap().are_in(&["Cart total skips the first item, 合計".into()]);
    assert_eq!(["ITEMS cart", "skipped", "tot*", "\"first item\"", "合計"].map(finds), [true; 5]);
    assert_eq!(["car", "cart price", "\"item first\""].map(finds), [false; 3]);
}
