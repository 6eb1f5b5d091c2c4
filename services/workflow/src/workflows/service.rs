//! The gRPC service for workflows.

use guildhall_domain::RunId;
use guildhall_proto::workflow::workflow_service_server::WorkflowService;
use guildhall_proto::workflow::*;
use guildhall_rpc::paging::PageLimits;
use guildhall_rpc::{require_operator, store_status};
use guildhall_store::workflow::{checks, runs, workflows};
use tonic::{Request, Response, Status};
use tracing::warn;

use super::cases::{check, make};
use super::inputs::Unlisted;
use super::start::Trigger;
use super::{corrections, folder, gate, records, release, review, source, start};
use crate::engine::Engine;
use crate::names::digest;

type Answer<T> = Result<Response<T>, Status>;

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
        let env = self.0.snapshot().env.clone();
        let unused_files = records::on_disk(&self.0, move |home| source::unused(home, &env)).await.unwrap_or_default();
        Ok(Response::new(ListWorkflowsResponse { workflows, unused_files }))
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
            versions.extend(gate::report(&self.0, &workflow, mode).await?);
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

    async fn trigger_workflow(&self, request: Request<TriggerWorkflowRequest>) -> Answer<TriggerWorkflowResponse> {
        let TriggerWorkflowRequest { name, request_id, inputs, started_by } = request.into_inner();
        if request_id.is_empty() {
            return Err(Status::invalid_argument("give a request_id, so that a repeat starts nothing"));
        }
        folder::sync_file(&self.0, &name).await?;
        let (key, due, inputs) = (digest([&request_id]), self.0.clock.now(), inputs.unwrap_or_default());
        let trigger = Trigger { name: &name, key, due, inputs, unlisted: Unlisted::Refused, started_by: &started_by };
        Ok(Response::new(TriggerWorkflowResponse { runs: start::on_trigger(&self.0, &trigger).await?.runs }))
    }

    async fn receive_webhook(&self, request: Request<ReceiveWebhookRequest>) -> Answer<ReceiveWebhookResponse> {
        Ok(Response::new(crate::webhooks::receive(&self.0, request.get_ref()).await?))
    }

    async fn review_workflow(&self, request: Request<ReviewWorkflowRequest>) -> Answer<ReviewWorkflowResponse> {
        let ReviewWorkflowRequest { name, days } = request.into_inner();
        records::existing(&self.0.store, &name).await?;
        Ok(Response::new(review::review(&self.0, &name, if days == 0 { review::WEEK_DAYS } else { days }).await?))
    }

    async fn add_case(&self, request: Request<AddCaseRequest>) -> Answer<AddCaseResponse> {
        require_operator(&request)?;
        Ok(Response::new(make::add(&self.0, request.get_ref()).await?))
    }

    async fn start_check(&self, request: Request<StartCheckRequest>) -> Answer<StartCheckResponse> {
        require_operator(&request)?;
        Ok(Response::new(StartCheckResponse { check: Some(check::start(&self.0, request.get_ref()).await?) }))
    }

    async fn get_check(&self, request: Request<GetCheckRequest>) -> Answer<GetCheckResponse> {
        let id = request.into_inner().id;
        let check = checks::load(&self.0.store, &id).await.map_err(store_status)?;
        let check = check.ok_or_else(|| Status::not_found(format!("there is no check {id:?}")))?;
        Ok(Response::new(GetCheckResponse { check: Some(check) }))
    }
}
