use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Agent, Config};

/// The sandbox of `exec`.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct ExecSettings {
    /// The hosts that commands may reach, each as `host`, `*.domain` or `host:port`. Default: none.
    pub hosts: Option<Vec<String>>,
    /// Whether commands may download packages from PyPI, npm and crates.io. Default: false.
    pub registries: Option<bool>,
    /// Whether commands have the whole network, with no proxy, guard or log. Default: false.
    pub network: Option<bool>,
    /// The longest that a call waits for its command. Default: 120.
    #[schemars(range(min = 1, max = 840))]
    pub timeout_seconds: Option<u32>,
    /// The longest that a command runs in the background. Default: 240.
    #[schemars(range(min = 1, max = 10_080))]
    pub background_minutes: Option<u32>,
    /// Memory for a command and all its children, in MiB. Default: 1,024.
    #[schemars(range(min = 16))]
    pub memory_mb: Option<u32>,
    /// Processes at once. Default: 64.
    #[schemars(range(min = 1))]
    pub max_processes: Option<u32>,
    /// Disk space for the home and the temporary folder of each audience's commands, in MiB. Default: 2,048.
    #[schemars(range(min = 1))]
    pub disk_mb: Option<u32>,
    /// Host folders beyond the system's that commands may read and run from. Each one's `bin` joins `PATH`.
    pub read_paths: Option<Vec<String>>,
}

/// One agent's [`ExecSettings`], with the team's and the defaults filled in.
#[derive(Debug, Clone, Copy)]
pub struct Exec<'a> {
    pub hosts: &'a [String],
    pub registries: bool,
    pub network: bool,
    pub timeout_seconds: u32,
    pub background_minutes: u32,
    pub memory_mb: u32,
    pub max_processes: u32,
    pub disk_mb: u32,
    pub read_paths: &'a [String],
}

impl Config {
    pub fn exec<'a>(&'a self, agent: &'a Agent) -> Exec<'a> {
        self.exec_with(&agent.tools.exec)
    }

    /// The settings for a command of no agent's, such as a workflow's script.
    pub fn team_exec(&self) -> Exec<'_> {
        self.exec_with(&self.tools.exec)
    }

    fn exec_with<'a>(&'a self, own: &'a ExecSettings) -> Exec<'a> {
        let team = &self.tools.exec;
        Exec {
            hosts: own.hosts.as_deref().or(team.hosts.as_deref()).unwrap_or_default(),
            registries: own.registries.or(team.registries).unwrap_or(false),
            network: own.network.or(team.network).unwrap_or(false),
            timeout_seconds: own.timeout_seconds.or(team.timeout_seconds).unwrap_or(120),
            background_minutes: own.background_minutes.or(team.background_minutes).unwrap_or(240),
            memory_mb: own.memory_mb.or(team.memory_mb).unwrap_or(1024),
            max_processes: own.max_processes.or(team.max_processes).unwrap_or(64),
            disk_mb: own.disk_mb.or(team.disk_mb).unwrap_or(2048),
            read_paths: own.read_paths.as_deref().or(team.read_paths.as_deref()).unwrap_or_default(),
        }
    }
}
