//! A file's next content, whole on the disk before it takes the file's place.

use std::ffi::OsString;
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;

use cap_std::fs::{Dir, OpenOptions};

/// One that is dropped before it is placed leaves nothing behind.
pub struct Draft {
    folder: Dir,
    name: OsString,
    draft_name: String,
}

impl Draft {
    /// With no `mode`, the file keeps the one that it has.
    pub fn new(folder: Dir, name: OsString, mut content: impl Read, mode: Option<u32>) -> io::Result<Self> {
        let mode =
            mode.or_else(|| Some(cap_std::fs::PermissionsExt::mode(&folder.metadata(&name).ok()?.permissions())));
        let draft = Self { folder, name, draft_name: format!(".{}.tmp", uuid::Uuid::new_v4().simple()) };
        let mut file =
            draft.folder.open_with(&draft.draft_name, OpenOptions::new().write(true).create_new(true))?.into_std();
        io::copy(&mut content, &mut file)?;
        if let Some(mode) = mode {
            file.set_permissions(std::fs::Permissions::from_mode(mode & 0o777))?;
        }
        file.sync_all()?;
        Ok(draft)
    }

    pub fn place(self) -> io::Result<()> {
        self.folder.rename(&self.draft_name, &self.folder, &self.name)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        self.folder.remove_file(&self.draft_name).ok();
    }
}
