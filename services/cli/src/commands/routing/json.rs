//! Decisions and routes, for a script.

use guildhall_proto::common::{Sender, TurnResult};
use guildhall_proto::router::{Decision, ExplainResponse, HandOff, TurnReport};
use serde_json::{Value, json};

use super::report::{cause_word, status, tools};
use crate::json::{merge, shapes};

shapes! {
    pub fn route_json(router::RouteRow) {
        channel, account_id, place, agent: agent_id or null, other_agents: other_agent_ids, answers, senders or null,
        step or null => step_json,
    }
    pub fn decision_json(router::Decision) {
        outcome,
        agent: self => |decision: &Decision| decision.answering().first().map(|it| it.agent_id.clone()),
        session_key: self => |decision: &Decision| decision.answering().first().map(|it| it.session_key.clone()),
        reason, steps => step_json, fix or null,
        agents: self => |decision: &Decision| decision.answering().iter().map(|it| it.agent_id.clone()).collect::<Value>(),
        audience: self => |decision: &Decision| decision.answering().first().map(|it| it.audience.clone()),
    }
    fn step_json(router::Step) { rule, passed, config_path or null, line or null, is_default, detail }
    pub fn summary_json(router::MessageSummary) {
        message_id, time: create_time, room, account_id,
        sender_id: sender or null => |sender: &Sender| sender.id.clone(),
        outcome, reason, agents: agent_ids, fix or null,
    }
    fn followed_json(router::ExplainResponse) {
        config_version: decision.config_version,
        copies { account_id, outcome, reason },
        turns => turn_json,
        hand_offs {
            from: from_agent_id, to: to_agent_id, turn_id or null,
            stopped: self => |hand_off: &HandOff| hand_off.turn_id.is_empty(),
            step or null => step_json, fix or null,
        },
        trace_id or null,
    }
    fn turn_json(router::TurnReport) {
        turn_id, agent: agent_id, cause or null => cause_word, status: self => status, model: result.model or null,
        text: result or null => |result: &TurnResult| result.text.clone(),
        usage: result.usage or null { input_tokens, output_tokens, usd: micro_usd in dollars },
        tools: self => |turn: &TurnReport| tools(turn).map(call_json).collect::<Value>(),
        delivery or null { id, status, posted_ids, detail or null, receipt or null, waiting_since: wait_time or null },
    }
    fn call_json(common::ToolResult) { tool, status }
}

pub fn stored_json(explained: &ExplainResponse, trace_url: Option<&str>) -> Value {
    merge([
        explained.message.as_ref().map(summary_json).unwrap_or_default(),
        decision_json(&explained.decision.clone().unwrap_or_default()),
        followed_json(explained),
        json!({ "traceUrl": trace_url }),
    ])
}
