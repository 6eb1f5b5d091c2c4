//! The gRPC face of tasks.

use guildhall_proto::workflow::task_service_server::TaskService;
use guildhall_proto::workflow::*;
use guildhall_rpc::paging::PageLimits;
use guildhall_rpc::require_operator;
use tonic::{Request, Response, Status};

use super::{account, admission, audit, cancel, hold, records};
use crate::engine::Engine;
use crate::text::head;

pub struct Tasks(pub Engine);

#[tonic::async_trait]
impl TaskService for Tasks {
    async fn spawn_task(&self, request: Request<SpawnTaskRequest>) -> Result<Response<SpawnTaskResponse>, Status> {
        let SpawnTaskRequest { request_id, parent, hand_off } = request.into_inner();
        if request_id.is_empty() {
            return Err(Status::invalid_argument("request_id is empty; give each task its own"));
        }
        let task =
            admission::spawn(&self.0, &request_id, &parent.unwrap_or_default(), hand_off.unwrap_or_default()).await?;
        Ok(Response::new(SpawnTaskResponse { task: Some(task) }))
    }

    async fn watch_turn(&self, request: Request<WatchTurnRequest>) -> Result<Response<WatchTurnResponse>, Status> {
        hold::watch(&self.0, &request.get_ref().turn_id).await?;
        Ok(Response::new(WatchTurnResponse {}))
    }

    async fn hold_turn(&self, request: Request<HoldTurnRequest>) -> Result<Response<HoldTurnResponse>, Status> {
        let HoldTurnRequest { turn_id, reply } = request.into_inner();
        Ok(Response::new(HoldTurnResponse { notice: hold::hold(&self.0, &turn_id, &reply).await? }))
    }

    async fn cancel_task(&self, request: Request<CancelTaskRequest>) -> Result<Response<CancelTaskResponse>, Status> {
        require_operator(&request)?;
        let task = cancel::for_operator(&self.0, &request.get_ref().id).await?;
        Ok(Response::new(CancelTaskResponse { task: Some(outline(task)) }))
    }

    async fn get_task(&self, request: Request<GetTaskRequest>) -> Result<Response<GetTaskResponse>, Status> {
        let task = records::existing(&self.0.store, &request.get_ref().id).await?;
        Ok(Response::new(GetTaskResponse { account: account(&task), task: Some(task) }))
    }

    async fn list_tasks(&self, request: Request<ListTasksRequest>) -> Result<Response<ListTasksResponse>, Status> {
        let request = request.into_inner();
        let index = if request.open_only { records::OPEN } else { records::ALL };
        let (tasks, next_page_token) =
            records::page(&self.0.store, index, PageLimits::USUAL.size(request.page_size), &request.page_token).await?;
        Ok(Response::new(ListTasksResponse { tasks: tasks.into_iter().map(outline).collect(), next_page_token }))
    }

    async fn audit_tasks(&self, request: Request<AuditTasksRequest>) -> Result<Response<AuditTasksResponse>, Status> {
        let request = request.into_inner();
        let (tasks, next_page_token) =
            records::page(&self.0.store, records::OPEN, PageLimits::USUAL.size(request.page_size), &request.page_token)
                .await?;
        let mut troubles = Vec::new();
        for task in &tasks {
            troubles.extend(audit::trouble(&self.0, task).await?);
        }
        Ok(Response::new(AuditTasksResponse { troubles, next_page_token }))
    }
}

/// A task without what makes it large.
fn outline(task: Task) -> Task {
    let HandOff { goal, label, agent_id, harness, gate, .. } = task.hand_off.unwrap_or_default();
    let hand_off =
        HandOff { goal: head(&goal, 200), label: head(&label, 200), agent_id, harness, gate, ..HandOff::default() };
    let parent = task.parent.map(|parent| guildhall_proto::common::Turn { briefing: String::new(), ..parent });
    let attempts = vec![TaskAttempt::default(); task.attempts.len()];
    Task { hand_off: Some(hand_off), parent, attempts, plan: String::new(), activity: None, ..task }
}
