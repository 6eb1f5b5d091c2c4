//! An agent's files as one audience sees them. The policy says which paths it may use, and git's own files are kept out.

pub mod git;
mod given;
mod inspect;
pub mod walk;

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use guildhall_config::Home;
use guildhall_policy::{Access, Located, Mode, Refusal};
use guildhall_workspace::{Draft, FileError, Folder, Opened, WriteLock, digest, read_bytes, split_at_root};

pub use self::given::TaskFolder;
pub use self::inspect::inspect;
use crate::output::ToolError;
use crate::plan::Subject;

/// The largest file that is read whole.
pub const MAX_FILE_BYTES: u64 = 8 << 20;

pub struct Files {
    pub access: Access,
    task_folder: Arc<TaskFolder>,
}

/// A file's new content.
#[derive(Debug, PartialEq, Eq)]
pub struct Change {
    pub path: String,
    /// `None` removes it.
    pub content: Option<String>,
}

impl Change {
    pub fn new(files: &Files, path: &str, content: Option<String>) -> Result<Self, ToolError> {
        if content.as_ref().is_some_and(|content| content.len() as u64 > MAX_FILE_BYTES) {
            return Err(ToolError::refused(format!("{path} would be over the limit of 8 MiB")));
        }
        Ok(Self { path: files.name(path, Mode::Write)?, content })
    }
}

impl Files {
    pub fn new(access: Access) -> Self {
        Self::in_task(access, Arc::default())
    }

    pub fn in_task(access: Access, task_folder: Arc<TaskFolder>) -> Self {
        Self { access, task_folder }
    }

    /// The path in its simplest form, if this audience may use it in this mode.
    pub fn name(&self, path: &str, mode: Mode) -> Result<String, ToolError> {
        if let Some(kept) = self.access.kept_by_commands(Path::new(path)) {
            return match mode {
                Mode::Read => Ok(kept.path().to_string_lossy().into_owned()),
                Mode::Write => Err(Refusal::KeptByCommands(path.to_owned()).into()),
            };
        }
        self.access.resolve(path, mode)?;
        let name = self.access.name_of(path).ok_or_else(|| Refusal::Outside(path.to_owned()))?;
        Ok(name.to_string_lossy().into_owned())
    }

    /// A path that a call reads, as rules see it.
    pub fn subject(&self, path: &str) -> Result<Subject, ToolError> {
        self.name(path, Mode::Read).map(Subject::Path)
    }

    /// Where a name leads, for reading.
    pub fn locate(&self, path: &str) -> Result<Located, Refusal> {
        self.access.kept_by_commands(Path::new(path)).map_or_else(|| self.access.resolve(path, Mode::Read), Ok)
    }

    /// `None` if nothing is there.
    pub fn open(&self, path: &str) -> Result<Option<Opened>, ToolError> {
        self.read(path, Folder::file_or_folder)
    }

    /// A file's bytes, or `None` if there is no such file.
    pub fn bytes(&self, path: &str) -> Result<Option<Vec<u8>>, ToolError> {
        self.read(path, |root, path| read_bytes(root.file(path)?, MAX_FILE_BYTES))
    }

    pub fn existing(&self, path: &str) -> Result<Vec<u8>, ToolError> {
        self.bytes(path)?.ok_or_else(|| file_error(path, FileError::Missing))
    }

    /// The same, up to the size of the largest attachment.
    pub fn media(&self, path: &str) -> Result<Vec<u8>, ToolError> {
        self.read(path, |root, path| read_bytes(root.file(path)?, guildhall_media::MAX_BYTES))?
            .ok_or_else(|| file_error(path, FileError::Missing))
    }

    pub fn text(&self, path: &str) -> Result<String, ToolError> {
        text_of(path, self.read(path, Folder::file)?.ok_or_else(|| file_error(path, FileError::Missing))?)
    }

    /// Empty when there is no such file.
    pub fn sha256(&self, path: &str) -> Result<String, ToolError> {
        Ok(self.read(path, |root, path| Ok(digest(root.file(path)?)?))?.unwrap_or_default())
    }

    /// Replaces a file whole or not at all. With no `mode`, it keeps the one that it had.
    pub fn write(&self, path: &str, content: impl Read, mode: Option<u32>) -> Result<(), ToolError> {
        self.place(path, self.draft(path, content, mode)?)
    }

    pub fn draft(&self, path: &str, content: impl Read, mode: Option<u32>) -> Result<Draft, ToolError> {
        self.check_writable(path)?;
        self.change(path, |root, path| root.draft(path, content, mode))
    }

    /// The path is checked again, because other files of a patch may have made its folder a repository since.
    pub fn place(&self, path: &str, draft: Draft) -> Result<(), ToolError> {
        self.check_writable(path)?;
        draft.place().map_err(|error| file_error(path, error))
    }

    pub fn remove(&self, path: &str) -> Result<(), ToolError> {
        self.check_writable(path)?;
        self.change(path, Folder::remove_file)
    }

    /// Moves a folder that a command made to `path`.
    pub fn move_in(&self, path: &str, folder: &Path) -> Result<(), ToolError> {
        self.refuse_if(git::controls_git, path)?;
        self.change(path, |root, path| root.move_in(path, folder))
    }

    /// Blocks until no other replica, nor the memory service, is changing any of these files.
    pub fn lock(&self, home: &Home, paths: &[&str]) -> Result<WriteLock, ToolError> {
        let real = paths.iter().map(|path| Ok(self.access.resolve(path, Mode::Write)?.path()));
        let lock = WriteLock::on(home, real.collect::<Result<Vec<_>, Refusal>>()?);
        lock.map_err(|error| file_error(&paths.join(", "), FileError::Io(error)))
    }

    /// Refuses a file that this audience may not write, or that decides what git runs.
    pub fn check_writable(&self, path: &str) -> Result<(), ToolError> {
        self.refuse_if(git::file_controls_git, path)
    }

    fn refuse_if(&self, controls_git: fn(&Path) -> bool, path: &str) -> Result<(), ToolError> {
        match controls_git(&self.access.resolve(path, Mode::Write)?.path()) {
            true => Err(ToolError::refused(format!(
                "{path} is git's own, or a hook or setting that git runs; use git commands, or ask a person to change it"
            ))),
            false => Ok(()),
        }
    }

    fn read<T>(
        &self,
        path: &str,
        read: impl FnOnce(&Folder, &Path) -> Result<T, FileError>,
    ) -> Result<Option<T>, ToolError> {
        let located = self.locate(path)?;
        let (root, beneath) = split_at_root(&self.access, &located);
        match Folder::open(root).and_then(|root| read(&root, &beneath)) {
            Err(FileError::Missing) => Ok(None),
            found => found.map(Some).map_err(|error| file_error(path, error)),
        }
    }

    /// A missing workspace or room's folder is made. A declared folder is not, because a person has to provide it.
    fn change<T>(
        &self,
        path: &str,
        change: impl FnOnce(&Folder, &Path) -> Result<T, FileError>,
    ) -> Result<T, ToolError> {
        let located = self.access.resolve(path, Mode::Write)?;
        let (root, beneath) = split_at_root(&self.access, &located);
        if root == self.access.workspace() || Some(root) == self.access.room_dir() {
            std::fs::create_dir_all(root).map_err(|error| file_error(path, FileError::Io(error)))?;
        }
        let root = Folder::open(root).map_err(|error| ToolError::failed(format!("the folder of {path} {error}")))?;
        change(&root, &beneath).map_err(|error| file_error(path, error))
    }

    fn make_room_dir(&self) -> std::io::Result<()> {
        self.access.room_dir().map_or(Ok(()), std::fs::create_dir_all)
    }
}

/// Whether a name is that of something in the commands' home or temporary folder. Only those names are absolute.
pub fn is_kept_by_commands(name: &str) -> bool {
    Path::new(name).is_absolute()
}

/// The text of the open file that is at `path`.
fn text_of(path: &str, file: impl Read) -> Result<String, ToolError> {
    let bytes = read_bytes(file, MAX_FILE_BYTES).map_err(|error| file_error(path, error))?;
    simdutf8::basic::from_utf8(&bytes).map(str::to_owned).map_err(|_| file_error(path, FileError::NotUtf8))
}

pub fn file_error(path: &str, error: FileError) -> ToolError {
    match error {
        FileError::Link | FileError::Special | FileError::TooLarge { .. } => {
            ToolError::refused(format!("{path} {error}"))
        }
        _ => ToolError::failed(format!("{path} {error}")),
    }
}
