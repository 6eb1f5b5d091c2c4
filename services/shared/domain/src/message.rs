//! Who can write a message.

use std::fmt;

use crate::{AgentId, PersonId};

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
