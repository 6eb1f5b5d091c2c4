//! A small platform that is received by webhook, on two gateways that share a real Redis.

use std::process::Stdio;
use std::sync::LazyLock;
use std::time::Duration;

use axum::http::Request;
use guildhall_config::{BotAccount, Env};
use guildhall_proto::common::{Address, ConfigVersion};
use guildhall_proto::gateway::ProbeCheck;
use guildhall_rpc::{Addresses, Clients};
use guildhall_store::{ConfigFeed, RetryPolicy, Store};
use guildhall_text::Language;
use jiff::Timestamp;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::*;
use crate::channels::account::Account;
use crate::channels::adapter::*;
use crate::channels::error::PlatformError;
use crate::channels::text::Dialect;
use crate::channels::{Channels, supervisor};

/// What has been read, in order.
static LOG: LazyLock<watch::Sender<Vec<String>>> = LazyLock::new(Default::default);
static SLOW_MESSAGE_MAY_END: LazyLock<CancellationToken> = LazyLock::new(CancellationToken::new);

static PIGEON: ChatPlatform = ChatPlatform {
    name: "pigeon",
    dialect: Dialect::PLAIN,
    max_length: 100,
    max_length_with_buttons: 100,
    replies_in_threads: false,
    follows_threads: false,
    shows_table: |_| false,
    edits: None,
    connect: |_, _| Adapter {
        sender: Arc::new(Pigeon),
        receiver: Arc::new(Pigeon),
        transport: Transport::Webhook(Arc::new(Pigeon)),
    },
};

/// A request has a line `<conversation> <text>` for each message.
struct Pigeon;

impl Webhook for Pigeon {
    fn verify(&self, request: &Request<&[u8]>) -> Result<(), &'static str> {
        request.headers().get("signature").filter(|signature| *signature == "genuine").map(drop).ok_or("it is forged")
    }

    fn unpack(&self, request: &Request<&[u8]>) -> Result<WebhookContent, &'static str> {
        let message = |(room, text): (&str, &str)| {
            let arrival = Arrival { conversation: room.into(), payload: text.into() };
            ("1".to_owned(), News::Message { id: text.into(), time: Timestamp::now(), opens_window: false, arrival })
        };
        let lines = std::str::from_utf8(request.body()).map_err(|_| "it is not text")?.lines();
        let news = lines.filter_map(|line| line.split_once(' ')).map(message).collect();
        Ok(WebhookContent { news, response: request.uri().query().unwrap_or_default().into() })
    }

    fn is_for(&self, recipient: &str) -> bool {
        recipient == "1"
    }
}

#[tonic::async_trait]
impl MessageReceiver for Pigeon {
    async fn read(&self, _: &dyn Intake, payload: &str) -> Result<Option<String>, PlatformError> {
        if payload == "slow" {
            SLOW_MESSAGE_MAY_END.cancelled().await;
        }
        LOG.send_modify(|log| log.push(payload.into()));
        Ok(None)
    }

    async fn download(&self, _: &RemoteFile, _: u64) -> Result<Vec<u8>, PlatformError> {
        Err(PlatformError::refused("it has no files"))
    }
}

#[tonic::async_trait]
impl MessageSender for Pigeon {
    async fn identify(&self) -> Result<Bot, PlatformError> {
        Ok(Bot { user: "pigeon:1".into(), name: "Ada".into(), chat_url: String::new(), invite_url: String::new() })
    }

    async fn is_in_room(&self, _: &str) -> Result<bool, PlatformError> {
        Ok(true)
    }

    async fn open(&self, address: Address) -> Result<Address, PlatformError> {
        Ok(address)
    }

    async fn post(&self, _: &Post<'_>) -> Result<Posted, PlatformError> {
        Ok(Posted::message(1))
    }

    async fn react(&self, _: &Address, _: &str) -> Result<(), PlatformError> {
        Ok(())
    }

    async fn probe(&self, _: &BotAccount) -> Result<Vec<ProbeCheck>, PlatformError> {
        Ok(Vec::new())
    }
}

/// Starts a gateway that takes requests, and routes nothing yet. It returns the account's address.
async fn gateway(store: &Store) -> (Arc<Shared>, String) {
    let env = Env::default();
    let (clients, stop) = (Clients::new(&Addresses::from_env(&env), "unused").unwrap(), CancellationToken::new());
    let feed = ConfigFeed::follow(store.clone(), &env).await.unwrap();
    let Channels(shared) = Channels::new(store.clone(), clients, feed, stop.clone());
    let connection = Connection {
        tokens: Vec::new(),
        api_url: None,
        options: serde_json::Value::Null,
        menu: Vec::new(),
        language: Language::En,
    };
    let account = Arc::new(Account::new(&PIGEON, "pigeon:ada".into(), Ok(connection)));
    shared.accounts.0.send_replace(vec![account.clone()]);
    supervisor::serve(shared.clone(), account, stop.clone()).await;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/platforms/pigeon", listener.local_addr().unwrap());
    tokio::spawn(guildhall_rpc::http_server::serve(listener, routes(shared.clone()), stop));
    (shared, url)
}

async fn call(url: &str, signature: &str, body: &str) -> (u16, String) {
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let response = client.post(url).header("signature", signature).body(body.to_owned()).send().await.unwrap();
    (response.status().as_u16(), response.text().await.unwrap())
}

async fn log_of(length: usize) -> Vec<String> {
    let mut log = LOG.subscribe();
    let filled = tokio::time::timeout(Duration::from_secs(30), log.wait_for(|log| log.len() >= length));
    filled.await.unwrap().unwrap().clone()
}

#[tokio::test]
async fn any_gateway_stores_a_genuine_request_before_it_answers_and_conversations_keep_their_order() {
    guildhall_rpc::install_tls();
    let folder = tempfile::tempdir().unwrap();
    let mut redis = tokio::process::Command::new("redis-server");
    redis.args(["--port", "0", "--save", "", "--unixsocket", "socket"]).current_dir(folder.path());
    let mut redis = redis.stdout(Stdio::null()).kill_on_drop(true).spawn().unwrap();
    let url = format!("redis+unix://{}/socket", folder.path().display());
    let until_started = RetryPolicy::new(Duration::from_millis(5), Duration::from_millis(200)).attempts(100);
    let store = until_started.run(|| Store::connect(&url, "test")).await.unwrap();
    let config = ConfigVersion { number: 1, text: "{}".into(), ..ConfigVersion::default() };
    Commit::new().add_config_version(0, &config).run(&store).await.unwrap();
    let ((first, first_url), (second, second_url)) = (gateway(&store).await, gateway(&store).await);

    assert_eq!(call(&first_url, "forged", "a forged").await.0, 401);
    assert_eq!(call(&format!("{first_url}-unknown"), "genuine", "a lost").await.0, 404);
    assert_eq!(call(&format!("{first_url}?challenge"), "genuine", "").await, (200, "challenge".into()));
    assert_eq!(call(&first_url, "genuine", "a slow").await.0, 200);
    assert_eq!(call(&second_url, "genuine", "a behind\nb elsewhere").await.0, 200);
    assert!(call(&second_url, "genuine", "c slow").await.1.contains("has come before"));
    assert_eq!(store.queue_depth(WEBHOOKS, "pigeon:ada").await.unwrap(), 2);

    for shared in [first, second.clone()] {
        tokio::spawn(async move { run(&shared).await });
    }
    assert_eq!(log_of(1).await, ["elsewhere"]);
    SLOW_MESSAGE_MAY_END.cancel();
    assert_eq!(log_of(3).await, ["elsewhere", "slow", "behind"]);
    assert!(second.accounts.get(&"pigeon:ada".into()).unwrap().is_served(), "any gateway may post, with no lease");

    redis.kill().await.unwrap();
    assert_eq!(call(&first_url, "genuine", "a unstored").await.0, 503);
}
