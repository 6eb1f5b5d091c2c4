//! Keeps one preview up to date, as often as its platform allows.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use guildhall_config::ReplyToMode;
use guildhall_domain::{FailureKind, TurnId};
use guildhall_proto::common::{Address, Draft, Outbound};
use guildhall_proto::gateway::{PostPart, PreviewPost};
use guildhall_store::Commit;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tracing::debug;

use super::{Ended, Preview, preview_key};
use crate::channels::account::Account;
use crate::channels::adapter::{Body, Edits, MessageSender, Post};
use crate::channels::error::{PlatformError, unless_refused};
use crate::channels::outbox::plan::Plan;
use crate::channels::{Shared, text};

/// After this long with nothing new, the turn is looked up, and a draft is shown again before it lapses.
const QUIET: Duration = Duration::from_secs(20);
const LONGEST: Duration = Duration::from_secs(3600);
const CURSOR: &str = " ▍";

/// What the platform has been given so far.
enum Shown {
    Nothing,
    Draft(Address),
    Message(Address, String),
}

struct Showing<'a> {
    shared: &'a Shared,
    account: &'a Account,
    sender: &'a dyn MessageSender,
    turn: &'a TurnId,
    preview: &'a Preview,
    shown: Shown,
}

pub(super) async fn run(shared: Arc<Shared>, account: Arc<Account>, turn: TurnId, preview: Arc<Preview>) {
    let _stopped = preview.stopped.clone().drop_guard();
    if let (Ok(adapter), Some(edits)) = (&account.adapter, &account.platform.edits) {
        let mut showing = Showing {
            shared: &shared,
            account: &account,
            sender: &*adapter.sender,
            turn: &turn,
            preview: &preview,
            shown: Shown::Nothing,
        };
        if let Err(error) = showing.follow(edits).await {
            debug!(turn = turn.as_str(), "a reply is no longer shown as it is written: {error}");
            shared.previews.ended.insert(turn.clone(), ());
        }
    }
    shared.previews.shown.lock().remove(&turn);
}

impl Showing<'_> {
    /// A call that has begun is never cut short, so that the reply can't be overwritten by a late one.
    async fn follow(&mut self, edits: &Edits) -> Result<(), PlatformError> {
        let (store, stop) = (&self.shared.store, &self.preview.stop);
        let (result, earlier) = tokio::try_join!(store.turn_result(self.turn), store.preview(self.turn))?;
        match earlier {
            _ if result.is_some() => return Ok(()),
            Some(PreviewPost { address: Some(address), id }) if !id.is_empty() => {
                self.shown = Shown::Message(address, id);
                self.preview.is_buried.store(true, Ordering::Relaxed);
            }
            Some(_) => return Err(PlatformError::refused("another gateway may have posted it")),
            None => {}
        }
        let (mut drafts, deadline) = (self.preview.newest.subscribe(), Instant::now() + LONGEST);
        drafts.mark_changed();
        while self.account.is_served() && Instant::now() < deadline {
            let Some(news) = stop.run_until_cancelled(timeout(QUIET, drafts.changed())).await else { break };
            if news.is_err() && store.turn_result(self.turn).await?.is_some() {
                return self.clear_away().await;
            } else if news.is_err() && !matches!(self.shown, Shown::Draft(_)) {
                continue;
            }
            let slot = self.shared.previews.book(&self.account.id, edits.pause_for_bot);
            let Some(()) = stop.run_until_cancelled(sleep_until(slot)).await else { break };
            let draft = drafts.borrow_and_update().clone();
            let mut pause = if draft.is_private { edits.pause_in_private } else { edits.pause_in_room };
            match self.show(draft).await {
                Ok(()) => {}
                Err(error) if error.is_refusal() => return Err(error),
                Err(error) => {
                    pause = if let FailureKind::Throttled(asked) = error.kind { asked.max(pause) } else { pause * 3 };
                    drafts.mark_changed();
                }
            }
            stop.run_until_cancelled(sleep(pause)).await;
        }
        Ok(())
    }

    /// The turn has ended, and no reply has taken the preview's place.
    async fn clear_away(&self) -> Result<(), PlatformError> {
        if let Some(post) = self.shared.store.preview(self.turn).await? {
            let mut commit = Commit::new();
            Ended { turn: self.turn.clone(), post, is_last: false }.remove(self.sender, &mut commit).await;
            commit.run(&self.shared.store).await?;
        }
        Ok(())
    }

    async fn show(&mut self, draft: Draft) -> Result<(), PlatformError> {
        let Some((plan, part)) = self.render(draft).await else { return Ok(()) };
        let key = preview_key(self.turn);
        match &self.shown {
            Shown::Message(address, id) => return self.sender.edit(address, id, &part, &[]).await,
            Shown::Draft(address) => return self.sender.show_draft(address, &key, &part).await.map(drop),
            Shown::Nothing => {}
        }
        let address = self.sender.open(plan.address).await?;
        if unless_refused(self.sender.show_draft(&address, &key, &part).await)? == Some(true) {
            self.shown = Shown::Draft(address);
            return Ok(());
        }
        // It is recorded first, so that whoever delivers the reply looks for it even if this gateway dies now.
        let mut record = PreviewPost { address: Some(address.clone()), id: String::new() };
        Commit::new().record_preview(self.turn, &record).run(&self.shared.store).await?;
        self.shared.previews.bury(&address);
        self.preview.is_buried.store(false, Ordering::Relaxed);
        let post =
            Post { as_reply: plan.replies != ReplyToMode::Off, ..Post::new(&address, key, Body::Text(&part, &[])) };
        record.id = match self.sender.post(&post).await {
            Ok(posted) => posted.id,
            // Another attempt could leave two.
            Err(error) if error.is_unconfirmed() => return Err(PlatformError::refused(error.detail)),
            Err(error) => {
                Commit::new().remove_preview(self.turn).run(&self.shared.store).await?;
                return Err(error);
            }
        };
        self.shown = Shown::Message(address, record.id.clone());
        Ok(Commit::new().record_preview(self.turn, &record).run(&self.shared.store).await?)
    }

    /// A preview is one message, so it shows the last of those that the reply would be cut into.
    async fn render(&self, Draft { post, activity, .. }: Draft) -> Option<(Plan, PostPart)> {
        let (post, snapshot) = (post?, self.shared.config.current());
        let outbound = Outbound { text: format!("{}\n\n{activity}", text::inert(&post.text)), ..post };
        let settings = snapshot.config().channels.account(self.account.id.platform(), self.account.id.local_id())?;
        let mut plan = Plan::new(snapshot.config(), self.account.platform, settings, &outbound).await.ok()?;
        let mut part = plan.parts.pop()?;
        if activity.is_empty() {
            part.markup.push_str(CURSOR);
            part.plain.push_str(CURSOR);
        }
        Some((plan, part))
    }
}
