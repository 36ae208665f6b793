//! Keeps the table and the tests together. `rows.txt` has each row's first cell, and under it the tests that reach it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

fn gather_tests(path: &Path, tests: &mut BTreeSet<String>) {
    if path.extension().is_some_and(|ending| ending == "rs") {
        let source = std::fs::read_to_string(path).unwrap();
        let name = |rest: &str| Some(rest.split_once("fn ")?.1.split_once('(')?.0.to_owned());
        tests.extend(source.split("#[test]").skip(1).filter_map(name));
    } else if !path.ends_with("node_modules") && !path.ends_with("target") {
        std::fs::read_dir(path).into_iter().flatten().for_each(|entry| gather_tests(&entry.unwrap().path(), tests));
    }
}

#[test]
fn each_row_of_the_table_of_limits_has_a_test() {
    let (root, mut tests) = (Path::new(env!("CARGO_MANIFEST_DIR")), BTreeSet::new());
    ["guests", "host", "replicas", "tests/all"].iter().for_each(|folder| gather_tests(&root.join(folder), &mut tests));
    let (mut listed, mut row) = (BTreeMap::<_, Vec<_>>::new(), "");
    for line in include_str!("rows.txt").lines().filter(|line| !line.is_empty()) {
        match line.strip_prefix("    ") {
            Some(test) => listed.entry(row).or_default().push(test),
            None => row = line,
        }
    }
    let page = std::fs::read_to_string(root.join("docs/limits.md")).unwrap();
    let first_cells = page.lines().filter_map(|line| line.strip_prefix("| ")?.split(" |").next());
    for row in first_cells.skip(1).filter(|cell| !cell.starts_with("**")) {
        for test in listed.remove(row).unwrap_or_else(|| panic!("rows.txt names no test for the row {row:?}")) {
            assert!(tests.contains(test), "the row {row:?} has lost its test {test}");
        }
    }
    assert!(listed.is_empty(), "the table has no rows {:?}", listed.keys());
}
