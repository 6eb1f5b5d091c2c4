//! The roles, and where each is reached.

use std::collections::HashMap;
use std::net::TcpListener;
use std::str::FromStr;
use std::{fmt, io};

use guildhall_config::Env;
use tokio::net::TcpSocket;

use crate::StartError;

/// One of the services.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Role {
    Gateway,
    Router,
    Runtime,
    Tools,
    Memory,
    Scorer,
    Workflow,
}

impl Role {
    pub const ALL: &[Self] =
        &[Self::Gateway, Self::Router, Self::Runtime, Self::Tools, Self::Memory, Self::Scorer, Self::Workflow];

    pub fn name(self) -> &'static str {
        match self {
            Self::Gateway => "gateway",
            Self::Router => "router",
            Self::Runtime => "runtime",
            Self::Tools => "tools",
            Self::Memory => "memory",
            Self::Scorer => "scorer",
            Self::Workflow => "workflow",
        }
    }

    /// The variable that holds this role's `host:port`.
    pub fn address_variable(self) -> String {
        format!("GUILDHALL_{}_ADDR", self.name().to_uppercase())
    }

    /// The full names of the gRPC services that it serves.
    pub(crate) fn service_names(self) -> Vec<&'static str> {
        let package = format!("guildhall.{self}.");
        guildhall_proto::SERVICES.lines().filter(|name| name.starts_with(&package)).collect()
    }

    fn default_address(self) -> String {
        format!("127.0.0.1:{}", 7701 + self as u16)
    }
}

impl fmt::Display for Role {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl FromStr for Role {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let names = || Self::ALL.iter().map(|role| role.name()).collect::<Vec<_>>().join(", ");
        Self::ALL.iter().copied().find(|role| role.name() == name).ok_or_else(|| format!("the roles are {}", names()))
    }
}

/// The `host:port` of every role.
#[derive(Debug, Clone)]
pub struct Addresses(HashMap<Role, String>);

impl Addresses {
    pub fn from_env(env: &Env) -> Self {
        Self(Role::ALL.iter().filter_map(|&role| Some((role, env.get(&role.address_variable())?))).collect())
    }

    pub fn of(&self, role: Role) -> String {
        self.0.get(&role).cloned().unwrap_or_else(|| role.default_address())
    }

    pub fn set(&mut self, role: Role, address: String) {
        self.0.insert(role, address);
    }
}

/// Opens a port. `setting` is what the operator would change to choose another.
pub async fn bind(address: &str, setting: &str) -> Result<TcpListener, StartError> {
    let listen = async {
        let local = tokio::net::lookup_host(address).await?.next().ok_or(io::ErrorKind::AddrNotAvailable)?;
        let socket = if local.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(local)?;
        // The usual backlog drops connections when thousands of callers arrive together.
        socket.listen(16_384)?.into_std()
    };
    listen.await.map_err(|cause| StartError::Listen { address: address.to_owned(), setting: setting.to_owned(), cause })
}
