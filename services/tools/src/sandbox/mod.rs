//! Running programs that a model chose.
//!
//! The service starts this binary again as a supervisor, which starts it once more to confine itself with Landlock
//! and seccomp and become the program. The supervisor holds the limits, and ends every process of the command when
//! the command ends or the service goes away.

#[cfg(target_os = "linux")]
mod linux;
pub(crate) mod paths;
pub(crate) mod scan;

use std::path::PathBuf;
use std::process::{ExitCode, Stdio};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::io::AsyncReadExt;
use tokio::process::Command;
use tokio::sync::Semaphore;

use crate::output::ToolError;

const SUBCOMMAND: &str = "sandbox";
const SUPERVISE: &str = "supervise";
const CONFINE: &str = "confine";
/// Carries the [`Spec`]. Arguments would show its secrets to every user of the host.
const SPEC_VARIABLE: &str = "GUILDHALL_SANDBOX";
const MAX_OUTPUT_BYTES: usize = 1 << 20;
const GRACE: Duration = Duration::from_secs(30);

static RUNNING: Semaphore = Semaphore::const_new(32);

/// A program, and all that it may have.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Spec {
    pub program: String,
    pub args: Vec<String>,
    /// Given to the program alone, never to the stages before it.
    pub env: Vec<(String, String)>,
    pub cwd: PathBuf,
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    /// `None` confines only its files, as for a server that the operator installed.
    pub limits: Option<Limits>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Limits {
    pub network: bool,
    pub seconds: u32,
    pub memory_mb: u32,
    pub processes: u32,
}

/// How a command ended.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum End {
    Exited(i32),
    /// It was ended, for this reason.
    Stopped(String),
    /// It could not be confined, and so never ran.
    NotRun(String),
    /// Nothing is known of how it ended, for this reason.
    Lost(String),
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

/// Whether programs can be confined here; if not, why.
pub fn available() -> Result<(), String> {
    #[cfg(target_os = "linux")]
    return linux::available();
    #[cfg(not(target_os = "linux"))]
    Err("the sandbox needs Linux; run Guildhall with `docker compose up`".to_owned())
}

pub(crate) fn require() -> Result<(), ToolError> {
    available().map_err(|why| ToolError::refused(format!("it can't be confined here, so it is not run: {why}")))
}

/// This very binary, even if its file has been replaced since it started.
fn helper(part: &str) -> Command {
    let mut command = Command::new("/proc/self/exe");
    command.args([SUBCOMMAND, part]).env_clear();
    command
}

impl Spec {
    fn through(&self, part: &str) -> Result<Command, ToolError> {
        require()?;
        let mut command = helper(part);
        command.env(SPEC_VARIABLE, serde_json::to_string(self).map_err(ToolError::failed)?);
        Ok(command)
    }

    /// A command that becomes the confined program, with the standard streams that it is given.
    pub fn confined(&self) -> Result<Command, ToolError> {
        self.through(CONFINE)
    }

    /// Runs it under its limits, or until `stop` gives a reason. Returns how it ended, and what it printed on both streams.
    pub async fn run(&self, stop: impl Future<Output = String>) -> Result<(End, String), ToolError> {
        let mut command = self.through(SUPERVISE)?;
        let _slot = RUNNING.try_acquire().map_err(|_| ToolError::failed("32 commands are running; try again soon"))?;
        // In a group of its own, a Ctrl-C meant for the service can't end the supervisor before its command.
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        let trouble = |error| ToolError::failed(format!("the sandbox can't start: {error}"));
        let mut supervisor = command.spawn().map_err(trouble)?;
        let (lifeline, mut output, mut stopped) = (supervisor.stdin.take(), Vec::new(), None);
        if let Some(printed) = supervisor.stdout.take() {
            // The supervisor enforces the time limit. This one applies if the supervisor itself was killed.
            let time_limit = Duration::from_secs(self.limits.map_or(0, |limits| limits.seconds).into()) + GRACE;
            let mut printed = printed.take(MAX_OUTPUT_BYTES as u64 + 1);
            tokio::select! {
                _ = tokio::time::timeout(time_limit, printed.read_to_end(&mut output)) => {}
                why = stop => stopped = Some(End::Stopped(format!("its work is over. {why}"))),
            }
        }
        drop(lifeline);
        let report = supervisor.wait_with_output().await.map_err(trouble)?.stderr;
        let end = match serde_json::from_slice(&report) {
            _ if output.len() > MAX_OUTPUT_BYTES => End::Stopped("it printed more than 1 MiB".to_owned()),
            Ok(End::Stopped(why)) => stopped.unwrap_or(End::Stopped(why)),
            Ok(end) => end,
            Err(_) => End::Lost(format!("its supervisor failed: {}", String::from_utf8_lossy(&report).trim())),
        };
        Ok((end, String::from_utf8_lossy(&output).into_owned()))
    }
}
