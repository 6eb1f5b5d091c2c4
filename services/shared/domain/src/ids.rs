//! A type for each kind of id, so that one can't be passed for another. Each reads as the text that is stored.

use std::str::FromStr;
use std::{borrow::Borrow, fmt, ops::Deref};

use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        ids!(@from $name: String, &String, &str);

        impl From<$name> for String {
            fn from(id: $name) -> Self {
                id.0
            }
        }
    )*};
    (@from $name:ident: $($text:ty),*) => {$(
        impl From<$text> for $name {
            fn from(text: $text) -> Self {
                Self(text.into())
            }
        }

        impl PartialEq<$text> for $name {
            fn eq(&self, text: &$text) -> bool {
                self.0[..] == text[..]
            }
        }
    )*};
}

pub(crate) use ids;

ids! {
    /// Where messages come from: a chat platform's name, or `api`. The config and the protos call it a channel.
    Platform;
    /// A bot account's id in its platform's section of the config.
    AccountId;
    /// An agent's id in the config.
    AgentId;
    /// `<platform>:<account>`: one bot account.
    BotId;
    /// `<platform>:<id>`: one person on one platform. `linked:<name>` is all the ids that `identityLinks` joins.
    PersonId;
    /// `<platform>:<id>`: a room, with its threads.
    RoomId;
    /// `<platform>:<id>`: an inbound message, the same for every bot that receives it.
    MessageId;
    /// One piece of work for one agent.
    TurnId;
    /// A conversation's key in OpenClaw's form, such as `agent:ada:main`.
    SessionKey;
    /// One post in the outbox.
    DeliveryId;
    /// Work that one agent handed to another.
    TaskId;
    /// One run of a workflow.
    RunId;
}

/// Text that lacks a platform, or an id after it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a full id: write it as <channel>:<id>")]
pub struct InvalidId(String);

macro_rules! on_a_platform {
    ($($name:ident),*) => {$(
        impl $name {
            pub fn new(platform: &str, id: &str) -> Self {
                Self(format!("{platform}:{id}"))
            }

            pub fn platform(&self) -> &str {
                self.0.split_once(':').unwrap_or_default().0
            }

            /// What follows the platform's name.
            pub fn local_id(&self) -> &str {
                self.0.split_once(':').unwrap_or_default().1
            }
        }

        /// For text that a person or a model wrote. `From` is for text that our own code stored.
        impl FromStr for $name {
            type Err = InvalidId;

            fn from_str(text: &str) -> Result<Self, InvalidId> {
                match text.split_once(':') {
                    Some((platform, id)) if !platform.is_empty() && !id.is_empty() => Ok(text.into()),
                    _ => Err(InvalidId(text.to_owned())),
                }
            }
        }
    )*};
}

on_a_platform!(BotId, PersonId, RoomId, MessageId);

impl Platform {
    /// The name of the platform whose people call the HTTP and gRPC APIs.
    pub const API: &str = "api";
}

impl PersonId {
    /// The sender of what the operator's token says in its own name.
    pub const OPERATOR: &str = "api:operator";

    /// Stands between a token's name and the name of its guest: a `user` whom a lesser token speaks for.
    pub const GUEST_MARK: char = '~';

    /// The holder of the token whose guest this is. Anyone else is their own host.
    pub fn host(&self) -> Self {
        match self.0.split_once(Self::GUEST_MARK) {
            Some((host, _)) if self.platform() == Platform::API => host.into(),
            _ => self.clone(),
        }
    }

    /// The person whose ids `identityLinks` joins under this name.
    pub fn linked(name: &str) -> Self {
        Self::new("linked", name)
    }
}

impl MessageId {
    /// The Responses API writes this in place of `api:`, because its clients know a response's id by it.
    pub const RESPONSE_PREFIX: &str = "resp_";

    pub fn of_response(response_id: &str) -> Option<Self> {
        response_id.strip_prefix(Self::RESPONSE_PREFIX).map(|id| Self::new(Platform::API, id))
    }
}

impl TurnId {
    /// The turn that a message gives an agent. A caller can work it out, and listen for it, before routing.
    pub fn of_message(message_id: &str, agent_id: &str) -> Self {
        Self(format!("{message_id}/{agent_id}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_keeps_the_colons_of_its_own_part() {
        let person = PersonId::new("api", "a:b");
        assert_eq!((person.platform(), person.local_id()), ("api", "a:b"));
        assert_eq!("api:a:b".parse(), Ok(person));
        for text in ["42", ":42", "api:"] {
            assert!(text.parse::<PersonId>().is_err(), "{text}");
        }
    }
}
