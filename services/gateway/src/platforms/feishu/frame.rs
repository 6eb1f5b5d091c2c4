//! The frames of the long connection, and joining an event that came in several.

use std::collections::{BTreeMap, VecDeque};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

const CONTROL: i32 = 0;
const MAX_PIECES: usize = 256;
const MAX_EVENT_BYTES: usize = 4 << 20;
/// Beyond this many unfinished events, the oldest is given up. It was not acknowledged, so it comes again.
const MAX_UNFINISHED: usize = 16;

/// Feishu's `pbbp2.Frame`. An answer repeats the frame that it answers, so every field is kept.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Frame {
    #[prost(uint64, required, tag = "1")]
    seq_id: u64,
    #[prost(uint64, required, tag = "2")]
    log_id: u64,
    #[prost(int32, required, tag = "3")]
    service: i32,
    #[prost(int32, required, tag = "4")]
    method: i32,
    #[prost(message, repeated, tag = "5")]
    headers: Vec<Header>,
    #[prost(string, optional, tag = "6")]
    payload_encoding: Option<String>,
    #[prost(string, optional, tag = "7")]
    payload_type: Option<String>,
    #[prost(bytes = "vec", tag = "8")]
    pub payload: Vec<u8>,
    #[prost(string, optional, tag = "9")]
    log_id_new: Option<String>,
}

#[derive(Clone, PartialEq, prost::Message)]
struct Header {
    #[prost(string, required, tag = "1")]
    key: String,
    #[prost(string, required, tag = "2")]
    value: String,
}

impl Frame {
    pub fn ping(service: i32) -> Self {
        Self { service, method: CONTROL, ..Self::default() }.with_header("type", "ping")
    }

    pub fn is_control(&self) -> bool {
        self.method == CONTROL
    }

    /// The acknowledgement of this frame. `result` is what a button's callback is answered with.
    pub fn answered(self, result: Option<Value>, milliseconds: u128) -> Self {
        let mut response = json!({ "code": 200 });
        if let Some(result) = result {
            response["data"] = STANDARD.encode(result.to_string()).into();
        }
        Self { payload: response.to_string().into_bytes(), ..self }.with_header("biz_rt", &milliseconds.to_string())
    }

    fn header(&self, key: &str) -> &str {
        self.headers.iter().find(|header| header.key == key).map_or("", |header| &header.value)
    }

    fn with_header(mut self, key: &str, value: &str) -> Self {
        self.headers.push(Header { key: key.to_owned(), value: value.to_owned() });
        self
    }
}

/// The pieces so far of each unfinished event, by its id.
#[derive(Default)]
pub struct Pieces(VecDeque<(String, BTreeMap<usize, Vec<u8>>)>);

impl Pieces {
    /// Takes a frame's payload, and returns the whole event once all of its pieces have come, in any order.
    pub fn add(&mut self, frame: &mut Frame) -> Result<Option<Vec<u8>>, String> {
        let payload = std::mem::take(&mut frame.payload);
        let (count, position) = (frame.header("sum").parse().unwrap_or(1), frame.header("seq").parse().unwrap_or(0));
        if count <= 1 {
            return Ok(Some(payload));
        } else if count > MAX_PIECES || position >= count {
            return Err(format!("it is piece {position} of {count}, and at most {MAX_PIECES} are joined"));
        }
        let id = frame.header("message_id");
        let earlier = self.0.iter().position(|(known, _)| known == id).and_then(|place| self.0.remove(place));
        let (id, mut pieces) = earlier.unwrap_or_else(|| (id.to_owned(), BTreeMap::new()));
        pieces.insert(position, payload);
        if pieces.values().map(Vec::len).sum::<usize>() > MAX_EVENT_BYTES {
            return Err(format!("it has over {MAX_EVENT_BYTES} bytes"));
        } else if pieces.len() >= count {
            return Ok(Some(pieces.into_values().flatten().collect()));
        }
        if self.0.len() == MAX_UNFINISHED {
            self.0.pop_front();
        }
        self.0.push_back((id, pieces));
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn piece(id: &str, position: usize, count: usize, payload: &[u8]) -> Frame {
        let frame = Frame { payload: payload.to_vec(), ..Frame::default() }.with_header("message_id", id);
        frame.with_header("seq", &position.to_string()).with_header("sum", &count.to_string())
    }

    #[test]
    fn pieces_are_joined_in_their_order_however_they_come() {
        let mut pieces = Pieces::default();
        let frames = [piece("a", 1, 2, b"2"), piece("b", 0, 2, b"x"), piece("a", 1, 2, b"2"), piece("a", 0, 2, b"1")];
        let joined = frames.map(|mut frame| pieces.add(&mut frame).unwrap());
        assert_eq!(joined, [None, None, None, Some(b"12".to_vec())]);
    }

    #[test]
    fn what_is_kept_of_unfinished_events_is_bounded() {
        let mut pieces = Pieces::default();
        for id in 0..100 {
            assert_eq!(pieces.add(&mut piece(&id.to_string(), 0, 2, b"1")), Ok(None));
        }
        assert_eq!(pieces.0.len(), MAX_UNFINISHED);
        let large = vec![0; MAX_EVENT_BYTES + 1];
        for mut frame in [piece("a", 2, 2, b""), piece("a", 0, usize::MAX, b""), piece("a", 0, 2, &large)] {
            assert!(pieces.add(&mut frame).is_err());
        }
    }
}
