//! A command's copy of a file, and how its changes meet those that others made to the real one meanwhile.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use guildhall_workspace::digest;

use crate::files::{Files, MAX_FILE_BYTES};
use crate::tool::ToolError;

/// A file at one moment.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct State {
    pub sha256: String,
    pub mode: u32,
    length: u64,
}

impl State {
    pub fn of(file: &Path) -> io::Result<Self> {
        let file = File::open(file)?;
        let about = file.metadata()?;
        Ok(Self { sha256: digest(&file)?, mode: about.permissions().mode(), length: about.len() })
    }

    /// What has been added to the file since it was like this, if adding lines to its end is all that was done.
    pub fn added_to(&self, file: &Path) -> Option<Vec<u8>> {
        let (mut file, mut tail) = (File::open(file).ok()?, Vec::new());
        if digest((&file).take(self.length)).ok()? != self.sha256 {
            return None;
        }
        file.seek(SeekFrom::Start(self.length.checked_sub(1)?)).ok()?;
        let is_whole = file.take(MAX_FILE_BYTES).read_to_end(&mut tail).ok()? < MAX_FILE_BYTES as usize;
        let (last, added) = tail.split_first()?;
        (is_whole && (*last == b'\n' || added.is_empty())).then(|| added.to_vec())
    }
}

/// For a file that both the command and someone else have changed. Lines that the command `added` go after what is
/// there now, and the new hash is returned. Any other change is saved beside the file, and is an error that says so.
pub fn reconcile(
    files: &Files,
    path: &str,
    copy: &Path,
    state: &State,
    added: Option<Vec<u8>>,
) -> Result<String, ToolError> {
    if let Some((added, mut content)) = added.zip(files.bytes(path).ok().flatten()) {
        if !added.is_empty() && content.last().is_some_and(|last| *last != b'\n') {
            content.push(b'\n');
        }
        content.extend(added);
        files.write(path, content.as_slice(), Some(state.mode))?;
        return Ok(crate::text::sha256(content));
    }
    let beside = format!("{path}.conflict-{}", &state.sha256[..8]);
    files.write(&beside, File::open(copy).map_err(ToolError::failed)?, Some(state.mode))?;
    Err(ToolError::failed(format!(
        "someone changed it while the command ran, and their change stands. The command's version is in {beside}: \
         merge the two, then remove that file"
    )))
}
