//! Why a message got the outcome that it did.

use std::fmt;

macro_rules! reasons {
    ($($name:ident = $word:literal,)*) => {
        /// The deciding cause of a message's outcome. Its word is stored and shown, and docs/explain.md defines each.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub enum Reason {
            $($name,)*
            /// An application took the message, and gave this word.
            Claimed(&'static str),
        }

        impl Reason {
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$name => $word,)*
                    Self::Claimed(word) => word,
                }
            }

            /// The reason that a stored word stands for. An application's own word gives `None`.
            pub fn parse(word: &str) -> Option<Self> {
                match word {
                    $($word => Some(Self::$name),)*
                    _ => None,
                }
            }
        }
    };
}

reasons! {
    Mentioned = "mentioned",
    RepliedTo = "replied-to",
    Listener = "listener",
    Thread = "thread",
    Direct = "direct",
    Api = "api",
    Command = "command",
    NoMention = "no-mention",
    UnknownAccount = "unknown-account",
    AccountDisabled = "account-disabled",
    RoomsDisabled = "rooms-disabled",
    ServerNotListed = "guild-not-listed",
    RoomNotListed = "room-not-listed",
    RoomDisabled = "room-disabled",
    SenderNotAllowed = "sender-not-allowed",
    Bot = "bot",
    Pairing = "pairing",
    DmNotAllowed = "dm-not-allowed",
    DmDisabled = "dm-disabled",
    NoBinding = "no-binding",
    UnknownAgent = "unknown-agent",
    RateLimit = "rate-limit",
    InboxFull = "inbox-full",
    BotLoop = "bot-loop",
    NotOwner = "not-owner",
    OwnMessage = "own-message",
    NotSpeech = "not-speech",
    Piece = "piece",
    Edit = "edit",
    Webhook = "webhook",
    EventNotListed = "event-not-listed",
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
