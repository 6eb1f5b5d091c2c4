//! Questions about the guild's section that involve the rest of the config.

use super::CreatorGuild;
use crate::{Config, ConfigError};

impl Config {
    /// The guild, without the rooms of platforms on which its bot is not there yet.
    pub fn connected_guild(&self) -> Option<CreatorGuild> {
        let mut guild = self.guild.clone()?;
        let written = guild.rooms.clone();
        let bot_on = |platform: &str| self.channels.account(platform, &written.on(platform)?.account_id);
        guild.rooms.retain(|platform| bot_on(platform).is_some());
        Some(guild)
    }
}

pub fn errors(guild: &CreatorGuild, config: &Config) -> Vec<ConfigError> {
    let invalid = |path: String, message: String, fix: &str| ConfigError::new("invalid-value", message, fix).at(path);
    let mut errors = Vec::new();
    for (channel, rooms) in guild.rooms.iter() {
        let accounts = config.channels.accounts_on(channel).map(|account| account.id.as_str()).collect::<Vec<_>>();
        // A guild gets its bots one at a time, and an account with the herald's own id is no slip.
        let is_to_come = accounts.is_empty() || rooms.account_id == guild.herald;
        if !is_to_come && !accounts.contains(&rooms.account_id.as_str()) {
            let message = format!("there is no {channel} account {:?}", rooms.account_id);
            errors.push(invalid(
                format!("guild.rooms.{channel}.accountId"),
                message,
                &format!("write one of: {}", accounts.join(", ")),
            ));
        }
    }
    if guild.approval.agent.as_ref() == Some(&guild.herald) {
        let message = "the herald talks to strangers, so it can't also be the agent that approves".into();
        errors.push(invalid("guild.approval.agent".into(), message, "name another agent, or leave it out"));
    }
    let paths =
        guild.publish.iter().flat_map(|publish| [("path", &publish.path), ("fictionPath", &publish.fiction_path)]);
    for (key, path) in paths.filter_map(|(key, path)| Some((key, path.as_ref()?))) {
        let filled = path.replace("{slug}", "a").replace("{lang}", "a");
        if filled.contains('{')
            || filled.ends_with(".jsonld")
            || filled.split('/').any(|part| part.is_empty() || part.starts_with('.'))
        {
            let message = format!("{path:?} is not a file's path inside the repository");
            errors.push(invalid(format!("guild.publish.{key}"), message, "write it like \"content/{lang}/{slug}.md\""));
        }
    }
    errors
}
