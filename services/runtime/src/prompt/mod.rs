//! What a model is given: the system prompt first, and the person's words last. All of it is pure.

pub mod history;
pub mod input;
pub mod system;

use genai::chat::Tool;
use guildhall_proto::runtime::{Exchange, Image};
use guildhall_proto::tools;

use self::system::SystemPrompt;

/// One request to a model, before it is fitted to that model's window.
#[derive(Clone, Copy)]
pub struct Prompt<'a> {
    pub system: &'a SystemPrompt,
    pub tools: &'a Toolset,
    /// Stands for the exchanges that were compacted.
    pub summary: &'a str,
    pub past: &'a [Exchange],
    pub present: &'a Exchange,
    pub images: &'a [Image],
}

impl<'a> Prompt<'a> {
    /// One question, with no tools and no history.
    pub fn question(system: &'a SystemPrompt, present: &'a Exchange) -> Self {
        Self { system, tools: &NO_TOOLS, summary: "", past: &[], present, images: &[] }
    }

    /// The bytes that are sent whatever the conversation holds.
    pub fn fixed_bytes(&self) -> usize {
        self.system.bytes() + self.tools.bytes()
    }
}

static NO_TOOLS: Toolset = Toolset(Vec::new());

/// The tools that a turn is offered, each with its size in bytes.
#[derive(Default)]
pub struct Toolset(Vec<(String, Tool, usize)>);

impl Toolset {
    pub fn new(listed: &[tools::Tool]) -> Self {
        let offered = |tool: &tools::Tool| {
            let schema =
                serde_json::from_str(&tool.schema_json).unwrap_or_else(|_| serde_json::json!({"type": "object"}));
            let bytes = tool.name.len() + tool.description.len() + tool.schema_json.len() + history::FRAMING_BYTES;
            (
                tool.name.clone(),
                Tool::new(tool.name.clone()).with_description(&tool.description).with_schema(schema),
                bytes,
            )
        };
        Self(listed.iter().map(offered).collect())
    }

    pub fn only(&self, wanted: &str) -> Self {
        Self(self.0.iter().filter(|(name, ..)| name == wanted).cloned().collect())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, ..)| name.as_str())
    }

    pub fn has(&self, wanted: &str) -> bool {
        self.names().any(|name| name == wanted)
    }

    pub fn bytes(&self) -> usize {
        self.0.iter().map(|(.., bytes)| bytes).sum()
    }

    /// `None` when there are none, since providers refuse an empty list.
    pub fn for_request(&self) -> Option<Vec<Tool>> {
        (!self.0.is_empty()).then(|| self.0.iter().map(|(_, tool, _)| tool.clone()).collect())
    }
}
