//! The Socket Mode connection: pings, and an acknowledgement for each envelope once its message is stored.

use std::time::Duration;

use futures::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::{Instant, MissedTickBehavior, interval, timeout};
use tokio_tungstenite::tungstenite::Message;

use super::{Slack, catch_up};
use crate::channels::fault::Fault;
use crate::channels::inbound::Intake;

const PING_INTERVAL: Duration = Duration::from_secs(5);
/// A quiet channel still answers pings, so silence for this long is a dead connection.
const SILENCE: Duration = Duration::from_secs(15);
const WAITING_ENVELOPES: usize = 1024;

impl Slack {
    pub(super) async fn serve_socket(&self, intake: &Intake) -> Result<(), Fault> {
        let url = self.api.socket_url().await?;
        let connected = timeout(SILENCE, tokio_tungstenite::connect_async(url)).await;
        let (mut socket, _) = connected.map_err(broken)?.map_err(broken)?;
        let (queue, mut envelopes) = mpsc::channel::<Value>(WAITING_ENVELOPES);
        let (acknowledge, mut acknowledgements) = mpsc::channel::<Value>(WAITING_ENVELOPES);

        let work = async {
            self.catch_up(intake).await?;
            let mut beats = interval(catch_up::BEAT);
            beats.set_missed_tick_behavior(MissedTickBehavior::Delay);
            loop {
                let next = tokio::select! {
                    biased;
                    next = envelopes.recv() => next,
                    _ = beats.tick() => {
                        catch_up::beat(intake).await?;
                        continue;
                    }
                };
                let Some(envelope) = next else { break };
                let mut acknowledgement = json!({ "envelope_id": envelope["envelope_id"] });
                if let Some(payload) = self.take(intake, envelope).await? {
                    acknowledgement["payload"] = payload;
                }
                // If the socket has closed, Slack sends the envelope again and the router knows the message.
                acknowledge.send(acknowledgement).await.ok();
            }
            Ok::<(), Fault>(())
        };
        let wire = async move {
            let mut pings = interval(PING_INTERVAL);
            let mut heard = Instant::now();
            loop {
                let outgoing = tokio::select! {
                    biased;
                    Some(acknowledgement) = acknowledgements.recv() => Message::text(acknowledgement.to_string()),
                    frame = socket.next() => {
                        heard = Instant::now();
                        let frame = frame.ok_or_else(|| broken("Slack closed it"))?.map_err(broken)?;
                        let Message::Text(text) = frame else { continue };
                        let envelope: Value = serde_json::from_str(&text).unwrap_or_default();
                        match envelope["type"].as_str() {
                            Some("hello") => intake.connected(),
                            Some("disconnect") if envelope["reason"] == "link_disabled" => {
                                return Err(Fault::refused("Socket Mode is off: turn it on in the app's settings"));
                            }
                            Some("disconnect") => return Ok(()),
                            // One that finds no room is not acknowledged, so Slack sends it again.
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

fn broken(cause: impl std::fmt::Display) -> Fault {
    Fault::Unavailable(format!("the Socket Mode connection failed: {cause}"))
}
