//! Recordings that are not whole, and projects that lack what they need.

use super::*;

#[test]
fn a_cut_edited_or_newer_recording_is_refused_with_its_line() {
    let (project, _mock) = recorded_errand();
    let whole = project.read(FILE);
    let lines: Vec<_> = whole.split_inclusive('\n').collect();
    let without = |index: usize| [&lines[..index], &lines[index + 1..]].concat().concat();
    // The divergence at line 3 is not what is reported, since the file cannot be trusted.
    edit(&project, "skills/errand/ask/SKILL.md", "amount < 100", "amount < 10");
    for (text, line, why) in [
        (without(lines.len() - 1), lines.len(), "cut short"),
        (lines[..5].concat() + &lines[5][..40], 6, "cut short"),
        (whole.replacen("You asked", "I asked", 1), 5, "edited"),
        (without(3), 4, "this was line 5"),
        ([lines[0], lines[1], lines[3], lines[2]].concat() + &lines[4..].concat(), 3, "moved"),
        (whole.clone() + lines[7], lines.len() + 1, "after the recording's end"),
        (whole.replacen("\"version\":1", "\"version\":2", 1), 1, "version 2"),
        (String::new(), 1, "not a recording"),
        ("{\"name\": \"something else\"}\n".into(), 1, "not a recording"),
    ] {
        project.write(FILE, &text);
        for flags in [&[][..], &["--update"]] {
            let output = project.run(&[&["replay", FILE], flags].concat());
            assert_eq!((output.code, output.stdout.as_str()), (2, ""), "{}", output.stderr);
            assert_says(&output.stderr, &[&format!("{FILE}:{line}: "), why]);
        }
        assert_eq!(project.read(FILE), text);
    }
}

#[test]
fn a_byte_order_mark_and_other_line_ends_do_no_harm() {
    let (project, _mock) = recorded_errand();
    project.write(FILE, format!("\u{feff}{}\r\n", project.read(FILE).replace('\n', "\r\n")));
    replay(&project).success();
}

#[test]
fn a_missing_or_broken_component_is_named() {
    let (project, _mock) = recorded_errand();
    project.write("connectors/probe.wasm", "cut");
    let broken = replay(&project);
    std::fs::remove_file(project.path("connectors/probe.wasm")).unwrap();
    for output in [broken, replay(&project)] {
        assert_eq!(output.code, 2);
        assert_says(&output.stderr, &["the component probe, which is missing", "connectors/probe.wasm"]);
    }
}
