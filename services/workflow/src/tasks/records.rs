//! Storing a task, together with the open work and the stop marks that go with it.

use guildhall_domain::{JobId, TaskId};
use guildhall_proto::common::{Lineage, OpenWork, WorkKind};
use guildhall_proto::workflow::Task;
use guildhall_store::workflow::tasks;
use guildhall_store::{Commit, Store, lineage_after};
use guildhall_text::excerpt;

use crate::engine::{Error, Result};

/// It also names the task's lane and its baseline.
pub fn job(task: &Task) -> JobId {
    JobId::Task(task.id.as_str().into())
}

/// The task's label, or else the start of its goal.
pub fn short_name(task: &Task) -> String {
    excerpt(task.hand_off.as_ref().map_or("", |it| if it.label.is_empty() { &it.goal } else { &it.label }), 80)
}

pub fn state_name(task: &Task) -> String {
    task.state().as_str_name().trim_start_matches("TASK_STATE_").to_lowercase()
}

/// The lineage of the task's turns and commands.
pub fn lineage(task: &Task) -> Lineage {
    let mut lineage = task.parent.as_ref().map(lineage_after).unwrap_or_default();
    lineage.jobs.push(job(task).to_string());
    lineage
}

fn open_work(task: &Task) -> OpenWork {
    OpenWork {
        kind: WorkKind::Task.into(),
        id: task.id.clone(),
        agent_id: task.hand_off.as_ref().map(|hand_off| hand_off.agent_id.clone()).unwrap_or_default(),
        title: format!("`{}`", short_name(task).replace('`', "'")),
        lineage: Some(lineage(task)),
        ..task.parent.as_ref().map(guildhall_store::work_of).unwrap_or_default()
    }
}

pub async fn existing(store: &Store, id: &TaskId) -> Result<Task> {
    let missing = || Error::not_found(format!("there is no task {:?}; `tasks list` shows them", id.as_str()));
    tasks::load(store, id).await?.ok_or_else(missing)
}

/// Stores a new task and starts it.
pub fn add(commit: &mut Commit, task: &Task) {
    tasks::add(commit, task);
    commit.open_work(&open_work(task)).wake_job(&job(task));
}

/// Stores a task's new state. When it has ended, all the work that it started is stopped.
pub fn save(commit: &mut Commit, task: &Task) {
    tasks::save(commit, task);
    if tasks::has_ended(task) {
        commit.close_work(&open_work(task)).stop_job(&job(task), &format!("Task {} has ended.", task.id));
    }
}
