//! Who answers in a room: those mentioned, else the one replied to, else one listener.

use guildhall_config::AllowBots;
use guildhall_domain::Reason;
use guildhall_proto::common::Event;

use super::admission::hear;
use super::mentions::Folded;
use super::rooms::Room;
use super::steps::{Refused, Steps};
use super::{Facts, Rules};

/// A bot account that hears the room, and so may answer in it.
pub(crate) struct Candidate<'a> {
    pub room: Room<'a>,
    /// The agent that the account's copy is bound to.
    pub agent_id: Option<&'a str>,
    /// Whether there is a sign that the bot is in the room: it got a copy, was addressed, or lists the room.
    is_present: bool,
    is_mentioned: bool,
}

impl Candidate<'_> {
    fn speaks_for(&self, agent_id: &str) -> bool {
        self.agent_id == Some(agent_id) || self.room.agents().iter().any(|listed| listed == agent_id)
    }
}

/// An agent, and the account that it answers through.
#[derive(Clone, Copy)]
pub(crate) struct Responder<'a> {
    pub agent_id: &'a str,
    pub candidate: &'a Candidate<'a>,
    trigger: Trigger,
}

#[derive(Clone, Copy)]
enum Trigger {
    Pattern,
    TeamPattern,
    Mention,
    Reply,
    Thread,
    Listener { others: usize },
    Command,
    Busy,
}

/// The accounts that hear a room, in the config's order. The sender is not checked. With `guess`, accounts that show no
/// sign of being in the room are included.
pub(crate) fn candidates<'a>(rules: &'a Rules, event: &'a Event, guess: bool) -> impl Iterator<Item = Candidate<'a>> {
    rules.config().channels.accounts_on(&event.channel).filter_map(move |bot| {
        let among = |accounts: &[String]| accounts.iter().any(|account| account == bot.id.as_str());
        let is_receiver = bot.id == event.account_id;
        if !bot.is_enabled() || (!is_receiver && among(&event.absent_accounts)) {
            return None;
        }
        let room = Room::enter(bot, event, &mut Steps::silent()).ok()?;
        let is_mentioned = among(&event.mentions);
        let is_present = is_receiver || is_mentioned || event.reply_to == bot.id.as_str() || room.is_named();
        let agent_id = || rules.bound(bot, event).map(|bound| bound.agent_id);
        (is_present || guess).then(|| Candidate { room, agent_id: agent_id(), is_present, is_mentioned })
    })
}

/// The candidates that also hear this sender.
pub(super) fn admitting<'a>(rules: &'a Rules, event: &'a Event, facts: &Facts) -> Vec<Candidate<'a>> {
    let hears =
        |candidate: &Candidate| hear(rules.config(), &candidate.room, event, facts, &mut Steps::silent()).is_ok();
    candidates(rules, event, facts.live).filter(hears).collect()
}

/// The account that an agent speaks through: its own bot before one that lists it.
pub(crate) fn candidate_for<'a>(candidates: &'a [Candidate<'a>], agent_id: &str) -> Option<&'a Candidate<'a>> {
    let own = |candidate: &Candidate| candidate.agent_id == Some(agent_id);
    let candidates = candidates.iter().filter(|candidate| candidate.speaks_for(agent_id));
    candidates.min_by_key(|candidate| (!own(candidate), !candidate.is_mentioned, !candidate.is_present))
}

pub(super) fn choose<'a>(
    rules: &Rules,
    event: &'a Event,
    facts: &'a Facts,
    candidates: &'a [Candidate<'a>],
    is_command: bool,
) -> Vec<Responder<'a>> {
    let text = Folded::new(&event.text);
    let mentioned = mentioned(rules, &text, candidates);
    if !mentioned.is_empty() {
        return mentioned;
    }
    let busy = facts.busy_agents.iter().filter(|_| event.reply_to.is_empty());
    let busy: Vec<Responder> = busy
        .filter_map(|agent_id| {
            Some(Responder { agent_id, candidate: candidate_for(candidates, agent_id)?, trigger: Trigger::Busy })
        })
        .collect();
    if !busy.is_empty() {
        return busy;
    }
    let present = || candidates.iter().filter(|candidate| candidate.is_present);
    let bound =
        |candidate: &'a Candidate<'a>, trigger| Some(Responder { agent_id: candidate.agent_id?, candidate, trigger });
    let by_team_pattern = || {
        let mut responders = present().filter_map(|candidate| bound(candidate, Trigger::TeamPattern));
        responders.find(|responder| rules.team_patterns_call(responder.agent_id, &text))
    };
    let replied_to = || {
        let candidate = present().find(|candidate| candidate.room.bot.id == event.reply_to)?;
        let author = Some(event.reply_to_agent_id.as_str()).filter(|author| candidate.speaks_for(author));
        Some(Responder { agent_id: author.or(candidate.agent_id)?, candidate, trigger: Trigger::Reply })
    };
    let listening = || {
        let mut listeners = present().filter_map(|candidate| bound(candidate, listens(candidate, event)?));
        let mut first = listeners.next()?;
        if let Trigger::Listener { others } = &mut first.trigger {
            *others = listeners.count();
        }
        Some(first)
    };
    let for_command = || present().filter(|_| is_command).find_map(|candidate| bound(candidate, Trigger::Command));
    replied_to().or_else(by_team_pattern).or_else(listening).or_else(for_command).into_iter().collect()
}

fn mentioned<'a>(rules: &Rules, text: &Folded, candidates: &'a [Candidate<'a>]) -> Vec<Responder<'a>> {
    let mut responders: Vec<Responder> = Vec::new();
    let is_new =
        |responders: &[Responder], agent_id: &str| responders.iter().all(|responder| responder.agent_id != agent_id);
    for candidate in candidates {
        for agent_id in candidate.agent_id.into_iter().chain(candidate.room.agents().iter().map(String::as_str)) {
            if is_new(&responders, agent_id) && rules.names(agent_id).is_some_and(|names| names.in_message(text)) {
                responders.extend(candidate_for(candidates, agent_id).map(|candidate| Responder {
                    agent_id,
                    candidate,
                    trigger: Trigger::Pattern,
                }));
            }
        }
    }
    for candidate in candidates.iter().filter(|candidate| candidate.is_mentioned) {
        // In "@bot @engineer" the bot is only the way to reach the agent that it speaks for.
        let is_taken = responders.iter().any(|responder| std::ptr::eq(responder.candidate, candidate));
        if let Some(agent_id) = candidate.agent_id.filter(|agent_id| !is_taken && is_new(&responders, agent_id)) {
            responders.push(Responder { agent_id, candidate, trigger: Trigger::Mention });
        }
    }
    responders
}

fn hears_only_when_mentioned(room: &Room, event: &Event) -> bool {
    event.is_from_bot() && room.allow_bots() != AllowBots::Flag(true)
}

fn listens(candidate: &Candidate, event: &Event) -> Option<Trigger> {
    let room = &candidate.room;
    let follows_thread = room.bot.platform.follows_own_threads || room.opens_threads();
    if hears_only_when_mentioned(room, event) {
        None
    } else if !room.requires_mention() {
        Some(Trigger::Listener { others: 0 })
    } else {
        (follows_thread && event.in_own_thread && room.bot.id == event.account_id).then_some(Trigger::Thread)
    }
}

impl Responder<'_> {
    pub(super) fn reason(&self) -> Reason {
        match self.trigger {
            Trigger::Pattern | Trigger::TeamPattern | Trigger::Mention => Reason::Mentioned,
            Trigger::Reply => Reason::RepliedTo,
            Trigger::Thread => Reason::Thread,
            Trigger::Listener { .. } => Reason::Listener,
            Trigger::Command | Trigger::Busy => Reason::Command,
        }
    }

    pub(super) fn explain(&self, rules: &Rules, event: &Event, steps: &mut Steps) {
        let (agent, room, account) = (self.agent_id, &self.candidate.room, self.candidate.room.bot.id.as_str());
        if self.candidate.agent_id == Some(agent) {
            rules.bind(room.bot, event, steps).ok();
        } else {
            steps.pass("binding", || (room.agents_path(), format!("bot {account:?} also speaks for {agent} here")));
        }
        let rule = if matches!(self.trigger, Trigger::Listener { .. }) { "listener" } else { "mention" };
        steps.pass(rule, || match self.trigger {
            Trigger::Pattern if !self.candidate.is_mentioned || self.candidate.agent_id != Some(agent) => {
                let has_patterns = rules.names(agent).is_some_and(|names| names.has_own_patterns());
                let key = if has_patterns { ".groupChat.mentionPatterns" } else { "" };
                (rules.config().agent_path(agent) + key, format!("the text names {agent}"))
            }
            Trigger::Pattern | Trigger::Mention => (room.mention_path(), format!("it mentions bot {account:?}")),
            Trigger::TeamPattern => ("messages.groupChat.mentionPatterns".into(), "the text calls the team".into()),
            Trigger::Reply => (room.mention_path(), format!("it replies to {agent}")),
            Trigger::Thread => (room.mention_path(), format!("it is in a thread of bot {account:?}")),
            Trigger::Command => (room.mention_path(), "a command needs no mention".into()),
            Trigger::Busy => (String::new(), format!("/stop names nobody, and {agent} is at work here")),
            Trigger::Listener { others: 0 } => (room.mention_path(), format!("{agent} needs no mention here")),
            Trigger::Listener { others } => {
                (room.mention_path(), format!("{agent} is the first of {} that need no mention here", others + 1))
            }
        });
    }
}

/// Says why nobody answers a message that this room admits.
pub(super) fn explain_silence(rules: &Rules, room: &Room, event: &Event, steps: &mut Steps) -> Refused {
    let is_addressed = event.mentions.iter().chain([&event.reply_to]).any(|account| account == room.bot.id.as_str());
    let needs_binding = room.agents().is_empty() || is_addressed || !room.requires_mention();
    if needs_binding && let Err(refused) = rules.bind(room.bot, event, steps) {
        return refused;
    }
    steps.refuse("mention", Reason::NoMention, || {
        if !room.requires_mention() && hears_only_when_mentioned(room, event) {
            let path = room.allow_bots_path();
            return (
                path.clone(),
                "another bot is heard only when it mentions ours".into(),
                format!("set {path} to true"),
            );
        }
        let path = room.mention_path();
        let default = if rules.document().has(&path) { "" } else { " by default" };
        let detail = format!("it mentions nobody who answers here, and requireMention is true{default}");
        (path.clone(), detail, format!("mention the bot, or set {path} to false"))
    })
}
