//! What `write`, `edit` and `apply_patch` share: each works out new contents, and these judge and store them.

use guildhall_config::Mode;
use guildhall_proto::common::{FileChange, Receipt};
use tokio::task::block_in_place;

use super::{Files, MAX_FILE_BYTES};
use crate::call::Call;
use crate::tool::{Output, Plan, Subject, ToolError};
use crate::{guarded, text};

/// A file as it is to be.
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

type Changes = Result<Vec<Change>, ToolError>;

pub async fn plan(call: &Call, work_out: impl FnOnce(&Files) -> Changes) -> Result<Plan, ToolError> {
    let files = call.files();
    let changes = block_in_place(|| work_out(&files))?;
    let subjects = changes.iter().map(|change| Subject::Path(change.path.clone())).collect();
    Ok(guarded::review(call, &files, &changes).await?.weigh(Plan { subjects, ..Plan::default() }))
}

pub async fn apply(call: &Call, work_out: impl FnOnce(&Files) -> Changes) -> Result<Output, ToolError> {
    let files = call.files();
    let _alone = call.toolbox.writing.lock().await;
    let (changes, before) = block_in_place(|| {
        let changes = work_out(&files)?;
        let before: Vec<String> = changes.iter().map(|change| files.sha256(&change.path)).collect::<Result<_, _>>()?;
        Ok::<_, ToolError>((changes, before))
    })?;
    guarded::review(call, &files, &changes).await?.admit(call).await?;
    let (mut receipt, mut lines) = (Receipt::default(), Vec::new());
    for (Change { path, content }, sha256_before) in changes.into_iter().zip(before) {
        let (stored, line) = block_in_place(|| match &content {
            Some(text) => (files.write(&path, text.as_bytes(), None), format!("Wrote {path} ({} bytes).", text.len())),
            None => (files.remove(&path), format!("Removed {path}.")),
        });
        if let Err(error) = stored {
            let failure = error.into_output(true);
            lines.push(failure.content);
            return Ok(Output { status: failure.status, content: lines.join("\n"), receipt });
        }
        lines.push(line);
        receipt.files.push(FileChange {
            path,
            sha256_before,
            sha256_after: content.map(text::sha256).unwrap_or_default(),
        });
    }
    Ok(Output { receipt, ..Output::text(lines.join("\n")) })
}
