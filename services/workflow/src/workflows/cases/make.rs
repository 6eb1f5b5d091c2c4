//! Making a case of a run.

use std::collections::BTreeMap;
use std::fs::OpenOptions;
use std::io::{ErrorKind, Write};

use guildhall_config::ConfigError;
use guildhall_domain::RunId;
use guildhall_proto::instant;
use guildhall_proto::workflow::{AddCaseRequest, AddCaseResponse, Run, RunState, RunStep, StepState};
use guildhall_store::workflow::runs::ANSWERS;
use serde_json::Value;

use super::file::{Case, Expectation, FrozenSource, folder_of};
use crate::engine::{Engine, Error, Result};
use crate::names::{NAME_RULE, is_name};
use crate::workflows::corrections::corrected_artifact;
use crate::workflows::file::{Code, File, Network, Step};
use crate::workflows::records::{self, RUN_INPUTS, on_disk};

/// A shorter value that was corrected away may well belong elsewhere in the post.
const LEAST_AVOIDED_CHARS: usize = 12;

pub async fn add(engine: &Engine, request: &AddCaseRequest) -> Result<AddCaseResponse> {
    let run = records::ended_run(&engine.store, &request.run_id.as_str().into()).await?;
    if !request.name.is_empty() && (!is_name(&request.name) || request.name.starts_with('.')) {
        return Err(Error::invalid(format!("{:?} can't be a case's name; {NAME_RULE}", request.name)));
    }
    let (version, record) = (records::version(engine, &run.version).await?, Record { engine, run: &run });
    let (expect, expectation) = record.expectation(version.file()).await?;
    let case = Case {
        description: run
            .correction
            .clone()
            .map(|it| it.note)
            .filter(|it| !it.is_empty())
            .unwrap_or_else(|| format!("The run {}", run.id)),
        time: instant(run.due_time),
        inputs: record.artifact(RUN_INPUTS).await?.and_then(|it| it.as_object().cloned()).unwrap_or_default(),
        expect,
        artifacts: serde_json::Map::new(),
        sources: record.sources(version.file()).await?,
        answers: record.artifact(ANSWERS).await?.and_then(|it| it.as_array().cloned()).unwrap_or_default(),
    };
    let (folder, text) = (folder_of(&run.workflow), serde_json::to_string_pretty(&case).unwrap_or_default() + "\n");
    let path = format!("{folder}/{}.json", if request.name.is_empty() { &run.id } else { &request.name });
    on_disk(engine, move |home| {
        let file = home.root().join(&path);
        let write = || {
            std::fs::create_dir_all(home.root().join(folder))?;
            OpenOptions::new().write(true).create_new(true).open(&file)?.write_all(text.as_bytes())
        };
        match write() {
            Ok(()) => Ok(AddCaseResponse { path, expectation: expectation.to_owned() }),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                Err(ConfigError::new("exists", format!("{path} exists already"), "remove it, or give another --name"))
            }
            Err(error) => {
                std::fs::remove_file(file).ok();
                Err(ConfigError::new(
                    "unwritable",
                    format!("can't write {path}: {error}"),
                    "let the workflow service write there",
                ))
            }
        }
    })
    .await
}

/// Whether it reads one answer from outside.
fn is_source(step: &Step) -> bool {
    step.code == Some(Code::Fetch) || step.network == Some(Network::Read)
}

struct Record<'a> {
    engine: &'a Engine,
    run: &'a Run,
}

impl Record<'_> {
    async fn artifact(&self, name: &str) -> Result<Option<Value>> {
        records::artifact_if_any(&self.engine.store, &RunId::from(&self.run.id), name).await
    }

    /// What it should expect, and that in words.
    async fn expectation(&self, file: &File) -> Result<(Expectation, &'static str)> {
        let (run, output) = (self.run, self.artifact(&self.run.output_artifact).await?);
        let usual = Expectation {
            gaps: Some(run.gaps.iter().map(|gap| gap.source.clone()).collect()),
            ..Expectation::default()
        };
        Ok(match &run.correction {
            Some(correction) if !correction.fields.is_empty() => {
                let corrected = self.artifact(&corrected_artifact(run)).await?;
                let kept = corrected.clone().unwrap_or_default().to_string();
                // A field that may be worded freely is not compared, so the words that were corrected away are named.
                let wrong = correction.fields.iter().filter(|it| !kept.contains(it.before_json.trim_matches('"')));
                let wrong = wrong.filter_map(|field| serde_json::from_str::<String>(&field.before_json).ok());
                let avoids = wrong.filter(|text| text.chars().count() >= LEAST_AVOIDED_CHARS).collect();
                (Expectation { output: corrected, avoids, ..usual }, "the corrected output")
            }
            Some(correction) if (correction.rejected || !correction.note.is_empty()) && output.is_some() => (
                Expectation { rejected: output, ..usual },
                "a valid output other than this run's; if only its wording was wrong, add `says` or `avoids`",
            ),
            _ if let Some(step) = self.failed_source_step(file) => {
                let fails = Some(format!("the step {step} failed"));
                (Expectation { fails, ..Expectation::default() }, "the same failure, since a source was down")
            }
            _ if run.state() == RunState::Failed && output.is_none() => {
                (Expectation::default(), "a valid output, which this run did not have")
            }
            _ => (Expectation { output, ..usual }, "this run's output"),
        })
    }

    fn failed_source_step<'f>(&self, file: &'f File) -> Option<&'f str> {
        let mut steps = file.steps.iter().zip(&self.run.steps);
        let was_down = |state: &RunStep| {
            [state].into_iter().chain(&state.items).any(|it| it.state() == StepState::Failed && !it.work_id.is_empty())
        };
        let is_it = |(step, state): &(&Step, &RunStep)| match step.code {
            Some(Code::ReadFeeds) => state.state() == StepState::Failed,
            _ => is_source(step) && was_down(state),
        };
        steps.find(is_it).map(|(step, _)| step.id.as_str())
    }

    async fn sources(&self, file: &File) -> Result<BTreeMap<String, FrozenSource>> {
        let read = |value| FrozenSource { read: Some(value), ..FrozenSource::default() };
        let down = |name: &str| {
            let gap =
                self.run.gaps.iter().find(|gap| gap.source == name || gap.source.starts_with(&format!("{name} (")));
            FrozenSource {
                down: Some(gap.map_or("it could not be read", |gap| &gap.reason).to_owned()),
                ..FrozenSource::default()
            }
        };
        let mut sources = BTreeMap::new();
        for (step, state) in file.steps.iter().zip(&self.run.steps) {
            if step.code == Some(Code::ReadFeeds) && !state.skipped {
                let all = self.artifact(step.artifact()).await?;
                for source in file.feeds_of(step).map(|source| &source.name) {
                    let items =
                        all.iter().filter_map(Value::as_array).flatten().filter(|item| item["source"] == *source);
                    let items: Vec<Value> = items.cloned().collect();
                    let has_failed = state.errors.iter().any(|error| error.contains(&format!("{source}: ")));
                    let is_down =
                        has_failed || items.is_empty() && self.run.gaps.iter().any(|gap| gap.source == *source);
                    sources.insert(source.clone(), if is_down { down(source) } else { read(items.into()) });
                }
            } else if is_source(step) {
                let units = [state].into_iter().chain(&state.items);
                for unit in units.filter(|unit| !unit.work_id.is_empty()) {
                    let answer = self.artifact(&unit.artifact).await?.filter(|_| !unit.skipped);
                    sources.insert(
                        unit.work_id.clone(),
                        answer.map_or_else(|| down(step.source.as_ref().unwrap_or(&step.id)), read),
                    );
                }
            }
        }
        Ok(sources)
    }
}
