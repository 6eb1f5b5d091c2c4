//! The creator guild: submit, score, review, approve, publish.
//!
//! [`rules`] decides everything. [`desk`] loads its state and commits what follows, and the rest brings inputs to the
//! desk: chat messages, gRPC calls, deadlines, and the results of slow work.

mod analytics;
mod audit;
mod briefing;
mod chat;
mod chores;
mod desk;
mod forms;
mod manuscript;
mod posts;
mod publish;
mod records;
mod report;
mod rules;
mod service;
mod threads;
mod tool;
mod wording;

use std::sync::Arc;
use std::time::Duration;

use guildhall_proto::common::{Event, Turn};
use guildhall_proto::workflow::guild_service_server::GuildServiceServer;
use guildhall_rpc::application::Hosted;
use guildhall_rpc::{Context, MAX_FILE_MESSAGE_BYTES};
use guildhall_store::{ConfigFeed, Job, Queue, Worker};
use tokio_util::sync::CancellationToken;
use tonic::Status;
use tonic::service::Routes;
use tracing::warn;

use self::desk::{Desk, Failure};
pub use self::wording::Wording;
use guildhall_store::clock::Clock;

/// `GuildMessage`s from the router, in one lane.
const INBOX: Queue = Queue::named("guild");
/// `GuildChore`s: one lane for publishing, and one for each submission's other work.
const CHORES: Queue = Queue::named("guild-chores");
/// `Outbound`s for a submission's thread: a lane for each submission.
const POSTS: Queue = Queue::named("guild-posts");
const TICK: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Guild(Arc<Desk>);

/// The guild's [`Constructor`](guildhall_rpc::application::Constructor).
pub fn application(context: &Context, feed: ConfigFeed, clock: Clock) -> Arc<dyn Hosted> {
    Arc::new(Guild(Arc::new(Desk::new(context, feed, clock))))
}

#[tonic::async_trait]
impl Hosted for Guild {
    fn name(&self) -> &'static str {
        guildhall_config::guild::NAME
    }

    fn add_services(&self, routes: Routes) -> Routes {
        routes.add_service(GuildServiceServer::new(self.clone()).max_decoding_message_size(MAX_FILE_MESSAGE_BYTES))
    }

    async fn recognizes(&self, event: &Event) -> Result<bool, Status> {
        self.knows(&event.person(), event.is_from_bot()).await
    }

    async fn briefing(&self, event: &Event) -> Result<String, Status> {
        self.facts_for(event).await
    }

    async fn run_tool(&self, _tool: &str, arguments_json: &str, turn: &Turn) -> Result<String, Status> {
        tool::decide(self, arguments_json, turn).await
    }

    async fn run(&self, stop: CancellationToken) {
        tokio::join!(
            self.worker(INBOX, 1, chat::handle).run(stop.clone()),
            self.worker(CHORES, 8, chores::handle).run(stop.clone()),
            self.worker(POSTS, 64, threads::handle).run(stop.clone()),
            stop.run_until_cancelled(self.keep_time()),
        );
    }
}

impl Guild {
    fn worker<Work>(&self, queue: Queue, capacity: usize, handle: fn(Arc<Desk>, Job) -> Work) -> Worker
    where
        Work: Future<Output = Result<(), Failure>> + Send + 'static,
    {
        let (desk, partitions) = (self.0.clone(), || vec![Queue::ALL.to_owned()]);
        Worker::new(desk.store.clone(), queue, capacity, partitions, move |job| handle(desk.clone(), job))
    }

    async fn keep_time(&self) {
        let mut was_failing = false;
        loop {
            tokio::time::sleep(TICK).await;
            let kept = self.0.keep_deadlines().await;
            if let (Err(failure), false) = (&kept, was_failing) {
                warn!("the guild's deadlines wait: {failure}");
            }
            was_failing = kept.is_err();
        }
    }
}
