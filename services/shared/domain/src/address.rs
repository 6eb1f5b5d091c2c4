//! Places on a platform, as people, models and events write them.

const MAX_ID_BYTES: usize = 128;

/// A room, or a thread or topic inside one. It is written `<room>`, `<room>:topic:<id>` or `<room>:thread:<id>`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RoomPath<'a> {
    pub room: &'a str,
    pub thread: Option<&'a str>,
}

impl<'a> RoomPath<'a> {
    pub fn parse(text: &'a str) -> Self {
        match text.split_once(":topic:").or_else(|| text.split_once(":thread:")) {
            Some((room, thread)) => Self { room, thread: Some(thread) },
            None => Self { room: text, thread: None },
        }
    }
}

/// Whom a post is for, on a platform that is already known.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Recipient<'a> {
    Person(&'a str),
    Room(RoomPath<'a>),
}

/// Text that names no room and no person.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a room or a person")]
pub struct InvalidRecipient(String);

impl InvalidRecipient {
    pub const FIX: &str =
        "write channel:ID or user:ID, with the platform's id and not a name; a phone number is digits alone, with no +";
}

impl<'a> Recipient<'a> {
    /// Reads `user:ID`, `channel:ID`, `group:ID` or a room's bare id.
    pub fn parse(text: &'a str) -> Result<Self, InvalidRecipient> {
        Self::parse_with(text, is_plain_id)
    }

    /// The same, for a platform that has its own test of an id.
    pub fn parse_with(text: &'a str, is_id: impl Fn(&str) -> bool) -> Result<Self, InvalidRecipient> {
        let room = || text.strip_prefix("channel:").or(text.strip_prefix("group:")).unwrap_or(text);
        let recipient = text.strip_prefix("user:").map_or_else(|| Self::Room(RoomPath::parse(room())), Self::Person);
        let is_plain = match recipient {
            Self::Person(id) => is_id(id),
            Self::Room(RoomPath { room, thread }) => is_id(room) && thread.is_none_or(&is_id),
        };
        if is_plain { Ok(recipient) } else { Err(InvalidRecipient(text.chars().take(80).collect())) }
    }
}

/// Whether this holds only the characters that platforms make ids of, so that it is safe in a platform's URLs.
pub fn is_plain_id(text: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._=".contains(&byte);
    (1..=MAX_ID_BYTES).contains(&text.len()) && text.bytes().all(is_plain) && !text.starts_with('.')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recipient_is_a_person_or_a_room_with_its_thread() {
        let room = |room, thread| Ok(Recipient::Room(RoomPath { room, thread }));
        assert_eq!(Recipient::parse("user:U1"), Ok(Recipient::Person("U1")));
        assert_eq!(Recipient::parse("group:-100:topic:5"), room("-100", Some("5")));
        assert_eq!(Recipient::parse("channel:C1:thread:1.2"), room("C1", Some("1.2")));
        assert_eq!(Recipient::parse("2001"), room("2001", None));
        for text in ["", "#news", "user:", "../users", "1:topic:", "1/messages"] {
            assert!(Recipient::parse(text).is_err(), "{text}");
        }
    }
}
