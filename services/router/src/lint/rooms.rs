//! One pass over every location: who hears it, and who would answer.

use std::collections::HashSet;

use guildhall_config::{BotAccount, DEFAULT_ACCOUNT, GroupPolicy, Tier, WILDCARD};
use guildhall_domain::Reason;
use guildhall_policy::ToolPolicy;
use indexmap::{IndexMap, IndexSet};

use super::finding::{self, Finding};
use super::locations::{Location, Locations, OTHER};
use super::probe::Probe;
use crate::Rules;
use crate::decide::{Candidate, candidates};

#[derive(Default)]
pub(super) struct Survey {
    pub findings: Vec<Finding>,
    /// The agents that some message is for.
    pub agents: HashSet<String>,
    /// The agents in each room that has a tool policy, by the room's config path.
    pub agents_by_room: IndexMap<String, IndexSet<String>>,
}

struct Surveyor<'a> {
    rules: &'a Rules,
    survey: Survey,
    /// What has been checked, as a code and a key. A fault that many rooms share is then probed only once.
    checked: HashSet<(&'static str, String)>,
    with_exec: HashSet<&'a str>,
    has_room_tools: bool,
}

pub(super) fn survey(rules: &Rules, locations: &Locations) -> Survey {
    let config = rules.config();
    let holders = config.agents.list.iter().filter(|agent| ToolPolicy::new(config, agent).allows("exec"));
    let mut surveyor = Surveyor {
        rules,
        survey: Survey::default(),
        checked: HashSet::new(),
        with_exec: holders.map(|agent| agent.id.as_str()).collect(),
        has_room_tools: config.channels.room_entries().any(|entry| entry.tools.is_some()),
    };
    for location in &locations.list {
        if location.is_direct { surveyor.private(location) } else { surveyor.room(location) }
    }
    surveyor.survey
}

impl Surveyor<'_> {
    fn is_new(&mut self, code: &'static str, key: &str) -> bool {
        self.checked.insert((code, key.to_owned()))
    }

    fn report(&mut self, probe: &Probe, code: &'static str, path: String, message: String, fix: String) {
        self.survey.findings.push(probe.shows(finding::warning(code, path, message, fix)));
    }

    fn reach(&mut self, agent_id: &str) {
        if !self.survey.agents.contains(agent_id) {
            self.survey.agents.insert(agent_id.to_owned());
        }
    }

    fn private(&mut self, location: &Location) {
        let rules = self.rules;
        let event = Probe::new(location, "").event();
        for bot in rules.config().channels.accounts_on(location.platform.name).filter(|bot| bot.is_enabled()) {
            let agent_id = rules.bound(bot, &event).map(|bound| bound.agent_id);
            agent_id.into_iter().for_each(|agent_id| self.reach(agent_id));
            if location.peer != OTHER {
                continue;
            }
            let stranger = Probe::new(location, bot.id.as_str());
            match agent_id {
                Some(agent_id) if self.with_exec.contains(agent_id) && stranger.decide(rules).is_heard() => {
                    self.exec_for_strangers(&stranger, location, agent_id, &bot.path_of("allowFrom"));
                }
                None if !bot.common.allow_from.is_empty() => {
                    self.unbound(stranger, location, bot, bot.path_of("allowFrom"))
                }
                _ => {}
            }
        }
    }

    fn room(&mut self, location: &Location) {
        let rules = self.rules;
        let event = Probe::new(location, "").event();
        let candidates: Vec<Candidate> = candidates(rules, &event, true).collect();
        let listeners: Vec<&Candidate> = candidates
            .iter()
            .filter(|candidate| candidate.agent_id.is_some() && !candidate.room.requires_mention())
            .collect();
        if let [first, rest @ ..] = listeners.as_slice() {
            rest.iter().for_each(|second| self.two_listeners(location, first, second));
        }
        for candidate in &candidates {
            let (room, bot) = (&candidate.room, candidate.room.bot);
            for agent_id in candidate.agent_id.into_iter().chain(room.agents().iter().map(String::as_str)) {
                self.reach(agent_id);
                if self.has_room_tools {
                    self.survey.agents_by_room.entry(room.config_path()).or_default().insert(agent_id.to_owned());
                }
                if self.with_exec.contains(agent_id) {
                    self.exec_in_room(location, candidate, agent_id);
                }
            }
            if room.mention_setting().is_none() {
                self.mention_by_default(location, candidate, &event, listeners.is_empty());
            }
            let has_no_agent = candidate.agent_id.is_none() && room.agents().is_empty();
            if has_no_agent
                && location.role.is_none()
                && self.is_own_room(location, candidate, candidates.len())
                && self.is_new("unbound-room", &bot.path)
            {
                self.unbound(Probe::new(location, bot.id.as_str()).mentioning(), location, bot, room.config_path());
            }
            let may_hear_nobody =
                bot.platform.account_senders_key.is_some() || room.users().is_some_and(<[_]>::is_empty);
            if may_hear_nobody && room.is_named() && self.is_new("nobody-heard", &room.config_path()) {
                self.nobody_heard(location, bot);
            }
        }
    }

    /// Whether the account was plainly meant to answer here, and does not only listen in on another's room.
    fn is_own_room(&self, location: &Location, candidate: &Candidate, candidates: usize) -> bool {
        let bot = candidate.room.bot;
        let has_binding = || {
            let mut wanted = self.rules.config().bindings.iter().map(|binding| &binding.matches);
            wanted.any(|it| {
                it.channel == location.platform.name
                    && [bot.id.as_str(), WILDCARD].contains(&it.account_id.as_deref().unwrap_or(DEFAULT_ACCOUNT))
            })
        };
        if self.checked.contains(&("unbound-room", bot.path.clone())) {
            return false;
        }
        let names_it = location.is_listed()
            && candidate.room.config_path().ends_with(location.peer.rsplit(':').next().unwrap_or_default());
        (names_it && candidates == 1) || (!location.is_listed() || names_it) && !has_binding()
    }

    fn two_listeners(&mut self, location: &Location, first: &Candidate, second: &Candidate) {
        let (winner, loser) = (first.room.bot.id.as_str(), second.room.bot.id.as_str());
        let path = second.room.mention_path();
        if !self.is_new("two-listeners", &path) {
            return;
        }
        // Two bots that hear different people don't compete.
        let heard_by_both = |one: &str, other: &str| {
            let probe = Probe::new(location, one).heard(self.rules).ok()?;
            probe.clone().through(other).decide(self.rules).is_heard().then_some(probe)
        };
        let Some(probe) = heard_by_both(loser, winner).or_else(|| heard_by_both(winner, loser)) else { return };
        let (agent, other) = (first.agent_id.unwrap_or_default(), second.agent_id.unwrap_or_default());
        let message = format!(
            "two bots listen to everything in {location}: {winner} ({agent}) and {loser} ({other}); \
             a message that mentions neither always goes to {agent}"
        );
        let fix = format!(
            "set requireMention: true, or enabled: false, for this room on one of them: {} or {}",
            first.room.bot.path, second.room.bot.path
        );
        self.report(&probe, "two-listeners", path, message, fix);
    }

    fn mention_by_default(
        &mut self,
        location: &Location,
        candidate: &Candidate,
        event: &guildhall_proto::common::Event,
        is_unheard: bool,
    ) {
        let bot = candidate.room.bot;
        let Some((index, _)) = self.rules.bound(bot, event).and_then(|bound| bound.binding) else { return };
        let binding = &self.rules.config().bindings[index];
        // A bot with a binding of its own is meant to wait for a mention where a colleague listens.
        let is_meant_for_it = binding.matches.peer.is_some() || (is_unheard && candidate.room.is_named());
        if !is_meant_for_it {
            return;
        }
        let (agent, path) = (&binding.agent_id, candidate.room.mention_path());
        // A binding that covers many bots is reported once, and not once for each bot.
        let fault = if binding.matches.peer.is_some() { index.to_string() } else { path.clone() };
        if self.checked.contains(&("mention-by-default", fault.clone())) {
            return;
        }
        let Ok(probe) = Probe::new(location, bot.id.as_str()).heard(self.rules) else { return };
        self.is_new("mention-by-default", &fault);
        let message = format!(
            "{agent} is bound to {location}, but answers only a mention there: requireMention is unset, and so true"
        );
        let fix = format!("set {path} to false; or to true, if that is what you want");
        self.report(&probe, "mention-by-default", path, message, fix);
    }

    fn unbound(&mut self, probe: Probe, location: &Location, bot: &BotAccount, path: String) {
        let Ok(probe) = probe.heard(self.rules) else { return };
        let result = probe.decide(self.rules);
        if result.reason() == Some(Reason::NoBinding) {
            let message =
                format!("bot {} hears {location}, but no agent is bound there, so nobody answers", bot.id.as_str());
            self.report(
                &probe,
                "unbound-room",
                if path.is_empty() { bot.path.clone() } else { path },
                message,
                result.0.fix,
            );
        }
    }

    fn nobody_heard(&mut self, location: &Location, bot: &BotAccount) {
        if let Err(refusal) = Probe::new(location, bot.id.as_str()).mentioning().heard(self.rules) {
            let (probe, result) = *refusal;
            let path = result.last_step().config_path;
            let message = format!("{location} is listed, but nobody is heard there: {path} names no sender");
            self.report(
                &probe,
                "nobody-heard",
                path.clone(),
                message,
                format!("add ids to {path}, or \"*\" for everyone in the room"),
            );
        }
    }

    /// The members of a room that the config lists are not strangers, as long as their calls wait for an owner.
    fn exec_in_room(&mut self, location: &Location, candidate: &Candidate, agent_id: &str) {
        let (config, room) = (self.rules.config(), &candidate.room);
        let Some(agent) =
            config.agent(agent_id).filter(|_| !self.checked.contains(&("exec-for-strangers", agent_id.to_owned())))
        else {
            return;
        };
        let is_open = !room.is_named()
            || room.policy() == GroupPolicy::Open
            || guildhall_policy::tier_of(config, agent, "exec").0 != Tier::Red;
        if !is_open || !ToolPolicy::new(config, agent).in_room(config, &room.config_path()).allows("exec") {
            return;
        }
        let stranger = Probe::new(&Location { role: None, ..location.clone() }, room.bot.id.as_str()).mentioning();
        if location.role.is_none() && stranger.decide(self.rules).is_heard() {
            let list = if room.config_path().is_empty() { room.bot.rooms_path() } else { room.users_path() };
            self.exec_for_strangers(&stranger, location, agent_id, &list);
        }
    }

    fn exec_for_strangers(&mut self, probe: &Probe, location: &Location, agent_id: &str, list_path: &str) {
        if self.is_new("exec-for-strangers", agent_id) {
            let path = format!("{}.tools", self.rules.config().agent_path(agent_id));
            let message = format!("{agent_id} holds exec, and anyone can write to it in {location}");
            let fix = format!("add \"exec\" to {path}.deny, or list who is heard in {list_path}");
            self.report(probe, "exec-for-strangers", path, message, fix);
        }
    }
}
