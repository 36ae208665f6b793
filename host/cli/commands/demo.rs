use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use stagehost_runtime::replay::{Extent, Verdict, record};
use stagehost_runtime::{Connection, ConnectionOptions, Entry, Filter, Host};

use crate::example;
use crate::output::{Answer, print};
use crate::project::{Options, finish_automation};

const RUN: &str = "cart";
const RECORDING: &str = "shipped.jsonl";
const REVIEW: &str = "skills/ship-a-change/review/SKILL.md";
const FOUR_EYES: &str = "not-by: [propose, revise, merge]";
const UNPLANNED: &str = "the demo did not go as planned";
/// The summary and the first difference.
const LINES_OF_A_DIVERGENCE: usize = 4;

/// Makes real calls on the example project, in a folder that is removed afterwards.
pub fn execute(options: &Options) -> Result<Answer> {
    let folder = tempfile::tempdir()?;
    let say = |text: &str| narrate(options, text);
    say("ship-a-change, on replicas of GitHub and Jira:  propose > open-pull-request > review > merge > close-ticket")?;
    example::write_shipping(folder.path())?;
    let project = Options::of(folder.path(), None);
    let host = project.open()?;
    let mut demo = Demo { seen: host.environment().head()?, host, options };

    say("\n1. Rehearse")?;
    demo.ship()?;

    let mut recording = Vec::new();
    let entries = record(&demo.host, &Extent::default(), &mut recording)?.entries;
    say(&format!("\n2. Record   {entries} entries, the refusals too, in {RECORDING}"))?;

    let replay = || -> Result<Verdict> { Ok(project.replayer()?.replay(RECORDING, &mut &recording[..])?) };
    if let Some(divergence) = replay()?.divergence {
        anyhow::bail!("{UNPLANNED}: {divergence}");
    }
    say("3. Replay   with no network, secret or model: no divergence")?;

    let review = folder.path().join(REVIEW);
    std::fs::write(&review, std::fs::read_to_string(&review)?.replace(FOUR_EYES, ""))?;
    let divergence = replay()?.divergence.context(UNPLANNED)?.to_string();
    say(&format!("4. Someone deletes `{FOUR_EYES}` from the review step. Replay catches it:\n"))?;
    divergence.lines().take(LINES_OF_A_DIVERGENCE).try_for_each(|line| say(&format!("   {line}")))?;
    say("\nTo try it yourself: stagehost init my-project")?;
    Ok(Answer::Yes)
}

fn narrate(options: &Options, text: &str) -> Result<()> {
    if options.json { Ok(()) } else { Ok(print(text)?) }
}

struct Demo<'a> {
    host: Arc<Host>,
    options: &'a Options,
    /// How much of the journal has been shown.
    seen: u64,
}

type Call = (&'static str, Value);

fn complete(slice: &str, facts: Value) -> Call {
    ("complete-slice", json!({ "sliceId": slice, "sessionId": RUN, "facts": facts }))
}

fn in_product(tool: &'static str, mut arguments: Value) -> Call {
    (arguments["owner"], arguments["repo"]) = ("acme".into(), "product".into());
    (tool, arguments)
}

impl Demo<'_> {
    fn ship(&mut self) -> Result<()> {
        let title = "The cart skips an item";
        let fields = json!({ "project": { "key": "PROD" }, "summary": title, "issuetype": { "name": "Bug" } });
        let filing = ("jira_create_issue", json!({ "fields": fields }));
        let ticket = self.step("lead", &format!("files a bug: {title}"), filing, true)?["key"].take();
        let sha = self.push_a_fix()?;

        let proposal = json!({ "ticket": ticket, "branch": "fix", "title": "Count every item" });
        self.step("engineer", "pushes a fix and proposes it", complete("propose", proposal), true)?;
        let merge = in_product("github_merge_pull_request", json!({ "pull_number": 1, "sha": sha }));
        let approve = complete("review", json!({ "verdict": "approve" }));
        self.step("engineer", "tries to merge before the review", merge.clone(), false)?;
        self.step("engineer", "tries to approve it too", approve.clone(), false)?;
        self.step("lead", "approves", approve, true)?;
        self.quietly("engineer", merge)?;
        self.step("engineer", "merges the commit that was reviewed", complete("merge", json!({})), true)?;

        let issue = self.quietly("lead", ("jira_get_issue", json!({ "issueIdOrKey": ticket })))?;
        let run = self.host.environment().show_run(RUN)?;
        let [run, ticket, status] =
            [&run["status"], &ticket, &issue["fields"]["status"]["name"]].map(|it| it.as_str().unwrap_or_default());
        narrate(self.options, &format!("   The run is {run}, and {ticket} is {status}."))
    }

    /// Gives the new commit.
    fn push_a_fix(&mut self) -> Result<Value> {
        let mut github = |tool, arguments| self.quietly("engineer", in_product(tool, arguments));
        let main = github("github_get_ref", json!({ "ref": "heads/main" }))?;
        github("github_create_branch", json!({ "name": "fix", "head_sha": main["object"]["sha"] }))?;
        let file = github("github_get_file_contents", json!({ "path": "cart.py" }))?;
        let change = json!({
            "path": "cart.py", "sha": file["sha"], "branch": "fix",
            "message": "Count every item", "content": "total = sum(prices)\n",
        });
        github("github_create_or_update_file", change)?;
        Ok(github("github_get_ref", json!({ "ref": "heads/fix" }))?["object"]["sha"].take())
    }

    fn quietly(&mut self, actor: &str, call: Call) -> Result<Value> {
        Ok(self.call(actor, call, true)?.0)
    }

    /// Makes one call, and shows what the journal then says.
    fn step(&mut self, actor: &str, does: &str, call: Call, is_allowed: bool) -> Result<Value> {
        let tool = call.0;
        let (result, entries) = self.call(actor, call, is_allowed)?;
        narrate(self.options, &format!("   {actor:<8}  {does}"))?;
        for entry in entries {
            match entry.result["error"].as_str() {
                Some(why) => narrate(self.options, &format!("             REFUSED  {why}"))?,
                None if entry.tool == tool => {}
                None => narrate(self.options, &format!("   host      runs {} in the sandbox", entry.tool))?,
            }
        }
        Ok(result)
    }

    /// Gives the result, and the entries of the call and of the automation that it set off.
    fn call(&mut self, actor: &str, (tool, arguments): Call, is_allowed: bool) -> Result<(Value, Vec<Entry>)> {
        let environment = self.host.environment();
        let connection =
            Connection::new(environment, &ConnectionOptions { actor: Some(actor.into()), ..Default::default() })?;
        let mut reply = tokio::runtime::Handle::current().block_on(connection.call(tool, arguments));
        ensure!(reply.is_error != is_allowed, "{UNPLANNED}: {}", reply.text());
        finish_automation(&self.host, (tool == "complete-slice").then_some(RUN))?;

        let entries = environment.journal(&Filter { after: self.seen, limit: 100, ..Filter::default() })?;
        self.seen = entries.last().map_or(self.seen, |entry| entry.seq);
        if self.options.json {
            entries.iter().try_for_each(|entry| print(json!(entry)))?;
        }
        Ok((reply.body["result"].take(), entries))
    }
}
