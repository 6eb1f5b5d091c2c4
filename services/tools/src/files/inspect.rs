//! Files' hashes, for whoever checks a receipt.

use guildhall_policy::Mode;
use guildhall_proto::tools::FileState;
use guildhall_workspace::{Opened, digest, sha256};

use super::{Files, file_error};
use crate::output::ToolError;

/// Leaves room in a gRPC message.
const MAX_INSPECTED_BYTES: usize = 3 << 20;

pub fn inspect(files: &Files, paths: &[String], with_content: bool) -> Vec<FileState> {
    let mut room = MAX_INSPECTED_BYTES;
    let mut fill = |state: &mut FileState| {
        state.path = files.name(&state.path, Mode::Read)?;
        match files.open(&state.path)? {
            None => {}
            Some(Opened::Folder(_)) => state.is_folder = true,
            Some(Opened::File(file)) if !with_content => {
                state.sha256 = digest(file).map_err(|error| file_error(&state.path, error.into()))?;
            }
            Some(Opened::File(_)) => {
                let content = files.existing(&state.path)?;
                let too_much = || ToolError::refused("the files are over 3 MiB in all");
                room = room.checked_sub(content.len()).ok_or_else(too_much)?;
                (state.sha256, state.content) = (sha256(&content), content);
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
