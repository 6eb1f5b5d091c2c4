use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Agent, Config};

/// How delegated work is checked.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Tasks {
    /// The stop gate that every task must pass, at the least. Default: none, so that only the facts are checked.
    pub gate: Option<StopGate>,
    /// The agent that reviews a gated task's diff.
    pub verifier: Option<String>,
    /// The second agent that reviews a `standard` or `major` task.
    pub cross_checker: Option<String>,
    /// The `provider/model` of the cross-check. With no `crossChecker`, the verifier reviews again with it.
    pub cross_check_model: Option<String>,
    /// The agent that plans a `major` task. Default: the verifier.
    pub planner: Option<String>,
    /// A task that is still open after this long ends as unverified. Default: 120.
    #[schemars(range(min = 1, max = 10080))]
    pub timeout_minutes: Option<u32>,
    /// Rules for the work of one agent, by its id.
    pub agents: IndexMap<String, DoerRules>,
    /// Outside coding harnesses, by name.
    pub harnesses: IndexMap<String, Harness>,
}

/// Rules for the work of one agent.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct DoerRules {
    /// The least stop gate of its tasks.
    pub gate: Option<StopGate>,
    /// Holds its reply to an ordinary message behind this gate, when the turn changed files.
    pub turn_gate: Option<TurnGate>,
    /// Commands that must exit with 0 after each of its tasks. They run in the sandbox with no approval.
    pub checks: Vec<String>,
}

/// A step that a task must pass before it may end as verified.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum StopGate {
    /// A verifier's report.
    Simple,
    /// A cross-check too.
    Standard,
    /// A plan first, too.
    Major,
}

/// A step that a reply must pass before it is posted. The work is done by then, so no plan can come first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TurnGate {
    /// A verifier's report.
    Simple,
    /// A cross-check too.
    Standard,
}

/// An outside coding harness, such as Claude Code or Codex.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Harness {
    /// A shell command, run in a git worktree of its own. `$GUILDHALL_PROMPT` holds the hand-off.
    pub command: String,
    /// The agents whose tasks may be given to it.
    pub agents: Vec<String>,
    /// Whether it may use the network. Default: false.
    #[serde(default)]
    pub network: bool,
    /// Names of variables, in the tool service's environment or `.env`, that it is given.
    #[serde(default)]
    pub secrets: Vec<String>,
    /// Folders outside the system's that it may read and run, such as where it is installed.
    #[serde(default)]
    pub read_paths: Vec<String>,
    /// Each run of it is ended after this long. Default: 14.
    #[schemars(range(min = 1, max = 14))]
    pub timeout_minutes: Option<u32>,
}

/// Settings for the workflows in the home's `workflows/` folder.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Workflows {
    /// The gate for workflows that set none of their own.
    pub gate: ReleaseGate,
    /// How long a run and its artifacts are kept. Default: 90.
    #[schemars(range(min = 14, max = 3650))]
    pub keep_days: Option<u32>,
}

/// What a new or changed workflow must show in shadow before it goes live.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct ReleaseGate {
    /// How many of the latest days with runs are looked at. Default: 7.
    #[schemars(range(min = 1, max = 90))]
    pub days: Option<u32>,
    /// On how many of them every run must be accepted. Default: all.
    pub accepted_days: Option<u32>,
    /// The least share of runs whose output passes the validators. Default: 100.
    #[schemars(range(max = 100))]
    pub validator_percent: Option<u32>,
    /// The most fields that a person may have corrected on one day. Default: 2.
    pub corrected_fields_per_day: Option<u32>,
    /// The most events without evidence. Default: 0.
    pub unsupported_events: Option<u32>,
    /// The most tool calls that policy refused. Default: 0.
    pub unauthorized_calls: Option<u32>,
    /// The most deliveries that failed. Default: 0.
    pub delivery_failures: Option<u32>,
    /// Whether a version that has passed waits for `workflow promote`. Default: false.
    pub manual: Option<bool>,
}

/// Schedules.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Cron {
    /// Places that jobs, heartbeats and workflows deliver to, by name.
    pub targets: IndexMap<String, DeliveryPlace>,
    /// Jobs, beside those of `cron add` and the `cron` tool.
    pub jobs: Vec<CronJob>,
}

/// A room or a person to deliver to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct DeliveryPlace {
    /// The platform, by its key under `channels`.
    pub channel: String,
    /// The bot account that posts. Default: the agent's own bot, else one that is bound to no other agent.
    pub account_id: Option<String>,
    /// A room as `channel:ID` or its bare id, or a person as `user:ID`.
    pub to: String,
    /// A thread or topic in the room.
    pub thread_id: Option<String>,
}

/// Where scheduled work is delivered.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum DeliveryTarget {
    /// `owner`, `none`, or a name in `cron.targets`.
    Named(String),
    /// A room or a person.
    Place(DeliveryPlace),
}

/// Something to do on a schedule. It has one of `cron`, `every` and `at`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct CronJob {
    /// Its name: letters, digits, `-`, `_` and `.`.
    pub id: String,
    /// The agent that does it. Default: the default agent.
    pub agent_id: Option<String>,
    /// Default: true.
    pub enabled: Option<bool>,
    /// A cron expression of five fields, or six with seconds first.
    pub cron: Option<String>,
    /// An interval, such as `30m`.
    pub every: Option<String>,
    /// One time, such as `2027-03-01T09:00:00+09:00`.
    pub at: Option<String>,
    /// An IANA time zone. Default: the team's.
    pub tz: Option<String>,
    /// What happens to runs that were due while Guildhall was down. Default: `run-once`.
    pub missed: Option<MissedRuns>,
    /// Default: `isolated`.
    pub session: Option<CronSession>,
    /// What the agent is told. With `check`, only when that fails.
    pub message: Option<String>,
    /// The `provider/model` to use in place of the agent's own.
    pub model: Option<String>,
    /// Where the reply goes. Default: `owner`.
    pub deliver: Option<DeliveryTarget>,
    /// Whose files it sees, such as `owner`. Default: those of whoever gets the reply.
    pub audience: Option<String>,
    /// Makes it a health check, which needs no model.
    pub check: Option<HealthCheck>,
}

/// What happens to runs that were due while Guildhall was down.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum MissedRuns {
    /// One run makes up for all of them.
    RunOnce,
    /// They are recorded, and left out.
    Skip,
}

/// The session that a job's turns are in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CronSession {
    /// The agent's main session.
    Main,
    /// A new one for each run.
    Isolated,
}

/// A check that needs no model. It has one of `command` and `url`.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct HealthCheck {
    /// Must exit with 0. It runs in the agent's sandbox.
    pub command: Option<String>,
    /// Must answer with a status of 2xx.
    pub url: Option<String>,
    /// It also fails when the number that it gives is above this.
    pub above: Option<f64>,
    /// It also fails when the number that it gives is below this.
    pub below: Option<f64>,
    /// How many failures in a row wake someone. Default: 1.
    #[schemars(range(min = 1))]
    pub failures: Option<u32>,
}

/// An agent's cycle: read state.md, do one thing, write it back.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Heartbeat {
    /// An interval, such as `30m`. `0m` is off. Default: `30m`.
    pub every: Option<String>,
    /// Where a reply other than `HEARTBEAT_OK` goes. Default: `owner`.
    pub target: Option<DeliveryTarget>,
    /// The `provider/model` to use in place of the agent's own.
    pub model: Option<String>,
    /// What the agent is told at each beat, in place of the built-in cycle.
    pub prompt: Option<String>,
    /// It beats only between these times, in the team's time zone.
    pub active_hours: Option<ActiveHours>,
    /// Whether each beat has a session of its own. Default: true.
    pub isolated_session: Option<bool>,
}

/// A part of each day.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ActiveHours {
    /// Its first minute, as `HH:MM`.
    pub start: String,
    /// When it ends; this minute is not included. It may be earlier than `start`, or `24:00`.
    pub end: String,
}

impl Config {
    /// Every place in `tasks` and `cron` that names an agent: its config path, and the name.
    pub(crate) fn work_agents(&self) -> Vec<(String, &str)> {
        let Tasks { verifier, cross_checker, planner, agents, harnesses, .. } = &self.tasks;
        let roles = [("verifier", verifier), ("crossChecker", cross_checker), ("planner", planner)];
        let mut named: Vec<_> =
            roles.into_iter().filter_map(|(key, id)| Some((format!("tasks.{key}"), id.as_deref()?))).collect();
        named.extend(agents.keys().map(|id| (format!("tasks.agents.{id}"), id.as_str())));
        for (name, harness) in harnesses {
            named.extend(harness.agents.iter().map(|id| (format!("tasks.harnesses.{name}.agents"), id.as_str())));
        }
        for (index, job) in self.cron.jobs.iter().enumerate() {
            named.extend(job.agent_id.as_deref().map(|id| (format!("cron.jobs[{index}].agentId"), id)));
        }
        named
    }

    /// The gate that holds this agent's replies when its turn changed files.
    pub fn turn_gate(&self, agent_id: &str) -> Option<TurnGate> {
        self.tasks.agents.get(agent_id)?.turn_gate
    }

    /// The agent's heartbeat, each key its own or else the default's. `None` when it has none, or it is off.
    pub fn heartbeat(&self, agent: &Agent) -> Option<Heartbeat> {
        let shared = self.agents.defaults.heartbeat.clone();
        let own = agent.heartbeat.clone().or_else(|| shared.clone())?;
        let shared = shared.unwrap_or_default();
        let every = own.every.or(shared.every).unwrap_or_else(|| "30m".to_owned());
        let is_off = every.starts_with('0') && !every.contains(|c| matches!(c, '1'..='9'));
        (!is_off).then(|| Heartbeat {
            every: Some(every),
            target: own.target.or(shared.target),
            model: own.model.or(shared.model),
            prompt: own.prompt.or(shared.prompt),
            active_hours: own.active_hours.or(shared.active_hours),
            isolated_session: own.isolated_session.or(shared.isolated_session),
        })
    }
}
