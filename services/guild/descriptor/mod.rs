//! What the guild declares to the platform: its config keys, commands, tools and the messages that it claims.
//!
//! The config crate compiles this folder, because every service parses the config. Nothing here does I/O.

mod checks;
mod claim;
mod commands;
mod rooms;
mod settings;
mod tools;

use guildhall_proto::common::Event;
use guildhall_proto::workflow::GuildMessage;
use guildhall_text::Language;
use prost::Message;

pub use self::commands::GuildCommand;
pub use self::rooms::{GuildPlatforms, GuildRooms};
pub use self::settings::*;
pub use self::tools::{Choice, DECIDE_TOOL, DecideArguments, READ_TOOL, ReadArguments, STATUS_TOOL};
use crate::{Application, ApplicationTool, BotAccount, Claim, Config, ConfigError, MenuCommand};

pub const NAME: &str = "guild";

impl Application for CreatorGuild {
    fn name(&self) -> &'static str {
        NAME
    }

    fn errors(&self, config: &Config) -> Vec<ConfigError> {
        checks::errors(self, config)
    }

    fn agent(&self) -> &str {
        &self.herald
    }

    fn fallback_briefing(&self) -> &'static str {
        "The guild's records can't be read just now. State no score, stage or points."
    }

    fn named_agents(&self) -> Vec<(String, &str)> {
        let approver = self.approval.agent.as_deref().map(|agent| ("guild.approval.agent".to_owned(), agent));
        [("guild.herald".to_owned(), self.herald.as_str())].into_iter().chain(approver).collect()
    }

    fn named_models(&self) -> Vec<(String, &str)> {
        let models = self.impact.models.iter().enumerate();
        models.map(|(index, name)| (format!("guild.impact.models[{index}]"), name.as_str())).collect()
    }

    fn commands(&self, account: &BotAccount, language: Language) -> Vec<MenuCommand> {
        let is_ours = self.rooms.on(account.platform.name).is_some_and(|rooms| account.id == rooms.account_id);
        if is_ours { commands::menu(self.language.unwrap_or(language)) } else { Vec::new() }
    }

    fn tools(&self) -> &'static [ApplicationTool] {
        &[DECIDE_TOOL, READ_TOOL, STATUS_TOOL]
    }

    fn claim(&self, event: &Event) -> Option<Claim> {
        claim::claim(self, event).map(|(claim, _)| claim)
    }

    fn inbox_entry(&self, event: &Event, audience: &str) -> Vec<u8> {
        let message = claim::claim(self, event).map(|(_, message)| message).unwrap_or_default();
        let (agent_id, audience) = (self.herald.clone(), audience.to_owned());
        GuildMessage { event: Some(event.clone()), agent_id, audience, ..message }.encode_to_vec()
    }
}
