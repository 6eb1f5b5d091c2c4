//! What a workflow's steps need of this service: the sandbox, the owners, and a case's answers.

pub mod frozen;
pub mod question;
mod script;

use std::sync::Arc;

use guildhall_proto::common::{ToolCall, ToolStatus, Turn};
use guildhall_proto::tools::step_service_server::{StepService, StepServiceServer};
use guildhall_proto::tools::{ApprovalState, AskOwnersRequest, AskOwnersResponse, RunScriptRequest, RunScriptResponse};
use guildhall_rpc::MAX_FILE_MESSAGE_BYTES;
use serde_json::json;
use tonic::{Request, Response, Status};

use crate::call::{Call, placeholder_turn};
use crate::toolbox::Toolbox;
use crate::{approvals, pipeline, text};

pub struct Steps(Arc<Toolbox>);

pub fn service(toolbox: Arc<Toolbox>) -> StepServiceServer<Steps> {
    StepServiceServer::new(Steps(toolbox)).max_decoding_message_size(MAX_FILE_MESSAGE_BYTES)
}

#[tonic::async_trait]
impl StepService for Steps {
    async fn run_script(&self, request: Request<RunScriptRequest>) -> Result<Response<RunScriptResponse>, Status> {
        let ran = script::run(&self.0, request.into_inner()).await;
        ran.map(Response::new).map_err(|why| Status::failed_precondition(why.to_string()))
    }

    async fn ask_owners(&self, request: Request<AskOwnersRequest>) -> Result<Response<AskOwnersResponse>, Status> {
        let AskOwnersRequest { request_id, agent_id, audience, workflow, question, lineage } = request.into_inner();
        let arguments_json = json!({"workflow": workflow, "step": request_id, "question": question}).to_string();
        let asked = ToolCall { name: question::TOOL.to_owned(), arguments_json, ..ToolCall::default() };
        let turn = Turn { lineage, ..placeholder_turn(agent_id, audience) };
        let record = pipeline::execute(Call::requested(&self.0, Some(text::sha256(request_id)), turn, asked)?).await?;
        if record.approval_id.is_empty() {
            let result = record.result.unwrap_or_default();
            return match result.status() {
                ToolStatus::Ok => Ok(Response::new(AskOwnersResponse { approved: Some(true), ..Default::default() })),
                _ => Err(Status::failed_precondition(result.content)),
            };
        }
        let approval = approvals::load(&self.0.store, &record.approval_id).await?;
        let state = approval.state();
        Ok(Response::new(AskOwnersResponse {
            approved: (state != ApprovalState::Pending).then_some(state == ApprovalState::Approved),
            approval_id: approval.id,
            decided_by: approval.decided_by,
            comment: approval.comment,
        }))
    }
}
