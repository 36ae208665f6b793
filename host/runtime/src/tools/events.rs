//! `get-session-events` and `events-dump`: a run's history, or the environment's.

use jiff::tz::TimeZone;
use serde_json::{Value, json};
use stagehost_process::engine::Refusal;
use stagehost_process::run::Event;

use super::Request;
use crate::Result;
use crate::state::{event, events_back_from, last_event, load_run};

const MOST_EVENTS: u64 = 1_000;
/// A page ends with the event that takes it past this.
const PAGE_BYTES: usize = 8 << 20;

pub(super) fn of_a_run(request: &mut Request<'_, '_>) -> Result<Value> {
    let (id, before) = (request.required_run_id()?, request.count("before")?.unwrap_or(u64::MAX));
    let view = request.commit.view();
    let run = load_run(view, &id)?.unwrap_or_default();
    let mut earlier =
        events_back_from(view, run.last_event, 0).skip_while(|it| it.as_ref().is_ok_and(|it| it.sequence >= before));
    let mut events = page(&mut earlier, MOST_EVENTS)?;
    events.reverse();
    let mut reply = json!({ "events": events, "total": run.event_count });
    if let Some(first) = events.first().filter(|_| earlier.next().is_some()) {
        reply["nextBefore"] = first.sequence.into();
    }
    Ok(reply)
}

pub(super) fn dump(request: &mut Request<'_, '_>) -> Result<Value> {
    let (limit, skip) =
        (request.count("limit")?.unwrap_or(20).clamp(1, MOST_EVENTS), request.count("skip")?.unwrap_or(0));
    let zone = request.text("timezone").map_or(Ok(TimeZone::UTC), TimeZone::get);
    let zone = zone.map_err(|_| {
        Refusal::new("Argument \"timezone\" names no time zone. Give one such as Europe/Paris, or leave it out.")
    })?;
    request.commit.entry.run = request.named_run()?;
    let view = request.commit.view();
    let (total, events) = match &request.commit.entry.run {
        Some(id) => {
            let run = load_run(view, id)?.unwrap_or_default();
            let skip = usize::try_from(skip).unwrap_or(usize::MAX);
            (run.event_count, page(&mut events_back_from(view, run.last_event, 0).skip(skip), limit)?)
        }
        None => {
            let total = last_event(view)?;
            let sequences = (1..=total.saturating_sub(skip)).rev();
            (total, page(&mut sequences.filter_map(|sequence| event(view, sequence).transpose()), limit)?)
        }
    };
    let line = |event: &Event| {
        let time = event
            .timestamp
            .parse()
            .map(|time: jiff::Timestamp| time.to_zoned_datetime(zone.clone()).strftime("%F %T %Z").to_string());
        let Event { sequence, name, source, session_id, payload, .. } = event;
        format!("#{sequence} {} {name} from {source} in run {session_id}: {}", time.unwrap_or_default(), json!(payload))
    };
    let next_skip = Some(skip.saturating_add(events.len() as u64)).filter(|next| *next < total);
    let text = events.iter().map(line).collect::<Vec<_>>().join("\n");
    Ok(json!({ "eventLogDump": text, "nextSkip": next_skip, "totalEvents": total }))
}

fn page(events: &mut impl Iterator<Item = Result<Event>>, limit: u64) -> Result<Vec<Event>> {
    let (mut page, mut bytes) = (Vec::new(), 0);
    while (page.len() as u64) < limit && bytes < PAGE_BYTES {
        let Some(event) = events.next().transpose()? else { break };
        bytes += stagehost_store::encode(&event.payload).len();
        page.push(event);
    }
    Ok(page)
}
