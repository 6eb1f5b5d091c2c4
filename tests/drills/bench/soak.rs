//! A long load, and what is left of it once every retention has passed.

use std::collections::BTreeSet;
use std::process::Command;
use std::time::Duration;

use guildhall_tests::platforms::{FakeChat, Platform};
use guildhall_tests::{ROLES, Stack, eventually, json, key};
use redis::aio::MultiplexedConnection;
use redis::{AsyncCommands, Cmd};

use super::load::{Target, new_marker};
use super::{AT_ONCE, NONE, NOTE, config, read_note_then_answer, row, start, usage};

const ROUNDS: usize = 8;
const TURNS: usize = 9_600;
const POSTS: usize = 200;
const IDLE_THREADS_END: Duration = Duration::from_secs(15);
const NO_EXPIRY: i64 = -1;
/// Past the longest retention, which is that of usage figures.
const DAYS_LATER: u64 = 401;
/// The keys that are kept for good, by how their names begin. None is made for each message.
const KEPT: [&str; 11] = [
    "audit:",
    "canary",
    "config:",
    "format",
    "logs",
    "queues",
    "ready:",
    "replicas",
    "schedules:config",
    "sessions-follow-owners",
    "storage:",
];

pub async fn soak() {
    let chat = FakeChat::start(Platform::Discord, &["ada"]).await;
    let builder = config(json!({ "channels": chat.channels(json!({})) })).file(NOTE, "a note");
    let stack = start(builder, Duration::ZERO).await;
    let mut redis = stack.redis.connection().await;
    chat.connected().await;
    stack.model.respond(read_note_then_answer);
    let mut heaps = Vec::new();
    for round in 1..=ROUNDS {
        Target::gateway(&stack).run(TURNS, AT_ONCE).await;
        for person in 0..POSTS {
            chat.say(&format!("person{person}"), &new_marker()).dm("ada").send();
        }
        eventually("the replies", async || chat.posts().len() == round * POSTS).await;
        heaps.push(usage::memory(&stack, "status", "RssAnon:").to_string());
    }
    row(
        &format!("The roles' heaps after each {} turns with a tool call, in MiB", TURNS + POSTS),
        heaps.join(", "),
        NONE,
    );
    tokio::time::sleep(IDLE_THREADS_END).await;
    row("Those heaps once idle", format!("{} MiB", usage::memory(&stack, "status", "RssAnon:")), NONE);
    row("Redis then", size(&mut redis).await, NONE);

    stack.cli(&["storage", "prune"]).await.ok();
    ROLES.into_iter().for_each(|role| stack.kill(role));
    age(&mut redis, DAYS_LATER).await;
    let _later = ROLES.map(|role| stack.background(&mut in_the_future(&stack, role)));
    let lists =
        async || keys(&mut stack.redis.connection().await).await.iter().all(|key| !key.starts_with("messages:"));
    eventually("the lists of messages to be swept", lists).await;
    row(&format!("Redis {DAYS_LATER} days later"), size(&mut redis).await, NONE);
    let mut lasting = Vec::new();
    for name in keys(&mut redis).await.into_iter().filter(|name| !KEPT.iter().any(|start| name.starts_with(start))) {
        // The restarted roles have made some that expire.
        let left: i64 = redis.ttl(key(&name)).await.unwrap();
        lasting.extend((left == NO_EXPIRY).then_some(name));
    }
    assert_eq!(lasting, [""; 0], "these outlast every retention");
}

/// Brings each key's expiry forward, which removes those that it has then passed. The lists of messages are swept by
/// Redis's own clock, so their entries, which begin with their second, are dated back. So are those of the indexes that are
/// scored by when each expires.
pub async fn age(redis: &mut MultiplexedConnection, days: u64) {
    const AGE: &str = "for _, key in ipairs(redis.call('KEYS', '*')) do
        local left = redis.call('TTL', key)
        if left >= 0 then redis.call('EXPIRE', key, left - ARGV[1]) end
        if key:find('}:messages:', 1, true) and redis.call('TYPE', key).ok == 'zset' then
            local entries = redis.call('ZRANGE', key, 0, -1)
            redis.call('DEL', key)
            for _, entry in ipairs(entries) do
                redis.call('ZADD', key, 0, string.format('%011.0f', entry:sub(1, 11) - ARGV[1]) .. entry:sub(12))
            end
        elseif key:find('}:unkept-turns:', 1, true) then
            for _, entry in ipairs(redis.call('ZRANGE', key, 0, -1)) do redis.call('ZINCRBY', key, -1000 * ARGV[1], entry) end
        end
    end";
    redis::Script::new(AGE).arg(days * 24 * 60 * 60).invoke_async::<()>(redis).await.unwrap();
}

fn in_the_future(stack: &Stack, role: &str) -> Command {
    let library = Command::new("faketime").args(["-m", "now", "printenv", "LD_PRELOAD"]).output().unwrap().stdout;
    let mut command = stack.command(&["serve", role]);
    command.env("LD_PRELOAD", String::from_utf8(library).unwrap().trim());
    command.env("FAKETIME", format!("+{DAYS_LATER}d")).env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
    command
}

async fn keys(redis: &mut MultiplexedConnection) -> BTreeSet<String> {
    let keys: Vec<String> = redis.keys(key("*")).await.unwrap();
    keys.iter().map(|name| name[key("").len()..].to_owned()).collect()
}

pub async fn size(redis: &mut MultiplexedConnection) -> String {
    let info: redis::InfoDict = Cmd::new().arg("INFO").arg("memory").query_async(redis).await.unwrap();
    format!("{} keys, {} MiB", keys(redis).await.len(), info.get::<u64>("used_memory").unwrap() >> 20)
}
