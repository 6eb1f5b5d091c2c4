//! What turns that do work cost, and what a team that does nothing costs.

use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use guildhall_tests::{Stack, json};

use super::load::new_marker;
use super::writer::{PAGES, Shape, Writer};
use super::{NONE, config, row, usage};

const LARGE_WINDOW: u32 = 1_000_000;
const PIECES: usize = 500;
/// A model that writes 50 pieces a second.
const PACED: Shape = Shape { reads: 0, pieces: PIECES, pause: Duration::from_millis(20) };
pub const WORKING: Shape = Shape { reads: 10, pieces: PIECES, pause: Duration::ZERO };

/// Returns the milliseconds of CPU that the services and Redis spend on each turn.
async fn cost(stack: &Stack, writer: &Writer, users: Vec<String>, at_once: usize) -> f64 {
    let (before, count) = (usage::services_cpu(stack).await, users.len());
    stream::iter(users).for_each_concurrent(at_once, async |user| writer.turn(stack, &user).await).await;
    (usage::services_cpu(stack).await - before) / count as f64
}

fn new_users(count: usize) -> Vec<String> {
    (0..count).map(|_| new_marker()).collect()
}

pub async fn work() {
    let (writer, team) = Writer::start(LARGE_WINDOW).await;
    let stack = team.split().start().await;
    writer.set(Shape { pieces: 1, ..Shape::default() });
    cost(&stack, &writer, new_users(200), 8).await;
    let bare = cost(&stack, &writer, new_users(2000), 8).await;
    row("CPU for a bare turn", format!("{bare:.1} ms"), NONE);
    let show = |name: &str, spent: f64| row(name, format!("{spent:.1} ms, {:.1} bare turns", spent / bare), NONE);
    for (name, reads, count) in [("A reply of 500 pieces", 0, 500), ("36 reads of 20 KB, then that reply", PAGES, 24)] {
        writer.set(Shape { reads, ..WORKING });
        show(name, cost(&stack, &writer, new_users(count), 8).await);
    }

    const TURNS: usize = 200;
    writer.set(WORKING);
    stack.cli(&["storage", "prune"]).await.ok();
    let before = usage::redis_figure(&stack, "used_memory").await;
    let held = async || (usage::redis_figure(&stack, "used_memory").await - before) / TURNS as f64 / 1024.0;
    show("Ten reads, then that reply", cost(&stack, &writer, new_users(TURNS), 8).await);
    let at_once = held().await;
    stack.cli(&["storage", "prune"]).await.ok();
    row(
        "Redis held by that turn: at once, and once moved out",
        format!("{at_once:.0} and {:.1} KiB", held().await),
        NONE,
    );

    let regulars = new_users(16);
    for _ in 0..10 {
        cost(&stack, &writer, regulars.clone(), 8).await;
    }
    writer.set(Shape { reads: 0, ..WORKING });
    show("The reply, in a session of ten such turns", cost(&stack, &writer, regulars.clone(), 8).await);
    stack.cli(&["storage", "prune"]).await.ok();
    show("The same, once the session has been moved out", cost(&stack, &writer, regulars, 8).await);
}

pub async fn streams() {
    let (writer, team) = Writer::start(LARGE_WINDOW).await;
    let stack = team.split().start().await;
    writer.set(PACED);
    for count in [50, 1000] {
        let start = Instant::now();
        let spent = cost(&stack, &writer, new_users(count), count).await;
        let measured = format!("{:.1} s, {spent:.1} ms of CPU each", start.elapsed().as_secs_f64());
        row(&format!("{count} streams at once, of 500 pieces 20 ms apart"), measured, NONE);
    }
}

pub async fn idle() {
    const WATCHED: Duration = Duration::from_secs(10);
    let agents: Vec<_> = (0..1000).map(|number| json!({ "id": format!("agent{number}") })).collect();
    let stack = config(json!({ "agents": { "list": agents } })).split().start().await;
    tokio::time::sleep(WATCHED).await;
    let before = usage::redis_figure(&stack, "total_commands_processed").await;
    tokio::time::sleep(WATCHED).await;
    let commands = usage::redis_figure(&stack, "total_commands_processed").await - before;
    row("Redis commands a second, idle, with 1,000 agents", format!("{:.0}", commands / WATCHED.as_secs_f64()), NONE);
}
