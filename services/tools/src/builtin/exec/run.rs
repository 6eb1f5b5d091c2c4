//! One command from its start to its receipt, whether a call waits for it or not.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use guildhall_config::Secret;
use guildhall_proto::common::{Provenance, Receipt, ToolStatus};
use tokio::io::AsyncReadExt;
use tokio::process::ChildStdin;
use tokio::task::block_in_place;
use tokio::time::sleep;

use super::home::{self, Quota};
use super::setup::Surroundings;
use super::skill::{self, Given};
use super::stage::Stage;
use super::{Args, network, reach};
use crate::call::Call;
use crate::files::Files;
use crate::net::proxy::{Network, Visit};
use crate::provenance::{self, Source};
use crate::redact::Redactor;
use crate::sandbox::{End, Level, Limits, Net, Running, Sandbox, paths};
use crate::tool::{Output, ToolError};
use crate::{stopping, text};

/// The supervisor enforces the time limit. This much later it is taken to have been killed.
const GRACE: Duration = Duration::from_secs(30);
const BASH: &str = "/bin/bash";
const MAX_NOTES: usize = 20;
const UNSEEN: &str = "not every file could be looked at, so the record of what changed may lack some";
const BUSY: &str = "a folder at the top of the workspace can be emptied, but not removed or renamed";

pub struct Run {
    pub call: Call,
    /// What the model is to be told beside the output.
    pub notes: Vec<String>,
    /// Whether it works at the top of the workspace, where files are copies.
    pub is_at_top: bool,
    /// What it is told besides, if it fails.
    hint: Option<String>,
    files: Files,
    stage: Stage,
    running: Running,
    level: Level,
    network: Option<(Arc<Network>, Arc<Visit>)>,
    quotas: Vec<Quota>,
    source: Source,
    secrets: Redactor,
    /// Ends, with the reason, once the command must be stopped.
    stop: BoxFuture<'static, String>,
}

pub enum Event {
    Printed(Vec<u8>),
    /// It has ended, or it must be stopped for this reason.
    Ended(Option<String>),
}

impl Run {
    pub async fn start(call: &Call, args: &Args, may_go_on: bool) -> Result<Self, ToolError> {
        let (files, exec) = (call.files(), call.config().exec(call.agent()));
        let (level, workdir) = (super::level(&files)?, super::workdir(&files, args)?);
        crate::approvals::approve_hosts(call, network::new_hosts(call, level, args).await?).await?;
        let skill = skill::of(call, args, &workdir, level).await?;
        let given = skill.as_ref().map(|used| used.give(call));
        let Given { reach, stand_ins, mut secrets, withheld } = given.transpose()?.unwrap_or_default();
        secrets.extend(configured_secrets(call)?);
        let network = network::open(call, level, reach)?;

        let script = skill.as_ref().and_then(|used| used.script.clone());
        let apart_for = skill.as_ref().filter(|used| used.is_apart).map(|used| used.skill.name.as_str());
        let own_home = apart_for.filter(|_| script.is_some()).map(|skill| {
            format!(
                "its skill has a home of its own; if it lacks a package, run a plain `pip install` or `npm install -g` \
                 with skill: {skill:?}"
            )
        });
        let apart_for = apart_for.or(call.trusted.as_ref().map(|it| it.skill.as_str()).filter(|it| !it.is_empty()));
        // A check of another agent's work must not load what that agent left in its home.
        let has_home = call.trusted.as_ref().map_or(call.host().is_none(), |trusted| trusted.has_home);
        let of_skill = apart_for.or(skill.as_ref().filter(|used| used.may_keep_data).map(|used| &*used.skill.name));
        // Beside what its skill keeps, a script can write the agent's `/tmp`, and its home unless it has one apart.
        let shares_folders = apart_for.is_none() || call.trusted.is_none();
        let measured = of_skill.map(Some).into_iter().chain(shares_folders.then_some(None)).filter(|_| has_home);
        let quotas: Vec<Quota> = measured.map(|skill| Quota::new(&files.access, skill, exec.disk_mb)).collect();
        for quota in &quotas {
            quota.admit(&args.command).await?;
        }
        let prepare = || {
            let stage = Stage::build(call, &files, level, may_go_on)?;
            let home = if has_home { home::prepare(&files.access, apart_for)? } else { stage.scratch("home")? };
            let temp =
                if has_home && call.trusted.is_none() { files.access.temp_dir() } else { stage.scratch("tmp")? };
            let is_models = call.trusted.is_none() && script.is_none() && apart_for.is_none();
            let mut around = Surroundings::new(call, level, &stage, [&home, &temp], is_models);
            if let Some(used) = skill.as_ref().filter(|it| it.may_keep_data) {
                around.binds.extend(home::data_in_skill(
                    &files.access,
                    &used.skill.name,
                    used.skill.base_dir.as_ref(),
                )?);
            }
            if apart_for.is_some() {
                around.keep_temporary_files_in(&stage.scratch("private")?);
            }
            if network::is_listed(call, level) {
                around.add_proxy(&stage)?;
            }
            Ok((stage.scratch("root")?, stage, around))
        };
        let unmade = |error: std::io::Error| ToolError::failed(format!("its working folder can't be made: {error}"));
        let (mount_point, stage, around) = block_in_place(prepare).map_err(unmade)?;
        let (seconds, over_limit) = super::seconds(call, args, may_go_on);
        let own = args.env.iter().flatten().chain(call.trusted.iter().flat_map(|trusted| &trusted.env));
        let own = own.chain(&stand_ins).chain(&secrets).map(|(name, value)| (name.clone(), value.clone()));
        let without_own = if network::is_open(call) { Net::Host } else { Net::None };
        let sandbox = Sandbox {
            level,
            // Models and skills write for bash. What the config holds was written for sh.
            shell: if call.trusted.is_none() && Path::new(BASH).exists() { BASH } else { paths::SH }.into(),
            script: script.unwrap_or_else(|| args.command.clone()),
            env: around.env.into_iter().chain(own).collect(),
            cwd: stage.top().join(&workdir),
            binds: around.binds,
            links: around.links,
            mount_point,
            net: network.as_ref().map_or(without_own, |network| network.net()),
            limits: Limits { seconds, memory_mb: exec.memory_mb, processes: exec.max_processes },
            takes_input: may_go_on,
        };
        let withheld =
            (!withheld.is_empty()).then(|| format!("only the skill's own scripts are given {}", withheld.join(", ")));
        Ok(Self {
            network: network.map(|network| (network.clone(), network.visit(call))),
            running: sandbox.start().await?,
            stop: Box::pin(until_stopped(call.clone(), stage.until_overrun(), quotas.clone(), seconds)),
            notes: over_limit.into_iter().chain(withheld).collect(),
            source: reach::source(call, args, &workdir),
            secrets: Redactor::new(secrets.into_values()),
            hint: own_home,
            is_at_top: workdir.is_empty(),
            call: call.clone(),
            files,
            stage,
            level,
            quotas,
        })
    }

    /// It loses nothing if it is cancelled.
    pub async fn next(&mut self) -> Event {
        let mut chunk = Vec::with_capacity(64 << 10);
        tokio::select! {
            read = self.running.output.read_buf(&mut chunk) => match read {
                Ok(1..) => Event::Printed(chunk),
                _ => Event::Ended(None),
            },
            why = &mut self.stop => Event::Ended(Some(why)),
        }
    }

    pub fn take_input(&mut self) -> Option<ChildStdin> {
        self.running.input.take()
    }

    /// A host whose text it may have brought in.
    pub fn reached(&self) -> Option<String> {
        self.network.as_ref().and_then(|(_, visit)| visit.reached())
    }

    /// Who wrote what it has printed so far.
    pub fn provenance(&self) -> impl Future<Output = Option<Provenance>> + use<> {
        let outside = self.reached().map(|host| reach::output_from(&host)).or(self.source.outside.clone());
        let (call, source) =
            (self.call.clone(), Source { outside, files: self.source.files.clone(), is_verbatim: false });
        async move { provenance::of_result(&call, &source, ToolStatus::Ok).await }
    }

    /// What it printed, without secrets.
    pub fn text(&self, printed: &[u8]) -> String {
        self.call.settings.redactor.mask_known(self.secrets.mask_known(String::from_utf8_lossy(printed).into_owned()))
    }

    /// Ends the command, and keeps what it left. Returns the result, and the notes that end it.
    pub async fn finish(mut self, stopped: Option<String>, printed: &[u8]) -> Result<(Output, String), ToolError> {
        let (printed, provenance) = (self.text(printed), self.provenance());
        let had_network = network::is_open(&self.call) || self.reached().is_some();
        let (call, files, mut notes) = (&self.call, &self.files, std::mem::take(&mut self.notes));
        let end = self.running.end().await;
        let is_lost = matches!(end, End::Lost(_));
        let (exit_code, verdict) = match (end, stopped) {
            (End::NotRun(why), _) => {
                return Err(ToolError::refused(format!("it could not be confined, so it was not run: {why}")));
            }
            (End::Lost(why), _) => (None, format!("outcome unknown: {why}. Check what happened before trying again")),
            (_, Some(why)) | (End::Stopped(why), None) => (None, format!("stopped: {why}")),
            (End::Exited(code), None) => (Some(code), format!("exit code {code}")),
        };
        if call.trusted.is_none() {
            block_in_place(|| reach::mark_notes(call, files, &self.stage.work(), had_network)).map_err(|error| {
                ToolError::Unknown(format!("it ran, but none of its top-level files was kept: {error}"))
            })?;
        }
        let (receipt, troubles) = self.stage.collect(call, files).await;
        let is_whole = troubles.is_empty();
        notes.extend(troubles.into_iter().take(MAX_NOTES).chain(receipt.is_partial.then(|| UNSEEN.to_owned())));
        let contacts = self.network.iter().flat_map(|(_, visit)| visit.contacts()).collect::<Vec<_>>();
        notes.extend(network::refusals(&contacts, network::is_listed(call, self.level)));
        notes.extend(self.hint.filter(|_| exit_code != Some(0)));
        notes.extend(printed.contains("Device or resource busy").then(|| BUSY.to_owned()));
        if !verdict.contains("tools.exec.diskMb") {
            for quota in &self.quotas {
                notes.extend(quota.settle().await);
            }
        }
        let notes = text::bracketed(notes.into_iter().chain([verdict]));
        let content = match (&call.trusted, exit_code) {
            (Some(_), Some(_)) => printed,
            (Some(_), None) => format!("{printed}\n{notes}"),
            (None, _) => text::page_with(printed, &notes),
        };
        let status = match exit_code {
            Some(0) if is_whole || call.trusted.is_some() => ToolStatus::Ok,
            _ if is_lost => ToolStatus::Unknown,
            _ => ToolStatus::Failed,
        };
        let provenance = if call.trusted.is_none() { provenance.await } else { None };
        Ok((Output { status, content, receipt: Receipt { exit_code, provenance, ..receipt } }, notes))
    }
}

/// Those that the config names for a command that no model wrote.
fn configured_secrets(call: &Call) -> Result<BTreeMap<String, String>, ToolError> {
    let names = call.trusted.iter().flat_map(|trusted| &trusted.secret_names);
    names.map(|name| Ok((name.clone(), call.settings.secret(&Secret::variable(name))?))).collect()
}

async fn until_stopped(call: Call, overrun: impl Future<Output = String>, quotas: Vec<Quota>, seconds: u32) -> String {
    let mut full: FuturesUnordered<_> = quotas.into_iter().map(Quota::until_full).collect();
    tokio::select! {
        why = stopping::until_stopped(&call) => format!("its work is over. {why}"),
        why = overrun => format!("its work is over. {why}"),
        Some(why) = full.next() => why,
        () = sleep(Duration::from_secs(seconds.into()) + GRACE) => format!("it ran past its limit of {seconds} s"),
    }
}
