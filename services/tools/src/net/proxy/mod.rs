//! A sandbox's network. It has nothing but loopback, where the service answers as its proxy and its name server.
//!
//! A program that reads `https_proxy` asks the proxy. One that does not is given a loopback address for each name, and
//! its connection there is carried in the same way.

mod authority;
mod carry;
mod gate;
pub mod hosts;
mod keys;
mod names;

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::net::{TcpListener, UdpSocket};
use tokio::task::block_in_place;
use tokio_util::sync::{CancellationToken, DropGuard};

pub use self::authority::bundle;
use self::gate::Gate;
pub use self::gate::{Contact, Denial, Reach, SkillReach, Visit};
pub use self::keys::Keys;
use crate::call::{Call, Holder};
use crate::output::ToolError;
use crate::sandbox::{Level, Net, NetNamespace};

/// A command can't listen on a port this low, so it is in nobody's way.
const PROXY_PORT: u16 = 1023;
const MAX_PORTS: usize = 200;
/// An unused network is kept this long, which saves the next command from making one.
const IDLE: Duration = Duration::from_secs(300);
const MAX_IDLE: usize = 32;

/// Each with when it was last asked for.
static SHARED: Mutex<BTreeMap<Holder, (Arc<Network>, Instant)>> = Mutex::new(BTreeMap::new());

pub struct Network {
    namespace: NetNamespace,
    gate: Arc<Gate>,
    ports: Vec<u16>,
    _serving: DropGuard,
}

impl Network {
    pub fn open(call: &Call, level: Level, reach: Reach) -> Result<Arc<Self>, ToolError> {
        let (ports, stop) = (ports(call, &reach), CancellationToken::new());
        let gate = Arc::new(Gate::new(call, reach, stop.clone()));
        let serve = || -> io::Result<NetNamespace> {
            let (namespace, sockets) = block_in_place(|| NetNamespace::new(level, &ports))?;
            for listener in sockets.listeners {
                listener.set_nonblocking(true)?;
                gate.spawn(carry::accept(gate.clone(), TcpListener::from_std(listener)?));
            }
            for socket in sockets.resolvers {
                socket.set_nonblocking(true)?;
                gate.spawn(names::answer(gate.names.clone(), UdpSocket::from_std(socket)?));
            }
            Ok(namespace)
        };
        let _serving = stop.drop_guard();
        let namespace = serve().map_err(|error| ToolError::failed(format!("its network can't be made: {error}")))?;
        Ok(Arc::new(Self { namespace, gate, ports, _serving }))
    }

    pub fn net(&self) -> Net {
        self.namespace.net()
    }

    /// Nothing leaves the network but during a visit, in whose name it is logged.
    pub fn visit(&self, call: &Call) -> Arc<Visit> {
        self.gate.visit(call)
    }
}

/// The proxy, as a program inside a network reaches it.
pub fn url() -> String {
    format!("http://127.0.0.1:{PROXY_PORT}")
}

/// The ports on which a program that knows no proxy is answered.
fn ports(call: &Call, reach: &Reach) -> Vec<u16> {
    let listed = match reach {
        Reach::Listed(skill) => {
            call.config().exec(call.agent()).hosts.iter().chain(skill.iter().flat_map(|it| &it.hosts)).collect()
        }
        Reach::Nothing | Reach::Web(_) => Vec::new(),
    };
    let mut ports: Vec<u16> =
        listed.into_iter().filter_map(|it| guildhall_domain::hosts::split(it).1).take(MAX_PORTS).collect();
    ports.extend([80, 443, PROXY_PORT]);
    ports.sort_unstable();
    ports.dedup();
    ports
}

/// The network that an agent's commands share in one audience, so that one reaches the server that another started.
pub fn shared(call: &Call, level: Level) -> Result<Arc<Network>, ToolError> {
    let (key, reach) = (call.holder(), Reach::Listed(None));
    let is_used = |network: &Arc<Network>| Arc::strong_count(network) > 1;
    {
        let mut networks = SHARED.lock();
        let is_crowded = networks.len() > MAX_IDLE;
        networks.retain(|its, (it, since)| is_used(it) || since.elapsed() < IDLE && (!is_crowded || *its == key));
        match networks.get_mut(&key) {
            Some((network, since)) if is_used(network) || network.ports == ports(call, &reach) => {
                *since = Instant::now();
                return Ok(network.clone());
            }
            _ => drop(networks.remove(&key)),
        }
    }
    let made = Network::open(call, level, reach)?;
    Ok(SHARED.lock().entry(key).or_insert((made, Instant::now())).0.clone())
}
