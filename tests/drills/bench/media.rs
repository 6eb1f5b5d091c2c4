//! How soon a reply's first words are in a chat, and how long documents and speech take to read.

use std::time::{Duration, Instant};

use guildhall_proto::tools::InvokeRequest;
use guildhall_proto::tools::tools_service_client::ToolsServiceClient;
use guildhall_tests::platforms::{FakeChat, Platform};
use guildhall_tests::{Gate, Reply, Stack, json, samples};

use super::load::{Measured, new_marker};
use super::{NONE, config, row};

pub async fn previews() {
    for platform in Platform::ALL {
        let chat = FakeChat::start(platform, &["ada"]).await;
        let stack = config(json!({ "channels": chat.channels(json!({})) })).split().start().await;
        chat.connected().await;
        let mut delays = Vec::new();
        for sent in 1..=10 {
            let (marker, begin, end) = (new_marker(), Gate::new(), Gate::new());
            stack.model.script([Reply::text(format!("{marker} {}", "word ".repeat(40))).held(&begin).stalled(&end)]);
            chat.say("jay", "go").dm("ada").send();
            stack.model.wait_requests(sent).await;
            // No person asks again sooner, and the bot's last change must be behind it.
            tokio::time::sleep(Duration::from_secs(2)).await;
            let start = Instant::now();
            begin.open();
            delays.push(chat.wait_showing(&marker).await.time - start);
            end.open();
            chat.wait_posts(sent).await;
        }
        let name = format!("From the model's first words to {platform:?}'s, median and most");
        row(&name, Measured::new(delays, Duration::ZERO).latency(), NONE);
    }
}

async fn time_reads(stack: &Stack, name: &str, content: Vec<u8>, count: usize, words: &str) -> Measured {
    stack.write(&format!("workspaces/ada/{name}"), content);
    let mut tools = ToolsServiceClient::new(stack.channel("tools"));
    let mut times = Vec::new();
    for _ in 0..count {
        let [agent_id, audience, tool] = ["ada", "owner", "read"].map(String::from);
        let arguments_json = json!({ "path": name }).to_string();
        let start = Instant::now();
        let read =
            tools.invoke(InvokeRequest { agent_id, audience, tool, arguments_json, request_id: String::new() }).await;
        times.push(start.elapsed());
        let content = read.unwrap().into_inner().result.unwrap().content;
        assert!(content.contains(words), "{content}");
    }
    Measured::new(times, Duration::ZERO)
}

pub async fn documents() {
    let stack = config(json!({})).split().start().await;
    let page = "The committee met on Tuesday, and agreed to put the question off until spring.\n".repeat(48);
    for count in [1, 100, 1000] {
        let times = time_reads(&stack, "a.pdf", samples::pdf(&vec![page.clone(); count]), 5, "committee").await;
        row(&format!("`read` of a PDF of {count} full pages, median and most"), times.latency(), NONE);
    }
}

/// It downloads a gigabyte, so it runs only when it is named.
pub async fn speech() {
    let team = config(json!({ "agents": { "defaults": { "transcriptionModel": "local" } } }));
    let stack = team.env("HF_ENDPOINT", &std::env::var("HF_ENDPOINT").unwrap_or_default()).split().start().await;
    let before = super::usage::memory(&stack, "smaps_rollup", "Pss:");
    let hear = async |count| time_reads(&stack, "a.ogg", samples::file("speech.en.ogg"), count, "train station").await;
    hear(1).await;
    row("`read` of 30 s of speech, with Whisper's loading, median and most", hear(3).await.latency(), NONE);
    row(
        "Memory of the seven roles before it, and after",
        format!("{before} and {} MiB", super::usage::memory(&stack, "smaps_rollup", "Pss:")),
        NONE,
    );
}
