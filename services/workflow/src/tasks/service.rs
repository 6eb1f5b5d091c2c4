//! The gRPC service for tasks.

use guildhall_proto::workflow::task_service_server::TaskService;
use guildhall_proto::workflow::*;
use guildhall_rpc::paging::PageLimits;
use guildhall_rpc::{require_operator, store_status};
use guildhall_store::workflow::tasks::{self, TaskFilter};
use guildhall_text::truncate;
use tonic::{Request, Response, Status};

use super::{admission, audit, cancel, hold, records, summary};
use crate::engine::Engine;

pub struct Tasks(pub Engine);

impl Tasks {
    async fn page(&self, filter: TaskFilter, size: u32, token: &str) -> Result<(Vec<Task>, String), Status> {
        tasks::page(&self.0.store, filter, PageLimits::USUAL.size(size), token).await.map_err(store_status)
    }
}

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
        hold::watch(&self.0, &request.into_inner().turn_id.into()).await?;
        Ok(Response::new(WatchTurnResponse {}))
    }

    async fn hold_turn(&self, request: Request<HoldTurnRequest>) -> Result<Response<HoldTurnResponse>, Status> {
        let HoldTurnRequest { turn_id, reply } = request.into_inner();
        Ok(Response::new(HoldTurnResponse { notice: hold::hold(&self.0, &turn_id.into(), &reply).await? }))
    }

    async fn cancel_task(&self, request: Request<CancelTaskRequest>) -> Result<Response<CancelTaskResponse>, Status> {
        require_operator(&request)?;
        let task = cancel::for_operator(&self.0, &request.into_inner().id.into()).await?;
        Ok(Response::new(CancelTaskResponse { task: Some(outline(task)) }))
    }

    async fn get_task(&self, request: Request<GetTaskRequest>) -> Result<Response<GetTaskResponse>, Status> {
        let task = records::existing(&self.0.store, &request.into_inner().id.into()).await?;
        Ok(Response::new(GetTaskResponse { account: summary::summary(&task), task: Some(task) }))
    }

    async fn list_tasks(&self, request: Request<ListTasksRequest>) -> Result<Response<ListTasksResponse>, Status> {
        let request = request.into_inner();
        let filter = if request.open_only { TaskFilter::Open } else { TaskFilter::All };
        let (tasks, next_page_token) = self.page(filter, request.page_size, &request.page_token).await?;
        Ok(Response::new(ListTasksResponse { tasks: tasks.into_iter().map(outline).collect(), next_page_token }))
    }

    async fn audit_tasks(&self, request: Request<AuditTasksRequest>) -> Result<Response<AuditTasksResponse>, Status> {
        let request = request.into_inner();
        let (tasks, next_page_token) = self.page(TaskFilter::Open, request.page_size, &request.page_token).await?;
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
    let hand_off = HandOff {
        goal: truncate(&goal, 200),
        label: truncate(&label, 200),
        agent_id,
        harness,
        gate,
        ..HandOff::default()
    };
    let parent = task.parent.map(|parent| guildhall_proto::common::Turn { briefing: String::new(), ..parent });
    let brief = |report: TaskReport| TaskReport { summary: truncate(&report.summary, 1000), ..TaskReport::default() };
    let attempt = |it: TaskAttempt| TaskAttempt { report: it.report.map(brief), ..TaskAttempt::default() };
    let attempts = task.attempts.into_iter().map(attempt).collect();
    Task { hand_off: Some(hand_off), parent, attempts, plan: String::new(), activity: None, ..task }
}
