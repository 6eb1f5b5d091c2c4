//! The guild's tools, as a model sees them.

use guildhall_domain::ToolProperties;
use serde::Deserialize;
use serde_json::json;

use crate::ApplicationTool;

/// The approving agent's answer to a request for publication.
pub const DECIDE_TOOL: ApplicationTool = ApplicationTool {
    name: "guild_decide",
    description: "Approve or reject a pending request to publish.",
    properties: ToolProperties::CHANGES,
    schema: || {
        json!({
            "type": "object",
            "properties": {
                "id": { "description": "The request's id with its hash, such as SUB-001@1a2b3c4d.", "type": "string" },
                "decision": { "type": "string", "enum": ["approve", "reject"] },
                "reason": { "description": "Why. The author reads it after a rejection.", "type": "string" },
            },
            "required": ["id", "decision"],
        })
    },
};

const READS: ToolProperties = ToolProperties { changes: false, ..ToolProperties::CHANGES };

/// What the herald coaches from. Members wrote it, so it comes as a tool's result and not in his prompt.
pub const READ_TOOL: ApplicationTool = ApplicationTool {
    name: "guild_read",
    description: "Read a submission: its text with line numbers, its reviews, the second opinion, and what the checks \
        found. It works only if the person who asks may see them.",
    properties: ToolProperties { brings_outside_text: true, ..READS },
    schema: || {
        json!({
            "type": "object",
            "properties": {
                "id": { "description": "The submission, such as SUB-001.", "type": "string" },
                "part": { "description": "For a long text: which part, from 1.", "type": "integer", "minimum": 1 },
            },
            "required": ["id"],
        })
    },
};

/// The pipeline as the approving agent may see it, with no member's words.
pub const STATUS_TOOL: ApplicationTool = ApplicationTool {
    name: "guild_status",
    description: "List the guild's open submissions: what each waits for, for how long, and which are stuck. For \
        owners and admins.",
    properties: READS,
    schema: || json!({ "type": "object", "properties": {} }),
};

#[derive(Deserialize)]
pub struct ReadArguments {
    pub id: String,
    pub part: Option<usize>,
}

#[derive(Deserialize)]
pub struct DecideArguments {
    pub id: String,
    pub decision: Choice,
    #[serde(default)]
    pub reason: String,
}

#[derive(PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Choice {
    Approve,
    Reject,
}
