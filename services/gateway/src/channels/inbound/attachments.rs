//! Saves a message's files for those who will read it, before any turn can ask for them.

use guildhall_proto::common::{Attachment, Event};
use guildhall_proto::memory::{SaveAttachmentRequest, Scope};
use guildhall_proto::router::{ExplainRequest, explain_request::Subject};

use super::services::call_until_answered;
use crate::channels::Shared;
use crate::channels::account::Account;
use crate::channels::adapter::{MessageReceiver, RemoteFile};
use crate::channels::error::{LOOKUP_RETRY, PlatformError};
use crate::channels::http::too_large;

const DEFAULT_LIMIT: u64 = 10 << 20;
/// What fits in one call to the memory service.
const HIGHEST_LIMIT: u64 = 25 << 20;
const MAX_FILES: usize = 10;

/// A file that is not saved still comes with the message, and says why. A stranger's is never downloaded.
pub(super) async fn save(
    shared: &Shared,
    account: &Account,
    receiver: &dyn MessageReceiver,
    event: &Event,
    files: &[RemoteFile],
) -> Vec<Attachment> {
    let mut attachments: Vec<Attachment> = files.iter().map(describe).collect();
    let readers = readers(shared, account, Event { attachments: attachments.clone(), ..event.clone() }).await;
    let snapshot = shared.config.current();
    let settings = snapshot.config().channels.account(&event.channel, &event.account_id);
    let limit = settings.and_then(|it| it.common.max_attachment_bytes).unwrap_or(DEFAULT_LIMIT).min(HIGHEST_LIMIT);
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
                store(shared, account, &readers, &request, attachment).await;
            }
            Err(error) => attachment.refusal = error.to_string(),
        }
    }
    attachments
}

fn describe(file: &RemoteFile) -> Attachment {
    let RemoteFile { name, media_type, size_bytes, .. } = file.clone();
    Attachment { name, media_type, size_bytes, ..Attachment::default() }
}

async fn readers(shared: &Shared, account: &Account, event: Event) -> Vec<Scope> {
    let request = ExplainRequest { subject: Some(Subject::Event(event)) };
    let explain = || async {
        let _slot = shared.router_calls.acquire().await;
        shared.clients.router().explain(request.clone()).await
    };
    let decision = call_until_answered(account, explain).await.ok().and_then(|explained| explained.decision);
    let assignments = decision.into_iter().flat_map(|decision| decision.assignments);
    assignments.map(|assigned| Scope { agent_id: assigned.agent_id, audience: assigned.audience }).collect()
}

async fn store(
    shared: &Shared,
    account: &Account,
    readers: &[Scope],
    request: &SaveAttachmentRequest,
    attachment: &mut Attachment,
) {
    for scope in readers {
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
