use std::sync::Arc;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use stagehost_runtime::{Connection, ConnectionOptions, Filter, Host};

use crate::example;
use crate::output::{Answer, print};
use crate::project::{Options, finish_automation};

const RUN: &str = "refund-1";

/// Makes real calls on the example project, in a folder that is removed afterwards.
pub fn execute(options: &Options) -> Result<Answer> {
    let folder = tempfile::tempdir()?;
    example::write(folder.path())?;
    let mut demo = Demo { host: options.open_at(folder.path())?, as_json: options.json, seen: 0, steps: 0 };
    demo.seen = demo.host.environment().head()?;
    demo.say("The process in skills/refund:  request > find-order > approve > pay > notify")?;
    demo.say("An agent, `assistant`, takes a refund request. Above 50 it needs a manager, and `supervisor` is one.")?;

    let slice =
        |name: &str, facts: Value| ("complete-slice", json!({ "sliceId": name, "sessionId": RUN, "facts": facts }));
    let request = json!({ "order-id": "A-1002", "amount": "$1,000", "reason": "Arrived broken" });
    let notify = slice("notify", json!({ "message": "Your refund is on its way." }));
    let approve = slice("approve", json!({ "verdict": "approve" }));
    let pay = ("json-write", json!({ "collection": "refunds", "data": { "order": "A-1002", "amount": 1000 } }));
    let forge = ("log-event-to-bus", json!({ "sessionId": RUN, "type": "refund-paid" }));

    demo.step("assistant", "asks for a refund of \"$1,000\" on order A-1002", slice("request", request), true)?;
    demo.step("assistant", "tries to skip the approval, and tell the customer that it is paid", notify.clone(), false)?;
    demo.step("assistant", "tries to approve it too", approve.clone(), false)?;
    demo.step("assistant", "tries to write the payment itself", pay, false)?;
    demo.step("assistant", "tries to announce that it is paid", forge, false)?;
    demo.step("supervisor", "approves", approve, true)?;
    demo.step("assistant", "tells the customer", notify, true)?;

    let refunds: Value = serde_json::from_slice(&std::fs::read(folder.path().join("data/refunds.json"))?)?;
    demo.say(&format!("\ndata/refunds.json now holds {refunds}"))?;
    demo.say(&format!(
        "All {} entries are in the journal, the refusals too. To try it yourself: stagehost init my-project",
        demo.seen
    ))?;
    Ok(Answer::Yes)
}

struct Demo {
    host: Arc<Host>,
    as_json: bool,
    /// How much of the journal has been shown.
    seen: u64,
    steps: u32,
}

impl Demo {
    fn say(&self, text: &str) -> Result<()> {
        if self.as_json { Ok(()) } else { Ok(print(text)?) }
    }

    /// Makes one call, and shows what the journal then says.
    fn step(&mut self, actor: &str, does: &str, (tool, arguments): (&str, Value), is_allowed: bool) -> Result<()> {
        let environment = self.host.environment();
        let connection =
            Connection::new(environment, &ConnectionOptions { actor: Some(actor.into()), ..Default::default() })?;
        let reply = tokio::runtime::Handle::current().block_on(connection.call(tool, arguments));
        ensure!(reply.is_error != is_allowed, "the demo did not go as planned: {}", reply.text());
        finish_automation(&self.host, Some(RUN))?;

        self.steps += 1;
        self.say(&format!("\n{}. {actor} {does}", self.steps))?;
        for entry in environment.journal(&Filter { after: self.seen, limit: 100, ..Filter::default() })? {
            self.seen = entry.seq;
            let events: Vec<&str> = entry.events.iter().filter_map(|event| event["type"].as_str()).collect();
            let slice = entry.slice.as_deref().unwrap_or_default();
            print(match entry.result["error"].as_str() {
                _ if self.as_json => json!(entry).to_string(),
                Some(why) => format!("   REFUSED  {why}"),
                None if entry.tool == tool => format!("   ok       {slice} -> {}", events.join(", ")),
                None => format!("   host     {slice} runs {} in the sandbox -> {}", entry.tool, events.join(", ")),
            })?;
        }
        if is_allowed {
            let run = environment.show_run(RUN)?;
            let open = run["open"][0].as_str().map(|slice| format!(" for {slice}")).unwrap_or_default();
            self.say(&format!("   The run is {}{open}.", run["status"].as_str().unwrap_or_default()))?;
        }
        Ok(())
    }
}
