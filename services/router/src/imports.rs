//! Stores the pairings and conversations that an import left in the home, since it ran with no Redis.
//!
//! The router does this before it routes anything, and removes each file once it is stored. After a crash it does it
//! again, which changes nothing that was stored the first time.

use std::collections::HashSet;
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use guildhall_config::{Config, Home};
use guildhall_domain::{Audience, BotId, PersonId, SessionId};
use guildhall_proto::instant;
use guildhall_proto::router::{ImportedConversation, ImportedConversations, ImportedPairings};
use guildhall_proto::runtime::Session;
use guildhall_store::router::pairings;
use guildhall_store::runtime::session_moves::{SessionMove, WholeSession};
use guildhall_store::runtime::transcripts::Transcript;
use guildhall_store::{Commit, Store, StoreError};
use indexmap::IndexMap;
use prost::Message;
use tracing::{info, warn};

use crate::decide::{audience, private_key, room_key};

/// In the home. It holds [`ImportedPairings`].
pub const PAIRINGS_FILE: &str = "data/imported-pairings.pb";
/// In the home. It holds [`ImportedConversations`].
pub const CONVERSATIONS_FILE: &str = "data/imported-conversations.pb";
/// Older exchanges go to the archive, where search finds them.
const MAX_LIVE_EXCHANGES: usize = 100;

#[derive(Debug, thiserror::Error)]
enum ImportError {
    #[error(transparent)]
    File(#[from] io::Error),
    #[error(transparent)]
    Damaged(#[from] prost::DecodeError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("Redis has no room for {0} of its conversations")]
    NoRoom(usize),
}

/// A file that can't be stored does not keep the team from answering. It stays for the next start.
pub(crate) async fn take_in(home: &Home, store: &Store, config: &Config) {
    let (pairings, conversations) = (home.root().join(PAIRINGS_FILE), home.root().join(CONVERSATIONS_FILE));
    let outcomes = [
        (&pairings, store_pairings(&pairings, store).await),
        (&conversations, store_conversations(&conversations, store, config).await),
    ];
    for (file, outcome) in outcomes {
        match outcome {
            // There was no import, or another replica has been quicker.
            Err(ImportError::File(error)) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => warn!("can't store {}, and will try again at the next start: {error}", file.display()),
            Ok(count) => info!(count, "stored what the import left in {}", file.display()),
        }
    }
}

async fn store_pairings(file: &Path, store: &Store) -> Result<usize, ImportError> {
    let imported = ImportedPairings::decode(std::fs::read(file)?.as_slice())?;
    let mut commit = Commit::new();
    for pairing in &imported.pairings {
        let Some(sender) = &pairing.sender else { continue };
        let bot = BotId::new(&pairing.channel, &pairing.account_id);
        pairings::approve(&mut commit, &bot, &PersonId::new(&pairing.channel, &sender.id), pairing);
    }
    commit.run(store).await?;
    std::fs::remove_file(file)?;
    Ok(imported.pairings.len())
}

async fn store_conversations(file: &Path, store: &Store, config: &Config) -> Result<usize, ImportError> {
    let imported = ImportedConversations::decode(std::fs::read(file)?.as_slice())?;
    let mut by_session: IndexMap<SessionId, (Session, Vec<ImportedConversation>)> = IndexMap::new();
    for conversation in imported.conversations {
        let info = session_of(config, &conversation);
        let id = SessionId::new(&info.session_key, &info.audience);
        by_session.entry(id).or_insert_with(|| (info, Vec::new())).1.push(conversation);
    }
    let (now, kept) = (SystemTime::now(), config.agents.defaults.transcript_retention());
    let (mut stored, mut waiting) = (0, ImportedConversations::default());
    for (position, (id, (info, parts))) in by_session.into_iter().enumerate() {
        if Transcript::load(store, id.clone()).await?.info.is_some() {
            info!(session = info.session_key, "the store has this conversation already, so it is not imported");
            continue;
        }
        let mut change = SessionMove::default();
        // It counts as active now, so that a daily reset that fell during the move does not end it. Each is a moment
        // older than the one before, which keeps their order in lists.
        let active = now - Duration::from_millis(position as u64);
        let expiry = instant(Some((active + kept).into())).as_millisecond();
        let info = Session { update_time: Some(active.into()), ..info };
        change.create(&WholeSession { expiry, ..whole(info, &parts) });
        if change.run(store).await? {
            stored += 1;
        } else if Transcript::load(store, id).await?.info.is_none() {
            waiting.conversations.extend(parts);
        }
    }
    if waiting.conversations.is_empty() {
        std::fs::remove_file(file)?;
        return Ok(stored);
    }
    // What is stored leaves the file, so that a person who is forgotten does not come back from it.
    let mut rest = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file))?;
    rest.write_all(&waiting.encode_to_vec())?;
    rest.persist(file).map_err(|failed| failed.error)?;
    Err(ImportError::NoRoom(waiting.conversations.len()))
}

/// The session that the next message in this conversation will continue.
fn session_of(config: &Config, conversation: &ImportedConversation) -> Session {
    let (agent_id, place) = (&conversation.agent_id, conversation.place.clone().unwrap_or_default());
    let session_key = match place.peer.as_ref().filter(|_| !place.is_direct()) {
        Some(room) => room_key(agent_id, &place.channel, room),
        None => private_key(config, agent_id, &place),
    };
    Session {
        session_key: session_key.into(),
        audience: audience(config, &place).to_string(),
        agent_id: agent_id.clone(),
        channel: place.channel,
        ..Session::default()
    }
}

/// Joins the conversations that are one session here.
///
/// Where they come from, every conversation could read the owner's files. So tool calls, and a summary that was made
/// with them in view, are kept for the first owner alone. Everyone else keeps what they wrote and what they were told.
fn whole(info: Session, parts: &[ImportedConversation]) -> WholeSession {
    let is_owners = info.audience == Audience::Owner.to_string();
    let (mut session, mut seen) = (WholeSession { info, ..WholeSession::default() }, HashSet::new());
    for part in parts {
        let summarized = if is_owners { part.summarized as usize } else { 0 };
        if is_owners && !part.summary.is_empty() {
            session.summary = format!("{}\n\n{}", part.summary, session.summary).trim_end().to_owned();
        }
        // A thread may begin with a copy of the conversation that it came from.
        for (position, exchange) in part.exchanges.iter().enumerate().filter(|(_, it)| seen.insert(&it.turn_ids)) {
            let mut exchange = exchange.clone();
            if !is_owners {
                exchange.steps.clear();
            }
            if position < summarized { &mut session.archive } else { &mut session.live }.push(exchange);
        }
    }
    session.live.sort_by_key(|exchange| instant(exchange.end_time));
    let excess = session.live.len().saturating_sub(MAX_LIVE_EXCHANGES);
    session.archive.extend(session.live.drain(..excess));
    session.archive.sort_by_key(|exchange| instant(exchange.end_time));
    session.info.turns = session.exchanges().count() as u64;
    session
}
