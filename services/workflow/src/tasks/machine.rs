//! One step of a task.

use std::sync::Arc;

use guildhall_proto::common::Turn;
use guildhall_proto::scorer::Difference;
use guildhall_proto::tools::{AuditEvent, DropBaselineRequest, TakeBaselineRequest};
use guildhall_proto::workflow::{GateClass, HandOff, Task, TaskActivity, TaskAttempt, TaskState};
use guildhall_store::{Commit, Job, Snapshot, TurnRecord};
use jiff::SignedDuration;

use super::{briefing, records};
use crate::destination::tell_owners;
use crate::engine::{Engine, Result};
use crate::inbox;
use crate::text::head;
use guildhall_proto::{instant, stamp};
use guildhall_store::clock::later;

const MAX_ATTEMPTS: usize = 2;
const POLL: SignedDuration = SignedDuration::from_secs(2);

/// A task, and the writes that go with its next state.
#[derive(Clone)]
pub struct Step {
    pub engine: Engine,
    pub snapshot: Arc<Snapshot>,
    pub task: Task,
    pub hand_off: HandOff,
    pub parent: Turn,
    pub commit: Commit,
}

/// When a task wants its next step.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Next {
    Now,
    /// In a while: it waits for something that sends no word.
    Poll,
    /// When a turn ends.
    OnNews,
}

pub async fn advance(engine: &Engine, job: &Job, id: &str, ended: Option<TurnRecord>) -> Result<()> {
    let Some(task) = records::load(&engine.store, id).await?.filter(|task| !records::has_ended(task)) else {
        return inbox::discard(engine, job).await;
    };
    let mut step = Step::new(engine, task);
    if let Some(ended) = &ended {
        step.take_in(ended);
    }
    let next = step.take_unless_stopped().await?;
    let (lane, has_ended) = (records::key(id), records::has_ended(&step.task));
    let expires = instant(step.task.expire_time);
    match next {
        _ if has_ended => inbox::cancel_wake(&mut step.commit, &lane),
        Next::Now => inbox::nudge(&mut step.commit, &lane),
        Next::Poll => inbox::wake_at(&mut step.commit, &lane, later(engine.clock.now(), POLL).min(expires)),
        Next::OnNews => inbox::wake_at(&mut step.commit, &lane, expires),
    }
    records::save(&mut step.commit, &step.task);
    step.commit.finish(job).run(&engine.store).await?;
    if has_ended {
        // One that is not dropped lapses by itself.
        engine.baselines().drop_baseline(DropBaselineRequest { id: lane }).await.ok();
    }
    Ok(())
}

impl Step {
    pub fn new(engine: &Engine, task: Task) -> Self {
        let (hand_off, parent) = (task.hand_off.clone().unwrap_or_default(), task.parent.clone().unwrap_or_default());
        Self { engine: engine.clone(), snapshot: engine.snapshot(), task, hand_off, parent, commit: Commit::new() }
    }

    /// A step that fails leaves nothing behind but its reason.
    pub async fn take(&mut self) -> Next {
        if self.engine.clock.now() >= instant(self.task.expire_time) {
            let waiting = if self.task.missing.is_empty() { String::new() } else { format!(": {}", self.task.missing) };
            return self.give_up("timed-out", format!("it reached its time limit{waiting}"));
        }
        let mut tried = self.clone();
        tried.task.missing.clear();
        let next = match tried.task.state() {
            TaskState::Unspecified | TaskState::Queued => tried.begin().await,
            TaskState::Planning => Ok(tried.plan()),
            TaskState::Working if tried.hand_off.harness.is_empty() => Ok(tried.await_doer()),
            TaskState::Working => tried.run_harness().await,
            TaskState::Checking => tried.check().await,
            TaskState::Reviewing => tried.review().await,
            TaskState::Verified | TaskState::Unverified | TaskState::Cancelled => Ok(Next::OnNews),
        };
        match next {
            Ok(next) => {
                *self = tried;
                next
            }
            Err(error) if error.is_lasting() => {
                self.give_up("not-checked", format!("it could not be checked: {error}"))
            }
            Err(error) => {
                self.task.missing = error.to_string();
                Next::Poll
            }
        }
    }

    async fn begin(&mut self) -> Result<Next> {
        if !self.hand_off.harness.is_empty() {
            self.add_worktree().await?;
        }
        let named = self.hand_off.must_change.iter().chain(&self.hand_off.must_not_touch);
        let paths = named.map(|path| self.located(path)).chain([self.hand_off.cwd.clone()]);
        let request = TakeBaselineRequest {
            id: records::key(&self.task.id),
            agent_id: self.hand_off.agent_id.clone(),
            audience: self.parent.audience.clone(),
            paths: paths.filter(|path| !path.is_empty()).collect(),
        };
        self.engine.baselines().take_baseline(request).await?;
        if self.hand_off.gate() == GateClass::Major {
            self.enter(TaskState::Planning);
            return Ok(self.plan());
        }
        Ok(self.start_attempt())
    }

    pub fn start_attempt(&mut self) -> Next {
        let text = match self.task.attempts.last() {
            None => briefing::hand_off(&self.task),
            Some(last) => briefing::sent_back(&self.task, last),
        };
        self.task.attempts.push(TaskAttempt::default());
        self.enter(TaskState::Working);
        if !self.hand_off.harness.is_empty() {
            return Next::Now;
        }
        self.queue_doer(text);
        Next::OnNews
    }

    fn await_doer(&mut self) -> Next {
        if self.is_waiting() {
            return Next::OnNews;
        }
        self.enter(TaskState::Checking);
        Next::Now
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

    /// Waits for something that only the owners can supply, and tells them once.
    pub fn block(&mut self, missing: String) -> Next {
        let id = format!("{}:blocked:{}", records::key(&self.task.id), self.task.state().as_str_name());
        if !self.activity().told_of.contains(&id) {
            tell_owners(&mut self.commit, &id, &format!("Task `{}` is blocked: {missing}.", self.task.id));
            self.activity().told_of.push(id);
        }
        self.task.missing = missing;
        Next::Poll
    }

    /// The latest try has differences: it goes back once, and then ends so.
    pub fn send_back(&mut self) -> Next {
        if self.task.attempts.len() < MAX_ATTEMPTS { self.start_attempt() } else { self.end(TaskState::Unverified) }
    }

    pub fn give_up(&mut self, code: &str, message: String) -> Next {
        self.attempt().differences.push(Difference { code: code.to_owned(), subject: String::new(), message });
        self.end(TaskState::Unverified)
    }

    pub fn end(&mut self, verdict: TaskState) -> Next {
        self.enter(verdict);
        self.task.missing.clear();
        self.commit.audit(&AuditEvent {
            kind: "task".to_owned(),
            actor: "system".to_owned(),
            agent_id: self.hand_off.agent_id.clone(),
            audience: self.parent.audience.clone(),
            turn_id: self.parent.id.clone(),
            action: "verdict".to_owned(),
            outcome: super::account::state_name(&self.task),
            detail: format!("{}: {}", self.task.id, head(&self.hand_off.goal, 200)),
            create_time: None,
        });
        self.return_verdict();
        Next::OnNews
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

/// A path of a hand-off or a report, as the file tools take it. Models write it from the task's folder or from the
/// workspace, so both are understood.
pub fn located(cwd: &str, path: &str) -> String {
    let names = |path| str::split(path, '/').filter(|name| !matches!(*name, "" | ".")).collect::<Vec<_>>();
    let (folder, path) = (names(cwd), names(path.trim()));
    let is_from_workspace =
        path.starts_with(&folder) || path.first() == Some(&"shared") && folder.first() == Some(&"shared");
    if is_from_workspace { path.join("/") } else { [folder, path].concat().join("/") }
}

#[cfg(test)]
mod tests {
    use super::located;

    #[test]
    fn a_path_may_be_written_from_the_tasks_folder_or_from_the_workspace() {
        for path in ["src/a.rs", "./src/a.rs", "shared/blog/src/a.rs"] {
            assert_eq!(located("shared/blog/", path), "shared/blog/src/a.rs");
        }
        assert_eq!(located("", "./notes/"), "notes");
    }
}
