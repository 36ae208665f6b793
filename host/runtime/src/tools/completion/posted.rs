//! An event that an outside system posts under a request key. The key is committed with the event, so a repeat
//! finds it whichever host it reaches.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use stagehost_store::{Digest, Durability, encode};

use super::Request;
use crate::state::keys;
use crate::{Result, refuse};

/// What is kept under a request key.
#[derive(Serialize, Deserialize)]
pub(crate) struct Receipt {
    asked: Digest,
    reply: Map<String, Value>,
}

/// Runs `post` unless the actor has used `key` before.
pub(super) fn once(
    request: &mut Request<'_, '_>,
    (key, event): (&str, &str),
    post: impl FnOnce(&mut Request<'_, '_>) -> Result<Value>,
) -> Result<Value> {
    let payload = request.arguments["payload"].as_object().cloned().unwrap_or_default();
    let mut asked = json!([event, request.named_run()?, payload]);
    asked.sort_all_objects();
    let (place, asked) = (keys::request(&request.actor.name, key), Digest::of(&encode(&asked)));
    let (mut reply, is_a_repeat) = match request.commit.view().json::<Receipt>(&place)? {
        Some(earlier) if earlier.asked == asked => (Value::Object(earlier.reply), true),
        Some(_) => {
            return refuse("This request key was used for another event, run or payload. Give each its own key.");
        }
        None => {
            let reply = post(request)?;
            request.commit.put(place, &Receipt { asked, reply: reply.as_object().cloned().unwrap_or_default() });
            (reply, false)
        }
    };
    // A repeat writes nothing, but vouches for the first, which may still be on its way to the disk.
    request.commit.durability = Some(Durability::Synced);
    request.commit.entry.run = reply["sessionId"].as_str().map(str::to_owned);
    reply["repeated"] = is_a_repeat.into();
    Ok(reply)
}
