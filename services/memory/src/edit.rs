//! The operator's edit of a file: a persona, a note or a skill.
//!
//! It may do what the operator could do in an editor, and an agent can't. It still stays among the audience's files,
//! follows no link, and waits for the other writers.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use guildhall_policy::{Located, Mode};
use guildhall_proto::memory::{WriteFileRequest, WriteFileResponse};
use guildhall_proto::tools::AuditEvent;
use guildhall_store::{Commit, Store};
use guildhall_text::truncate;
use guildhall_workspace::{FileError, Folder, WriteLock, decode_text, read_bytes, sha256, split_at_root};

use crate::skills::workshop::Workshop;
use crate::skills::{manifest, trust, version};
use crate::text::{self, MAX_FILE_BYTES, normalize};
use crate::{Error, View, conversations};

/// How much of the diff the audit log keeps.
const AUDITED_CHARS: usize = 16_000;

pub async fn write_file(
    store: &Store,
    workshop: &Workshop,
    view: View,
    request: WriteFileRequest,
) -> Result<WriteFileResponse, Error> {
    let target = Target::find(&view, &request.path)?;
    let _changing = if target.skill.is_some() { Some(workshop.changing.take().await?) } else { None };
    let (name, skill, is_deletion) = (target.name.clone(), target.skill.clone(), request.text.is_none());
    let owned_view = view.clone();
    let Outcome { response, is_written, versions } =
        tokio::task::spawn_blocking(move || target.change(&owned_view, &request)).await??;
    if is_written {
        let mut commit = Commit::new();
        if let Some((skill, (before, after))) = skill.zip(versions) {
            trust::carry_over(store, &mut commit, &view, &skill, (&before, &after)).await?;
        }
        commit.audit(&AuditEvent {
            kind: "file".to_owned(),
            actor: "operator".to_owned(),
            agent_id: view.agent().id.clone(),
            audience: view.audience.to_string(),
            action: if is_deletion { "delete" } else { "write" }.to_owned(),
            outcome: "ok".to_owned(),
            detail: format!("{name}\n{}", truncate(&response.diff, AUDITED_CHARS)),
            ..AuditEvent::default()
        });
        commit.run(store).await?;
    }
    Ok(response)
}

struct Target {
    /// The path in its simplest form.
    name: String,
    located: Located,
    /// The folder of the skill that the file is part of.
    skill: Option<String>,
}

struct Outcome {
    response: WriteFileResponse,
    is_written: bool,
    /// The skill's versions before and after. The first is empty for a new skill.
    versions: Option<(String, String)>,
}

impl Target {
    fn find(view: &View, path: &str) -> Result<Self, Error> {
        let access = &view.access;
        let readable = access.resolve(path, Mode::Read)?;
        let name = access.name_of(path).unwrap_or_default();
        // The config says whether a folder that it declares may be written.
        let located = if access.is_in_declared_folder(&name) { access.resolve(path, Mode::Write)? } else { readable };
        let shown = name.to_string_lossy().into_owned();
        if shown.is_empty() || shown.split('/').any(|part| part.starts_with('.')) {
            return Err(Error::Invalid("give a file's path, in which no name begins with a dot".to_owned()));
        }
        if conversations::date_of(&shown).is_some() {
            return Err(Error::Invalid(format!("{shown} is a conversation, which can only be read")));
        }
        if located.root == access.workspace() && access.own_dir() != access.workspace() {
            let remedy = "change it among the agent's own files";
            return Err(Error::Invalid(format!("{shown} is shared by all of the agent's conversations; {remedy}")));
        }
        let skill = name.ancestors().skip(1).find(|folder| folder.parent() == Some(Path::new("skills")));
        Ok(Self { skill: skill.map(|folder| folder.to_string_lossy().into_owned()), name: shown, located })
    }

    fn change(&self, view: &View, request: &WriteFileRequest) -> Result<Outcome, Error> {
        let name = &self.name;
        let _lock = WriteLock::on(&view.home, [self.located.path()]).map_err(Error::at(name))?;
        let (root, beneath) = split_at_root(&view.access, &self.located);
        let stored = read(root, &beneath).map_err(Error::at(name))?;
        let before = stored.as_deref().map(normalize);
        if before.as_ref().map(sha256).unwrap_or_default() != request.base_sha256 {
            return Err(Error::Stale(name.clone()));
        }
        let after = request.text.as_deref().map(normalize);
        let mut response = WriteFileResponse {
            diff: text::diff(
                (name, before.as_deref().unwrap_or_default()),
                (name, after.as_deref().unwrap_or_default()),
            ),
            other_deleted_paths: Vec::new(),
        };
        let whole_skill = self.skill.as_ref().filter(|_| view.access.skill_of(&self.located).is_some());
        match (&after, whole_skill) {
            (Some(text), skill) => self.check(view, text, skill)?,
            (None, _) if before.is_none() => return Err(Error::at(name)(FileError::Missing)),
            (None, Some(skill)) => {
                let names = view.folder(skill)?.names().map_err(Error::at(skill))?;
                let paths = names.iter().map(|it| format!("{skill}/{it}"));
                response.other_deleted_paths = paths.filter(|path| path != name).collect();
            }
            (None, None) => {}
        }
        if request.validate_only || before == after {
            return Ok(Outcome { response, is_written: false, versions: None });
        }
        let version_before = self.skill_version(view);
        let folder = if root == view.access.workspace() { view.make_workspace() } else { Folder::open(root) };
        let written = folder.and_then(|folder| match after {
            Some(text) => folder.replace(&beneath, as_stored(stored.as_deref().unwrap_or_default(), &text).as_bytes()),
            None if whole_skill.is_some() => {
                folder.remove_all(&beneath.parent().map(PathBuf::from).unwrap_or_default())
            }
            None => folder.remove_file(&beneath),
        });
        written.map_err(Error::at(name))?;
        let versions = version_before.zip(self.skill_version(view).filter(|version| !version.is_empty()));
        Ok(Outcome { response, is_written: true, versions })
    }

    /// `skill` is set when the text is that skill's SKILL.md.
    fn check(&self, view: &View, text: &str, skill: Option<&String>) -> Result<(), Error> {
        if text.len() as u64 > MAX_FILE_BYTES {
            return Err(Error::at(&self.name)(FileError::TooLarge { limit: MAX_FILE_BYTES }));
        }
        decode_text(text.as_bytes()).map_err(Error::at(&self.name))?;
        if let Some(folder) = skill.and_then(|skill| skill.rsplit('/').next()) {
            manifest::parse(text, folder).map_err(|broken| Error::Invalid(broken.to_string()))?;
        }
        // An edit must not bring back the folder of a person who has just been forgotten.
        if self.located.root == view.access.own_dir() && view.access.own_dir() != view.access.workspace() {
            view.own_folder().map_err(Error::at(format!("the folder of {}", view.audience)))?;
        }
        Ok(())
    }

    /// Empty when the skill has no folder, and `None` when it has no version that could be trusted.
    fn skill_version(&self, view: &View) -> Option<String> {
        match version::of(view, self.skill.as_ref()?) {
            Err(missing) if missing.is_missing() => Some(String::new()),
            version => version.ok(),
        }
    }
}

fn read(root: &Path, beneath: &Path) -> Result<Option<String>, FileError> {
    match Folder::open(root).and_then(|folder| folder.file(beneath)) {
        Err(FileError::Missing) => Ok(None),
        file => Ok(Some(decode_text(&read_bytes(file?, MAX_FILE_BYTES)?)?.to_owned())),
    }
}

/// The editor is given a normalised text. A line that was not changed keeps its own bytes, and the file its byte-order mark.
fn as_stored(stored: &str, text: &str) -> String {
    let body = stored.trim_start_matches('\u{feff}');
    let kept: HashMap<String, &str> = body.split_inclusive('\n').map(|line| (normalize(line), line)).collect();
    let ending = if stored.contains("\r\n") { "\r\n" } else { "\n" };
    let line = |line: &str| kept.get(line).map_or_else(|| line.replace('\n', ending), |kept| (*kept).to_owned());
    stored[..stored.len() - body.len()].to_owned() + &text.split_inclusive('\n').map(line).collect::<String>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_leaves_the_other_lines_as_they_were_saved() {
        let stored = "\u{feff}one\r\ntwo\n\u{1112}\u{1161}\u{11ab} \u{f900}\nlast\r\n";
        assert_eq!(as_stored(stored, &normalize(stored).replace("last", "end")), stored.replace("last", "end"));
    }
}
