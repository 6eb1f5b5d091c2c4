//! Which version of each skill the owner installed.
//!
//! No agent can write a skill, so a person put the first version that is seen in a folder there. After any later change,
//! such as a `git pull`, the skill's scripts need approval until a person trusts the new version. Its hosts come
//! only with a version that a person confirmed after being shown them.

use guildhall_proto::memory::{Skill, SkillState};
use guildhall_store::memory::trusted_skills;
use guildhall_store::{Commit, Store};

use super::LocalSkill;
use super::version::Versions;
use crate::{Error, View};

/// A skill as far as its SKILL.md and the config tell.
pub fn outline(view: &View, found: &LocalSkill) -> Skill {
    let entry = view.config().skills.entries.get(&found.manifest.name);
    Skill {
        name: found.manifest.name.clone(),
        description: found.manifest.description.clone(),
        base_dir: found.base_dir.to_string_lossy().into_owned(),
        primary_env: found.manifest.primary_env.clone(),
        hosts: entry.map(|entry| entry.hosts.clone()).unwrap_or_default(),
        state: found.state.into(),
        path: found.path.clone(),
        problem: found.problem.clone(),
        triggers: found.triggers.clone(),
        ..Skill::default()
    }
}

pub fn add_hosts(skill: &mut Skill, hosts: &[String]) {
    for host in hosts {
        if !skill.hosts.contains(host) {
            skill.hosts.push(host.clone());
        }
    }
}

/// A skill with its version, trust and hosts.
pub async fn describe(store: &Store, versions: &Versions, view: &View, found: &LocalSkill) -> Result<Skill, Error> {
    let (versions, owned_view, path) = (versions.clone(), view.clone(), found.path.clone());
    let hashed = tokio::task::spawn_blocking(move || versions.of(&owned_view, &path)).await?;
    let mut skill = outline(view, found);
    let is_ready = found.state == SkillState::Ready;
    match hashed {
        Ok(version) if found.state == SkillState::Broken => skill.version = version,
        Ok(version) => {
            let folder = folder_in_home(view, &skill.path)?;
            let (installed, hosts) = tokio::join!(
                installed(store, view, &found.path, &version),
                trusted_skills::confirmed_hosts(store, &folder, &version)
            );
            if installed? == version {
                skill.trusted = is_ready;
                add_hosts(&mut skill, &hosts?);
            }
            skill.version = version;
            if is_ready && !skill.trusted {
                let command = command(view, &skill.name);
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

/// Trusts the version that a person's edit has made, if the skill is new or was trusted before it. They have read the
/// one file, and not scripts beside it that changed since they were trusted.
pub async fn carry_over(
    store: &Store,
    commit: &mut Commit,
    view: &View,
    path: &str,
    (before, after): (&str, &str),
) -> Result<(), Error> {
    if before.is_empty() || installed(store, view, path, before).await? == before {
        set(commit, view, path, after)?;
    }
    Ok(())
}

/// Makes this the trusted version, with the hosts that a person was shown.
pub fn confirm(commit: &mut Commit, view: &View, path: &str, version: &str, hosts: &[String]) -> Result<(), Error> {
    trusted_skills::confirm_hosts(commit, &folder_in_home(view, path)?, version, hosts);
    set(commit, view, path, version)
}

/// What a person types to trust a skill. The skill chose its name, so the name is quoted for a shell.
pub fn command(view: &View, name: &str) -> String {
    let is_plain = name.chars().all(|it| it.is_alphanumeric() || "-_.".contains(it));
    let name = if is_plain { name.to_owned() } else { format!("'{}'", name.replace('\'', r"'\''")) };
    format!("guildhall skills trust {name} --agent {}", view.agent().id)
}

/// Relative to the home, which may move.
fn folder_in_home(view: &View, path: &str) -> Result<String, Error> {
    let folder = view.locate(path)?;
    Ok(folder.strip_prefix(view.home.root()).unwrap_or(&folder).to_string_lossy().into_owned())
}
