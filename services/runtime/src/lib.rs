//! The durable agent loop, its transcripts, its model providers and their budgets.

mod budget;
mod guard;
mod models;
mod notices;
mod peers;
mod prompt;
mod service;
mod sessions;
mod text;
mod turn;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use guildhall_config::Config;
use guildhall_proto::runtime::runtime_service_server::RuntimeServiceServer;
use guildhall_rpc::{Context, MAX_FILE_MESSAGE_BYTES, StartError};
use guildhall_store::{ConfigFeed, Queue, Store, Worker};
use parking_lot::Mutex;
use tonic::service::Routes;

use crate::guard::leaks::LeakWatch;
use crate::models::Models;
pub use crate::models::probe::{check_models, test_model_alone};
use crate::peers::Peers;
use crate::service::Service;
use crate::sessions::Sessions;
use crate::turn::PromptSizes;

const DEFAULT_MAX_CONCURRENT: u32 = 10_000;

/// What all turns and calls of one replica share.
struct Runtime {
    store: Store,
    feed: ConfigFeed,
    peers: Peers,
    models: Models,
    sessions: Sessions,
    leaks: LeakWatch,
    prompt_sizes: PromptSizes,
    /// How many turns are watching their inbox for a reason to stop.
    watchers: AtomicU32,
}

/// Runs the service until it is told to stop.
pub async fn run(context: Context) -> Result<(), StartError> {
    let (store, feed) = (context.store.clone(), context.config().await?);
    let snapshot = feed.current();
    check_pool(&context.agents, snapshot.config())?;
    let capacity = snapshot.config().agents.defaults.max_concurrent.unwrap_or(DEFAULT_MAX_CONCURRENT);
    let runtime = Arc::new(Runtime {
        peers: Peers::new(context.clients.clone()),
        models: Models::new(store.clone()).map_err(StartError::service)?,
        sessions: Sessions::new(store.clone()),
        leaks: LeakWatch::start(&store).await?,
        prompt_sizes: PromptSizes::default(),
        watchers: AtomicU32::new(0),
        store: store.clone(),
        feed: feed.clone(),
    });

    let sweeping = tokio::spawn(budget::abandoned::sweep(store.clone()));
    let service = Service::new(runtime.clone());
    let routes = Routes::new(RuntimeServiceServer::new(service).max_decoding_message_size(MAX_FILE_MESSAGE_BYTES));
    let take = move |job| turn::take(runtime.clone(), job);
    let worker = Worker::new(store, Queue::SESSIONS, capacity as usize, agents_served(context.agents, feed), take);
    let working = tokio::spawn(worker.run(context.shutdown.clone()));
    context.server.serve(routes).await?;
    sweeping.abort();
    working.await.map_err(StartError::service)
}

fn check_pool(pool: &[String], config: &Config) -> Result<(), StartError> {
    let Some(unknown) = pool.iter().find(|id| config.agent(id).is_none()) else { return Ok(()) };
    let known: Vec<&str> = config.agents.list.iter().map(|agent| agent.id.as_str()).collect();
    let known = known.join(", ");
    Err(StartError::service(format!("--agents names {unknown:?}, which is not in the config. Choose from: {known}.")))
}

/// The pool, or else every agent that the config has had: one that is removed may leave turns that must still end.
fn agents_served(pool: Vec<String>, feed: ConfigFeed) -> impl Fn() -> Vec<String> {
    let seen = Mutex::new(BTreeSet::new());
    move || {
        if !pool.is_empty() {
            return pool.clone();
        }
        let mut seen = seen.lock();
        seen.extend(feed.current().config().agents.list.iter().map(|agent| agent.id.clone()));
        seen.iter().cloned().collect()
    }
}
