//! One pass over every place: who hears it, and who would answer.

use std::collections::HashSet;

use guildhall_config::{GroupPolicy, Tier};
use guildhall_policy::ToolPolicy;
use indexmap::{IndexMap, IndexSet};

use super::Finding;
use super::places::{OTHER, Place, Places};
use super::probe::Probe;
use crate::Rules;
use crate::decide::{Bot, Seat, seats};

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
    /// What has been looked into, as a code and a key, so that a fault that many rooms share is probed once.
    settled: HashSet<(&'static str, String)>,
    with_exec: HashSet<&'a str>,
    has_room_tools: bool,
}

pub(super) fn survey(rules: &Rules, places: &Places) -> Survey {
    let config = rules.config();
    let holders = config.agents.list.iter().filter(|agent| ToolPolicy::new(config, agent).allows("exec"));
    let mut surveyor = Surveyor {
        rules,
        survey: Survey::default(),
        settled: HashSet::new(),
        with_exec: holders.map(|agent| agent.id.as_str()).collect(),
        has_room_tools: !super::tools::room_policies(config).is_empty(),
    };
    for place in &places.list {
        if place.is_direct { surveyor.private(place) } else { surveyor.room(place) }
    }
    surveyor.survey
}

impl Surveyor<'_> {
    fn is_new(&mut self, code: &'static str, key: &str) -> bool {
        self.settled.insert((code, key.to_owned()))
    }

    fn report(&mut self, probe: &Probe, code: &'static str, path: String, message: String, fix: String) {
        self.survey.findings.push(probe.shows(Finding::warning(code, path, message, fix)));
    }

    fn reach(&mut self, agent_id: &str) {
        if !self.survey.agents.contains(agent_id) {
            self.survey.agents.insert(agent_id.to_owned());
        }
    }

    fn private(&mut self, place: &Place) {
        let rules = self.rules;
        let event = Probe::new(place, "").event();
        for bot in Bot::all(rules.config(), place.channel).filter(|bot| bot.common().is_enabled()) {
            let agent_id = rules.bound(bot, &event).map(|bound| bound.agent_id);
            agent_id.into_iter().for_each(|agent_id| self.reach(agent_id));
            if place.peer != OTHER {
                continue;
            }
            let stranger = Probe::new(place, bot.id());
            match agent_id {
                Some(agent_id) if self.with_exec.contains(agent_id) && stranger.decide(rules).is_heard() => {
                    self.exec_for_strangers(&stranger, place, agent_id, &bot.path_of("allowFrom"));
                }
                None if !bot.common().allow_from.is_empty() => {
                    self.unbound(stranger, place, bot, bot.path_of("allowFrom"))
                }
                _ => {}
            }
        }
    }

    fn room(&mut self, place: &Place) {
        let rules = self.rules;
        let event = Probe::new(place, "").event();
        let seats: Vec<Seat> = seats(rules, &event, true).collect();
        let listeners: Vec<&Seat> =
            seats.iter().filter(|seat| seat.agent_id.is_some() && !seat.room.requires_mention()).collect();
        if let [first, rest @ ..] = listeners.as_slice() {
            rest.iter().for_each(|second| self.two_listeners(place, first, second));
        }
        for seat in &seats {
            let (room, bot) = (&seat.room, seat.room.bot);
            for agent_id in seat.agent_id.into_iter().chain(room.agents().iter().map(String::as_str)) {
                self.reach(agent_id);
                if self.has_room_tools {
                    self.survey.agents_by_room.entry(room.config_path()).or_default().insert(agent_id.to_owned());
                }
                if self.with_exec.contains(agent_id) {
                    self.exec_in_room(place, seat, agent_id);
                }
            }
            if room.requires_mention()
                && room.get(|entry| entry.require_mention).or(bot.common().require_mention).is_none()
            {
                self.mention_by_default(place, seat, &event, listeners.is_empty());
            }
            let has_no_agent = seat.agent_id.is_none() && room.agents().is_empty();
            if has_no_agent
                && place.role.is_none()
                && self.is_own_room(place, seat, seats.len())
                && self.is_new("unbound-room", bot.path())
            {
                self.unbound(Probe::new(place, bot.id()).mentioning(), place, bot, room.config_path());
            }
            let may_hear_nobody =
                matches!(bot, Bot::Telegram(_)) || room.get(|entry| entry.users).is_some_and(<[_]>::is_empty);
            if may_hear_nobody && room.is_named() && self.is_new("nobody-heard", &room.config_path()) {
                self.nobody_heard(place, bot);
            }
        }
    }

    /// Whether the account was plainly meant to answer here, and does not only listen in on another's room.
    fn is_own_room(&self, place: &Place, seat: &Seat, seats: usize) -> bool {
        let bot = seat.room.bot;
        let has_binding = || {
            let mut wanted = self.rules.config().bindings.iter().map(|binding| &binding.matches);
            wanted.any(|it| {
                it.channel == place.channel && [bot.id(), "*"].contains(&it.account_id.as_deref().unwrap_or("default"))
            })
        };
        if self.settled.contains(&("unbound-room", bot.path().to_owned())) {
            return false;
        }
        let names_it =
            place.is_listed() && seat.room.config_path().ends_with(place.peer.rsplit(':').next().unwrap_or_default());
        (names_it && seats == 1) || (!place.is_listed() || names_it) && !has_binding()
    }

    fn two_listeners(&mut self, place: &Place, first: &Seat, second: &Seat) {
        let (winner, loser) = (first.room.bot.id(), second.room.bot.id());
        let path = second.room.mention_path();
        if !self.is_new("two-listeners", &path) {
            return;
        }
        // Two bots that hear different people don't compete.
        let heard_by_both = |one: &str, other: &str| {
            let probe = Probe::new(place, one).heard(self.rules).ok()?;
            probe.clone().through(other).decide(self.rules).is_heard().then_some(probe)
        };
        let Some(probe) = heard_by_both(loser, winner).or_else(|| heard_by_both(winner, loser)) else { return };
        let (agent, other) = (first.agent_id.unwrap_or_default(), second.agent_id.unwrap_or_default());
        let message = format!(
            "two bots listen to everything in {place}: {winner} ({agent}) and {loser} ({other}); \
             a message that mentions neither always goes to {agent}"
        );
        let fix = format!(
            "set requireMention: true, or enabled: false, for this room on one of them: {} or {}",
            first.room.bot.path(),
            second.room.bot.path()
        );
        self.report(&probe, "two-listeners", path, message, fix);
    }

    fn mention_by_default(
        &mut self,
        place: &Place,
        seat: &Seat,
        event: &guildhall_proto::common::Event,
        is_unheard: bool,
    ) {
        let bot = seat.room.bot;
        let Some((index, _)) = self.rules.bound(bot, event).and_then(|bound| bound.binding) else { return };
        let binding = &self.rules.config().bindings[index];
        // A bot with a binding of its own is meant to wait for a mention where a colleague listens.
        let is_meant_for_it = binding.matches.peer.is_some() || (is_unheard && seat.room.is_named());
        if !is_meant_for_it {
            return;
        }
        let (agent, path) = (&binding.agent_id, seat.room.mention_path());
        // One binding for many bots would otherwise be told once for each of them.
        let fault = if binding.matches.peer.is_some() { index.to_string() } else { path.clone() };
        if self.settled.contains(&("mention-by-default", fault.clone())) {
            return;
        }
        let Ok(probe) = Probe::new(place, bot.id()).heard(self.rules) else { return };
        self.is_new("mention-by-default", &fault);
        let message = format!(
            "{agent} is bound to {place}, but answers only a mention there: requireMention is unset, and so true"
        );
        let fix = format!("set {path} to false; or to true, if that is what you want");
        self.report(&probe, "mention-by-default", path, message, fix);
    }

    fn unbound(&mut self, probe: Probe, place: &Place, bot: Bot, path: String) {
        let Ok(probe) = probe.heard(self.rules) else { return };
        let verdict = probe.decide(self.rules);
        if verdict.0.reason == "no-binding" {
            let message = format!("bot {} hears {place}, but no agent is bound there, so nobody answers", bot.id());
            self.report(
                &probe,
                "unbound-room",
                if path.is_empty() { bot.path().to_owned() } else { path },
                message,
                verdict.0.fix,
            );
        }
    }

    fn nobody_heard(&mut self, place: &Place, bot: Bot) {
        if let Err(refusal) = Probe::new(place, bot.id()).mentioning().heard(self.rules) {
            let (probe, verdict) = *refusal;
            let path = verdict.last_step().config_path;
            let message = format!("{place} is listed, but nobody is heard there: {path} names no sender");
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
    fn exec_in_room(&mut self, place: &Place, seat: &Seat, agent_id: &str) {
        let (config, room) = (self.rules.config(), &seat.room);
        let Some(agent) =
            config.agent(agent_id).filter(|_| !self.settled.contains(&("exec-for-strangers", agent_id.to_owned())))
        else {
            return;
        };
        let is_open = !room.is_named()
            || room.policy() == GroupPolicy::Open
            || guildhall_policy::tier_of(config, agent, "exec").0 != Tier::Red;
        if !is_open || !ToolPolicy::new(config, agent).in_room(config, &room.config_path()).allows("exec") {
            return;
        }
        let stranger = Probe::new(&Place { role: None, ..place.clone() }, room.bot.id()).mentioning();
        if place.role.is_none() && stranger.decide(self.rules).is_heard() {
            let key = if matches!(room.bot, Bot::Telegram(_)) { "allowFrom" } else { "users" };
            let list = if room.config_path().is_empty() {
                room.bot.rooms_path()
            } else {
                room.path_of(key, |entry| entry.users)
            };
            self.exec_for_strangers(&stranger, place, agent_id, &list);
        }
    }

    fn exec_for_strangers(&mut self, probe: &Probe, place: &Place, agent_id: &str, list_path: &str) {
        if self.is_new("exec-for-strangers", agent_id) {
            let path = format!("{}.tools", self.rules.config().agent_path(agent_id));
            let message = format!("{agent_id} holds exec, and anyone can write to it in {place}");
            let fix = format!("add \"exec\" to {path}.deny, or list who is heard in {list_path}");
            self.report(probe, "exec-for-strangers", path, message, fix);
        }
    }
}
