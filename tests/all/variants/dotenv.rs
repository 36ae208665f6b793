//! The values of `.env`, whose dialects differ.

use serde_json::json;

use crate::support::Project;

/// What follows the `=`, and the value that a component sees. `None` is a line that is reported.
const VALUES: [(&str, Option<&str>); 20] = [
    ("plain", Some("plain")),
    ("  two words  # and a comment", Some("two words")),
    ("a#b", Some("a#b")),
    ("k=v;n==", Some("k=v;n==")),
    ("O'Brien", Some("O'Brien")),
    (r"C:\new\Users", Some(r"C:\new\Users")),
    (r#""C:\Program Files" # a comment"#, Some(r"C:\Program Files")),
    (r#""say \"hi\"\n\\""#, Some("say \"hi\"\n\\")),
    ("\"one\ntwo\"", Some("one\ntwo")),
    (r"'pa$word \n'", Some(r"pa$word \n")),
    (r"pa\$word", Some("pa$word")),
    ("5$", Some("5$")),
    ("${BASE}/v1", Some("first/v1")),
    ("\"$BASE.x\"", Some("first.x")),
    ("pa$word", None),
    ("\"pa$1word\"", None),
    ("${BASE", None),
    ("'closed' early", None),
    ("\"never closed", None),
    ("last", Some("last")),
];

#[test]
fn a_value_is_what_was_meant_or_its_line_is_reported_without_it() {
    let name = |number: usize| format!("V{number}");
    let granted: String = (0..VALUES.len()).map(|number| format!("{} = {{}}\n", name(number))).collect();
    let project = Project::with_probe(&format!("[variables]\n{granted}"));
    let (mut text, mut reported) = ("# Comment\nexport BASE = first\n".to_owned(), Vec::new());
    for (number, (written, value)) in VALUES.iter().enumerate() {
        reported.extend(value.is_none().then(|| format!(".env:{}: error", text.lines().count() + 1)));
        text += &format!("{}={written}\n", name(number));
    }
    let client = project.write(".env", text).serve(&[]);
    for (number, (written, value)) in VALUES.iter().enumerate() {
        let seen = client.call("probe-variable", json!({ "name": name(number) })).ok();
        assert_eq!(seen["value"], json!(value), "{written}");
    }
    let log = client.wait_for_stderr(reported.last().unwrap());
    assert_eq!(log.matches(": error").count(), reported.len(), "{log}");
    assert!(reported.iter().all(|line| log.contains(line)) && !log.contains("pa$"), "{log}");
}
