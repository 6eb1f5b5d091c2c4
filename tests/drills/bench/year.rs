//! A year of 300 working turns a day. Each day passes by bringing the expiry of every key a day nearer.

use futures::{StreamExt, stream};

use super::soak::{age, size};
use super::work::WORKING;
use super::writer::Writer;
use super::{NONE, row, usage};

const PEOPLE: usize = 10;
const TURNS_EACH_A_DAY: usize = 30;
const MOST_BYTES: f64 = 200.0 * 1024.0 * 1024.0;

/// `SOAK_DAYS` shortens it.
pub async fn run() {
    let days: usize = std::env::var("SOAK_DAYS").map_or(365, |days| days.parse().unwrap());
    let (writer, team) = Writer::start(200_000).await;
    let stack = team.split().start().await;
    let (mut redis, people) = (stack.redis.connection().await, (0..PEOPLE).map(|number| format!("person{number}")));
    writer.set(WORKING);
    for day in 1..=days {
        let a_day = async |person: String| {
            for _ in 0..TURNS_EACH_A_DAY {
                writer.turn(&stack, &person).await;
            }
        };
        stream::iter(people.clone()).for_each_concurrent(PEOPLE, a_day).await;
        assert!(usage::redis_figure(&stack, "used_memory").await < MOST_BYTES, "Redis is too large on day {day}");
        // This stands for the night, in which every session is idle for long enough to leave.
        stack.cli(&["storage", "prune"]).await.ok();
        age(&mut redis, 1).await;
        if day % (days / 12).max(1) == 0 || day == days {
            row(&format!("Redis after day {day}"), size(&mut redis).await, NONE);
        }
    }
    let places = stack.cli(&["storage", "status", "--json"]).await.ok().json();
    row("The objects then", format!("{} MiB", places["places"][1]["usedBytes"].as_u64().unwrap() >> 20), NONE);
    for person in people {
        let session = format!("agent:ada:api:default:direct:{person}");
        let mut export = stack.command(&["sessions", "export", &session, "--json"]);
        let mut export = export.stdout(std::process::Stdio::piped()).spawn().unwrap();
        let lines = std::io::BufRead::lines(std::io::BufReader::new(export.stdout.take().unwrap())).map(Result::unwrap);
        let whole = lines.filter(|line| line.len() > WORKING.reads * 20_000).count();
        assert!(
            export.wait().unwrap().success() && whole == days * TURNS_EACH_A_DAY,
            "{session} has {whole} whole turns"
        );
    }
    row("Turns that export whole", days * TURNS_EACH_A_DAY * PEOPLE, NONE);
}
