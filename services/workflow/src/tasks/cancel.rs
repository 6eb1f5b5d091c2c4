//! Cancelling a task. A stop mark ends its turns and commands, and its next step ends the task itself.

use std::time::Duration;

use guildhall_domain::{JobId, TaskId};
use guildhall_proto::workflow::{Task, TaskState};
use guildhall_store::Commit;
use guildhall_store::workflow::tasks;

use super::records;
use crate::engine::{Engine, Error, Result};

/// How long the operator waits for the task to end.
const POLL: Duration = Duration::from_millis(50);
const POLLS: u32 = 100;

pub async fn for_operator(engine: &Engine, id: &TaskId) -> Result<Task> {
    let (store, job) = (&engine.store, JobId::Task(id.clone()));
    let mut task = records::existing(store, id).await?;
    if !tasks::has_ended(&task) {
        let why = format!("Task {id} was cancelled by the operator.");
        let mut commit = Commit::new();
        commit.stop_job(&job, &why).wake_job(&job);
        commit.run(store).await?;
    }
    for _ in 0..POLLS {
        if tasks::has_ended(&task) {
            break;
        }
        tokio::time::sleep(POLL).await;
        task = records::existing(store, id).await?;
    }
    if tasks::has_ended(&task) && task.state() != TaskState::Cancelled {
        return Err(Error::precondition(format!("task {id} has already ended as {}", records::state_name(&task))));
    }
    Ok(task)
}
