use guildhall_proto::memory::memory_service_server::MemoryService;
use guildhall_proto::memory::{
    GetNoteRequest, GetNoteResponse, GetPromptRequest, GetPromptResponse, Layer, SaveAttachmentRequest,
    SaveAttachmentResponse, SearchRequest, SearchResponse, WriteNoteRequest, WriteNoteResponse,
};
use guildhall_rpc::require_operator;
use jiff::Timestamp;
use tonic::{Request, Response, Status};

use super::{Reply, Service};
use crate::notes::{self, attachments};
use crate::prompt;

#[tonic::async_trait]
impl MemoryService for Service {
    async fn get_prompt(&self, request: Request<GetPromptRequest>) -> Reply<GetPromptResponse> {
        let request = request.into_inner();
        let view = self.view(request.scope.as_ref()).await?;
        // Every turn waits for this. A few reads from the page cache take less than the hop to a blocking thread.
        Ok(Response::new(prompt::build(&view, &self.catalogue.find(&view), &request)))
    }

    async fn search(&self, request: Request<SearchRequest>) -> Reply<SearchResponse> {
        let request = request.into_inner();
        let view = self.view(request.scope.as_ref()).await?;
        Ok(Response::new(self.finder.search(&view, &request).await?))
    }

    async fn get_note(&self, request: Request<GetNoteRequest>) -> Reply<GetNoteResponse> {
        let GetNoteRequest { scope, path, from_line, line_count } = request.into_inner();
        let view = self.view(scope.as_ref()).await?;
        let text = self.blocking(move || notes::get(&view, &path, from_line, line_count)).await?;
        Ok(Response::new(GetNoteResponse { text }))
    }

    async fn write_note(&self, request: Request<WriteNoteRequest>) -> Reply<WriteNoteResponse> {
        let is_operator = require_operator(&request).is_ok();
        let WriteNoteRequest { scope, text, layer, owner_approved } = request.into_inner();
        let layer = Layer::try_from(layer).map_err(|_| Status::invalid_argument("there is no such layer"))?;
        if layer == Layer::Group && !owner_approved && !is_operator {
            return Err(Status::permission_denied(
                "everyone reads GROUP_MEMORY.md, so a note there needs an owner's approval",
            ));
        }
        let view = self.view(scope.as_ref()).await?;
        Ok(Response::new(self.blocking(move || notes::write(&view, layer, &text, Timestamp::now())).await?))
    }

    async fn save_attachment(&self, request: Request<SaveAttachmentRequest>) -> Reply<SaveAttachmentResponse> {
        let SaveAttachmentRequest { scope, message_id, name, content } = request.into_inner();
        let view = self.view(scope.as_ref()).await?;
        let path = self.blocking(move || attachments::save(&view, &message_id, &name, &content)).await?;
        Ok(Response::new(SaveAttachmentResponse { path }))
    }
}
