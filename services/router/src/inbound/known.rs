//! What Redis knows that bears on a message, read in one round trip.

use guildhall_config::Audience;
use guildhall_proto::common::{Event, Turn};
use guildhall_rpc::store_status;
use guildhall_store::{Store, StoreError, redis, session_lane};
use tonic::Status;

use crate::decide::{ChatCommand, EventExt, room_key};
use crate::records::messages::{Fields, Stored};
use crate::router::Router;
use crate::{Facts, Rules, guild, pairing};

#[derive(Default)]
pub(crate) struct Known {
    pub facts: Facts,
    pub stored: Stored,
    /// Whether the sender was told of a limit within the last minute.
    pub was_told: bool,
}

impl Known {
    pub async fn read(router: &Router, rules: &Rules, event: &Event) -> Result<Self, Status> {
        let mut reads = redis::pipe();
        reads.add_command(Stored::read(&event.message_id)).add_command(pairing::is_paired(event));
        reads.get(rate_key(event)).get(streak_key(event)).exists(told_key(event));
        let (fields, paired, recent, streak, was_told): (Fields, bool, Option<u32>, Option<u32>, bool) =
            router.store.pipeline(&reads).await.map_err(store_status)?;
        let facts = Facts {
            live: !event.message_id.is_empty(),
            paired,
            vouched: guild::vouches(rules.config(), event, &router.clients).await?,
            recent_messages: recent.unwrap_or(0),
            bot_streak: streak.unwrap_or(0),
            inbox_full: false,
            busy_agents: busy_agents(&router.store, rules, event).await.map_err(store_status)?,
        };
        Ok(Self { facts, stored: Stored::from_fields(&fields).map_err(store_status)?, was_told })
    }
}

/// A bare `/stop` in a room is for whoever is at work there, which after a hand-off is not the listener.
async fn busy_agents(store: &Store, rules: &Rules, event: &Event) -> Result<Vec<String>, StoreError> {
    let is_stop = !event.is_direct() && ChatCommand::of(event).is_some_and(|command| command.is_stop());
    let Some(conversation) = event.peer.as_ref().filter(|_| is_stop) else { return Ok(Vec::new()) };
    let mut busy = Vec::new();
    for agent in &rules.config().agents.list {
        let session = Turn {
            agent_id: agent.id.clone(),
            session_key: room_key(&agent.id, &event.channel, conversation),
            audience: Audience::Room(event.room_name()).to_string(),
            ..Turn::default()
        };
        if !store.lane_entries::<String>(&session_lane(&session), 0, 1).await?.is_empty() {
            busy.push(session.agent_id);
        }
    }
    Ok(busy)
}

pub(super) fn rate_key(event: &Event) -> String {
    format!("sender-rate:{}", event.person())
}

pub(super) fn told_key(event: &Event) -> String {
    format!("sender-told:{}", event.person())
}

/// By room, as an answer in a new thread would otherwise start the count again.
pub(super) fn streak_key(event: &Event) -> String {
    format!("bot-streak:{}", if event.is_direct() { event.person() } else { event.room_name() })
}
