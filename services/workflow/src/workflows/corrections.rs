//! Recording what a person says that an output should have been.

use guildhall_domain::RunId;
use guildhall_proto::workflow::{CorrectRunRequest, Run, RunCorrection};
use guildhall_store::Commit;
use guildhall_store::workflow::runs;
use guildhall_text::truncate;

use super::compare::differences;
use super::release::audit;
use super::{proposals, records};
use crate::engine::{Engine, Error, Result};

const MAX_FIELDS: usize = 1000;
const MAX_NOTE_CHARS: usize = 2000;

/// The artifact that holds a run's output as it should have been.
pub fn corrected_artifact(run: &Run) -> String {
    format!("{}:corrected", run.output_artifact)
}

/// The operator's correction, which takes the place of any earlier one.
pub async fn correct(engine: &Engine, request: &CorrectRunRequest) -> Result<RunCorrection> {
    let (run, mut commit) = ended_run(engine, request).await?;
    let (id, mut fields) = (&RunId::from(&run.id), Vec::new());
    if !request.output_json.is_empty() {
        let corrected = guildhall_config::parse_json5(&request.output_json)
            .map_err(|error| Error::invalid(format!("the corrected output can't be read: {error}")))?;
        fields = differences(&records::artifact(&engine.store, id, &run.output_artifact).await?, &corrected);
        if fields.len() > MAX_FIELDS {
            return Err(Error::invalid(format!("over {MAX_FIELDS} fields differ; reject the run instead")));
        }
        runs::add_artifact(&mut commit, id, &corrected_artifact(&run), &corrected.to_string());
    } else if !request.rejected && request.note.trim().is_empty() {
        return Err(Error::invalid("give the corrected output, or a note that says what was wrong"));
    }
    let correction =
        RunCorrection { fields, rejected: request.rejected, note: truncate(&request.note, MAX_NOTE_CHARS) };
    store(engine, commit, run, correction, "operator").await
}

/// An owner's words in a chat, which are added to any earlier correction.
pub async fn add_remark(engine: &Engine, request: &CorrectRunRequest, owner: &str) -> Result<RunCorrection> {
    let (run, commit) = ended_run(engine, request).await?;
    let mut correction = run.correction.clone().unwrap_or_default();
    correction.rejected |= request.rejected;
    if !correction.note.contains(&request.note) {
        correction.note = format!("{}\n{}", correction.note, request.note).trim().to_owned();
    }
    if correction.note.chars().count() > MAX_NOTE_CHARS {
        return Err(Error::invalid(format!("the corrections of one run have at most {MAX_NOTE_CHARS} characters")));
    }
    store(engine, commit, run, correction, owner).await
}

async fn ended_run(engine: &Engine, request: &CorrectRunRequest) -> Result<(Run, Commit)> {
    let (id, mut commit) = (&RunId::from(&request.run_id), Commit::new());
    let run = records::ended_run(&engine.store, id).await?;
    runs::renew_artifacts(&engine.store, &mut commit, id).await?;
    Ok((run, commit))
}

async fn store(
    engine: &Engine,
    mut commit: Commit,
    mut run: Run,
    correction: RunCorrection,
    actor: &str,
) -> Result<RunCorrection> {
    let (verdict, retention) =
        (if correction.rejected { ", rejected" } else { "" }, engine.snapshot().config().run_retention());
    audit(&mut commit, actor, "correct", format!("{}: {} fields{verdict}", run.id, correction.fields.len()));
    run.correction = Some(correction.clone());
    records::save_run(&mut commit, &run, retention);
    runs::list_as_corrected(&mut commit, &run, retention);
    commit.run(&engine.store).await?;
    proposals::consider(engine, &run).await;
    Ok(correction)
}
