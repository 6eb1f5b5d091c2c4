//! Reading a page of a conversation, and waiting for it to change.

use std::collections::HashMap;
use std::time::Duration;

use futures::future::try_join_all;
use guildhall_proto::common::chat_item::Subject;
use guildhall_proto::gateway::GetConversationResponse;
use guildhall_proto::runtime::{Exchange, GetTranscriptRequest, SessionName};
use guildhall_rpc::{paging, store_status};
use guildhall_store::tools::approvals;
use guildhall_store::{ChatMark, StoreError};
use prost::Message;
use sha2::{Digest, Sha256};
use tokio::time::{Instant, sleep};
use tonic::{Code, Status};

use super::Conversation;
use super::entries::{Entries, Recent, Stretch, answered_message};

const EXCHANGES_IN_A_PAGE: u32 = 20;
/// Under the deadline of a call that sets none.
const LONGEST_WAIT: Duration = Duration::from_secs(20);
const POLL: Duration = Duration::from_millis(250);
/// How often a conversation that changes while it is read is read again.
const READS: usize = 3;
/// The service that carries a command out answers at once, unless it is down.
const ANSWER_POLL: Duration = Duration::from_millis(25);
const ANSWER_POLLS: usize = 400;

/// A page as it was last read.
struct Page {
    mark: ChatMark,
    stretch: Stretch,
    recent: Recent,
}

impl Conversation<'_> {
    pub async fn read(&self, page_token: &str, known_version: &str) -> Result<GetConversationResponse, Status> {
        let end = (!page_token.is_empty()).then(|| paging::offset(page_token)).transpose()?;
        let deadline = Instant::now() + LONGEST_WAIT;
        let mut page = self.page(end, None).await?;
        let mut response = self.response(&page);
        while response.version == known_version && Instant::now() < deadline {
            if self.all.shutdown.run_until_cancelled(sleep(POLL)).await.is_none() {
                break;
            }
            if page.recent.is_open() || self.mark().await? != page.mark {
                page = self.page(end, Some(page)).await?;
                response = self.response(&page);
            }
        }
        Ok(response)
    }

    /// What code has posted in answer to a chat command, unless that takes too long.
    pub async fn answer_to(&self, message_id: &str) -> Result<Option<String>, Status> {
        for _ in 0..ANSWER_POLLS {
            let items = self.all.store.chat_items(&self.session_id()).await.map_err(store_status)?;
            for item in items.into_iter().rev() {
                match item.subject {
                    Some(Subject::Post(post)) if answered_message(&post) == Some(message_id) => {
                        return Ok(Some(post.text));
                    }
                    _ => {}
                }
            }
            sleep(ANSWER_POLL).await;
        }
        Ok(None)
    }

    /// It takes several reads, between which one turn can end and the next begin. So it is read until it has held still.
    async fn page(&self, end: Option<usize>, mut last: Option<Page>) -> Result<Page, Status> {
        let (mut mark, mut reads) = (self.mark().await?, 0);
        loop {
            let stretch = match last.filter(|last| last.mark.transcript == mark.transcript) {
                Some(unchanged) => unchanged.stretch,
                None => {
                    let next = if let Some(end) = end { self.exchange_at(end).await? } else { None };
                    Stretch { next, ..self.stretch(end, EXCHANGES_IN_A_PAGE).await? }
                }
            };
            let recent = self.recent(&stretch).await.map_err(store_status)?;
            let page = Page { mark, stretch, recent };
            (mark, reads) = (self.mark().await?, reads + 1);
            if mark == page.mark || reads == READS {
                return Ok(page);
            }
            last = Some(page);
        }
    }

    async fn mark(&self) -> Result<ChatMark, Status> {
        self.all.store.chat_mark(&self.session_id()).await.map_err(store_status)
    }

    pub(super) async fn exchange_at(&self, position: usize) -> Result<Option<Exchange>, Status> {
        Ok(self.stretch(Some(position.saturating_add(1)), 1).await?.exchanges.pop())
    }

    /// Up to `size` exchanges before position `end`, or else the last ones.
    async fn stretch(&self, end: Option<usize>, size: u32) -> Result<Stretch, Status> {
        let request = GetTranscriptRequest {
            session: Some(SessionName { session_key: self.session_key.clone(), audience: self.audience.clone() }),
            include_archive: true,
            page_size: size,
            page_token: end.map(|end| end.to_string()).unwrap_or_default(),
        };
        let transcript = match self.all.clients.runtime().get_transcript(request).await {
            Err(status) if status.code() == Code::NotFound => return Ok(Stretch::default()),
            answer => answer?.into_inner(),
        };
        Ok(Stretch { start: paging::offset(&transcript.next_page_token)?, exchanges: transcript.exchanges, next: None })
    }

    async fn recent(&self, stretch: &Stretch) -> Result<Recent, StoreError> {
        let (store, kept) = (&self.all.store, stretch.end_times());
        let items = store.chat_items(&self.session_id()).await?;
        let (mut turn_ids, mut approval_ids, mut is_in_stretch) = (Vec::new(), Vec::new(), false);
        for item in &items {
            // A turn may have been queued, and have asked for an approval, before the stretch's first exchange ended.
            is_in_stretch |= matches!(&item.subject, Some(Subject::TurnId(id)) if kept.contains_key(id.as_str()));
            match &item.subject {
                _ if !(stretch.spans(item.create_time) || is_in_stretch && stretch.lasts_past(item.create_time)) => {}
                Some(Subject::TurnId(id)) if !kept.contains_key(id.as_str()) => turn_ids.push(id.as_str().into()),
                Some(Subject::ApprovalId(id)) => approval_ids.push(id),
                _ => {}
            }
        }
        let turns = try_join_all(turn_ids.iter().map(|id| store.turn(id))).await?;
        let found = try_join_all(approval_ids.into_iter().map(|id| approvals::find(store, id))).await?;
        let turns: HashMap<_, _> = turns.into_iter().flatten().map(|record| (record.turn.id.clone(), record)).collect();
        // An approval's id is short, and may be given again once its record has gone.
        let own = found.into_iter().flatten().filter(|approval| approval.audience == self.audience);
        Ok(Recent { turns, approvals: own.map(|approval| (approval.id.clone(), approval)).collect(), items })
    }

    fn response(&self, Page { stretch, recent, .. }: &Page) -> GetConversationResponse {
        let earlier = stretch.since().map(|_| stretch.start.to_string());
        let response = GetConversationResponse {
            entries: Entries { agent_id: &self.agent_id, rights: self.rights }.of(stretch, recent),
            next_page_token: earlier.unwrap_or_default(),
            version: String::new(),
            is_working: recent.is_working(),
            may_decide: self.rights.may_decide,
        };
        GetConversationResponse { version: hex::encode(&Sha256::digest(response.encode_to_vec())[..12]), ..response }
    }
}
