//! Saving a note, with what comes before and after: the notes that it may replace, and its consolidation.

use std::path::Path;
use std::time::Duration;

use guildhall_proto::instant;
use guildhall_proto::memory::{Hit, Layer, WriteNoteRequest, WriteNoteResponse};
use guildhall_provenance::Mark;
use jiff::Timestamp;
use tokio::time::timeout;

use super::Service;
use crate::notes::correction::{Correction, key};
use crate::notes::layout::{LOGS, LONG_TERM};
use crate::search::own_paths;
use crate::text::normalize;
use crate::{Error, View, notes};

const RELATED_SHOWN: usize = 3;
/// How many notes one message can be about.
const RELATED_ALLOWED: usize = 12;
/// A note is saved without the related ones if they take longer, as when a large index is first built.
const RELATED_WAIT: Duration = Duration::from_secs(2);

impl Service {
    pub(super) async fn write(
        &self,
        view: View,
        layer: Layer,
        request: WriteNoteRequest,
    ) -> Result<WriteNoteResponse, Error> {
        let WriteNoteRequest { text, replaces, deletes, persons_words, note_time, .. } = request;
        let time = note_time.map_or_else(Timestamp::now, |time| instant(Some(time)));
        let normalized =
            |quotes: Vec<String>| quotes.iter().map(|it| normalize(it)).filter(|it| !it.trim().is_empty()).collect();
        let mut correction = Correction { replaces: normalized(replaces), deletes: normalized(deletes), allowed: None };
        let owned = view.clone();
        let written = if correction.is_empty() {
            let related = self.replaceable(&view, layer, &text, persons_words.is_some()).await;
            WriteNoteResponse { related, ..self.blocking(move || notes::write(&owned, layer, &text, time)).await? }
        } else {
            if let Some(words) = persons_words {
                correction.allowed = Some(self.retriever.related(&view, &words, RELATED_ALLOWED).await?);
            }
            self.blocking(move || notes::correct(&owned, (layer, &text, time), &correction, own_paths(&owned))).await?
        };
        if Path::new(&written.path).starts_with(LOGS) {
            // The note is saved. If this fails, the hourly round finds it.
            self.consolidator.queue(&view).await.ok();
        }
        Ok(written)
    }

    /// The notes that a new one may replace. An index that can't be used must not cost the note.
    async fn replaceable(&self, view: &View, layer: Layer, text: &str, is_exposed: bool) -> Vec<Hit> {
        if matches!(layer, Layer::Group | Layer::State) {
            return Vec::new();
        }
        let found = timeout(RELATED_WAIT, self.retriever.related(view, text, RELATED_ALLOWED)).await;
        let mut seen = vec![key(text)];
        let is_wanted = |hit: &Hit| {
            let is_new = !seen.contains(&key(&hit.snippet));
            seen.push(key(&hit.snippet));
            // Nobody has asked for these, so they must not expose a conversation.
            let is_safe = is_exposed || Mark::of(&hit.snippet).is_none();
            is_new && is_safe && (hit.path == LONG_TERM || Path::new(&hit.path).starts_with(LOGS))
        };
        found.into_iter().flatten().flatten().filter(is_wanted).take(RELATED_SHOWN).collect()
    }
}
