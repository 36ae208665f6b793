//! `env create --from ENV --at SEQ`.

use super::*;

#[test]
fn a_fork_at_any_entry_carries_on_by_itself_and_its_own_history_replays() {
    let (project, mock) = recorded_errand();
    let original = project.journal();
    for seq in 1..=original.len() {
        let fork = format!("at-{seq}");
        let run = |arguments: &[&str]| project.run(&[arguments, &["--env", &fork, "--json"]].concat());
        project.run(&["env", "create", &fork, "--from", "default", "--at", &seq.to_string()]).success();
        project.run(&["env", "connect", &fork]).success();
        let before = mock.received().len();

        let found = run(&["call", "get-run", r#"{"sessionId": "r"}"#]).json();

        // At 3 and 4 its original was outside, and that is not repeated unasked.
        let expected = [
            json!(null),
            json!("open"),
            json!("in-doubt"),
            json!("in-doubt"),
            json!("open"),
            json!("open"),
            json!(null),
        ];
        assert_eq!(found["openings"][0]["state"], expected[seq - 1], "{seq}: {found}");
        assert_eq!(mock.received().len() - before, usize::from(seq == 2));
        match seq {
            3 => drop(run(&["run", "retry", "r"]).success()),
            4 => drop(run(&["run", "resolve", "r", "--result", "\"Another answer\""]).success()),
            _ => {}
        }
        let counted = run(&["call", "probe-count", r#"{"key": "errands"}"#]).json();
        assert_eq!(counted["count"], if seq == 1 { 1 } else { 2 });
        project.run(&["record", "-o", &format!("forks/{fork}.jsonl"), "--env", &fork]).success();
    }
    project.run(&["replay", "forks"]).success();
    assert_eq!(project.journal(), original);
}
