//! A record as a file: YAML between two `---` lines, and then Markdown.

use std::ops::Range;

use serde_json::{Value, json};

use crate::kinds::KINDS;
use crate::yaml::{self, Fault};
use crate::{API_VERSION, Record, time};

/// Records that have it are still read.
pub const OLD_API_VERSION: &str = "processkit.projectious.work/v1";

/// Where the parts of a file are.
struct Parts {
    front: Range<usize>,
    /// Just past the closing line, if there is one.
    body: Option<usize>,
}

/// `None` if the file is other Markdown.
pub(crate) fn read(path: &str, content: &[u8]) -> Result<Option<Record>, Fault> {
    let text = match str::from_utf8(content) {
        Ok(text) => text,
        Err(error) => {
            let ascii: String = content.iter().filter(|it| matches!(it, 1..128)).map(|&it| char::from(it)).collect();
            let line = 1 + content[..error.valid_up_to()].iter().filter(|&&byte| byte == b'\n').count();
            let fault = Fault::new(line, "it is not UTF-8. Save it as UTF-8");
            return parts(&ascii).map_or(Ok(None), |_| Err(fault));
        }
    };
    let Some(Parts { front, body }) = parts(text) else { return Ok(None) };
    let body = body.ok_or_else(|| Fault::new(1, "its front matter has no closing `---` line"))?;
    let line_of = |key: &str| {
        text[..front.end].lines().position(|line| line.trim_start().starts_with(&format!("{key}:"))).unwrap_or(0) + 1
    };
    let envelope = yaml_in(text, front.clone())?;
    if let Some((written, key)) = miscased(&envelope, &["apiVersion"]) {
        return Err(Fault::new(line_of(written), format!("its key {written} must be written {key}")));
    }
    if envelope.get("apiVersion").is_none() {
        return Ok(None);
    }
    let record = from_envelope(path, envelope).map_err(|(key, cause)| Fault::new(line_of(key), cause))?;
    check_spelling(&record).map_err(|(key, cause)| Fault::new(line_of(key), cause))?;
    Ok(Some(Record { body: tidy_body(&text[body..]), source: Some(path.to_owned()), ..record }))
}

/// The YAML at the top of any Markdown file, if it has some, and the rest.
pub fn front_matter(text: &str) -> Option<(Result<Value, Fault>, String)> {
    let Parts { front, body } = fenced(text)?;
    let body = tidy_body(&text[body?..]);
    Some((yaml_in(text, front), body))
}

/// A fault's line counts from the top of `text`.
fn yaml_in(text: &str, front: Range<usize>) -> Result<Value, Fault> {
    let above = text[..front.start].lines().count();
    yaml::parse(&text[front]).map_err(|it| Fault { line: it.line + above, ..it })
}

/// Refuses what would leave a record out of its lists, or put it in 1970, without a word.
fn check_spelling(record: &Record) -> Result<(), (&str, String)> {
    let key = miscased(&record.metadata, &["created"]).or_else(|| miscased(&record.spec, &["title", "name", "state"]));
    if let Some((written, key)) = key {
        return Err((written, format!("its key {written} must be written {key}")));
    }
    if let Some(kind) = KINDS.iter().find(|kind| **kind != record.kind && kind.eq_ignore_ascii_case(&record.kind)) {
        return Err(("kind", format!("its kind must be written {kind}")));
    }
    match record.metadata["created"].as_str() {
        Some(created) if !created.trim().is_empty() && time::parse(created).is_none() => {
            Err(("created", "metadata.created must be written as 2026-01-31 or 2026-01-31T09:30:00Z".into()))
        }
        _ => Ok(()),
    }
}

/// One of `keys` that the map has only in another letter case: as it is written, and as it should be.
fn miscased<'a>(map: &'a Value, keys: &[&'static str]) -> Option<(&'a str, &'static str)> {
    keys.iter().filter(|key| map.get(**key).is_none()).find_map(|key| {
        Some((map.as_object()?.keys().find(|written| written.eq_ignore_ascii_case(key))?.as_str(), *key))
    })
}

/// An error has the key at fault, and the cause.
pub(crate) fn from_envelope(path: &str, mut envelope: Value) -> Result<Record, (&'static str, String)> {
    let name = |value: &Value| value.as_str().filter(|it| !it.trim().is_empty()).map(str::to_owned);
    let api_version = name(&envelope["apiVersion"]).filter(|it| [API_VERSION, OLD_API_VERSION].contains(&it.as_str()));
    let api_version = api_version.ok_or_else(|| ("apiVersion", format!("its apiVersion must be {API_VERSION}")))?;
    let kind = name(&envelope["kind"]).ok_or_else(|| ("kind", "it needs a kind, as text".to_owned()))?;
    let id =
        name(&envelope["metadata"]["id"]).ok_or_else(|| ("metadata", "it needs metadata.id, as text".to_owned()))?;
    let (metadata, spec) = (envelope["metadata"].take(), envelope["spec"].take());
    if !spec.is_object() {
        return Err(("spec", "its spec must be a map".into()));
    }
    for field in ["title", "name", "state"] {
        if spec.get(field).is_some_and(|value| value.is_array() || value.is_object()) {
            return Err((field, format!("spec.{field} must be text. Put it in quotes")));
        }
    }
    Ok(Record { id, kind, api_version, path: path.to_owned(), metadata, spec, ..Record::default() })
}

/// A new file.
pub(crate) fn write(record: &Record) -> String {
    format!("---\n{}---\n{}", yaml::emit(&envelope(record, json!({}))), new_body(&record.body))
}

/// The file `text`, changed only where `record` differs from it. `None` if its YAML cannot be edited that way.
pub(crate) fn rewrite(text: &str, record: &Record) -> Option<String> {
    let Parts { front, body } = parts(text)?;
    let (closing, old_body) = (&text[front.end..body?], &text[body?..]);
    let line_break = if text[..front.start].ends_with("\r\n") { "\r\n" } else { "\n" };
    let wanted = envelope(record, yaml::parse(&text[front.clone()]).ok()?);
    let edited = yaml::edit(&text[front.clone()], &wanted, line_break)?;
    let before = tidy_body(old_body);
    let (kept, added) = match record.body.strip_prefix(&before) {
        Some(added) if added.is_empty() || !before.is_empty() => (old_body, added.to_owned()),
        _ => ("", new_body(&record.body)),
    };
    let gap = if added.is_empty() || closing.ends_with('\n') { "" } else { line_break };
    Some([&text[..front.start], &edited, closing, gap, kept, &added.replace('\n', line_break)].concat())
}

fn envelope(record: &Record, mut envelope: Value) -> Value {
    envelope["apiVersion"] = record.api_version.as_str().into();
    envelope["kind"] = record.kind.as_str().into();
    envelope["metadata"] = record.metadata.clone();
    envelope["metadata"]["id"] = record.id.as_str().into();
    envelope["spec"] = record.spec.clone();
    envelope
}

/// `None` unless it has front matter that speaks of an `apiVersion`.
fn parts(text: &str) -> Option<Parts> {
    let parts = fenced(text)?;
    let front = &text[parts.front.clone()];
    (front.contains("apiVersion") || front.to_ascii_lowercase().contains("apiversion:")).then_some(parts)
}

fn fenced(text: &str) -> Option<Parts> {
    let is_a_fence = |line: &str| line.trim_end() == "---";
    let mut start = text.len() - text.trim_start_matches(['\u{feff}', '\r', '\n']).len();
    let mut lines = text[start..].split_inclusive('\n');
    start += lines.next().filter(|line| is_a_fence(line))?.len();
    let end = start + lines.take_while(|line| !is_a_fence(line)).map(str::len).sum::<usize>();
    let body = text[end..].split_inclusive('\n').next().map(|closing| end + closing.len());
    Some(Parts { front: start..end, body })
}

fn tidy_body(written: &str) -> String {
    let body = ["\n", "\r\n"].into_iter().find_map(|blank| written.strip_prefix(blank)).unwrap_or(written);
    if body.contains('\r') { body.replace("\r\n", "\n") } else { body.to_owned() }
}

fn new_body(body: &str) -> String {
    if body.is_empty() { String::new() } else { format!("\n{body}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: &str = "---\napiVersion: processkit.projectious.work/v1\nkind: Note\nmetadata:\n  id: NOTE-a\nspec:\n  \
                        title: Old # kept\n  text: |\n    ---\nmine: 1\n---\n\nBody\n";

    #[test]
    fn a_rewrite_keeps_the_mark_and_the_line_breaks_of_its_file() {
        for as_saved in [|it: &str| it.to_owned(), |it: &str| format!("\u{feff}{}", it.replace('\n', "\r\n"))] {
            let mut record = read("a.md", as_saved(FILE).as_bytes()).unwrap().unwrap();
            assert_eq!((record.text("text"), record.body.as_str()), ("---\n", "Body\n"));
            record.set("title", "New");
            record.body += "More\n";
            assert_eq!(rewrite(&as_saved(FILE), &record), Some(as_saved(&(FILE.replace("Old", "New") + "More\n"))));
        }
    }

    #[test]
    fn other_markdown_is_no_record_and_a_broken_record_has_a_line() {
        for other in ["", "# Title\n---\napiVersion: x\n---\n", "---\nname: [\n---\n", "---\nabout: apiVersion\n---\n"]
        {
            assert_eq!(read("a.md", other.as_bytes()), Ok(None));
        }
        let line = |from, to| read("a.md", FILE.replace(from, to).as_bytes()).unwrap_err().line;
        assert_eq!([line("Old", "[a]"), line("Old", "a: b"), line("/v1", "/v9"), line("1\n---", "1")], [7, 7, 2, 1]);
    }

    #[test]
    #[ignore = "needs ../shared"]
    fn changing_any_field_of_any_sample_leaves_every_other_line_as_it_was() {
        let mut waiting =
            vec![std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../../shared/samples/records")];
        let mut records = 0;
        while let Some(path) = waiting.pop() {
            waiting.extend(std::fs::read_dir(&path).into_iter().flatten().map(|entry| entry.unwrap().path()));
            let text = std::fs::read_to_string(&path).ok().filter(|_| path.extension().is_some_and(|it| it == "md"));
            let Some(text) = text else { continue };
            let record = read("a.md", text.as_bytes()).unwrap().unwrap();
            for field in record.spec.as_object().unwrap().keys() {
                let key = format!("\n  {field}:");
                let start =
                    text.find("\nspec:").map(|spec| spec + text[spec..].find(&key).unwrap() + key.len()).unwrap();
                let goes_on =
                    |line: &&str| line.starts_with("   ") || line.starts_with("  - ") || line.trim().is_empty();
                let mut lines = text[start..].split_inclusive('\n');
                let value = lines.next().unwrap().to_owned() + &lines.take_while(goes_on).collect::<String>();
                let mut changed = record.clone();
                changed.set(field, 7);
                let expected = [&text[..start], " 7", &text[start + value.trim_end().len()..]].concat();
                let edited = rewrite(&text, &changed).unwrap();
                assert_eq!(read("a.md", edited.as_bytes()), Ok(Some(changed)));
                // When an anchor goes, its aliases are written out.
                assert!(edited == expected || value.contains("&id"), "{field} of {}:\n{edited}", path.display());
            }
            records += 1;
        }
        assert_eq!(records, 111);
    }
}
