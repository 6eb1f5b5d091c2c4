//! The system calls that a command may not make: those that would reach round its confinement.

use std::collections::BTreeMap;

use libc::*;
use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use crate::sandbox::{Level, Net, Sandbox};

/// Each call with the cases in which it matches. With no case, it always does.
type Rules = BTreeMap<i64, Vec<SeccompRule>>;

/// Later calls, and those of another ABI, are answered as an older kernel would answer them.
const LAST_KNOWN: i64 = SYS_set_mempolicy_home_node;
/// Answered in the same way, which programs take quietly.
const ABSENT: &[i64] = &[
    // A C library falls back on `clone`, whose flags a filter can read.
    SYS_clone3,
    // Landlock does not see these change a file's access list.
    SYS_setxattr,
    SYS_lsetxattr,
    SYS_fsetxattr,
    SYS_removexattr,
    SYS_lremovexattr,
    SYS_fremovexattr,
];

const REFUSED: &[i64] = &[
    // Other processes.
    SYS_ptrace,
    SYS_process_vm_readv,
    SYS_process_vm_writev,
    SYS_pidfd_getfd,
    SYS_perf_event_open,
    // Namespaces and mounts.
    SYS_unshare,
    SYS_setns,
    SYS_mount,
    SYS_umount2,
    SYS_pivot_root,
    SYS_chroot,
    SYS_open_tree,
    SYS_move_mount,
    SYS_fsopen,
    SYS_fspick,
    SYS_mount_setattr,
    SYS_open_by_handle_at,
    // Ways into the kernel that would pass this filter by.
    SYS_io_uring_setup,
    SYS_bpf,
    SYS_userfaultfd,
    // State that the user's other processes share, or that outlives the command.
    SYS_add_key,
    SYS_keyctl,
    SYS_request_key,
    SYS_syslog,
    SYS_fanotify_init,
];

/// Refused to a command that has no namespaces.
const UNSHARED: &[i64] = &[
    // Leaving the process group, by which it is ended.
    SYS_setsid,
    SYS_setpgid,
    // State that the user's other processes share.
    SYS_shmget,
    SYS_shmat,
    SYS_shmctl,
    SYS_msgget,
    SYS_msgsnd,
    SYS_msgrcv,
    SYS_msgctl,
    SYS_semget,
    SYS_semop,
    SYS_semtimedop,
    SYS_semctl,
    SYS_mq_open,
    SYS_mq_unlink,
];

/// Each call that sets a file's mode, and which argument is the mode.
const CHMODS: &[(i64, u8)] = &[
    #[cfg(target_arch = "x86_64")]
    (SYS_chmod, 1),
    (SYS_fchmod, 1),
    (SYS_fchmodat, 2),
];

pub fn restrict(sandbox: &Sandbox, signals_are_scoped: bool) -> Result<(), seccompiler::Error> {
    let machine = std::env::consts::ARCH.try_into()?;
    let known = (0..=LAST_KNOWN).filter(|call| !ABSENT.contains(call)).map(|call| (call, Vec::new())).collect();
    let filters = [
        SeccompFilter::new(known, SeccompAction::Errno(ENOSYS as u32), SeccompAction::Allow, machine)?,
        SeccompFilter::new(
            refused(sandbox, signals_are_scoped)?,
            SeccompAction::Allow,
            SeccompAction::Errno(EPERM as u32),
            machine,
        )?,
    ];
    filters.into_iter().try_for_each(|filter| seccompiler::apply_filter(&BpfProgram::try_from(filter)?))
}

fn refused(sandbox: &Sandbox, signals_are_scoped: bool) -> Result<Rules, BackendError> {
    const SOCKET_KIND: u64 = 0xf;
    let mut rules: Rules = REFUSED.iter().map(|call| (*call, Vec::new())).collect();
    if sandbox.level == Level::Landlock {
        rules.extend(UNSHARED.iter().map(|call| (*call, Vec::new())));
    }
    if sandbox.level < Level::OwnRoot {
        // Landlock would let it watch a folder that it may not list.
        rules.insert(SYS_inotify_add_watch, Vec::new());
    }
    let has = |argument, bit: c_int| case(&[(argument, MaskedEq(bit as u64), bit)]);
    rules.insert(SYS_clone, vec![has(0, CLONE_NEWUSER)?]);
    rules.insert(SYS_prlimit64, vec![case(&[(0, Ne, 0)])?]);
    // Never a Unix socket: one could lead to Docker or an SSH agent. A pair of datagram sockets could be sent anywhere.
    let families = match sandbox.net {
        Net::None => Vec::new(),
        Net::Host => vec![AF_INET, AF_INET6],
        // Netlink is how a program lists its addresses.
        Net::Own { .. } => vec![AF_INET, AF_INET6, AF_NETLINK],
    };
    let is_none_of_them: Vec<_> = families.iter().map(|family| (0, Ne, *family)).collect();
    let mut sockets = Vec::from_iter((!families.is_empty()).then(|| case(&is_none_of_them)).transpose()?);
    if families.contains(&AF_NETLINK) {
        sockets.push(case(&[(0, Eq, AF_NETLINK), (2, Ne, NETLINK_ROUTE)])?);
    }
    rules.insert(SYS_socket, sockets);
    let datagram = |kind| case(&[(1, MaskedEq(SOCKET_KIND), kind)]);
    rules.insert(SYS_socketpair, vec![case(&[(0, Ne, AF_UNIX)])?, datagram(SOCK_DGRAM)?, datagram(SOCK_RAW)?]);
    // Landlock leaves modes alone, so no file may be hidden from its owner, opened to all, or made set-id.
    for (call, mode) in CHMODS {
        let unreadable = case(&[(*mode, MaskedEq(0o400), 0)])?;
        rules.insert(*call, vec![unreadable, has(*mode, 0o002)?, has(*mode, 0o2000)?, has(*mode, 0o4000)?]);
    }
    if !signals_are_scoped {
        let own = std::process::id() as c_int;
        rules.insert(SYS_kill, vec![case(&[(0, Ne, 0), (0, Ne, own), (0, Ne, -own)])?]);
        rules.insert(SYS_fcntl, vec![case(&[(1, Eq, F_SETOWN)])?, case(&[(1, Eq, F_SETOWN_EX)])?]);
        let others = [SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo, SYS_pidfd_send_signal];
        rules.extend(others.map(|call| (call, Vec::new())));
    }
    Ok(rules)
}

/// The `libc` crate does not have it for every C library.
const F_SETOWN_EX: c_int = 15;

fn case(conditions: &[(u8, SeccompCmpOp, c_int)]) -> Result<SeccompRule, BackendError> {
    let condition = |(argument, test, value): &(u8, SeccompCmpOp, c_int)| {
        SeccompCondition::new(*argument, SeccompCmpArgLen::Dword, test.clone(), u64::from(*value as u32))
    };
    SeccompRule::new(conditions.iter().map(condition).collect::<Result<_, _>>()?)
}
