//! The connections to one role: one address, or every replica that a name resolves to.

use std::collections::HashSet;
use std::net::SocketAddr;
use std::sync::OnceLock;
use std::time::Duration;

use tokio::sync::mpsc::Sender;
use tonic::Status;
use tonic::transport::channel::Change;
use tonic::transport::{Channel, Endpoint};

use crate::{CONNECTION_WINDOW_BYTES, Role, StartError};

const LOOKUP_INTERVAL: Duration = Duration::from_secs(2);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const PING_INTERVAL: Duration = Duration::from_secs(10);

pub(crate) struct Target {
    pub role: Role,
    address: String,
    endpoint: Endpoint,
    channel: OnceLock<Channel>,
}

impl Target {
    pub fn new(role: Role, address: String) -> Result<Self, StartError> {
        match endpoint(&address).filter(|endpoint| endpoint.uri().port().is_some() && !address.contains('/')) {
            Some(endpoint) => Ok(Self { role, address, endpoint, channel: OnceLock::new() }),
            None => Err(StartError::BadAddress { variable: role.address_variable(), address }),
        }
    }

    pub fn transport(&self) -> Channel {
        let connect = || {
            if self.address.parse::<SocketAddr>().is_ok() || self.endpoint.uri().host() == Some("localhost") {
                return self.endpoint.connect_lazy();
            }
            let (channel, changes) = Channel::balance_channel(64);
            tokio::spawn(follow_name(self.address.clone(), changes));
            channel
        };
        self.channel.get_or_init(connect).clone()
    }

    pub fn unreachable(&self) -> Status {
        let Self { role, address, .. } = self;
        let variable = role.address_variable();
        Status::unavailable(format!(
            "the {role} service does not answer at {address}. Start it (`guildhall up`), or correct {variable}."
        ))
    }
}

fn endpoint(address: &str) -> Option<Endpoint> {
    let endpoint = Endpoint::from_shared(format!("http://{address}")).ok()?;
    Some(
        endpoint
            .connect_timeout(CONNECT_TIMEOUT)
            .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
            .http2_keep_alive_interval(PING_INTERVAL)
            .keep_alive_timeout(PING_INTERVAL),
    )
}

/// Keeps the balancer's endpoints equal to what the name resolves to, for as long as the channel lives.
async fn follow_name(address: String, changes: Sender<Change<String, Endpoint>>) {
    let mut known = HashSet::new();
    while !changes.is_closed() {
        let found: HashSet<String> = match tokio::net::lookup_host(&address).await {
            Ok(found) => found.map(|replica| replica.to_string()).collect(),
            // With no endpoint a call would hang. The name itself fails fast, and works as soon as it resolves.
            Err(_) if known.is_empty() => HashSet::from([address.clone()]),
            Err(_) => known.clone(),
        };
        let added = found.difference(&known).filter_map(|new| Some(Change::Insert(new.clone(), endpoint(new)?)));
        let removed = known.difference(&found).cloned().map(Change::Remove);
        let updates: Vec<_> = added.chain(removed).collect();
        for update in updates {
            changes.send(update).await.ok();
        }
        known = found;
        tokio::time::sleep(LOOKUP_INTERVAL).await;
    }
}
