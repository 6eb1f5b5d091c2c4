//! The long connection: pings, and an acknowledgement for each event once it is stored.

use std::sync::Arc;
use std::time::Duration;

use futures::stream::FuturesUnordered;
use futures::{SinkExt, StreamExt};
use guildhall_store::gateway::Cursors;
use prost::Message as _;
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio::time::{Instant, MissedTickBehavior, interval, timeout, timeout_at};
use tokio_tungstenite::tungstenite::{Error, Message};
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};
use tracing::warn;
use url::Url;

use super::api::Api;
use super::catch_up;
use super::frame::{Frame, Pieces};
use super::inbound::{MESSAGE, PRESS};
use crate::channels::adapter::{Arrival, Inbox, Listener, Receipt};
use crate::channels::error::PlatformError;
use crate::channels::json::Lenient;

/// Feishu's own ping is due only every two minutes, so the WebSocket's is what finds a dead connection.
const CHECK_INTERVAL: Duration = Duration::from_secs(5);
const SILENCE: Duration = Duration::from_secs(15);
const USUAL_PING_SECONDS: u64 = 120;
/// A button's acknowledgement can carry a note, so it waits this long for one. Feishu allows three seconds.
const NOTE_WAIT: Duration = Duration::from_secs(2);
const TOO_MANY_CONNECTIONS: &str = "1000040350";

type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;

pub struct LongConnection {
    pub api: Arc<Api>,
}

#[tonic::async_trait]
impl Listener for LongConnection {
    async fn listen(&self, inbox: &dyn Inbox) -> Result<(), PlatformError> {
        let endpoint = self.api.endpoint().await?;
        let (mut socket, service) = dial(endpoint["URL"].text()).await?;
        let mut ping_interval = ping_interval_in(&endpoint["ClientConfig"]).unwrap_or(USUAL_PING_SECONDS);
        inbox.report_connected();

        let cursors = Cursors::new(inbox.store(), &inbox.bot().user);
        let mut unstored = FuturesUnordered::new();
        for gap in catch_up::gaps(&cursors).await? {
            let receipt = inbox.accept(Arrival::new(&gap.chat, &json!({ "gap": &gap }))).await;
            unstored.push(acknowledgement(None, Some(receipt), false));
        }
        let (mut pieces, mut checks) = (Pieces::default(), interval(CHECK_INTERVAL));
        checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (mut heard, mut ping_at) = (Instant::now(), Instant::now());
        loop {
            let received = tokio::select! {
                biased;
                Some(answer) = unstored.next() => {
                    if let Some(frame) = answer? {
                        send(&mut socket, Message::binary(frame.encode_to_vec())).await?;
                    }
                    continue;
                }
                received = socket.next() => received.ok_or_else(|| broken("the platform closed it"))?.map_err(broken)?,
                _ = checks.tick() => {
                    if heard.elapsed() > SILENCE {
                        return Err(broken("the platform stopped answering pings"));
                    } else if Instant::now() >= ping_at {
                        ping_at = Instant::now() + Duration::from_secs(ping_interval);
                        send(&mut socket, Message::binary(Frame::ping(service).encode_to_vec())).await?;
                    }
                    send(&mut socket, Message::Ping(Default::default())).await?;
                    continue;
                }
            };
            heard = Instant::now();
            let bytes = match received {
                Message::Binary(bytes) => bytes,
                Message::Close(_) => return Ok(()),
                // All that was sent before this answer has been read.
                Message::Pong(_) if unstored.is_empty() => {
                    cursors.set_listened(jiff::Timestamp::now()).await?;
                    continue;
                }
                _ => continue,
            };
            let mut frame = Frame::decode(bytes).map_err(broken)?;
            if frame.is_control() {
                let settings = serde_json::from_slice(&frame.payload).unwrap_or_default();
                ping_interval = ping_interval_in(&settings).unwrap_or(ping_interval);
                continue;
            }
            match pieces.add(&mut frame) {
                Ok(None) => {}
                Ok(Some(event)) => {
                    let (receipt, is_press) = accept(inbox, &event).await;
                    unstored.push(acknowledgement(Some(frame), receipt, is_press));
                }
                Err(problem) => warn!("an event is skipped: {problem}"),
            }
        }
    }
}

/// Opens the connection, and returns it with the number that its frames carry.
async fn dial(address: &str) -> Result<(Socket, i32), PlatformError> {
    let url = Url::parse(address).map_err(|_| broken("the platform gave no address for it"))?;
    let service = url.query_pairs().find(|(name, _)| name == "service_id").and_then(|(_, id)| id.parse().ok());
    match timeout(SILENCE, tokio_tungstenite::connect_async(address)).await.map_err(broken)? {
        Ok((socket, _)) => Ok((socket, service.unwrap_or_default())),
        Err(Error::Http(response)) => {
            let header = |name: &str| response.headers().get(name).and_then(|it| it.to_str().ok()).unwrap_or_default();
            Err(match header("handshake-autherrcode") {
                TOO_MANY_CONNECTIONS => broken("the app has too many connections; stop other programs that use it"),
                _ => broken(format!("the platform answered {} {}", response.status(), header("handshake-msg"))),
            })
        }
        Err(error) => Err(broken(error)),
    }
}

async fn send(socket: &mut Socket, message: Message) -> Result<(), PlatformError> {
    timeout(SILENCE, socket.send(message)).await.map_err(broken)?.map_err(broken)
}

fn ping_interval_in(settings: &Value) -> Option<u64> {
    settings["PingInterval"].as_u64().filter(|seconds| (1..=3600).contains(seconds))
}

/// Says also whether it is the press of a button. An event of a kind that nothing here reads gets no receipt.
async fn accept(inbox: &dyn Inbox, bytes: &[u8]) -> (Option<Receipt>, bool) {
    let event: Value = serde_json::from_slice(bytes).unwrap_or_else(|cause| {
        warn!("an event is skipped: it can't be read: {cause}");
        Value::Null
    });
    let kind = event["header"]["event_type"].text();
    // A group and its topics are one conversation.
    let chat = match kind {
        MESSAGE => &event["event"]["message"]["chat_id"],
        PRESS => &event["event"]["context"]["open_chat_id"],
        _ => return (None, false),
    };
    (Some(inbox.accept(Arrival::new(chat.text(), &event)).await), kind == PRESS)
}

/// Waits until an arrival is stored, and returns the answer to its frame, if it came in one.
async fn acknowledgement(
    frame: Option<Frame>,
    receipt: Option<Receipt>,
    is_press: bool,
) -> Result<Option<Frame>, PlatformError> {
    let (came, mut result) = (Instant::now(), None);
    if let Some(receipt) = receipt {
        receipt.clone().stored().await?;
        if is_press {
            let note = timeout_at(came + NOTE_WAIT, receipt.finished()).await.ok().flatten();
            result = Some(note.map_or(json!({}), |note| json!({ "toast": { "type": "error", "content": note } })));
        }
    }
    Ok(frame.map(|frame| frame.answered(result, came.elapsed().as_millis())))
}

fn broken(cause: impl std::fmt::Display) -> PlatformError {
    PlatformError::unavailable(format!("the long connection failed: {cause}"))
}
