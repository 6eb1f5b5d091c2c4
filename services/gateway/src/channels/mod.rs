//! Discord, Telegram and Slack: who holds each bot account, what comes in, and what goes out.
//!
//! Each platform is an [`adapter::Adapter`]. Leases, routing, splitting and retries are written once, around it.

pub mod accounts;
pub mod adapter;
pub mod cache;
pub mod commands;
pub mod fault;
pub mod http;
pub mod inbound;
pub mod outbox;
pub mod posted;
pub mod probe;
pub mod service;
pub mod text;

use std::sync::Arc;

use guildhall_proto::gateway::channels_service_server::ChannelsServiceServer;
use guildhall_rpc::{Clients, Context};
use guildhall_store::{ConfigFeed, Store};
use tokio_util::sync::CancellationToken;

use self::accounts::Accounts;
pub use self::service::Service;

/// The chat platforms, as one gateway serves them. Cheap to clone.
#[derive(Clone)]
pub struct Channels(Arc<Hub>);

/// What every account's work shares.
struct Hub {
    store: Store,
    clients: Clients,
    config: ConfigFeed,
    accounts: Accounts,
    shutdown: CancellationToken,
}

impl Channels {
    pub fn new(context: &Context, config: ConfigFeed) -> Self {
        Self(Arc::new(Hub {
            store: context.store.clone(),
            clients: context.clients.clone(),
            config,
            accounts: Accounts::default(),
            shutdown: context.shutdown.clone(),
        }))
    }

    pub fn service(&self) -> ChannelsServiceServer<Service> {
        ChannelsServiceServer::new(Service(self.0.clone()))
    }

    /// Connects the configured accounts and delivers the outbox, until `shutdown`.
    pub async fn run(self, shutdown: CancellationToken) {
        tokio::join!(accounts::follow_config(&self.0, &shutdown), outbox::worker(&self.0).run(shutdown.clone()));
    }
}
