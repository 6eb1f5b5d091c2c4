//! Watches a command from outside its sandbox. One signal ends all of it: either the command has a namespace, which
//! dies with its first process, or it can't leave its process group.

use std::error::Error;
use std::io::{ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{fs, panic, thread};

use guildhall_bounds::process::memory_kib;
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process_group, set_child_subreaper, wait};

use super::{control, end_of, namespaces};
use crate::sandbox::{CONFINE, End, Level, Limits, Sandbox, helper};

const SHORTEST_POLL: Duration = Duration::from_micros(300);
const USAGE_POLL: Duration = Duration::from_millis(50);

/// The command has this process's standard input and output. How it ended is written to the service.
pub fn supervise() -> Result<(), Box<dyn Error>> {
    let (service, order) = control()?;
    let end = run(&service, &order).unwrap_or_else(|error| End::NotRun(error.to_string()));
    service.set_nonblocking(false)?;
    Ok(serde_json::to_writer(&service, &end)?)
}

fn run(service: &UnixStream, order: &str) -> Result<End, Box<dyn Error>> {
    let sandbox: Sandbox = serde_json::from_str(order)?;
    if fs::metadata("/proc/thread-self/children").is_err() {
        return Err(
            "this kernel was built without CONFIG_PROC_CHILDREN, so a command's processes can't be counted".into()
        );
    }
    service.set_nonblocking(true)?;
    set_child_subreaper(Some(getpid()))?;
    if sandbox.level > Level::Landlock {
        namespaces::enter(&sandbox)?;
    }
    let (mut stage, theirs) = UnixStream::pair()?;
    let group = Pid::from_child(&helper(CONFINE).stderr(OwnedFd::from(theirs)).process_group(0).spawn()?);
    stage.write_all(order.as_bytes()).ok();
    let end = panic::catch_unwind(|| watch(group, service, sandbox.limits))
        .unwrap_or_else(|_| End::Stopped("its supervisor failed".into()));
    kill_process_group(group, Signal::KILL).ok();
    while wait(WaitOptions::empty()).is_ok() {}

    // The command does not have this socket, so only the stage's own words are ever written there.
    let mut said = String::new();
    stage.read_to_string(&mut said).ok();
    Ok(match said.trim() {
        "" => end,
        said => serde_json::from_str(said).unwrap_or_else(|_| End::NotRun(said.to_owned())),
    })
}

fn watch(group: Pid, mut service: &UnixStream, limits: Limits) -> End {
    let (start, mut checked) = (Instant::now(), Instant::now());
    while start.elapsed().as_secs() < limits.seconds.into() {
        while let Ok(Some((ended, status))) = wait(WaitOptions::NOHANG) {
            if ended == group {
                return end_of(status);
            }
        }
        // The service closes its end when it is done, or dead.
        if !service.read(&mut [0]).is_err_and(|error| error.kind() == ErrorKind::WouldBlock) {
            return End::Stopped("it was ended".to_owned());
        }
        if checked.elapsed() >= USAGE_POLL {
            checked = Instant::now();
            if let Some(excess) = excess(limits) {
                return End::Stopped(excess);
            }
        }
        // A short command is seen to end at once, and a long one costs little to watch.
        thread::sleep((start.elapsed() / 32).clamp(SHORTEST_POLL, USAGE_POLL));
    }
    End::Stopped(format!("it ran past its limit of {} s", limits.seconds))
}

/// The kernel's own cap on processes is for a user, not a command, and root has none. So they are counted here.
fn excess(limits: Limits) -> Option<String> {
    let (mut left, mut count, mut used_kib) = (children(PathBuf::from("/proc/self")), 0, 0);
    while let Some(process) = left.pop() {
        count += 1;
        if count > limits.processes {
            return Some(format!("it had more than {} processes at once", limits.processes));
        }
        used_kib += memory_kib(&process).unwrap_or(0);
        left.extend(children(process));
    }
    (used_kib > u64::from(limits.memory_mb) << 10)
        .then(|| format!("it used more than {} MiB of memory", limits.memory_mb))
}

/// Orphans come to this process or to the namespace's first, so every process of the command is a descendant.
fn children(process: PathBuf) -> Vec<PathBuf> {
    let threads = fs::read_dir(process.join("task")).into_iter().flatten().flatten();
    let lists: Vec<String> = threads.filter_map(|it| fs::read_to_string(it.path().join("children")).ok()).collect();
    lists.iter().flat_map(|list| list.split_whitespace()).map(|id| PathBuf::from("/proc").join(id)).collect()
}
