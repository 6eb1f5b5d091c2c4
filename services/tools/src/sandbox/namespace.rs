//! A network with nothing in it but loopback. The service stays outside, and serves sockets that were bound inside.

use std::io;
use std::net::{TcpListener, UdpSocket};
use std::os::fd::{AsRawFd, OwnedFd};

use super::{Level, Net};

/// It lasts as long as this, or a command or a socket in it.
pub struct NetNamespace {
    pub(super) user: OwnedFd,
    pub(super) net: OwnedFd,
}

pub struct Sockets {
    /// One for each port that was asked for, on every address.
    pub listeners: Vec<TcpListener>,
    /// Where a command's resolver asks.
    pub resolvers: Vec<UdpSocket>,
}

impl NetNamespace {
    /// Blocks for a few milliseconds.
    pub fn new(level: Level, ports: &[u16]) -> io::Result<(Self, Sockets)> {
        #[cfg(target_os = "linux")]
        return super::linux::ask_for_network(level, ports);
        #[cfg(not(target_os = "linux"))]
        Err(io::Error::other(format!("{}: {level:?} {ports:?}", super::NEEDS_LINUX)))
    }

    pub fn net(&self) -> Net {
        let path = |file: &OwnedFd| format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd()).into();
        Net::Own { user: path(&self.user), net: path(&self.net) }
    }
}
