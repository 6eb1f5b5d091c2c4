//! Replies while they are written: the drafts that runtimes publish, and the messages that show them.

use futures::{Stream, StreamExt};
use guildhall_domain::TurnId;
use guildhall_proto::common::Draft;
use guildhall_proto::gateway::PreviewPost;
use prost::Message;
use redis::Cmd;

use crate::{Commit, RETENTION, Store, StoreError, decode};

const DRAFTS: &str = "turn-drafts";

fn key(turn: &TurnId) -> String {
    format!("channel:preview:{turn}")
}

impl Commit {
    pub fn record_preview(&mut self, turn: &TurnId, preview: &PreviewPost) -> &mut Self {
        self.write(&Cmd::set_ex(key(turn), preview.encode_to_vec(), RETENTION.as_secs()))
    }

    pub fn remove_preview(&mut self, turn: &TurnId) -> &mut Self {
        self.delete(&key(turn))
    }
}

impl Store {
    pub async fn preview(&self, turn: &TurnId) -> Result<Option<PreviewPost>, StoreError> {
        self.message(&Cmd::get(key(turn))).await
    }

    pub async fn publish_draft(&self, draft: &Draft) -> Result<(), StoreError> {
        self.query(&Cmd::publish(DRAFTS, draft.encode_to_vec())).await
    }

    /// The drafts from now on. It ends when the connection does.
    pub async fn drafts(&self) -> Result<impl Stream<Item = Draft> + use<>, StoreError> {
        let published = self.subscribe(DRAFTS).await?;
        Ok(published.filter_map(|message| std::future::ready(decode(message.get_payload_bytes()).ok())))
    }
}
