//! The compose stack, driven through Docker and `./guildhall`.

pub mod demo;
mod jaeger;

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub use self::jaeger::Trace;
use crate::platforms::{FakeChat, Platform};
use crate::{FakeModel, Output, ROLES, project};

/// What containers call the host.
const HOST: &str = "host.docker.internal";

pub struct Compose {
    /// The loopback address that the ports are published on.
    pub bind: String,
    /// The image that the roles run from.
    pub image: String,
    /// Whether the tool service has Chromium, as with `make up BROWSER=1`.
    pub has_browser: bool,
    /// Holds the home of a stack that is ours to remove.
    folder: Option<TempDir>,
}

impl Compose {
    /// The stack that `make up` started.
    pub fn running() -> Self {
        let setting = |name, default: &str| std::env::var(name).unwrap_or_else(|_| default.to_owned());
        Self {
            bind: setting("GUILDHALL_BIND", "127.0.0.1"),
            image: setting("GUILDHALL_IMAGE", "guildhall"),
            has_browser: false,
            folder: None,
        }
    }

    /// A stack of its own, on a loopback address of its own, with no home yet.
    pub fn fresh() -> Self {
        let folder = TempDir::new().unwrap();
        let name = folder.path().file_name().unwrap().as_encoded_bytes();
        let bind = Ipv4Addr::new(127, name[name.len() - 3], name[name.len() - 2], name[name.len() - 1]);
        Self { bind: bind.to_string(), image: Self::running().image.clone(), has_browser: false, folder: Some(folder) }
    }

    pub fn home(&self) -> PathBuf {
        self.folder.as_ref().unwrap().path().join("home")
    }

    /// Starts all but the demo model, and `more`. Returns the welcome.
    pub async fn up(&self, runtimes: usize, more: &[&str]) -> String {
        let scale = format!("runtime={runtimes}");
        let up = ["up", "--detach", "--no-build", "--scale", &scale, "runtime-port"];
        self.compose(&[&up, &ROLES[..], more].concat()).await.ok();
        self.compose(&["run", "--rm", "--no-deps", "-T", "welcome", "true"]).await.ok().stdout
    }

    pub async fn compose(&self, arguments: &[&str]) -> Output {
        run(self.command(&project("scripts/compose"), arguments)).await
    }

    /// `./guildhall`.
    pub async fn cli(&self, arguments: &[&str]) -> Output {
        run(self.command(&project("guildhall"), arguments)).await
    }

    /// The ids of a service's containers.
    pub async fn containers(&self, service: &str) -> Vec<String> {
        self.compose(&["ps", "-q", service]).await.ok().stdout.lines().map(str::to_owned).collect()
    }

    pub fn url(&self, port: u16, path: &str) -> String {
        format!("http://{}:{port}{path}", self.bind)
    }

    /// A key of the config that serves; `null` if it is not set.
    pub async fn config(&self, path: &str) -> Value {
        let read = self.cli(&["config", "get", path, "--json"]).await;
        if read.code == 1 { Value::Null } else { read.ok().json()["value"].take() }
    }

    fn command(&self, program: &Path, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).stdin(Stdio::null());
        if let Some(folder) = &self.folder {
            let name = format!("guildhall-test-{}", self.bind.replace('.', "-"));
            command.env("COMPOSE_PROJECT_NAME", name).env("GUILDHALL_HOME", self.home());
            command.env("GUILDHALL_BIND", &self.bind).env("GUILDHALL_IMAGE", &self.image).current_dir(folder);
            command.env("GUILDHALL_BROWSER", if self.has_browser { "1" } else { "" });
            // A developer's keys must not lead a test to a real provider.
            let keys = ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY"];
            command.envs(keys.map(|key| (key, "")));
        }
        command
    }
}

impl Drop for Compose {
    fn drop(&mut self) {
        if self.folder.is_none() {
            return;
        }
        let compose = |arguments| self.command(&project("scripts/compose"), arguments).output().map(Output::from);
        if std::thread::panicking()
            && let Ok(logs) = compose(&["logs", "--no-color", "--tail", "15"])
        {
            eprintln!("{}", logs.stdout);
        }
        compose(&["down", "--volumes", "--timeout", "0"]).ok();
    }
}

pub async fn docker(arguments: &[&str]) -> Output {
    let mut command = Command::new("docker");
    command.args(arguments);
    run(command).await
}

async fn run(command: Command) -> Output {
    tokio::process::Command::from(command).kill_on_drop(true).output().await.unwrap().into()
}

/// A free port that containers reach on this host: on Docker's bridge, or on loopback where Docker runs in a VM.
pub async fn host_port() -> SocketAddr {
    let (image, alias) = (Compose::running().image.clone(), format!("{HOST}:host-gateway"));
    let hosts =
        docker(&["run", "--rm", "--add-host", &alias, "--entrypoint", "getent", &image, "ahostsv4", HOST]).await;
    let bridge = hosts.stdout.split_whitespace().next().and_then(|ip| ip.parse().ok());
    let candidates = bridge.into_iter().chain([IpAddr::from(Ipv4Addr::LOCALHOST)]);
    candidates.filter_map(|ip| std::net::TcpListener::bind((ip, 0)).ok()?.local_addr().ok()).next().unwrap()
}

/// How a container names a port of this host.
pub fn from_container(address: SocketAddr) -> String {
    format!("{HOST}:{}", address.port())
}

/// A fake Discord that containers can reach.
pub async fn discord(bots: &[&str]) -> FakeChat {
    let address = host_port().await;
    FakeChat::start_at(Platform::Discord, bots, &address.to_string(), &from_container(address)).await
}

/// A model fake that containers can reach, and its entry for `models.providers`, with the model `scripted`.
pub async fn model() -> (FakeModel, Value) {
    let address = host_port().await;
    let models = [serde_json::json!({ "id": "scripted", "cost": { "input": 0, "output": 0 } })];
    let provider = serde_json::json!({ "baseUrl": format!("http://{}/v1", from_container(address)), "models": models });
    (FakeModel::start_at(address), provider)
}
