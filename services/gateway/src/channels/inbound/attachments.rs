//! Saves a message's files for those who will read it, before any turn can ask for them.

use guildhall_proto::common::{Attachment, Event};
use guildhall_proto::memory::{SaveAttachmentRequest, Scope};
use guildhall_proto::router::Assignment;

use super::services::call_until_answered;
use crate::channels::Shared;
use crate::channels::account::Account;
use crate::channels::adapter::{MessageReceiver, RemoteFile};
use crate::channels::error::{LOOKUP_RETRY, PlatformError};
use crate::channels::http::too_large;

/// What fits in one call to the memory service.
const HIGHEST_LIMIT: u64 = 25 << 20;
const MAX_FILES: usize = 20;

/// A file that is not saved still comes with the message, and says why. A stranger's is never downloaded.
pub(super) async fn save(
    shared: &Shared,
    account: &Account,
    receiver: &dyn MessageReceiver,
    event: &Event,
    files: &[RemoteFile],
    readers: &[Assignment],
) -> Vec<Attachment> {
    let mut attachments: Vec<Attachment> = files.iter().map(describe).collect();

    let snapshot = shared.config.current();
    let settings = snapshot.config().channels.account(&event.channel, &event.account_id);
    let limit = settings.and_then(|it| it.common.max_attachment_bytes).unwrap_or(HIGHEST_LIMIT).min(HIGHEST_LIMIT);
    for (position, (file, attachment)) in files.iter().zip(&mut attachments).enumerate() {
        // Only a file that will be downloaded waits for a slot. It keeps the slot until its bytes are saved.
        let mut _slot = None;
        let content = match () {
            () if readers.is_empty() => Err(PlatformError::refused("no agent was asked to read the message")),
            () if position >= MAX_FILES => {
                Err(PlatformError::refused(format!("only the first {MAX_FILES} files of a message are saved")))
            }
            () if file.size_bytes > limit => Err(too_large(limit)),
            () => {
                _slot = shared.downloads.acquire().await.ok();
                LOOKUP_RETRY.run(|| receiver.download(file, limit)).await
            }
        };
        match content {
            Ok(content) => {
                attachment.size_bytes = content.len() as u64;
                // Pasted images all have one name.
                let is_namesake = files[..position].iter().any(|earlier| earlier.name == file.name);
                let name = if is_namesake { format!("{}-{}", position + 1, file.name) } else { file.name.clone() };
                let request =
                    SaveAttachmentRequest { scope: None, message_id: event.message_id.clone(), name, content };
                store(shared, account, readers, &request, attachment).await;
            }
            Err(error) => attachment.refusal = error.to_string(),
        }
    }
    attachments
}

pub(super) fn describe(file: &RemoteFile) -> Attachment {
    let RemoteFile { name, media_type, size_bytes, is_voice, is_quoted, .. } = file.clone();
    Attachment { name, media_type, size_bytes, is_voice, is_quoted, ..Attachment::default() }
}

async fn store(
    shared: &Shared,
    account: &Account,
    readers: &[Assignment],
    request: &SaveAttachmentRequest,
    attachment: &mut Attachment,
) {
    for Assignment { agent_id, audience, .. } in readers {
        let scope = Scope { agent_id: agent_id.clone(), audience: audience.clone() };
        let save = || async {
            let request = SaveAttachmentRequest { scope: Some(scope.clone()), ..request.clone() };
            shared.clients.memory().save_attachment(request).await
        };
        match call_until_answered(account, save).await {
            Ok(saved) => attachment.path = saved.path,
            Err(status) => {
                attachment.path.clear();
                attachment.refusal = status.message().to_owned();
                break;
            }
        }
    }
}
