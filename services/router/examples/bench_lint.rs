//! How long lint takes: `cargo run --release -p guildhall-router --example bench_lint [CONFIG...]`.
//!
//! Each figure is parse plus lint of a text in memory, on one thread: the median and the slowest of 9 runs.

use std::error::Error;
use std::time::Instant;

use guildhall_config::{Document, Env};
use guildhall_router::lint::lint;
use serde_json::{Map, Value, json};

const RUNS: usize = 9;
const AGENTS: usize = 100;
const BINDINGS: usize = 1000;

fn main() -> Result<(), Box<dyn Error>> {
    println!("parse and lint, median and slowest of {RUNS} runs");
    measure("100 agents, 1,000 bindings, a bot each with its own 10 rooms", &team(false).to_string())?;
    measure("100 agents, 1,000 bindings, 100 bots that all hear all 1,000 rooms", &team(true).to_string())?;
    std::env::args().skip(1).try_for_each(|path| measure(&path, &std::fs::read_to_string(&path)?))
}

fn measure(name: &str, text: &str) -> Result<(), Box<dyn Error>> {
    let (mut times, mut findings) = (Vec::new(), 0);
    for _ in 0..RUNS {
        let start = Instant::now();
        findings = lint(&Document::parse(text, &Env::default())?, &[]).len();
        times.push(start.elapsed().as_secs_f64() * 1000.0);
    }
    times.sort_by(f64::total_cmp);
    println!("{:8.1} ms {:8.1} ms {findings:5} findings  {name}", times[RUNS / 2], times[RUNS - 1]);
    Ok(())
}

/// With `shared`, every bot inherits every room and every binding is for any account, so each room is tried 100 times.
fn team(shared: bool) -> Value {
    let room = |number: usize| (20_000 + number).to_string();
    let guilds = |rooms: &mut dyn Iterator<Item = usize>| {
        let channels: Map<_, _> = rooms.map(|number| (room(number), json!({ "requireMention": shared }))).collect();
        json!({ "1001": { "channels": channels } })
    };
    let agents: Vec<_> =
        (0..AGENTS).map(|number| json!({ "id": format!("a{number}"), "tools": { "profile": "coding" } })).collect();
    let bindings = (0..BINDINGS).map(|number| {
        let agent = format!("a{}", number % AGENTS);
        let (account, peer) = (if shared { "*" } else { &agent }, json!({ "kind": "channel", "id": room(number) }));
        json!({ "agentId": agent, "match": { "channel": "discord", "accountId": account, "peer": peer } })
    });
    let mut discord = if shared { json!({ "guilds": guilds(&mut (0..BINDINGS)) }) } else { json!({}) };
    for number in 0..AGENTS {
        let account = &mut discord["accounts"][format!("a{number}")];
        account["token"] = format!("token-{number}").into();
        if !shared {
            account["guilds"] = guilds(&mut (number..BINDINGS).step_by(AGENTS));
        }
    }
    json!({
        "owners": ["discord:42"], "agents": { "list": agents }, "bindings": bindings.collect::<Value>(),
        "channels": { "discord": discord },
    })
}
