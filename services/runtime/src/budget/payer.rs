//! Which limits a model call counts against.

use std::time::Duration;

use guildhall_config::{Agent, Config};
use guildhall_proto::common::{Turn, Usage};
use guildhall_proto::runtime::UsageAccount;
use guildhall_store::{RETENTION, Store, StoreError};
use jiff::civil::Date;

use super::{DAY_KEPT, dollars};
use crate::prompt::system::is_room;

const UNTIL_MIDNIGHT: &str = " It starts again at midnight.";

/// Who pays for a model call.
pub struct Payer {
    agent_id: String,
    /// The turn whose own steps the calls are, so that a takeover finds their holds. Empty for any other call.
    pub turn_id: String,
    /// A room's audience, `owner` or `private`.
    place: String,
    day: Date,
    pub(super) limits: Vec<Limit>,
}

/// A limit that has too little left for a call.
#[derive(Debug, Clone)]
pub struct Overrun {
    /// The limit in words, such as "this turn's budget of $2.00".
    pub budget: String,
    /// What the person is told.
    pub refusal: String,
    /// An id that holds for the day, and what the owners are told.
    pub notice: (String, String),
    /// Set if more money would let the turn go on: the daily counter that must be raised, or empty for none.
    pub day_budget_key: Option<String>,
}

pub(super) struct Limit {
    pub key: String,
    pub unit: Unit,
    pub most: u64,
    pub kept: Duration,
    scope: Scope,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Unit {
    MicroUsd,
    Tokens,
}

/// Each but the team's names the agent whose config sets the limit.
#[derive(Debug, Clone)]
enum Scope {
    Turn { agent: String },
    Day { agent: String },
    Sender { agent: String, sender: String },
    Team,
}

impl Payer {
    /// A turn spends the budget of the first turn of its chain, and that turn's sender's.
    pub async fn of_turn(store: &Store, config: &Config, agent: &Agent, turn: &Turn) -> Result<Self, StoreError> {
        let root_id = turn.cause.as_ref().map(|cause| &cause.budget_turn_id).filter(|id| !id.is_empty());
        let root = match root_id.filter(|id| **id != turn.id) {
            Some(id) => store.turn(id).await?,
            None => None,
        };
        let root = root.as_ref().map_or(turn, |record| &record.turn);
        let root_agent = config.agent(&root.agent_id).unwrap_or(agent);
        let budget = config.budget(root_agent);

        let mut payer = Self::of_agent(config, agent);
        if is_room(turn) {
            payer.place.clone_from(&turn.audience);
        } else if !config.names_an_owner(&turn.audience) {
            "private".clone_into(&mut payer.place);
        }
        let key = format!("spend:turn:{}", root_id.unwrap_or(&turn.id));
        let usd = root.continuation.as_ref().map_or(budget.usd_per_turn, |it| it.micro_usd as f64 / 1e6);
        payer.add(key, Scope::Turn { agent: root_agent.id.clone() }, Some(usd), budget.tokens_per_turn);
        if root_agent.id != agent.id && turn.cause.as_ref().is_some_and(|cause| cause.spawn_depth > 0) {
            payer.add_day(config, root_agent);
        }
        if let Some(sender) = root.person().filter(|_| !root.sender_is_owner) {
            let agent = root_agent.id.clone();
            let key = format!("spend:{}:sender:{agent}:{sender}", payer.day);
            payer.add(
                key,
                Scope::Sender { agent, sender: sender.into() },
                budget.usd_per_sender_per_day,
                budget.tokens_per_sender_per_day,
            );
        }
        Ok(payer)
    }

    /// For a call outside any turn.
    pub fn of_agent(config: &Config, agent: &Agent) -> Self {
        let day = jiff::Timestamp::now().to_zoned_datetime(config.timezone()).date();
        let mut payer = Self {
            agent_id: agent.id.clone(),
            turn_id: String::new(),
            place: "owner".to_owned(),
            day,
            limits: Vec::new(),
        };
        payer.add_day(config, agent);
        let team = &config.agents.team_budget;
        payer.add(format!("spend:{day}:team"), Scope::Team, team.usd_per_day, team.tokens_per_day);
        payer
    }

    pub(super) fn account(&self, model: &str) -> UsageAccount {
        let (agent_id, place) = (self.agent_id.clone(), self.place.clone());
        UsageAccount { date: self.day.to_string(), agent_id, model: model.to_owned(), place }
    }

    fn add_day(&mut self, config: &Config, agent: &Agent) {
        let (budget, key) = (config.budget(agent), format!("spend:{}:agent:{}", self.day, agent.id));
        self.add(key, Scope::Day { agent: agent.id.clone() }, Some(budget.usd_per_day), budget.tokens_per_day);
    }

    fn add(&mut self, key: String, scope: Scope, usd: Option<f64>, tokens: Option<u64>) {
        // A chain can go on days later, when an approval comes.
        let kept = if matches!(scope, Scope::Turn { .. }) { RETENTION } else { DAY_KEPT };
        let limits = [(Unit::MicroUsd, usd.map(|usd| (usd * 1e6).round() as u64)), (Unit::Tokens, tokens)];
        let limit = |(unit, most): (Unit, Option<u64>)| {
            Some(Limit { key: key.clone(), unit, most: most?, kept, scope: scope.clone() })
        };
        self.limits.extend(limits.into_iter().filter_map(limit));
    }
}

impl Limit {
    /// `is_held` says that there would be enough, but for calls that have not settled.
    pub fn overrun(&self, payer: &Payer, is_held: bool) -> Overrun {
        let most = self.amount();
        let (budget, renewal) = match &self.scope {
            Scope::Turn { .. } => (format!("this turn's budget of {most}"), ""),
            Scope::Day { agent } => (format!("{agent}'s budget of {most} a day"), UNTIL_MIDNIGHT),
            Scope::Sender { .. } => (format!("your budget of {most} a day"), UNTIL_MIDNIGHT),
            Scope::Team => (format!("the team's budget of {most} a day"), UNTIL_MIDNIGHT),
        };
        let refusal = if is_held {
            format!("I stopped: other calls hold what is left of {budget}. Try again in a moment.")
        } else {
            format!("I stopped: too little is left of {budget}.{renewal}")
        };
        let day_budget_key = match (&self.scope, self.unit) {
            (Scope::Turn { .. }, _) => Some(String::new()),
            (_, Unit::MicroUsd) => Some(self.key.clone()),
            (_, Unit::Tokens) => None,
        };
        Overrun { budget, refusal, notice: self.notice(payer, is_held), day_budget_key }
    }

    fn notice(&self, payer: &Payer, is_held: bool) -> (String, String) {
        let (who, period) = match &self.scope {
            Scope::Turn { agent } => (format!("A turn of {agent}"), "Turn"),
            Scope::Day { agent } => (format!("Agent {agent}"), "Day"),
            Scope::Sender { agent, sender } => (format!("`{sender}`, talking to {agent},"), "SenderPerDay"),
            Scope::Team => ("The team".to_owned(), "Day"),
        };
        let section = if matches!(self.scope, Scope::Team) { "agents.teamBudget" } else { "budget" };
        let setting = format!("{section}.{}Per{period}", self.unit.field());
        let held = if is_held { ", counting calls in progress" } else { "" };
        let text =
            format!("{who} has reached its budget of {}{held}. To allow more, raise `{setting}`.", self.amount());
        (format!("budget:{}:{who}:{setting}:{}{held}", payer.day, self.most), text)
    }

    fn amount(&self) -> String {
        match self.unit {
            Unit::MicroUsd => dollars(self.most),
            Unit::Tokens => format!("{} tokens", self.most),
        }
    }
}

impl Unit {
    pub fn field(self) -> &'static str {
        match self {
            Self::MicroUsd => "usd",
            Self::Tokens => "tokens",
        }
    }

    pub fn held_field(self) -> String {
        format!("{}:held", self.field())
    }

    pub fn of(self, usage: &Usage) -> u64 {
        match self {
            Self::MicroUsd => usage.micro_usd,
            Self::Tokens => usage.input_tokens + usage.output_tokens,
        }
    }
}
