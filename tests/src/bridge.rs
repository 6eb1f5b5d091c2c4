//! A small bridge, which plays the people of its platform too.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};

use futures::channel::mpsc;
use guildhall_proto::gateway::bridge_call::Action;
use guildhall_proto::gateway::bridge_service_client::BridgeServiceClient;
use guildhall_proto::gateway::{
    AttachRequest, AttachResponse, BridgeAck, BridgeBot, BridgeCall, BridgeEvent, BridgeHello, BridgePost,
    BridgeResult, BridgeText, BridgeUser, BridgeWelcome, attach_request, attach_response, bridge_post,
};
use tonic::transport::Endpoint;
use tonic::{Request, Status, Streaming};

use crate::{PATIENCE, Stack};

/// One stream. Dropping it is the bridge's death.
pub struct Bridge {
    pub welcome: BridgeWelcome,
    requests: mpsc::UnboundedSender<AttachRequest>,
    responses: Streaming<AttachResponse>,
    acks: VecDeque<BridgeAck>,
    calls: VecDeque<BridgeCall>,
}

/// Makes the token of a platform's bridge.
pub async fn token(stack: &Stack, platform: &str) -> String {
    stack.cli(&["token", "create", platform, "--role", "bridge"]).await.ok().stdout.trim().to_owned()
}

/// The id of a person or a bot. It has the characters that the built-in platforms' ids lack.
pub fn user(name: &str) -> String {
    format!("@{name}:example.org")
}

/// A bot for each of these accounts, on a bridge that can't edit and that discards repeats.
pub fn hello(accounts: &[&str]) -> BridgeHello {
    let bot = |id: &&str| BridgeBot { account_id: (*id).to_owned(), user_id: user(id), name: (*id).to_owned() };
    BridgeHello { bots: accounts.iter().map(bot).collect(), can_edit: false, discards_repeats: true }
}

/// A new private message to the account `default`.
pub fn message(sender: &str, text: &str) -> BridgeEvent {
    let sequence = next_number();
    BridgeEvent {
        sequence,
        account_id: "default".to_owned(),
        message_id: format!("$event{sequence}"),
        conversation_id: format!("!with-{sender}:example.org"),
        is_private: true,
        sender: Some(BridgeUser { id: user(sender), name: sender.to_owned(), is_bot: false }),
        text: text.to_owned(),
        ..BridgeEvent::default()
    }
}

/// The post that a call asks for, and its text.
pub fn post_in(call: &BridgeCall) -> (&BridgePost, &BridgeText) {
    match &call.action {
        Some(Action::Post(post @ BridgePost { body: Some(bridge_post::Body::Text(text)), .. })) => (post, text),
        _ => panic!("{call:?} posts no text"),
    }
}

/// A number that this process has not used before.
pub fn next_number() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.fetch_add(1, Ordering::Relaxed) + 1
}

impl Bridge {
    /// Attaches a bot for the account `default` of a platform that has `bridge: true`.
    pub async fn start(stack: &Stack, platform: &str) -> Self {
        Self::attach(&stack.address("gateway"), &token(stack, platform).await, hello(&["default"])).await.unwrap()
    }

    pub async fn attach(address: &str, token: &str, hello: BridgeHello) -> Result<Self, Status> {
        Self::begin_with(address, token, attach_request::Kind::Hello(hello)).await
    }

    pub async fn begin_with(address: &str, token: &str, first: attach_request::Kind) -> Result<Self, Status> {
        let (requests, stream) = mpsc::unbounded();
        requests.unbounded_send(AttachRequest { kind: Some(first) }).unwrap();
        let mut request = Request::new(stream);
        request.metadata_mut().insert("authorization", format!("Bearer {token}").parse().unwrap());
        let channel = Endpoint::from_shared(format!("http://{address}")).unwrap().connect_lazy();
        let mut responses = BridgeServiceClient::new(channel).attach(request).await?.into_inner();
        match responses.message().await?.and_then(|response| response.kind) {
            Some(attach_response::Kind::Welcome(welcome)) => {
                Ok(Self { welcome, requests, responses, acks: VecDeque::new(), calls: VecDeque::new() })
            }
            other => panic!("{other:?} is not a welcome"),
        }
    }

    /// One whole turn: a private message, and the text of the next post.
    pub async fn turn(&mut self, sender: &str, text: &str) -> String {
        assert_eq!(self.say(message(sender, text)).await.refusal, "");
        self.post().await.plain
    }

    /// After the stream has ended this does nothing, and [`Self::ending`] says why.
    pub fn send(&self, kind: attach_request::Kind) {
        self.requests.unbounded_send(AttachRequest { kind: Some(kind) }).ok();
    }

    /// Sends an event, and waits for its acknowledgement.
    pub async fn say(&mut self, event: BridgeEvent) -> BridgeAck {
        let sequence = event.sequence;
        self.send(attach_request::Kind::Event(event));
        loop {
            match self.acks.iter().position(|ack| ack.sequence == sequence) {
                Some(position) => return self.acks.remove(position).unwrap(),
                None => self.receive().await.unwrap(),
            }
        }
    }

    /// The next call, not yet answered. Those that only show typing or check a room are answered on the way.
    pub async fn call(&mut self) -> BridgeCall {
        loop {
            match self.calls.pop_front() {
                Some(call) => return call,
                None => self.receive().await.unwrap(),
            }
        }
    }

    pub fn answer(&self, call: &BridgeCall, result: BridgeResult) {
        self.send(attach_request::Kind::Result(BridgeResult { call_id: call.id, ..result }));
    }

    /// Says that a call is done, with a new id as its result.
    pub fn confirm(&self, call: &BridgeCall) -> String {
        let id = format!("$post{}", next_number());
        self.answer(call, BridgeResult { id: id.clone(), ..BridgeResult::default() });
        id
    }

    /// Confirms the next call, which must post text.
    pub async fn post(&mut self) -> BridgeText {
        let call = self.call().await;
        self.confirm(&call);
        post_in(&call).1.clone()
    }

    /// Waits until the gateway ends the stream.
    pub async fn ending(&mut self) -> Status {
        loop {
            if let Err(status) = self.receive().await {
                return status;
            }
        }
    }

    async fn receive(&mut self) -> Result<(), Status> {
        let response =
            tokio::time::timeout(PATIENCE, self.responses.message()).await.expect("the gateway is silent")?;
        match response.and_then(|response| response.kind).expect("the stream ended with no cause") {
            attach_response::Kind::Ack(ack) => self.acks.push_back(ack),
            attach_response::Kind::Call(call) => match &call.action {
                Some(Action::ShowTyping(_)) => self.answer(&call, BridgeResult::default()),
                Some(Action::CheckRoom(room)) => {
                    self.answer(&call, BridgeResult { is_absent: room.contains("absent"), ..BridgeResult::default() })
                }
                _ => self.calls.push_back(call),
            },
            attach_response::Kind::Welcome(_) => panic!("a second welcome"),
        }
        Ok(())
    }
}
