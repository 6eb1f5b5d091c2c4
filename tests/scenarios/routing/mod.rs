//! Who answers a message, why, and how agents pass work on.

mod cases;
mod explain;
mod files;
mod intake;
mod lists;
mod pairing;
mod rooms;
mod sending;
mod team;

use guildhall_proto::common::{Event, Peer, PeerKind, Sender};
use guildhall_proto::router::router_service_client::RouterServiceClient;
use guildhall_proto::router::{RouteRequest, RouteResponse};
use guildhall_tests::{Channel, ModelRequest, Stack, Value, eventually, key};

fn router(stack: &Stack) -> RouterServiceClient<Channel> {
    RouterServiceClient::new(stack.channel("router"))
}

/// Account `bot`'s copy of a message in a Slack channel. It has no reply address, so nothing is posted.
fn slack_event(number: usize, room: &str, text: &str) -> Event {
    Event {
        message_id: format!("slack:{room}:{number}"),
        channel: "slack".into(),
        account_id: "bot".into(),
        peer: Some(Peer { kind: PeerKind::Channel.into(), id: room.into() }),
        sender: Some(Sender { id: "U1".into(), ..Sender::default() }),
        text: text.into(),
        ..Event::default()
    }
}

async fn route(stack: &Stack, event: &Event) -> RouteResponse {
    router(stack).route(RouteRequest { event: Some(event.clone()) }).await.unwrap().into_inner()
}

fn reason(routed: &RouteResponse) -> &str {
    &routed.decision.as_ref().unwrap().reason
}

/// Waits until the message is stored.
pub async fn explained(stack: &Stack, message_id: &str) -> Value {
    eventually("the message to be stored", async || {
        let output = stack.cli(&["explain", message_id, "--json"]).await;
        (output.code == 0).then(|| output.json())
    })
    .await
}

/// Waits until no turn, follow-up or post is queued. Each queues the next in its own last step, so nothing more comes.
pub async fn settled(stack: &Stack) {
    let mut redis = stack.redis.connection().await;
    eventually("all queued work to end", async || {
        let lanes: Vec<String> = redis::cmd("KEYS").arg(key("lane:*")).query_async(&mut redis).await.unwrap();
        !lanes.iter().any(|lane| matches!(lane.split(':').nth(2), Some("sessions" | "router" | "outbox")))
    })
    .await;
}

/// The role of the `team` template that a request is for.
pub fn role(request: &ModelRequest) -> &'static str {
    let roles = ["Commander", "Strategist", "Engineer", "Creator", "Thinker"];
    roles.into_iter().find(|role| request.system.contains(&format!("# The {role} among the others"))).unwrap()
}
