//! The counters of what has been spent, and the limits on them.

use std::time::Duration;

use guildhall_domain::{AgentId, PersonId, TurnId};
use guildhall_proto::common::Usage;
use guildhall_proto::runtime::{HoldShare, NearLimit};
use jiff::civil::Date;

use crate::RETENTION;

pub(super) const DAY_KEPT: Duration = Duration::from_secs(2 * 24 * 60 * 60);

/// Counts what one turn, agent, sender or team has spent. `reserve.lua` describes its fields.
#[derive(Debug, Clone)]
pub struct SpendCounter {
    pub(super) key: String,
    pub(super) kept: Duration,
}

impl SpendCounter {
    /// Counts a turn and all that follows from it. That can go on days later, when an approval comes.
    pub fn of_turn(first_turn: &TurnId) -> Self {
        Self { key: format!("spend:turn:{first_turn}"), kept: RETENTION }
    }

    pub fn of_agent(day: Date, agent: &AgentId) -> Self {
        Self { key: format!("spend:{day}:agent:{agent}"), kept: DAY_KEPT }
    }

    pub fn of_sender(day: Date, agent: &AgentId, sender: &PersonId) -> Self {
        Self { key: format!("spend:{day}:sender:{agent}:{sender}"), kept: DAY_KEPT }
    }

    pub fn of_team(day: Date) -> Self {
        Self { key: format!("spend:{day}:team"), kept: DAY_KEPT }
    }
}

/// What a limit counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    MicroUsd,
    Tokens,
}

impl Unit {
    pub(super) fn of_share(share: &HoldShare) -> Self {
        if share.counts_tokens { Self::Tokens } else { Self::MicroUsd }
    }

    pub(super) fn field(self) -> &'static str {
        match self {
            Self::MicroUsd => "usd",
            Self::Tokens => "tokens",
        }
    }

    pub(super) fn amount(self, usage: &Usage) -> u64 {
        match self {
            Self::MicroUsd => usage.micro_usd,
            Self::Tokens => usage.input_tokens + usage.output_tokens,
        }
    }
}

/// The most that a counter may reach.
#[derive(Debug, Clone)]
pub struct Limit {
    pub counter: SpendCounter,
    pub unit: Unit,
    pub most: u64,
}

impl Limit {
    /// What one call takes from this limit: `base` for its request, and `rate` for each token of its answer.
    pub fn share(&self, base: u64, rate: f64) -> HoldShare {
        HoldShare { key: self.counter.key.clone(), counts_tokens: self.unit == Unit::Tokens, base, rate }
    }
}

/// Which budgets `/continue` raises: always the turn's own, and sometimes a daily one too.
#[derive(Debug, Clone)]
pub struct TopUp(String);

impl TopUp {
    pub const TURN_ONLY: Self = Self(String::new());

    pub fn with_day(counter: &SpendCounter) -> Self {
        Self(counter.key.clone())
    }

    /// `None` if no top-up would let the turn go on.
    pub fn of(limit: &NearLimit) -> Option<Self> {
        limit.day_budget_key.clone().map(Self)
    }
}

/// The form that a pause and a checkpoint store.
impl From<TopUp> for String {
    fn from(top_up: TopUp) -> Self {
        top_up.0
    }
}
