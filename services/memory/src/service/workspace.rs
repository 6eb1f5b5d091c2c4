//! The gRPC edge for what the operator asks about workspaces.

use guildhall_domain::{Audience, PersonId};
use guildhall_proto::memory::workspace_service_server::WorkspaceService;
use guildhall_proto::memory::{
    AddFilesRequest, AddFilesResponse, ConsolidateRequest, ConsolidateResponse, ForgetRequest, ForgetResponse,
    GetStatusRequest, GetStatusResponse, ListAudiencesRequest, ListAudiencesResponse, ListFilesRequest,
    ListFilesResponse, ReadFileRequest, ReadFileResponse, ReindexRequest, ReindexResponse, WriteFileRequest,
    WriteFileResponse,
};
use guildhall_rpc::paging::by_key;
use guildhall_rpc::require_operator;
use tonic::{Request, Response, Status};

use super::{PAGES, Reply, Service};
use crate::notes::{audiences, browse};
use crate::{conversations, prompt};

#[tonic::async_trait]
impl WorkspaceService for Service {
    async fn get_status(&self, request: Request<GetStatusRequest>) -> Reply<GetStatusResponse> {
        let view = self.view_for(&request, |it| &it.scope).await?;
        let mut status = self.retriever.status(&view).await?;
        for fault in self.blocking(move || Ok(prompt::faults(&view))).await? {
            if !status.skipped.contains(&fault) {
                status.skipped.push(fault);
            }
        }
        Ok(Response::new(status))
    }

    async fn reindex(&self, request: Request<ReindexRequest>) -> Reply<ReindexResponse> {
        require_operator(&request)?;
        let view = self.view_for(&request, |it| &it.scope).await?;
        self.retriever.reindex(&view, request.get_ref().force).await?;
        Ok(Response::new(ReindexResponse {}))
    }

    async fn consolidate(&self, request: Request<ConsolidateRequest>) -> Reply<ConsolidateResponse> {
        require_operator(&request)?;
        let view = self.view_for(&request, |it| &it.scope).await?;
        Ok(Response::new(self.consolidator.round(&view).await?))
    }

    async fn forget(&self, request: Request<ForgetRequest>) -> Reply<ForgetResponse> {
        require_operator(&request)?;
        let (service, person) = (self.clone(), person(&request.get_ref().audience)?);
        // It goes on if the caller leaves, so that nobody is left half forgotten.
        let forgetting = tokio::spawn(async move { service.forget_person(&person).await });
        Ok(Response::new(forgetting.await.map_err(crate::Error::from)??))
    }

    async fn list_audiences(&self, request: Request<ListAudiencesRequest>) -> Reply<ListAudiencesResponse> {
        let ListAudiencesRequest { agent_id, page_size, page_token } = request.into_inner();
        let view = self.owner_view(&agent_id).await?;
        let all = self.blocking(move || audiences::list(&view)).await?;
        let (audiences, next_page_token) =
            by_key(all, PAGES.size(page_size), &page_token, |folder| folder.path.clone());
        Ok(Response::new(ListAudiencesResponse { audiences, next_page_token }))
    }

    async fn list_files(&self, request: Request<ListFilesRequest>) -> Reply<ListFilesResponse> {
        let view = self.view_for(&request, |it| &it.scope).await?;
        let ListFilesRequest { path, page_size, page_token, .. } = request.into_inner();
        let all = self.blocking(move || browse::list(&view, &path)).await?;
        let (entries, next_page_token) = by_key(all, PAGES.size(page_size), &page_token, |entry| entry.path.clone());
        Ok(Response::new(ListFilesResponse { entries, next_page_token }))
    }

    async fn read_file(&self, request: Request<ReadFileRequest>) -> Reply<ReadFileResponse> {
        let view = self.view_for(&request, |it| &it.scope).await?;
        let ReadFileRequest { path, .. } = request.into_inner();
        let text = match conversations::date_of(&path) {
            Some(_) => self.retriever.conversation(&view, &path).await?,
            None => self.blocking(move || view.read_text(path)).await?,
        };
        Ok(Response::new(ReadFileResponse { sha256: guildhall_workspace::sha256(&text), text }))
    }

    async fn write_file(&self, request: Request<WriteFileRequest>) -> Reply<WriteFileResponse> {
        require_operator(&request)?;
        let view = self.view_for(&request, |it| &it.scope).await?;
        Ok(Response::new(crate::edit::write_file(&self.store, &self.workshop, view, request.into_inner()).await?))
    }

    async fn add_files(&self, request: Request<AddFilesRequest>) -> Reply<AddFilesResponse> {
        require_operator(&request)?;
        let (home, files) = (self.home.clone(), request.into_inner().files);
        let kept_paths = self.blocking(move || crate::first_files::add(&home, files)).await?;
        Ok(Response::new(AddFilesResponse { kept_paths }))
    }
}

fn person(audience: &str) -> Result<PersonId, Status> {
    match audience.parse() {
        Ok(Audience::Person(person)) if person.parse::<PersonId>().is_ok() => Ok(person),
        _ => Err(Status::invalid_argument(format!("{audience:?} names no person; write them as <channel>:<id>"))),
    }
}
