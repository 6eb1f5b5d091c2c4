//! Listing, reading, resetting and forgetting sessions.

use guildhall_domain::Audience;
use guildhall_proto::runtime::*;
use guildhall_rpc::store_status;
use guildhall_store::Commit;
use prost::Message;
use tonic::Status;

use super::{page, token};
use crate::Runtime;
use crate::sessions::{Sessions, Transcript, retention};

/// Keeps a page well under what a gRPC client takes by default.
const PAGE_BYTES: usize = 2 * 1024 * 1024;

pub async fn list(runtime: &Runtime, request: &ListSessionsRequest) -> Result<ListSessionsResponse, Status> {
    let (size, start) = page(request.page_size, &request.page_token, 50, 500)?;
    let listed = runtime.sessions.list(&request.agent_id, &request.audience, start.unwrap_or(0), size).await;
    let (sessions, next) = listed.map_err(store_status)?;
    Ok(ListSessionsResponse { sessions, next_page_token: token(next) })
}

/// Positions count from the archive's oldest exchange, so neither a new turn nor a compaction moves a page.
pub async fn get(runtime: &Runtime, request: GetTranscriptRequest) -> Result<GetTranscriptResponse, Status> {
    let (size, end) = page(request.page_size, &request.page_token, 20, 200)?;
    let Transcript { id, info, summary, exchanges: live, .. } = find(runtime, request.session).await?;
    let archived = runtime.sessions.archived_count(&id).await.map_err(store_status)?;
    let first = if request.include_archive { 0 } else { archived };
    let end = end.unwrap_or(usize::MAX).clamp(first, archived + live.len());
    let start = end.saturating_sub(size).max(first);

    let mut exchanges = runtime.sessions.archived(&id, start..end.min(archived)).await.map_err(store_status)?;
    exchanges.extend(live.into_iter().take(end.saturating_sub(archived)).skip(start.saturating_sub(archived)));
    let mut bytes = 0;
    let overflow = exchanges.iter().rposition(|exchange| {
        bytes += exchange.encoded_len();
        bytes > PAGE_BYTES
    });
    let left_out = overflow.map_or(0, |index| (index + 1).min(exchanges.len() - 1));
    exchanges.drain(..left_out);
    let next = Some(start + left_out).filter(|&next| next > first);
    Ok(GetTranscriptResponse { session: info, summary, exchanges, next_page_token: token(next) })
}

pub async fn reset(runtime: &Runtime, name: Option<SessionName>) -> Result<ResetSessionResponse, Status> {
    let mut transcript = find(runtime, name).await?;
    let (archived_exchanges, mut commit) = (transcript.exchanges.len() as u32, Commit::new());
    transcript.reset(&mut commit, retention(runtime.feed.current().config()));
    commit.run(&runtime.store).await.map_err(store_status)?;
    Ok(ResetSessionResponse { archived_exchanges })
}

pub async fn forget(runtime: &Runtime, request: &ForgetPersonRequest) -> Result<ForgetPersonResponse, Status> {
    if !matches!(request.audience.parse(), Ok(Audience::Person(_))) {
        return Err(Status::invalid_argument("name one person, as person:<channel>:<id>"));
    }
    runtime.sessions.forget(&request.audience, &request.agent_id, request.dry_run).await.map_err(store_status)
}

pub async fn find(runtime: &Runtime, name: Option<SessionName>) -> Result<Transcript, Status> {
    let SessionName { session_key, mut audience } = name.unwrap_or_default();
    if audience.is_empty() {
        let mut audiences = runtime.sessions.audiences_of(&session_key).await.map_err(store_status)?;
        if audiences.len() > 1 {
            let (count, some) = (audiences.len(), audiences[..audiences.len().min(10)].join(", "));
            let message = format!("{count} audiences have a session {session_key:?}; name one, such as: {some}");
            return Err(Status::failed_precondition(message));
        }
        audience = audiences.pop().unwrap_or_default();
    }
    let transcript = runtime.sessions.load(Sessions::id(&session_key, &audience)).await.map_err(store_status)?;
    if transcript.info.is_none() {
        return Err(Status::not_found(format!(
            "there is no session {session_key:?}; `guildhall sessions list` shows them"
        )));
    }
    Ok(transcript)
}
