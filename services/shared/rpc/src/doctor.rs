//! How a service reaches `doctor`, which needs every service's checks and so can't be imported by one.

use guildhall_config::Document;
use guildhall_report::{Checkup, Depth};

use crate::Clients;

/// The checks of `guildhall doctor`. The CLI gives each role one, as `Context::doctor`.
#[tonic::async_trait]
pub trait Doctor: Send + Sync {
    /// Checks the team. `serving` is the config version that serves, and `clients` must carry the operator's token.
    ///
    /// It leaves out what this process can't see, so it gives no finding that `guildhall doctor` would not give.
    async fn check(&self, depth: Depth, serving: &Document, clients: &Clients) -> Checkup;
}
