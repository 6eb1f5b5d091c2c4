//! What a service manager is asked to do, and how its program is run.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;
use tokio::time::timeout;

use crate::Failure;

/// How long a service gets to stop. `up` drains two groups of roles for 20 seconds each, and gives Redis 10.
pub const STOP_SECONDS: u64 = 60;
const ANSWER_WAIT: Duration = Duration::from_secs(STOP_SECONDS + 30);

/// A service manager, as it concerns one home's service.
pub trait Manager {
    fn file(&self) -> PathBuf;
    fn text(&self) -> String;
    /// Fails unless the manager runs here and can be reached.
    async fn check(&self) -> Result<(), Failure>;
    async fn is_running(&self) -> bool;
    /// Starts the service from its file, after stopping it if it runs. Returns a sentence on when it runs from now on.
    async fn start(&self) -> Result<String, Failure>;
    /// Stops the service, and deletes its file.
    async fn remove(&self) -> Result<(), Failure>;
    fn logs_command(&self) -> String;
    fn restart_command(&self) -> String;
}

/// Runs a program, and returns what it printed. The error holds the command and its own complaint.
pub async fn ask(program: &str, arguments: &[&str]) -> Result<String, Failure> {
    let failed = |why: &str| Failure::cannot(format!("`{program} {}` failed: {}", arguments.join(" "), why.trim()));
    let ended = Command::new(program).args(arguments).stdin(Stdio::null()).kill_on_drop(true).output();
    let ended = timeout(ANSWER_WAIT, ended).await.map_err(|_| failed("it did not end"))?;
    let ended = ended.map_err(|error| failed(&error.to_string()))?;
    if !ended.status.success() {
        return Err(failed(&String::from_utf8_lossy(&ended.stderr)));
    }
    Ok(String::from_utf8_lossy(&ended.stdout).trim().to_owned())
}
