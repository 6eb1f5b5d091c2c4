//! The creator guild: submit, score, review, approve, publish. It is also the pattern for a new application.
//!
//! - `descriptor/` declares its config section, commands, tools and the messages that it claims.
//! - This file connects it to the workflow role, through [`Hosted`].
//! - `chat`, `service`, `tool` and `chores` turn messages, gRPC calls, tool calls and slow work into inputs.
//! - `submit` and `adopt` first look up what the rules must know of a text, through `compare` and `publish`.
//! - `rules` decides what follows from an input. It does no I/O.
//! - `engine` loads the state from `records`, applies the rules, and commits the result with all that `dispatch` queues.

mod act;
mod adopt;
mod analytics;
mod audit;
mod briefing;
mod chat;
mod chores;
mod compare;
mod context;
mod dispatch;
mod engine;
mod error;
mod findings;
mod forget;
mod forms;
mod manuscript;
mod posts;
mod publish;
mod reading;
mod records;
mod report;
mod rules;
mod service;
mod stuck;
mod submit;
mod threads;
mod tool;
mod wording;

use std::sync::Arc;
use std::time::Duration;

use guildhall_config::guild::NAME;
use guildhall_domain::PersonId;
use guildhall_proto::common::{Event, Turn};
use guildhall_proto::workflow::ForgetMemberResponse;
use guildhall_proto::workflow::guild_service_server::GuildServiceServer;
use guildhall_rpc::MAX_FILE_MESSAGE_BYTES;
use guildhall_rpc::application::Hosted;
use guildhall_store::application::WorkQueue;
use guildhall_store::clock::Clock;
use guildhall_store::{ConfigFeed, Job, Worker};
use prost::Message;
use tokio_util::sync::CancellationToken;
use tonic::Status;
use tonic::service::Routes;
use tracing::warn;

use self::engine::Engine;
use self::error::GuildError;
use self::records::{CHECKS, CHORES, INBOX, POSTS};
use self::service::Service;
pub use self::wording::Wording;

guildhall_text::phrases!();

const DEADLINE_CHECK_INTERVAL: Duration = Duration::from_millis(500);

struct Guild(Arc<Engine>);

/// The guild's [`Constructor`](guildhall_rpc::application::Constructor).
pub fn application(role: &guildhall_rpc::Context, feed: ConfigFeed, clock: Clock) -> Arc<dyn Hosted> {
    Arc::new(Guild(Arc::new(Engine::new(role, feed, clock))))
}

#[tonic::async_trait]
impl Hosted for Guild {
    fn name(&self) -> &'static str {
        NAME
    }

    fn add_services(&self, routes: Routes) -> Routes {
        let service = GuildServiceServer::new(Service(self.0.clone()));
        routes.add_service(service.max_decoding_message_size(MAX_FILE_MESSAGE_BYTES))
    }

    async fn recognizes(&self, event: &Event) -> Result<bool, Status> {
        self.0.is_creators_account(&event.person(), event.is_from_bot()).await
    }

    async fn briefing(&self, event: &Event) -> Result<String, Status> {
        briefing::brief(&self.0, event).await
    }

    async fn run_tool(&self, tool: &str, arguments_json: &str, turn: &Turn) -> Result<String, Status> {
        tool::run(&self.0, tool, arguments_json, turn).await
    }

    async fn forget(&self, ids: &[PersonId], dry_run: bool) -> Result<ForgetMemberResponse, Status> {
        self.0.forget(ids, dry_run).await
    }

    async fn run(&self, stop: CancellationToken) {
        tokio::join!(
            self.worker(INBOX, 1, chat::handle).run(stop.clone()),
            self.worker(CHORES, 8, chores::handle).run(stop.clone()),
            self.worker(CHECKS, 8, chores::handle).run(stop.clone()),
            self.worker(POSTS, 64, threads::handle).run(stop.clone()),
            stop.run_until_cancelled(self.watch_deadlines()),
        );
    }
}

impl Guild {
    fn worker<M, Work>(&self, queue: WorkQueue<M>, capacity: usize, handle: fn(Arc<Engine>, Job, M) -> Work) -> Worker
    where
        M: Message + Default + 'static,
        Work: Future<Output = Result<(), GuildError>> + Send + 'static,
    {
        let engine = self.0.clone();
        queue.worker(&self.0.store, capacity, move |job, entry| handle(engine.clone(), job, entry))
    }

    async fn watch_deadlines(&self) {
        let mut was_failing = false;
        loop {
            tokio::time::sleep(DEADLINE_CHECK_INTERVAL).await;
            let checked = self.0.check_deadlines().await;
            if let (Err(error), false) = (&checked, was_failing) {
                warn!("the guild's deadlines can't be checked just now: {error}");
            }
            was_failing = checked.is_err();
        }
    }
}
