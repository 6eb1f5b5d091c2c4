//! Watches a command from outside its sandbox. The command can't leave its process group, so one signal ends it all.

use std::error::Error;
use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, panic, thread};

use guildhall_bounds::process::memory_kib;
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process_group, set_child_subreaper, wait};

use crate::sandbox::{CONFINE, End, Limits, SUBCOMMAND};

const POLL: Duration = Duration::from_millis(5);
const POLLS_PER_USAGE_CHECK: u32 = 10;

/// The command prints to this process's standard output; how it ended goes to standard error.
pub fn supervise() -> Result<(), Box<dyn Error>> {
    let limits = super::spec()?.limits.ok_or("a supervised command needs limits")?;
    set_child_subreaper(Some(getpid()))?;
    let mut stage = Command::new("/proc/self/exe");
    let mut child =
        stage.args([SUBCOMMAND, CONFINE]).stdin(Stdio::null()).stderr(Stdio::piped()).process_group(0).spawn()?;
    let group = Pid::from_child(&child);
    let end =
        panic::catch_unwind(|| watch(group, limits)).unwrap_or_else(|_| End::Stopped("its supervisor failed".into()));
    kill_process_group(group, Signal::KILL).ok();
    while wait(WaitOptions::empty()).is_ok() {}

    // The stage closes this pipe as it becomes the program, so only its own failure is ever written there.
    let mut failure = String::new();
    child.stderr.take().map(|mut pipe| pipe.read_to_string(&mut failure)).transpose()?;
    let end = if failure.is_empty() { end } else { End::NotRun(failure.trim().to_owned()) };
    Ok(serde_json::to_writer(io::stderr(), &end)?)
}

fn watch(group: Pid, limits: Limits) -> End {
    // The service holds the other end of standard input, so this ends when it is done, or dead.
    let service = thread::spawn(|| io::copy(&mut io::stdin(), &mut io::sink()));
    let deadline = Instant::now() + Duration::from_secs(limits.seconds.into());
    for poll in 1_u32.. {
        while let Ok(Some((ended, status))) = wait(WaitOptions::NOHANG) {
            if ended == group {
                let signal =
                    || End::Stopped(format!("it got signal {}", status.terminating_signal().unwrap_or_default()));
                return status.exit_status().map_or_else(signal, End::Exited);
            }
        }
        if service.is_finished() || Instant::now() >= deadline {
            break;
        }
        if let Some(excess) = (poll % POLLS_PER_USAGE_CHECK == 0).then(|| excess(group, limits)).flatten() {
            return End::Stopped(excess);
        }
        thread::sleep(POLL);
    }
    End::Stopped(format!("it ran past its limit of {} s", limits.seconds))
}

/// The kernel's own cap on processes is for a user, not a command, and root has none. So they are counted here.
fn excess(group: Pid, limits: Limits) -> Option<String> {
    let in_group = |entry: fs::DirEntry| {
        let stat = fs::read(entry.path().join("stat")).ok()?;
        // After the program's name, which may hold anything, come its state, its parent and its group.
        let stat = String::from_utf8_lossy(&stat);
        let its_group: i32 = stat.rsplit_once(')')?.1.split_whitespace().nth(2)?.parse().ok()?;
        (group.as_raw_pid() == its_group).then(|| entry.path())
    };
    let members: Vec<_> = fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(in_group).collect();
    if members.len() > limits.processes as usize {
        return Some(format!("it had more than {} processes at once", limits.processes));
    }
    let used_kib: u64 = members.iter().filter_map(|member| memory_kib(member)).sum();
    (used_kib > u64::from(limits.memory_mb) << 10)
        .then(|| format!("it used more than {} MiB of memory", limits.memory_mb))
}
