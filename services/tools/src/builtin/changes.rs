//! What `write`, `edit` and `apply_patch` share: each works out new contents, and these judge and store them.

use guildhall_proto::common::{FileChange, Receipt};
use guildhall_workspace::Draft;
use tokio::task::block_in_place;

use crate::call::Call;
use crate::files::{Change, Files};
use crate::plan::Destination;
use crate::provenance::marks;
use crate::tool::{Output, Plan, Subject, ToolError};
use crate::{guarded, text};

/// Every audience reads this folder, so what is written there leaves its own.
const PUBLIC: &str = "public/";

type Changes = Result<Vec<Change>, ToolError>;

pub async fn plan(call: &Call, work_out: impl FnOnce(&Files) -> Changes) -> Result<Plan, ToolError> {
    let files = call.files();
    let changes = block_in_place(|| work_out(&files))?;
    block_in_place(|| changes.iter().try_for_each(|change| files.check_writable(&change.path)))?;
    let subjects = changes.iter().map(|change| Subject::Path(change.path.clone())).collect();
    let is_public = |change: &&Change| change.content.is_some() && text::folded(&change.path).starts_with(PUBLIC);
    let to =
        |path: &String| Destination { written: path.clone(), subject: Subject::Path(path.clone()), is_fetch: false };
    let destinations = changes.iter().filter(is_public).map(|change| to(&change.path)).collect();
    Ok(Plan { subjects, destinations, ..guarded::review(call, &files, &changes).await?.plan() }.inside())
}

fn marked(call: &Call, files: &Files, mut changes: Vec<Change>) -> Vec<Change> {
    for Change { path, content } in
        changes.iter_mut().filter(|it| marks::is_note(&it.path) && marks::needs_mark(call, &it.path))
    {
        *content = content.take().map(|text| marks::in_note(call, &files.text(path).unwrap_or_default(), &text));
    }
    changes
}

pub async fn apply(call: &Call, work_out: impl Fn(&Files) -> Changes) -> Result<Output, ToolError> {
    let files = call.files();
    // Calls queue here first, so that only one thread of this process waits for another process.
    let _next = call.toolbox.writing.lock().await;
    let (_lock, before, changes) = block_in_place(|| {
        // Which files change follows from the arguments. What they become is worked out again under the lock.
        let foreseen = work_out(&files)?;
        let lock = files.lock(&call.toolbox.home, &foreseen.iter().map(|it| it.path.as_str()).collect::<Vec<_>>())?;
        Ok::<_, ToolError>((lock, hashes(&files, &foreseen)?, marked(call, &files, work_out(&files)?)))
    })?;
    guarded::review(call, &files, &changes).await?.admit(call).await?;
    let written = changes.iter().filter(|change| change.content.is_some()).map(|change| change.path.as_str());
    marks::before_write(call, &files, &written.collect::<Vec<_>>()).await.map_err(ToolError::failed)?;
    let drafts = block_in_place(|| drafts(&files, &changes, &before))?;
    let (mut receipt, mut lines) = (Receipt::default(), Vec::new());
    for ((Change { path, content }, sha256_before), draft) in changes.into_iter().zip(before).zip(drafts) {
        let (stored, line) = block_in_place(|| match draft.zip(content.as_ref()) {
            Some((draft, text)) => (files.place(&path, draft), format!("Wrote {path} ({} bytes).", text.len())),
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

fn hashes(files: &Files, changes: &[Change]) -> Result<Vec<String>, ToolError> {
    changes.iter().map(|change| files.sha256(&change.path)).collect()
}

/// Every new text is on the disk before any file is replaced, so a full disk changes none of them.
fn drafts(files: &Files, changes: &[Change], before: &[String]) -> Result<Vec<Option<Draft>>, ToolError> {
    let draft = |Change { path, content }: &Change| content.as_ref().map(|it| files.draft(path, it.as_bytes(), None));
    let drafts = changes.iter().map(|change| draft(change).transpose()).collect::<Result<_, _>>()?;
    // A person's editor and a running command take no lock.
    if hashes(files, changes)? != before {
        return Err(ToolError::failed("someone else changed the file just now, so nothing was written; read it again"));
    }
    Ok(drafts)
}
