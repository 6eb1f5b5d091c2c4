//! The agents that a reply calls on, and where each would answer.

use guildhall_bounds::markdown::untangled;
use guildhall_domain::SessionKey;
use guildhall_proto::common::{Address, Event, Peer, Turn};
use pulldown_cmark::{Event as Markdown, Parser, Tag, TagEnd};

use super::gate::Refusal;
use crate::Rules;
use crate::decide::{Folded, candidate_for, candidates, room_key, through_account};

/// The other agents that a reply mentions, in the config's order.
pub(super) fn called<'a>(rules: &'a Rules, speaker: &str, reply: &str) -> Vec<&'a str> {
    let text = Folded::new(&own_words(reply));
    let others = rules.config().agents.list.iter().map(|agent| agent.id.as_str()).filter(|id| *id != speaker);
    others.filter(|id| rules.names(id).is_some_and(|names| names.in_reply(&text))).collect()
}

/// A name inside code or a quotation calls nobody.
fn own_words(markdown: &str) -> String {
    let (mut words, mut quoted) = (String::new(), 0_u32);
    for part in Parser::new(&untangled(markdown)) {
        match part {
            Markdown::Start(Tag::CodeBlock(_) | Tag::BlockQuote(_)) => quoted += 1,
            Markdown::End(TagEnd::CodeBlock | TagEnd::BlockQuote(_)) => quoted = quoted.saturating_sub(1),
            Markdown::Text(text) | Markdown::InlineHtml(text) if quoted == 0 => words.push_str(&text),
            _ => words.push(' '),
        }
    }
    words
}

/// Where an agent takes a turn.
pub(super) struct Destination {
    pub session_key: SessionKey,
    pub reply_address: Option<Address>,
    pub room_config_path: String,
}

/// The room that a chain works in: the message that it began with, and where that is answered.
pub(super) struct ChainRoom {
    pub event: Event,
    pub conversation: Peer,
}

/// Where an agent would take a turn that `asking` hands it.
pub(super) fn destination_of(
    rules: &Rules,
    chain_room: Option<&ChainRoom>,
    asking: &Turn,
    agent_id: &str,
) -> Result<Destination, Box<Refusal>> {
    let (Some(ChainRoom { event, conversation }), Some(address)) = (chain_room, &asking.reply_address) else {
        let detail = "no message in this room started the turn, so a mention calls nobody".to_owned();
        let fix = format!("have {} call sessions_send", asking.agent_id);
        return Err(Refusal::new(rules, "in-room", String::new(), detail, fix));
    };
    let candidates: Vec<_> = candidates(rules, event, true).collect();
    let Some(candidate) = candidate_for(&candidates, agent_id) else {
        let own = candidates.iter().find(|candidate| candidate.room.bot.id == address.account_id);
        let path = own
            .filter(|candidate| !candidate.room.config_path().is_empty())
            .map(|candidate| candidate.room.agents_path());
        let list = path.as_deref().unwrap_or("the `agents` of this room's entry");
        let fix = format!("add {agent_id:?} to {list}, or give it a bot that is in the room and hears it");
        let detail = format!("no bot in room {} speaks for {agent_id}", event.room_id());
        return Err(Refusal::new(rules, "in-room", path.unwrap_or_default(), detail, fix));
    };
    let address: Address = through_account(address, candidate.room.bot.id.as_str());
    Ok(Destination {
        session_key: room_key(agent_id, &event.channel, conversation),
        reply_address: Some(address),
        room_config_path: candidate.room.config_path(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzz_own_words() {
        guildhall_fuzz::fuzz(&[guildhall_fuzz::MARKDOWN], |text| assert!(own_words(text).len() <= 8 * text.len() + 8));
    }
}
