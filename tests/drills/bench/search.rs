//! `memory_search` and `memory_write` through the tool service, with the real models.

use std::time::{Duration, Instant};

use guildhall_proto::tools::InvokeRequest;
use guildhall_proto::tools::tools_service_client::ToolsServiceClient;
use guildhall_tests::{Reply, Stack, Value, json};
use jiff::ToSpan;

use super::load::{Measured, Target, marker_of};
use super::{NONE, config, row, usage};

const TEXTS: [&str; 2] = [include_str!("../../data/article.en.md"), include_str!("../../data/article.ko.md")];
const PASSAGES_PER_LOG: usize = 50;
const SEARCHES: usize = 60;

/// Runs of words from the two sample articles, in turn. Each is as long as a remark in a chat, and no two are alike.
fn sentences(words: usize) -> impl Iterator<Item = String> {
    let texts =
        TEXTS.map(|text| text.split_whitespace().filter(|word| word.contains(char::is_alphabetic)).collect::<Vec<_>>());
    (0_usize..).map(move |number| {
        // A Korean word is about two English ones.
        let (text, half) = (&texts[number % 2], words / (2 + 2 * (number % 2)));
        let run = |start: usize| text.iter().cycle().skip(start % text.len()).take(half).copied();
        run(number / 2 * 7).chain(run(number / 2 * 13 + number / text.len() * 31)).collect::<Vec<_>>().join(" ")
    })
}

async fn time_tool(stack: &Stack, tool: &str, arguments: Value) -> Duration {
    let [agent_id, audience, tool] = ["ada", "owner", tool].map(String::from);
    let request =
        InvokeRequest { agent_id, audience, tool, arguments_json: arguments.to_string(), request_id: String::new() };
    let start = Instant::now();
    let result =
        ToolsServiceClient::new(stack.channel("tools")).invoke(request).await.unwrap().into_inner().result.unwrap();
    assert!(result.content.contains("memory/") && !result.content.contains("keywords alone:"), "{}", result.content);
    start.elapsed()
}

async fn status(stack: &Stack) -> Value {
    stack.cli(&["memory", "status", "--json"]).await.ok().json()
}

pub async fn search() {
    let models = std::env::var("GUILDHALL_MODEL_DIR")
        .unwrap_or_else(|_| std::env::temp_dir().join("guildhall-bench-model").display().to_string());
    let team = config(
        json!({ "memory": { "embeddings": "local", "modelDir": models, "consolidateAfterMinutes": 0, "archiveAfterDays": 0 } }),
    );
    let hub = std::env::var("HF_ENDPOINT").unwrap_or_default();
    let stack =
        team.env("HF_ENDPOINT", &hub).file("workspaces/ada/memory/first.md", "A first note.").split().start().await;
    stack.model.respond(|request| Reply::text(marker_of(request)));
    let bare = usage::memory(&stack, "smaps_rollup", "Pss:");
    while status(&stack).await["reranker"]["state"] != "ready" {
        assert_eq!(stack.cli(&["memory", "reindex", "--json"]).await.ok().json()["reranker"]["state"], "ready");
    }
    time_tool(&stack, "memory_search", json!({ "query": "first" })).await;
    row(
        "Memory that the loaded models add",
        format!("{} MiB", usage::memory(&stack, "smaps_rollup", "Pss:") - bare),
        NONE,
    );

    let (mut notes, mut questions, mut logs) = (sentences(30), sentences(8).skip(1_000_001), 0);
    for passages in [1_000, 100_000] {
        for log in std::mem::replace(&mut logs, passages / PASSAGES_PER_LOG)..logs {
            let text: String = notes.by_ref().take(PASSAGES_PER_LOG).map(|note| format!("- {note}\n")).collect();
            let day = jiff::civil::date(2020, 1, 1) + (log as i64).days();
            stack.write(&format!("workspaces/ada/memory/{day}.md"), text);
        }
        let start = Instant::now();
        let before = status(&stack).await["indexes"][0].clone();
        let lacking = before["chunks"].as_f64().unwrap() - before["embedded"].as_f64().unwrap();
        row(
            &format!("{passages} passages: indexing keywords"),
            format!("{:.0} a second", lacking / start.elapsed().as_secs_f64()),
            NONE,
        );

        let cpu = async || usage::cpu(&stack).await.into_iter().find(|(name, _)| *name == "memory").unwrap().1 / 1000.0;
        let (idle, cpu_before) = (Target::gateway(&stack).run(200, 1).await.latency(), cpu().await);
        time_tool(&stack, "memory_search", json!({ "query": "first" })).await;
        let busy = Target::gateway(&stack).run(200, 1).await.latency();
        let deadline = Instant::now() + Duration::from_secs(3600);
        while status(&stack).await["indexes"][0]["embedded"] != before["chunks"] {
            assert!(Instant::now() < deadline);
            tokio::time::sleep(Duration::from_secs(2)).await;
        }
        row(
            &format!("{passages} passages: embedding"),
            format!("{:.0} a CPU-second", lacking / (cpu().await - cpu_before)),
            NONE,
        );
        row(
            &format!("{passages} passages: a turn meanwhile, median and p99"),
            format!("{busy}; otherwise {idle}"),
            NONE,
        );

        let mut times = [Vec::new(), Vec::new(), Vec::new()];
        for _ in 0..SEARCHES {
            let mut ask =
                async || time_tool(&stack, "memory_search", json!({ "query": questions.next().unwrap() + "?" })).await;
            times[0].push(ask().await);
            stack.say("ada", &notes.next().unwrap()).await;
            times[1].push(time_tool(&stack, "memory_write", json!({ "text": notes.next() })).await);
            times[2].push(ask().await);
        }
        let names = ["`memory_search`", "`memory_write`", "`memory_search` after a turn and a note"];
        for (name, times) in names.into_iter().zip(times) {
            row(
                &format!("{passages} passages: {name}, median and most"),
                Measured::new(times, Duration::ZERO).latency(),
                NONE,
            );
        }
        row(
            &format!("{passages} passages: memory added in all"),
            format!("{} MiB", usage::memory(&stack, "smaps_rollup", "Pss:") - bare),
            NONE,
        );
    }
}
