//! Giving a conversation's files. A caller gets those that it shows, and no other file that its agent could read.

use guildhall_proto::common::Attachment;
use guildhall_proto::gateway::{ChatFile, GetConversationFileResponse};
use guildhall_proto::tools::{ReadChatFileRequest, TurnFile};
use guildhall_rpc::store_status;
use tonic::Status;

use super::Conversation;
use crate::pictures;

/// The files that came and went with one turn.
#[derive(Default)]
struct TurnFiles {
    attachments: Vec<Attachment>,
    sent_paths: Vec<String>,
}

impl Conversation<'_> {
    pub async fn file(
        &self,
        ChatFile { turn_id, path, position, .. }: ChatFile,
    ) -> Result<GetConversationFileResponse, Status> {
        let files = self.files_of(&turn_id, position as usize).await?;
        let attachment = files.attachments.into_iter().find(|it| it.path == path && !path.is_empty());
        if attachment.is_none() && !files.sent_paths.contains(&path) {
            return Err(Status::not_found("this conversation has no such file"));
        }
        let is_attachment = attachment.is_some();
        let name = attachment.map_or_else(|| path.rsplit('/').next().unwrap_or(&path).to_owned(), |it| it.name);
        let (file, agent_id, audience) =
            (Some(TurnFile { turn_id, path }), self.agent_id.clone(), self.audience.clone());
        let request = ReadChatFileRequest { file, agent_id, audience, is_attachment };
        let content = self.all.clients.tools().read_chat_file(request).await?.into_inner().content;
        let picture_type = pictures::media_type(&content).unwrap_or_default().to_owned();
        Ok(GetConversationFileResponse { name, content, picture_type })
    }

    async fn files_of(&self, turn_id: &str, position: usize) -> Result<TurnFiles, Status> {
        let session = Some(self.session_id());
        if let Some(record) = self.all.store.turn(&turn_id.into()).await.map_err(store_status)?
            && (record.turn.chat_session_id() == session || Some(record.turn.session_id()) == session)
        {
            // What an agent was handed by a teammate is not shown.
            let attachments = if record.turn.cause.is_none() { record.turn.attachments } else { Vec::new() };
            let sent_paths = record.result.into_iter().flat_map(|it| it.files).map(|file| file.path).collect();
            return Ok(TurnFiles { attachments, sent_paths });
        }
        let exchange = self.exchange_at(position).await?;
        Ok(exchange.filter(|it| it.turn_ids.iter().any(|id| id == turn_id)).map_or_else(TurnFiles::default, |it| {
            TurnFiles {
                attachments: it.inputs.into_iter().flat_map(|input| input.attachments).collect(),
                sent_paths: it.told.unwrap_or_default().paths,
            }
        }))
    }
}
