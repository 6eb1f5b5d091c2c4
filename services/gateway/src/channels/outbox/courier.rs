//! Posts the parts of one delivery, and records each, so that whoever takes over starts at the right one.

use std::time::Duration;

use futures::future::BoxFuture;
use guildhall_config::ReplyToMode;
use guildhall_proto::common::{Address, Delivery, DeliveryStatus, Outbound};
use guildhall_proto::gateway::{PostPart, PostPlan};
use guildhall_store::redis::Cmd;
use guildhall_store::{Commit, Job, RETENTION};
use prost::Message;
use sha2::{Digest, Sha256};
use tokio::time::{Instant, sleep};
use tracing::warn;

use super::plan::Plan;
use super::{Stop, note, record};
use crate::channels::adapter::{Adapter, Body, Found, Post, Posted};
use crate::channels::fault::{Backoff, Fault};
use crate::channels::{Hub, posted};

/// How long one call waits for a platform that is down or rate limiting.
const PATIENCE: Duration = Duration::from_secs(3600);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// With the pauses between them, these end within the few minutes that Discord remembers a nonce.
const MAX_UNCONFIRMED: usize = 6;

pub(super) struct Courier<'a> {
    pub hub: &'a Hub,
    pub job: &'a Job,
    pub adapter: &'a dyn Adapter,
    pub account_name: String,
    pub outbound: &'a Outbound,
    pub delivery: &'a mut Delivery,
}

impl Courier<'_> {
    /// The last part's record goes into `ending`, with the end of the job.
    pub async fn send(mut self, plan: Plan, ending: &mut Commit) -> Result<(), Stop> {
        let outbound = self.outbound;
        if !outbound.reaction.is_empty() {
            let address = outbound.address.clone().unwrap_or_default();
            let reacted = self.repeatedly(|| self.adapter.react(&address, &outbound.reaction)).await?;
            self.delivery.is_in_doubt = matches!(reacted, Err(Fault::Unconfirmed(_)));
            return Ok(reacted?);
        }
        let (mut address, parts) = self.begin(plan.address, plan.parts).await?;
        let buttons = |position| if position + 1 == parts.len() { outbound.buttons.as_slice() } else { &[] };
        let texts = parts.iter().enumerate().map(|(position, part)| Body::Text(part, buttons(position)));
        let bodies: Vec<Body> = texts.chain(outbound.files.iter().map(Body::File)).collect();
        let first = self.delivery.posted_ids.len();
        for (position, &body) in bodies.iter().enumerate().skip(first) {
            let as_reply = plan.replies == ReplyToMode::All || (plan.replies == ReplyToMode::First && position == 0);
            let post = Post { address: &address, key: key(&outbound.id, position), body, as_reply };
            let done = self.post(&post, position, position == first && self.job.is_takeover()).await?;

            self.delivery.is_in_doubt = false;
            let mut progress = Commit::under(&self.job.lease);
            let is_last = position + 1 == bodies.len();
            let commit = if is_last { &mut *ending } else { &mut progress };
            posted::record_author(commit, &self.account_name, &address.conversation_id, &done.id, &outbound.agent_id);
            self.delivery.posted_ids.push(done.id);
            if let Some(thread) = done.opened_thread {
                self.delivery.thread_id.clone_from(&thread);
                address.thread_id = thread;
            }
            if !is_last {
                record(&mut progress, self.delivery, DeliveryStatus::Sending);
                progress.run(&self.hub.store).await?;
            }
        }
        Ok(())
    }

    /// Settles the place and the cuts, and stores whatever a takeover could not work out again.
    async fn begin(&mut self, mut address: Address, parts: Vec<PostPart>) -> Result<(Address, Vec<PostPart>), Stop> {
        let plan_key = format!("channel:plan:{}", self.outbound.id);
        let is_resumed = self.delivery.status() != DeliveryStatus::Unspecified;
        let stored: Option<PostPlan> =
            if is_resumed { self.hub.store.message(&Cmd::get(&plan_key)).await? } else { None };
        let plan = stored.unwrap_or(PostPlan { parts });
        let count = plan.parts.len() + self.outbound.files.len();
        if count == 0 {
            return Err(Stop::Dead("it has nothing to post".to_owned()));
        }
        if !self.delivery.thread_id.is_empty() {
            address.thread_id.clone_from(&self.delivery.thread_id);
        }
        let opened = self.repeatedly(|| self.adapter.open(&address)).await?;
        self.delivery.is_in_doubt |=
            !address.new_thread_name.is_empty() && matches!(opened, Err(Fault::Unconfirmed(_)));
        let opened = opened?;
        if !address.new_thread_name.is_empty() {
            self.delivery.thread_id.clone_from(&opened.thread_id);
        }
        if count > 1 || !opened.thread_id.is_empty() {
            let mut commit = Commit::under(&self.job.lease);
            if count > 1 {
                commit.write(&Cmd::set_ex(&plan_key, plan.encode_to_vec(), RETENTION.as_secs()));
            }
            if !opened.thread_id.is_empty() {
                posted::record_thread(&mut commit, &self.account_name, &opened.thread_id);
            }
            record(&mut commit, self.delivery, DeliveryStatus::Sending);
            commit.run(&self.hub.store).await?;
        }
        Ok((opened, plan.parts))
    }

    /// Posts one part. When an attempt's outcome is unknown, it is looked for; where it can't be, it is resent once.
    async fn post(&mut self, post: &Post<'_>, position: usize, may_be_posted: bool) -> Result<Posted, Stop> {
        let mut doubt = may_be_posted.then(|| "a gateway stopped while it had the post".to_owned());
        let mut resent_blindly = false;
        let mut backoff = Backoff::up_to(LONGEST_PAUSE);
        for _ in 0..MAX_UNCONFIRMED {
            if let Some(cause) = doubt.take() {
                self.delivery.is_in_doubt = true;
                let unknown = format!("the outcome of part {} was unknown ({cause})", position + 1);
                let action = match self.repeatedly(|| self.adapter.find(post)).await?.unwrap_or(Found::CannotTell) {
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
            match self.patiently(|| self.adapter.post(post)).await? {
                Err(fault @ Fault::Unconfirmed(_)) => {
                    self.pause(backoff.after(&fault)).await?;
                    doubt = Some(fault.to_string());
                }
                settled => return Ok(settled?),
            }
        }
        Err(Stop::Dead(format!("part {} was never confirmed: {}", position + 1, doubt.unwrap_or_default())))
    }

    /// Like [`Self::patiently`], for a call that does little harm if it is made twice.
    async fn repeatedly<'c, T>(
        &self,
        call: impl Fn() -> BoxFuture<'c, Result<T, Fault>>,
    ) -> Result<Result<T, Fault>, Stop> {
        let mut backoff = Backoff::up_to(LONGEST_PAUSE);
        for _ in 1..MAX_UNCONFIRMED {
            let fault = match self.patiently(&call).await? {
                Err(fault @ Fault::Unconfirmed(_)) => fault,
                settled => return Ok(settled),
            };
            self.pause(backoff.after(&fault)).await?;
        }
        self.patiently(&call).await
    }

    /// Repeats a call for as long as it is certain that nothing was done.
    async fn patiently<'c, T>(
        &self,
        call: impl Fn() -> BoxFuture<'c, Result<T, Fault>>,
    ) -> Result<Result<T, Fault>, Stop> {
        let deadline = Instant::now() + PATIENCE;
        let mut backoff = Backoff::up_to(LONGEST_PAUSE);
        loop {
            let fault = match call().await {
                Err(fault @ (Fault::Throttled(_) | Fault::Unavailable(_))) => fault,
                settled => return Ok(settled),
            };
            let pause = backoff.after(&fault);
            if Instant::now() + pause > deadline {
                return Err(Stop::Dead(format!("the platform would not take it within an hour: {fault}")));
            }
            warn!(delivery = self.outbound.id, "a post waits: {fault}");
            self.pause(pause).await?;
        }
    }

    async fn pause(&self, time: Duration) -> Result<(), Stop> {
        self.hub.shutdown.run_until_cancelled(sleep(time)).await.ok_or(Stop::Leaving)
    }
}

fn key(delivery_id: &str, position: usize) -> String {
    hex::encode(&Sha256::digest(format!("{position} {delivery_id}"))[..12])
}
