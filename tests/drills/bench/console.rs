//! The console's pages, with 100,000 messages stored.

use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use guildhall_proto::common::{Event, Peer, PeerKind, Sender};
use guildhall_proto::router::RouteRequest;
use guildhall_proto::router::router_service_client::RouterServiceClient;
use guildhall_tests::{Stack, TOKEN, http, http_builder, json};
use reqwest::redirect::Policy;

use super::load::{Measured, Target};
use super::{AT_ONCE, NONE, config, row, start};

const ANSWERED: usize = 19_200;
const DROPPED: usize = 80_800;
const ROOMS: usize = 20;
const LOADS: usize = 100;

pub async fn console() {
    let stack = start(config(json!({})), Duration::ZERO).await;
    Target::gateway(&stack).run(ANSWERED, AT_ONCE).await;
    stream::iter(0..DROPPED).for_each_concurrent(AT_ONCE, dropper(&stack)).await;

    let (client, cookie) = (http(), sign_in(&stack).await);
    let load = async |path: &str| {
        let response = client.get(stack.url(path)).header("cookie", &cookie).send().await.unwrap();
        response.error_for_status().unwrap().text().await.unwrap()
    };
    let mut far = "/messages".to_owned();
    for _ in 0..200 {
        let page = load(&far).await;
        let before = page.split_once("\" class=\"button next\"").unwrap().0;
        far = format!("/messages{}", before.rsplit('"').next().unwrap());
    }
    let pages = [
        ("messages", "/messages", "unknown-account"),
        ("messages, page 201", far.as_str(), "unknown-account"),
        ("one room's messages", "/messages?room=discord:7", "unknown-account"),
        ("one agent's messages", "/messages?agent=ada", "marker-"),
        ("messages by reason", "/messages?reason=api", "marker-"),
        ("two filters that nothing matches", "/messages?room=discord:7&agent=ada", "No message here matches"),
        ("one message explained", "/messages/why?id=discord:500", "Dropped"),
        ("sessions", "/agents/sessions?agent=ada", "/agents/session?"),
        ("overview", "/", "Services"),
    ];
    for (name, path, expected) in pages {
        let mut times = Vec::new();
        for _ in 0..LOADS {
            let began = Instant::now();
            let page = load(path).await;
            times.push(began.elapsed());
            assert!(page.contains(expected) && !page.contains("notice bad"), "{path}: {page}");
        }
        let measure = format!("Console, 100,000 messages stored: {name}, median and p99");
        row(&measure, Measured::new(times, Duration::ZERO).latency(), NONE);
    }
}

/// Routes the message of a number, as a bot that is not in the config received it.
fn dropper(stack: &Stack) -> impl Fn(usize) -> futures::future::BoxFuture<'static, ()> {
    let router = RouterServiceClient::new(stack.channel("router"));
    move |number| {
        let event = Event {
            message_id: format!("discord:{number}"),
            channel: "discord".into(),
            account_id: "stray".into(),
            guild_id: "1".into(),
            peer: Some(Peer { kind: PeerKind::Channel.into(), id: (number % ROOMS).to_string() }),
            sender: Some(Sender { id: (number % 1000).to_string(), ..Sender::default() }),
            text: "hello".into(),
            ..Event::default()
        };
        let mut router = router.clone();
        Box::pin(async move {
            router.route(RouteRequest { event: Some(event) }).await.unwrap();
        })
    }
}

/// Returns the session's cookie.
pub async fn sign_in(stack: &Stack) -> String {
    let client = http_builder().redirect(Policy::none()).build().unwrap();
    let request = client.post(stack.url("/sign-in")).header("origin", stack.url("")).form(&[("token", TOKEN)]);
    let entered = request.send().await.unwrap();
    entered.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap().to_owned()
}
