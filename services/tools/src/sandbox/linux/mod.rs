//! The two stages between the service and a program.

mod supervisor;
mod syscalls;

use std::error::Error;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use caps::CapSet;
use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, Scope,
    path_beneath_rules,
};
use rustix::process::{Resource, Rlimit, Signal, set_parent_process_death_signal, setrlimit};

pub use self::supervisor::supervise;
use super::{Limits, SPEC_VARIABLE, Spec};

/// Before this one, Landlock lets a read-only file be truncated.
const OLDEST_ABI: ABI = ABI::V3;
const NEWEST_ABI: ABI = ABI::V6;
const MAX_FILE_BYTES: u64 = 1 << 30;

fn spec() -> Result<Spec, Box<dyn Error>> {
    Ok(serde_json::from_str(&std::env::var(SPEC_VARIABLE)?)?)
}

fn strict() -> Ruleset {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement)
}

fn ruleset() -> Result<Ruleset, RulesetError> {
    let required = strict().handle_access(AccessFs::from_all(OLDEST_ABI))?;
    required
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_all(NEWEST_ABI))?
        .scope(Scope::Signal)
}

pub fn available() -> Result<(), String> {
    ruleset().and_then(Ruleset::create).map(drop).map_err(|_| {
        "this kernel has no Landlock, or an old one. It needs Linux 6.2 or later with Landlock switched on, \
         and a container must allow its system calls"
            .to_owned()
    })
}

/// Restricts this process and becomes the program. It returns only if the program has not started.
pub fn confine() -> Result<(), Box<dyn Error>> {
    let spec = spec()?;
    std::env::set_current_dir(&spec.cwd)?;
    // Root would otherwise keep powers that file rules say nothing of. No program regains them: see `no_new_privs`.
    for set in [CapSet::Effective, CapSet::Permitted, CapSet::Inheritable] {
        caps::clear(None, set)?;
    }
    let writable = AccessFs::from_all(NEWEST_ABI) & !(AccessFs::MakeChar | AccessFs::MakeBlock);
    ruleset()?
        .create()?
        .add_rules(path_beneath_rules(&spec.read, AccessFs::from_read(NEWEST_ABI)))?
        .add_rules(path_beneath_rules(&spec.write, writable))?
        .restrict_self()?;
    let mut program = Command::new(&spec.program);
    program.args(&spec.args).env_clear().envs(spec.env);
    if let Some(limits) = spec.limits {
        set_parent_process_death_signal(Some(Signal::KILL))?;
        cap_resources(limits)?;
        syscalls::restrict(limits.network, strict().scope(Scope::Signal).is_ok())?;
        program.stdin(Stdio::null()).stderr(io::stdout());
    }
    Err(format!("{} can't be started: {}", spec.program, program.exec()).into())
}

fn cap_resources(limits: Limits) -> io::Result<()> {
    let memory = u64::from(limits.memory_mb) << 20;
    for (resource, most) in [(Resource::Data, memory), (Resource::Fsize, MAX_FILE_BYTES), (Resource::Core, 0)] {
        let most = Some(rustix::process::getrlimit(resource).maximum.map_or(most, |held| held.min(most)));
        setrlimit(resource, Rlimit { current: most, maximum: most })?;
    }
    Ok(())
}
