//! The gateway connection: login, heartbeats and resumes.
//!
//! Events stay JSON, so that a field which is new to us can't cost a message.

use std::convert::Infallible;
use std::time::Duration;

use futures::{SinkExt, StreamExt};
use jiff::{SignedDuration, Timestamp};
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_tungstenite::tungstenite::Message;
use url::Url;

use super::INTENT_REMEDY;
use super::rest::Rest;
use crate::channels::error::PlatformError;
use crate::channels::json::Lenient;

const DIAL_TIME: Duration = Duration::from_secs(30);
/// After this many resumes in a row that did not last, the session is given up.
const MAX_RESUMES: u32 = 4;
const RESUME_PAUSE: Duration = Duration::from_secs(1);
/// Longer than a session can be resumed after.
const EDIT_AGE: SignedDuration = SignedDuration::from_mins(30);
/// Guilds, guild messages, direct messages and message content.
const INTENTS: u64 = 1 | 1 << 9 | 1 << 12 | 1 << 15;

mod op {
    pub const DISPATCH: u64 = 0;
    pub const HEARTBEAT: u64 = 1;
    pub const IDENTIFY: u64 = 2;
    pub const RESUME: u64 = 6;
    pub const RECONNECT: u64 = 7;
    pub const INVALID_SESSION: u64 = 9;
    pub const HELLO: u64 = 10;
    pub const HEARTBEAT_ACK: u64 = 11;
}

pub enum Dispatch {
    Ready(Value),
    Message { message: Value, is_edit: bool },
}

/// One login, over as many connections as it can be resumed on.
pub struct Session<'a> {
    rest: &'a Rest,
    events: mpsc::Sender<Dispatch>,
    /// Kept apart, since each must be answered within three seconds.
    interactions: mpsc::Sender<Value>,
    url: String,
    id: Option<String>,
    sequence: Option<u64>,
    resumes: u32,
}

impl<'a> Session<'a> {
    pub fn new(rest: &'a Rest, events: mpsc::Sender<Dispatch>, interactions: mpsc::Sender<Value>) -> Self {
        Self { rest, events, interactions, url: String::new(), id: None, sequence: None, resumes: 0 }
    }

    /// Returns once only a new login can go on.
    pub async fn run(mut self) -> Result<Infallible, PlatformError> {
        let gateway: Value = self.rest.get("gateway/bot").await?;
        let logins = &gateway["session_start_limit"];
        if logins["remaining"] == 0 {
            return Err(PlatformError::throttled(Duration::from_millis(
                logins["reset_after"].as_u64().unwrap_or(60_000),
            )));
        }
        self.url = gateway["url"].written();
        loop {
            let cause = self.connect().await?;
            if self.id.is_none() || self.resumes == MAX_RESUMES {
                return Err(PlatformError::unavailable(format!("the connection to Discord's gateway failed: {cause}")));
            }
            sleep(RESUME_PAUSE * self.resumes).await;
            self.resumes += 1;
        }
    }

    /// Reads one connection to its end. `Ok` says why it ended, if the session can be resumed.
    async fn connect(&mut self) -> Result<String, PlatformError> {
        let mut url =
            Url::parse(&self.url).map_err(|_| PlatformError::unavailable("Discord named no gateway; check apiUrl"))?;
        url.set_query(Some("v=10&encoding=json"));
        let mut socket = match timeout(DIAL_TIME, tokio_tungstenite::connect_async(url.as_str())).await {
            Ok(Ok((socket, _))) => socket,
            Ok(Err(cause)) => return Ok(cause.to_string()),
            Err(_) => return Ok("it does not answer".to_owned()),
        };
        // Until the hello, the first beat is only a deadline.
        let (mut interval, mut next_beat, mut is_acknowledged) = (DIAL_TIME, Instant::now() + DIAL_TIME, false);
        loop {
            let frame = tokio::select! {
                biased;
                () = sleep_until(next_beat) => None,
                frame = socket.next() => Some(frame),
            };
            let heartbeat = json!({ "op": op::HEARTBEAT, "d": self.sequence });
            let outgoing = match frame {
                None if !is_acknowledged => {
                    return Err(PlatformError::unavailable("Discord stopped answering heartbeats"));
                }
                None => {
                    (next_beat, is_acknowledged) = (Instant::now() + interval, false);
                    heartbeat
                }
                Some(None) => return Ok("Discord closed it".to_owned()),
                Some(Some(Err(cause))) => return Ok(cause.to_string()),
                Some(Some(Ok(Message::Close(frame)))) => return closed(frame.map_or(0, |frame| frame.code.into())),
                Some(Some(Ok(frame))) => {
                    let payload: Value = serde_json::from_slice(&frame.into_data()).unwrap_or_default();
                    match payload["op"].as_u64() {
                        Some(op::HELLO) => {
                            interval = Duration::from_millis(
                                payload["d"]["heartbeat_interval"].as_u64().unwrap_or(0).clamp(1000, 300_000),
                            );
                            (next_beat, is_acknowledged) = (Instant::now() + interval.mul_f64(rand::random()), true);
                            self.greeting()
                        }
                        Some(op::HEARTBEAT) => heartbeat,
                        Some(op::INVALID_SESSION) if payload["d"] != true => {
                            return Err(PlatformError::unavailable("Discord ended the session"));
                        }
                        Some(op::RECONNECT | op::INVALID_SESSION) => {
                            return Ok("Discord asked for a new one".to_owned());
                        }
                        Some(op::HEARTBEAT_ACK) => {
                            (is_acknowledged, self.resumes) = (true, 0);
                            continue;
                        }
                        Some(op::DISPATCH) => {
                            self.dispatch(payload)?;
                            continue;
                        }
                        _ => continue,
                    }
                }
            };
            if !matches!(timeout(DIAL_TIME, socket.send(Message::text(outgoing.to_string()))).await, Ok(Ok(()))) {
                return Ok("nothing could be sent on it".to_owned());
            }
        }
    }

    fn greeting(&self) -> Value {
        let token = self.rest.token.expose_secret();
        let properties = json!({ "os": std::env::consts::OS, "browser": "guildhall", "device": "guildhall" });
        match &self.id {
            Some(id) => json!({ "op": op::RESUME, "d": { "token": token, "session_id": id, "seq": self.sequence } }),
            None => {
                json!({ "op": op::IDENTIFY, "d": { "token": token, "intents": INTENTS, "properties": properties } })
            }
        }
    }

    fn dispatch(&mut self, mut payload: Value) -> Result<(), PlatformError> {
        self.sequence = payload["s"].as_u64().or(self.sequence);
        let data = payload["d"].take();
        let was_taken = match payload["t"].text() {
            "READY" => {
                self.id = Some(data["session_id"].written());
                data["resume_gateway_url"].as_str().inspect(|url| self.url = (*url).to_owned());
                self.events.try_send(Dispatch::Ready(data)).is_ok()
            }
            "MESSAGE_CREATE" => self.events.try_send(Dispatch::Message { message: data, is_edit: false }).is_ok(),
            // A link's preview or a pin updates a message too, and a bot edits its own preview at each word.
            "MESSAGE_UPDATE" if was_just_edited(&data) && data["author"]["bot"] != true => {
                self.events.try_send(Dispatch::Message { message: data, is_edit: true }).is_ok()
            }
            "INTERACTION_CREATE" => self.interactions.try_send(data).is_ok(),
            _ => true,
        };
        // Once one message is left out, no later one may move a cursor past it: the next login fetches them all.
        if was_taken { Ok(()) } else { Err(PlatformError::unavailable("messages came faster than they were stored")) }
    }
}

fn was_just_edited(message: &Value) -> bool {
    message["edited_timestamp"].text().parse().is_ok_and(|time| Timestamp::now().duration_since(time) < EDIT_AGE)
}

/// What a close code means for the session.
fn closed(code: u16) -> Result<String, PlatformError> {
    match code {
        4004 => Err(PlatformError::refused(
            "Discord refused the token: reset it in the Developer Portal, and give it to `guildhall setup`",
        )),
        4014 => Err(PlatformError::refused(INTENT_REMEDY)),
        4010..=4013 => Err(PlatformError::refused(format!("Discord closed the connection with the code {code}"))),
        4003 | 4007 | 4009 => {
            Err(PlatformError::unavailable(format!("Discord ended the session with the code {code}")))
        }
        _ => Ok(format!("Discord closed it with the code {code}")),
    }
}
