//! The tools that one turn may call: its agent's policy, narrowed by its room and by whatever started it.

use guildhall_config::{Agent, Config, RoomNow};
use guildhall_proto::common::ToolLimit;

use crate::tools::{ToolPolicy, ToolRule, ToolVerdict};

/// These would let a sub-agent act beyond its task, or after it.
const NOT_FOR_SUB_AGENTS: [&str; 3] = ["gateway", "cron", "sessions_send"];

/// Why a turn may not call a tool, in words for the model.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ToolDenied {
    #[error("you may not use {tool}: {verdict}")]
    ByPolicy { tool: String, verdict: ToolVerdict },
    #[error("a sub-agent may not use {0}")]
    SubAgent(String),
}

/// The tools that one turn may call.
#[derive(Debug, Clone)]
pub struct TurnTools {
    policy: ToolPolicy,
    is_sub_agent: bool,
}

impl TurnTools {
    pub fn new(config: &Config, agent: &Agent, room: &RoomNow, limit: Option<&ToolLimit>, is_sub_agent: bool) -> Self {
        let mut policy = ToolPolicy::new(config, agent).in_room_now(config, room);
        if let Some(limit) = limit {
            policy = policy.granting(&limit.grant);
            if limit.narrowed {
                policy = policy.limited_to(&limit.allow);
            }
        }
        Self { policy, is_sub_agent }
    }

    /// `tool` is a canonical name.
    pub fn check(&self, tool: &str) -> Result<(), ToolDenied> {
        match self.policy.verdict(tool) {
            verdict if !verdict.allowed => Err(ToolDenied::ByPolicy { tool: tool.to_owned(), verdict }),
            _ if self.is_sub_agent && NOT_FOR_SUB_AGENTS.contains(&tool) => Err(ToolDenied::SubAgent(tool.to_owned())),
            _ => Ok(()),
        }
    }

    /// Whether whatever started the turn gave it this tool by name.
    pub fn is_granted(&self, tool: &str) -> bool {
        self.policy.verdict(tool).rule == ToolRule::TurnGrant
    }

    pub fn policy(&self) -> &ToolPolicy {
        &self.policy
    }
}
