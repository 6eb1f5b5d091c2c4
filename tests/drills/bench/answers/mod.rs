//! How soon each console page and each command answers, on the store of a team that has worked for a year.

mod commands;
mod guild;
mod pages;
mod team;
mod year;

use std::time::{Duration, Instant};

use super::soak::size;

const LIMIT: Duration = Duration::from_millis(100);
const REPEATS: usize = 5;

struct Timing {
    name: String,
    /// With nothing cached from an earlier request.
    first: Duration,
    median: Duration,
    /// Whether it reads or writes a whole record of the year, so that no fixed time could hold for it.
    is_whole: bool,
    /// Why what came back was no answer.
    fault: Option<String>,
}

impl Timing {
    async fn of(name: String, is_whole: bool, mut ask: impl AsyncFnMut() -> Option<String>) -> Self {
        let (mut times, mut fault) = (Vec::new(), None);
        for _ in 0..if is_whole { 1 } else { REPEATS } {
            let began = Instant::now();
            fault = ask().await.or(fault);
            times.push(began.elapsed());
        }
        let first = times[0];
        times.sort();
        Self { name, first, median: times[times.len() / 2], is_whole, fault }
    }

    fn complaint(&self) -> Option<String> {
        let is_over = self.median > LIMIT && !self.is_whole;
        self.fault.as_ref().map(|fault| format!("FAILED: {fault}")).or(is_over.then(|| "OVER".to_owned()))
    }
}

pub async fn run() {
    let began = Instant::now();
    let team = team::Team::start().await;
    year::live(&team, super::year::days()).await;
    let held = size(&mut team.stack.redis.connection().await).await;
    println!("The store was filled in {} s. Redis holds {held}.\n", began.elapsed().as_secs());

    let mut timings = pages::time(&team.stack).await;
    timings.extend(commands::time(&team.stack).await);
    let unlisted = commands::unlisted(&team.stack).await;
    drop(team);
    timings.sort_by_key(|timing| (timing.is_whole, std::cmp::Reverse(timing.median)));
    println!("| Page or command | First, ms | Median of {REPEATS}, ms | |\n|---|---|---|---|");
    for timing in &timings {
        let median = if timing.is_whole { "whole record".to_owned() } else { timing.median.as_millis().to_string() };
        let (name, first) = (&timing.name, timing.first.as_millis());
        println!("| `{name}` | {first} | {median} | {} |", timing.complaint().unwrap_or_default());
    }
    assert_eq!(unlisted, [""; 0], "add these to a list in tests/drills/bench/answers/commands.rs");
    let missed = timings.iter().filter_map(Timing::complaint).count();
    assert!(missed == 0, "{missed} of {} did not answer within {LIMIT:?}", timings.len());
}
