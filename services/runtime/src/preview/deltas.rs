//! The preview for an API caller: each piece of the reply once, in order.

use guildhall_domain::TurnId;
use guildhall_proto::common::{TurnEvent, turn_event::News};
use guildhall_store::Store;

use crate::guard::leaks::Leaks;
use crate::reply::directives;
use crate::text::{identifier, plain};

pub struct Deltas {
    pub turn_id: TurnId,
    pub fence: u64,
    pub shows_tools: bool,
    /// Whether the reply's directives are carried out, and so are no part of its text.
    pub has_directives: bool,
    pub shown: String,
}

impl Deltas {
    /// Says whether there was anything new to show.
    pub async fn show(&mut self, store: &Store, leaks: &Leaks, settled: &str) -> bool {
        let directed = self.has_directives.then(|| directives::text_so_far(settled));
        let settled = directed.as_deref().unwrap_or(settled);
        // What was shown was reasoning. Its opening tag was in the chat template, so only the closing tag revealed it.
        if !self.shown.starts_with(settled) && !settled.starts_with(&self.shown) {
            self.withdraw(store).await;
        }
        let safe = leaks.safe_start(settled.strip_prefix(self.shown.as_str()).unwrap_or_default());
        if !safe.is_empty() {
            self.shown.push_str(safe);
            self.publish(store, News::TextDelta(plain(safe))).await;
        }
        !safe.is_empty()
    }

    pub async fn withdraw(&mut self, store: &Store) {
        if !std::mem::take(&mut self.shown).is_empty() {
            self.publish(store, News::PreviewVoid(true)).await;
        }
    }

    pub async fn tool_started(&self, store: &Store, name: &str) {
        if self.shows_tools {
            self.publish(store, News::ToolStarted(identifier(name))).await;
        }
    }

    async fn publish(&self, store: &Store, news: News) {
        let event = TurnEvent { turn_id: self.turn_id.to_string(), fence: self.fence, news: Some(news) };
        // Listeners fall back on the stored result when Redis drops them, so a lost preview loses nothing.
        store.publish_preview(&event).await.ok();
    }
}
