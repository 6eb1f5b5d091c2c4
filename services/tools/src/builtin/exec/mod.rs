//! `exec`: a shell command in the sandbox.

mod reach;
mod skill;
mod stage;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use guildhall_config::Agent;
use guildhall_config::{ExecSettings, Secret};
use guildhall_proto::common::{Receipt, ToolStatus};
use guildhall_workspace::Opened;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::task::block_in_place;

use self::stage::Stage;
use crate::call::Call;
use crate::files::Files;
use crate::plan::Risk;
use crate::redact::Redactor;
use crate::sandbox::scan::Scan;
use crate::sandbox::{self, End, Limits, Spec, paths};
use crate::tool::{Output, Plan, Settings, Subject, Tool, ToolError};
use crate::{stopping, text};

/// Leaves time to answer within the longest gRPC call.
const MAX_SECONDS: u32 = 840;
const UNSEEN: &str = "not every file could be looked at, so the record of what changed may lack some";

pub struct Exec;

#[derive(Deserialize, JsonSchema)]
pub struct Args {
    #[schemars(length(min = 1, max = 16_000))]
    command: String,
    workdir: Option<String>,
    env: Option<BTreeMap<String, String>>,
    /// Seconds
    timeout: Option<u32>,
}

impl Tool for Exec {
    type Args = Args;
    const NAME: &str = "exec";
    const DESCRIPTION: &str =
        "Run a shell command on your workspace, in a sandbox, and wait for it. Nothing is left running.";
    const ALIASES: &[(&str, &str)] = &[("timeoutSeconds", "timeout"), ("cwd", "workdir")];
    const IGNORED: &[&str] = &["yieldMs", "pty", "title"];

    fn lacks(_: &Settings, _: &Agent) -> Option<String> {
        crate::sandbox::available().err().map(|why| why.to_string())
    }

    async fn plan(call: &Call, args: &Args) -> Result<Plan, ToolError> {
        // No owner is asked about a command that could not run.
        sandbox::require()?;
        workdir(&call.files(), args)?;
        let variables = args.env.iter().flatten().map(|(name, value)| format!("{name}={value:?}; "));
        let command = Subject::Command(variables.chain([args.command.trim().to_owned()]).collect());
        let plan = Plan {
            destinations: reach::destinations(call),
            source: reach::source(call, args),
            stays_inside: !has_network(call),
            ..Plan::on(command)
        };
        Ok(if skill::trusted(call, args).await.is_some() { Plan { risk: Risk::Harmless, ..plan } } else { plan })
    }

    async fn run(call: &Call, args: Args) -> Result<Output, ToolError> {
        let (files, secrets) = (call.files(), secrets(call, &args).await?);
        let workdir = workdir(&files, &args)?;
        let stage = block_in_place(|| Stage::build(call, &files));
        let stage = stage.map_err(|error| ToolError::failed(format!("its working folder can't be made: {error}")))?;
        let scan = call.trusted.is_none().then(|| block_in_place(|| Scan::take(&files, stage.folders.clone())));
        let stop = async {
            tokio::select! {
                why = stopping::until_stopped(call) => why,
                why = stage.until_overrun() => why,
            }
        };
        let (end, printed) = spec(call, args, &stage, &workdir, &secrets).run(stop).await?;
        let printed = call.settings.redactor.mask_known(Redactor::new(secrets.into_values()).mask_known(printed));
        let is_lost = matches!(end, End::Lost(_));
        let (exit_code, verdict) = match end {
            End::NotRun(why) => {
                return Err(ToolError::refused(format!("it could not be confined, so it was not run: {why}")));
            }
            End::Stopped(why) => (None, format!("stopped: {why}")),
            End::Lost(why) => (None, format!("outcome unknown: {why}. Check what happened before trying again")),
            End::Exited(code) => (Some(code), format!("exit code {code}")),
        };
        if call.trusted.is_none() {
            block_in_place(|| reach::mark_notes(call, &files, &stage.work())).map_err(|error| {
                ToolError::Unknown(format!("it ran, but none of its top-level files was kept: {error}"))
            })?;
        }
        let collected = stage.collect(call, &files).await;
        let receipt = match scan {
            Some(scan) => block_in_place(|| scan.receipt(&files, collected.folders, collected.files)),
            None => Receipt { files: collected.files, ..Receipt::default() },
        };
        let is_whole = collected.notes.is_empty();
        let unseen = receipt.is_partial.then(|| UNSEEN.to_owned());
        let notes = collected.notes.iter().take(20).chain(&unseen).chain([&verdict]);
        let notes: String = notes.map(|note| format!("\n[{note}]")).collect();
        let content = match (&call.trusted, exit_code) {
            (Some(_), Some(_)) => printed,
            (Some(_), None) => printed + &notes,
            (None, _) => (text::fit(printed.trim_end().to_owned(), text::MAX_PAGE_BYTES) + &notes)
                .trim_start_matches('\n')
                .to_owned(),
        };
        let status = if exit_code == Some(0) && (is_whole || call.trusted.is_some()) {
            ToolStatus::Ok
        } else if is_lost {
            ToolStatus::Unknown
        } else {
            ToolStatus::Failed
        };
        Ok(Output { status, content, receipt: Receipt { exit_code, ..receipt } })
    }
}

/// Whether this call's command could reach outside the machine.
fn has_network(call: &Call) -> bool {
    call.trusted.as_ref().map_or_else(|| reach::has_network(call), |trusted| trusted.network)
}

fn workdir(files: &Files, args: &Args) -> Result<String, ToolError> {
    let name = files.workdir(args.workdir.as_deref())?;
    match name.is_empty() || matches!(block_in_place(|| files.open(&name))?, Some(Opened::Folder(_))) {
        true => Ok(name),
        false => Err(ToolError::failed(format!("the workdir {name} is not a folder"))),
    }
}

/// Only a command that no model wrote, or the script of an installed skill, is given any.
async fn secrets(call: &Call, args: &Args) -> Result<BTreeMap<String, String>, ToolError> {
    let resolve = |name: &str, secret: &Secret| Ok((name.to_owned(), call.settings.secret(secret)?));
    if let Some(trusted) = &call.trusted {
        return trusted.secret_names.iter().map(|name| resolve(name, &Secret::variable(name))).collect();
    }
    let Some(skill) = skill::trusted(call, args).await else { return Ok(BTreeMap::new()) };
    let given = call.config().skills.script_env(&skill.name, &skill.primary_env);
    given.into_iter().map(|(name, secret)| resolve(name, secret)).collect()
}

fn spec(call: &Call, args: Args, stage: &Stage, workdir: &str, secrets: &BTreeMap<String, String>) -> Spec {
    let (own, team, home) = (&call.agent().tools.exec, &call.config().tools.exec, &call.toolbox.home);
    let setting = |key: fn(&ExecSettings) -> Option<u32>, default| key(own).or(key(team)).unwrap_or(default);
    let (usual_seconds, asked) = (setting(|it| it.timeout_seconds, 120), args.timeout.filter(|seconds| *seconds > 0));
    let limits = Limits {
        network: has_network(call),
        seconds: asked.unwrap_or(usual_seconds).min(if call.trusted.is_some() { MAX_SECONDS } else { usual_seconds }),
        memory_mb: setting(|it| it.memory_mb, 1024),
        processes: setting(|it| it.max_processes, 64),
    };

    let trusted = call.trusted.clone().unwrap_or_default();
    let extra = own.read_paths.as_ref().or(team.read_paths.as_ref()).into_iter().flatten().chain(&trusted.read_paths);
    let extra: Vec<PathBuf> = extra.map(|path| home.root().join(path)).collect();
    // Should the home lie inside one of these, it stays out of reach all the same.
    let workspaces = call.config().agents.list.iter().map(|agent| home.workspace(agent));
    let hidden: Vec<PathBuf> =
        workspaces.chain([home.root().to_owned(), home.env_file()]).map(|it| paths::real(&it)).collect();
    let host = paths::SYSTEM.iter().map(Path::new).chain(extra.iter().map(PathBuf::as_path));
    let read = host.flat_map(|path| paths::all_but(&paths::real(path), &hidden)).chain(stage.read.iter().cloned());

    let search_path: String = extra.iter().map(|folder| format!("{}/bin:", folder.display())).collect();
    let (scratch, agent) = (stage.scratch().display().to_string(), &call.turn.agent_id);
    let address = format!("{agent}@guildhall.invalid");
    let usual = [
        ("PATH", &(search_path + paths::SEARCH_PATH)),
        ("HOME", &scratch),
        ("TMPDIR", &scratch),
        ("LANG", &"C.UTF-8".to_owned()),
        // Git would otherwise try to leave a process behind for its upkeep.
        ("GIT_CONFIG_PARAMETERS", &"'maintenance.auto=false'".to_owned()),
        ("GIT_AUTHOR_NAME", agent),
        ("GIT_COMMITTER_NAME", agent),
        ("GIT_AUTHOR_EMAIL", &address),
        ("GIT_COMMITTER_EMAIL", &address),
    ]
    .map(|(name, value)| (name.to_owned(), value.clone()));
    Spec {
        program: "/bin/sh".to_owned(),
        args: vec!["-c".to_owned(), args.command],
        env: usual.into_iter().chain(args.env.unwrap_or_default()).chain(trusted.env).chain(secrets.clone()).collect(),
        cwd: stage.work().join(workdir),
        read: read.collect(),
        write: paths::DEVICES.iter().map(PathBuf::from).chain(stage.write.iter().cloned()).collect(),
        limits: Some(limits),
    }
}
