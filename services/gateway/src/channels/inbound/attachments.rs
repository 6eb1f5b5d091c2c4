//! Saves a message's files for those who will read it, before any turn can ask for them.

use guildhall_proto::common::{Attachment, Event};
use guildhall_proto::memory::{SaveAttachmentRequest, Scope};
use guildhall_proto::router::{ExplainRequest, explain_request::Subject};

use super::Intake;
use crate::channels::accounts::Settings;
use crate::channels::adapter::RemoteFile;
use crate::channels::fault::{Fault, repeatable};
use crate::channels::http::too_large;

const DEFAULT_LIMIT: u64 = 10 << 20;
/// What fits in one call to the memory service.
const HIGHEST_LIMIT: u64 = 25 << 20;
const MAX_FILES: usize = 10;

/// A file that is not saved still comes with the message, and says why. A stranger's is never downloaded.
pub(super) async fn save(intake: &Intake, event: &Event, files: &[RemoteFile]) -> Result<Vec<Attachment>, Fault> {
    let mut attachments: Vec<Attachment> = files.iter().map(describe).collect();
    let readers = readers(intake, Event { attachments: attachments.clone(), ..event.clone() }).await?;
    let snapshot = intake.hub.config.current();
    let settings = Settings::find(snapshot.config(), &event.channel, &event.account_id);
    let limit = settings.and_then(|it| it.common.max_attachment_bytes).unwrap_or(DEFAULT_LIMIT).min(HIGHEST_LIMIT);
    for (position, (file, attachment)) in files.iter().zip(&mut attachments).enumerate() {
        let content = match () {
            () if readers.is_empty() => Err(Fault::refused("no agent was asked to read the message")),
            () if position >= MAX_FILES => Err(Fault::refused(format!("only {MAX_FILES} files a message are saved"))),
            () if file.size_bytes > limit => Err(too_large(limit)),
            () => repeatable(|| intake.adapter.download(file, limit)).await,
        };
        match content {
            Ok(content) => {
                attachment.size_bytes = content.len() as u64;
                // Pasted images all have one name.
                let is_namesake = files[..position].iter().any(|earlier| earlier.name == file.name);
                let name = if is_namesake { format!("{}-{}", position + 1, file.name) } else { file.name.clone() };
                let request =
                    SaveAttachmentRequest { scope: None, message_id: event.message_id.clone(), name, content };
                store(intake, &readers, &request, attachment).await?;
            }
            Err(fault) => attachment.refusal = fault.to_string(),
        }
    }
    Ok(attachments)
}

fn describe(file: &RemoteFile) -> Attachment {
    let RemoteFile { name, media_type, size_bytes, .. } = file.clone();
    Attachment { name, media_type, size_bytes, ..Attachment::default() }
}

async fn readers(intake: &Intake, event: Event) -> Result<Vec<Scope>, Fault> {
    let request = ExplainRequest { subject: Some(Subject::Event(event)) };
    let explain = || async { intake.hub.clients.router().explain(request.clone()).await };
    let decision = intake.patiently(explain).await?.ok().and_then(|explained| explained.decision);
    let assignments = decision.into_iter().flat_map(|decision| decision.assignments);
    Ok(assignments.map(|assigned| Scope { agent_id: assigned.agent_id, audience: assigned.audience }).collect())
}

async fn store(
    intake: &Intake,
    readers: &[Scope],
    request: &SaveAttachmentRequest,
    attachment: &mut Attachment,
) -> Result<(), Fault> {
    for scope in readers {
        let save = || async {
            let request = SaveAttachmentRequest { scope: Some(scope.clone()), ..request.clone() };
            intake.hub.clients.memory().save_attachment(request).await
        };
        match intake.patiently(save).await? {
            Ok(saved) => attachment.path = saved.path,
            Err(status) => {
                attachment.path.clear();
                attachment.refusal = status.message().to_owned();
                break;
            }
        }
    }
    Ok(())
}
