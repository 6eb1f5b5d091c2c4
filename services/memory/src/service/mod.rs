//! The gRPC edge.

mod forget;
mod memory;
mod skills;
mod storage;
mod workspace;
mod write;

use std::sync::Arc;

use guildhall_config::Home;
use guildhall_domain::{AgentId, Audience};
use guildhall_proto::memory::Scope;
use guildhall_rpc::paging::PageLimits;
use guildhall_rpc::{Caller, Clients, Context, StartError};
use guildhall_store::{ConfigFeed, Store};
use tokio::sync::Semaphore;
use tonic::{Request, Response, Status};

use crate::consolidation::Consolidator;
use crate::embed::Models;
use crate::search::Retriever;
use crate::skills::SkillCache;
use crate::skills::sandbox::Sandbox;
use crate::skills::version::Versions;
use crate::skills::workshop::Workshop;
use crate::storage::Storage;
use crate::{Error, View};

/// Bounds the threads that a burst of calls can start.
const MAX_BLOCKING_CALLS: usize = 32;
const MAX_PROMPT_READS: usize = 8;
const PAGES: PageLimits = PageLimits { default: 100, max: 1000 };

type Reply<T> = Result<Response<T>, Status>;

/// Cheap to clone.
#[derive(Clone)]
pub struct Service {
    pub home: Home,
    pub config: ConfigFeed,
    pub store: Store,
    pub workshop: Arc<Workshop>,
    pub storage: Storage,
    clients: Clients,
    pub retriever: Retriever,
    pub consolidator: Consolidator,
    skill_cache: Arc<SkillCache>,
    pub skill_versions: Versions,
    sandbox: Sandbox,
    blocking_calls: Arc<Semaphore>,
    /// Prompts have threads of their own, since every turn waits for one and a write may wait for a lock.
    prompt_reads: Arc<Semaphore>,
}

impl Service {
    pub fn new(context: &Context, config: ConfigFeed) -> Result<Self, StartError> {
        let (Context { home, clients, .. }, storage) = (context, Storage::new(context, config.clone())?);
        let retriever = Retriever::new(home, Models::new(clients.clone()), config.clone(), storage.store().clone());
        let no_lock = |error| StartError::service(format!("no lock can be taken in the home's data/locks: {error}"));
        Ok(Self {
            storage,
            home: context.home.clone(),
            config: config.clone(),
            store: context.store.clone(),
            workshop: Arc::new(Workshop::new(home, context.store.clone())),
            clients: context.clients.clone(),
            retriever: retriever.map_err(no_lock)?,
            consolidator: Consolidator {
                home: home.clone(),
                config,
                store: context.store.clone(),
                clients: clients.clone(),
            },
            skill_cache: Arc::default(),
            skill_versions: Versions::default(),
            sandbox: Sandbox::new(clients.clone()),
            blocking_calls: Arc::new(Semaphore::new(MAX_BLOCKING_CALLS)),
            prompt_reads: Arc::new(Semaphore::new(MAX_PROMPT_READS)),
        })
    }

    async fn view(&self, agent_id: &AgentId, audience: Audience) -> Result<View, Error> {
        // The caller may have a newer config, with an agent that was added just now.
        if self.config.current().config().agent(agent_id).is_none() {
            self.config.refresh().await?;
        }
        View::new(&self.home, self.config.current(), agent_id, audience)
    }

    /// The view that a request asks for.
    async fn view_for<T>(&self, request: &Request<T>, scope: fn(&T) -> &Option<Scope>) -> Result<View, Status> {
        let (caller, scope) = (Caller::of(request)?, scope(request.get_ref()).as_ref());
        let scope = scope.ok_or_else(|| Status::invalid_argument("the request needs a scope with an agent_id"))?;
        let audience = caller.audience(&scope.audience).parse().map_err(Error::Audience)?;
        Ok(self.view(&scope.agent_id.as_str().into(), audience).await?)
    }

    async fn owner_view(&self, agent_id: &str) -> Result<View, Error> {
        self.view(&agent_id.into(), Audience::Owner).await
    }

    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        run_blocking(&self.blocking_calls, work).await
    }
}

/// Runs on a blocking thread, once one of `threads` is free.
async fn run_blocking<T: Send + 'static>(
    threads: &Semaphore,
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let _permit = threads.acquire().await;
    tokio::task::spawn_blocking(work).await?
}
