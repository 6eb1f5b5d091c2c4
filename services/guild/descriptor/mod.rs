//! What the guild declares to the platform: its config keys, commands, tools and the messages that it claims.
//!
//! The config crate compiles this folder, because every service parses the config. Nothing here does I/O.

mod checks;
mod claim;
mod settings;
mod tools;

use guildhall_proto::common::Event;
use guildhall_proto::workflow::GuildMessage;
use guildhall_text::Language;
use prost::Message;

pub use self::settings::*;
pub use self::tools::{Choice, DECIDE_TOOL, DecideArguments};
use crate::{Application, ApplicationTool, BotAccount, Claim, Config, ConfigError, MenuCommand};

pub const NAME: &str = "guild";

const MENU: [(&str, &str, &str); 9] = [
    ("submit", "Submit an article", "The article, or a link to it"),
    ("review", "List your reviews, or give a verdict", "The submission's id, the verdict and your reasons"),
    ("withdraw", "Withdraw a submission", "The submission's id"),
    ("points", "Show your points", "What to show"),
    ("redeem", "Spend points on a reward", "The reward"),
    ("leaderboard", "Show who has the most points", "The period"),
    ("persona", "Register or list personas", "What to do"),
    ("bot", "Register your writer bot", "What to do"),
    ("admin", "Run an admin's command", "The command"),
];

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

    fn commands(&self, account: &BotAccount, _language: Language) -> Vec<MenuCommand> {
        let is_ours = self.rooms.on(account.platform.name).is_some_and(|rooms| account.id == rooms.account_id);
        let command = |(name, description, argument): (&'static str, &str, &str)| MenuCommand {
            name,
            description: description.to_owned(),
            argument: argument.to_owned(),
            takes_file: name == "submit",
        };
        MENU.into_iter().filter(|_| is_ours).map(command).collect()
    }

    fn tools(&self) -> &'static [ApplicationTool] {
        &[DECIDE_TOOL]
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
