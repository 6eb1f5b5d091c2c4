//! `exec`: a shell command in the sandbox.

mod home;
mod network;
mod reach;
mod run;
mod setup;
mod skill;
mod stage;

use std::collections::BTreeMap;
use std::time::Duration;

use guildhall_config::{Agent, Config};
use guildhall_workspace::Opened;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::task::block_in_place;
use tokio::time::sleep;

pub use self::reach::destinations;
pub use self::run::{Event, Run};
use crate::call::Call;
use crate::files::Files;
use crate::plan::{Risk, TierReason};
use crate::processes;
use crate::provenance::Origins;
use crate::sandbox::{self, Level};
use crate::tool::{Output, Plan, Settings, Subject, Tool, ToolError};

/// Leaves time to answer within the longest gRPC call.
const MAX_SECONDS: u32 = 840;
const MAX_OUTPUT_BYTES: usize = 1 << 20;
/// Long enough to show a mistyped command's error in the call's own result.
const FIRST_LOOK: Duration = Duration::from_millis(500);

pub struct Exec;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Args {
    #[schemars(length(min = 1, max = 16_000))]
    command: String,
    workdir: Option<String>,
    env: Option<BTreeMap<String, String>>,
    /// Seconds
    timeout: Option<u32>,
    /// Let it go on after the call
    #[serde(default)]
    background: bool,
    /// Wait this long, then let it go on
    yield_ms: Option<u32>,
    /// New hosts that it needs
    #[serde(default)]
    #[schemars(length(max = 16))]
    hosts: Vec<String>,
    /// The skill whose hosts and keys it needs
    skill: Option<String>,
}

impl Tool for Exec {
    type Args = Args;
    const NAME: &str = "exec";
    const DESCRIPTION: &str =
        "Run a shell command on your workspace, in a sandbox. `~` and $TMPDIR last between calls.";
    const ALIASES: &[(&str, &str)] = &[("timeoutSeconds", "timeout"), ("cwd", "workdir")];
    const IGNORED: &[&str] = &["pty", "title"];

    fn note(config: &Config, agent: &Agent) -> String {
        let exec = config.exec(agent);
        format!(
            " It gets {} s, {} MiB of memory, {} processes and {} MiB in `~`. Nothing is left running, unless you set \
             background, as for a server: then it gets {} minutes, and the result says how to learn of its end. {}",
            exec.timeout_seconds,
            exec.memory_mb,
            exec.max_processes,
            exec.disk_mb,
            exec.background_minutes,
            network::described(exec)
        )
    }

    fn lacks(settings: &Settings, agent: &Agent) -> Option<String> {
        sandbox::probe(&settings.home.workspace(agent)).err()
    }

    async fn plan(call: &Call, args: &Args) -> Result<Plan, ToolError> {
        // No owner is asked about a command that could not run.
        let files = call.files();
        let (level, workdir) = (level(&files)?, workdir(&files, args)?);
        let (skill, new_hosts) =
            (skill::of(call, args, &workdir, level).await?, network::new_hosts(call, level, args).await?);
        let variables = args.env.iter().flatten().map(|(name, value)| format!("{name}={value:?}; "));
        // A standing approval of a command does not cover the same one with a skill's keys.
        let named = args.skill.iter().map(|skill| format!("skill {skill:?}; "));
        let command = Subject::Command(named.chain(variables).chain([args.command.trim().to_owned()]).collect());
        let installs_apart = skill.iter().filter(|used| used.is_apart && used.script.is_none());
        let mut reasons = Vec::from_iter(installs_apart.map(|used| TierReason::SkillsHome(used.skill.name.clone())));
        reasons.extend(network::reasons(&new_hosts));
        let risk = match &skill {
            _ if !reasons.is_empty() => {
                reasons.extend(Origins::of(call).exposed_by().map(|source| TierReason::OutsideText(source.to_owned())));
                Risk::AlwaysAsk(reasons)
            }
            Some(used) if used.script.is_some() => Risk::Harmless,
            _ => Risk::Usual,
        };
        Ok(Plan {
            risk,
            destinations: reach::destinations(call),
            source: reach::source(call, args, &workdir),
            stays_inside: new_hosts.is_empty()
                && !network::may_send(call, skill.as_ref().map_or(&[], |used| &used.skill.hosts)).await?,
            ..Plan::on(command)
        })
    }

    async fn run(call: &Call, args: Args) -> Result<Output, ToolError> {
        let longest_wait = Duration::from_secs(call.config().exec(call.agent()).timeout_seconds.into());
        let yields_after = args.yield_ms.map(|millis| Duration::from_millis(millis.into()).min(longest_wait));
        let yields_after = yields_after.or(args.background.then_some(FIRST_LOOK));
        let mut place = match yields_after {
            Some(_) => Some(processes::reserve(call).await?),
            None => None,
        };
        let (mut run, mut printed) = (Run::start(call, &args, place.is_some()).await?, Vec::new());
        let mut yielding = std::pin::pin!(sleep(yields_after.unwrap_or_default()));
        loop {
            let event = tokio::select! {
                event = run.next() => event,
                () = &mut yielding, if place.is_some() => match place.take() {
                    Some(place) => return place.hand_over(run, args.command, printed).await,
                    None => continue,
                },
            };
            let stopped = match event {
                Event::Printed(chunk) if printed.len() + chunk.len() <= MAX_OUTPUT_BYTES => {
                    printed.extend(chunk);
                    continue;
                }
                Event::Printed(_) => Some("it printed more than 1 MiB".to_owned()),
                Event::Ended(stopped) => stopped,
            };
            return Ok(run.finish(stopped, &printed).await?.0);
        }
    }
}

fn level(files: &Files) -> Result<Level, ToolError> {
    Ok(sandbox::probe(files.access.workspace()).map_err(sandbox::unconfinable)?.level)
}

fn workdir(files: &Files, args: &Args) -> Result<String, ToolError> {
    let name = files.workdir(args.workdir.as_deref())?;
    match name.is_empty() || matches!(block_in_place(|| files.open(&name))?, Some(Opened::Folder(_))) {
        true => Ok(name),
        false => Err(ToolError::failed(format!("the workdir {name} is not a folder"))),
    }
}

/// How long a command may run, and what to tell a model that asked for longer.
fn seconds(call: &Call, args: &Args, may_go_on: bool) -> (u32, Option<String>) {
    let exec = call.config().exec(call.agent());
    let (usual, most, remedy) = match (may_go_on, &call.trusted) {
        (true, _) => {
            (exec.background_minutes * 60, exec.background_minutes * 60, "tools.exec.backgroundMinutes sets it")
        }
        (false, Some(_)) => (exec.timeout_seconds, MAX_SECONDS, ""),
        (false, None) => (exec.timeout_seconds, exec.timeout_seconds, "for longer work, set background"),
    };
    let asked = args.timeout.filter(|seconds| *seconds > 0).unwrap_or(usual);
    (
        asked.min(most),
        (asked > most).then(|| format!("timeout {asked} is over the limit, so it had {most} s; {remedy}")),
    )
}
