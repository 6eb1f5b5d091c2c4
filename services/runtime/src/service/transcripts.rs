//! Listing, reading, resetting and forgetting sessions.

use guildhall_domain::{Audience, SessionId, SessionKey};
use guildhall_proto::runtime::*;
use guildhall_rpc::paging::{self, PageLimits};
use guildhall_rpc::store_status;
use guildhall_store::Commit;
use guildhall_store::runtime::session_index;
use guildhall_store::runtime::transcripts::Transcript;
use prost::Message;
use tonic::Status;

use super::filter;
use crate::Runtime;

const SESSION_PAGE: PageLimits = PageLimits { default: 50, max: 500 };
const EXCHANGE_PAGE: PageLimits = PageLimits { default: 20, max: 200 };
/// Keeps a page well under what a gRPC client takes by default.
const PAGE_BYTES: usize = 2 * 1024 * 1024;
const READ_AT_ONCE: usize = 8;

pub async fn list(runtime: &Runtime, request: &ListSessionsRequest) -> Result<ListSessionsResponse, Status> {
    let (size, start) = (SESSION_PAGE.size(request.page_size), paging::offset(&request.page_token)?);
    let Ok(audience) = filter::<&str>(&request.audience).map(str::parse::<Audience>).transpose() else {
        // No session is stored under a name that is not an audience.
        return Ok(ListSessionsResponse::default());
    };
    let agent = filter(&request.agent_id);
    let listed = session_index::list(&runtime.store, agent.as_ref(), audience.as_ref(), start, size).await;
    let (sessions, next) = listed.map_err(store_status)?;
    Ok(ListSessionsResponse { sessions, next_page_token: token(next) })
}

/// Positions count from the archive's oldest exchange, so neither a new turn nor a compaction moves a page.
pub async fn get(runtime: &Runtime, request: GetTranscriptRequest) -> Result<GetTranscriptResponse, Status> {
    let size = EXCHANGE_PAGE.size(request.page_size);
    let end = filter(&request.page_token).map(paging::offset).transpose()?;
    let (mut transcript, _) = find(runtime, request.session).await?;
    let live = std::mem::take(&mut transcript.exchanges);
    let archived = transcript.archived_count(&runtime.store).await.map_err(store_status)?;
    let first = if request.include_archive { 0 } else { archived };
    let end = end.unwrap_or(usize::MAX).clamp(first, archived + live.len());
    let start = end.saturating_sub(size).max(first);

    // It is read from its end, a few exchanges at a time, since only the newest of them may fit in the page.
    let mut exchanges: Vec<Exchange> =
        live.into_iter().take(end.saturating_sub(archived)).skip(start.saturating_sub(archived)).collect();
    let mut bytes: usize = exchanges.iter().map(Message::encoded_len).sum();
    let mut unread = start..end.min(archived);
    while !unread.is_empty() && bytes <= PAGE_BYTES {
        let from = unread.end.saturating_sub(READ_AT_ONCE).max(start);
        let earlier = transcript.archived(&runtime.store, from..unread.end).await.map_err(store_status)?;
        bytes += earlier.iter().map(Message::encoded_len).sum::<usize>();
        exchanges.splice(..0, earlier);
        unread.end = from;
    }
    while bytes > PAGE_BYTES && exchanges.len() > 1 {
        bytes -= exchanges.remove(0).encoded_len();
    }
    let next = Some(end - exchanges.len()).filter(|&next| next > first && next < end);
    Ok(GetTranscriptResponse {
        session: transcript.info,
        summary: transcript.summary,
        exchanges,
        next_page_token: token(next),
    })
}

pub async fn reset(runtime: &Runtime, name: Option<SessionName>) -> Result<ResetSessionResponse, Status> {
    let (mut transcript, _) = find(runtime, name).await?;
    let (archived_exchanges, mut commit) = (transcript.exchanges.len() as u32, Commit::new());
    transcript.reset(&mut commit, runtime.feed.current().config().agents.defaults.transcript_retention());
    commit.run(&runtime.store).await.map_err(store_status)?;
    Ok(ResetSessionResponse { archived_exchanges })
}

pub async fn forget(runtime: &Runtime, request: &ForgetPersonRequest) -> Result<ForgetPersonResponse, Status> {
    let Ok(Audience::Person(person)) = request.audience.parse() else {
        return Err(Status::invalid_argument("name one person, as person:<channel>:<id>"));
    };
    let (agent, mut commit) = (filter(&request.agent_id), Commit::new());
    let removed =
        session_index::forget(&runtime.store, &mut commit, &person, agent.as_ref()).await.map_err(store_status)?;
    if !request.dry_run {
        commit.run(&runtime.store).await.map_err(store_status)?;
    }
    Ok(removed)
}

pub async fn find(runtime: &Runtime, name: Option<SessionName>) -> Result<(Transcript, Audience), Status> {
    let SessionName { session_key, audience } = name.unwrap_or_default();
    let not_found =
        || Status::not_found(format!("there is no session {session_key:?}; `guildhall sessions list` shows them"));
    let key = SessionKey::from(&session_key);
    let audience = if audience.is_empty() { only_audience(runtime, &key).await? } else { audience.parse().ok() };
    let audience = audience.ok_or_else(not_found)?;
    let transcript = Transcript::load(&runtime.store, SessionId::new(&key, &audience)).await.map_err(store_status)?;
    if transcript.info.is_some() { Ok((transcript, audience)) } else { Err(not_found()) }
}

async fn only_audience(runtime: &Runtime, key: &SessionKey) -> Result<Option<Audience>, Status> {
    let mut audiences = session_index::audiences_of(&runtime.store, key).await.map_err(store_status)?;
    if audiences.len() > 1 {
        let (count, key) = (audiences.len(), key.as_str());
        let some = audiences.iter().take(10).map(Audience::to_string).collect::<Vec<_>>().join(", ");
        let message = format!("{count} audiences have a session {key:?}; name one, such as: {some}");
        return Err(Status::failed_precondition(message));
    }
    Ok(audiences.pop())
}

fn token(position: Option<usize>) -> String {
    position.map(|position| position.to_string()).unwrap_or_default()
}
