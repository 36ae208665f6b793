//! Results as JUnit XML, which CI services show test by test.

use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use crate::output::write_whole;

#[derive(Default)]
pub struct Case {
    pub suite: String,
    pub name: String,
    pub seconds: f64,
    /// It ran, and this is what was wrong.
    pub failure: Option<String>,
    /// It could not be run.
    pub error: Option<String>,
}

/// The cases of a suite have to be next to one another.
pub fn write(path: &Path, title: &str, cases: &[Case]) -> Result<()> {
    write_whole(path, |out| {
        let mut xml = Writer::new_with_indent(&mut *out, ' ', 2);
        xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
        group(&mut xml, ("testsuites", title), cases, |xml| {
            cases.chunk_by(|one, other| one.suite == other.suite).try_for_each(|suite| {
                group(xml, ("testsuite", &suite[0].suite), suite, |xml| suite.iter().try_for_each(|it| case(xml, it)))
            })
        })?;
        Ok(writeln!(out)?)
    })
}

fn group<W: Write>(
    xml: &mut Writer<W>,
    (tag, name): (&str, &str),
    cases: &[Case],
    inside: impl FnOnce(&mut Writer<W>) -> io::Result<()>,
) -> io::Result<()> {
    let count = |is_wanted: fn(&&Case) -> bool| cases.iter().filter(is_wanted).count().to_string();
    let attributes = [
        ("name", allowed(name)),
        ("tests", count(|_| true)),
        ("failures", count(|case| case.failure.is_some())),
        ("errors", count(|case| case.error.is_some())),
        ("time", format!("{:.3}", cases.iter().map(|case| case.seconds).sum::<f64>())),
    ];
    let attributes = attributes.iter().map(|(name, value)| (*name, value.as_str()));
    xml.create_element(tag).with_attributes(attributes).write_inner_content(inside).map(drop)
}

fn case<W: Write>(xml: &mut Writer<W>, case: &Case) -> io::Result<()> {
    let (suite, name, time) = (allowed(&case.suite), allowed(&case.name), format!("{:.3}", case.seconds));
    let element =
        xml.create_element("testcase").with_attributes([("classname", &*suite), ("name", &name), ("time", &time)]);
    let failure = case.failure.as_ref().map(|text| ("failure", allowed(text)));
    let Some((tag, text)) = failure.or(case.error.as_ref().map(|text| ("error", allowed(text)))) else {
        return element.write_empty().map(drop);
    };
    let message = ("message", text.lines().next().unwrap_or_default());
    let inside = |xml: &mut Writer<W>| {
        xml.create_element(tag).with_attribute(message).write_text_content(BytesText::new(&text)).map(drop)
    };
    element.write_inner_content(inside).map(drop)
}

/// XML has no way to write these characters.
fn allowed(text: &str) -> String {
    text.replace(
        |letter: char| (letter.is_control() && letter != '\n') || matches!(letter, '\u{fffe}' | '\u{ffff}'),
        " ",
    )
}
