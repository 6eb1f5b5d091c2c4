//! Which budgets a model call counts against, and what is said when one runs out.

use guildhall_config::{Agent, Config};
use guildhall_domain::{AgentId, Audience, PersonId, TurnId};
use guildhall_proto::common::Turn;
use guildhall_proto::runtime::UsageAccount;
use guildhall_store::runtime::budgets::{Limit, SpendCounter, TopUp, Unit};
use guildhall_store::runtime::usage::{self, UsageRoom};
use guildhall_store::{Store, StoreError};
use guildhall_text::{Language, say};
use jiff::civil::Date;

use super::price::dollars;
use crate::localized::Localized;
use crate::notices::OwnerNotice;

/// Who pays for a model call.
pub struct Payer {
    agent_id: AgentId,
    /// Set when the calls are a turn's own steps, so that a replica that takes the turn over finds their holds.
    pub turn_id: Option<TurnId>,
    room: UsageRoom,
    day: Date,
    /// Whether its budgets are only a share of those that the owners set.
    pub is_background: bool,
    pub(super) budgets: Vec<Budget>,
}

/// A budget that has too little left for a call.
#[derive(Debug, Clone)]
pub struct Overrun {
    /// The budget in words, such as "this turn's budget of $2.00".
    pub budget: Localized,
    /// What the person is told.
    pub refusal: Localized,
    pub notice: OwnerNotice,
    /// `None` if more money would not let the turn go on.
    pub top_up: Option<TopUp>,
}

pub(super) struct Budget {
    pub limit: Limit,
    scope: Scope,
}

/// Whose spending a budget limits. The agent is the one whose config sets it.
#[derive(Debug, Clone)]
enum Scope {
    Turn(AgentId),
    Agent(AgentId),
    Sender(AgentId, PersonId),
    Team,
}

impl Payer {
    /// A turn spends the budget of the first turn in its chain, and the budget of that turn's sender.
    pub async fn of_turn(
        store: &Store,
        config: &Config,
        agent: &Agent,
        turn: &Turn,
        audience: &Audience,
    ) -> Result<Self, StoreError> {
        let first_id = turn.cause.as_ref().map(|cause| &cause.budget_turn_id).filter(|id| !id.is_empty());
        let first_id = TurnId::from(first_id.unwrap_or(&turn.id));
        let record = if first_id == turn.id { None } else { store.turn(&first_id).await? };
        let first = record.as_ref().map_or(turn, |record| &record.turn);
        let first_agent = config.agent(&first.agent_id).unwrap_or(agent);
        let (budget, first_agent_id) = (config.budget(first_agent), AgentId::from(&first_agent.id));

        let mut payer = Self::of_agent(config, agent);
        payer.room = usage_room(config, audience);
        let usd = first.continuation.as_ref().map_or(budget.usd_per_turn, |it| it.micro_usd as f64 / 1e6);
        let scope = Scope::Turn(first_agent_id);
        payer.add(SpendCounter::of_turn(&first_id), scope, Some(usd), budget.tokens_per_turn);
        if first_agent.id != agent.id && turn.cause.as_ref().is_some_and(|cause| cause.spawn_depth > 0) {
            payer.add_agents_day(config, first_agent);
        }
        if let Some(sender) = first.person().filter(|_| !first.sender_is_owner) {
            payer.add_senders_day(config, first_agent, sender);
        }
        Ok(payer)
    }

    /// For work that nobody waits for. It must not use up what people will need later in the day.
    pub fn of_background(config: &Config, agent: &Agent, audience: &Audience) -> Self {
        let mut payer =
            Self { room: usage_room(config, audience), is_background: true, ..Self::of_agent(config, agent) };
        if let Audience::Person(person) = audience
            && !config.is_for_an_owner(audience)
        {
            payer.add_senders_day(config, agent, person.clone());
        }
        payer.budgets.iter_mut().for_each(|budget| budget.limit.most /= 2);
        payer
    }

    /// For a call outside any turn.
    pub fn of_agent(config: &Config, agent: &Agent) -> Self {
        let (agent_id, day) = ((&agent.id).into(), jiff::Timestamp::now().to_zoned_datetime(config.timezone()).date());
        let mut payer =
            Self { agent_id, turn_id: None, room: UsageRoom::Owner, day, is_background: false, budgets: Vec::new() };
        payer.add_agents_day(config, agent);
        let team = &config.agents.team_budget;
        payer.add(SpendCounter::of_team(day), Scope::Team, team.usd_per_day, team.tokens_per_day);
        payer
    }

    pub(super) fn account(&self, model: &str) -> UsageAccount {
        usage::account(self.day, &self.agent_id, model, &self.room)
    }

    fn add_agents_day(&mut self, config: &Config, agent: &Agent) {
        let (budget, id) = (config.budget(agent), AgentId::from(&agent.id));
        let counter = SpendCounter::of_agent(self.day, &id);
        self.add(counter, Scope::Agent(id), Some(budget.usd_per_day), budget.tokens_per_day);
    }

    fn add_senders_day(&mut self, config: &Config, agent: &Agent, sender: PersonId) {
        let (budget, id) = (config.budget(agent), AgentId::from(&agent.id));
        // A token's guests share its budget, or a new `user` in each request would get a new budget.
        let sender = sender.host();
        let counter = SpendCounter::of_sender(self.day, &id, &sender);
        self.add(counter, Scope::Sender(id, sender), budget.usd_per_sender_per_day, budget.tokens_per_sender_per_day);
    }

    fn add(&mut self, counter: SpendCounter, scope: Scope, usd: Option<f64>, tokens: Option<u64>) {
        let limits = [(Unit::MicroUsd, usd.map(|usd| (usd * 1e6).round() as u64)), (Unit::Tokens, tokens)];
        let budget = |(unit, most): (Unit, Option<u64>)| {
            Some(Budget { limit: Limit { most: most?, counter: counter.clone(), unit }, scope: scope.clone() })
        };
        self.budgets.extend(limits.into_iter().filter_map(budget));
    }
}

fn usage_room(config: &Config, audience: &Audience) -> UsageRoom {
    match audience {
        Audience::Room(room) => UsageRoom::Room(room.clone()),
        _ if config.is_for_an_owner(audience) => UsageRoom::Owner,
        _ => UsageRoom::Private,
    }
}

impl Budget {
    /// `is_held` means that there would be enough if the calls in progress had settled their holds.
    pub fn overrun(&self, payer: &Payer, is_held: bool) -> Overrun {
        let budget = Localized::new(|language| self.name(language));
        let refusal = Localized::new(|language| match self.scope {
            _ if is_held => say!(language, "budget-held", budget = budget.get(language)),
            Scope::Turn(_) => say!(language, "budget-spent", budget = budget.get(language)),
            _ => say!(language, "budget-spent-today", budget = budget.get(language)),
        });
        let top_up = match (&self.scope, self.limit.unit) {
            (Scope::Turn(_), _) => Some(TopUp::TURN_ONLY),
            (_, Unit::MicroUsd) => Some(TopUp::with_day(&self.limit.counter)),
            (_, Unit::Tokens) => None,
        };
        Overrun { budget, refusal, notice: self.notice(payer, is_held), top_up }
    }

    fn name(&self, language: Language) -> String {
        let amount = self.amount(language);
        match &self.scope {
            Scope::Turn(_) => say!(language, "budget-of-turn", amount = amount),
            Scope::Agent(agent) => say!(language, "budget-of-agent", agent = agent.as_str(), amount = amount),
            Scope::Sender(..) => say!(language, "budget-of-sender", amount = amount),
            Scope::Team => say!(language, "budget-of-team", amount = amount),
        }
    }

    fn notice(&self, payer: &Payer, is_held: bool) -> OwnerNotice {
        let unit = if self.limit.unit == Unit::Tokens { "tokens" } else { "usd" };
        let (whose, setting) = match &self.scope {
            Scope::Turn(agent) => (agent.to_string(), format!("budget.{unit}PerTurn")),
            Scope::Agent(agent) => (agent.to_string(), format!("budget.{unit}PerDay")),
            Scope::Sender(agent, sender) => (format!("{agent} {sender}"), format!("budget.{unit}PerSenderPerDay")),
            Scope::Team => (String::new(), format!("agents.teamBudget.{unit}PerDay")),
        };
        let text = Localized::new(|language| {
            let amount = self.amount(language);
            let reached = match &self.scope {
                Scope::Turn(agent) => say!(language, "owners-turn-budget", agent = agent.as_str(), amount = amount),
                Scope::Agent(agent) => say!(language, "owners-agent-budget", agent = agent.as_str(), amount = amount),
                Scope::Sender(agent, sender) => {
                    let (agent, sender) = (agent.as_str(), sender.as_str());
                    say!(language, "owners-sender-budget", agent = agent, sender = sender, amount = amount)
                }
                Scope::Team => say!(language, "owners-team-budget", amount = amount),
            };
            let held = is_held.then(|| say!(language, "owners-budget-held"));
            let remedy = say!(language, "owners-budget-remedy", setting = setting);
            [Some(reached), held, Some(remedy)].into_iter().flatten().collect::<Vec<_>>().join(" ")
        });
        OwnerNotice::new(format!("budget:{}:{whose}:{setting}:{}:{is_held}", payer.day, self.limit.most), text)
    }

    fn amount(&self, language: Language) -> String {
        match self.limit.unit {
            Unit::MicroUsd => dollars(self.limit.most),
            Unit::Tokens => say!(language, "amount-tokens", count = self.limit.most),
        }
    }
}
