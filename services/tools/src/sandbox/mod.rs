//! Running programs that a model chose.
//!
//! The service starts this binary again as a supervisor, which starts it once more to confine itself and start the
//! program. The supervisor holds the limits, and ends every process of the command when the command ends or the
//! service goes away.

mod command;
#[cfg(target_os = "linux")]
mod linux;
mod namespace;
pub(crate) mod paths;
mod probe;
pub(crate) mod scan;

use std::path::PathBuf;
use std::process::ExitCode;

use serde::{Deserialize, Serialize};
use tokio::process::Command;

pub(crate) use self::command::{Bind, End, Level, Limits, Net, Running, Sandbox};
pub(crate) use self::namespace::{NetNamespace, Sockets};
pub(crate) use self::probe::probe;
use crate::output::ToolError;

const SUBCOMMAND: &str = "sandbox";
const SUPERVISE: &str = "supervise";
const CONFINE: &str = "confine";
const NETWORK: &str = "network";
const SERVE: &str = "serve";
/// Carries the [`Spec`]. Arguments would show its secrets to every user of the host.
const SPEC_VARIABLE: &str = "GUILDHALL_SANDBOX";
#[cfg(not(target_os = "linux"))]
const NEEDS_LINUX: &str = "the sandbox needs Linux; run Guildhall with `docker compose up`";

/// A server that the operator installed. Only its files are confined, by Landlock.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Spec {
    pub program: String,
    pub args: Vec<String>,
    /// Given to the program alone, never to the stage before it.
    pub env: Vec<(String, String)>,
    pub cwd: PathBuf,
    pub write: Vec<PathBuf>,
}

impl Spec {
    /// A command that becomes the confined program, with the standard streams that it is given.
    pub fn confined(&self) -> Result<Command, ToolError> {
        #[cfg(target_os = "linux")]
        linux::has_landlock().map_err(unconfinable)?;
        #[cfg(not(target_os = "linux"))]
        Err(unconfinable(NEEDS_LINUX.to_owned()))?;
        let mut command = Command::from(helper(SERVE));
        command.env(SPEC_VARIABLE, serde_json::to_string(self).map_err(ToolError::failed)?);
        Ok(command)
    }
}

/// Runs one of the sandbox's stages, if that is what this process was started for. Call it before any thread starts.
pub fn run_if_asked() -> Option<ExitCode> {
    let mut arguments = std::env::args_os().skip(1);
    arguments.next().filter(|first| first == SUBCOMMAND)?;
    let played: Result<(), Box<dyn std::error::Error>> = match arguments.next()?.to_str()? {
        #[cfg(target_os = "linux")]
        SUPERVISE => linux::supervise(),
        #[cfg(target_os = "linux")]
        CONFINE => linux::confine(),
        #[cfg(target_os = "linux")]
        NETWORK => linux::make_network(),
        #[cfg(target_os = "linux")]
        SERVE => linux::serve(),
        _ => return None,
    };
    Some(played.map_or_else(
        |error| {
            eprintln!("{error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    ))
}

pub(crate) fn unconfinable(why: String) -> ToolError {
    ToolError::refused(format!("it can't be confined here, so it is not run: {why}"))
}

/// This very binary, even if its file has been replaced since it started.
fn helper(part: &str) -> std::process::Command {
    let mut command = std::process::Command::new("/proc/self/exe");
    command.args([SUBCOMMAND, part]).env_clear();
    command
}
