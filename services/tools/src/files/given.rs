//! From a path as a model gives it to the one name that rules, receipts and marks see.

use std::collections::HashMap;
use std::path::Path;

use guildhall_policy::{Mode, Refusal, readings};
use guildhall_workspace::Folder;
use parking_lot::Mutex;

use super::{Files, git, is_kept_by_commands};
use crate::output::ToolError;
use crate::plan::Subject;

/// The folder that one call's relative paths start from.
#[derive(Default)]
pub struct TaskFolder {
    /// Empty for the workspace's top.
    name: String,
    /// What each path was taken for. Files come and go, and a call must act on the one that its rules judged.
    chosen: Mutex<HashMap<(String, Mode), String>>,
}

impl TaskFolder {
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }
}

impl Files {
    /// The name of a path that a model gave. Every other method takes such a name, so call this once, and first.
    pub fn given(&self, path: &str, mode: Mode) -> Result<String, ToolError> {
        if let Some(meant) = self.access.spelled_out(Path::new(path)) {
            if mode == Mode::Write && meant.is_absolute() {
                return Err(Refusal::KeptByCommands(path.to_owned()).into());
            }
            return self.name(&meant.to_string_lossy(), mode);
        }
        if self.task_folder.name.is_empty() || Path::new(path).is_absolute() {
            return self.name(path, mode);
        }
        let mut chosen = self.task_folder.chosen.lock();
        self.name(chosen.entry((path.to_owned(), mode)).or_insert_with(|| self.choose(path, mode)), mode)
    }

    /// A path that a model gave a call to read, as rules see it.
    pub fn given_subject(&self, path: &str) -> Result<Subject, ToolError> {
        self.given(path, Mode::Read).map(Subject::Path)
    }

    /// The name of the folder that a command starts in, from its `workdir` argument.
    ///
    /// It also makes the task's folder and the room's if they are missing, since a command can be given only what exists.
    pub fn workdir(&self, given: Option<&str>) -> Result<String, ToolError> {
        self.make_room_dir().map_err(|error| ToolError::failed(format!("the room's folder can't be made: {error}")))?;
        let given = given.unwrap_or_default();
        let [own, _] = readings(&self.task_folder.name, "");
        let name =
            if matches!(given, "" | ".") { self.name(&own, Mode::Read)? } else { self.given(given, Mode::Read)? };
        if is_kept_by_commands(&name) {
            return Err(ToolError::refused(format!("a workdir is in the workspace; begin with `cd {given}` instead")));
        }
        if name == own && self.missing_steps(&name) > 0 {
            self.refuse_if(git::controls_git, &name)?;
            self.change(&name, Folder::make_folder)?;
        }
        Ok(name)
    }

    /// Takes the likelier reading, unless more of the other exists. A guess never leads a write out of the task's
    /// folder, but to a shared folder that the path names.
    fn choose(&self, path: &str, mode: Mode) -> String {
        let [likelier, other] = readings(&self.task_folder.name, path);
        // A path that is refused anyway may be too long to walk.
        if self.locate(&other).is_err() {
            return likelier;
        }
        let is_safe = mode == Mode::Read
            || Path::new(&other).starts_with(&self.task_folder.name)
            || self.access.is_in_declared_folder(Path::new(&other));
        if is_safe && self.missing_steps(&other) < self.missing_steps(&likelier) { other } else { likelier }
    }

    /// How many of a name's last steps do not exist.
    fn missing_steps(&self, name: &str) -> usize {
        let is_missing = |above: &&Path| {
            !above.as_os_str().is_empty() && !matches!(self.read(&above.to_string_lossy(), Folder::entry), Ok(Some(_)))
        };
        Path::new(name).ancestors().take_while(is_missing).count()
    }
}
