//! The durable agent loop, its transcripts, its model providers and their budgets.

mod budget;
mod guard;
pub mod imported;
mod localized;
mod models;
mod notices;
mod outage;
mod peers;
mod preparation;
mod preview;
mod prompt;
mod replay;
mod reply;
mod service;
mod sessions;
mod steps;
mod text;
mod tool_names;
mod turn;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use guildhall_config::Config;
use guildhall_proto::runtime::runtime_service_server::RuntimeServiceServer;
use guildhall_rpc::{Context, MAX_FILE_MESSAGE_BYTES, Serving, StartError};
use guildhall_store::{ConfigFeed, Queue, Store, Worker};
use tonic::service::Routes;
use tracing::warn;

use crate::guard::leaks::LeakGuard;
use crate::models::Models;
pub use crate::models::probe::{check_models, test_model_alone};
use crate::peers::Peers;
use crate::service::Service;
use crate::turn::PromptSizes;

guildhall_text::phrases!();

const DEFAULT_MAX_CONCURRENT: u32 = 10_000;

/// What all turns and calls of one replica share.
struct Runtime {
    store: Store,
    feed: ConfigFeed,
    peers: Peers,
    models: Models,
    leaks: LeakGuard,
    prompt_sizes: PromptSizes,
    /// How many turns are watching their inbox for a reason to stop.
    watchers: AtomicU32,
}

/// Runs the service until it is told to stop.
pub fn run(context: Context) -> Serving {
    Box::pin(serve(context))
}

async fn serve(context: Context) -> Result<(), StartError> {
    let (store, feed) = (context.store.clone(), context.config().await?);
    let snapshot = feed.current();
    check_pool(&context.agents, snapshot.config())?;
    let capacity = snapshot.config().agents.defaults.max_concurrent.unwrap_or(DEFAULT_MAX_CONCURRENT);
    let runtime = Arc::new(Runtime {
        peers: Peers::new(context.clients.clone()),
        models: Models::new(store.clone()).map_err(StartError::service)?,
        leaks: LeakGuard::start(&store).await?,
        prompt_sizes: PromptSizes::default(),
        watchers: AtomicU32::new(0),
        store: store.clone(),
        feed: feed.clone(),
    });

    let sorting = tokio::spawn(sessions::keep_sorted(store.clone(), feed.clone()).await);
    let sweeping = tokio::spawn(budget::sweep_abandoned_holds(store.clone()));
    let service = Service::new(runtime.clone());
    let routes = Routes::new(RuntimeServiceServer::new(service).max_decoding_message_size(MAX_FILE_MESSAGE_BYTES));
    let take = move |job| turn::take(runtime.clone(), job);
    let agents = agents_served(context.agents, &store, feed);
    let worker = Worker::new(store, Queue::SESSIONS, capacity as usize, agents, take);
    let working = tokio::spawn(worker.run(context.shutdown.clone()));
    context.server.serve(routes).await?;
    sweeping.abort();
    sorting.abort();
    working.await.map_err(StartError::service)
}

/// An unknown agent is only a warning, as long as the pool has another agent to serve.
fn check_pool(pool: &[String], config: &Config) -> Result<(), StartError> {
    let unknown: Vec<&String> = pool.iter().filter(|id| config.agent(id).is_none()).collect();
    let Some(first) = unknown.first() else { return Ok(()) };
    let known = agent_ids(config).join(", ");
    let problem = format!("--agents names {first:?}, which is not in the config. Choose from: {known}.");
    if unknown.len() == pool.len() {
        return Err(StartError::service(problem));
    }
    warn!("{problem}");
    Ok(())
}

fn agent_ids(config: &Config) -> Vec<String> {
    config.agents.list.iter().map(|agent| agent.id.clone()).collect()
}

/// The pool's agents, or else every agent. Agents that have left the config are added while they have queued turns.
fn agents_served(pool: Vec<String>, store: &Store, feed: ConfigFeed) -> impl Fn() -> Vec<String> + use<> {
    let departed = store.orphaned_partitions(Queue::SESSIONS, feed.clone(), agent_ids);
    move || {
        let own = if pool.is_empty() { agent_ids(feed.current().config()) } else { pool.clone() };
        let all: BTreeSet<String> = own.into_iter().chain(departed.borrow().iter().cloned()).collect();
        all.into_iter().collect()
    }
}
