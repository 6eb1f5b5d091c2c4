//! Questions about the guild's section that involve the rest of the config.

use crate::{Account, Config, ConfigError, CreatorGuild};

impl Config {
    /// The guild, without the rooms of platforms that have no bot yet.
    pub fn connected_guild(&self) -> Option<CreatorGuild> {
        let mut guild = self.guild.clone()?;
        let rooms = &mut guild.rooms;
        for (channel, rooms) in
            [("discord", &mut rooms.discord), ("telegram", &mut rooms.telegram), ("slack", &mut rooms.slack)]
        {
            rooms.take_if(|_| self.account_ids(channel).is_empty());
        }
        Some(guild)
    }

    /// Where the guild names an agent: the config path, and the name.
    pub(crate) fn guild_agents(&self) -> Vec<(String, &str)> {
        let Some(guild) = &self.guild else { return Vec::new() };
        let approver = guild.approval.agent.as_deref().map(|agent| ("guild.approval.agent".to_owned(), agent));
        [("guild.herald".to_owned(), guild.herald.as_str())].into_iter().chain(approver).collect()
    }

    pub(crate) fn guild_errors(&self) -> Vec<ConfigError> {
        let Some(guild) = &self.guild else { return Vec::new() };
        let invalid =
            |path: String, message: String, fix: &str| ConfigError::new("invalid-value", message, fix).at(path);
        let mut errors = Vec::new();
        for (channel, rooms) in guild.rooms.iter() {
            let accounts = self.account_ids(channel);
            if !accounts.is_empty() && !accounts.contains(&rooms.account_id.as_str()) {
                let message = format!("there is no {channel} account {:?}", rooms.account_id);
                errors.push(invalid(
                    format!("guild.rooms.{channel}.accountId"),
                    message,
                    &format!("write one of: {}", accounts.join(", ")),
                ));
            }
        }
        if guild.approval.agent.as_ref() == Some(&guild.herald) {
            let message = "the herald talks to strangers, so he can't be the one who approves".into();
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
                errors.push(invalid(
                    format!("guild.publish.{key}"),
                    message,
                    "write it like \"content/{lang}/{slug}.md\"",
                ));
            }
        }
        errors
    }

    fn account_ids(&self, channel: &str) -> Vec<&str> {
        fn ids<A>(accounts: &[Account<A>]) -> Vec<&str> {
            accounts.iter().map(|account| account.id.as_str()).collect()
        }
        match channel {
            "discord" => ids(self.channels.discord_accounts()),
            "telegram" => ids(self.channels.telegram_accounts()),
            _ => ids(self.channels.slack_accounts()),
        }
    }
}
