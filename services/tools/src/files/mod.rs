//! An agent's files as one audience sees them. Every open is beneath a capability, and follows no link.

pub mod changes;
mod draft;
pub mod git;
mod inspect;

use std::ffi::OsString;
use std::io::{self, Read};
use std::path::Path;

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::ambient_authority;
use cap_std::fs::{Dir, OpenOptions};
use guildhall_config::Home;
use guildhall_policy::{Access, Mode, Refusal};
use guildhall_workspace::WriteLock;

pub use self::draft::Draft;
pub use self::inspect::digest;
use crate::tool::{Subject, ToolError};

/// The largest file that is read whole.
pub const MAX_FILE_BYTES: u64 = 8 << 20;

pub struct Files {
    pub access: Access,
}

/// What a path holds.
pub enum Found {
    Nothing,
    File(std::fs::File),
    Folder(Dir),
}

impl Files {
    pub fn new(access: Access) -> Self {
        Self { access }
    }

    /// The path at its plainest, if this audience may use it so.
    pub fn name(&self, path: &str, mode: Mode) -> Result<String, ToolError> {
        self.access.resolve(path, mode)?;
        let name = self.access.name_of(path).ok_or_else(|| Refusal::Outside(path.to_owned()))?;
        Ok(name.to_string_lossy().into_owned())
    }

    /// A path that a call reads, as rules see it.
    pub fn subject(&self, path: &str) -> Result<Subject, ToolError> {
        self.name(path, Mode::Read).map(Subject::Path)
    }

    pub fn open(&self, path: &str) -> Result<Found, ToolError> {
        let Some((parent, name)) = self.parent(path, Mode::Read)? else { return Ok(Found::Nothing) };
        refuse_link(&parent, Path::new(&name), path)?;
        // Without `nonblock`, a named pipe that a command left would hold the thread for ever.
        let file =
            match parent.open_with(&name, OpenOptions::new().read(true).nonblock(true).follow(FollowSymlinks::No)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Found::Nothing),
                opened => opened.map_err(trouble(path))?.into_std(),
            };
        match file.metadata().map_err(trouble(path))?.file_type() {
            kind if kind.is_dir() => Ok(Found::Folder(Dir::from_std_file(file))),
            kind if kind.is_file() => Ok(Found::File(file)),
            _ => Err(ToolError::refused(format!("{path} is neither a file nor a folder"))),
        }
    }

    /// A file's bytes, or `None` if there is no such file.
    pub fn bytes(&self, path: &str) -> Result<Option<Vec<u8>>, ToolError> {
        let file = match self.open(path)? {
            Found::Nothing => return Ok(None),
            Found::Folder(_) => return Err(ToolError::failed(format!("{path} is a folder"))),
            Found::File(file) => file,
        };
        let mut bytes = Vec::new();
        if file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(trouble(path))? as u64 > MAX_FILE_BYTES {
            return Err(ToolError::refused(format!("{path} is over the limit of 8 MiB")));
        }
        Ok(Some(bytes))
    }

    pub fn existing(&self, path: &str) -> Result<Vec<u8>, ToolError> {
        self.bytes(path)?.ok_or_else(|| ToolError::failed(format!("{path} does not exist")))
    }

    pub fn text(&self, path: &str) -> Result<String, ToolError> {
        String::from_utf8(self.existing(path)?)
            .map_err(|_| ToolError::failed(format!("{path} is not UTF-8 text; it must be saved as UTF-8 to be read")))
    }

    /// Replaces a file whole or not at all. With no `mode`, it keeps the one that it had.
    pub fn write(&self, path: &str, content: impl Read, mode: Option<u32>) -> Result<(), ToolError> {
        self.place(path, self.draft(path, content, mode)?)
    }

    /// It is judged again, because other files of a patch may have made its folder a repository since.
    fn place(&self, path: &str, draft: Draft) -> Result<(), ToolError> {
        self.refuse_if(git::file_controls_git, path)?;
        draft.place().map_err(trouble(path))
    }

    fn refuse_if(&self, controls_git: fn(&Path) -> bool, path: &str) -> Result<(), ToolError> {
        match controls_git(&self.access.resolve(path, Mode::Write)?.path()) {
            true => Err(ToolError::refused(format!(
                "{path} is git's own, or a hook or setting that git runs; use git commands, or ask a person to change it"
            ))),
            false => Ok(()),
        }
    }

    fn draft(&self, path: &str, content: impl Read, mode: Option<u32>) -> Result<Draft, ToolError> {
        self.refuse_if(git::file_controls_git, path)?;
        let (parent, name) = self.writable_parent(path)?;
        Draft::new(parent, name, content, mode).map_err(trouble(path))
    }

    /// Blocks until no other replica, nor the memory service, is changing any of these files.
    pub fn lock(&self, home: &Home, paths: &[&str]) -> Result<WriteLock, ToolError> {
        let real = paths.iter().map(|path| Ok(self.access.resolve(path, Mode::Write)?.path()));
        WriteLock::on(home, real.collect::<Result<Vec<_>, Refusal>>()?).map_err(trouble(&paths.join(", ")))
    }

    pub fn remove(&self, path: &str) -> Result<(), ToolError> {
        self.refuse_if(git::file_controls_git, path)?;
        let (parent, name) = self.writable_parent(path)?;
        parent.remove_file(name).map_err(trouble(path))
    }

    /// Moves a folder that a command made to `path`.
    pub fn adopt(&self, path: &str, folder: &Path) -> Result<(), ToolError> {
        self.refuse_if(git::controls_git, path)?;
        let (parent, name) = self.writable_parent(path)?;
        rustix::fs::renameat(rustix::fs::CWD, folder, &parent, name).map_err(|error| trouble(path)(error.into()))
    }

    fn writable_parent(&self, path: &str) -> Result<(Dir, OsString), ToolError> {
        let gone = || ToolError::failed(format!("the folder of {path} does not exist"));
        let (parent, name) = self.parent(path, Mode::Write)?.ok_or_else(gone)?;
        refuse_link(&parent, Path::new(&name), path)?;
        Ok((parent, name))
    }

    /// The folder that holds a path, and its name there. For a write, missing folders are made.
    fn parent(&self, path: &str, mode: Mode) -> Result<Option<(Dir, OsString)>, ToolError> {
        let located = self.access.resolve(path, mode)?;
        let (whole, workspace) = (located.path(), self.access.workspace());
        // Inside the workspace even the audience's own folder could be a link, so the walk starts above it.
        let root = if located.root.starts_with(workspace) { workspace } else { &located.root };
        if mode == Mode::Write && root == workspace {
            std::fs::create_dir_all(root).map_err(trouble(path))?;
        }
        let mut names: Vec<_> = whole.strip_prefix(root).unwrap_or(&located.relative).iter().collect();
        let last = names.pop().unwrap_or(".".as_ref());
        let mut folder = Dir::open_ambient_dir(root, ambient_authority());
        for name in names {
            let Ok(above) = folder else { break };
            refuse_link(&above, Path::new(name), path)?;
            if mode == Mode::Write {
                above.create_dir_all(name).map_err(trouble(path))?;
            }
            folder = above.open_dir_nofollow(name);
        }
        match folder {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            folder => Ok(Some((folder.map_err(trouble(path))?, last.to_owned()))),
        }
    }
}

/// This gives the reason. The opens that follow refuse a link by themselves, so one made in between gains nothing.
fn refuse_link(folder: &Dir, name: &Path, path: &str) -> Result<(), ToolError> {
    match folder.symlink_metadata(name) {
        Ok(found) if found.is_symlink() => {
            Err(ToolError::refused(format!("{path} leads through a link; none is followed")))
        }
        _ => Ok(()),
    }
}

fn trouble(path: &str) -> impl Fn(io::Error) -> ToolError {
    move |error| ToolError::failed(format!("{path}: {error}"))
}
