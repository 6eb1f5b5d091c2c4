//! Which messages are the guild's business.

use guildhall_config::Config;
use guildhall_proto::common::{Event, Turn};
use guildhall_rpc::Clients;
use guildhall_store::Commit;
use tonic::Status;

/// A message that the guild's pipeline takes.
#[derive(Debug, Clone)]
pub struct Claim {
    pub reason: &'static str,
    pub config_path: String,
    pub detail: String,
}

impl Claim {
    pub fn queue(&self, _commit: &mut Commit, _event: &Event, _agent_id: &str, _audience: &str) {}
}

pub fn claim(_config: &Config, _event: &Event) -> Option<Claim> {
    None
}

pub async fn vouches(_config: &Config, _event: &Event, _clients: &Clients) -> Result<bool, Status> {
    Ok(false)
}

pub async fn brief(_config: &Config, _event: &Event, _clients: &Clients, _turn: &mut Turn) {}
