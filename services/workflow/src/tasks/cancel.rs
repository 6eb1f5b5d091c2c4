//! Cancelling a task. Whoever stops it only sets a mark, which ends its turns and commands; the task then winds up.

use std::time::Duration;

use guildhall_proto::common::{Lineage, OpenWork, WorkKind};
use guildhall_proto::scorer::Difference;
use guildhall_proto::workflow::{Task, TaskState};
use guildhall_store::{Commit, is_step_of_job, lineage_after};

use super::machine::{Next, Step};
use super::{account, records};
use crate::engine::{Engine, Error, Result};
use crate::text::{head, one_line};

/// How long the operator waits to see the task wound up.
const POLL: Duration = Duration::from_millis(50);
const POLLS: u32 = 100;

fn lineage_of(task: &Task) -> Lineage {
    let mut lineage = task.parent.as_ref().map(lineage_after).unwrap_or_default();
    lineage.jobs.push(records::key(&task.id));
    lineage
}

pub fn work_of(task: &Task) -> OpenWork {
    let hand_off = task.hand_off.clone().unwrap_or_default();
    let name = if hand_off.label.is_empty() { &hand_off.goal } else { &hand_off.label };
    OpenWork {
        kind: WorkKind::Task.into(),
        id: task.id.clone(),
        agent_id: hand_off.agent_id,
        title: format!("`{}`", head(&one_line(name), 80).replace('`', "'")),
        lineage: Some(lineage_of(task)),
        ..task.parent.as_ref().map(guildhall_store::work_of).unwrap_or_default()
    }
}

pub async fn for_operator(engine: &Engine, id: &str) -> Result<Task> {
    let (store, job) = (&engine.store, records::key(id));
    let mut task = records::existing(store, id).await?;
    if !records::has_ended(&task) {
        let why = format!("Task {id} was cancelled by the operator.");
        Commit::new().stop_job(&job, &why).wake_job(&job).run(store).await?;
    }
    for _ in 0..POLLS {
        if records::has_ended(&task) {
            break;
        }
        tokio::time::sleep(POLL).await;
        task = records::existing(store, id).await?;
    }
    if records::has_ended(&task) && task.state() != TaskState::Cancelled {
        return Err(Error::not_now(format!("task {id} has already ended as {}", account::state_name(&task))));
    }
    Ok(task)
}

impl Step {
    /// The lineage of the task's turns and commands.
    pub fn lineage(&self) -> Lineage {
        lineage_of(&self.task)
    }

    /// The delegator of a cancelled task must not start it again. So its turn is stopped too, and only leaves the news
    /// in the transcript, unless it has a task or a step of its own to finish.
    pub fn lineage_of_verdict(&self) -> Lineage {
        match self.task.state() {
            TaskState::Cancelled if !is_step_of_job(&self.parent) => self.lineage(),
            _ => lineage_after(&self.parent),
        }
    }

    /// A step during which the task was stopped counts for nothing, since its commands were cut short.
    pub async fn take_unless_stopped(&mut self) -> Result<Next> {
        let (store, lineage) = (self.engine.store.clone(), self.lineage());
        if let Some(why) = store.why_stopped(&lineage).await? {
            return Ok(self.cancel(&why));
        }
        let mut tried = self.clone();
        let next = Box::pin(tried.take()).await;
        if let Some(why) = store.why_stopped(&lineage).await? {
            return Ok(self.cancel(&why));
        }
        *self = tried;
        self.commit.expect_not_stopped(&lineage);
        Ok(next)
    }

    fn cancel(&mut self, why: &str) -> Next {
        let message = format!("{why} It is not done, and whatever it had already changed is not undone.");
        self.attempt().differences.push(Difference { code: "cancelled".to_owned(), subject: String::new(), message });
        self.end(TaskState::Cancelled)
    }
}
