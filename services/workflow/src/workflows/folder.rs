//! Keeping the stored workflows and versions the same as the files in `workflows/`.

use guildhall_config::{ConfigError, ConfigErrors, Home};
use guildhall_domain::{AgentId, Audience};
use guildhall_proto::common::{PinnedAgent, PinnedText};
use guildhall_proto::memory::skill_service_client::SkillServiceClient;
use guildhall_proto::memory::{GetPromptRequest, GetSkillRequest, Scope, SkillState};
use guildhall_proto::runtime::CheckModelsRequest;
use guildhall_proto::stamp;
use guildhall_proto::workflow::{PinnedSkill, WorkflowVersion};
use guildhall_rpc::Role;
use guildhall_store::workflow::workflows::{self, StoredWorkflow};
use guildhall_store::{Commit, retry_on_conflict};
use guildhall_text::markdown::fenced;
use guildhall_text::say;
use prost::Message;
use secrecy::ExposeSecret;
use serde_json::Value;

use super::file::File;
use super::records::on_disk;
use super::source::{Checked, FileOnDisk, list};
use super::{gate, release};
use crate::destination::notify_owners;
use crate::engine::{Engine, Error, Result};
use crate::names::digest;

/// The files that say who an agent is. Its notes, and what it knows of its user, are always the present ones.
const PERSONA: [&str; 4] = ["SOUL.md", "AGENTS.md", "IDENTITY.md", "TOOLS.md"];

/// The version that the file, its scripts, its skills and its agents make now, or why they make none.
async fn version_of(source: FileOnDisk, engine: &Engine) -> Result<Result<(WorkflowVersion, File), ConfigErrors>> {
    let snapshot = engine.snapshot();
    let (source, checked) = on_disk(engine, move |_| {
        let checked = source.checked(snapshot.config(), &snapshot.env);
        Ok((source, checked))
    })
    .await?;
    let Checked { parsed, own_files } = match checked {
        Ok(checked) => checked,
        Err(errors) => return Ok(Err(errors)),
    };
    let (_, audience) = parsed.value.destination_and_audience(engine.snapshot().config())?;
    let mut version =
        WorkflowVersion { text: source.text.clone().unwrap_or_default(), files: own_files, ..Default::default() };
    let mut meaning = vec![source.name.clone().into_bytes(), serde_json::to_vec(&parsed.value).unwrap_or_default()];
    for (name, value) in parsed.value.sources.iter().flat_map(|source| &source.headers) {
        // A key counts by its variable's name, so that a new key is no new version.
        let written =
            || engine.snapshot().env.resolve(value).map(|it| it.expose_secret().to_owned()).unwrap_or_default();
        let value = if value.variables().is_empty() { written() } else { value.variables().join(" ") };
        meaning.push(format!("{name}: {value}").into_bytes());
    }
    meaning.extend(version.files.iter().map(Message::encode_to_vec));
    for (index, step) in parsed.value.steps.iter().enumerate() {
        let Some(agent_id) = &step.agent else { continue };
        let agent = present_agent(engine, agent_id, &audience, step.model.is_none()).await?;
        meaning.push(agent.encode_to_vec());
        version.agents.insert(step.id.clone(), agent);
        let Some(name) = &step.skill else { continue };
        match ready_skill(engine, &agent_id.into(), name).await {
            Ok((hash, text)) => version.skills.push(PinnedSkill { step_id: step.id.clone(), hash, text }),
            Err(error) if error.is_permanent() => {
                let message = format!("{agent_id} can't use the skill {name:?}: {error}");
                let mut fault = ConfigError::new("invalid-workflow", message, "see `guildhall skills list`");
                fault.line = parsed.line_of(&format!("steps[{index}].skill"));
                return Ok(Err(source.refusal(vec![fault])));
            }
            Err(error) => return Err(error),
        }
    }
    meaning.extend(version.skills.iter().map(|skill| skill.hash.clone().into_bytes()));
    Ok(Ok((WorkflowVersion { id: digest(meaning), ..version }, parsed.value)))
}

/// Only the runtime has the keys, and so knows which model an agent that names none would get.
async fn present_agent(engine: &Engine, id: &str, audience: &Audience, with_model: bool) -> Result<PinnedAgent> {
    let scope = Some(Scope { agent_id: id.to_owned(), audience: audience.to_string() });
    let (mut memory, mut runtime) = (engine.clients.memory(), engine.clients.runtime());
    let (prompt, models) = tokio::try_join!(
        memory.get_prompt(GetPromptRequest { scope, ..GetPromptRequest::default() }),
        runtime.check_models(CheckModelsRequest { agent_id: id.to_owned(), ask_providers: false }),
    )?;
    let (sections, models) = (prompt.into_inner().sections, models.into_inner().models);
    let text = |name| sections.iter().find(|section| section.name == name).map(|section| section.text.clone());
    Ok(PinnedAgent {
        model: models.into_iter().next().filter(|_| with_model).unwrap_or_default().name,
        files: PERSONA.map(|name| PinnedText { name: name.to_owned(), text: text(name).unwrap_or_default() }).into(),
        frozen_time: None,
    })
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

/// The record is read before the file, so a slow replica's view of the file can't replace a later one.
pub async fn sync_file(engine: &Engine, name: &str) -> Result<()> {
    retry_on_conflict(|| async {
        let (stored, mut commit) = (StoredWorkflow::read(&engine.store, name).await?, Commit::new());
        let mut workflow = stored.workflow.clone();
        let wanted = name.to_owned();
        let read = move |home: &Home| Ok(list(home)?.get(&wanted).map(|path| FileOnDisk::read(wanted, path)));
        let source = on_disk(engine, read).await?;
        if source.is_none() && !stored.exists() {
            return Ok(());
        }
        workflow.retired = source.is_none();
        let version = match source {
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
            workflow.inputs_json = Value::from(file.inputs).to_string();
            workflow.input_schema_json = file.input_schema.map(|schema| schema.to_string()).unwrap_or_default();
            workflow.webhook_variable = file.webhook.and_then(|it| it.secret.variables().pop()).unwrap_or_default();
            workflow.case_rules_json = serde_json::to_string(&file.cases).unwrap_or_default();
            let first_week = || stamp(engine.clock.now());
            workflow.review_time =
                (file.weekly_review != Some(false)).then(|| workflow.review_time.unwrap_or_else(first_week));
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
