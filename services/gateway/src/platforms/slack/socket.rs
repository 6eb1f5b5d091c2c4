//! The Socket Mode connection: pings, and an acknowledgement for each envelope once it is stored.

use std::sync::Arc;
use std::time::Duration;

use futures::stream::FuturesUnordered;
use futures::{SinkExt, StreamExt};
use guildhall_store::gateway::Cursors;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::{Instant, MissedTickBehavior, interval, timeout};
use tokio_tungstenite::tungstenite::Message;

use super::api::Api;
use super::catch_up;
use crate::channels::adapter::{Arrival, Inbox, Listener, Receipt};
use crate::channels::error::PlatformError;

const PING_INTERVAL: Duration = Duration::from_secs(5);
/// A quiet channel still answers pings, so silence for this long is a dead connection.
const SILENCE: Duration = Duration::from_secs(15);
const WAITING_ENVELOPES: usize = 1024;
/// How often a gateway records that it has stored all that came.
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(30);
/// A slash command's acknowledgement can carry a note, so it waits this long for one. Slack allows three seconds.
const NOTE_WAIT: Duration = Duration::from_millis(1500);

pub struct SocketMode {
    pub api: Arc<Api>,
}

#[tonic::async_trait]
impl Listener for SocketMode {
    async fn listen(&self, inbox: &dyn Inbox) -> Result<(), PlatformError> {
        let dial = async || {
            let url = self.api.socket_url().await?;
            Ok::<_, PlatformError>(
                timeout(SILENCE, tokio_tungstenite::connect_async(url)).await.map_err(broken)?.map_err(broken)?.0,
            )
        };
        let mut socket = dial().await?;
        let (queue, envelopes) = mpsc::channel::<Value>(WAITING_ENVELOPES);
        let (acknowledge, mut acknowledgements) = mpsc::channel::<Value>(WAITING_ENVELOPES);

        let work = self.accept_all(inbox, envelopes, acknowledge);
        let wire = async move {
            let mut pings = interval(PING_INTERVAL);
            let (mut heard, mut dialled) = (Instant::now(), Instant::now());
            // Slack asks for a new connection every few hours. The old one is read until the new one is open.
            let mut successor = FuturesUnordered::new();
            loop {
                let outgoing = tokio::select! {
                                    biased;
                                    Some(acknowledgement) = acknowledgements.recv() => Message::text(acknowledgement.to_string()),
                                    Some(opened) = successor.next() => { socket = opened?; continue; }
                frame = socket.next() => {
                                        heard = Instant::now();
                                        if !matches!(frame, Some(Ok(_))) && let Some(opened) = successor.next().await { socket = opened?; continue; }
                let frame = frame.ok_or_else(|| broken("Slack closed it"))?.map_err(broken)?;
                                        let Message::Text(text) = frame else { continue };
                                        let envelope: Value = serde_json::from_str(&text).unwrap_or_default();
                                        match envelope["type"].as_str() {
                                            Some("hello") => inbox.report_connected(),
                                            Some("disconnect") if envelope["reason"] == "link_disabled" => {
                                                return Err(PlatformError::refused("Socket Mode is off: turn it on in the app's settings"));
                                            }
                                            Some("disconnect") if successor.is_empty() && dialled.elapsed() > PING_INTERVAL => { dialled = Instant::now(); successor.push(dial()); }
                Some("disconnect") if successor.is_empty() => return Ok(()),
                                            // If the queue is full, the envelope is not acknowledged, so Slack sends it again.
                                            _ if envelope["envelope_id"].is_string() => queue.try_send(envelope).unwrap_or(()),
                                            _ => {}
                                        }
                                        continue;
                                    }
                                    _ = pings.tick() => {
                                        if heard.elapsed() > SILENCE {
                                            return Err(broken("Slack stopped answering pings"));
                                        }
                                        Message::Ping(Vec::new().into())
                                    }
                                };
                timeout(SILENCE, socket.send(outgoing)).await.map_err(broken)?.map_err(broken)?;
            }
        };
        // What the socket had already received is still stored after it closes.
        let (_, ended) = tokio::try_join!(work, async { Ok(wire.await) })?;
        ended
    }
}

impl SocketMode {
    async fn accept_all(
        &self,
        inbox: &dyn Inbox,
        mut envelopes: mpsc::Receiver<Value>,
        acknowledgements: mpsc::Sender<Value>,
    ) -> Result<(), PlatformError> {
        let cursors = Cursors::new(inbox.store(), &inbox.bot().user);
        let mut unstored = FuturesUnordered::new();
        for gap in catch_up::gaps(&cursors).await? {
            let envelope = json!({ "type": "gap", "payload": gap });
            let receipt = inbox.accept(Arrival::new(gap.channel, &envelope)).await;
            unstored.push(self.acknowledgement(envelope, receipt));
        }
        let mut checkpoints = interval(CHECKPOINT_INTERVAL);
        checkpoints.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                biased;
                Some(stored) = unstored.next() => {
                    if let Some(acknowledgement) = stored? {
                        acknowledgements.send(acknowledgement).await.ok();
                    }
                }
                next = envelopes.recv() => {
                    // Once the socket has closed, Slack sends again what was not acknowledged.
                    let Some(envelope) = next else { return Ok(()) };
                    let receipt = inbox.accept(Arrival::new(channel(&envelope), &envelope)).await;
                    unstored.push(self.acknowledgement(envelope, receipt));
                }
                _ = checkpoints.tick(), if unstored.is_empty() => cursors.set_listened(jiff::Timestamp::now()).await?,
            }
        }
    }

    /// Waits until an envelope is stored, and returns what to answer, if Slack sent it.
    async fn acknowledgement(&self, envelope: Value, receipt: Receipt) -> Result<Option<Value>, PlatformError> {
        let deadline = Instant::now() + NOTE_WAIT;
        receipt.clone().stored().await?;
        let Some(id) = envelope.get("envelope_id") else { return Ok(None) };
        let mut acknowledgement = json!({ "envelope_id": id });
        if envelope["type"] == "slash_commands" {
            match tokio::time::timeout_at(deadline, receipt.clone().finished()).await {
                Ok(Some(note)) => acknowledgement["payload"] = json!({ "text": note }),
                Ok(None) => {}
                Err(_) => drop(tokio::spawn(post_note_later(self.api.clone(), envelope, receipt))),
            }
        }
        Ok(Some(acknowledgement))
    }
}

async fn post_note_later(api: Arc<Api>, envelope: Value, receipt: Receipt) {
    if let (Some(note), Some(url)) = (receipt.finished().await, envelope["payload"]["response_url"].as_str()) {
        api.respond(url, json!({ "text": note })).await.ok();
    }
}

/// A channel and its threads are one conversation.
fn channel(envelope: &Value) -> &str {
    let places = ["/payload/event/channel", "/payload/channel/id", "/payload/channel_id"];
    places.into_iter().find_map(|pointer| envelope.pointer(pointer)?.as_str()).unwrap_or_default()
}

fn broken(cause: impl std::fmt::Display) -> PlatformError {
    PlatformError::unavailable(format!("the Socket Mode connection failed: {cause}"))
}
