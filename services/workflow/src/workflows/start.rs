//! Starting runs: on schedule, on a trigger, and when the operator asks.

use guildhall_config::parse_json5;
use guildhall_domain::RunId;
use guildhall_proto::workflow::{GivenInputs, Job, Run, RunMode, StartRunRequest, Workflow};
use guildhall_store::clock::later;
use guildhall_store::workflow::runs;
use guildhall_store::{Commit, retry_on_conflict};
use jiff::{SignedDuration, Timestamp};
use serde_json::Map;
use tracing::warn;

use super::cases::check;
use super::file::File;
use super::inputs::{self, Unlisted};
use super::launch::{self, Launch};
use super::{folder, records, release, review};
use crate::engine::{Engine, Error, Result};
use crate::names::digest;

/// What starts both versions of a workflow.
pub struct Trigger<'a> {
    pub name: &'a str,
    /// The same for each repeat of it. A run's id is made from this.
    pub key: String,
    pub due: Timestamp,
    pub inputs: GivenInputs,
    pub unlisted: Unlisted,
    pub started_by: &'a str,
}

/// The runs of a trigger, the live one first.
pub struct Started {
    pub runs: Vec<Run>,
    pub is_repeat: bool,
}

/// Starts each version whose schedule this is, once for this instant, and returns the runs' ids.
pub async fn start_scheduled(engine: &Engine, job: &Job, due: Timestamp) -> Result<Vec<RunId>> {
    // A promotion may move a schedule. It then counts from just before this instant, so that it does not miss it.
    release::promote_if_passed(engine, &job.workflow, later(due, SignedDuration::from_millis(-1))).await?;
    let trigger = Trigger {
        name: &job.workflow,
        key: due.strftime("%Y%m%dT%H%M%SZ").to_string(),
        due,
        inputs: GivenInputs::default(),
        unlisted: Unlisted::Refused,
        started_by: "schedule",
    };
    let started = start_versions(engine, &trigger, |file| file.when(engine.snapshot().config()) == job.when).await?;
    Ok(started.runs.into_iter().map(|run| run.id.into()).collect())
}

/// For a webhook, a chat command or a tool. The shadow version runs too, or it could never pass its gate.
pub async fn on_trigger(engine: &Engine, trigger: &Trigger<'_>) -> Result<Started> {
    release::promote_if_passed(engine, trigger.name, trigger.due).await?;
    let started = start_versions(engine, trigger, |_| true).await?;
    if started.runs.is_empty() {
        release::refuse_faulty(&records::existing(&engine.store, trigger.name).await?.workflow)?;
    }
    Ok(started)
}

async fn start_versions(engine: &Engine, trigger: &Trigger<'_>, is_due: impl Fn(&File) -> bool) -> Result<Started> {
    let Trigger { name, key, due, started_by, .. } = trigger;
    let started = retry_on_conflict(|| async {
        let (stored, mut commit) = (records::existing(&engine.store, name).await?, Commit::new());
        let workflow = &stored.workflow;
        stored.expect_unchanged(&mut commit);
        let ids = [format!("{name}-{key}"), format!("{name}-{key}-shadow")].map(RunId::from);
        let mut earlier = Vec::new();
        for id in &ids {
            earlier.extend(runs::load(&engine.store, id).await?);
        }
        let (mut started, mut refusal) = (Started { is_repeat: !earlier.is_empty(), runs: Vec::new() }, None);
        let versions = [(RunMode::Live, &workflow.live_version), (RunMode::Shadow, &workflow.shadow_version)];
        for ((mode, version), id) in
            versions.into_iter().zip(ids).filter(|((_, it), _)| !it.is_empty() && !workflow.retired)
        {
            let version = &*records::version(engine, version).await?;
            // A version that has gone live since the first copy of this trigger must not run it a second time.
            if !is_due(version.file()) || earlier.iter().any(|run| run.id == *id || run.version == version.stored.id) {
                continue;
            }
            match inputs::of_run(engine, workflow, version.file(), &trigger.inputs, trigger.unlisted).await {
                Ok(inputs) => {
                    let run = Launch { id, workflow: name, version, mode, due: *due, started_by }.run(engine);
                    launch::add(engine, &mut commit, &run, &inputs);
                    started.runs.push(run);
                }
                Err(error) if error.is_permanent() && mode == RunMode::Shadow => refusal = Some(error),
                Err(error) => return Err(error),
            }
        }
        started.runs.splice(..0, earlier);
        match refusal {
            Some(error) if started.runs.is_empty() => return Err(error),
            Some(error) => warn!("the shadow version of {name} does not run beside the live one: {error}"),
            None => {}
        }
        commit.run(&engine.store).await?;
        Ok(started)
    })
    .await?;
    keep_up(engine, name, &started.runs).await;
    Ok(started)
}

/// What is due whenever a workflow runs. Its failure must not fail the run, and the next run tries again.
async fn keep_up(engine: &Engine, name: &str, runs: &[Run]) {
    let has_shadow = runs.iter().any(|run| run.mode() == RunMode::Shadow);
    let checked = if has_shadow { check::start_if_due(engine, name).await } else { Ok(()) };
    if let Err(error) = review::send_if_due(engine, name).await.and(checked) {
        warn!("can't check the cases of {name}, or send its review: {error}");
    }
}

pub async fn on_request(engine: &Engine, request: &StartRunRequest) -> Result<Run> {
    let name = &request.name;
    engine.feed.refresh().await?;
    folder::sync_file(engine, name).await?;
    if request.mode() != RunMode::Test {
        if !request.artifacts.is_empty() {
            return Err(Error::invalid("only a test may be given artifacts"));
        }
        release::promote_if_passed(engine, name, engine.clock.now()).await?;
    }
    let read = |(name, json): (&String, &String)| {
        let value = serde_json::from_str(json).or_else(|_| parse_json5(json));
        Ok((name.clone(), value.map_err(|error| Error::invalid(format!("{name}: {error}")))?))
    };
    let artifacts: Map<_, _> = request.artifacts.iter().map(read).collect::<Result<_>>()?;
    let request_id =
        if request.request_id.is_empty() { Timestamp::now().to_string() } else { request.request_id.clone() };
    let id = RunId::from(format!("{name}-{}", digest([name, &request_id])));
    let run = retry_on_conflict(|| async {
        if let Some(first) = runs::load(&engine.store, &id).await? {
            return Ok::<_, Error>(first);
        }
        let (stored, mut commit) = (records::existing(&engine.store, name).await?, Commit::new());
        let (mode, version) = chosen(&stored.workflow, request.mode())?;
        let (version, given) = (&*records::version(engine, version).await?, request.inputs.clone().unwrap_or_default());
        let inputs = inputs::of_run(engine, &stored.workflow, version.file(), &given, Unlisted::Refused).await?;
        let (id, due) = (id.clone(), engine.clock.now());
        let mut run = Launch { id, workflow: name, version, mode, due, started_by: "operator" }.run(engine);
        launch::give_artifacts(&mut commit, &mut run, version.file(), &artifacts)?;
        stored.expect_unchanged(&mut commit);
        launch::add(engine, &mut commit, &run, &inputs);
        commit.run(&engine.store).await?;
        Ok(run)
    })
    .await?;
    if run.mode() != RunMode::Test {
        keep_up(engine, name, std::slice::from_ref(&run)).await;
    }
    Ok(run)
}

fn chosen(workflow: &Workflow, asked: RunMode) -> Result<(RunMode, &str)> {
    let (live, shadow) = (workflow.live_version.as_str(), workflow.shadow_version.as_str());
    let is_for_live = asked == RunMode::Live || asked == RunMode::Unspecified && !live.is_empty();
    if !is_for_live || workflow.retired {
        release::refuse_faulty(workflow)?;
    }
    let (mode, version) = match asked {
        _ if is_for_live => (RunMode::Live, live),
        RunMode::Test => (RunMode::Test, if shadow.is_empty() { live } else { shadow }),
        _ => (RunMode::Shadow, shadow),
    };
    if version.is_empty() {
        let which = if is_for_live { "live" } else { "shadow" };
        return Err(Error::precondition(format!("{} has no {which} version; see `workflow report`", workflow.name)));
    }
    Ok((mode, version))
}
