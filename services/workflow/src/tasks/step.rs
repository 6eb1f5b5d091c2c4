//! A task while one of its steps is being worked out.

use std::sync::Arc;

use guildhall_domain::{AgentId, Audience, JobId};
use guildhall_proto::common::{Cause, CauseKind, Lineage, Turn};
use guildhall_proto::stamp;
use guildhall_proto::workflow::{HandOff, Task, TaskActivity, TaskAttempt, TaskState};
use guildhall_store::{Commit, Snapshot};

use super::records;
use crate::engine::{Engine, Result};

/// A task, and the writes that go with its next state.
#[derive(Clone)]
pub struct Step {
    pub engine: Engine,
    pub snapshot: Arc<Snapshot>,
    pub task: Task,
    pub hand_off: HandOff,
    pub parent: Turn,
    pub doer: AgentId,
    /// The delegator's audience, which all of the task's turns and commands keep.
    pub audience: Audience,
    pub commit: Commit,
}

/// When a task wants its next step.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Next {
    Now,
    /// In a little while, because what it waits for will not wake it.
    Poll,
    /// When one of its turns ends.
    AfterTurn,
}

impl Step {
    pub fn new(engine: &Engine, task: Task) -> Result<Self> {
        let (hand_off, parent) = (task.hand_off.clone().unwrap_or_default(), task.parent.clone().unwrap_or_default());
        let (doer, audience) = (AgentId::from(&hand_off.agent_id), parent.audience()?);
        let (engine, snapshot) = (engine.clone(), engine.snapshot());
        Ok(Self { engine, snapshot, task, hand_off, parent, doer, audience, commit: Commit::new() })
    }

    pub fn job(&self) -> JobId {
        records::job(&self.task)
    }

    pub fn lineage(&self) -> Lineage {
        records::lineage(&self.task)
    }

    /// The cause of a turn that the task starts.
    pub fn cause(&self, kind: CauseKind) -> Cause {
        let before = self.parent.cause.clone().unwrap_or_default();
        Cause {
            kind: kind.into(),
            from_agent_id: if kind == CauseKind::Spawn { self.parent.agent_id.clone() } else { String::new() },
            from_turn_id: self.parent.id.clone(),
            budget_turn_id: if before.budget_turn_id.is_empty() {
                self.parent.id.clone()
            } else {
                before.budget_turn_id
            },
            hops: before.hops + 1,
            spawn_depth: before.spawn_depth,
            ..Cause::default()
        }
    }

    /// Whether a turn of the task is still to end, or to be started by a call that waits.
    pub fn is_waiting(&mut self) -> bool {
        let activity = self.activity();
        let (is_running, is_pending) = (!activity.open_turn_ids.is_empty(), activity.pending_calls > 0);
        if is_pending && !is_running {
            self.task.missing = "a call waits for an owner's approval or a sub-agent (`approvals list`)".to_owned();
        }
        is_running || is_pending
    }

    pub fn enter(&mut self, state: TaskState) {
        self.task.set_state(state);
        self.task.update_time = Some(stamp(self.engine.clock.now()));
    }

    pub fn activity(&mut self) -> &mut TaskActivity {
        self.task.activity.get_or_insert_default()
    }

    pub fn attempt(&mut self) -> &mut TaskAttempt {
        if self.task.attempts.is_empty() {
            self.task.attempts.push(TaskAttempt::default());
        }
        let last = self.task.attempts.len() - 1;
        &mut self.task.attempts[last]
    }

    pub fn located(&self, path: &str) -> String {
        located(&self.hand_off.cwd, path)
    }
}

/// A path from a hand-off or a report, made relative to the workspace.
pub fn located(cwd: &str, path: &str) -> String {
    let [likelier, _] = possible_names(cwd, path);
    likelier
}

/// Models write paths from the task's folder or from the workspace's top, so both are understood.
pub fn possible_names(cwd: &str, path: &str) -> [String; 2] {
    guildhall_policy::readings(cwd, path.trim().trim_start_matches('/'))
}
