//! What was spent, by day, agent, model and room.

use std::collections::HashMap;
use std::time::Duration;

use guildhall_domain::{AgentId, Audience, RoomId};
use guildhall_proto::common::Usage;
use guildhall_proto::runtime::UsageAccount;
use jiff::civil::Date;
use redis::Cmd;

use crate::{Commit, Store, StoreError};

const KEPT: Duration = Duration::from_secs(400 * 24 * 60 * 60);

/// A hash of counters. A field is the measure, agent, model and room, with tabs between them.
fn key(day: impl std::fmt::Display) -> String {
    format!("usage:{day}")
}

/// Where a call is counted. Private conversations are counted together, so that the report names nobody.
#[derive(Debug, Clone)]
pub enum UsageRoom {
    Owner,
    Private,
    Room(RoomId),
}

/// The row of the report that a call adds to.
pub fn account(day: Date, agent: &AgentId, model: &str, room: &UsageRoom) -> UsageAccount {
    let place = match room {
        UsageRoom::Owner => "owner".to_owned(),
        UsageRoom::Private => "private".to_owned(),
        UsageRoom::Room(room) => Audience::Room(room.clone()).to_string(),
    };
    UsageAccount { date: day.to_string(), agent_id: agent.to_string(), model: model.to_owned(), place }
}

/// What one agent spent with one model in one room, on one day.
#[derive(Debug, PartialEq)]
pub struct UsageEntry {
    pub agent: AgentId,
    pub model: String,
    /// As the report names it.
    pub room: String,
    pub calls: u64,
    pub usage: Usage,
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

/// Each day's entries, in the order of `days`.
pub async fn by_day(store: &Store, days: &[Date]) -> Result<Vec<Vec<UsageEntry>>, StoreError> {
    let mut reads = redis::pipe();
    for day in days {
        reads.hgetall(key(day));
    }
    let counters: Vec<HashMap<String, u64>> = store.pipeline(&reads).await?;
    Ok(counters.iter().map(entries).collect())
}

/// Every entry has a count of calls, so those fields name them all.
fn entries(counters: &HashMap<String, u64>) -> Vec<UsageEntry> {
    let entry = |(field, calls): (&String, &u64)| {
        let account = field.strip_prefix("calls\t")?;
        let [agent, model, room] = account.splitn(3, '\t').collect::<Vec<_>>()[..] else { return None };
        let count = |measure: &str| counters.get(&format!("{measure}\t{account}")).copied().unwrap_or(0);
        let usage = Usage {
            input_tokens: count("in"),
            output_tokens: count("out"),
            cached_tokens: count("cached"),
            micro_usd: count("usd"),
            guessed_micro_usd: count("guessed"),
        };
        Some(UsageEntry { agent: agent.into(), model: model.to_owned(), room: room.to_owned(), calls: *calls, usage })
    };
    counters.iter().filter_map(entry).collect()
}
