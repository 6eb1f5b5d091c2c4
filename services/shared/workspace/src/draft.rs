//! Replacing a file whole or not at all.

use std::ffi::{OsStr, OsString};
use std::fs::Permissions;
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use cap_std::fs::{Dir, OpenOptions};

use crate::error::FileError;

/// A file's next content, already safe on the disk. A draft that is dropped before it is placed leaves nothing behind.
pub struct Draft {
    folder: Arc<Dir>,
    name: OsString,
    draft_name: String,
}

impl Draft {
    pub(crate) fn new(folder: Arc<Dir>, name: &OsStr, mut content: impl Read, mode: Option<u32>) -> io::Result<Self> {
        let draft_name = format!(".{}.tmp", uuid::Uuid::new_v4().simple());
        let draft = Self { folder, name: name.to_owned(), draft_name };
        let mut file =
            draft.folder.open_with(&draft.draft_name, OpenOptions::new().write(true).create_new(true))?.into_std();
        io::copy(&mut content, &mut file)?;
        if let Some(mode) = mode {
            file.set_permissions(Permissions::from_mode(mode & 0o777))?;
        }
        file.sync_all()?;
        Ok(draft)
    }

    /// Puts it in the file's place, in one step.
    pub fn place(self) -> Result<(), FileError> {
        Ok(self.folder.rename(&self.draft_name, &self.folder, &self.name)?)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        self.folder.remove_file(&self.draft_name).ok();
    }
}
