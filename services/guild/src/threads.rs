//! One thread for each submission. Its first post opens it, and the rest wait until the platform has said which it is.

use std::sync::Arc;
use std::time::Duration;

use guildhall_proto::common::{Address, DeliveryStatus, Outbound};
use guildhall_store::{Commit, Job, Store};
use tonic::Status;

use crate::engine::Engine;
use crate::error::GuildError;
use crate::posts;
use crate::records::{self, ThreadState};

/// Ten seconds in all, after which the job is handed out again.
const POLLS: usize = 100;
const POLL: Duration = Duration::from_millis(100);

pub async fn handle(engine: Arc<Engine>, job: Job, post: Outbound) -> Result<(), GuildError> {
    let (store, id) = (&engine.store, posts::submission_of(&post));
    let address = post.address.clone().unwrap_or_default();
    let is_in_thread = !address.thread_id.is_empty();
    let state = match is_in_thread {
        true => ThreadState::Open(address.thread_id.clone()),
        false => records::thread_state(store, id).await?,
    };
    let mut commit = Commit::new();
    if let ThreadState::Open(thread_id) = state {
        let as_reply = thread_id.is_empty() || posts::has_topics(&address);
        let reply_to_id = if as_reply { address.reply_to_id.clone() } else { String::new() };
        let address = Address { thread_id, reply_to_id, new_thread_name: String::new(), ..address };
        if is_in_thread && !as_reply {
            records::claim_thread(&mut commit, &address, id);
        }
        commit.queue_outbound(&Outbound { address: Some(address), as_reply, ..post.clone() });
    } else {
        if matches!(state, ThreadState::NotOpened) {
            let mut opening = Commit::under(&job.lease);
            records::mark_thread_opening(&mut opening, id, &post);
            opening.queue_outbound(&post).run(store).await?;
        }
        let thread_id = opened_by(store, &post.id).await?;
        records::mark_thread_open(&mut commit, id, &thread_id);
        if !thread_id.is_empty() {
            records::claim_thread(&mut commit, &Address { thread_id, ..address }, id);
        }
    }
    Ok(commit.finish(&job).run(store).await?)
}

/// Waits until the post is delivered or given up on, and returns the id of the thread that it opened.
async fn opened_by(store: &Store, post_id: &str) -> Result<String, GuildError> {
    for _ in 0..POLLS {
        match store.delivery(&post_id.into()).await? {
            Some(delivery) if matches!(delivery.status(), DeliveryStatus::Sent | DeliveryStatus::Dead) => {
                return Ok(delivery.thread_id);
            }
            _ => tokio::time::sleep(POLL).await,
        }
    }
    Err(Status::unavailable("a submission's thread is not open yet; see `guildhall channels status`").into())
}
