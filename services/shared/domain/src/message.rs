//! What a message is made of, and who can write one.

use std::fmt;

use crate::{AgentId, PersonId};

/// One part of a message. The gateway makes the parts, and only the runtime words them for a model.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part<'a> {
    /// What the sender wrote.
    Text(&'a str),
    /// A file that came with it: the path where it was saved, or why it was not saved.
    File { name: &'a str, media_type: &'a str, size_bytes: u64, saved: Result<&'a str, &'a str> },
    /// Someone else's words, from a forwarded message or from the one that is answered. The author's name may be false.
    Quotation { is_forward: bool, author: &'a str, text: &'a str },
}

/// Who said something in a transcript. It is written `agent:<id>`, or as the person's id.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Speaker {
    Person(PersonId),
    Agent(AgentId),
}

impl Speaker {
    /// What code wrote has no speaker.
    pub fn parse(text: &str) -> Option<Self> {
        match text.strip_prefix("agent:") {
            Some(id) => Some(Self::Agent(id.into())),
            None => (!text.is_empty()).then(|| Self::Person(text.into())),
        }
    }

    pub fn into_person(self) -> Option<PersonId> {
        match self {
            Self::Person(person) => Some(person),
            Self::Agent(_) => None,
        }
    }
}

impl fmt::Display for Speaker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Person(person) => person.fmt(f),
            Self::Agent(id) => write!(f, "agent:{id}"),
        }
    }
}
