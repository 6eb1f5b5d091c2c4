//! One thread for each submission. Its first post opens it, and the rest wait until the platform has said which it is.

use std::sync::Arc;
use std::time::Duration;

use guildhall_proto::common::{Address, DeliveryStatus, Outbound};
use guildhall_store::redis::{self, Cmd};
use guildhall_store::{Commit, Job, Store};
use tonic::Status;

use super::desk::{Desk, Failure};
use super::{posts, records};

/// By submission: the post that opens its thread.
const OPENINGS: &str = "guild:openings";
/// By submission: its thread's id, which is empty where the platform has no threads.
const OPENED: &str = "guild:opened";
/// Ten seconds in all, after which the job is handed out again.
const POLLS: usize = 100;
const POLL: Duration = Duration::from_millis(100);

pub async fn handle(desk: Arc<Desk>, job: Job) -> Result<(), Failure> {
    let (store, post): (_, Outbound) = (&desk.store, job.entry()?);
    let (id, address) = (posts::submission_of(&post), post.address.clone().unwrap_or_default());
    let (opening, opened): (Option<String>, Option<String>) =
        store.pipeline(redis::pipe().hget(OPENINGS, id).hget(OPENED, id)).await?;
    let mut commit = Commit::new();
    let is_in_thread = !address.thread_id.is_empty();
    if let Some(thread_id) = is_in_thread.then(|| address.thread_id.clone()).or(opened) {
        // A Telegram topic is shared by many submissions, and a plain group has none: there, posts are replies.
        let as_reply = thread_id.is_empty() || address.channel == "telegram";
        let reply_to_id = if as_reply { address.reply_to_id.clone() } else { String::new() };
        let address = Address { thread_id, reply_to_id, new_thread_name: String::new(), ..address };
        if is_in_thread && !as_reply {
            records::claim_thread(&mut commit, &address, id);
        }
        commit.queue_outbound(&Outbound { address: Some(address), as_reply, ..post.clone() });
    } else {
        if opening.is_none() {
            Commit::under(&job.lease)
                .queue_outbound(&post)
                .write(&Cmd::hset(OPENINGS, id, &post.id))
                .run(store)
                .await?;
        }
        let thread_id = opened_by(store, &post.id).await?;
        commit.write(&Cmd::hset(OPENED, id, &thread_id)).write(&Cmd::hdel(OPENINGS, id));
        if !thread_id.is_empty() {
            records::claim_thread(&mut commit, &Address { thread_id, ..address }, id);
        }
    }
    Ok(commit.finish(&job).run(store).await?)
}

async fn opened_by(store: &Store, post_id: &str) -> Result<String, Failure> {
    for _ in 0..POLLS {
        match store.delivery(post_id).await? {
            Some(delivery) if matches!(delivery.status(), DeliveryStatus::Sent | DeliveryStatus::Dead) => {
                return Ok(delivery.thread_id);
            }
            _ => tokio::time::sleep(POLL).await,
        }
    }
    Err(Status::unavailable("a submission's thread is not open yet; see `guildhall channels status`").into())
}
