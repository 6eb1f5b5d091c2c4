//! The gateway, against each platform's fake.

/// Makes a test for each platform out of `async fn NAME(platform: Platform)`.
macro_rules! on_each_platform {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            use guildhall_tests::platforms::Platform;

            #[tokio::test]
            async fn discord() {
                super::$name(Platform::Discord).await;
            }

            #[tokio::test]
            async fn telegram() {
                super::$name(Platform::Telegram).await;
            }

            #[tokio::test]
            async fn slack() {
                super::$name(Platform::Slack).await;
            }

            #[tokio::test]
            async fn feishu() {
                super::$name(Platform::Feishu).await;
            }
        }
    )*};
}

mod accounts;
mod commands;
mod content;
mod conversation;
mod day;
mod delivery;
mod discord;
mod feishu;
mod feishu_sdk;
mod isolation;
mod previews;
mod slack;
mod specs;
mod telegram;
mod whatsapp;
mod whatsapp_delivery;

use guildhall_proto::common::{Address, Delivery, DeliveryStatus, Outbound};
use guildhall_proto::router::router_service_client::RouterServiceClient;
use guildhall_proto::router::{ExplainRequest, ExplainResponse, explain_request::Subject};
use guildhall_store::{Commit, Store};
use guildhall_tests::platforms::{Draft, FakeChat, Platform, Post, ROOM, Said};
use guildhall_tests::{Reply, Stack, StackBuilder, Value, eventually, json};

/// A stack and the platform that it is connected to. The model answers "re: " and the message's last line.
struct Scene {
    chat: FakeChat,
    stack: Stack,
}

impl Scene {
    /// The agent `ada`, whose bot answers everything in `general`.
    async fn start(platform: Platform) -> Self {
        Self::with(platform, json!({})).await
    }

    /// The same, with keys of the platform's own.
    async fn with(platform: Platform, keys: Value) -> Self {
        let chat = FakeChat::start(platform, &["ada"]).await;
        let channels = chat.channels_with(keys, &[(ROOM, json!({ "requireMention": false }))]);
        Self::run(chat, Stack::with(json!({ "channels": channels }))).await
    }

    /// The agents `ada` and `bob`, each with a bot.
    async fn pair(platform: Platform, keys: Value, rooms: &[(&str, Value)]) -> Self {
        let chat = FakeChat::start(platform, &["ada", "bob"]).await;
        let agents = json!({ "list": [{ "id": "ada" }, { "id": "bob" }] });
        let config =
            json!({ "agents": agents, "bindings": chat.bindings(), "channels": chat.channels_with(keys, rooms) });
        Self::run(chat, Stack::with(config)).await
    }

    async fn run(chat: FakeChat, stack: StackBuilder) -> Self {
        stack
            .model
            .respond(|request| Reply::text(format!("re: {}", request.last_user_text().lines().last().unwrap_or(""))));
        let stack = stack.start().await;
        chat.call_back_to(&stack.url("")).await;
        chat.connected().await;
        Self { chat, stack }
    }

    async fn answer_to(&self, words: &str) -> Post {
        self.chat.wait_post(|post| post.text.contains("re: ") && post.text.ends_with(words)).await
    }

    /// Sends a message, waits for one more post, and returns the latest that the model was told.
    async fn told(&self, message: Draft<'_>) -> String {
        let before = self.chat.posts().len();
        message.send();
        self.chat.wait_posts(before + 1).await;
        self.stack.model.last_request().last_user_text().to_owned()
    }

    /// Says something to `ada` in private, and returns the next post.
    async fn ask(&self, person: &str, text: &str) -> Post {
        let before = self.chat.posts().len();
        self.chat.say(person, text).dm("ada").send();
        self.chat.wait_posts(before + 1).await.remove(before)
    }

    /// Waits until a later message is answered, so that any answer to an earlier one is in, and returns those.
    async fn settled_posts(&self) -> Vec<Post> {
        self.chat.say("jay", "nothing more").send();
        let last = self.answer_to("nothing more").await;
        self.chat.posts().into_iter().filter(|post| *post != last).collect()
    }

    async fn explain(&self, said: &Said) -> ExplainResponse {
        let request = ExplainRequest { subject: Some(Subject::MessageId(said.id.clone())) };
        let mut router = RouterServiceClient::new(self.stack.channel("router"));
        eventually("a decision", async || router.explain(request.clone()).await.ok()).await.into_inner()
    }

    fn address(&self, room: &str) -> Address {
        let (channel, conversation_id) = (self.chat.platform.name().to_owned(), self.chat.room_id(room));
        Address { channel, account_id: "ada".to_owned(), conversation_id, ..Address::default() }
    }

    /// A post by `ada` to `general`.
    fn outbound(&self, id: &str, text: &str) -> Outbound {
        let (id, text, agent_id) = (id.to_owned(), text.to_owned(), "ada".to_owned());
        Outbound { id, text, agent_id, address: Some(self.address(ROOM)), ..Outbound::default() }
    }

    /// Puts a post in the outbox, as any service may.
    async fn queue(&self, outbound: &Outbound) {
        let store = Store::connect(&self.stack.redis.url(), "guildhall").await.unwrap();
        Commit::new().queue_outbound(outbound).run(&store).await.unwrap();
    }

    /// Waits until a delivery is sent or dead.
    async fn ended(&self, id: &str) -> Delivery {
        let store = Store::connect(&self.stack.redis.url(), "guildhall").await.unwrap();
        let has_ended = |delivery: &Delivery| delivery.status() != DeliveryStatus::Sending;
        eventually("a delivery to end", async || store.delivery(&id.into()).await.unwrap().filter(has_ended)).await
    }

    async fn deliver(&self, outbound: &Outbound) -> Delivery {
        self.queue(outbound).await;
        self.ended(&outbound.id).await
    }

    fn texts(&self) -> Vec<String> {
        self.chat.posts().into_iter().map(|post| post.text).collect()
    }
}

/// Waits until `channels status` shows an account like this, and returns it.
async fn account_where(stack: &Stack, is_it: impl Fn(&Value) -> bool) -> Value {
    eventually("an account's status", async || {
        let status = stack.cli(&["channels", "status", "--json"]).await.json();
        status["accounts"].as_array().unwrap().iter().find(|account| is_it(account)).cloned()
    })
    .await
}

fn has_problem(words: &'static str) -> impl Fn(&Value) -> bool {
    move |account| account["problem"].as_str().is_some_and(|problem| problem.contains(words))
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

/// Paragraphs, no two of which fit in 100 characters.
fn paragraphs(count: usize) -> Vec<String> {
    (1..=count).map(|number| format!("{number}번째 {}끝", "문단 ".repeat(20))).collect()
}
