//! `replay --update`.

use super::*;

fn update(project: &Project) -> Output {
    project.run(&["replay", "--update", FILE])
}

fn tools(project: &Project) -> Vec<String> {
    lines(project).iter().filter_map(|line| Some(line["tool"].as_str()?.to_owned())).collect()
}

#[test]
fn new_results_are_accepted_and_only_their_lines_change() {
    let (project, mock) = recorded_errand();
    let before = project.read(FILE);
    assert_says(&update(&project).success().stdout, &["no divergence"]);
    edit(&project, "skills/errand/count/SKILL.md", "as: counted", "as: tally");

    assert_says(&update(&project).success().stdout, &["updated, with 1 entry changed"]);

    replay(&project).success();
    let after = project.read(FILE);
    assert_eq!(before.lines().zip(after.lines()).filter(|(old, new)| old != new).count(), 1);
    assert_eq!(mock.received().len(), 1);
}

#[test]
fn steps_and_jobs_that_stay_in_the_machine_may_come_and_go() {
    let (project, _mock) = recorded_errand();
    let job = "{ tool: probe-instance, with: {} }";
    project.slice("errand/warm-up", &format!("given: [asked]\njobs: [{job}]\nthen: warm"));
    edit(
        &project,
        "skills/errand/fetch/SKILL.md",
        "given: [asked]\njobs: [",
        "given: [warm]\njobs: [{ tool: probe-echo }, ",
    );
    project.slice("errand/file", &format!("given: [closed]\njobs: [{job}]\nthen: filed"));
    std::fs::remove_file(project.path("skills/errand/count/SKILL.md")).unwrap();
    edit(&project, "skills/errand/close/SKILL.md", "given: [counted]", "given: [fetched]");

    update(&project).success();

    replay(&project).success();
    let get = "probe-get";
    assert_eq!(
        tools(&project),
        ["complete-slice", "probe-instance", "probe-echo", get, get, get, "complete-slice", "probe-instance"]
    );
}

#[test]
fn a_run_that_takes_another_way_loses_the_requests_that_it_no_longer_sends() {
    let (project, _mock) = recorded_errand();
    edit(&project, "skills/errand/ask/SKILL.md", "amount < 100", "amount < 10");

    update(&project).success();

    replay(&project).success();
    assert_eq!(tools(&project), ["complete-slice"; 2]);
}

#[test]
fn an_effect_that_was_never_recorded_fails_and_leaves_the_recording() {
    let (recorded, mock) = recorded_errand();
    let request = format!("{{ tool: probe-post, with: {{ url: \"{}\" }} }}", mock.url("/archive"));
    let read = "{ tool: json-read, with: { collection: staff, searchField: id, find: a } }";
    type Change<'a> = &'a dyn Fn(&Project);
    let changes: [(Change<'_>, &str); 3] = [
        (&|it| edit(it, "skills/errand/fetch/SKILL.md", "/people/", "/staff/"), "/staff/cleo"),
        (
            &|it| drop(it.slice("errand/file", &format!("given: [closed]\njobs: [{request}]\nthen: filed")).path("")),
            "sends POST",
        ),
        (
            &|it| edit(it, "skills/errand/count/SKILL.md", "as: counted }", &format!("as: counted }}, {read}")),
            "data/staff.json",
        ),
    ];
    for (change, what) in changes {
        let project = elsewhere(&recorded);
        change(project.write("data/staff.json", "[]"));

        let output = update(&project);

        assert_eq!(output.code, 1, "{output:?}");
        assert_says(&output.stdout, &["never recorded", what]);
        assert_eq!(project.read(FILE), recorded.read(FILE));
    }
    assert_eq!(mock.received().len(), 1);
}

#[test]
fn an_operator_still_names_the_same_call_after_its_entries_have_moved() {
    let mock = Mock::start(|request| if request.method == "POST" { Answer::HangUp } else { Answer::text(200, "") });
    let project = errand(&mock);
    run_errand(&project, "r", "cleo");
    let seq = project.call("probe-post", json!({ "url": mock.url("/pay") })).body["inDoubt"].to_string();
    project.run(&["run", "resolve", &seq, "--result", "{}"]).success();
    record(&project, &[]);
    edit(&project, "skills/errand/count/SKILL.md", "as: counted }", "as: counted }, { tool: probe-echo }");

    update(&project).success();

    replay(&project).success();
    let resolved = lines(&project).into_iter().find(|line| line["tool"] == "run-resolve").unwrap();
    assert!(resolved["status"] == "ok" && resolved["arguments"]["target"] != seq.as_str(), "{resolved}");
}
