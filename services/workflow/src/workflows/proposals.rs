//! A correction that keeps coming becomes a proposal to change the skill. A person decides it, as any other.

use std::collections::HashSet;

use guildhall_proto::memory::skill_service_client::SkillServiceClient;
use guildhall_proto::memory::workspace_service_client::WorkspaceServiceClient;
use guildhall_proto::memory::{GetSkillRequest, ProposeSkillRequest, ReadFileRequest, Scope};
use guildhall_proto::workflow::{Run, RunCorrection};
use guildhall_rpc::Role;
use guildhall_store::Commit;
use guildhall_store::workflow::runs;
use guildhall_text::{folded, say};
use tracing::warn;

use super::lessons::{field_name, lesson};
use super::records;
use crate::destination::notify_owners;
use crate::engine::{Engine, Result};

/// How many runs must have been corrected in the same way.
const RECURRING: usize = 3;
const RUNS_LOOKED_AT: usize = 30;
/// The stems of words that any note may have.
const COMMON: [&str; 14] =
    ["the", "and", "this", "that", "was", "are", "pleas", "again", "not", "주세", "주십", "다시", "해줘", "너무"];

/// The starts of a note's words, since Korean and English both change their ends.
fn stems(note: &str) -> HashSet<String> {
    let stem = |word: &str| -> Option<String> {
        let (least, most) = if word.is_ascii() { (3, 5) } else { (2, 2) };
        (word.chars().count() >= least).then(|| word.chars().take(most).collect())
    };
    folded(note)
        .split(|c: char| !c.is_alphanumeric())
        .filter_map(stem)
        .filter(|stem| !COMMON.contains(&stem.as_str()))
        .collect()
}

/// Whether two corrections change the same field, or the shorter note has most of its words in the other.
fn is_alike(a: &RunCorrection, b: &RunCorrection) -> bool {
    let share_a_field = a.fields.iter().any(|it| b.fields.iter().any(|other| field_name(it) == field_name(other)));
    let (a, b) = (stems(&a.note), stems(&b.note));
    share_a_field || 2 * a.intersection(&b).count() > a.len().min(b.len())
}

/// Each third of a kind makes a proposal, so that one which is turned down is not made again at once.
fn recurring<'a>(latest: &Run, corrected: &'a [Run]) -> Option<Vec<&'a Run>> {
    let correction = latest.correction.as_ref()?;
    let mut alike: Vec<&Run> =
        corrected.iter().filter(|run| run.correction.as_ref().is_some_and(|it| is_alike(it, correction))).collect();
    let is_due = !alike.is_empty() && alike.len().is_multiple_of(RECURRING);
    alike.truncate(RECURRING);
    is_due.then_some(alike)
}

/// For a run whose correction has just been stored. That stands, whatever becomes of this.
pub async fn consider(engine: &Engine, run: &Run) {
    if let Err(error) = propose_if_recurring(engine, run).await {
        warn!("the correction of {} is stored, but no change to a skill could be proposed: {error}", run.id);
    }
}

async fn propose_if_recurring(engine: &Engine, run: &Run) -> Result<()> {
    let corrected = runs::corrected(&engine.store, &run.workflow, RUNS_LOOKED_AT).await?;
    let Some(alike) = recurring(run, &corrected) else { return Ok(()) };
    let (version, language) = (records::version(engine, &run.version).await?, engine.team_language());
    // The last step with a skill is the nearest to the output.
    let writer = version.file().steps.iter().rev().find_map(|step| step.agent.clone().zip(step.skill.clone()));
    let text = match writer {
        None => say!(language, "corrections-recur", workflow = run.workflow),
        Some((agent_id, name)) => {
            let lessons: String = alike.into_iter().filter_map(lesson).map(|lesson| format!("- {lesson}\n")).collect();
            let addition = format!(
                "## Corrections that recurred in {}\n\nDo not repeat these mistakes:\n\n{lessons}",
                run.workflow
            );
            let reason = format!("{RECURRING} runs of the workflow {} were corrected in the same way.", run.workflow);
            let id = propose(engine, agent_id, &name, &addition, reason).await?;
            say!(language, "skill-proposed", workflow = run.workflow, skill = name, id = id)
        }
    };
    let mut commit = Commit::new();
    notify_owners(&mut commit, &format!("workflow:{}:recurring:{}", run.workflow, run.id), &text);
    Ok(commit.run(&engine.store).await?)
}

/// Files the skill's present SKILL.md with the addition at its end, and gives the proposal's id.
async fn propose(engine: &Engine, agent_id: String, name: &str, addition: &str, reason: String) -> Result<String> {
    let memory = engine.clients.channel(Role::Memory);
    let mut skills = SkillServiceClient::new(memory.clone());
    let found = skills.get_skill(GetSkillRequest { agent_id: agent_id.clone(), name: name.to_owned() }).await?;
    let path = format!("{}/SKILL.md", found.into_inner().skill.unwrap_or_default().path);
    let scope = Some(Scope { agent_id, audience: guildhall_domain::Audience::Owner.to_string() });
    let present = WorkspaceServiceClient::new(memory).read_file(ReadFileRequest { scope: scope.clone(), path }).await?;
    let content = format!("{}\n\n{addition}", present.into_inner().text.trim_end());
    let filed = skills.propose_skill(ProposeSkillRequest { scope, name: name.to_owned(), content, reason }).await?;
    Ok(filed.into_inner().proposal.unwrap_or_default().id)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn three_notes_about_one_thing_recur_and_three_about_different_things_do_not() {
        let recurs = |notes: &[&str]| {
            let run = |note: &&str| Run {
                correction: Some(RunCorrection { note: (*note).into(), ..Default::default() }),
                ..Run::default()
            };
            let runs: Vec<Run> = notes.iter().map(run).collect();
            recurring(&runs[0], &runs).is_some()
        };
        assert!(recurs(&[
            "주가 전망은 빼 주세요",
            "주가 전망 빼줘",
            "분기가 틀렸어요",
            "또 주가 전망이 들어갔네요. 빼 주세요"
        ]));
        assert!(recurs(&["Leave out price targets", "No price targets, please", "price targets again"]));
        assert!(!recurs(&["Leave out price targets", "Wrong quarter", "The link is dead"]));
        assert!(!recurs(&["Wrong quarter"; 4]));
    }
}
