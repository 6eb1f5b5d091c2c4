//! The gRPC edge for what a turn asks of memory.

use guildhall_proto::memory::memory_service_server::MemoryService;
use guildhall_proto::memory::{
    GetNoteRequest, GetNoteResponse, GetPromptRequest, GetPromptResponse, Layer, ListChangesRequest,
    ListChangesResponse, SaveAttachmentRequest, SaveAttachmentResponse, SearchRequest, SearchResponse,
    UndoChangeRequest, UndoChangeResponse, WriteNoteRequest, WriteNoteResponse,
};
use guildhall_rpc::require_operator;
use tonic::{Request, Response, Status};

use super::{Reply, Service, run_blocking};
use crate::notes::changes::{self, Locked};
use crate::notes::layout::LONG_TERM;
use crate::notes::{self, attachments};
use crate::skills::listing;
use crate::{conversations, prompt};

#[tonic::async_trait]
impl MemoryService for Service {
    async fn get_prompt(&self, request: Request<GetPromptRequest>) -> Reply<GetPromptResponse> {
        let view = self.view_for(&request, |it| &it.scope).await?;
        let request = request.into_inner();
        let (skills, sandbox) = (self.skill_cache.clone(), self.sandbox.clone());
        let build = move || Ok(prompt::build(&view, &sandbox.gate(&view, skills.find(&view)), &request));
        Ok(Response::new(run_blocking(&self.prompt_reads, build).await?))
    }

    async fn search(&self, request: Request<SearchRequest>) -> Reply<SearchResponse> {
        let view = self.view_for(&request, |it| &it.scope).await?;
        let request = request.into_inner();
        if let Some(words) = listing::asked_for(&request.query) {
            let (skills, sandbox, words) = (self.skill_cache.clone(), self.sandbox.clone(), words.to_owned());
            let search =
                move || Ok(listing::search(&sandbox.gate(&view, skills.find(&view)), &words, request.max_results));
            return Ok(Response::new(self.blocking(search).await?));
        }
        Ok(Response::new(self.retriever.search(&view, &request).await?))
    }

    async fn get_note(&self, request: Request<GetNoteRequest>) -> Reply<GetNoteResponse> {
        let view = self.view_for(&request, |it| &it.scope).await?;
        let GetNoteRequest { path, from_line, line_count, .. } = request.into_inner();
        let text = match conversations::date_of(&path) {
            Some(_) => notes::lines(&path, &self.retriever.conversation(&view, &path).await?, from_line, line_count)?,
            None => self.blocking(move || notes::get(&view, &path, from_line, line_count)).await?,
        };
        Ok(Response::new(GetNoteResponse { text }))
    }

    async fn write_note(&self, request: Request<WriteNoteRequest>) -> Reply<WriteNoteResponse> {
        let is_operator = require_operator(&request).is_ok();
        let view = self.view_for(&request, |it| &it.scope).await?;
        let request = request.into_inner();
        let layer = Layer::try_from(request.layer).map_err(|_| Status::invalid_argument("there is no such layer"))?;
        if layer == Layer::Group && !request.owner_approved && !is_operator {
            return Err(Status::permission_denied(
                "everyone reads GROUP_MEMORY.md, so a note there needs an owner's approval",
            ));
        }
        Ok(Response::new(self.write(view, layer, request).await?))
    }

    async fn list_changes(&self, request: Request<ListChangesRequest>) -> Reply<ListChangesResponse> {
        let view = self.view_for(&request, |it| &it.scope).await?;
        let changes = self.blocking(move || changes::list(&view)).await?;
        Ok(Response::new(ListChangesResponse { changes: changes.into_iter().rev().map(Into::into).collect() }))
    }

    async fn undo_change(&self, request: Request<UndoChangeRequest>) -> Reply<UndoChangeResponse> {
        let (view, number) = (self.view_for(&request, |it| &it.scope).await?, request.get_ref().number);
        let change = self.blocking(move || Locked::new(&view, LONG_TERM)?.undo(number)).await?;
        Ok(Response::new(UndoChangeResponse { change: Some(change.into()) }))
    }

    async fn save_attachment(&self, request: Request<SaveAttachmentRequest>) -> Reply<SaveAttachmentResponse> {
        let view = self.view_for(&request, |it| &it.scope).await?;
        let SaveAttachmentRequest { message_id, name, content, .. } = request.into_inner();
        let path = self.blocking(move || attachments::save(&view, &message_id, &name, &content)).await?;
        Ok(Response::new(SaveAttachmentResponse { path }))
    }
}
