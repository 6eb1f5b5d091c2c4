//! The preview for a chat: the whole reply so far, each time. The gateway shows the newest.

use guildhall_config::{Config, StreamReplies};
use guildhall_proto::common::{Draft, Outbound, Turn};
use guildhall_store::Store;
use guildhall_text::last_bytes;

use crate::guard::leaks::Leaks;
use crate::reply::directives;
use crate::text::plain;

/// A preview is one message, so the start of a very long reply would not be shown anyway.
const MAX_BYTES: usize = 32 * 1024;

pub struct Drafts {
    draft: Draft,
    pub was_published: bool,
}

impl Drafts {
    /// `None` unless the turn's chat shows replies as they are written.
    pub fn of(config: &Config, turn: &Turn, fence: u64) -> Option<Self> {
        let address = turn.reply_address.as_ref().filter(|_| turn.report_to.is_empty())?;
        let is_private = turn.audience().is_ok_and(|audience| !audience.is_room());
        let is_wanted = match config.channels.account(&address.channel, &address.account_id)?.common.stream_replies {
            StreamReplies::Private => is_private,
            StreamReplies::Always => true,
            StreamReplies::Off => false,
        };
        let post = || Outbound {
            address: Some(address.clone()),
            agent_id: turn.agent_id.clone(),
            turn_id: turn.id.clone(),
            ..Outbound::default()
        };
        is_wanted.then(|| Self {
            draft: Draft { post: Some(post()), activity: String::new(), fence, is_private },
            was_published: false,
        })
    }

    /// Says whether there was anything new to show.
    pub async fn show(&mut self, store: &Store, leaks: &Leaks, settled: &str) -> bool {
        // Taking a directive out could join the halves of a secret, so the guard comes last.
        let text = plain(last_bytes(leaks.safe_start(&directives::text_so_far(settled)), MAX_BYTES));
        let post = self.draft.post.get_or_insert_default();
        let is_new = !text.trim().is_empty() && text != post.text;
        if is_new {
            post.text = text;
            self.show_activity(store, String::new()).await;
        }
        is_new
    }

    pub async fn show_activity(&mut self, store: &Store, activity: String) {
        (self.draft.activity, self.was_published) = (activity, true);
        // A lost draft loses nothing, since the reply goes through the outbox.
        store.publish_draft(&self.draft).await.ok();
    }
}
