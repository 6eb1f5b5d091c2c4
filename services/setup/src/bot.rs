//! The third step: a bot on a platform, whose tokens are checked before they are stored.

use std::time::Duration;

use guildhall_config::{BotAccount, Config, DEFAULT_ACCOUNT, Descriptor, WILDCARD};
use guildhall_proto::gateway::channels_service_client::ChannelsServiceClient;
use guildhall_proto::gateway::{AccountState, AccountStatus, CheckTokensRequest, ListAccountsRequest};
use guildhall_rpc::{Clients, Role, paging};
use guildhall_text::{Language, say};
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use tonic::Status;

use crate::patches::{at, merged, out_of_rooms};
use crate::{Serving, Setup, sole_variable, variable_for};

const CONNECT_WAIT: Duration = Duration::from_secs(10);
const CONNECT_POLL: Duration = Duration::from_millis(100);

/// A person's answers. What they left out is empty.
#[derive(Debug, Clone, Default)]
pub struct NewBot {
    pub platform: String,
    /// In the order of the descriptor's `all_tokens`.
    pub tokens: Vec<String>,
    /// Its id in the config. By default it is the agent's bot or else the agent's id, and with no agent `default`.
    pub account: String,
    /// The agent that answers through it, if not the default one.
    pub agent: String,
    pub api_url: String,
}

/// A bot that is now in the config.
pub struct AddedBot {
    pub account: String,
    pub name: String,
    pub chat_url: String,
    pub invite_url: String,
    pub warnings: Vec<String>,
}

/// How to make a bot on a platform, as Markdown.
pub fn guide(platform: &Descriptor, language: Language) -> &'static str {
    platform.guides[language as usize]
}

/// Every bot account, with the state of its connection.
pub async fn bot_accounts(clients: &Clients) -> Result<Vec<AccountStatus>, Status> {
    paging::collect(|page_token| async move {
        let request = ListAccountsRequest { page_token, ..ListAccountsRequest::default() };
        let page =
            ChannelsServiceClient::new(clients.channel(Role::Gateway)).list_accounts(request).await?.into_inner();
        Ok((page.accounts, page.next_page_token))
    })
    .await
}

/// The variable that holds each token of an account, or that would if the account were added.
pub fn token_variables(config: &Config, platform: &Descriptor, account: &str) -> Vec<String> {
    let present = config.channels.account(platform.name, account);
    let variable = |(position, (_, usual)): (usize, &(&str, &str))| {
        let own = present.and_then(|bot| sole_variable(bot.tokens.get(position)?.as_ref()?));
        own.unwrap_or_else(
            || if account == DEFAULT_ACCOUNT { (*usual).to_owned() } else { variable_for(account, usual) },
        )
    };
    platform.all_tokens().enumerate().map(variable).collect()
}

impl NewBot {
    /// The platform's key under `channels`: the one that the config has, or else the name that was given.
    fn section(&self, config: &Config, platform: &Descriptor) -> String {
        let given =
            platform.brands().map(|(name, _)| name).find(|name| self.platform.trim().eq_ignore_ascii_case(name));
        let present = config.channels.accounts_on(platform.name).next().map(BotAccount::section);
        present.or(given).unwrap_or(platform.name).to_owned()
    }

    pub fn account_id(&self, config: &Config) -> String {
        let platform = Descriptor::own_name(&self.platform);
        let (account, agent) = (self.account.trim(), self.agent.trim());
        let own = config.bindings.iter().filter(|it| it.agent_id == agent && it.matches.channel == platform);
        let bound = own.filter(|it| it.matches.peer.is_none()).find_map(|it| it.matches.account_id.as_deref());
        let named =
            [account, bound.filter(|id| *id != WILDCARD).unwrap_or(agent)].into_iter().find(|id| !id.is_empty());
        named.unwrap_or(DEFAULT_ACCOUNT).to_owned()
    }
}

impl Setup {
    /// Adds a bot, or gives one that the config has already its tokens. A token is never written over another bot's.
    pub async fn add_bot(&self, answers: &NewBot) -> Result<AddedBot, Status> {
        let unknown = || Status::invalid_argument(say!(self.language, "platform-unknown", names = Descriptor::names()));
        let name = answers.platform.trim().to_lowercase();
        let platform = Descriptor::of(Descriptor::own_name(&name)).ok_or_else(unknown)?;
        let serving = self.serving().await?;
        let config = &serving.config;
        let account = &answers.account_id(config);
        let tokens: Vec<String> = answers.tokens.iter().map(|token| token.trim().to_owned()).collect();
        if !tokens.concat().chars().all(|letter| letter.is_ascii_graphic() || letter == ' ') {
            return Err(Status::invalid_argument(say!(self.language, "key-garbled")));
        }
        let api_url = match answers.api_url.trim() {
            "" => config.channels.accounts_on(platform.name).find_map(|bot| bot.common.api_url.clone()),
            given => Some(given.to_owned()),
        };
        let api_url = api_url.or(platform.implied_api_url(&name).map(str::to_owned));
        let request = CheckTokensRequest {
            channel: platform.name.to_owned(),
            tokens: tokens.clone(),
            api_url: api_url.unwrap_or_default(),
        };
        let mut channels = ChannelsServiceClient::new(self.clients.channel(Role::Gateway));
        let checked = channels.check_tokens(request.clone()).await?.into_inner();
        let faults: Vec<&str> = checked.checks.iter().filter(|it| !it.passed).map(|it| it.detail.as_str()).collect();
        if !faults.is_empty() {
            let problem = faults.join("; ");
            let refusal = say!(self.language, "bot-refused", platform = platform.title, problem = problem);
            return Err(Status::failed_precondition(refusal));
        }
        self.check_is_free(config, &request, account, &checked.bot_name).await?;

        let (patch, variables) = plan(&serving, platform, answers, &request.api_url);
        let mut warnings = self.change(&patch, variables.into_iter().zip(tokens).collect()).await?;
        warnings.extend(checked.next_steps);
        tokio::time::timeout(CONNECT_WAIT, self.until_connected(platform, account)).await.ok();
        let (name, chat_url, invite_url) = (checked.bot_name, checked.chat_url, checked.invite_url);
        Ok(AddedBot { account: account.to_owned(), name, chat_url, invite_url, warnings })
    }

    /// Two accounts with one bot would answer twice, and one account can't have two.
    async fn check_is_free(
        &self,
        config: &Config,
        new: &CheckTokensRequest,
        account: &str,
        name: &str,
    ) -> Result<(), Status> {
        let tokens_of = |bot: &BotAccount| -> Option<Vec<String>> {
            bot.tokens
                .iter()
                .map(|token| Some(self.env.resolve(token.as_ref()?).ok()?.expose_secret().to_owned()))
                .collect()
        };
        let statuses = bot_accounts(&self.clients).await?;
        let is_same_bot = |bot: &&BotAccount| {
            let has_name = |it: &AccountStatus| {
                it.channel == new.channel && bot.id == it.account_id.as_str() && it.bot_name == name
            };
            tokens_of(bot).is_some_and(|tokens| tokens.first() == new.tokens.first()) || statuses.iter().any(has_name)
        };
        let mut others = config.channels.accounts_on(&new.channel).filter(|bot| bot.is_enabled() && bot.id != account);
        if let Some(other) = others.find(is_same_bot) {
            return Err(Status::already_exists(say!(
                self.language,
                "bot-known",
                account = other.id.as_str(),
                bot = name
            )));
        }
        // The platform is asked, since the account may not have connected yet.
        let present = config.channels.account(&new.channel, account).and_then(tokens_of);
        let Some(tokens) = present.filter(|tokens| *tokens != new.tokens) else { return Ok(()) };
        let mut channels = ChannelsServiceClient::new(self.clients.channel(Role::Gateway));
        match channels.check_tokens(CheckTokensRequest { tokens, ..new.clone() }).await?.into_inner().bot_name {
            bot if bot.is_empty() || bot == name => Ok(()),
            bot => Err(Status::already_exists(say!(self.language, "account-taken", account = account, bot = bot))),
        }
    }

    /// So that a person who writes at once is heard.
    async fn until_connected(&self, platform: &Descriptor, account: &str) {
        let is_connected = |bot: &AccountStatus| {
            bot.channel == platform.name && bot.account_id == account && bot.state() == AccountState::Connected
        };
        while bot_accounts(&self.clients).await.is_ok_and(|bots| !bots.iter().any(is_connected)) {
            tokio::time::sleep(CONNECT_POLL).await;
        }
    }
}

/// The patch, and the variable for each token.
fn plan(
    Serving { config, written, .. }: &Serving,
    platform: &Descriptor,
    answers: &NewBot,
    api_url: &str,
) -> (Value, Vec<String>) {
    let name = answers.section(config, platform);
    let (id, section) = (&*answers.account_id(config), format!("channels.{name}"));
    let present = config.channels.account(platform.name, id);
    let variables = token_variables(config, platform, id);
    let named = platform.all_tokens().zip(&variables).map(|((key, _), variable)| (*key, format!("${{{variable}}}")));
    let mut entry: Value = named.collect();
    let standing = present.map_or(platform.implied_api_url(&name), |bot| bot.common.api_url.as_deref());
    if !api_url.is_empty() && standing != Some(api_url) {
        entry["apiUrl"] = api_url.into();
    }
    if present.is_some_and(|bot| !bot.is_enabled()) {
        entry["enabled"] = true.into();
    }
    let (agent, shared_rooms) = (answers.agent.trim(), &written["channels"][&name][platform.outer_map()]);
    let is_for_a_role =
        present.is_none() && !agent.is_empty() && config.channels.accounts_on(platform.name).next().is_some();
    let own_rooms = on_mention_only(shared_rooms, platform);
    if is_for_a_role && own_rooms != *shared_rooms {
        entry[platform.outer_map()] = own_rooms;
    }
    let mut patches = vec![match present {
        Some(bot) => at(&bot.path, entry),
        None if id == DEFAULT_ACCOUNT => at(&section, entry),
        None => at(&section, json!({ "accounts": { id: entry } })),
    }];
    // The section's own keys are an account beside named ones only if they name a token.
    if let Some(default) = config.channels.account(platform.name, DEFAULT_ACCOUNT).filter(|_| present.is_none()) {
        let fallbacks = platform.tokens.iter().zip(&default.tokens).filter(|((_, variable), token)| {
            token.as_ref().and_then(sole_variable).is_some_and(|used| used == *variable)
        });
        patches.extend(fallbacks.map(|((key, name), _)| at(&default.path, json!({ *key: format!("${{{name}}}") }))));
    }
    if !answers.agent.trim().is_empty() {
        let binding =
            json!({ "agentId": answers.agent.trim(), "match": { "channel": platform.name, "accountId": id } });
        patches.push(json!({ "bindings": { "+": binding } }));
    }
    if is_for_a_role {
        let shared = format!("{section}.{}.", platform.outer_map());
        patches
            .extend(out_of_rooms(config.channels.room_entries().filter(|room| room.path.starts_with(&shared)), agent));
    }
    (merged(patches), variables)
}

/// The rooms of the bot that a team shared, for the bot of one role. Two bots that hear everything would both answer.
fn on_mention_only(rooms: &Value, platform: &Descriptor) -> Value {
    let mut rooms = rooms.clone();
    for room in rooms.as_object_mut().into_iter().flat_map(|rooms| rooms.values_mut()).filter_map(Value::as_object_mut)
    {
        room.shift_remove("agents");
        if let Some(setting) = room.get_mut("requireMention") {
            *setting = true.into();
        }
        if let Some(inner) = room.get_mut(platform.inner_map()) {
            *inner = on_mention_only(inner, platform);
        }
    }
    rooms
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_bot_keeps_a_first_that_named_no_token() {
        let serving =
            Serving::of("{agents: {list: [{id: 'a', default: true}, {id: '2-b'}]}, channels: {telegram: {}}}");
        let answers = NewBot { agent: "2-b".into(), ..NewBot::default() };
        let (patch, variables) = plan(&serving, Descriptor::of("telegram").unwrap(), &answers, "");
        assert_eq!(variables, ["_2_B_TELEGRAM_BOT_TOKEN"]);
        let accounts = json!({ "2-b": { "botToken": "${_2_B_TELEGRAM_BOT_TOKEN}" } });
        assert_eq!(patch["channels"]["telegram"], json!({ "accounts": accounts, "botToken": "${TELEGRAM_BOT_TOKEN}" }));
        assert_eq!(patch["bindings"]["+"]["match"], json!({ "channel": "telegram", "accountId": "2-b" }));
    }
}
