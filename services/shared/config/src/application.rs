//! What an application, such as a community's review pipeline, declares to the platform.
//!
//! Its section of the config implements [`Application`]. These answers are pure, so that routing, `explain` and lint
//! need no server. What needs the application's records is asked of the workflow role's `ApplicationService`.

use guildhall_domain::ToolProperties;
use guildhall_proto::common::Event;
use guildhall_text::Language;
use serde_json::Value;

use crate::{BotAccount, Config, ConfigError};

pub trait Application: Send + Sync {
    /// Its key in the config, and the name of the queue that it gets its messages from.
    fn name(&self) -> &'static str;

    /// What its section gets wrong, given the rest of the config.
    fn errors(&self, config: &Config) -> Vec<ConfigError>;

    /// The agent that speaks for it. That agent's turns get its briefing, and its messages' files are in that agent's
    /// workspace.
    fn agent(&self) -> &str;

    /// What that agent is told when the briefing can't be fetched.
    fn fallback_briefing(&self) -> &'static str;

    /// Every agent that its section names, with the config path.
    fn named_agents(&self) -> Vec<(String, &str)>;

    /// Every model that its section names, with the config path.
    fn named_models(&self) -> Vec<(String, &str)>;

    /// The chat commands that it adds to this bot's menu.
    fn commands(&self, account: &BotAccount, language: Language) -> Vec<MenuCommand>;

    /// The tools that it adds. They are green unless the config says otherwise.
    fn tools(&self) -> &'static [ApplicationTool];

    /// Says whether code takes this message, so that no agent answers it.
    fn claim(&self, event: &Event) -> Option<Claim>;

    /// The encoded entry of its queue for a message that it has claimed.
    fn inbox_entry(&self, event: &Event, audience: &str) -> Vec<u8>;
}

/// Why an application takes a message, as `explain` shows it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Claim {
    pub reason: &'static str,
    pub rule: &'static str,
    pub config_path: String,
    pub detail: String,
}

/// A chat command, as a platform's menu offers it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MenuCommand {
    pub name: &'static str,
    pub description: String,
    /// What may follow it. It is empty if nothing does.
    pub argument: String,
    pub takes_file: bool,
}

/// A tool that an application runs itself.
#[derive(Debug)]
pub struct ApplicationTool {
    pub name: &'static str,
    pub description: &'static str,
    pub properties: ToolProperties,
    /// The JSON Schema of its arguments.
    pub schema: fn() -> Value,
}
