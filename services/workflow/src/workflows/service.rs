//! The gRPC service for workflows.

use guildhall_domain::RunId;
use guildhall_proto::workflow::workflow_service_server::WorkflowService;
use guildhall_proto::workflow::*;
use guildhall_rpc::paging::PageLimits;
use guildhall_rpc::{require_operator, store_status};
use guildhall_store::workflow::{runs, workflows};
use tonic::{Request, Response, Status};
use tracing::warn;

use super::{corrections, folder, gate, records, release, start};
use crate::engine::Engine;

pub struct Workflows(pub Engine);

#[tonic::async_trait]
impl WorkflowService for Workflows {
    async fn list_workflows(
        &self,
        _: Request<ListWorkflowsRequest>,
    ) -> Result<Response<ListWorkflowsResponse>, Status> {
        if let Err(error) = folder::sync_files(&self.0).await {
            warn!("listing workflows as they were last read: {error}");
        }
        let workflows = workflows::all(&self.0.store).await.map_err(store_status)?;
        Ok(Response::new(ListWorkflowsResponse { workflows }))
    }

    async fn report_workflow(
        &self,
        request: Request<ReportWorkflowRequest>,
    ) -> Result<Response<ReportWorkflowResponse>, Status> {
        let (name, store) = (request.into_inner().name, &self.0.store);
        if let Err(error) = folder::sync_file(&self.0, &name).await {
            warn!("reporting on {name} as it was last read: {error}");
        }
        let workflow = records::existing(store, &name).await?.workflow;
        let mut versions = Vec::new();
        for mode in [RunMode::Live, RunMode::Shadow] {
            versions.extend(gate::report(store, &workflow, mode).await?);
        }
        Ok(Response::new(ReportWorkflowResponse { workflow: Some(workflow), versions }))
    }

    async fn promote_workflow(
        &self,
        request: Request<PromoteWorkflowRequest>,
    ) -> Result<Response<PromoteWorkflowResponse>, Status> {
        require_operator(&request)?;
        let PromoteWorkflowRequest { name, override_reason } = request.into_inner();
        folder::sync_file(&self.0, &name).await?;
        let workflow = release::promote(&self.0, &name, &override_reason).await?;
        Ok(Response::new(PromoteWorkflowResponse { workflow: Some(workflow) }))
    }

    async fn roll_back_workflow(
        &self,
        request: Request<RollBackWorkflowRequest>,
    ) -> Result<Response<RollBackWorkflowResponse>, Status> {
        require_operator(&request)?;
        let workflow = release::roll_back(&self.0, &request.get_ref().name).await?;
        Ok(Response::new(RollBackWorkflowResponse { workflow: Some(workflow) }))
    }

    async fn start_run(&self, request: Request<StartRunRequest>) -> Result<Response<StartRunResponse>, Status> {
        require_operator(&request)?;
        Ok(Response::new(StartRunResponse { run: Some(start::on_request(&self.0, request.get_ref()).await?) }))
    }

    async fn get_run(&self, request: Request<GetRunRequest>) -> Result<Response<GetRunResponse>, Status> {
        let (id, store) = (RunId::from(request.into_inner().id), &self.0.store);
        let run = records::existing_run(store, &id).await?;
        let rehearsed = store.rehearsed(&id).await.map_err(store_status)?;
        let artifacts = runs::artifact_names(store, &id).await.map_err(store_status)?;
        Ok(Response::new(GetRunResponse { run: Some(run), artifacts, rehearsed }))
    }

    async fn list_runs(&self, request: Request<ListRunsRequest>) -> Result<Response<ListRunsResponse>, Status> {
        let (request, store) = (request.into_inner(), &self.0.store);
        records::existing(store, &request.name).await?;
        let size = PageLimits::USUAL.size(request.page_size);
        let (runs, next_page_token) =
            runs::page(store, &request.name, size, &request.page_token).await.map_err(store_status)?;
        let runs = runs.into_iter().map(|run| Run { events: Vec::new(), ..run }).collect();
        Ok(Response::new(ListRunsResponse { runs, next_page_token }))
    }

    async fn get_artifact(
        &self,
        request: Request<GetArtifactRequest>,
    ) -> Result<Response<GetArtifactResponse>, Status> {
        let GetArtifactRequest { run_id, name } = request.into_inner();
        let json = records::artifact(&self.0.store, &run_id.into(), &name).await?.to_string();
        Ok(Response::new(GetArtifactResponse { json }))
    }

    async fn correct_run(&self, request: Request<CorrectRunRequest>) -> Result<Response<CorrectRunResponse>, Status> {
        require_operator(&request)?;
        let correction = corrections::correct(&self.0, request.get_ref()).await?;
        Ok(Response::new(CorrectRunResponse { correction: Some(correction) }))
    }
}
