//! A home, and the environment in which commands run on it.

use std::collections::HashMap;
use std::fs::{self, OpenOptions};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Mutex;

use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpSocket;

use super::{Output, Process, ROLES, TOKEN, binary};
use crate::PATIENCE;

const LOG_LINES_SHOWN: usize = 60;

pub struct Site {
    folder: TempDir,
    env: HashMap<String, String>,
    reserved: Mutex<Vec<TcpSocket>>,
}

/// A port that the kernel chose and gives to nobody else, but that a server may still listen on.
pub(super) fn reserve_port() -> TcpSocket {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_reuseaddr(true).unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    socket
}

fn address_variable(role: &str) -> String {
    format!("GUILDHALL_{}_ADDR", role.to_uppercase())
}

impl Default for Site {
    fn default() -> Self {
        Self::new()
    }
}

impl Site {
    /// No home yet, free ports, and none of this process's variables but `PATH`.
    pub fn new() -> Self {
        let mut site = Self { folder: TempDir::new().unwrap(), env: HashMap::new(), reserved: Mutex::default() };
        for role in ROLES.into_iter().chain(["http"]) {
            site.env.insert(address_variable(role), site.spare_address());
        }
        let home = site.path("").display().to_string();
        site.env("TZ", "UTC")
            .env("GUILDHALL_HOME", &home)
            .env("GUILDHALL_TOKEN", TOKEN)
            .env("PATH", &std::env::var("PATH").unwrap())
    }

    /// An empty value unsets.
    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.env.insert(name.to_owned(), value.to_owned());
        self.env.retain(|_, value| !value.is_empty());
        self
    }

    /// A path in the home.
    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join("home").join(relative).components().collect()
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap_or_else(|error| panic!("can't read {relative}: {error}"))
    }

    /// A role's `host:port`, or that of `http`.
    pub fn address(&self, role: &str) -> String {
        self.env[&address_variable(role)].clone()
    }

    /// A URL of the HTTP API.
    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address("http"))
    }

    pub fn spare_address(&self) -> String {
        let socket = reserve_port();
        let address = socket.local_addr().unwrap().to_string();
        self.reserved.lock().unwrap().push(socket);
        address
    }

    /// `guildhall` with these arguments, in the folder above the home.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(binary());
        command.args(arguments).env_clear().env("HOME", self.folder.path()).envs(&self.env);
        command.current_dir(self.folder.path()).stdin(Stdio::null());
        command
    }

    pub async fn cli(&self, arguments: &[&str]) -> Output {
        self.cli_with_input(arguments, "").await
    }

    pub async fn cli_with_input(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Output {
        let mut command = tokio::process::Command::from(self.command(arguments));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        let mut child = command.spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        // A command may refuse its input before it has read it all.
        let feed = async move { stdin.write_all(input.as_ref()).await.ok() };
        let ended = tokio::time::timeout(PATIENCE, async { tokio::join!(feed, child.wait_with_output()).1 }).await;
        ended.unwrap_or_else(|_| panic!("`guildhall {}` did not end", arguments.join(" "))).unwrap().into()
    }

    /// Starts a command whose output goes to [`Self::logs`].
    pub fn background(&self, command: &mut Command) -> Process {
        let log = OpenOptions::new().create(true).append(true).open(self.folder.path().join("log")).unwrap();
        Process::start(command.stdout(log.try_clone().unwrap()).stderr(log))
    }

    /// All that the services have printed.
    pub fn logs(&self) -> String {
        fs::read_to_string(self.folder.path().join("log")).unwrap_or_default()
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let logs = self.logs();
            let lines: Vec<_> = logs.lines().collect();
            eprintln!("--- the log ends:\n{}", lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..].join("\n"));
        }
    }
}
