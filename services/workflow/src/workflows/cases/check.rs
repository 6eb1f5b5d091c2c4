//! Starting a check: every case, with the version that is judged and with the one that it would replace.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use guildhall_config::nearest;
use guildhall_domain::RunId;
use guildhall_proto::workflow::{CaseRun, Check, RunMode, StartCheckRequest, Workflow};
use guildhall_store::Commit;
use guildhall_store::workflow::runs::{self, ANSWERS};
use guildhall_store::workflow::{checks, workflows};
use jiff::Timestamp;
use serde_json::Value;

use super::file::{Case, CaseFiles, FROZEN_SOURCES, STANDARD, folder_of};
use super::verdict::Standard;
use crate::engine::{Engine, Error, Result};
use crate::names::digest;
use crate::workflows::launch::{self, Launch};
use crate::workflows::records::{self, Version};
use crate::workflows::{folder, inputs, release};

/// Runs that are stored by one commit, which holds up Redis while it is applied.
const RUNS_AT_ONCE: usize = 20;

/// What is run, and for whom.
struct Plan<'a> {
    workflow: &'a Workflow,
    id: String,
    judged: Arc<Version>,
    baseline: Option<Arc<Version>>,
    cases: BTreeMap<String, Case>,
    /// Set if the gate is to go by this check.
    cases_digest: Option<String>,
    tells_owners: bool,
}

pub async fn start(engine: &Engine, request: &StartCheckRequest) -> Result<Check> {
    let StartCheckRequest { name, cases: only, model, skills } = request;
    engine.feed.refresh().await?;
    folder::sync_file(engine, name).await?;
    let workflow = &records::existing(&engine.store, name).await?.workflow;
    release::refuse_faulty(workflow)?;
    let files = CaseFiles::of(engine, workflow).await?;
    if files.is_empty() {
        return Err(Error::precondition(format!(
            "{} has no case; make one with `guildhall workflow case RUN`",
            folder_of(name)
        )));
    }
    let mut cases = files.parse()?;
    if let Some(unknown) = only.iter().find(|name| !cases.contains_key(*name)) {
        let hint = nearest(unknown, cases.keys()).map(|near| format!("; did you mean {near:?}?")).unwrap_or_default();
        return Err(Error::not_found(format!("{} has no case {unknown:?}{hint}", folder_of(name))));
    }
    cases.retain(|name, _| only.is_empty() || only.contains(name));
    let (live, shadow) = (&workflow.live_version, &workflow.shadow_version);
    let present = records::version(engine, if shadow.is_empty() { live } else { shadow }).await?;
    let is_trial = !model.is_empty() || !skills.is_empty();
    let (judged, baseline) = match is_trial {
        true => (trial_version(engine, &present, model, skills).await?, Some(present)),
        false if live.is_empty() || shadow.is_empty() => (present, None),
        false => (present, Some(records::version(engine, live).await?)),
    };
    let id = digest([name, &Timestamp::now().to_string()]);
    let cases_digest = (only.is_empty() && !is_trial).then(|| files.digest());
    Plan { workflow, id, judged, baseline, cases, cases_digest, tells_owners: false }.start(engine).await
}

/// Checks the shadow version, unless it has been checked on the cases as they are now.
pub async fn start_if_due(engine: &Engine, name: &str) -> Result<()> {
    let workflow = &records::existing(&engine.store, name).await?.workflow;
    let (files, shadow) = (CaseFiles::of(engine, workflow).await?, &workflow.shadow_version);
    let (cases_digest, latest) = (files.digest(), checks::latest(&engine.store, shadow).await?);
    if shadow.is_empty() || files.is_empty() || latest.is_some_and(|check| check.cases_digest == cases_digest) {
        return Ok(());
    }
    let (id, judged) = (
        digest([shadow, &cases_digest, &engine.clock.now().strftime("%F").to_string()]),
        records::version(engine, shadow).await?,
    );
    let plan = Plan {
        workflow,
        id,
        judged,
        baseline: None,
        cases: files.parse()?,
        cases_digest: Some(cases_digest),
        tells_owners: true,
    };
    plan.start(engine).await.map(drop)
}

/// The present version with another model, or other skills. It is stored for this check alone.
async fn trial_version(
    engine: &Engine,
    present: &Version,
    model: &str,
    skills: &HashMap<String, String>,
) -> Result<Arc<Version>> {
    let (mut version, steps) = (present.stored.clone(), &present.file().steps);
    for (name, text) in skills {
        let is_its = |step_id: &str| steps.iter().any(|step| step.id == step_id && step.skill.as_ref() == Some(name));
        if !version.skills.iter().any(|skill| is_its(&skill.step_id)) {
            let used: Vec<&str> = steps.iter().filter_map(|step| step.skill.as_deref()).collect();
            return Err(Error::invalid(format!("no step has the skill {name:?}; the steps have: {}", used.join(", "))));
        }
        version
            .skills
            .iter_mut()
            .filter(|skill| is_its(&skill.step_id))
            .for_each(|skill| skill.text = instructions(text));
    }
    version.trial_model = model.to_owned();
    version.id =
        digest([&version.id, model, "trial"].into_iter().chain(version.skills.iter().map(|skill| skill.text.as_str())));
    let mut commit = Commit::new();
    workflows::add_passing_version(&mut commit, &version, engine.snapshot().config().run_retention());
    commit.run(&engine.store).await?;
    Ok(Version::new(engine, version)?.into())
}

/// A SKILL.md after its frontmatter.
fn instructions(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let body = text.strip_prefix("---").and_then(|rest| Some(rest.split_once("\n---")?.1));
    body.unwrap_or(&text).trim().to_owned()
}

impl Plan<'_> {
    /// Every run is made before any is stored, so that a case which does not fit the workflow starts none.
    async fn start(self, engine: &Engine) -> Result<Check> {
        let check = Check {
            id: self.id.clone(),
            workflow: self.workflow.name.clone(),
            version: self.judged.stored.id.clone(),
            baseline_version: self.baseline.as_ref().map(|it| it.stored.id.clone()).unwrap_or_default(),
            cases: self.cases.keys().cloned().collect(),
            cases_digest: self.cases_digest.clone().unwrap_or_default(),
            results: Vec::new(),
        };
        let (retention, mut commits) = (engine.snapshot().config().run_retention(), vec![Commit::new()]);
        checks::add(&mut commits[0], &check, retention);
        let versions =
            || [(&self.judged, false)].into_iter().chain(self.baseline.iter().map(|version| (version, true)));
        let all: Vec<_> =
            self.cases.iter().enumerate().flat_map(|case| versions().map(move |version| (case, version))).collect();
        for some in all.chunks(RUNS_AT_ONCE) {
            let mut commit = Commit::new();
            for &((index, (name, case)), (version, is_baseline)) in some {
                let added = self.add_run(engine, &mut commit, (index, name, case), (version, is_baseline));
                added.map_err(|error| Error::precondition(format!("the case {name}: {error}")))?;
            }
            commits.push(commit);
        }
        if self.cases_digest.is_some() {
            // The gate goes by this check only once all its runs are stored.
            let mut last = Commit::new();
            checks::make_latest(&mut last, &check, retention);
            commits.push(last);
        }
        for commit in commits {
            commit.run(&engine.store).await?;
        }
        Ok(check)
    }

    fn add_run(
        &self,
        engine: &Engine,
        commit: &mut Commit,
        (index, name, case): (usize, &str, &Case),
        (version, is_baseline): (&Version, bool),
    ) -> Result<()> {
        let workflow = &self.workflow.name;
        let id =
            RunId::from(format!("{workflow}-{}-{}{}", self.id, index + 1, if is_baseline { "-before" } else { "" }));
        let mut run =
            Launch { id: id.clone(), workflow, version, mode: RunMode::Test, due: case.time, started_by: "check" }
                .run(engine);
        let (check_id, name, start_time) = (self.id.clone(), name.to_owned(), Some(guildhall_proto::now()));
        run.case = Some(CaseRun { check_id, name, is_baseline, tells_owners: self.tells_owners, start_time });
        // The baseline may lack a step that a case was written for.
        let fits = |(name, _): &(&String, &Value)| !is_baseline || version.file().maker_of(name).is_some();
        launch::give_artifacts(commit, &mut run, version.file(), case.artifacts.iter().filter(fits))?;
        let standard = Standard {
            expect: case.expect.clone(),
            rules: serde_json::from_str(&self.workflow.case_rules_json).unwrap_or_default(),
        };
        let frozen = [
            (FROZEN_SOURCES, serde_json::to_string(&case.sources)),
            (STANDARD, serde_json::to_string(&standard)),
            (ANSWERS, serde_json::to_string(&case.answers)),
        ];
        for (name, json) in frozen {
            runs::add_artifact(commit, &id, name, &json.unwrap_or_default());
        }
        let mut inputs = inputs::present(self.workflow, version.file());
        inputs.extend(case.inputs.clone());
        launch::add(engine, commit, &run, &inputs.into());
        Ok(())
    }
}
