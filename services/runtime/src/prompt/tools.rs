//! The tools that a model is offered, in a form that every provider accepts.

use std::collections::HashSet;

use guildhall_config::{Api, ResolvedModel};
use guildhall_domain::ToolProperties;
use guildhall_proto::common::ToolCall;
use guildhall_proto::tools;
use serde_json::{Value, json};

use super::messages::{Call, FRAMING_BYTES};
use super::schema;
use crate::reply::markup::arguments_json;
use crate::text::identifier;

/// The most tools in one request, for every protocol but Anthropic's.
const MAX_TOOLS: usize = 128;
/// The tool through which those past that number are called.
const MORE_TOOLS: &str = "call_tool";

#[derive(Clone)]
pub struct Tool {
    /// As the model sees it.
    pub name: String,
    pub description: String,
    pub schema: Value,
    /// As the tool service knows it.
    own_name: String,
    /// As its listing gave them. A tool that the runtime makes up has none.
    properties: Option<ToolProperties>,
    bytes: usize,
}

#[derive(Default)]
pub struct Toolset {
    all: Vec<Tool>,
    /// The same tools within [`MAX_TOOLS`]. Empty when they are within it already.
    folded: Vec<Tool>,
    /// The common abilities that the agent lacks, each with its remedy.
    pub switched_off: Vec<String>,
    /// Whether an MCP server has a part in it, so that it must be asked for before each request to a model.
    pub may_change: bool,
}

impl Tool {
    pub fn new(name: &str, description: &str, schema_json: &str) -> Self {
        let (schema, note) = schema::portable(schema_json);
        let description = if note.is_empty() { description.to_owned() } else { format!("{description} {note}") };
        // Gemini and Kimi want a letter first.
        let prefix = if name.starts_with(|first: char| first.is_ascii_alphabetic()) { "" } else { "t_" };
        let bytes = name.len() + description.len() + schema.to_string().len() + FRAMING_BYTES;
        let (name, own_name) = (identifier(&format!("{prefix}{name}")), name.to_owned());
        Self { name, description, schema, own_name, properties: None, bytes }
    }
}

impl Toolset {
    pub const NONE: &Self = &Self { all: Vec::new(), folded: Vec::new(), switched_off: Vec::new(), may_change: false };

    pub fn listed(listed: &tools::ListToolsResponse) -> Self {
        let tool = |tool: &tools::Tool| Tool {
            properties: Some(tool.properties()),
            ..Tool::new(&tool.name, &tool.description, &tool.schema_json)
        };
        let (switched_off, may_change) = (listed.switched_off.clone(), listed.may_change);
        Self { switched_off, may_change, ..Self::new(listed.tools.iter().map(tool)) }
    }

    pub fn new(tools: impl IntoIterator<Item = Tool>) -> Self {
        let mut names = HashSet::new();
        let all: Vec<Tool> = tools.into_iter().filter(|tool| names.insert(tool.name.clone())).collect();
        let folded = if all.len() > MAX_TOOLS { fold(&all) } else { Vec::new() };
        Self { all, folded, ..Self::default() }
    }

    pub fn only(&self, wanted: &str) -> Self {
        Self::new(self.all.iter().filter(|tool| tool.own_name == wanted).cloned())
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.all.iter().map(|tool| tool.own_name.as_str())
    }

    pub fn has(&self, wanted: &str) -> bool {
        self.names().any(|name| name == wanted)
    }

    /// What a called tool does. A model may call one by an alias, or call one that it was not offered.
    pub fn properties(&self, name: &str) -> ToolProperties {
        let listed = self.all.iter().find(|tool| tool.own_name == name).and_then(|tool| tool.properties);
        listed.unwrap_or_else(|| tools::Tool { name: name.to_owned(), ..tools::Tool::default() }.properties())
    }

    pub fn bytes(&self) -> usize {
        let sum = |tools: &[Tool]| tools.iter().map(|tool| tool.bytes).sum::<usize>();
        sum(&self.all).max(sum(&self.folded))
    }

    pub fn offered_to(&self, model: &ResolvedModel) -> &[Tool] {
        if self.folded.is_empty() || model.api == Api::AnthropicMessages { &self.all } else { &self.folded }
    }

    /// Rewrites a call of the journal as this model would have written it.
    pub fn to_model(&self, model: &ResolvedModel, call: &mut Call) {
        let find = |tools: &[Tool]| tools.iter().find(|tool| tool.own_name == call.name).map(|tool| tool.name.clone());
        call.name = match (find(self.offered_to(model)), find(&self.all)) {
            (Some(name), _) => name,
            (None, Some(name)) => {
                let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
                call.arguments = json!({ "name": name, "arguments": arguments }).to_string().into();
                MORE_TOOLS.to_owned()
            }
            // A name that a model made up must not spoil every later request.
            (None, None) => identifier(&call.name),
        };
    }

    /// Rewrites a model's call as the tool service knows it.
    pub fn to_journal(&self, call: &mut ToolCall) {
        if call.name == MORE_TOOLS
            && !self.folded.is_empty()
            && let Ok(outer) = serde_json::from_str::<Value>(&call.arguments_json)
            && let Some(name) = outer["name"].as_str()
        {
            call.name = name.to_owned();
            call.arguments_json = arguments_json(&outer["arguments"]);
        }
        if let Some(tool) = self.all.iter().find(|tool| tool.name == call.name) {
            call.name.clone_from(&tool.own_name);
        }
        if call.arguments_json.trim().is_empty() {
            "{}".clone_into(&mut call.arguments_json);
        }
    }
}

/// The first tools as they are, which include the built-in ones, and one more that stands for all the rest.
fn fold(all: &[Tool]) -> Vec<Tool> {
    let (direct, rest) = all.split_at(MAX_TOOLS - 1);
    let entries = rest.iter().map(|tool| format!("{}: {} Arguments: {}", tool.name, tool.description, tool.schema));
    let entries = entries.collect::<Vec<_>>().join("\n");
    let properties = json!({
        "name": { "type": "string", "description": format!("One of these tools:\n{entries}") },
        "arguments": { "type": "object", "description": "That tool's arguments.", "additionalProperties": true },
    });
    let schema = json!({ "properties": properties, "required": ["name", "arguments"] }).to_string();
    let more = Tool::new(MORE_TOOLS, "Call one of the further tools that are listed under `name`.", &schema);
    direct.iter().cloned().chain([more]).collect()
}
