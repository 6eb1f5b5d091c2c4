//! Making and entering user, network and process namespaces. Only a process with one thread may.

use std::error::Error;
use std::fs::{self, File};
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Stdio;

use caps::{CapSet, Capability};
use nix::sched::{CloneFlags, setns, unshare};
use rustix::net::{
    AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags, SocketType, recv, recvmsg, send, sendmsg, socket,
};
use rustix::process::{getgid, getuid};

use crate::sandbox::{Level, NETWORK, Net, NetNamespace, Sandbox, Sockets, helper};

/// Who a command is in a root of its own. Programs that find themselves root behave differently, or refuse to run.
pub const USER_ID: u32 = 1000;
/// As many as the kernel passes in one message.
const MAX_FILES: usize = 253;
/// The name server of a root of its own.
pub const RESOLVER: Ipv4Addr = Ipv4Addr::LOCALHOST;

type Outcome = Result<(), Box<dyn Error>>;

fn new_user(level: Level) -> Outcome {
    let (user, group) = (getuid().as_raw(), getgid().as_raw());
    unshare(CloneFlags::CLONE_NEWUSER).map_err(|error| format!("a user namespace is refused: {error}"))?;
    let map = |outer| format!("{} {outer} 1", if level == Level::OwnRoot { USER_ID } else { outer });
    for (file, text) in [("setgroups", "deny".to_owned()), ("uid_map", map(user)), ("gid_map", map(group))] {
        fs::write(format!("/proc/self/{file}"), text)
            .map_err(|error| format!("a user namespace gives no rights here: {error}"))?;
    }
    Ok(())
}

/// Puts this process in the command's network, and has its next child start the command's other namespaces.
pub fn enter(sandbox: &Sandbox) -> Outcome {
    match &sandbox.net {
        Net::Own { user, net } => {
            let (user, net) = (File::open(user)?, File::open(net)?);
            setns(user, CloneFlags::CLONE_NEWUSER)?;
            setns(net, CloneFlags::CLONE_NEWNET)?;
        }
        Net::None | Net::Host => new_user(sandbox.level)?,
    }
    unshare(CloneFlags::CLONE_NEWPID | CloneFlags::CLONE_NEWIPC)?;
    // The next stage needs these to make its root, and would lose them as it starts.
    for capability in [Capability::CAP_SYS_ADMIN, Capability::CAP_SYS_CHROOT] {
        caps::raise(None, CapSet::Inheritable, capability)?;
        caps::raise(None, CapSet::Ambient, capability)?;
    }
    Ok(())
}

/// In the service: has a process of ours make a network, and takes its namespaces and sockets.
pub fn ask_for_network(level: Level, ports: &[u16]) -> io::Result<(NetNamespace, Sockets)> {
    let (ours, theirs) = UnixStream::pair()?;
    let order = serde_json::to_string(&(level, ports))?;
    let made = helper(NETWORK).arg(order).stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).output()?;
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_FILES))];
    let mut received = RecvAncillaryBuffer::new(&mut space);
    recvmsg(&ours, &mut [IoSliceMut::new(&mut [0])], &mut received, RecvFlags::CMSG_CLOEXEC | RecvFlags::DONTWAIT).ok();
    let failure = || io::Error::other(String::from_utf8_lossy(&made.stderr).trim().to_owned());
    let Some(RecvAncillaryMessage::ScmRights(mut files)) = received.drain().next() else { return Err(failure()) };
    let (user, net) = files.next().zip(files.next()).ok_or_else(failure)?;
    let listeners = files.by_ref().take(ports.len()).map(TcpListener::from).collect();
    Ok((NetNamespace { user, net }, Sockets { listeners, resolvers: files.map(UdpSocket::from).collect() }))
}

/// The other side of [`ask_for_network`].
pub fn make_network() -> Outcome {
    let (level, ports): (Level, Vec<u16>) = serde_json::from_str(&std::env::args().nth(3).unwrap_or_default())?;
    new_user(level)?;
    unshare(CloneFlags::CLONE_NEWNET).map_err(|error| format!("a network namespace is refused: {error}"))?;
    raise_loopback().map_err(|error| format!("a network namespace can't be set up: {error}"))?;
    let mut files: Vec<OwnedFd> =
        vec![File::open("/proc/self/ns/user")?.into(), File::open("/proc/self/ns/net")?.into()];
    for port in ports {
        files.push(TcpListener::bind((Ipv4Addr::UNSPECIFIED, port))?.into());
    }
    // Without a root of its own, a command asks the host's name server. Docker's and systemd's are on loopback.
    let settings = fs::read_to_string("/etc/resolv.conf").unwrap_or_default();
    let resolvers = settings.split_whitespace().filter_map(|word| word.parse().ok()).filter(Ipv4Addr::is_loopback);
    files.extend(resolvers.chain([RESOLVER]).filter_map(|at| UdpSocket::bind((at, 53)).ok()).map(OwnedFd::from));
    let (files, mut space) = (
        files.iter().map(AsFd::as_fd).collect::<Vec<_>>(),
        [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_FILES))],
    );
    let mut message = SendAncillaryBuffer::new(&mut space);
    message.push(SendAncillaryMessage::ScmRights(&files));
    sendmsg(io::stdin(), &[IoSlice::new(&[0])], &mut message, SendFlags::empty())?;
    Ok(())
}

/// `ip link set lo up`, as rtnetlink(7) lays the request out.
fn raise_loopback() -> io::Result<()> {
    let (flags, up) = ((libc::NLM_F_REQUEST | libc::NLM_F_ACK) as u16, libc::IFF_UP.to_ne_bytes());
    let header = [&32_u32.to_ne_bytes()[..], &libc::RTM_NEWLINK.to_ne_bytes(), &flags.to_ne_bytes(), &[0; 8]];
    let first_link = [[0; 4], 1_i32.to_ne_bytes(), up, up];
    let (kernel, mut answer) = (socket(AddressFamily::NETLINK, SocketType::RAW, None)?, [0; 20]);
    send(&kernel, &[header.concat(), first_link.concat()].concat(), SendFlags::empty())?;
    recv(&kernel, &mut answer[..], RecvFlags::empty())?;
    match i32::from_ne_bytes([answer[16], answer[17], answer[18], answer[19]]) {
        0 => Ok(()),
        negated => Err(io::Error::from_raw_os_error(-negated)),
    }
}
