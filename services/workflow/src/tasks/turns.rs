//! The turns that a task starts, and what it learns when they end.

use guildhall_proto::common::{Cause, CauseKind, Outbound, ToolLimit, ToolStatus, Turn};
use guildhall_proto::workflow::{TaskReport, TaskState};
use guildhall_store::TurnRecord;
use serde::Deserialize;

use super::machine::Step;
use super::{account, briefing, evidence, records};
use crate::destination::tell_owners;
use crate::text::head;
use crate::{inbox, journal};

const REPORT_TOOL: &str = "task_report";
const MAX_SUMMARY_CHARS: usize = 16_000;

/// The arguments of `task_report`, or the same from a harness.
#[derive(Debug, Default, Deserialize)]
pub struct Said {
    pub summary: String,
    pub changed: Option<Vec<String>>,
    pub checks: Option<Vec<String>>,
    pub verdict: Option<String>,
}

impl From<Said> for TaskReport {
    fn from(said: Said) -> Self {
        let summary = head(&said.summary, MAX_SUMMARY_CHARS);
        Self { summary, changed: said.changed.unwrap_or_default(), checks: said.checks.unwrap_or_default() }
    }
}

impl Step {
    fn doer_session(&self) -> String {
        if self.task.holds_reply {
            return self.parent.session_key.clone();
        }
        format!("agent:{}:subagent:{}", self.hand_off.agent_id, self.task.id)
    }

    pub fn queue_doer(&mut self, text: String) {
        let mut turn = Turn { session_key: self.doer_session(), ..self.child_turn(&self.hand_off.agent_id, text) };
        if self.task.holds_reply {
            // It is the same conversation, at the same depth, and its reply is the report.
            let spawn_depth = self.parent.cause.as_ref().map_or(0, |cause| cause.spawn_depth);
            turn.cause = Some(Cause { spawn_depth, ..self.cause(CauseKind::Workflow) });
            turn.tool_limit = self.parent.tool_limit.clone();
            turn.model = self.parent.model.clone();
        } else {
            turn.model = self.hand_off.model.clone();
            turn.briefing = briefing::FOR_DOER.to_owned();
        }
        self.queue(&turn);
    }

    /// Starts a planner or a reviewer, in a session of its own. It can read, and change nothing.
    pub fn queue_reader(&mut self, agent_id: &str, model: &str, briefing: &str, text: String) -> String {
        let mut turn = self.child_turn(agent_id, text);
        let limit = turn.tool_limit.get_or_insert_default();
        let may_read =
            !limit.narrowed || limit.allow.iter().any(|entry| guildhall_domain::tool::tool_matches(entry, "read"));
        (limit.narrowed, limit.allow) = (true, may_read.then(|| "read".to_owned()).into_iter().collect());
        (turn.model, turn.briefing) = (model.to_owned(), briefing.to_owned());
        self.queue(&turn);
        turn.id
    }

    /// A sub-agent keeps its delegator's audience, budget and narrowed tools, and has no reply address.
    fn child_turn(&self, agent_id: &str, text: String) -> Turn {
        let number = self.task.activity.as_ref().map_or(0, |activity| activity.turns) + 1;
        let id = format!("{}:{number}", records::key(&self.task.id));
        let mut cause = self.cause(CauseKind::Spawn);
        cause.spawn_depth += 1;
        let limit = self.parent.tool_limit.clone().unwrap_or_default();
        Turn {
            session_key: format!("agent:{agent_id}:subagent:{id}"),
            id,
            message_id: self.parent.message_id.clone(),
            agent_id: agent_id.to_owned(),
            audience: self.parent.audience.clone(),
            channel: self.parent.channel.clone(),
            sender: self.parent.sender.clone(),
            text,
            room_config_path: self.parent.room_config_path.clone(),
            create_time: Some(guildhall_proto::now()),
            cause: Some(cause),
            lineage: Some(self.lineage()),
            report_to: records::key(&self.task.id),
            tool_limit: Some(ToolLimit { grant: vec![REPORT_TOOL.to_owned()], ..limit }),
            ..Turn::default()
        }
    }

    fn cause(&self, kind: CauseKind) -> Cause {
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

    fn queue(&mut self, turn: &Turn) {
        self.commit.queue_turn(turn);
        let activity = self.activity();
        activity.turns += 1;
        activity.open_turn_ids.push(turn.id.clone());
    }

    pub fn take_in(&mut self, ended: &TurnRecord) {
        self.task.micro_usd += journal::micro_usd(ended);
        self.task.refused_calls += journal::count(ended, ToolStatus::Refused);
        let activity = self.activity();
        match activity.open_turn_ids.iter().position(|id| *id == ended.turn.id) {
            Some(position) => drop(activity.open_turn_ids.remove(position)),
            None => activity.pending_calls = activity.pending_calls.saturating_sub(1),
        }
        activity.pending_calls += journal::awaited(ended);
        activity.inner_verdicts.extend_from_slice(journal::verdicts(ended));

        let call = journal::last_call(ended, REPORT_TOOL);
        let said = call.and_then(|call| serde_json::from_str::<Said>(&call.arguments_json).ok());
        let reply = journal::reply(ended);
        let spoken = || reply.ok().map(|text| Said { summary: text.to_owned(), ..Said::default() });
        if ended.turn.session_key == self.doer_session() {
            evidence::note(self.activity(), ended);
            let said = if self.task.holds_reply { spoken() } else { said };
            let attempt = self.attempt();
            attempt.report = said.map(TaskReport::from).or(attempt.report.take());
            attempt.failure = reply.err().unwrap_or_default().to_owned();
        } else if self.task.state() == TaskState::Planning {
            self.task.plan = head(said.or_else(spoken).unwrap_or_default().summary.trim(), MAX_SUMMARY_CHARS);
        } else if let Some(review) =
            self.attempt().reviews.iter_mut().find(|review| ended.turn.session_key.ends_with(&review.turn_id))
        {
            let said =
                said.unwrap_or_else(|| Said { summary: reply.err().unwrap_or_default().into(), ..Said::default() });
            review.passed = said.verdict.map(|verdict| verdict == "pass");
            review.summary = head(&said.summary, 2000);
        }
    }

    /// Tells whoever waits: the run, the person whose reply was held, or the delegator, in a turn like the one that asked.
    pub fn return_verdict(&mut self) {
        let id = format!("{}:verdict", records::key(&self.task.id));
        let verdicts = account::verdicts(&self.task);
        if let Some(run) = self.parent.message_id.strip_prefix("run:")
            && self.task.run_id.is_empty()
            && self.task.state() != TaskState::Verified
        {
            // A step's answer is data, so no reply can carry the verdict. The notice holds none of the run's words.
            let task = &self.task.id;
            let text = format!(
                "⚠ A step of the run `{run}` handed on a task that was not verified. See `guildhall tasks show {task}`."
            );
            tell_owners(&mut self.commit, &format!("{id}:notice"), &text);
        }
        if !self.task.run_id.is_empty() {
            inbox::nudge(&mut self.commit, &format!("run:{}", self.task.run_id));
        } else if self.task.holds_reply {
            if let Some(address) =
                self.parent.reply_address.clone().filter(|_| self.task.state() != TaskState::Cancelled)
            {
                self.commit.queue_outbound(&Outbound {
                    id,
                    address: Some(address),
                    text: account::released_reply(&self.task),
                    agent_id: self.parent.agent_id.clone(),
                    turn_id: self.parent.id.clone(),
                    ..Outbound::default()
                });
            } else {
                for verdict in &verdicts {
                    self.commit.keep_untold_verdict(&self.parent, verdict);
                }
            }
        } else if !self.parent.id.is_empty() {
            let cause =
                Cause { from_agent_id: self.hand_off.agent_id.clone(), verdicts, ..self.cause(CauseKind::Return) };
            self.commit.queue_turn(&Turn {
                id,
                text: account::account(&self.task),
                sender_is_owner: false,
                lineage: Some(self.lineage_of_verdict()),
                create_time: Some(guildhall_proto::now()),
                cause: Some(cause),
                ..self.parent.clone()
            });
        }
    }
}
