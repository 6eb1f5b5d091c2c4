//! Lists of the work that follows from each session, task and run, so that it can be named and cancelled.
//!
//! A turn that a message started is in no list: its session's inbox has it.

use std::collections::BTreeSet;

use guildhall_domain::JobId;
use guildhall_proto::common::{OpenWork, Turn, WorkKind};
use prost::Message;
use redis::Cmd;

use crate::{Commit, Queue, RETENTION, Store, StoreError, lineage_after};

/// Names of sessions, tasks and runs in which something was stopped: one partition, a lane for each. The tool service
/// cancels their waiting calls, and wakes their tasks.
pub const SWEEPS: Queue = Queue::named("sweeps");

/// A turn as open work. A task or a call that it starts is this with another kind, id and title.
pub fn work_of(turn: &Turn) -> OpenWork {
    OpenWork {
        kind: WorkKind::Turn.into(),
        id: turn.id.clone(),
        agent_id: turn.agent_id.clone(),
        title: String::new(),
        lineage: Some(lineage_after(turn)),
        audience: turn.audience.clone(),
        asker: turn.person().map(String::from).unwrap_or_default(),
        asker_is_bot: turn.sender.as_ref().is_some_and(|sender| sender.is_bot),
    }
}

fn list_key(name: &str) -> String {
    format!("open-work:{name}")
}

fn list_keys(work: &OpenWork) -> BTreeSet<String> {
    let sessions = work.lineage.iter().flat_map(|it| &it.turns).map(|ancestor| &ancestor.session_id);
    sessions.chain(work.lineage.iter().flat_map(|it| &it.jobs)).map(|name| list_key(name)).collect()
}

fn field(work: &OpenWork) -> String {
    format!("{}:{}", work.kind, work.id)
}

impl Commit {
    pub fn open_work(&mut self, work: &OpenWork) -> &mut Self {
        for key in list_keys(work) {
            self.write(&Cmd::hset(&key, field(work), work.encode_to_vec())).expire(&key, RETENTION);
        }
        self
    }

    /// Only the work's kind, id and lineage matter.
    pub fn close_work(&mut self, work: &OpenWork) -> &mut Self {
        list_keys(work).iter().fold(self, |commit, key| commit.write(&Cmd::hdel(key, field(work))))
    }

    /// Has the stopped work of a session, a task or a run cancelled.
    pub fn sweep(&mut self, name: &str) -> &mut Self {
        self.push(&SWEEPS.lane(Queue::ALL, name), &name.to_owned())
    }

    /// Asks the workflow service for another look at a task or a run.
    pub fn wake_job(&mut self, job: &JobId) -> &mut Self {
        self.push(&Queue::WORKFLOW.lane(Queue::ALL, &job.to_string()), &format!("@{job}"))
    }
}

impl Store {
    /// What follows from a session, a task or a run. An ended turn stays here until its hand-offs have been made.
    pub async fn open_work(&self, name: &str) -> Result<Vec<OpenWork>, StoreError> {
        self.messages(&Cmd::hvals(list_key(name))).await
    }
}
