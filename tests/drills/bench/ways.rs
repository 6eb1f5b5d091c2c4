//! A turn through each way in, from the message to its reply. None may take over twice as long as one through Discord.

use std::time::{Duration, Instant};

use guildhall_tests::bridge::Bridge;
use guildhall_tests::platforms::{FakeChat, Platform};
use guildhall_tests::webhooks::github_signature;
use guildhall_tests::{PATIENCE, Stack, TOKEN, Value, http, json};

use super::load::{Measured, new_marker};
use super::{NONE, config, row, start};

const TURNS: usize = 200;
const SECRET: &str = "a secret for the benchmark";

pub async fn ways() {
    let mut measured = Vec::new();
    for platform in [Platform::Discord, Platform::Feishu, Platform::WhatsApp] {
        measured.push((format!("the {platform:?} fake"), through(platform).await));
    }
    measured.push(("a webhook, to the Discord fake".to_owned(), by_webhook().await));
    let channels = json!({ "matrix": { "bridge": true, "dmPolicy": "open", "allowFrom": ["*"] } });
    let stack = start(config(json!({ "channels": channels })), Duration::ZERO).await;
    let mut bridge = Bridge::start(&stack, "matrix").await;
    let bridged = time(async |turn, marker| assert_eq!(bridge.turn(&format!("person{turn}"), marker).await, marker));
    measured.push(("a bridge".to_owned(), bridged.await));
    let response = |marker: &str| json!({ "model": "ada", "input": marker });
    let responses = by_http(&stack, "/v1/responses", "/output/0/content/0/text", response).await;
    measured.push(("`/v1/responses`".to_owned(), responses));
    let ask = |marker: &str| {
        let call = json!({ "name": "ask_agent", "arguments": { "message": marker, "conversation": marker } });
        json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call })
    };
    measured.push(("`/mcp`".to_owned(), by_http(&stack, "/mcp", "/result/content/0/text", ask).await));

    let discord = measured[0].1.median();
    for (way, turns) in &measured {
        let ratio = turns.median().div_duration_f64(discord);
        let verdict = if ratio > 2.0 { ", which misses the goal" } else { "" };
        let figures = format!("{}; {ratio:.2} times Discord's{verdict}", turns.latency());
        row(&format!("A turn through {way}, median and p99"), figures, NONE);
    }
}

/// Each turn gets its number, and the word that the model is to answer with.
async fn time(mut turn: impl AsyncFnMut(usize, &str)) -> Measured {
    let mut turns = Vec::new();
    for number in 0..TURNS {
        let (marker, start) = (new_marker(), Instant::now());
        turn(number, &marker).await;
        turns.push(start.elapsed());
    }
    Measured::new(turns, Duration::ZERO)
}

fn await_post(chat: &FakeChat, position: usize, marker: &str) {
    let start = Instant::now();
    // A timer would round each turn up by a millisecond.
    while chat.posts().len() == position {
        assert!(start.elapsed() < PATIENCE);
        std::thread::sleep(Duration::from_micros(200));
    }
    assert_eq!(chat.posts()[position].text, marker);
}

async fn through(platform: Platform) -> Measured {
    let chat = FakeChat::start(platform, &["ada"]).await;
    let stack = start(config(json!({ "channels": chat.channels(json!({})) })), Duration::ZERO).await;
    if platform == Platform::WhatsApp {
        chat.call_back_to(&stack.url("")).await;
    }
    chat.connected().await;
    let turn = async |turn, marker: &str| {
        chat.say(&format!("person{turn}"), marker).dm("ada").send();
        await_post(&chat, turn, marker);
    };
    time(turn).await
}

async fn by_webhook() -> Measured {
    let chat = FakeChat::start(Platform::Discord, &["ada"]).await;
    let deliver = format!("discord:user:{}", chat.user_id("jay"));
    let webhooks = json!({ "inbox": { "secret": "${SECRET}", "message": "Report.", "deliver": deliver } });
    let team = config(json!({ "channels": chat.channels(json!({})), "webhooks": webhooks })).env("SECRET", SECRET);
    let (stack, client) = (start(team, Duration::ZERO).await, http());
    chat.connected().await;
    let turn = async |turn, marker: &str| {
        let request = client.post(stack.url("/hooks/inbox")).body(marker.to_owned());
        let answer = request.header("X-Hub-Signature-256", github_signature(SECRET, marker)).send().await.unwrap();
        assert_eq!(answer.status(), 202);
        await_post(&chat, turn, marker);
    };
    time(turn).await
}

/// `reply` points at the reply's text in the answer.
async fn by_http(stack: &Stack, path: &str, reply: &str, body: impl Fn(&str) -> Value) -> Measured {
    let client = http();
    let turn = async |_, marker: &str| {
        let request = client.post(stack.url(path)).bearer_auth(TOKEN).json(&body(marker));
        let answer: Value = request.send().await.unwrap().json().await.unwrap();
        assert_eq!(answer.pointer(reply), Some(&json!(marker)), "{answer}");
    };
    time(turn).await
}
