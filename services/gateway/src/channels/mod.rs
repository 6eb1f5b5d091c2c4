//! Bot accounts on any chat platform: who holds each, what comes in, and what goes out.
//!
//! Each platform is an [`adapter::ChatPlatform`]. Leases, order, splitting and retries are written once, around it.

mod account;
pub mod adapter;
mod bridges;
pub mod cache;
pub mod commands;
pub mod error;
pub mod http;
mod inbound;
pub mod json;
mod outbox;
mod probe;
mod service;
mod supervisor;
pub mod text;
mod webhooks;

use std::sync::Arc;
use std::time::Duration;

use guildhall_domain::PersonId;
use guildhall_proto::gateway::bridge_service_server::BridgeServiceServer;
use guildhall_proto::gateway::channels_service_server::ChannelsServiceServer;
use guildhall_rpc::{Authenticator, Clients, MAX_FILE_MESSAGE_BYTES};
use guildhall_store::{ConfigFeed, Store};
use moka::sync::Cache;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use self::account::Accounts;
use self::adapter::ChatPlatform;
use self::bridges::Bridges;
use self::outbox::Previews;
use self::service::Service;

/// Each may hold a file of up to 25 MiB in memory.
const DOWNLOADS_AT_ONCE: usize = 16;
const ROUTER_CALLS_AT_ONCE: usize = 256;
const MEMBERSHIP_LIFETIME: Duration = Duration::from_secs(60);

/// The chat platforms, as one gateway serves them.
pub struct Channels(Arc<Shared>);

/// What the work of all accounts shares.
struct Shared {
    store: Store,
    clients: Clients,
    config: ConfigFeed,
    accounts: Accounts,
    /// Whether a bot is in a room.
    membership: Cache<(PersonId, String), bool>,
    previews: Previews,
    downloads: Semaphore,
    router_calls: Semaphore,
    shutdown: CancellationToken,
}

impl Channels {
    pub fn new(store: Store, clients: Clients, config: ConfigFeed, shutdown: CancellationToken) -> Self {
        Self(Arc::new(Shared {
            store,
            clients,
            config,
            accounts: Accounts::default(),
            membership: cache::expiring(MEMBERSHIP_LIFETIME),
            previews: Previews::new(),
            downloads: Semaphore::new(DOWNLOADS_AT_ONCE),
            router_calls: Semaphore::new(ROUTER_CALLS_AT_ONCE),
            shutdown,
        }))
    }

    pub fn service(&self, platforms: &'static [&'static ChatPlatform]) -> ChannelsServiceServer<Service> {
        ChannelsServiceServer::new(Service(self.0.clone(), platforms))
    }

    pub fn bridge_service(&self, authenticator: Authenticator) -> BridgeServiceServer<Bridges> {
        BridgeServiceServer::new(Bridges(self.0.clone(), authenticator))
            .max_decoding_message_size(MAX_FILE_MESSAGE_BYTES)
    }

    pub fn webhook_routes(&self) -> axum::Router {
        webhooks::routes(self.0.clone())
    }

    /// Connects the configured accounts, routes what they receive and delivers the outbox, until shutdown.
    pub async fn run(self, platforms: &[&'static ChatPlatform]) {
        tokio::join!(supervisor::follow_config(&self.0, platforms), webhooks::run(&self.0), outbox::run(&self.0));
    }
}
