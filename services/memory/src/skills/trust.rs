//! Which version of each skill the owner installed.
//!
//! No agent can write a skill, so the version that is first seen in a folder is a person's. Whatever changes it later,
//! a `git pull` say, has its scripts wait for approval until a person trusts the new version.

use guildhall_proto::memory::{Skill, SkillState};
use guildhall_store::redis::{self, Cmd};
use guildhall_store::{Store, StoreError};

use super::{Found, version};
use crate::{Error, View};

/// A hash from a skill's folder to its trusted version. It is a record that users keep.
const TRUSTED: &str = "skills:trusted";

/// A skill with its version and trust. This hashes its files.
pub async fn describe(store: &Store, view: &View, found: Found) -> Result<Skill, Error> {
    let (owned_view, path) = (view.clone(), found.path.clone());
    let hashed = tokio::task::spawn_blocking(move || version::of(&owned_view, &path)).await?;
    let mut skill = Skill {
        name: found.manifest.name.clone(),
        description: found.manifest.description.clone(),
        base_dir: found.base_dir.to_string_lossy().into_owned(),
        primary_env: found.manifest.primary_env.clone(),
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
                skill.problem =
                    format!("has changed since it was installed, so its scripts need approval until `{command}`");
            }
        }
        Err(error) if is_ready => skill.problem = format!("has no version, so its scripts need approval: {error}"),
        Err(_) => {}
    }
    Ok(skill)
}

/// The trusted version of the skill at `path`, which is `version` if the folder was never seen before.
pub(super) async fn installed(store: &Store, view: &View, path: &str, version: &str) -> Result<String, Error> {
    let field = field(view, path)?;
    let pinned: Result<(String,), StoreError> =
        store.pipeline(redis::pipe().hset_nx(TRUSTED, &field, version).ignore().hget(TRUSTED, &field)).await;
    Ok(pinned?.0)
}

/// The write that trusts a version.
pub fn command(view: &View, path: &str, version: &str) -> Result<Cmd, Error> {
    Ok(Cmd::hset(TRUSTED, field(view, path)?, version))
}

/// Relative to the home, which may move.
fn field(view: &View, path: &str) -> Result<String, Error> {
    let folder = view.locate(path)?;
    Ok(folder.strip_prefix(view.home.root()).unwrap_or(&folder).to_string_lossy().into_owned())
}
