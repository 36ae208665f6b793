//! Each kind of file that people write, saved in each ordinary way, gives the same result or a message with the cause.

mod dotenv;
mod kinds;

use serde_json::json;

use crate::support::{Project, assert_says};
use kinds::{Change, Kind};

enum Expected {
    Same,
    /// The file's name is in the message too.
    Message(&'static str),
}

#[derive(Clone, Copy)]
enum Encoding {
    Utf8,
    /// As Notepad has long saved: with a byte order mark and CRLF, and no line end after the last line.
    Windows,
    /// As Git on Windows checks out.
    Crlf,
    /// As `>` writes in Windows PowerShell.
    Utf16,
    Utf16BigEndian,
    Latin1,
}

impl Encoding {
    fn encode(self, text: &str) -> Vec<u8> {
        let windows = format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"));
        match self {
            Self::Utf8 => text.into(),
            Self::Windows => windows.into(),
            Self::Crlf => text.replace('\n', "\r\n").into(),
            Self::Utf16 => windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Self::Utf16BigEndian => windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            Self::Latin1 => text.chars().map(|letter| u8::try_from(letter).unwrap()).collect(),
        }
    }
}

/// All that the kind's command prints in a new project that has `content` as `file`.
fn outcome(kind: &Kind, file: &str, content: Vec<u8>) -> String {
    let project = Project::new();
    (kind.beside)(&project);
    let output = project.write(file, content).run(kind.command);
    assert!((0..=2).contains(&output.code), "{output:?}");
    output.stderr + &output.stdout
}

fn check(kind: Kind) {
    let usual = outcome(&kind, kind.file, kind.text.clone().into());
    assert_says(&usual, kind.shows);
    let judge = |file: &str, content: Vec<u8>, expected: &Expected| {
        let found = outcome(&kind, file, content.clone());
        let saved = format!("{file}, saved as {:?}", String::from_utf8_lossy(&content));
        match expected {
            Expected::Same => assert_eq!(found.replace(file, kind.file), usual, "{saved}"),
            Expected::Message(cause) => {
                let name = file.split('/').find(|part| !kind.file.contains(part)).or(file.rsplit('/').next());
                assert!(found.contains(cause) && found.contains(name.unwrap()), "{saved}, gave:\n{found}");
            }
        }
    };
    let wide = if kind.is_read_as_utf_16 { Expected::Same } else { Expected::Message("not UTF-8") };
    for (encoding, expected) in [
        (Encoding::Windows, &Expected::Same),
        (Encoding::Crlf, &Expected::Same),
        (Encoding::Utf16, &wide),
        (Encoding::Utf16BigEndian, &wide),
        (Encoding::Latin1, &Expected::Message("not UTF-8")),
    ] {
        judge(kind.file, encoding.encode(&kind.text), expected);
    }
    for (change, expected) in kind.others {
        match change {
            Change::Name(file) => judge(file, Encoding::Utf8.encode(&kind.text), expected),
            Change::Text(pairs) => {
                let respell = |text: String, (usual, other): &(&str, &str)| {
                    assert!(text.contains(usual), "{usual} is not in {}", kind.file);
                    text.replace(usual, other)
                };
                judge(kind.file, pairs.iter().fold(kind.text.clone(), respell).into(), expected);
            }
        }
    }
}

macro_rules! tests {
    ($($name:ident: $kind:ident,)*) => {$(
        #[test]
        fn $name() {
            check(kinds::$kind());
        }
    )*};
}

tests! {
    settings_are_read_however_they_are_saved: settings,
    mmc_mcps_settings_are_read_however_they_are_saved: legacy_settings,
    roles_are_read_however_they_are_saved: roles,
    variables_are_read_however_they_are_saved: variables,
    a_skill_is_read_however_it_is_saved: skill,
    examples_are_read_however_they_are_saved: examples,
    an_outcome_model_is_read_however_it_is_saved: outcome_model,
    an_outcome_models_prompt_is_read_however_it_is_saved: prompt,
    grants_are_read_however_they_are_saved: grants,
    a_built_ins_grants_are_read_however_they_are_saved: added_grants,
    a_policy_file_is_read_however_it_is_saved: policy_file,
    a_template_is_read_however_it_is_saved: template,
    fault_rules_are_read_however_they_are_saved: faults,
    a_tenant_policy_is_read_however_it_is_saved: tenant_policy,
    data_is_read_however_it_is_saved: data,
    a_record_is_read_however_it_is_saved: record,
    a_recording_is_read_however_it_is_saved: recording,
}

#[test]
fn a_component_is_found_whatever_the_case_of_its_ending() {
    let project = Project::new();
    project.write("connectors/Weather.WASM", crate::support::guest("probe")).write("connectors/weather.toml", "");
    let output = project.run(&["call", "probe-instance"]).success();
    assert_says(&output.stderr, &["connectors/weather.toml", "there is no weather.wasm"]);
}

#[test]
fn a_rule_whose_value_has_two_readings_is_reported() {
    let (project, (file, model)) = (Project::new(), kinds::MODEL);
    project.write(file, model.replace("1000.5", "\"1000,5\"").replace("2026-03-14", "03/05/2026"));
    let warnings = project.run(&["tools"]).success().stderr;
    assert_says(&warnings, &["shop.json:14", "\"1000,5\" is ambiguous", "shop.json:15", "\"03/05/2026\" is ambiguous"]);
}

#[test]
fn a_guard_holds_whatever_the_case_of_its_tool() {
    let project = Project::new();
    project.write("stagehost.toml", "gate.tools = ['json-*']").write("data/orders.json", "[]");
    project.slice("shop/open", "role: any\nthen: opened");
    project.slice("shop/look", "given: opened\nrole: any\nallowed-tools: 'json-*'\nguards: { json-Read: false }");
    let client = project.serve(&[]);
    client.complete("r", "open", json!({})).ok();
    client.call("json-read", json!({ "collection": "orders", "searchField": "id", "find": "1" })).refused(&["guard"]);
}
