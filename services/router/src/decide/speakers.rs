//! Who answers in a room: those mentioned, else the one replied to, else one listener.

use guildhall_config::AllowBots;
use guildhall_proto::common::Event;

use super::admission::{allow_bots, allow_bots_path, hear};
use super::bots::Bot;
use super::mentions::Folded;
use super::rooms::Room;
use super::steps::{Refused, Steps};
use super::{Facts, Rules};

/// An account that admits the message.
pub(crate) struct Seat<'a> {
    pub room: Room<'a>,
    /// The agent that the account's copy is bound to.
    pub agent_id: Option<&'a str>,
    /// Whether there is a sign that the bot is in the room: it got a copy, was addressed, or lists the room.
    is_present: bool,
    is_mentioned: bool,
}

impl Seat<'_> {
    fn speaks_for(&self, agent_id: &str) -> bool {
        self.agent_id == Some(agent_id) || self.room.agents().iter().any(|listed| listed == agent_id)
    }
}

/// An agent, and the account that it answers through.
#[derive(Clone, Copy)]
pub(crate) struct Speaker<'a> {
    pub agent_id: &'a str,
    pub seat: &'a Seat<'a>,
    call: Call,
}

#[derive(Clone, Copy)]
enum Call {
    Pattern,
    TeamPattern,
    Mention,
    Reply,
    Thread,
    Listener { others: usize },
    Command,
    Busy,
}

/// The accounts that hear a room, whoever speaks, in the config's order. `guess` adds those that give no sign of
/// being in it.
pub(crate) fn seats<'a>(rules: &'a Rules, event: &'a Event, guess: bool) -> impl Iterator<Item = Seat<'a>> {
    Bot::all(rules.config(), &event.channel).filter_map(move |bot| {
        let among = |accounts: &[String]| accounts.iter().any(|account| account == bot.id());
        let is_receiver = bot.id() == event.account_id;
        if !bot.common().is_enabled() || (!is_receiver && among(&event.absent_accounts)) {
            return None;
        }
        let room = Room::enter(bot, event, &mut Steps::silent()).ok()?;
        let is_mentioned = among(&event.mentions);
        let is_present = is_receiver || is_mentioned || event.reply_to == bot.id() || room.is_named();
        let agent_id = || rules.bound(bot, event).map(|bound| bound.agent_id);
        (is_present || guess).then(|| Seat { room, agent_id: agent_id(), is_present, is_mentioned })
    })
}

/// The seats that also hear this sender.
pub(super) fn admitting<'a>(rules: &'a Rules, event: &'a Event, facts: &Facts) -> Vec<Seat<'a>> {
    let hears = |seat: &Seat| hear(rules.config(), &seat.room, event, facts, &mut Steps::silent()).is_ok();
    seats(rules, event, facts.live).filter(hears).collect()
}

/// The account that an agent speaks through: its own bot before one that lists it.
pub(crate) fn seat_of<'a>(seats: &'a [Seat<'a>], agent_id: &str) -> Option<&'a Seat<'a>> {
    let own = |seat: &Seat| seat.agent_id == Some(agent_id);
    let seats = seats.iter().filter(|seat| seat.speaks_for(agent_id));
    seats.min_by_key(|seat| (!own(seat), !seat.is_mentioned, !seat.is_present))
}

pub(super) fn choose<'a>(
    rules: &Rules,
    event: &'a Event,
    facts: &'a Facts,
    seats: &'a [Seat<'a>],
    is_command: bool,
) -> Vec<Speaker<'a>> {
    let text = Folded::new(&event.text);
    let mentioned = mentioned(rules, &text, seats);
    if !mentioned.is_empty() {
        return mentioned;
    }
    let busy = facts.busy_agents.iter().filter(|_| event.reply_to.is_empty());
    let busy: Vec<Speaker> = busy
        .filter_map(|agent_id| Some(Speaker { agent_id, seat: seat_of(seats, agent_id)?, call: Call::Busy }))
        .collect();
    if !busy.is_empty() {
        return busy;
    }
    let present = || seats.iter().filter(|seat| seat.is_present);
    let bound = |seat: &'a Seat<'a>, call| Some(Speaker { agent_id: seat.agent_id?, seat, call });
    let by_team_pattern = || {
        let mut speakers = present().filter_map(|seat| bound(seat, Call::TeamPattern));
        speakers.find(|speaker| rules.team_patterns_call(speaker.agent_id, &text))
    };
    let replied_to = || {
        let seat = present().find(|seat| seat.room.bot.id() == event.reply_to)?;
        let author = Some(event.reply_to_agent_id.as_str()).filter(|author| seat.speaks_for(author));
        Some(Speaker { agent_id: author.or(seat.agent_id)?, seat, call: Call::Reply })
    };
    let listening = || {
        let mut listeners = present().filter_map(|seat| bound(seat, listens(seat, event)?));
        let mut first = listeners.next()?;
        if let Call::Listener { others } = &mut first.call {
            *others = listeners.count();
        }
        Some(first)
    };
    let for_command = || present().filter(|_| is_command).find_map(|seat| bound(seat, Call::Command));
    replied_to().or_else(by_team_pattern).or_else(listening).or_else(for_command).into_iter().collect()
}

fn mentioned<'a>(rules: &Rules, text: &Folded, seats: &'a [Seat<'a>]) -> Vec<Speaker<'a>> {
    let mut speakers: Vec<Speaker> = Vec::new();
    let is_new = |speakers: &[Speaker], agent_id: &str| speakers.iter().all(|speaker| speaker.agent_id != agent_id);
    for seat in seats {
        for agent_id in seat.agent_id.into_iter().chain(seat.room.agents().iter().map(String::as_str)) {
            if is_new(&speakers, agent_id) && rules.names(agent_id).is_some_and(|names| names.in_message(text)) {
                speakers.extend(seat_of(seats, agent_id).map(|seat| Speaker { agent_id, seat, call: Call::Pattern }));
            }
        }
    }
    for seat in seats.iter().filter(|seat| seat.is_mentioned) {
        // In "@bot @engineer" the bot is only the way to reach the agent that it speaks for.
        let is_taken = speakers.iter().any(|speaker| std::ptr::eq(speaker.seat, seat));
        if let Some(agent_id) = seat.agent_id.filter(|agent_id| !is_taken && is_new(&speakers, agent_id)) {
            speakers.push(Speaker { agent_id, seat, call: Call::Mention });
        }
    }
    speakers
}

fn hears_only_when_mentioned(room: &Room, event: &Event) -> bool {
    event.is_from_bot() && allow_bots(room) != AllowBots::Flag(true)
}

fn listens(seat: &Seat, event: &Event) -> Option<Call> {
    let room = &seat.room;
    let follows_thread = matches!(room.bot, Bot::Slack(_)) || room.opens_threads();
    if hears_only_when_mentioned(room, event) {
        None
    } else if !room.requires_mention() {
        Some(Call::Listener { others: 0 })
    } else {
        (follows_thread && event.in_own_thread && room.bot.id() == event.account_id).then_some(Call::Thread)
    }
}

impl Speaker<'_> {
    pub(super) fn reason(&self) -> &'static str {
        match self.call {
            Call::Pattern | Call::TeamPattern | Call::Mention => "mentioned",
            Call::Reply => "replied-to",
            Call::Thread => "thread",
            Call::Listener { .. } => "listener",
            Call::Command | Call::Busy => "command",
        }
    }

    pub(super) fn explain(&self, rules: &Rules, event: &Event, steps: &mut Steps) {
        let (agent, room, account) = (self.agent_id, &self.seat.room, self.seat.room.bot.id());
        if self.seat.agent_id == Some(agent) {
            rules.bind(room.bot, event, steps).ok();
        } else {
            steps.pass("binding", || (room.agents_path(), format!("bot {account:?} also speaks for {agent} here")));
        }
        let rule = if matches!(self.call, Call::Listener { .. }) { "listener" } else { "mention" };
        steps.pass(rule, || match self.call {
            Call::Pattern if !self.seat.is_mentioned || self.seat.agent_id != Some(agent) => {
                let has_patterns = rules.names(agent).is_some_and(|names| names.has_own_patterns());
                let key = if has_patterns { ".groupChat.mentionPatterns" } else { "" };
                (rules.config().agent_path(agent) + key, format!("the text names {agent}"))
            }
            Call::Pattern | Call::Mention => (room.mention_path(), format!("it mentions bot {account:?}")),
            Call::TeamPattern => ("messages.groupChat.mentionPatterns".into(), "the text calls the team".into()),
            Call::Reply => (room.mention_path(), format!("it replies to {agent}")),
            Call::Thread => (room.mention_path(), format!("it is in a thread of bot {account:?}")),
            Call::Command => (room.mention_path(), "a command needs no mention".into()),
            Call::Busy => (String::new(), format!("/stop names nobody, and {agent} is at work here")),
            Call::Listener { others: 0 } => (room.mention_path(), format!("{agent} needs no mention here")),
            Call::Listener { others } => {
                (room.mention_path(), format!("{agent} is the first of {} that need no mention here", others + 1))
            }
        });
    }
}

/// Says why nobody answers a message that this room admits.
pub(super) fn explain_silence(rules: &Rules, room: &Room, event: &Event, steps: &mut Steps) -> Refused {
    let is_addressed = event.mentions.iter().chain([&event.reply_to]).any(|account| account == room.bot.id());
    let needs_binding = room.agents().is_empty() || is_addressed || !room.requires_mention();
    if needs_binding && let Err(refused) = rules.bind(room.bot, event, steps) {
        return refused;
    }
    steps.refuse("mention", "no-mention", || {
        if !room.requires_mention() && hears_only_when_mentioned(room, event) {
            let path = allow_bots_path(room);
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
