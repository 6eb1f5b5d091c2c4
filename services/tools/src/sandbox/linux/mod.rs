//! The stages between the service and a program.

mod files;
mod namespaces;
mod root;
mod supervisor;
mod syscalls;

use std::error::Error;
use std::io::{self, BufRead};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;

use caps::CapSet;
use rustix::process::{
    DumpableBehavior, Pid, Resource, Rlimit, Signal, WaitOptions, WaitStatus, set_dumpable_behavior,
    set_parent_process_death_signal, setrlimit, wait,
};

pub use self::files::has_landlock;
pub use self::namespaces::{ask_for_network, make_network};
pub use self::supervisor::supervise;
use super::{Bind, End, Level, Limits, SPEC_VARIABLE, Sandbox, Spec};

const MAX_FILE_BYTES: u64 = 1 << 30;

/// A stage's standard error is a socket to the one that started it. The sandbox comes on it as one line.
fn control() -> io::Result<(UnixStream, String)> {
    let (control, mut line) = (UnixStream::from(io::stderr().as_fd().try_clone_to_owned()?), String::new());
    io::BufReader::new(&control).read_line(&mut line)?;
    Ok((control, line))
}

/// Confines a server's files and becomes it. It returns only if the server has not started.
pub fn serve() -> Result<(), Box<dyn Error>> {
    let spec: Spec = serde_json::from_str(&std::env::var(SPEC_VARIABLE)?)?;
    std::env::set_current_dir(&spec.cwd)?;
    drop_capabilities()?;
    files::restrict(&spec.write.into_iter().map(|path| Bind::in_place(path, true)).collect::<Vec<_>>())?;
    let failure = Command::new(&spec.program).args(&spec.args).env_clear().envs(spec.env).exec();
    Err(format!("{} can't be started: {failure}", spec.program).into())
}

/// Restricts this process and starts the command. It writes an [`End`], or else why the command was not run, or
/// nothing if it has become the command.
pub fn confine() -> Result<(), Box<dyn Error>> {
    let sandbox: Sandbox = serde_json::from_str(&control()?.1)?;
    if sandbox.level == Level::OwnRoot {
        root::enter(&sandbox)?;
    }
    std::env::set_current_dir(&sandbox.cwd)?;
    drop_capabilities()?;
    if sandbox.level < Level::OwnRoot {
        files::restrict_and_try(&sandbox.binds)?;
    }
    set_parent_process_death_signal(Some(Signal::KILL))?;
    let has_namespaces = sandbox.level > Level::Landlock;
    syscalls::restrict(&sandbox, has_namespaces || files::scopes_signals())?;
    cap_resources(sandbox.limits)?;
    let mut shell = Command::new(&sandbox.shell);
    let unstarted = |error| format!("{} can't be started: {error}", sandbox.shell);
    shell.args(["-c", &sandbox.script]).env_clear().envs(sandbox.env).stderr(io::stdout());
    if !has_namespaces {
        return Err(unstarted(shell.exec()).into());
    }
    // This is the namespace's first process: it takes in orphans, and all the others are killed when it ends.
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    // Naming a group has it forked. `posix_spawn` would map a stack, which the new limit on memory may not allow us.
    shell.gid(rustix::process::getgid().as_raw());
    let shell = Pid::from_child(&shell.spawn().map_err(unstarted)?);
    loop {
        if let Some((_, status)) = wait(WaitOptions::empty())?.filter(|(ended, _)| *ended == shell) {
            return Ok(serde_json::to_writer(io::stderr(), &end_of(status))?);
        }
    }
}

fn end_of(status: WaitStatus) -> End {
    let signal = || End::Stopped(format!("it got signal {}", status.terminating_signal().unwrap_or_default()));
    status.exit_status().map_or_else(signal, End::Exited)
}

/// Root would otherwise keep powers that file rules say nothing of. No program regains them: see `no_new_privs`.
fn drop_capabilities() -> Result<(), caps::errors::CapsError> {
    [CapSet::Effective, CapSet::Permitted, CapSet::Inheritable].into_iter().try_for_each(|set| caps::clear(None, set))
}

fn cap_resources(limits: Limits) -> io::Result<()> {
    let memory = u64::from(limits.memory_mb) << 20;
    for (resource, most) in [(Resource::Data, memory), (Resource::Fsize, MAX_FILE_BYTES), (Resource::Core, 0)] {
        let most = Some(rustix::process::getrlimit(resource).maximum.map_or(most, |held| held.min(most)));
        setrlimit(resource, Rlimit { current: most, maximum: most })?;
    }
    Ok(())
}
