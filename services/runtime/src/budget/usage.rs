//! What was spent, by day, agent, model and room.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use guildhall_proto::common::Usage;
use guildhall_proto::runtime::{UsageAccount, UsageDay, UsageGroup, UsageRow};
use guildhall_store::redis::{self, Cmd};
use guildhall_store::{Commit, Store, StoreError};
use jiff::civil::Date;

use super::add_usage;

const KEPT: Duration = Duration::from_secs(400 * 24 * 60 * 60);

/// A hash of counters, each named by measure, agent, model and place, with tabs between them.
fn key(day: impl std::fmt::Display) -> String {
    format!("usage:{day}")
}

pub(super) fn record(commit: &mut Commit, account: &UsageAccount, usage: &Usage) {
    let UsageAccount { date, agent_id, model, place } = account;
    let key = key(date);
    let amounts = [
        ("calls", 1),
        ("in", usage.input_tokens),
        ("out", usage.output_tokens),
        ("cached", usage.cached_tokens),
        ("usd", usage.micro_usd),
        ("guessed", usage.guessed_micro_usd),
    ];
    for (measure, amount) in amounts.into_iter().filter(|(_, amount)| *amount > 0) {
        commit.write(&Cmd::hincr(&key, format!("{measure}\t{agent_id}\t{model}\t{place}"), amount));
    }
    commit.expire(&key, KEPT);
}

/// The rows, the costliest first, and their total. An empty `agent_id` is every agent.
pub async fn report(
    store: &Store,
    days: &[Date],
    group: UsageGroup,
    agent_id: &str,
) -> Result<(Vec<UsageRow>, UsageRow), StoreError> {
    let mut reads = redis::pipe();
    for day in days {
        reads.hgetall(key(*day));
    }
    let counters: Vec<HashMap<String, u64>> = store.pipeline(&reads).await?;
    let empty_row = |name: &str| UsageRow {
        name: name.to_owned(),
        usage: Some(Usage::default()),
        calls: 0,
        days: days
            .iter()
            .map(|day| UsageDay { date: day.to_string(), usage: Some(Usage::default()), calls: 0 })
            .collect(),
    };
    let (mut rows, mut total) = (BTreeMap::new(), empty_row("total"));
    for (day, counters) in counters.iter().enumerate() {
        for (field, &amount) in counters {
            let [measure, agent, model, place] = field.splitn(4, '\t').collect::<Vec<_>>()[..] else { continue };
            if !agent_id.is_empty() && agent != agent_id {
                continue;
            }
            let name = match group {
                UsageGroup::Unspecified | UsageGroup::Agent => agent,
                UsageGroup::Model => model,
                UsageGroup::Room => place,
            };
            add(rows.entry(name).or_insert_with(|| empty_row(name)), day, measure, amount);
            add(&mut total, day, measure, amount);
        }
    }
    let mut rows: Vec<UsageRow> = rows.into_values().collect();
    rows.sort_by_key(|row| std::cmp::Reverse(row.usage.map(|usage| (usage.micro_usd, usage.input_tokens))));
    Ok((rows, total))
}

fn add(row: &mut UsageRow, day: usize, measure: &str, amount: u64) {
    let of = |wanted| if measure == wanted { amount } else { 0 };
    let usage = Usage {
        input_tokens: of("in"),
        output_tokens: of("out"),
        cached_tokens: of("cached"),
        micro_usd: of("usd"),
        guessed_micro_usd: of("guessed"),
    };
    add_usage(row.usage.get_or_insert_default(), &usage);
    row.calls += of("calls");
    if let Some(day) = row.days.get_mut(day) {
        add_usage(day.usage.get_or_insert_default(), &usage);
        day.calls += of("calls");
    }
}
