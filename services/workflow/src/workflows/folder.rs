//! The home's `workflows/` folder, and the versions that its files become.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::PathBuf;

use guildhall_config::{Config, ConfigError, ConfigErrors, Env, Home, Parsed, read_text};
use guildhall_proto::memory::skill_service_client::SkillServiceClient;
use guildhall_proto::memory::{GetSkillRequest, SkillState};
use guildhall_proto::workflow::{PinnedSkill, WorkflowVersion};
use guildhall_rpc::Role;
use guildhall_store::Commit;
use unicode_normalization::UnicodeNormalization;

use super::file::{self, File};
use super::records::{self, Stored};
use super::{gate, release, rules};
use crate::destination::tell_owners;
use crate::engine::{Engine, Error, Result, until_settled};
use crate::text::{NAME_RULE, digest, fenced, is_name};
use guildhall_proto::stamp;

pub const FOLDER: &str = "workflows";
const MAX_FILES: usize = 200;

pub fn file_name(name: &str) -> String {
    format!("{FOLDER}/{name}.json5")
}

/// A workflow file as it is on disk.
pub struct Source {
    pub name: String,
    pub text: Result<String, ConfigError>,
}

pub fn read_folder(home: &Home) -> Result<Vec<Source>, ConfigError> {
    Ok(list(home)?.into_iter().map(|(name, path)| Source { name, text: read_text(&path) }).collect())
}

/// Each workflow's name and file.
fn list(home: &Home) -> Result<BTreeMap<String, PathBuf>, ConfigError> {
    let folder = home.root().join(FOLDER);
    let unreadable = |error: std::io::Error| {
        ConfigError::new("unreadable", format!("can't read {}: {error}", folder.display()), "let this user read it")
    };
    let entries = match std::fs::read_dir(&folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(BTreeMap::new()),
        entries => entries.map_err(unreadable)?,
    };
    let mut files = BTreeMap::new();
    for entry in entries {
        let entry = entry.map_err(unreadable)?;
        let name: String = entry.file_name().to_string_lossy().nfc().collect();
        // Editors and file systems leave hidden files beside the real ones.
        if let Some(name) = name.strip_suffix(".json5").filter(|name| !name.starts_with('.')) {
            files.insert(name.to_owned(), entry.path());
        }
        if files.len() > MAX_FILES {
            return Err(ConfigError::new("too-large", format!("{FOLDER}/ has over {MAX_FILES} files"), "remove some"));
        }
    }
    Ok(files)
}

impl Source {
    pub fn checked(&self, config: &Config, env: &Env) -> Result<Parsed<File>, ConfigErrors> {
        let text = self.text.as_ref().map_err(|error| self.refusal(vec![error.clone()]))?;
        if !is_name(&self.name) {
            let message = format!("{:?} can't be a workflow's name", self.name);
            return Err(self.refusal(vec![ConfigError::new("invalid-workflow", message, NAME_RULE)]));
        }
        let parsed = file::parse(text, env).map_err(|errors| errors.in_file(file_name(&self.name)))?;
        let mut faults = rules::faults(&parsed.value, config);
        faults.dedup();
        for fault in &mut faults {
            fault.line = parsed.line_of(&fault.config_path);
        }
        if faults.is_empty() { Ok(parsed) } else { Err(self.refusal(faults)) }
    }

    fn refusal(&self, errors: Vec<ConfigError>) -> ConfigErrors {
        ConfigErrors::new(errors, self.text.as_deref().unwrap_or_default()).in_file(file_name(&self.name))
    }

    /// The version that the file and its skills make now, or why they make none.
    async fn version(&self, engine: &Engine) -> Result<Result<(WorkflowVersion, File), ConfigErrors>> {
        let snapshot = engine.snapshot();
        let parsed = match self.checked(snapshot.config(), &snapshot.env) {
            Ok(parsed) => parsed,
            Err(errors) => return Ok(Err(errors)),
        };
        let mut skills = Vec::new();
        for (index, step) in parsed.value.steps.iter().enumerate() {
            let (Some(agent_id), Some(name)) = (&step.agent, &step.skill) else { continue };
            match pinned(engine, agent_id, name).await {
                Ok((hash, text)) => skills.push(PinnedSkill { step_id: step.id.clone(), hash, text }),
                Err(error) if error.is_lasting() => {
                    let message = format!("{agent_id} can't use the skill {name:?}: {error}");
                    let mut fault = ConfigError::new("invalid-workflow", message, "see `guildhall skills list`");
                    fault.line = parsed.line_of(&format!("steps[{index}].skill"));
                    return Ok(Err(self.refusal(vec![fault])));
                }
                Err(error) => return Err(error),
            }
        }
        let meaning = serde_json::to_string(&parsed.value).unwrap_or_default();
        let id = digest([&self.name, &meaning].into_iter().chain(skills.iter().map(|skill| &skill.hash)));
        Ok(Ok((WorkflowVersion { id, text: self.text.clone().unwrap_or_default(), skills }, parsed.value)))
    }
}

async fn pinned(engine: &Engine, agent_id: &str, name: &str) -> Result<(String, String)> {
    let request = GetSkillRequest { agent_id: agent_id.to_owned(), name: name.to_owned() };
    let answer = SkillServiceClient::new(engine.clients.channel(Role::Memory)).get_skill(request).await?.into_inner();
    let skill = answer.skill.unwrap_or_default();
    if skill.state() == SkillState::Ready {
        Ok((skill.version, answer.instructions))
    } else {
        Err(Error::not_now(skill.problem))
    }
}

/// Makes the stored workflows those of the folder. One that fails does not hold up the others.
pub async fn follow_files(engine: &Engine) -> Result<()> {
    let mut outcome = Ok(());
    let mut names = records::names(&engine.store).await?;
    names.extend(on_disk(engine, list).await?.into_keys());
    names.sort();
    names.dedup();
    for name in names {
        outcome = outcome.and(follow_file(engine, &name).await);
    }
    outcome
}

async fn on_disk<T: Send + 'static>(
    engine: &Engine,
    read: impl FnOnce(&Home) -> Result<T, ConfigError> + Send + 'static,
) -> Result<T> {
    let home = engine.home.clone();
    let read = tokio::task::spawn_blocking(move || read(&home)).await;
    read.map_err(|error| Error::not_now(error.to_string()))?.map_err(|error| Error::not_now(error.to_string()))
}

/// The record is read before the file, so a slow replica's view of the file can't replace a later one.
pub async fn follow_file(engine: &Engine, name: &str) -> Result<()> {
    until_settled(|| async {
        let (stored, mut commit) = (Stored::read(&engine.store, name).await?, Commit::new());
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
            Some(source) => Some(source.version(engine).await?),
            None => None,
        };
        workflow.problem =
            version.as_ref().and_then(|it| it.as_ref().err()).map(ToString::to_string).unwrap_or_default();
        if !workflow.problem.is_empty() && workflow.problem != stored.workflow.problem {
            let text = format!(
                "The workflow file is refused, and its earlier versions keep running:\n{}",
                fenced("", &workflow.problem)
            );
            tell_owners(
                &mut commit,
                &format!("workflow:{name}:refused:{}", engine.clock.now().as_millisecond()),
                &text,
            );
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
