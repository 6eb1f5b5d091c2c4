//! Files' hashes, for receipts and for whoever checks them.

use std::io::{self, BufRead, BufReader, Read};

use guildhall_policy::Mode;
use guildhall_proto::tools::FileState;
use sha2::{Digest, Sha256};

use super::{Files, Found, trouble};
use crate::tool::ToolError;

/// Leaves room in a gRPC message.
const MAX_INSPECTED_BYTES: usize = 3 << 20;

pub fn digest(content: impl Read) -> io::Result<String> {
    let (mut content, mut hasher) = (BufReader::new(content), Sha256::new());
    loop {
        let chunk = content.fill_buf()?;
        let length = chunk.len();
        if length == 0 {
            return Ok(hex::encode(hasher.finalize()));
        }
        hasher.update(chunk);
        content.consume(length);
    }
}

impl Files {
    /// Empty when there is no such file.
    pub fn sha256(&self, path: &str) -> Result<String, ToolError> {
        match self.open(path)? {
            Found::Nothing => Ok(String::new()),
            Found::File(file) => digest(file).map_err(trouble(path)),
            Found::Folder(_) => Err(ToolError::failed(format!("{path} is a folder"))),
        }
    }

    pub fn inspect(&self, paths: &[String], with_content: bool) -> Vec<FileState> {
        let mut room = MAX_INSPECTED_BYTES;
        let mut fill = |state: &mut FileState| {
            state.path = self.name(&state.path, Mode::Read)?;
            match self.open(&state.path)? {
                Found::Nothing => {}
                Found::Folder(_) => state.is_folder = true,
                Found::File(file) if !with_content => state.sha256 = digest(file).map_err(trouble(&state.path))?,
                Found::File(_) => {
                    let content = self.existing(&state.path)?;
                    room = room.checked_sub(content.len()).ok_or_else(|| ToolError::refused("over 3 MiB in all"))?;
                    (state.sha256, state.content) = (crate::text::sha256(&content), content);
                }
            }
            Ok::<(), ToolError>(())
        };
        let inspect = |path: &String| {
            let mut state = FileState { path: path.clone(), ..FileState::default() };
            if let Err(problem) = fill(&mut state) {
                state.problem = problem.to_string();
            }
            state
        };
        paths.iter().map(inspect).collect()
    }
}
