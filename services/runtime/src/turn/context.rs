//! What is known of a turn from its start, and never changes.

use std::sync::Arc;
use std::time::Duration;

use guildhall_config::{Agent, Config};
use guildhall_domain::{AgentId, Audience, InvalidAudience, TurnId};
use guildhall_proto::common::Turn;
use guildhall_proto::runtime::Preferences;
use guildhall_store::{Job, Snapshot, Store, StoreError};
use guildhall_text::Language;

use crate::Runtime;
use crate::guard::leaks::Leaks;
use crate::models::Chain;
use crate::notices::OwnerNotice;

pub const COMPACT_COMMAND: &str = "compact";

pub struct TurnContext<'a> {
    pub runtime: &'a Runtime,
    pub store: &'a Store,
    pub job: &'a Job,
    pub snapshot: &'a Snapshot,
    pub config: &'a Config,
    pub agent: &'a Agent,
    pub turn: &'a Turn,
    pub id: TurnId,
    pub agent_id: AgentId,
    pub audience: Audience,
    /// The language of what code says in the reply.
    pub language: Language,
    pub chain: Chain,
    pub leaks: Arc<Leaks>,
}

impl<'a> TurnContext<'a> {
    pub fn new(
        runtime: &'a Runtime,
        job: &'a Job,
        snapshot: &'a Snapshot,
        agent: &'a Agent,
        turn: &'a Turn,
        preferences: &Preferences,
    ) -> Result<Self, InvalidAudience> {
        let config = snapshot.config();
        Ok(Self {
            runtime,
            store: &runtime.store,
            job,
            snapshot,
            config,
            agent,
            turn,
            id: turn.turn_id(),
            agent_id: (&agent.id).into(),
            audience: turn.audience()?,
            language: config.language_for(turn.sender.as_ref()),
            chain: Chain::for_turn(snapshot, agent, turn, preferences),
            leaks: runtime.leaks.leaks(snapshot),
        })
    }

    /// Whether the workflow service waits for the result: for a task, a run or a schedule.
    pub fn is_reported(&self) -> bool {
        !self.turn.report_to.is_empty()
    }

    fn is_compaction(&self) -> bool {
        self.turn.command == COMPACT_COMMAND
    }

    /// Whether it tends to a conversation and is no part of it: a compaction, or the saving of notes after a reset.
    pub fn is_upkeep(&self) -> bool {
        self.is_compaction() || self.turn.ended_conversation.is_some()
    }

    /// Whether it is upkeep that nobody waits for.
    pub fn is_in_background(&self) -> bool {
        self.is_automatic_compaction() || self.turn.ended_conversation.is_some()
    }

    /// Whether it is a compaction that nobody asked for.
    pub fn is_automatic_compaction(&self) -> bool {
        self.is_compaction() && self.turn.sender.is_none()
    }

    /// Whether a stop gate may hold the reply. Reported work has gates of its own.
    pub fn is_gated(&self) -> bool {
        !self.is_reported() && !self.is_upkeep() && self.config.turn_gate(&self.agent_id).is_some()
    }

    pub fn is_for_an_owner(&self) -> bool {
        self.config.is_for_an_owner(&self.audience)
    }

    /// How long the session is kept after this turn.
    pub fn retention(&self) -> Duration {
        self.config.agents.defaults.transcript_retention()
    }

    pub async fn tell_owners(&self, notice: OwnerNotice) -> Result<(), StoreError> {
        notice.send(self.store, self.config).await
    }
}

/// Whether an API caller brought the history, so that no transcript is read or kept.
pub fn is_stateless(turn: &Turn) -> bool {
    turn.api.as_ref().is_some_and(|api| api.stateless)
}
