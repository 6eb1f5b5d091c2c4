//! A workflow's week: what its agents did, what its validators said, what was delivered and what people corrected.

use std::collections::BTreeMap;

use guildhall_proto::common::Outbound;
use guildhall_proto::workflow::{ReviewWorkflowResponse, Run, RunMode, RunState, RunStep};
use guildhall_proto::{instant, stamp};
use guildhall_store::Commit;
use guildhall_store::clock::later;
use guildhall_store::workflow::runs;
use guildhall_text::{Language, excerpt, say};
use jiff::{SignedDuration, Timestamp};

use super::gate::is_accepted;
use super::lessons::field_name;
use super::markdown::escaped;
use super::records;
use crate::destination::Destination;
use crate::engine::{Engine, Result};

pub const WEEK_DAYS: u32 = 7;
const PAGE: usize = 200;
const MAX_PAGES: usize = 10;
const MAX_RUNS_SHOWN: usize = 10;

fn days(count: u32) -> SignedDuration {
    SignedDuration::from_hours(24 * i64::from(count))
}

pub async fn review(engine: &Engine, name: &str, day_count: u32) -> Result<ReviewWorkflowResponse> {
    let runs = ended_since(engine, name, later(engine.clock.now(), -days(day_count))).await?;
    Ok(ReviewWorkflowResponse { text: text(name, day_count, &runs, engine.team_language()), runs })
}

/// The live and shadow runs, the oldest first.
async fn ended_since(engine: &Engine, name: &str, since: Timestamp) -> Result<Vec<Run>> {
    let (mut all, mut token) = (Vec::new(), String::new());
    for _ in 0..MAX_PAGES {
        let (page, next) = runs::page(&engine.store, name, PAGE, &token).await?;
        let is_last = next.is_empty() || page.iter().any(|run| instant(run.due_time) < since);
        let counts = |run: &Run| instant(run.end_time) >= since && run.mode() != RunMode::Test && runs::has_ended(run);
        all.extend(page.into_iter().filter(counts).map(|run| Run { events: Vec::new(), ..run }));
        token = next;
        if is_last {
            break;
        }
    }
    all.reverse();
    Ok(all)
}

/// Sends the owners the last week's review, if a week has passed since the one before.
pub async fn send_if_due(engine: &Engine, name: &str) -> Result<()> {
    let (stored, now) = (records::existing(&engine.store, name).await?, engine.clock.now());
    // An hour early will do, or a run at the same hour each day would come a moment too soon.
    let week = days(WEEK_DAYS) - SignedDuration::from_hours(1);
    if stored.workflow.review_time.is_none_or(|began| now < later(instant(Some(began)), week)) {
        return Ok(());
    }
    let (mut workflow, mut commit, snapshot) = (stored.workflow.clone(), Commit::new(), engine.snapshot());
    let since = instant(workflow.review_time.replace(stamp(now)));
    let day_count = u32::try_from((now.duration_since(since).as_hours() + 12) / 24).unwrap_or(WEEK_DAYS);
    let runs = ended_since(engine, name, since).await?;
    if let Some(latest) = runs.last() {
        let (_, audience) =
            records::version(engine, &latest.version).await?.file().destination_and_audience(snapshot.config())?;
        let (id, text) = (
            format!("workflow:{name}:review:{}", since.as_second()),
            text(name, day_count, &runs, engine.team_language()),
        );
        Destination::Owners.post(&mut commit, &audience, Outbound { id, text, ..Default::default() });
    }
    stored.replace(&mut commit, &workflow, snapshot.config().run_retention());
    Ok(commit.run_unless_done(&engine.store).await.map(drop)?)
}

/// Each different thing with how often it came, the commonest first.
fn counted(all: impl IntoIterator<Item = (String, u32)>) -> String {
    let mut counts = BTreeMap::<String, u32>::new();
    all.into_iter().for_each(|(what, count)| *counts.entry(what).or_default() += count);
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let shown: Vec<String> = counts.iter().take(8).map(|(what, count)| format!("{} ×{count}", escaped(what))).collect();
    if shown.is_empty() { "–".to_owned() } else { shown.join(", ") }
}

fn calls(run: &Run) -> impl Iterator<Item = (String, u32)> {
    let units = |step: &'_ RunStep| {
        [step].into_iter().chain(&step.items).flat_map(|unit| unit.tool_calls.clone()).collect::<Vec<_>>()
    };
    run.steps.iter().flat_map(move |step| units(step).into_iter().map(|call| (format!("{}: {call}", step.id), 1)))
}

fn text(name: &str, day_count: u32, runs: &[Run], language: Language) -> String {
    let count = |is_one: fn(&Run) -> bool| runs.iter().filter(|run| is_one(run)).count();
    let measures = || runs.iter().map(|run| run.measures.unwrap_or_default());
    let mut latencies: Vec<u64> = measures().filter_map(|it| it.latency_millis).collect();
    latencies.sort_unstable();
    let seconds =
        latencies.get(latencies.len() / 2).map_or("–".to_owned(), |millis| format!("{:.1}", *millis as f64 / 1e3));
    let cost = format!("{:.4}", measures().map(|it| it.micro_usd).sum::<u64>() as f64 / 1e6);
    let tallies = || runs.iter().flat_map(|run| &run.sources);
    let dropped =
        tallies().flat_map(|it| it.dropped.iter().map(|drop| (format!("{}: {}", it.source, drop.reason), drop.count)));
    let corrections = || runs.iter().flat_map(|run| &run.correction);
    let summary = say!(
        language,
        "review",
        workflow = name,
        days = day_count,
        runs = runs.len(),
        accepted = count(is_accepted),
        cost = cost,
        calls = counted(runs.iter().flat_map(calls)),
        retries = measures().map(|it| it.retries).sum::<u32>(),
        gaps = counted(runs.iter().flat_map(|run| &run.gaps).map(|gap| (gap.source.clone(), 1))),
        dropped = counted(dropped),
        valid = count(|run| run.measures.is_some_and(|it| it.valid)),
        refused = count(|run| !run.refusals.is_empty()),
        delivered = latencies.len(),
        undelivered = count(|run| run.measures.is_some_and(|it| it.delivery_failed)),
        seconds = seconds,
        corrected = corrections().filter(|it| !it.rejected).count(),
        rejected = corrections().filter(|it| it.rejected).count(),
        fields = counted(corrections().flat_map(|it| &it.fields).map(|field| (field_name(field).to_owned(), 1))),
    );
    let has_trouble =
        |run: &&Run| !is_accepted(run) || run.correction.is_some() || !run.refusals.is_empty() || !run.gaps.is_empty();
    let troubled: Vec<&Run> = runs.iter().filter(has_trouble).collect();
    let earlier = troubled.len().saturating_sub(MAX_RUNS_SHOWN);
    let more = (earlier > 0).then(|| say!(language, "review-more", count = earlier));
    let details = troubled[earlier..].iter().map(|run| detail(run, language));
    [summary].into_iter().chain(details).chain(more).collect::<Vec<_>>().join("\n\n")
}

/// One run's four records side by side, which shows where its trouble began.
fn detail(run: &Run, language: Language) -> String {
    let words = |texts: Vec<String>| {
        if texts.is_empty() { "–".to_owned() } else { escaped(&excerpt(&texts.join("; "), 400)) }
    };
    let correction = run.correction.clone().unwrap_or_default();
    let changes = correction.fields.iter().map(|it| format!("{}: {} → {}", it.pointer, it.before_json, it.after_json));
    let verdict = correction.rejected.then(|| say!(language, "review-rejected"));
    let note = Some(correction.note.clone()).filter(|note| !note.is_empty());
    let outcome = match run.state() {
        RunState::Succeeded if run.delivery_id.is_empty() => say!(language, "review-not-posted"),
        RunState::Succeeded => say!(language, "review-delivered"),
        _ => run.failure.clone(),
    };
    say!(
        language,
        "review-run",
        day = run.day,
        run = run.id,
        calls = counted(calls(run)),
        gaps = words(run.gaps.iter().map(|gap| format!("{}: {}", gap.source, gap.reason)).collect()),
        refusals = words(run.refusals.clone()),
        delivery = words(vec![outcome]),
        correction = words(verdict.into_iter().chain(note).chain(changes).collect()),
    )
}
