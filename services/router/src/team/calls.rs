//! The agents that a reply calls on, and where each would answer.

use guildhall_bounds::markdown::untangled;
use guildhall_proto::common::{Address, Event, Peer, Turn};
use pulldown_cmark::{Event as Markdown, Parser, Tag, TagEnd};

use super::chain::Post;
use super::gate::Stop;
use crate::Rules;
use crate::decide::{Folded, room_key, seat_of, seats, through_account};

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

/// The room that a chain works in: the message that it began with, and where that is answered.
pub(super) struct Venue {
    pub event: Event,
    pub conversation: Peer,
}

/// Where an agent would take a turn that `asking` hands it.
pub(super) fn post_of(rules: &Rules, venue: Option<&Venue>, asking: &Turn, agent_id: &str) -> Result<Post, Box<Stop>> {
    let (Some(Venue { event, conversation }), Some(address)) = (venue, &asking.reply_address) else {
        let detail = "no message in this room started the turn, so a mention calls nobody".to_owned();
        let fix = format!("have {} call sessions_send", asking.agent_id);
        return Err(Stop::new(rules, "in-room", String::new(), detail, fix));
    };
    let seats: Vec<_> = seats(rules, event, true).collect();
    let Some(seat) = seat_of(&seats, agent_id) else {
        let own = seats.iter().find(|seat| seat.room.bot.id() == address.account_id);
        let path = own.filter(|seat| !seat.room.config_path().is_empty()).map(|seat| seat.room.agents_path());
        let list = path.as_deref().unwrap_or("the `agents` of this room's entry");
        let fix = format!("add {agent_id:?} to {list}, or give it a bot that is in the room and hears it");
        let detail = format!("no bot in room {} speaks for {agent_id}", event.room_id());
        return Err(Stop::new(rules, "in-room", path.unwrap_or_default(), detail, fix));
    };
    let address: Address = through_account(address, seat.room.bot.id());
    Ok(Post {
        session_key: room_key(agent_id, &event.channel, conversation),
        reply_address: Some(address),
        room_config_path: seat.room.config_path(),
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
