//! Which version of each skill the owner installed.
//!
//! No agent can write a skill, so a person put the first version that is seen in a folder there. After any later change,
//! such as a `git pull`, the skill's scripts need approval until a person trusts the new version.

use guildhall_proto::memory::{Skill, SkillState};
use guildhall_store::memory::trusted_skills;
use guildhall_store::{Commit, Store};

use super::{LocalSkill, version};
use crate::{Error, View};

/// A skill with its version and trust. This hashes its files.
pub async fn describe(store: &Store, view: &View, found: LocalSkill) -> Result<Skill, Error> {
    let (owned_view, path) = (view.clone(), found.path.clone());
    let hashed = tokio::task::spawn_blocking(move || version::of(&owned_view, &path)).await?;
    let mut skill = Skill {
        name: found.manifest.name.clone(),
        description: found.manifest.description.clone(),
        base_dir: found.base_dir.to_string_lossy().into_owned(),
        primary_env: found.manifest.primary_env.clone(),
        hosts: Vec::new(),
        state: found.state.into(),
        path: found.path,
        problem: found.problem,
        triggers: found.triggers,
        ..Skill::default()
    };
    let is_ready = found.state == SkillState::Ready;
    match hashed {
        Ok(version) if found.state == SkillState::Broken => skill.version = version,
        Ok(version) => {
            skill.trusted = installed(store, view, &skill.path, &version).await? == version && is_ready;
            skill.version = version;
            if is_ready && !skill.trusted {
                let command = format!("guildhall skills trust {} --agent {}", skill.name, view.agent().id);
                skill.problem = format!(
                    "has changed since it was installed, so its scripts need approval until you run `{command}`"
                );
            }
        }
        Err(error) if is_ready => skill.problem = format!("has no version, so its scripts need approval: {error}"),
        Err(_) => {}
    }
    Ok(skill)
}

/// The trusted version of the skill at `path`, which is `version` if the folder was never seen before.
pub(super) async fn installed(store: &Store, view: &View, path: &str, version: &str) -> Result<String, Error> {
    Ok(trusted_skills::get_or_set(store, &folder_in_home(view, path)?, version).await?)
}

/// Makes this the trusted version of the skill at `path`.
pub fn set(commit: &mut Commit, view: &View, path: &str, version: &str) -> Result<(), Error> {
    trusted_skills::set(commit, &folder_in_home(view, path)?, version);
    Ok(())
}

/// Relative to the home, which may move.
fn folder_in_home(view: &View, path: &str) -> Result<String, Error> {
    let folder = view.locate(path)?;
    Ok(folder.strip_prefix(view.home.root()).unwrap_or(&folder).to_string_lossy().into_owned())
}
