//! Which bot an agent posts through.

use crate::{BotAccount, Config, DEFAULT_ACCOUNT};

impl Config {
    /// The bot that speaks for an agent on a platform, where nothing names one. Tools and schedules choose alike.
    ///
    /// It is the agent's own bot, or else one that is no other agent's, or else the only one or the `default` one.
    /// A disabled bot is chosen only if all of them are disabled.
    pub fn posting_account(&self, agent_id: &str, platform: &str) -> Option<&BotAccount> {
        let all = self.channels.accounts_on(platform);
        let has_enabled = all.clone().any(|account| account.common.is_enabled());
        let accounts: Vec<_> = all.filter(|account| account.common.is_enabled() || !has_enabled).collect();
        let rank = |account: &BotAccount| {
            let bindings = self.bindings.iter().filter(|binding| {
                binding.matches.channel == platform && binding.matches.account_id.as_deref() == Some(&account.id)
            });
            let bound: Vec<&str> = bindings.map(|binding| binding.agent_id.as_str()).collect();
            let (is_own, is_named) = (bound.contains(&agent_id), account.id == agent_id);
            let is_default = account.id == DEFAULT_ACCOUNT;
            let preferences =
                [is_own && is_named, is_own, is_named, bound.is_empty() && is_default, bound.is_empty(), is_default];
            preferences.into_iter().chain([accounts.len() == 1]).position(|holds| holds)
        };
        let ranked = accounts.iter().filter_map(|account| Some((rank(account)?, *account)));
        ranked.min_by_key(|(rank, _)| *rank).map(|(_, account)| account)
    }
}

#[cfg(test)]
mod tests {
    use crate::{Document, Env};

    #[test]
    fn an_agent_posts_through_its_own_bot_and_never_through_a_colleagues() {
        let chosen = |accounts: &str| {
            let text = format!(
                "{{agents: {{list: [{{id: 'ada'}}, {{id: 'bo'}}]}}, channels: {{slack: {{accounts: {{{accounts}}}}}}},
                   bindings: [{{agentId: 'ada', match: {{channel: 'slack', accountId: 'a'}}}},
                              {{agentId: 'bo', match: {{channel: 'slack', accountId: 'b'}}}},
                              {{agentId: 'bo', match: {{channel: 'slack', accountId: 'c'}}}}]}}"
            );
            let config = Document::parse(&text, &Env::default()).unwrap().config;
            config.posting_account("ada", "slack").map_or("none".to_owned(), |account| account.id.to_string())
        };
        assert_eq!(chosen("default: {}, b: {}, a: {}"), "a");
        assert_eq!(chosen("b: {}, ada: {}"), "ada");
        assert_eq!(chosen("a: {enabled: false}, spare: {}, default: {}"), "default");
        assert_eq!(chosen("b: {}"), "b");
        assert_eq!(chosen("b: {}, c: {}"), "none");
    }
}
