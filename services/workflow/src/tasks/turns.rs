//! The turns that a task starts, and what it learns when they end.

use guildhall_domain::AgentId;
use guildhall_proto::common::{Cause, CauseKind, ToolLimit, ToolStatus, Turn};
use guildhall_proto::workflow::{TaskReport, TaskState};
use guildhall_store::TurnRecord;
use guildhall_text::truncate;
use serde::Deserialize;

use super::step::Step;
use super::{briefing, evidence};
use crate::journal;

const REPORT_TOOL: &str = "task_report";
const MAX_SUMMARY_CHARS: usize = 16_000;

/// The arguments of `task_report`, or the same from a harness.
#[derive(Debug, Default, Deserialize)]
pub struct ReportArguments {
    pub summary: String,
    pub changed: Option<Vec<String>>,
    pub checks: Option<Vec<String>>,
    pub verdict: Option<String>,
}

impl From<ReportArguments> for TaskReport {
    fn from(report: ReportArguments) -> Self {
        let summary = truncate(&report.summary, MAX_SUMMARY_CHARS);
        Self { summary, changed: report.changed.unwrap_or_default(), checks: report.checks.unwrap_or_default() }
    }
}

fn doer_session(step: &Step) -> String {
    if step.task.holds_reply {
        return step.parent.session_key.clone();
    }
    format!("agent:{}:subagent:{}", step.doer, step.task.id)
}

pub fn queue_doer(step: &mut Step, text: String) {
    let mut turn = Turn { session_key: doer_session(step), ..child_turn(step, &step.doer, text) };
    if step.task.holds_reply {
        // It is the same conversation, at the same depth, and its reply is the report.
        let spawn_depth = step.parent.cause.as_ref().map_or(0, |cause| cause.spawn_depth);
        turn.cause = Some(Cause { spawn_depth, ..step.cause(CauseKind::Workflow) });
        turn.tool_limit = step.parent.tool_limit.clone();
        turn.model = step.parent.model.clone();
    } else {
        turn.model = step.hand_off.model.clone();
        turn.briefing = briefing::FOR_DOER.to_owned();
    }
    queue(step, &turn);
}

/// Starts a planner or a reviewer, in a session of its own. It can read, and change nothing.
pub fn queue_read_only(step: &mut Step, agent_id: &AgentId, model: &str, briefing: &str, text: String) -> String {
    let mut turn = child_turn(step, agent_id, text);
    let limit = turn.tool_limit.get_or_insert_default();
    let may_read =
        !limit.narrowed || limit.allow.iter().any(|entry| guildhall_domain::tool::tool_matches(entry, "read"));
    (limit.narrowed, limit.allow) = (true, may_read.then(|| "read".to_owned()).into_iter().collect());
    (turn.model, turn.briefing) = (model.to_owned(), briefing.to_owned());
    queue(step, &turn);
    turn.id
}

/// A sub-agent keeps its delegator's audience, budget and narrowed tools, and has no reply address.
fn child_turn(step: &Step, agent_id: &AgentId, text: String) -> Turn {
    let number = step.task.activity.as_ref().map_or(0, |activity| activity.turns) + 1;
    let id = format!("{}:{number}", step.job());
    let mut cause = step.cause(CauseKind::Spawn);
    cause.spawn_depth += 1;
    let limit = step.parent.tool_limit.clone().unwrap_or_default();
    Turn {
        session_key: format!("agent:{agent_id}:subagent:{id}"),
        id,
        message_id: step.parent.message_id.clone(),
        agent_id: agent_id.to_string(),
        audience: step.audience.to_string(),
        channel: step.parent.channel.clone(),
        chat_session_key: step.parent.chat_session_key.clone(),
        sender: step.parent.sender.clone(),
        text,
        room_config_path: step.parent.room_config_path.clone(),
        create_time: Some(guildhall_proto::now()),
        cause: Some(cause),
        lineage: Some(step.lineage()),
        handed_paths: step.parent.handed_paths.clone(),
        cwd: step.hand_off.cwd.clone(),
        report_to: step.job().to_string(),
        tool_limit: Some(ToolLimit { grant: vec![REPORT_TOOL.to_owned()], ..limit }),
        ..Turn::default()
    }
}

fn queue(step: &mut Step, turn: &Turn) {
    step.commit.queue_turn(turn);
    let activity = step.activity();
    activity.turns += 1;
    activity.open_turn_ids.push(turn.id.clone());
}

/// Adds what an ended turn did and reported to the task.
pub fn record_result(step: &mut Step, ended: &TurnRecord) {
    step.task.micro_usd += journal::micro_usd(ended);
    step.task.refused_calls += journal::count(ended, ToolStatus::Refused);
    let activity = step.activity();
    match activity.open_turn_ids.iter().position(|id| *id == ended.turn.id) {
        Some(position) => drop(activity.open_turn_ids.remove(position)),
        None => activity.pending_calls = activity.pending_calls.saturating_sub(1),
    }
    activity.pending_calls += journal::awaited(ended);
    activity.inner_verdicts.extend_from_slice(journal::verdicts(ended));

    let call = journal::last_call(ended, REPORT_TOOL);
    let report = call.and_then(|call| serde_json::from_str::<ReportArguments>(&call.arguments_json).ok());
    let reply = journal::reply(ended);
    let from_reply =
        || reply.ok().map(|text| ReportArguments { summary: text.to_owned(), ..ReportArguments::default() });
    if ended.turn.session_key == doer_session(step) {
        evidence::record(step.activity(), ended);
        let report = if step.task.holds_reply { from_reply() } else { report };
        let attempt = step.attempt();
        attempt.report = report.map(TaskReport::from).or(attempt.report.take());
        attempt.failure = reply.err().unwrap_or_default().to_owned();
    } else if step.task.state() == TaskState::Planning {
        step.task.plan = truncate(report.or_else(from_reply).unwrap_or_default().summary.trim(), MAX_SUMMARY_CHARS);
    } else if let Some(review) =
        step.attempt().reviews.iter_mut().find(|review| ended.turn.session_key.ends_with(&review.turn_id))
    {
        let report = report.unwrap_or_else(|| ReportArguments {
            summary: reply.err().unwrap_or_default().into(),
            ..ReportArguments::default()
        });
        review.passed = report.verdict.map(|verdict| verdict == "pass");
        review.summary = truncate(&report.summary, 2000);
    }
}
