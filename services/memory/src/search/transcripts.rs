//! Keeping the index of an audience's conversations in step with the store.

use std::sync::Arc;

use guildhall_store::runtime::history::History;
use guildhall_store::{Store, StoreError};

use super::index::Index;
use super::pool::{IndexPool, OpenIndex};
use crate::conversations::Outlines;
use crate::{Error, View};

/// Sessions are indexed together until their texts come to this.
const BATCH_BYTES: usize = 4 << 20;
/// A session that is reset or cut while it is read is read again.
const TRIES: usize = 3;

pub struct Transcripts<'a> {
    pub pool: &'a IndexPool,
    pub open: &'a Arc<OpenIndex>,
    pub store: &'a Store,
    pub view: &'a View,
}

impl Transcripts<'_> {
    pub async fn refresh(&self) -> Result<(), Error> {
        let _reading = self.open.reading.lock().await;
        for _ in 1..TRIES {
            match self.catch_up().await {
                Err(Error::Store(StoreError::Conflict { .. })) => {}
                done => return done,
            }
        }
        self.catch_up().await
    }

    /// The text of one day of one session, as the store has it now.
    pub async fn read(&self, path: &str) -> Result<String, Error> {
        self.refresh().await?;
        let missing =
            || Error::NotFound(format!("there is no conversation {path}; give a path that memory_search returned"));
        let mut outlines = self.pool.with(self.open, Index::outlines).await?.into_iter();
        let (id, outline) = outlines.find(|(_, it)| it.days.iter().any(|day| day.path == path)).ok_or_else(missing)?;
        let history = History::of(self.store, vec![id.into()]).await?.pop().ok_or_else(missing)?;
        outline.read(self.store, self.view, &history, path).await?.ok_or_else(missing)
    }

    async fn catch_up(&self) -> Result<(), Error> {
        let Self { pool, open, store, view } = *self;
        let sessions = match view.config().memory.search_conversations {
            Some(false) => Vec::new(),
            _ => History::of_audience(store, &view.agent_id(), &view.audience).await?,
        };
        if sessions.is_empty() {
            return pool.with(open, Index::remove).await;
        }
        let mut outlines: Outlines = pool.with(open, Index::outlines).await?;
        let known: Vec<_> =
            sessions.iter().rev().map(|it| (it, outlines.remove(it.id.as_str()).unwrap_or_default())).collect();
        let (mut gone, mut updates, mut bytes) = (outlines.into_keys().collect::<Vec<_>>(), Vec::new(), 0);
        let stale: Vec<_> = known.into_iter().filter(|(history, outline)| !outline.is_current(view, history)).collect();
        let mut stale = stale.into_iter().peekable();
        while stale.peek().is_some() || !gone.is_empty() {
            if let Some((history, outline)) = stale.next() {
                let update = outline.update(store, view, history).await?;
                bytes += update.texts.iter().map(|(_, text)| text.len()).sum::<usize>();
                updates.push((outline, update));
            }
            if bytes >= BATCH_BYTES || stale.peek().is_none() {
                let (updates, gone) = (std::mem::take(&mut updates), std::mem::take(&mut gone));
                pool.with(open, move |index| index.update_sessions(updates, &gone)).await?;
                bytes = 0;
            }
        }
        Ok(())
    }
}
