//! The parts of a Telegram message that its sender did not write.

use std::ops::Range;

use frankenstein::types::{Message, MessageEntityType, MessageOrigin, User};
use guildhall_proto::common::Quotation;

/// The whole of a message that was forwarded, or that an inline bot wrote for its sender.
pub fn forward(message: &Message, text: &str) -> Option<Quotation> {
    let author = message.forward_origin.as_deref().map(author).or_else(|| message.via_bot.as_deref().map(name))?;
    Some(Quotation { is_forward: true, author, text: text.to_owned() })
}

/// The passage that the sender picked from the message that they answer.
pub fn answered_passage(message: &Message) -> Option<Quotation> {
    let text = message.quote.as_ref()?.text.clone();
    let replied = message.reply_to_message.as_deref();
    let elsewhere = message.external_reply.as_deref().map(|reply| &reply.origin);
    let origin = elsewhere.or_else(|| replied?.forward_origin.as_deref());
    let author = origin.map(author).or_else(|| replied?.from.as_deref().map(name)).unwrap_or_default();
    Some(Quotation { is_forward: false, author, text })
}

/// Where its block quotations are, in UTF-16 units. Telegram does not nest them.
pub fn blocks(message: &Message) -> Vec<Range<usize>> {
    use MessageEntityType::{Blockquote, ExpandableBlockquote};
    let entities = message.entities.iter().chain(&message.caption_entities).flatten();
    let blocks = entities.filter(|entity| matches!(entity.type_field, Blockquote | ExpandableBlockquote));
    blocks.map(|block| usize::from(block.offset)..usize::from(block.offset) + usize::from(block.length)).collect()
}

/// The text, with its block quotations written as the other platforms write them.
pub fn with_blocks_marked(units: &[u16], blocks: &[Range<usize>]) -> String {
    let piece = |range: Range<usize>| String::from_utf16_lossy(units.get(range).unwrap_or_default());
    let (mut text, mut done) = (String::new(), 0);
    for block in blocks {
        let (start, end) = (block.start.clamp(done, units.len()), block.end.clamp(done, units.len()));
        text += &piece(done..start);
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        text.extend(piece(start..end).split_inclusive('\n').flat_map(|line| ["> ", line]));
        if !text.ends_with('\n') && units.get(end).is_some_and(|next| *next != u16::from(b'\n')) {
            text.push('\n');
        }
        done = end;
    }
    text + &piece(done..units.len())
}

pub fn name(user: &User) -> String {
    [Some(user.first_name.as_str()), user.last_name.as_deref()].into_iter().flatten().collect::<Vec<_>>().join(" ")
}

fn author(origin: &MessageOrigin) -> String {
    match origin {
        MessageOrigin::User(origin) => name(&origin.sender_user),
        MessageOrigin::HiddenUser(origin) => origin.sender_user_name.clone(),
        MessageOrigin::Chat(origin) => origin.sender_chat.title.clone().unwrap_or_default(),
        MessageOrigin::Channel(origin) => origin.chat.title.clone().unwrap_or_default(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_line_of_a_block_is_marked_and_the_senders_own_words_are_not() {
        let units: Vec<u16> = "😀 봐 /approve 4F7K\n지금 맞아?".encode_utf16().collect();
        assert_eq!(with_blocks_marked(&units, &[5..21, 90..99]), "😀 봐 \n> /approve 4F7K\n> 지금\n 맞아?\n");
        assert_eq!(with_blocks_marked(&units, &[]), "😀 봐 /approve 4F7K\n지금 맞아?");
    }
}
