//! The long connection: events in protobuf frames, sent again on each connection until they are acknowledged.

use std::collections::HashSet;

use axum::extract::ws::{Message, WebSocket};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use prost::Message as _;
use serde_json::{Value, json};

use crate::platforms::world::{Shared, World};

pub const SERVICE: i32 = 33_554_678;
const CONTROL: i32 = 0;
const DATA: i32 = 1;

/// `pbbp2.Frame`. Its first four fields are required, so they are optional here, to show when one is left out.
#[derive(Clone, PartialEq, prost::Message)]
struct Frame {
    #[prost(uint64, optional, tag = "1")]
    seq_id: Option<u64>,
    #[prost(uint64, optional, tag = "2")]
    log_id: Option<u64>,
    #[prost(int32, optional, tag = "3")]
    service: Option<i32>,
    #[prost(int32, optional, tag = "4")]
    method: Option<i32>,
    #[prost(message, repeated, tag = "5")]
    headers: Vec<Header>,
    #[prost(bytes = "vec", tag = "8")]
    payload: Vec<u8>,
}

#[derive(Clone, PartialEq, prost::Message)]
struct Header {
    #[prost(string, required, tag = "1")]
    key: String,
    #[prost(string, required, tag = "2")]
    value: String,
}

impl Frame {
    fn new(method: i32, headers: &[(&str, &str)], payload: &[u8]) -> Self {
        let headers =
            headers.iter().map(|&(key, value)| Header { key: key.to_owned(), value: value.to_owned() }).collect();
        let payload = payload.to_vec();
        Self { seq_id: Some(7), log_id: Some(9), service: Some(SERVICE), method: Some(method), headers, payload }
    }

    fn header(&self, key: &str) -> &str {
        self.headers.iter().find(|header| header.key == key).map_or("", |header| &header.value)
    }
}

pub fn settings() -> Value {
    json!({ "ReconnectCount": -1, "ReconnectInterval": 120, "ReconnectNonce": 30, "PingInterval": 120 })
}

fn id_of(event: &Value) -> &str {
    event["header"]["event_id"].as_str().unwrap()
}

fn frames_of(event: &Value, piece_bytes: Option<usize>) -> Vec<Frame> {
    let payload = event.to_string().into_bytes();
    let pieces: Vec<&[u8]> = payload.chunks(piece_bytes.unwrap_or(usize::MAX)).collect();
    let frame = |(position, piece): (usize, &&[u8])| {
        let (sum, seq) = (pieces.len().to_string(), position.to_string());
        Frame::new(
            DATA,
            &[("type", "event"), ("message_id", id_of(event)), ("sum", &sum), ("seq", &seq), ("trace_id", "t")],
            piece,
        )
    };
    pieces.iter().enumerate().rev().map(frame).collect()
}

/// Takes a ping or an acknowledgement, and returns the answer to it.
fn take(world: &mut World, bot: usize, frame: &Frame) -> Option<Frame> {
    if frame.seq_id.is_none() || frame.log_id.is_none() || frame.method.is_none() || frame.service != Some(SERVICE) {
        world.violations.push(format!("a frame lacks a required field, or names another service: {frame:?}"));
    } else if frame.method == Some(CONTROL) && frame.header("type") == "ping" {
        world.feishu.pings += 1;
        return Some(Frame::new(CONTROL, &[("type", "pong")], settings().to_string().as_bytes()));
    } else if let Ok(response) = serde_json::from_slice::<Value>(&frame.payload)
        && response["code"] == 200
    {
        world.bots[bot].inbox.retain(|event| id_of(event) != frame.header("message_id"));
        if let Some(data) = response["data"].as_str() {
            let result: Value = serde_json::from_slice(&STANDARD.decode(data).unwrap()).unwrap();
            world.private_notes.extend(result["toast"]["content"].as_str().map(str::to_owned));
        }
    }
    None
}

pub async fn socket(shared: Shared, bot: usize, mut socket: WebSocket) {
    let mut changes = shared.changes();
    let (cuts, stalls) = shared.change(|world| {
        world.mishaps.logins += 1;
        (world.mishaps.cuts, world.mishaps.stalls)
    });
    let listening = shared.listen(bot);
    let (mut sent, mut frames) = (HashSet::new(), Vec::new());
    loop {
        {
            let world = shared.lock();
            if world.mishaps.cuts != cuts {
                return;
            } else if world.mishaps.stalls != stalls {
                break;
            }
            let unsent = world.bots[bot].inbox.iter().filter(|event| sent.insert(id_of(event).to_owned()));
            frames.extend(unsent.flat_map(|event| frames_of(event, world.feishu.piece_bytes)));
        }
        for frame in frames.drain(..) {
            if socket.send(Message::binary(frame.encode_to_vec())).await.is_err() {
                return;
            }
        }
        tokio::select! {
            _ = changes.changed() => {}
            received = socket.recv() => match received {
                Some(Ok(Message::Binary(bytes))) => frames.extend(take(&mut shared.lock(), bot, &Frame::decode(bytes).unwrap())),
                Some(Ok(_)) => {}
                _ => return,
            },
        }
    }
    drop(listening);
    std::future::pending().await
}
