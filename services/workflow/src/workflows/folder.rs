//! Keeping the stored workflows and versions the same as the files in `workflows/`.

use guildhall_config::{ConfigError, ConfigErrors, Home, read_text};
use guildhall_domain::AgentId;
use guildhall_proto::memory::skill_service_client::SkillServiceClient;
use guildhall_proto::memory::{GetSkillRequest, SkillState};
use guildhall_proto::stamp;
use guildhall_proto::workflow::{PinnedSkill, WorkflowVersion};
use guildhall_rpc::Role;
use guildhall_store::workflow::workflows::{self, StoredWorkflow};
use guildhall_store::{Commit, retry_on_conflict};
use guildhall_text::markdown::fenced;
use guildhall_text::say;

use super::file::File;
use super::source::{Source, list};
use super::{gate, release};
use crate::destination::notify_owners;
use crate::engine::{Engine, Error, Result};
use crate::names::digest;

/// The version that the file and its skills make now, or why they make none.
async fn version_of(source: &Source, engine: &Engine) -> Result<Result<(WorkflowVersion, File), ConfigErrors>> {
    let snapshot = engine.snapshot();
    let parsed = match source.checked(snapshot.config(), &snapshot.env) {
        Ok(parsed) => parsed,
        Err(errors) => return Ok(Err(errors)),
    };
    let mut skills = Vec::new();
    for (index, step) in parsed.value.steps.iter().enumerate() {
        let (Some(agent_id), Some(name)) = (&step.agent, &step.skill) else { continue };
        match ready_skill(engine, &agent_id.into(), name).await {
            Ok((hash, text)) => skills.push(PinnedSkill { step_id: step.id.clone(), hash, text }),
            Err(error) if error.is_permanent() => {
                let message = format!("{agent_id} can't use the skill {name:?}: {error}");
                let mut fault = ConfigError::new("invalid-workflow", message, "see `guildhall skills list`");
                fault.line = parsed.line_of(&format!("steps[{index}].skill"));
                return Ok(Err(source.refusal(vec![fault])));
            }
            Err(error) => return Err(error),
        }
    }
    let meaning = serde_json::to_string(&parsed.value).unwrap_or_default();
    let id = digest([&source.name, &meaning].into_iter().chain(skills.iter().map(|skill| &skill.hash)));
    Ok(Ok((WorkflowVersion { id, text: source.text.clone().unwrap_or_default(), skills }, parsed.value)))
}

/// A skill's hash and instructions.
async fn ready_skill(engine: &Engine, agent_id: &AgentId, name: &str) -> Result<(String, String)> {
    let request = GetSkillRequest { agent_id: agent_id.to_string(), name: name.to_owned() };
    let answer = SkillServiceClient::new(engine.clients.channel(Role::Memory)).get_skill(request).await?.into_inner();
    let skill = answer.skill.unwrap_or_default();
    if skill.state() == SkillState::Ready {
        Ok((skill.version, answer.instructions))
    } else {
        Err(Error::precondition(skill.problem))
    }
}

/// Makes the stored workflows those of the folder. One that fails does not hold up the others.
pub async fn sync_files(engine: &Engine) -> Result<()> {
    let mut outcome = Ok(());
    let mut names = workflows::names(&engine.store).await?;
    names.extend(on_disk(engine, list).await?.into_keys());
    names.sort();
    names.dedup();
    for name in names {
        outcome = outcome.and(sync_file(engine, &name).await);
    }
    outcome
}

async fn on_disk<T: Send + 'static>(
    engine: &Engine,
    read: impl FnOnce(&Home) -> Result<T, ConfigError> + Send + 'static,
) -> Result<T> {
    let home = engine.home.clone();
    let read = tokio::task::spawn_blocking(move || read(&home)).await;
    read.map_err(|error| Error::precondition(error.to_string()))?
        .map_err(|error| Error::precondition(error.to_string()))
}

/// The record is read before the file, so a slow replica's view of the file can't replace a later one.
pub async fn sync_file(engine: &Engine, name: &str) -> Result<()> {
    retry_on_conflict(|| async {
        let (stored, mut commit) = (StoredWorkflow::read(&engine.store, name).await?, Commit::new());
        let mut workflow = stored.workflow.clone();
        let wanted = name.to_owned();
        let read =
            move |home: &Home| Ok(list(home)?.get(&wanted).map(|path| Source { name: wanted, text: read_text(path) }));
        let source = on_disk(engine, read).await?;
        if source.is_none() && !stored.exists() {
            return Ok(());
        }
        workflow.retired = source.is_none();
        let version = match &source {
            Some(source) => Some(version_of(source, engine).await?),
            None => None,
        };
        workflow.problem =
            version.as_ref().and_then(|it| it.as_ref().err()).map(ToString::to_string).unwrap_or_default();
        if !workflow.problem.is_empty() && workflow.problem != stored.workflow.problem {
            let text = say!(engine.team_language(), "workflow-refused", reason = fenced("", &workflow.problem));
            let id = format!("workflow:{name}:refused:{}", engine.clock.now().as_millisecond());
            notify_owners(&mut commit, &id, &text);
        }
        let mut newest = None;
        if let Some(Ok((version, file))) = version {
            workflow.gate = Some(gate::limits(&file.gate, &engine.snapshot().config().workflows.gate));
            workflow.description = file.description;
            let shadow = if version.id == workflow.live_version { "" } else { &version.id };
            if shadow != workflow.shadow_version {
                workflow.shadow_version = shadow.to_owned();
                workflow.shadow_time = Some(stamp(engine.clock.now()));
                newest = Some(version);
            }
        }
        release::save(engine, commit, &stored, &workflow, newest.as_ref(), engine.clock.now()).await
    })
    .await
}
