//! What `make demo`, `make bench` and `make chaos` run.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a drill fails by panicking")]

mod bench;

use std::process::ExitCode;
use std::time::Duration;

use guildhall_tests::chaos::{self, Plan, Sabotage};
use guildhall_tests::compose::{Compose, demo};
use guildhall_tests::project;

#[tokio::main]
async fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.split_first().map(|(drill, rest)| (drill.as_str(), rest)) {
        Some(("demo", rest)) => show_demo(rest.first()).await,
        Some(("bench", only)) => bench::run(only).await,
        Some(("model", [address, seconds])) => {
            bench::serve_model(address, Duration::from_secs(seconds.parse().unwrap())).await
        }
        Some(("chaos", [seed, messages, sabotage @ ..])) => {
            return show_chaos(seed.parse().unwrap(), messages.parse().unwrap(), sabotage.first()).await;
        }
        _ => panic!("usage: drill demo [ARTICLE] | bench [NAME...] | chaos SEED MESSAGES [fencing | deduplication]"),
    }
    ExitCode::SUCCESS
}

async fn show_chaos(seed: u64, messages: usize, sabotage: Option<&String>) -> ExitCode {
    let sabotage = sabotage.map(|broken| match broken.as_str() {
        "fencing" => Sabotage::Fencing,
        "deduplication" => Sabotage::Deduplication,
        other => panic!("`{other}` can't be broken; name fencing or deduplication"),
    });
    let (records, broken) = chaos::run(&Plan { seed, messages, rounds: messages.div_ceil(4000), sabotage }).await;
    let sent: usize = records.sent.values().map(Vec::len).sum();
    println!("Seed {seed}: {sent} messages, {} effects, {} approvals.", records.effects.len(), records.approved.len());
    broken.iter().take(20).for_each(|promise| println!("BROKEN: {promise}"));
    println!("{} promises were broken.", broken.len());
    ExitCode::from(u8::from(!broken.is_empty()))
}

async fn show_demo(article: Option<&String>) {
    let path = article.map_or_else(|| project("tests/data/article.ko.md"), Into::into);
    let stack = Compose::running();
    assert_eq!(stack.cli(&["health", "router"]).await.code, 0, "the stack is not running; run `make up` first");
    println!("Posting {} on a fake Discord, for an agent with a scripted model.", path.display());
    let demo = demo::run(&stack, &std::fs::read(path).unwrap()).await;
    println!("\nThe reply, in a thread:\n\n{}\n", demo.reply.text);
    println!("One trace of {} spans in {} services:", demo.trace.span_names.len(), demo.trace.services.len());
    println!("  {}", stack.url(16686, &format!("/trace/{}", demo.trace.id)));
    println!("Why it was answered:\n  ./guildhall explain {}", demo.message_id);
}
