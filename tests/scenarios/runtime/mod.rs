//! The agent loop, its providers, sessions, budgets and guards.

mod budgets;
mod catalogue;
mod compaction;
mod conversations;
mod durability;
mod failures;
mod guards;
mod holds;
mod korean;
mod limits;
mod operator;
mod poison;
mod presets;
mod providers;
mod queue_modes;
mod replay;
mod replies;
mod rooms;
mod sdk_types;
mod unattended;

use guildhall_proto::common::{ApiRequest, Event, Peer, PeerKind, Sender, TurnResult};
use guildhall_proto::router::router_service_client::RouterServiceClient;
use guildhall_proto::router::{ExplainRequest, RouteRequest, explain_request::Subject};
use guildhall_proto::runtime::runtime_service_client::RuntimeServiceClient;
use guildhall_tests::platforms::{FakeChat, Platform, ROOM};
use guildhall_tests::{Channel, Reply, Stack, Value, eventually, json};

fn runtime(stack: &Stack) -> RuntimeServiceClient<Channel> {
    RuntimeServiceClient::new(stack.channel("runtime"))
}

/// A config with these keys in `agents.defaults`.
fn defaults(keys: Value) -> Value {
    json!({ "agents": { "defaults": keys } })
}

/// A stack whose agent `ada` answers everything in a Telegram room. `jay` is the owner.
async fn in_chat(mut config: Value) -> (FakeChat, Stack) {
    let chat = FakeChat::start(Platform::Telegram, &["ada"]).await;
    config["channels"] = chat.channels_with(json!({}), &[(ROOM, json!({ "requireMention": false }))]);
    config["owners"] = json!([chat.person("jay")]);
    let stack = Stack::with(config).start().await;
    chat.connected().await;
    (chat, stack)
}

/// A call whose effect shows if it is run twice: it appends to MEMORY.md.
fn note(text: &str) -> Reply {
    Reply::call("memory_write", json!({ "text": text, "layer": "long-term" }))
}

/// Has a message of jay's to ada stored, and returns its id without waiting for the answer.
async fn post(stack: &Stack, text: &str) -> String {
    let message_id = format!("api:{}", hex::encode(text));
    let event = Event {
        message_id: message_id.clone(),
        channel: "api".to_owned(),
        account_id: "default".to_owned(),
        peer: Some(Peer { kind: PeerKind::Direct.into(), id: "jay".to_owned() }),
        sender: Some(Sender { id: "jay".to_owned(), name: "jay".to_owned(), is_bot: false, ..Sender::default() }),
        text: text.to_owned(),
        api: Some(ApiRequest { agent_id: "ada".to_owned(), ..ApiRequest::default() }),
        ..Event::default()
    };
    RouterServiceClient::new(stack.channel("router")).route(RouteRequest { event: Some(event) }).await.unwrap();
    message_id
}

async fn result_of(stack: &Stack, message_id: &str) -> TurnResult {
    eventually("the turn to end", async || {
        let request = ExplainRequest { subject: Some(Subject::MessageId(message_id.to_owned())) };
        let explained = RouterServiceClient::new(stack.channel("router")).explain(request).await.ok()?;
        explained.into_inner().turns.into_iter().next()?.result
    })
    .await
}

/// The key of the session that had the latest turn.
async fn latest_session(stack: &Stack) -> String {
    stack.cli(&["sessions", "list", "--json"]).await.json()["sessions"][0]["key"].as_str().unwrap().to_owned()
}

/// All the content of a streamed answer to jay, and the stream as it came.
async fn streamed(stack: &Stack, text: &str) -> (String, String) {
    let body =
        json!({ "model": "ada", "user": "jay", "stream": true, "messages": [{ "role": "user", "content": text }] });
    let raw = stack.completion(&body).send().await.unwrap().text().await.unwrap();
    let events = raw.lines().filter_map(|line| serde_json::from_str::<Value>(line.strip_prefix("data:")?).ok());
    (events.filter_map(|event| event["choices"][0]["delta"]["content"].as_str().map(str::to_owned)).collect(), raw)
}
