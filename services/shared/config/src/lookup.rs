//! Questions about a config whose answer takes a default into account.

use guildhall_proto::common::Sender;
use guildhall_text::Language;
use jiff::tz::TimeZone;

use crate::{Agent, BotAccount, Config, Edge, ModelChoice, SharedFolder};

/// An agent's spending limits, with the defaults applied.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Budget {
    pub usd_per_turn: f64,
    pub usd_per_day: f64,
    pub usd_per_sender_per_day: Option<f64>,
    pub tokens_per_turn: Option<u64>,
    pub tokens_per_day: Option<u64>,
    pub tokens_per_sender_per_day: Option<u64>,
    pub steps_per_turn: u32,
    pub idle_runs: u32,
}

impl Budget {
    /// What `/continue` gives a turn when it names no amount: a turn's budget once more.
    pub fn micro_usd_to_continue(&self) -> u64 {
        (self.usd_per_turn * 1e6).round() as u64
    }
}

impl Config {
    pub fn agent(&self, id: &str) -> Option<&Agent> {
        self.agents.list.iter().find(|agent| agent.id == id)
    }

    /// The agent's config path, such as `agents.list[2]`.
    pub fn agent_path(&self, id: &str) -> String {
        match self.agents.list.iter().position(|agent| agent.id == id) {
            Some(index) => format!("agents.list[{index}]"),
            None => "agents.list".to_owned(),
        }
    }

    /// The agent marked `default`, or the only one.
    pub fn default_agent(&self) -> Option<&Agent> {
        match self.agents.list.as_slice() {
            [only] => Some(only),
            agents => agents.iter().find(|agent| agent.default),
        }
    }

    /// The models to try, in order; empty when none is set. An agent's own `model` replaces the
    /// default one with its fallbacks.
    pub fn model_chain<'a>(&'a self, agent: &'a Agent) -> Vec<&'a str> {
        agent.model.as_ref().or(self.agents.defaults.model.as_ref()).map(ModelChoice::names).unwrap_or_default()
    }

    pub fn budget(&self, agent: &Agent) -> Budget {
        let (own, shared) = (&agent.budget, &self.agents.defaults.budget);
        Budget {
            usd_per_turn: own.usd_per_turn.or(shared.usd_per_turn).unwrap_or(2.0),
            usd_per_day: own.usd_per_day.or(shared.usd_per_day).unwrap_or(20.0),
            usd_per_sender_per_day: own.usd_per_sender_per_day.or(shared.usd_per_sender_per_day),
            tokens_per_turn: own.tokens_per_turn.or(shared.tokens_per_turn),
            tokens_per_day: own.tokens_per_day.or(shared.tokens_per_day),
            tokens_per_sender_per_day: own.tokens_per_sender_per_day.or(shared.tokens_per_sender_per_day),
            steps_per_turn: own.steps_per_turn.or(shared.steps_per_turn).unwrap_or(40),
            idle_runs: own.idle_runs.or(shared.idle_runs).unwrap_or(48),
        }
    }

    /// The language of what code says to this sender, or with none to the team.
    pub fn language_for(&self, sender: Option<&Sender>) -> Language {
        self.language.or_else(|| sender?.known_language()).unwrap_or_default()
    }

    /// Whether `person`, written as `channel:id`, is listed in `owners`.
    pub fn is_owner(&self, person: &str) -> bool {
        self.owners.iter().any(|owner| owner == person)
    }

    /// Whether some owner is on a chat platform on which a bot is enabled.
    pub fn can_tell_an_owner(&self) -> bool {
        let mut platforms = self.owners.iter().filter_map(|owner| owner.split_once(':'));
        platforms.any(|(platform, _)| self.channels.accounts_on(platform).any(BotAccount::is_enabled))
    }

    /// How long a workflow's runs are kept.
    pub fn run_retention(&self) -> std::time::Duration {
        std::time::Duration::from_secs(u64::from(self.workflows.keep_days.unwrap_or(90)) * 24 * 60 * 60)
    }

    pub fn harness_has_network(&self, name: &str) -> bool {
        self.tasks.harnesses.get(name).is_some_and(|harness| harness.network)
    }

    /// The team's time zone; UTC unless `agents.defaults.userTimezone` is set.
    pub fn timezone(&self) -> TimeZone {
        let name = self.agents.defaults.user_timezone.as_deref();
        name.and_then(|name| TimeZone::get(name).ok()).unwrap_or(TimeZone::UTC)
    }

    /// How many of a conversation's messages this account's agents get as context.
    pub fn history_limit(&self, bot: &BotAccount) -> usize {
        let configured = bot.common.history_limit.or(self.messages.group_chat.history_limit);
        configured.unwrap_or(bot.platform.default_history_limit) as usize
    }

    /// The most that any account's agents get.
    pub fn longest_history(&self) -> usize {
        self.channels.accounts().iter().map(|bot| self.history_limit(bot)).max().unwrap_or(0)
    }

    /// How many messages may wait in one session.
    pub fn inbox_cap(&self) -> usize {
        self.messages.queue.cap.unwrap_or(100) as usize
    }

    /// The entries of `subagents.allowAgents` that hold for an agent.
    pub fn spawnable<'a>(&'a self, agent: &'a Agent) -> &'a [String] {
        let shared = &self.agents.defaults.subagents;
        agent.subagents.allow_agents.as_deref().or(shared.allow_agents.as_deref()).unwrap_or_default()
    }

    /// An agent may always spawn itself.
    pub fn may_spawn(&self, agent: &Agent, id: &str) -> bool {
        id == agent.id || self.spawnable(agent).iter().any(|allowed| allowed == "*" || allowed == id)
    }

    /// The edge that lets `from` hand work to `to`.
    pub fn edge(&self, from: &str, to: &str) -> Option<&Edge> {
        self.tools.agent_to_agent.edges.iter().find(|edge| edge.from == from && edge.to == to)
    }

    /// The extra prompt files, the team's first, as paths for the file tools.
    pub fn rule_files<'a>(&'a self, agent: &'a Agent) -> Vec<&'a str> {
        let files = self.agents.defaults.rule_files.iter().chain(&agent.rule_files);
        files.map(String::as_str).collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    /// The agent's shared folders by name; its own entry replaces a default of the same name.
    pub fn shared_folders<'a>(&'a self, agent: &'a Agent) -> Vec<(&'a str, &'a SharedFolder)> {
        let defaults = self.agents.defaults.shared_folders.iter();
        defaults
            .filter(|(name, _)| !agent.shared_folders.contains_key(*name))
            .chain(&agent.shared_folders)
            .map(|(name, folder)| (name.as_str(), folder))
            .collect()
    }
}
