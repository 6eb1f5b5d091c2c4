//! A root of a command's own, which holds only what the command is given.

use std::error::Error;
use std::ffi::CString;
use std::fs;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Component, Path, PathBuf};

use nix::sched::{CloneFlags, unshare};
use rustix::fs::{CWD, FileType, Mode, OFlags, fstat, mkdirat, open, openat, statvfs, symlinkat};
use rustix::io::Errno;
use rustix::mount::{
    MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags, mount, mount_change, mount_move, mount_remount,
    move_mount, open_tree,
};

use super::namespaces::{RESOLVER, USER_ID};
use crate::sandbox::{Bind, Net, Sandbox};

const DEVICE_LINKS: [(&str, &str); 5] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/ptmx", "pts/ptmx"),
];
const PLACE: OFlags = OFlags::PATH.union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);
const HARMLESS: MountFlags = MountFlags::NOSUID.union(MountFlags::NODEV);

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// Call it as the first process of the command's namespace, whose `/proc` it mounts.
pub fn enter(sandbox: &Sandbox) -> Outcome {
    let at = &sandbox.mount_point;
    unshare(CloneFlags::CLONE_NEWNS)
        .map_err(|error| Errno::from_raw_os_error(error as i32))
        .and_then(|()| mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC))
        .and_then(|()| mount("sandbox", at, "tmpfs", HARMLESS, c"mode=755"))
        .map_err(|error| format!("a mount is refused: {error}"))?;
    let root = open(at, PLACE, Mode::empty())?;
    let mount_new = |kind: &str, path: &str, flags, options: String| -> Outcome {
        make_folder(&root, Path::new(path))?;
        mount(kind, at.join(path), kind, flags, CString::new(options)?.as_c_str())
            .map_err(|error| format!("/{path} can't be mounted: {error}").into())
    };
    // Read-only, because the kernel lets the host's root write /proc/sys with no capability.
    mount_new("proc", "proc", HARMLESS | MountFlags::NOEXEC | MountFlags::RDONLY, String::new())?;
    mount_new("tmpfs", "dev/shm", HARMLESS, format!("size={}m", sandbox.limits.memory_mb))?;
    mount_new("devpts", "dev/pts", MountFlags::NOSUID | MountFlags::NOEXEC, "ptmxmode=666,max=64".to_owned())?;
    let settings = own_settings(sandbox);
    make_folder(&root, Path::new("etc"))?;
    for (name, text) in &settings {
        fs::write(at.join("etc").join(name), text)?;
    }

    let is_ours = |target: &Path| {
        target.starts_with("/proc") || settings.iter().any(|(name, _)| target == Path::new("/etc").join(name))
    };
    let mut binds: Vec<&Bind> = sandbox.binds.iter().filter(|bind| !is_ours(&bind.target)).collect();
    // A folder comes before what is mounted inside it.
    binds.sort_by_key(|bind| &bind.target);
    let mounted = mount_points()?;
    for bind in binds {
        place(&root, bind, &mounted).map_err(|error| format!("{} can't be mounted: {error}", bind.source.display()))?;
    }
    let links = sandbox.links.iter().map(|(link, to)| (link.as_path(), to.as_path()));
    for (link, to) in links.chain(DEVICE_LINKS.map(|(link, to)| (Path::new(link), Path::new(to)))) {
        // What is there already stays.
        if let Some((folder, name)) = link.parent().and_then(|it| make_folder(&root, it).ok()).zip(link.file_name()) {
            symlinkat(to, folder, name).ok();
        }
    }
    make_read_only(at)?;
    // Docker's seccomp profile has no `pivot_root`. Leaving this root would take a capability, and a refused call.
    rustix::process::fchdir(open(at, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty())?)?;
    mount_move(".", "/")?;
    Ok(rustix::process::chroot(".").map_err(|error| format!("the root can't be changed: {error}"))?)
}

/// The files of `/etc` that take the place of the host's.
fn own_settings(sandbox: &Sandbox) -> Vec<(&'static str, String)> {
    let home = sandbox.env.iter().find(|(name, _)| name == "HOME").map_or("/", |(_, home)| home);
    let mut settings = vec![
        ("passwd", format!("sandbox:x:{USER_ID}:{USER_ID}::{home}:/bin/sh\n")),
        ("group", format!("sandbox:x:{USER_ID}:\n")),
    ];
    if sandbox.net != Net::Host {
        let host_name = fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
        settings.extend([
            ("hosts", format!("127.0.0.1 localhost {}\n", host_name.trim())),
            ("resolv.conf", format!("nameserver {RESOLVER}\n")),
            ("nsswitch.conf", "hosts: files dns\n".to_owned()),
        ]);
    }
    settings
}

fn mount_points() -> Outcome<Vec<PathBuf>> {
    let table = String::from_utf8_lossy(&fs::read("/proc/self/mountinfo")?).into_owned();
    Ok(table.lines().filter_map(|line| line.split(' ').nth(4)).map(|it| it.replace("\\040", " ").into()).collect())
}

fn place(root: &OwnedFd, bind: &Bind, mounted: &[PathBuf]) -> Outcome {
    let whole = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | OpenTreeFlags::AT_RECURSIVE;
    let tree = open_tree(CWD, &bind.source, whole)?;
    let kind = FileType::from_raw_mode(fstat(&tree)?.st_mode);
    let target = match bind.target.parent().zip(bind.target.file_name()) {
        Some((parent, name)) if !kind.is_dir() => {
            let folder = make_folder(root, parent)?;
            let create = OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
            openat(&folder, name, PLACE, Mode::empty()).or_else(|_| openat(&folder, name, create, Mode::RUSR))?
        }
        _ => make_folder(root, &bind.target)?,
    };
    move_mount(
        &tree,
        "",
        target,
        "",
        MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH,
    )?;
    // A device can be written on a read-only mount, and its mode can't be changed there.
    if !bind.writable || kind.is_char_device() {
        let top = PathBuf::from(format!("/proc/self/fd/{}", tree.as_raw_fd()));
        make_read_only(&top)?;
        let beneath = mounted.iter().filter_map(|point| point.strip_prefix(&bind.source).ok());
        for inner in beneath.filter(|inner| !inner.as_os_str().is_empty()).map(|inner| top.join(inner)) {
            // One that can't be reached from here can't be reached by the command.
            if inner.exists() {
                make_read_only(&inner)?;
            }
        }
    }
    Ok(())
}

fn make_read_only(mounted: &Path) -> Result<(), Errno> {
    // The kernel refuses a remount that would clear one of these.
    let kept = MountFlags::from_bits_truncate(statvfs(mounted)?.f_flag.bits() as u32) & (HARMLESS | MountFlags::NOEXEC);
    mount_remount(mounted, kept | MountFlags::BIND | MountFlags::RDONLY, "")
}

/// Follows no link: the path may lead through a folder that another command is writing.
fn make_folder(root: &OwnedFd, path: &Path) -> Outcome<OwnedFd> {
    let mut folder = root.try_clone()?;
    for name in path.components().filter(|part| !matches!(part, Component::RootDir | Component::CurDir)) {
        let enter = || openat(&folder, name.as_os_str(), PLACE | OFlags::DIRECTORY, Mode::empty());
        folder = enter().or_else(|_| {
            mkdirat(&folder, name.as_os_str(), Mode::from_raw_mode(0o755)).ok();
            enter()
        })?;
    }
    Ok(folder)
}
