//! The gRPC edge.

mod memory;
mod page;
mod skills;
mod workspace;

use std::sync::Arc;

use guildhall_config::Home;
use guildhall_proto::memory::Scope;
use guildhall_rpc::{Caller, Clients, Context};
use guildhall_store::{ConfigFeed, Store};
use tokio::sync::Semaphore;
use tonic::{Request, Response, Status};

use crate::embed::Embedder;
use crate::search::Finder;
use crate::skills::Catalogue;
use crate::skills::workshop::Workshop;
use crate::view::owner_scope;
use crate::{Error, View};

/// Bounds the threads that a burst of calls can start.
const MAX_BLOCKING_CALLS: usize = 32;

type Reply<T> = Result<Response<T>, Status>;

/// Cheap to clone.
#[derive(Clone)]
pub struct Service {
    pub home: Home,
    pub config: ConfigFeed,
    pub store: Store,
    pub workshop: Arc<Workshop>,
    clients: Clients,
    finder: Finder,
    catalogue: Arc<Catalogue>,
    blocking_calls: Arc<Semaphore>,
}

impl Service {
    pub fn new(context: &Context, config: ConfigFeed) -> Self {
        Self {
            home: context.home.clone(),
            config: config.clone(),
            store: context.store.clone(),
            workshop: Arc::new(Workshop::new(context.store.clone())),
            clients: context.clients.clone(),
            finder: Finder::new(Embedder::new(context.clients.clone()), config),
            catalogue: Arc::default(),
            blocking_calls: Arc::new(Semaphore::new(MAX_BLOCKING_CALLS)),
        }
    }

    async fn view(&self, scope: Option<&Scope>) -> Result<View, Error> {
        let scope = scope.ok_or_else(|| Error::Invalid("the request needs a scope with an agent_id".to_owned()))?;
        // The caller may have a newer config, with an agent that was added just now.
        if self.config.current().config().agent(&scope.agent_id).is_none() {
            self.config.refresh().await?;
        }
        View::new(&self.home, self.config.current(), scope)
    }

    /// The view that a request asks for.
    async fn view_for<T>(&self, request: &Request<T>, scope: fn(&T) -> &Option<Scope>) -> Result<View, Status> {
        let (caller, mut scope) = (Caller::of(request)?, scope(request.get_ref()).clone());
        scope.iter_mut().for_each(|scope| scope.audience = caller.audience(&scope.audience));
        Ok(self.view(scope.as_ref()).await?)
    }

    async fn owner_view(&self, agent_id: &str) -> Result<View, Error> {
        self.view(Some(&owner_scope(agent_id))).await
    }

    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let _permit = self.blocking_calls.acquire().await;
        tokio::task::spawn_blocking(work).await?
    }
}
