//! Many threads and two servers after the same step.

use serde_json::json;

use super::*;

fn successes(replies: &[Reply]) -> usize {
    replies.iter().filter(|reply| !reply.is_error).count()
}

#[test]
fn one_of_many_racing_completions_wins() {
    let project = change_process();
    let authors = [serve_as(&project, "ann"), serve_as(&project, "max")];
    let reviewers = [serve_as(&project, "rob"), serve_as(&project, "ria")];

    for run in ["a", "b", "c"] {
        let starts = at_once(8, |n| authors[n % 2].complete(run, "propose", json!({ "title": "T", "lines": n })));
        let reviews = at_once(8, |n| match n / 2 % 2 {
            0 => review(&reviewers[n % 2], run, "approve"),
            _ => log_event(&reviewers[n % 2], run, "rejected", json!({ "verdict": "reject" })),
        });

        assert_eq!((successes(&starts), successes(&reviews)), (1, 1));
        let facts = &authors[0].settled(run)["facts"];
        assert_eq!(facts["lines"], json!(starts.iter().position(|reply| !reply.is_error)));
        let outcome = &reviews.iter().find(|reply| !reply.is_error).unwrap().body["eventsLogged"][0];
        assert_eq!(events(&authors[0], run), ["proposed", "assessed", outcome.as_str().unwrap()]);
    }
    assert_eq!(refusals(&project).len(), 3 * 14);
}

#[test]
fn a_raced_slice_runs_its_jobs_once_and_so_does_a_raced_join() {
    let mock = willing_mock();
    let project = with_mock(&mock);
    let post = |path: &str| format!("jobs: [{{tool: probe-post, with: {{url: '{}'}}}}]", mock.url(path));
    project
        .slice("pay/ask", &format!("role: any\nthen: asked\n{}", post("/ask")))
        .slice("pay/left", &format!("given: asked\nrole: any\nthen: left-done\n{}", post("/left")))
        .slice("pay/right", &format!("given: asked\nrole: any\nthen: right-done\n{}", post("/right")))
        .slice("pay/send", &format!("given: [left-done, right-done]\nthen: sent\n{}", post("/send")));
    let servers = [project.serve(&[]), project.serve(&[])];

    for run in ["a", "b", "c"] {
        assert_eq!(successes(&at_once(8, |n| servers[n % 2].complete(run, "ask", json!({})))), 1);
        let sides = at_once(8, |n| servers[n % 2].complete(run, ["left", "right"][n / 2 % 2], json!({})));
        assert_eq!(successes(&sides), 2);
        assert_eq!(servers[0].settled(run)["status"], "completed");
    }

    let mut sent = paths(&mock);
    sent.sort();
    assert_eq!(sent, [["/ask"; 3], ["/left"; 3], ["/right"; 3], ["/send"; 3]].concat());
}

#[test]
fn one_actor_cannot_give_both_signatures_while_the_first_ones_job_runs() {
    let (mock, release) = held_mock();
    let project = with_mock(&mock);
    let job = format!("jobs: [{{tool: probe-post, with: {{url: '{}'}}}}]", mock.url("/"));
    project
        .slice("deal/draft", "role: any\nthen: drafted")
        .slice("deal/sign", &format!("given: drafted\nrole: any\nnot-by: countersign\nthen: signed\n{job}"))
        .slice("deal/countersign", "given: drafted\nrole: any\nnot-by: sign\nthen: countersigned");
    let ann = serve_as(&project, "ann");
    ann.complete("r", "draft", json!({})).ok();

    let (first, second, again) = std::thread::scope(|scope| {
        let first = scope.spawn(|| ann.complete("r", "sign", json!({})));
        mock.wait_for(1);
        let (second, again) = (ann.complete("r", "countersign", json!({})), ann.complete("r", "sign", json!({})));
        release();
        (first.join().unwrap(), second, again)
    });

    first.ok();
    second.refused(&["ann", "\"sign\"", "another actor"]);
    again.refused(&["already being completed"]);
    assert_eq!(events(&ann, "r"), ["drafted", "signed"]);
}

#[test]
fn one_of_two_actors_gets_a_raced_claim() {
    let project = change_process();
    let reviewers = [serve_as(&project, "rob"), serve_as(&project, "ria")];
    propose(&serve_as(&project, "ann"), "r");
    let todo = &reviewers[0].call("list-todos", json!({})).ok()["todos"][0]["id"];

    let claims = at_once(2, |n| reviewers[n].call("claim-todo", json!({ "todoId": todo })));

    assert_eq!(successes(&claims), 1);
}
