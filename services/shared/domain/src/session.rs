//! The id of a conversation.

use std::{borrow::Borrow, fmt, ops::Deref};

use serde::{Deserialize, Serialize};

use crate::ids::ids;
use crate::{Audience, SessionKey};

ids! {
    /// A session key and an audience together. It names a transcript and its inbox.
    SessionId;
}

impl SessionId {
    /// The audience is part of the id, so that no session key can merge two people.
    pub fn new(key: &str, audience: impl fmt::Display) -> Self {
        // The length keeps the two parts apart, whatever characters they hold.
        Self(format!("{}:{key}|{audience}", key.len()))
    }

    pub fn parts(&self) -> Option<(SessionKey, Audience)> {
        let (length, rest) = self.0.split_once(':')?;
        let (key, audience) = rest.split_at_checked(length.parse().ok()?)?;
        Some((key.into(), audience.strip_prefix('|')?.parse().ok()?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_id_reads_back_whatever_its_key_holds() {
        let audience = Audience::Room("chat:1|2".into());
        let id = SessionId::new("agent:가|owner", &audience);
        assert_eq!(id, "15:agent:가|owner|room:chat:1|2");
        assert_eq!(id.parts(), Some(("agent:가|owner".into(), audience)));
        assert_eq!(SessionId::from("7:agent:가|owner").parts(), None);
    }
}
