//! A year of 300 working turns a day, under the default retentions. Each night makes everything a day older.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use futures::{StreamExt, stream};
use guildhall_tests::Stack;
use jiff::Timestamp;
use redis::aio::MultiplexedConnection;

use super::soak::{age, size};
use super::work::WORKING;
use super::writer::Writer;
use super::{NONE, row, usage};

const PEOPLE: usize = 10;
const TURNS_EACH_A_DAY: usize = 30;
/// The default of `transcriptDays`.
const DAYS_KEPT: usize = 90;
const DAY_MILLISECONDS: i64 = 24 * 60 * 60 * 1000;
const MOST_BYTES: f64 = 200.0 * 1024.0 * 1024.0;
/// How much Redis may grow once every retention has begun to apply, and still count as flat.
const MOST_GROWTH: f64 = 1.1;

/// `SOAK_DAYS` shortens the year.
pub fn days() -> usize {
    std::env::var("SOAK_DAYS").map_or(365, |days| days.parse().unwrap())
}

pub async fn run() {
    let days = days();
    let (writer, team) = Writer::start(200_000).await;
    let stack = team.split().start().await;
    let (mut redis, people) = (stack.redis.connection().await, (0..PEOPLE).map(|number| format!("person{number}")));
    writer.set(WORKING);
    let (mut nights, mut held) = (Vec::new(), Vec::new());
    for day in 1..=days {
        let a_day = async |person: String| {
            for _ in 0..TURNS_EACH_A_DAY {
                writer.turn(&stack, &person).await;
            }
        };
        stream::iter(people.clone()).for_each_concurrent(PEOPLE, a_day).await;
        assert!(usage::redis_figure(&stack, "used_memory").await < MOST_BYTES, "Redis is too large on day {day}");
        if day > DAYS_KEPT {
            date_back_transcripts(&stack, &mut redis, nights[day - DAYS_KEPT - 1]).await;
        }
        age(&mut redis, 1).await;
        // This stands for the night, in which every session is idle for long enough to leave.
        stack.cli(&["storage", "prune"]).await.ok();
        nights.push(Timestamp::now().as_millisecond());
        held.push(usage::redis_figure(&stack, "used_memory").await);
        if day % 30 == 0 || day == days {
            let places = stack.cli(&["storage", "status", "--json"]).await.ok().json();
            let objects = places["places"][1]["usedBytes"].as_u64().unwrap() >> 20;
            row(
                &format!("Redis and objects after day {day}"),
                format!("{}; {objects} MiB", size(&mut redis).await),
                NONE,
            );
        }
        // So each turn of the year is exported before its retention ends.
        if day % DAYS_KEPT == 0 || day == days {
            for person in people.clone() {
                assert_eq!(whole_turns(&stack, &person), day.min(DAYS_KEPT) * TURNS_EACH_A_DAY, "{person}, day {day}");
            }
        }
    }
    row("Turns that exported whole", days * TURNS_EACH_A_DAY * PEOPLE, NONE);
    if let Some([first, .., last]) = held.get(DAYS_KEPT..) {
        assert!(*last <= first * MOST_GROWTH, "Redis grew from {first} to {last} bytes after day {DAYS_KEPT}");
    }
}

/// Puts the transcripts' objects that were written up to this millisecond past their retention. An object's time is in
/// its name, so the files are renamed, and the stubs at the start of each archive with them.
async fn date_back_transcripts(stack: &Stack, redis: &mut MultiplexedConnection, until: i64) {
    const RENAME: &str = "local function earlier(time)
        if tonumber(time) <= tonumber(ARGV[1]) then return string.format('/transcripts/%.0f', time - ARGV[2]) end
    end
    for _, key in ipairs(redis.call('KEYS', '*}:archive:*')) do
        for index, stub in ipairs(redis.call('LRANGE', key, 0, ARGV[3])) do
            redis.call('LSET', key, index - 1, (stub:gsub('/transcripts/(%d+)', earlier)))
        end
    end";
    let shift = (DAYS_KEPT as i64 + 1) * DAY_MILLISECONDS;
    let script = redis::Script::new(RENAME);
    script.arg(until).arg(shift).arg(TURNS_EACH_A_DAY).invoke_async::<()>(redis).await.unwrap();
    let audiences = std::fs::read_dir(stack.path("data/objects/guildhall")).unwrap();
    for folder in audiences.map(|audience| audience.unwrap().path().join("transcripts")).filter(|it| it.exists()) {
        let names: Vec<_> = std::fs::read_dir(&folder).unwrap().map(|file| file.unwrap().file_name()).collect();
        for name in names.iter().map(|name| name.to_str().unwrap()) {
            let (time, rest) = name.split_once('-').unwrap();
            if let Some(time) = time.parse::<i64>().ok().filter(|time| *time <= until) {
                std::fs::rename(folder.join(name), folder.join(format!("{}-{rest}", time - shift))).unwrap();
            }
        }
    }
}

fn whole_turns(stack: &Stack, person: &str) -> usize {
    let session = format!("agent:ada:api:default:direct:{person}");
    let mut export = stack.command(&["sessions", "export", &session, "--json"]).stdout(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(export.stdout.take().unwrap()).lines().map(Result::unwrap);
    let whole = lines.filter(|line| line.len() > WORKING.reads * 20_000).count();
    assert!(export.wait().unwrap().success());
    whole
}
