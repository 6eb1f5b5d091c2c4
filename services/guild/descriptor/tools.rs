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
