//! A confined command: all that it is given, and the service's hold on it while it runs.

use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::process::Stdio;

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::sync::{Semaphore, SemaphorePermit};

use super::{SUPERVISE, helper};
use crate::output::ToolError;

const MAX_RUNNING: usize = 64;

static RUNNING: Semaphore = Semaphore::const_new(MAX_RUNNING);

/// What keeps a command in. Every level also has seccomp, and no capabilities.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Level {
    /// Landlock alone. A command has no network, or all of it.
    Landlock,
    /// Landlock, with processes and a network of its own.
    Namespaces,
    /// Those namespaces, and a root that holds only what it is given.
    OwnRoot,
}

/// A shell script, and all that it may have.
#[derive(Debug, Serialize, Deserialize)]
pub struct Sandbox {
    pub level: Level,
    pub shell: String,
    pub script: String,
    pub env: Vec<(String, String)>,
    pub cwd: PathBuf,
    pub binds: Vec<Bind>,
    /// For a root of its own: links to make there, each with what it points to.
    pub links: Vec<(PathBuf, PathBuf)>,
    /// An empty folder, on which that root is put together.
    pub mount_point: PathBuf,
    pub net: Net,
    pub limits: Limits,
    pub takes_input: bool,
}

/// A file or folder of the host that a command is given.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Bind {
    pub source: PathBuf,
    /// Where it is in a root of the command's own. Without one, it is at its source.
    pub target: PathBuf,
    pub writable: bool,
}

impl Bind {
    pub fn in_place(path: impl Into<PathBuf>, writable: bool) -> Self {
        let source = path.into();
        Self { target: source.clone(), source, writable }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Net {
    /// It can open no socket.
    None,
    /// The host's whole network.
    Host,
    /// A network of our making, by the files of its user and network namespaces.
    Own { user: PathBuf, net: PathBuf },
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Limits {
    pub seconds: u32,
    pub memory_mb: u32,
    pub processes: u32,
}

/// How a command ended.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum End {
    Exited(i32),
    /// It was ended, for this reason.
    Stopped(String),
    /// It could not be confined, and so never ran.
    NotRun(String),
    /// Nothing is known of how it ended, for this reason.
    Lost(String),
}

/// Dropping it ends the command.
pub struct Running {
    pub input: Option<ChildStdin>,
    /// What it prints on both streams. It closes when the command has ended.
    pub output: ChildStdout,
    supervisor: Child,
    /// The supervisor reads the [`Sandbox`] here, ends the command when this closes, and answers with the [`End`].
    control: UnixStream,
    _slot: SemaphorePermit<'static>,
}

impl Sandbox {
    pub async fn start(&self) -> Result<Running, ToolError> {
        let is_full = |_| ToolError::failed(format!("{MAX_RUNNING} commands are running; try again soon"));
        let slot = RUNNING.try_acquire().map_err(is_full)?;
        let start = async {
            let (mut control, theirs) = UnixStream::pair()?;
            let theirs = theirs.into_std()?;
            theirs.set_nonblocking(false)?;
            let input = if self.takes_input { Stdio::piped() } else { Stdio::null() };
            // In a group of its own, a Ctrl-C meant for the service can't end the supervisor before its command.
            let mut supervisor = Command::from(helper(SUPERVISE))
                .stdin(input)
                .stdout(Stdio::piped())
                .stderr(OwnedFd::from(theirs))
                .process_group(0)
                .spawn()?;
            control.write_all(&[serde_json::to_vec(self)?, vec![b'\n']].concat()).await?;
            let output = supervisor.stdout.take().ok_or(std::io::ErrorKind::BrokenPipe)?;
            Ok(Running { input: supervisor.stdin.take(), output, supervisor, control, _slot: slot })
        };
        start.await.map_err(|error: std::io::Error| ToolError::failed(format!("the sandbox can't start: {error}")))
    }
}

impl Running {
    /// Ends the command if it still runs, and returns once every process of it has ended.
    pub async fn end(mut self) -> End {
        let mut report = Vec::new();
        self.control.shutdown().await.ok();
        self.control.read_to_end(&mut report).await.ok();
        self.supervisor.wait().await.ok();
        serde_json::from_slice(&report).unwrap_or_else(|_| {
            End::Lost(format!("its supervisor failed: {}", String::from_utf8_lossy(&report).trim()))
        })
    }
}
