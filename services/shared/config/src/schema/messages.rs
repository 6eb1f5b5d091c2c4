use schemars::JsonSchema;
use serde::Deserialize;

/// Queueing and room history.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Messages {
    /// What happens to a message that arrives during a turn.
    pub queue: Queue,
    /// Values for every room.
    pub group_chat: GroupChat,
}

/// What happens to a message that arrives during a turn.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Queue {
    /// Default: `burst`.
    pub mode: QueueMode,
    /// Messages that may wait in one session; one more is refused, and its sender told. Default: 100.
    #[schemars(range(min = 1))]
    pub cap: Option<u32>,
}

/// What happens to a message that arrives during a turn.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum QueueMode {
    /// Waiting messages become one turn.
    Collect,
    /// In a chat, what one person sends within five seconds of their last message gets one answer with it. Any other
    /// message gets a turn of its own.
    #[default]
    Burst,
    /// Each gets a turn of its own.
    Followup,
    /// It joins the running turn at its next step.
    Steer,
    /// It stops the running turn.
    Interrupt,
}

/// Values for every room.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct GroupChat {
    /// For agents that have no `groupChat.mentionPatterns` of their own.
    pub mention_patterns: Option<Vec<String>>,
    /// For accounts that have no `historyLimit` of their own.
    #[schemars(range(max = 1000))]
    pub history_limit: Option<u32>,
}

/// What counts as a mention of an agent.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct GroupChatPatterns {
    /// Regular expressions, matched in any letter case. An empty list means none.
    pub mention_patterns: Option<Vec<String>>,
}
