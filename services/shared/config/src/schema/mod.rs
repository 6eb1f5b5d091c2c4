//! Every key of `guildhall.json5`, one file for each section.
//!
//! These types are the only description of the file: the JSON Schema derived from them drives the
//! checks for unknown keys and wrong types, and tells secrets from other strings. To add a key, add
//! a field. Give a credential the type [`Secret`](crate::Secret).

mod account;
mod agents;
mod api;
mod bindings;
mod channels;
#[path = "../../../../guild/descriptor/mod.rs"]
pub mod guild;
mod memory;
mod messages;
mod models;
mod route_tests;
mod session;
mod skills;
mod tools;
mod webhooks;
mod work;

use guildhall_text::Language;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Application;

pub use self::api::ApiAccess;
pub use self::{
    account::*, agents::*, bindings::*, channels::*, memory::*, messages::*, models::*, route_tests::*, session::*,
    skills::*, tools::*, webhooks::*, work::*,
};

/// A Guildhall team: its agents, where they listen, and what they may do.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Config {
    /// Where an editor finds this file's JSON Schema.
    #[serde(rename = "$schema")]
    pub schema: Option<String>,
    /// The people who run this team, each as `<channel>:<id>`: a chat platform and a user id, or `api:jay`.
    pub owners: Vec<String>,
    /// The language of what code posts in chats: `en` or `ko`. Default: that of the person addressed, else `en`.
    pub language: Option<Language>,
    /// Model providers beyond, or in place of, the built-in ones.
    pub models: Models,
    /// The agents, and what they have in common.
    pub agents: Agents,
    /// Which agent answers where. The most specific match wins, then the earliest.
    pub bindings: Vec<Binding>,
    /// Bot accounts, and who may talk to them.
    pub channels: Channels,
    /// The HTTP API and the MCP server.
    pub api: ApiAccess,
    /// How messages are grouped into conversations.
    pub session: Session,
    /// Queueing and room history.
    pub messages: Messages,
    /// The tool policy for all agents.
    pub tools: Tools,
    /// Memory search.
    pub memory: Memory,
    /// Where skills are found, and their settings.
    pub skills: Skills,
    /// How delegated work is checked.
    pub tasks: Tasks,
    /// Workflows, and the gate that they pass before they go live.
    pub workflows: Workflows,
    /// Schedules.
    pub cron: Cron,
    /// Signed requests that give an agent a turn, by the name in `/hooks/<name>`.
    pub webhooks: indexmap::IndexMap<String, Webhook>,
    /// The creator guild. Without it there is none.
    pub guild: Option<guild::CreatorGuild>,
    /// Made-up messages and who must answer them. A config that fails one is refused.
    pub route_tests: Vec<RouteTest>,
    /// The last tool limits of the room entries that earlier versions had, by config path. No file sets it.
    #[serde(skip)]
    pub former_rooms: std::collections::HashMap<String, RoomTools>,
}

impl Config {
    /// The applications that this team has. Nothing of any other is run or shown.
    pub fn applications(&self) -> impl Iterator<Item = &dyn Application> {
        [self.guild.as_ref().map(|guild| guild as &dyn Application)].into_iter().flatten()
    }
}
