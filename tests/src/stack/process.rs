//! The `guildhall` binary, and the processes that tests start.

use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::{LazyLock, Mutex};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};
use serde_json::Value;

use crate::eventually;

/// `GUILDHALL_BIN`, else the one that `cargo build` left beside the tests.
pub fn binary() -> &'static Path {
    static BINARY: LazyLock<PathBuf> = LazyLock::new(|| {
        let built = || std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("guildhall");
        let path = std::env::var_os("GUILDHALL_BIN").map_or_else(built, PathBuf::from);
        assert!(path.exists(), "{} is not built; run `make test`, or `cargo build` first", path.display());
        path
    });
    &BINARY
}

/// What a command printed, and how it ended.
#[derive(Debug, Clone)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap_or(-1), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Output {
    /// Asserts exit 0.
    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, 0, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in {self:?}"))
    }

    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// A running process, killed when dropped.
pub struct Process(Mutex<Child>);

impl Process {
    pub fn start(command: &mut Command) -> Self {
        Self(Mutex::new(
            command.spawn().unwrap_or_else(|error| panic!("can't run {:?}: {error}", command.get_program())),
        ))
    }

    pub fn id(&self) -> u32 {
        self.0.lock().unwrap().id()
    }

    pub fn is_running(&self) -> bool {
        self.0.lock().unwrap().try_wait().unwrap().is_none()
    }

    pub fn signal(&self, signal: Signal) {
        assert!(self.is_running());
        let pid = Pid::from_child(&self.0.lock().unwrap());
        kill_process(pid, signal).unwrap();
        // On a busy machine its threads go on for a while after the signal is sent.
        if signal == Signal::STOP {
            waitid(WaitId::Pid(pid), WaitIdOptions::STOPPED).unwrap();
        }
    }

    /// `kill -9`.
    pub fn kill(&self) {
        if let Ok(mut child) = self.0.lock() {
            child.kill().and_then(|()| child.wait()).ok();
        }
    }

    /// Waits for the end. A process that a signal killed has no exit code.
    pub async fn exit_code(&self) -> Option<i32> {
        eventually("a process to end", async || self.0.lock().unwrap().try_wait().unwrap()).await.code()
    }

    /// SIGTERM, and the exit code.
    pub async fn stop(&self) -> Option<i32> {
        self.signal(Signal::TERM);
        self.exit_code().await
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}
