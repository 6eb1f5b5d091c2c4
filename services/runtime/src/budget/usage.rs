//! The report of what was spent.

use std::collections::BTreeMap;

use guildhall_domain::AgentId;
use guildhall_proto::common::Usage;
use guildhall_proto::runtime::{UsageDay, UsageGroup, UsageRow};
use guildhall_store::runtime::usage::{self, UsageEntry};
use guildhall_store::{Store, StoreError};
use jiff::civil::Date;

use super::price::add_usage;

/// The rows of one agent or of all, the costliest first, and their total.
pub async fn report(
    store: &Store,
    days: &[Date],
    group: UsageGroup,
    agent: Option<&AgentId>,
) -> Result<(Vec<UsageRow>, UsageRow), StoreError> {
    let entries = usage::by_day(store, days).await?;
    let empty_day = |day: &Date| UsageDay { date: day.to_string(), usage: Some(Usage::default()), calls: 0 };
    let empty_row = |name: &str| UsageRow {
        name: name.to_owned(),
        usage: Some(Usage::default()),
        calls: 0,
        days: days.iter().map(empty_day).collect(),
    };
    let (mut rows, mut total) = (BTreeMap::new(), empty_row("total"));
    for (day, entries) in entries.iter().enumerate() {
        for entry in entries.iter().filter(|entry| agent.is_none_or(|agent| *agent == entry.agent)) {
            let name = match group {
                UsageGroup::Unspecified | UsageGroup::Agent => entry.agent.as_str(),
                UsageGroup::Model => &entry.model,
                UsageGroup::Room => &entry.room,
            };
            add(rows.entry(name).or_insert_with(|| empty_row(name)), day, entry);
            add(&mut total, day, entry);
        }
    }
    let mut rows: Vec<UsageRow> = rows.into_values().collect();
    rows.sort_by_key(|row| std::cmp::Reverse(row.usage.map(|usage| (usage.micro_usd, usage.input_tokens))));
    Ok((rows, total))
}

fn add(row: &mut UsageRow, day: usize, entry: &UsageEntry) {
    add_usage(row.usage.get_or_insert_default(), &entry.usage);
    row.calls += entry.calls;
    if let Some(day) = row.days.get_mut(day) {
        add_usage(day.usage.get_or_insert_default(), &entry.usage);
        day.calls += entry.calls;
    }
}
