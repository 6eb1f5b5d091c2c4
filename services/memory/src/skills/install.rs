//! Putting a skill into a workspace, whole or not at all.

use std::collections::BTreeSet;
use std::path::{Component, Path};

use guildhall_proto::memory::{InstallSkillRequest, SkillFile};
use guildhall_store::Commit;
use guildhall_workspace::{FileError, Folder, decode_text};

use super::needs::{self, Needs};
use super::version::{self, Tally};
use super::workshop::Workshop;
use super::{LocalSkill, MANIFEST, manifest, trust};
use crate::text::normalize;
use crate::{Error, View};

const SKILLS: &str = "skills";
/// No skill is looked for in a folder whose name begins with a dot. One installation runs at a time.
const NEW: &str = ".installing";
const OLD: &str = ".replaced";
const MAX_PATH_BYTES: usize = 512;
const MAX_FOLDER_CHARS: usize = 64;

/// A skill as it will be.
pub struct Plan {
    pub found: LocalSkill,
    pub needs: Needs,
    pub version: String,
    /// Whether its folder is there already, with other files.
    pub replaces: bool,
}

/// `view` is the owner's. A trial takes the same steps as far as the version, so that both give the same one.
pub async fn run(workshop: &Workshop, view: &View, request: InstallSkillRequest) -> Result<Plan, Error> {
    let _changing = workshop.changing.take().await?;
    let (owned_view, is_trial) = (view.clone(), request.validate_only);
    let plan = tokio::task::spawn_blocking(move || {
        let skills =
            owned_view.make_workspace().and_then(|it| it.make_folder(SKILLS.as_ref())).map_err(Error::at(SKILLS))?;
        let plan = place(&owned_view, &skills, &request);
        skills.remove_all(NEW.as_ref()).map_err(Error::at(SKILLS))?;
        plan
    });
    let plan = plan.await??;
    if !is_trial {
        let mut commit = Commit::new();
        trust::confirm(&mut commit, view, &plan.found.path, &plan.version, &plan.needs.hosts)?;
        commit.run(&workshop.store).await?;
    }
    Ok(plan)
}

fn place(view: &View, skills: &Folder, request: &InstallSkillRequest) -> Result<Plan, Error> {
    check_paths(&request.files)?;
    let found = skill_of(view, request)?;
    write(skills, &request.files)?;
    let version = version::of(view, &format!("{SKILLS}/{NEW}"))?;
    let (path, name) = (&found.path, super::folder_name(&found.path));
    let is_there = skills.entry(name.as_ref()).is_ok();
    let replaces = is_there && version::of(view, path).ok().as_ref() != Some(&version);
    if replaces && !request.replace && !request.validate_only {
        return Err(Error::Precondition(format!(
            "{path} is there already, with other files; give --replace to lose them"
        )));
    }
    // It would be given the other's keys, which go by the name.
    let hidden = super::all(view).into_iter().find(|it| it.manifest.name == found.manifest.name && it.path != *path);
    if let Some(hidden) = hidden.filter(|_| !is_there && !request.replace && !request.validate_only) {
        return Err(Error::Precondition(format!(
            "{} has the same name; give --replace to use this one instead",
            hidden.path
        )));
    }
    if !request.validate_only && (replaces || !is_there) {
        swap(skills, name, is_there).map_err(Error::at(path))?;
    }
    Ok(Plan { needs: needs::scan(&found.manifest, &request.files), found, version, replaces })
}

fn check_paths(files: &[SkillFile]) -> Result<(), Error> {
    let (mut tally, mut seen) = (Tally::default(), BTreeSet::new());
    for SkillFile { path, content, .. } in files {
        let is_plain =
            |part| matches!(part, Component::Normal(name) if !name.to_str().is_some_and(version::is_ignored));
        let is_inside = !path.is_empty() && Path::new(path).components().all(is_plain);
        if !is_inside || path.len() > MAX_PATH_BYTES || path.contains(char::is_control) {
            return Err(Error::Invalid(format!("{path:?} is no path of a file inside the skill's folder")));
        }
        if Path::new(path).ends_with(".env") {
            return Err(Error::Invalid(format!(
                "everyone who talks to the agent could read {path}; remove it, and put its values in skills.entries"
            )));
        }
        if !seen.insert(Path::new(path)) {
            return Err(Error::Invalid(format!("the skill has two files named {path:?}")));
        }
        tally.count("the skill".as_ref(), path.as_ref(), content.len() as u64)?;
    }
    Ok(())
}

/// It takes the folder of the workspace's skill of the same name, so that no older copy wins over it.
fn skill_of(view: &View, request: &InstallSkillRequest) -> Result<LocalSkill, Error> {
    let manifests = request.files.iter().filter(|file| file.path.eq_ignore_ascii_case(MANIFEST));
    let file = manifests.min_by_key(|file| &file.path);
    let file = file.ok_or_else(|| Error::Invalid(format!("a skill needs a {MANIFEST} at the top of its folder")))?;
    let text = normalize(decode_text(&file.content).map_err(Error::at(MANIFEST))?);
    let offered = slug(&request.folder).unwrap_or("skill".to_owned());
    let manifest = manifest::parse(&text, &offered).map_err(|broken| Error::Invalid(broken.to_string()))?;
    let is_same = |it: &LocalSkill| it.manifest.name == manifest.name && it.path.starts_with("skills/");
    let path = match super::all(view).into_iter().find(is_same) {
        Some(present) => present.path,
        None => format!("{SKILLS}/{}", slug(&manifest.name).unwrap_or(offered)),
    };
    let mut found = [LocalSkill::new(view, path.clone(), file.path.clone(), view.locate(&path)?, manifest)];
    super::apply_config(view, &mut found);
    let [found] = found;
    Ok(found)
}

/// A name as a folder has it: `My Notes!` is `my-notes`.
fn slug(name: &str) -> Option<String> {
    let words: Vec<&str> =
        name.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|it| !it.is_empty()).collect();
    (!words.is_empty()).then(|| words.join("-").to_lowercase().chars().take(MAX_FOLDER_CHARS).collect())
}

fn write(skills: &Folder, files: &[SkillFile]) -> Result<(), Error> {
    let new =
        skills.remove_all(NEW.as_ref()).and_then(|()| skills.make_folder(NEW.as_ref())).map_err(Error::at(SKILLS))?;
    for file in files {
        // Registries serve skills as zip files that have lost their modes.
        let mode = if file.executable || file.content.starts_with(b"#!") { 0o755 } else { 0o644 };
        let draft = new.draft(file.path.as_ref(), file.content.as_slice(), Some(mode));
        draft.and_then(|draft| draft.place()).map_err(Error::at(&file.path))?;
    }
    Ok(())
}

fn swap(skills: &Folder, name: &str, is_there: bool) -> Result<(), FileError> {
    if !is_there {
        return skills.rename(NEW, skills, name);
    }
    skills.remove_all(OLD.as_ref())?;
    skills.rename(name, skills, OLD)?;
    if let Err(error) = skills.rename(NEW, skills, name) {
        skills.rename(OLD, skills, name)?;
        return Err(error);
    }
    skills.remove_all(OLD.as_ref())
}
