//! Posts the parts of one delivery, and records each, so that whoever takes over starts at the right one.

use std::time::Duration;

use futures::future::BoxFuture;
use guildhall_config::ReplyToMode;
use guildhall_domain::{JobId, PersonId, RunId};
use guildhall_proto::common::{Address, Delivery, DeliveryStatus, Outbound, OutboundFile, PostState};
use guildhall_proto::gateway::{PostPart, PostPlan};
use guildhall_proto::tools::{ReadReplyFileRequest, TurnFile};
use guildhall_rpc::failure_kind;
use guildhall_store::gateway::{MessageCopy, PostAuthor};
use guildhall_store::{Commit, Job, RetryPolicy};

use tokio::time::{Instant, sleep};
use tracing::warn;

use super::plan::{Plan, key};
use super::previews::{self, Ended};
use super::{Stop, note, receipts, record, unprompted};
use crate::channels::Shared;
use crate::channels::account::Account;
use crate::channels::adapter::{Body, Found, MessageSender, Post, Posted, Tracker};
use crate::channels::error::PlatformError;

/// How long one call waits for a platform that is down or rate limiting.
const LONGEST_WAIT: Duration = Duration::from_secs(3600);
const RETRY: RetryPolicy = RetryPolicy::new(Duration::from_secs(1), Duration::from_secs(30));
/// With the pauses between them, these end within the few minutes for which a platform remembers a post's key.
const MAX_UNCONFIRMED: usize = 6;

/// One gateway's attempt at a delivery.
pub(super) struct Attempt<'a> {
    pub shared: &'a Shared,
    pub job: &'a Job,
    pub sender: &'a dyn MessageSender,
    pub account: &'a Account,
    pub outbound: &'a Outbound,
    pub delivery: &'a mut Delivery,
}

impl Attempt<'_> {
    /// The last part's record goes into `ending`, with the end of the job.
    pub async fn send(&mut self, plan: Plan, ending: &mut Commit) -> Result<(), Stop> {
        let outbound = self.outbound;
        if !outbound.reaction.is_empty() {
            let address = outbound.address.clone().unwrap_or_default();
            let reacted = self.retry_until_confirmed(|| self.sender.react(&address, &outbound.reaction)).await?;
            self.delivery.is_in_doubt = reacted.as_ref().is_err_and(PlatformError::is_unconfirmed);
            return Ok(reacted?);
        }
        let turn = outbound.turn_id.as_str().into();
        let mut preview = if outbound.ends_preview { previews::end(self.shared, &turn).await? } else { None };
        let (mut address, parts) = self.begin(plan.address, plan.parts).await?;
        let buttons = |position| if position + 1 == parts.len() { outbound.buttons.as_slice() } else { &[] };
        let texts = parts.iter().enumerate().map(|(position, part)| Body::Text(part, buttons(position)));
        let bodies: Vec<Body> = texts.chain(outbound.files.iter().map(Body::File)).collect();
        let due: Vec<usize> = (0..bodies.len()).filter(|position| is_due(self.delivery, *position)).collect();
        for &position in &due {
            let body = bodies[position];
            let as_reply = plan.replies == ReplyToMode::All || (plan.replies == ReplyToMode::First && position == 0);
            let fetched = match body {
                Body::File(file) if !file.path.is_empty() => Some(self.fetch(file).await?),
                _ => None,
            };
            let post = Post { as_reply, ..self.part(&address, position, fetched.as_ref().map_or(body, Body::File)) };
            let mut progress = Commit::under(&self.job.lease);
            let is_last = due.last() == Some(&position);
            let commit = if is_last { &mut *ending } else { &mut progress };
            let in_place = match preview.take() {
                Some(preview) => self.replace(preview, &post, commit).await?,
                None => None,
            };
            let done = match in_place {
                Some(done) => done,
                None => self.post(&post, position, due.first() == Some(&position) && self.job.is_takeover()).await?,
            };
            self.record_part(commit, &post, position, done.id);
            if let Some(thread) = done.opened_thread {
                self.delivery.thread_id.clone_from(&thread);
                address.thread_id = thread;
            }
            if !is_last {
                record(&mut progress, self.delivery, DeliveryStatus::Sending);
                progress.run(&self.shared.store).await?;
            }
        }
        self.record_whole(ending, &address);
        Ok(())
    }

    pub fn part<'p>(&self, address: &'p Address, position: usize, body: Body<'p>) -> Post<'p> {
        let (conversation, delivery_id) = (address.conversation_id.clone(), self.outbound.id.clone());
        let tracker = Tracker { conversation, delivery_id, position: position as u32 };
        Post { tracker, ..Post::new(address, key(&self.outbound.id, position), body) }
    }

    /// Notes a part that the platform has accepted, and has given this id.
    pub fn record_part(&mut self, commit: &mut Commit, post: &Post<'_>, position: usize, id: String) {
        let (outbound, conversation) = (self.outbound, &post.address.conversation_id);
        self.delivery.is_in_doubt = false;
        self.shared.previews.bury(post.address);
        let author = PostAuthor { agent: outbound.agent_id.as_str().into(), is_unexposed: outbound.is_unexposed };
        commit.record_post_author(&self.account.id, conversation, &id, &author);
        if let Some(run) = run_of(outbound) {
            commit.record_post_of_run(&self.account.id, conversation, &id, &run);
        }
        if self.sender.quotes_by_id() {
            let content = match post.body {
                Body::Text(part, _) => part.plain.clone(),
                Body::File(file) => format!("(file: {})", file.name),
            };
            let person = PersonId::new(&post.address.channel, conversation);
            commit.record_message_copy(&id, &person, &MessageCopy { is_by_bot: true, content });
        }
        match self.delivery.posted_ids.get_mut(position) {
            Some(failed) => *failed = id,
            None => self.delivery.posted_ids.push(id),
        }
        receipts::forget(self.delivery, position);
    }

    /// Notes that the platform has accepted every part.
    pub fn record_whole(&mut self, ending: &mut Commit, address: &Address) {
        if self.sender.has_receipts() {
            ending.record_post_copy(self.outbound, &PersonId::new(&address.channel, &address.conversation_id));
        }
        self.remember(ending, address);
    }

    /// Has the agents of the conversation shown a post that nobody there asked for.
    pub fn remember(&mut self, ending: &mut Commit, address: &Address) {
        if !self.outbound.unprompted_for.is_empty() && !std::mem::replace(&mut self.delivery.is_remembered, true) {
            unprompted::remember(ending, self.shared.config.current().config(), self.outbound, address);
        }
    }

    /// Makes the preview the post, where a reader could not tell that from a new one. Otherwise it removes the preview.
    async fn replace(&self, preview: Ended, post: &Post<'_>, commit: &mut Commit) -> Result<Option<Posted>, Stop> {
        let fetches_links = self.account.platform.edits.as_ref().is_none_or(|edits| edits.may_fetch_links);
        // An edit pings nobody, and can't make a message a reply.
        let needs_post = |part: &PostPart| {
            !part.table.is_empty()
                || self.outbound.as_reply
                || self.outbound.text.contains("<@")
                || (fetches_links && part.markup.contains("://"))
        };
        if let Body::Text(part, buttons) = post.body
            && preview.is_where(post.address)
            && !needs_post(part)
            && !self.job.is_takeover()
            && self
                .retry_until_confirmed(|| self.sender.edit(post.address, &preview.post.id, part, buttons))
                .await?
                .is_ok()
        {
            commit.remove_preview(&self.outbound.turn_id.as_str().into());
            return Ok(Some(Posted::message(preview.post.id)));
        }
        preview.remove(self.sender, commit).await;
        Ok(None)
    }

    /// Gets the bytes of a file that is still among its turn's.
    async fn fetch(&self, file: &OutboundFile) -> Result<OutboundFile, Stop> {
        let read = async || {
            let file = Some(TurnFile { turn_id: file.turn_id.clone(), path: file.path.clone() });
            let read =
                self.shared.clients.tools().read_reply_file(ReadReplyFileRequest { file, check_only: false }).await;
            read.map_err(|status| PlatformError {
                kind: failure_kind(&status),
                code: String::new(),
                detail: status.message().to_owned(),
            })
        };
        let content = self.retry_until_confirmed(|| Box::pin(read())).await??.into_inner().content;
        Ok(OutboundFile { content, ..file.clone() })
    }

    /// Opens the thread if there is one, and stores what a takeover could not work out again: the thread and the cuts.
    async fn begin(&mut self, mut address: Address, parts: Vec<PostPart>) -> Result<(Address, Vec<PostPart>), Stop> {
        let id = self.outbound.delivery_id();
        let is_resumed = self.delivery.status() != DeliveryStatus::Unspecified;
        let stored = if is_resumed { self.shared.store.post_plan(&id).await? } else { None };
        let mut plan = stored.unwrap_or(PostPlan { parts, ..PostPlan::default() });
        let count = plan.parts.len() + self.outbound.files.len();
        if count == 0 {
            return Err(Stop::Dead("it has nothing to post".to_owned()));
        }
        if !self.delivery.thread_id.is_empty() {
            address.thread_id.clone_from(&self.delivery.thread_id);
        }
        let opened = self.retry_until_confirmed(|| self.sender.open(address.clone())).await?;
        self.delivery.is_in_doubt |=
            !address.new_thread_name.is_empty() && opened.as_ref().is_err_and(PlatformError::is_unconfirmed);
        let opened = opened?;
        if !address.new_thread_name.is_empty() {
            self.delivery.thread_id.clone_from(&opened.thread_id);
        }
        // Buttons are replaced later by what was decided, and that needs the text that stood above them.
        let has_buttons = !self.outbound.buttons.is_empty();
        if has_buttons {
            (plan.address, plan.buttons) = (Some(opened.clone()), self.outbound.buttons.clone());
        }
        if count > 1 || has_buttons || !opened.thread_id.is_empty() {
            let mut commit = Commit::under(&self.job.lease);
            if count > 1 || has_buttons {
                commit.record_post_plan(&id, &plan);
            }
            if !opened.thread_id.is_empty() {
                commit.record_post_in_thread(&self.account.id, &opened.thread_id);
            }
            record(&mut commit, self.delivery, DeliveryStatus::Sending);
            commit.run(&self.shared.store).await?;
        }
        Ok((opened, plan.parts))
    }

    /// Posts one part. When an attempt's outcome is unknown, it is looked for; where it can't be, it is resent once.
    pub async fn post(&mut self, post: &Post<'_>, position: usize, may_be_posted: bool) -> Result<Posted, Stop> {
        let mut doubt = may_be_posted.then(|| "a gateway stopped while it had the post".to_owned());
        let mut resent_blindly = false;
        let mut backoff = RETRY.backoff();
        for _ in 0..MAX_UNCONFIRMED {
            if let Some(cause) = doubt.take() {
                self.delivery.is_in_doubt = true;
                let unknown = format!("the outcome of part {} was unknown ({cause})", position + 1);
                let action = match self.find(post).await? {
                    Found::Posted(posted) => {
                        note(self.delivery, &format!("{unknown}, and it was found posted"));
                        return Ok(posted);
                    }
                    Found::SafeToRepeat => "it was sent again with no risk of a double",
                    Found::CannotTell if resent_blindly => return Err(Stop::Dead(format!("{unknown} again"))),
                    Found::CannotTell => {
                        resent_blindly = true;
                        "it was sent once more, so it may appear twice"
                    }
                };
                warn!(delivery = self.delivery.id, "{unknown}, and {action}");
                note(self.delivery, &format!("{unknown}, and {action}"));
            }
            match self.retry_while_unavailable(|| self.sender.post(post)).await? {
                Err(error) if error.is_unconfirmed() => {
                    self.pause(backoff.after(error.kind).unwrap_or_default()).await?;
                    doubt = Some(error.to_string());
                }
                settled => return Ok(settled?),
            }
        }
        Err(Stop::Dead(format!("part {} was never confirmed: {}", position + 1, doubt.unwrap_or_default())))
    }

    async fn find(&self, post: &Post<'_>) -> Result<Found, Stop> {
        if self.sender.has_receipts() {
            return Ok(receipts::find(&self.shared.store, self.job, self.delivery, &post.tracker).await?);
        }
        Ok(self.retry_until_confirmed(|| self.sender.find(post)).await?.unwrap_or(Found::CannotTell))
    }

    /// Like [`Self::retry_while_unavailable`], for a call that does little harm if it is made twice.
    async fn retry_until_confirmed<'c, T>(
        &self,
        call: impl Fn() -> BoxFuture<'c, Result<T, PlatformError>>,
    ) -> Result<Result<T, PlatformError>, Stop> {
        let mut backoff = RETRY.attempts(MAX_UNCONFIRMED).backoff();
        loop {
            let result = self.retry_while_unavailable(&call).await?;
            let unconfirmed = result.as_ref().err().filter(|error| error.is_unconfirmed());
            match unconfirmed.and_then(|error| backoff.after(error.kind)) {
                Some(pause) => self.pause(pause).await?,
                None => return Ok(result),
            }
        }
    }

    /// Repeats a call for as long as it is certain that nothing was done.
    async fn retry_while_unavailable<'c, T>(
        &self,
        call: impl Fn() -> BoxFuture<'c, Result<T, PlatformError>>,
    ) -> Result<Result<T, PlatformError>, Stop> {
        let deadline = Instant::now() + LONGEST_WAIT;
        let mut backoff = RETRY.backoff();
        loop {
            let error = match call().await {
                Err(error) if error.kind.is_transient() && !error.is_unconfirmed() => error,
                settled => return Ok(settled),
            };
            let pause = backoff.after(error.kind).unwrap_or_default();
            if Instant::now() + pause > deadline {
                return Err(Stop::Dead(format!("the platform would not take it within an hour: {error}")));
            }
            warn!(delivery = self.outbound.id, "a post waits: {error}");
            self.pause(pause).await?;
        }
    }

    async fn pause(&self, time: Duration) -> Result<(), Stop> {
        self.shared.shutdown.run_until_cancelled(sleep(time)).await.ok_or(Stop::Leaving)?;
        // A bridge may have come back on another gateway.
        if self.account.can_send() { Ok(()) } else { Err(Stop::Leaving) }
    }
}

/// Whether a part is still to be posted, or was accepted and then failed.
fn is_due(delivery: &Delivery, position: usize) -> bool {
    position >= delivery.posted_ids.len() || receipts::state_of(delivery, position) == PostState::Failed
}

/// The run whose output this is. Such a post has its job's id, and each further owner's copy has a number after that.
fn run_of(outbound: &Outbound) -> Option<RunId> {
    match JobId::parse(outbound.id.split('/').next()?)? {
        JobId::Run(id) if !id.contains(':') => Some(id),
        _ => None,
    }
}
