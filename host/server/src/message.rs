//! Reads one JSON-RPC message, and says what is wrong with one that cannot be read. Both transports use it.

use rmcp::ErrorData;
use rmcp::model::{ClientJsonRpcMessage, RequestId};
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::{Value, json};

/// The largest message that either transport takes.
pub const MAX_MESSAGE_BYTES: usize = 16 << 20;

/// A message that was not taken.
pub(crate) struct Unreadable {
    envelope: Envelope,
    error: ErrorData,
}

/// Without a byte order mark, and without the white space around it.
pub(crate) fn trim(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii()
}

pub(crate) fn parse(text: &[u8]) -> Result<ClientJsonRpcMessage, Box<Unreadable>> {
    serde_json::from_slice(text).map_err(|error| {
        let error = if !error.is_data() {
            ErrorData::parse_error(format!("The message is not JSON, or nests 128 levels deep or more: {error}"), None)
        } else if text.starts_with(b"[") {
            ErrorData::invalid_request("Batches are not taken. Send one message at a time.", None)
        } else {
            let why = r#"This is not a JSON-RPC 2.0 message, such as {"jsonrpc":"2.0","id":1,"method":"ping"}."#;
            ErrorData::invalid_request(why, None)
        };
        Box::new(Unreadable { envelope: Envelope::of(text), error })
    })
}

impl Unreadable {
    /// From the start and the end of a message that is past the limit.
    pub(crate) fn too_large(head: &[u8], tail: &[u8]) -> Self {
        let limit = MAX_MESSAGE_BYTES >> 20;
        let why = format!("The message is larger than {limit} MiB, which is the limit. Send less at a time.");
        let id = Envelope::of(head).id.or_else(|| id_at_the_end(tail));
        Self { envelope: Envelope { id, has_method: false }, error: ErrorData::invalid_request(why, None) }
    }

    /// Whether it is whole and has no id, so that its sender expects no answer.
    pub(crate) fn is_a_notification(&self) -> bool {
        self.envelope.has_method && self.envelope.id.is_none() && self.error.code != rmcp::model::ErrorCode::PARSE_ERROR
    }

    /// The JSON-RPC error for it, under its id if it has one that can be used.
    pub(crate) fn response(&self) -> Value {
        let id = self.envelope.id.clone().and_then(|id| serde_json::from_value::<RequestId>(id).ok());
        json!({ "jsonrpc": "2.0", "id": id, "error": self.error })
    }
}

/// Some clients write the id last, where it is past the part of an oversized message that is kept.
fn id_at_the_end(tail: &[u8]) -> Option<Value> {
    let start = tail.windows(4).rposition(|window| window == b"\"id\"")?;
    serde_json::from_slice::<Value>(&[b"{", &tail[start..]].concat()).ok()?.get_mut("id").map(Value::take)
}

/// What can be told of a message that cannot be read whole.
#[derive(Default)]
struct Envelope {
    id: Option<Value>,
    has_method: bool,
}

impl Envelope {
    fn of(text: &[u8]) -> Self {
        let mut envelope = Self::default();
        // It is expected to fail somewhere, and what was found before that stands.
        let _ = serde_json::Deserializer::from_slice(text).deserialize_map(&mut envelope);
        envelope
    }
}

impl<'de> Visitor<'de> for &mut Envelope {
    type Value = ();

    fn expecting(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        let mut id = None;
        while let Some(name) = fields.next_key::<String>()? {
            // Only now is it known to be whole: a message that is cut short may end in the middle of a number.
            self.id = id.take().or(self.id.take());
            self.has_method |= name == "method";
            match name.as_str() {
                "id" => id = Some(fields.next_value()?),
                _ => fields.next_value::<IgnoredAny>().map(drop)?,
            }
        }
        self.id = id.or(self.id.take());
        Ok(())
    }
}
