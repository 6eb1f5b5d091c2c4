//! What a tool of the MCP server declares, and what the tools have in common.

use std::time::Duration;

use futures::future::BoxFuture;
use guildhall_config::Agent;
use guildhall_text::truncate;
use rmcp::model::{ContentBlock, ToolAnnotations};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tonic::Status;

use super::Handler;

/// Many clients give a call up after a minute.
const MAX_WAIT_SECONDS: u64 = 50;
/// Past this many agents, a tool's description says what only the first ones are for.
const MAX_DESCRIBED_AGENTS: usize = 30;
const THEME_CHARS: usize = 120;

pub(super) type Output = Result<Vec<ContentBlock>, Status>;

pub(super) trait Tool {
    /// The doc comments of its fields are what the caller's model reads.
    type Args: DeserializeOwned + JsonSchema + Send;
    const NAME: &str;
    const TITLE: &str;
    const DESCRIPTION: &str;
    const IS_READ_ONLY: bool = true;

    /// A tool that is not offered can't be called either.
    fn is_offered(handler: &Handler) -> bool;

    /// The choices for its argument `agent`, if it has one.
    fn agents(handler: &Handler) -> Vec<&Agent> {
        handler.config().agents.list.iter().collect()
    }

    fn run(handler: &Handler, args: Self::Args) -> impl Future<Output = Output> + Send;
}

/// A [`Tool`] without its type, so that all of them fit in one list.
pub(super) struct Entry {
    pub name: &'static str,
    pub is_offered: fn(&Handler) -> bool,
    pub listing: fn(&Handler) -> rmcp::model::Tool,
    pub call: for<'a> fn(&'a Handler, Value) -> BoxFuture<'a, Output>,
}

pub(super) const fn entry<T: Tool + 'static>() -> Entry {
    Entry { name: T::NAME, is_offered: T::is_offered, listing: listing::<T>, call: call::<T> }
}

fn call<T: Tool + 'static>(handler: &Handler, arguments: Value) -> BoxFuture<'_, Output> {
    Box::pin(async move {
        let args = serde_json::from_value(arguments)
            .map_err(|error| Status::invalid_argument(format!("the arguments do not fit {}: {error}", T::NAME)))?;
        T::run(handler, args).await
    })
}

fn listing<T: Tool>(handler: &Handler) -> rmcp::model::Tool {
    let mut schema = SchemaSettings::draft2020_12().into_generator().into_root_schema_for::<T::Args>().to_value();
    // Some providers refuse an object with no `properties`, a list of types, or a format that they do not know.
    let mut properties = schema["properties"].as_object().cloned().unwrap_or_default();
    for (name, property) in &mut properties {
        if let Some(first) = property["type"].get(0).cloned() {
            property["type"] = first;
        }
        property.as_object_mut().map(|keys| keys.shift_remove("format"));
        if name == "agent" {
            describe_agents(property, &T::agents(handler), handler.config().default_agent());
        }
    }
    if properties.contains_key("agent") && handler.config().default_agent().is_none() {
        let required = schema["required"].as_array().cloned().unwrap_or_default();
        schema["required"] = required.into_iter().chain(["agent".into()]).collect::<Vec<Value>>().into();
    }
    schema["properties"] = properties.into();
    let mut schema = schema.as_object().cloned().unwrap_or_default();
    schema.retain(|key, _| key != "$schema" && key != "title");
    let hints = ToolAnnotations::new().read_only(T::IS_READ_ONLY).open_world(!T::IS_READ_ONLY);
    rmcp::model::Tool::new(T::NAME, T::DESCRIPTION, schema).with_title(T::TITLE).with_annotations(hints)
}

fn describe_agents(property: &mut Value, agents: &[&Agent], usual: Option<&Agent>) {
    let describe = |agent: &&Agent| {
        let theme = agent.identity.theme.as_ref().map(|theme| format!(", {}", truncate(theme, THEME_CHARS)));
        let mark = if usual.is_some_and(|usual| usual.id == agent.id) { ", the default" } else { "" };
        format!("{} ({}{}{mark})", agent.id, agent.display_name(), theme.unwrap_or_default())
    };
    let described: Vec<String> = agents.iter().take(MAX_DESCRIBED_AGENTS).map(describe).collect();
    let about = property["description"].as_str().unwrap_or_default();
    property["description"] = format!("{about}: {}", described.join("; ")).into();
    property["enum"] = agents.iter().map(|agent| agent.id.as_str()).collect();
}

/// The agent that a call names, or else the default one.
pub(super) fn agent<'a>(handler: &'a Handler, named: Option<&str>) -> Result<&'a Agent, Status> {
    let config = handler.config();
    named.map_or_else(|| config.default_agent(), |id| config.agent(id)).ok_or_else(|| {
        let ids: Vec<&str> = config.agents.list.iter().map(|agent| agent.id.as_str()).collect();
        Status::not_found(format!("set `agent` to one of these: {}", ids.join(", ")))
    })
}

pub(super) fn wait(seconds: Option<u64>) -> Duration {
    Duration::from_secs(seconds.unwrap_or(MAX_WAIT_SECONDS).min(MAX_WAIT_SECONDS))
}

pub(super) fn text(text: impl Into<String>) -> Output {
    Ok(vec![ContentBlock::text(text)])
}
