//! The bots: whether each is on, who may write to it, and which agent answers.

use axum::Form;
use guildhall_config::{Binding, BotAccount, Config, DEFAULT_ACCOUNT, WILDCARD};
use guildhall_proto::gateway::channels_service_client::ChannelsServiceClient;
use guildhall_proto::gateway::{AccountStatus, ListAccountsRequest};
use guildhall_rpc::Role;
use serde_json::{Value, json};
use tonic::Status;

use super::draft::{Draft, as_text, entries};
use super::{approved, frame, review};
use crate::fields::Fields;
use crate::pages::names;
use crate::reader::t;
use crate::ui::*;
use crate::visit::{Visit, ask};

pub async fn page(visit: Visit) -> Page {
    let add = group("buttons", link_as("button", "/setup/bot", t!("add-bot")));
    let bots = Html::from(table_of(&visit).await).or(empty(t!("no-bots")));
    frame("/settings/bots", panel(html![bots, add])).live()
}

/// Each bot with its connection and its agent. It is empty for a team that has none.
pub async fn table_of(visit: &Visit) -> Part {
    let config = visit.config();
    if config.channels.accounts().is_empty() {
        return Ok(Html::default());
    }
    let mut channels = ChannelsServiceClient::new(visit.clients.channel(Role::Gateway));
    let accounts = ask(channels.list_accounts(ListAccountsRequest::default())).await?.accounts;
    let listed = |status: &AccountStatus| {
        let bot = config.channels.account(&status.channel, &status.account_id)?;
        let name = link_as("subject", &href("/settings/bot", &[("bot", bot.bot_id().as_str())]), names::bot(bot));
        let bound = own_binding(config, bot).map(|place| config.bindings[place].agent_id.as_str());
        let agent = bound.or(config.default_agent().map(|agent| agent.id.as_str()));
        Some(row![
            html![name, aside(&status.bot_name), aside(ticked(&status.problem))],
            state(status.state()),
            agent.filter(|_| config.agents.list.len() > 1).map(|id| names::agent(visit, id)).unwrap_or_default(),
            (status.waiting_conversations > 0).then(|| count(status.waiting_conversations)),
        ])
    };
    let headings = [t!("bot"), t!("state"), t!("agent"), t!("waiting-to-send")];
    Ok(group("compact", table(headings, accounts.iter().filter_map(listed))))
}

pub fn find<'a>(config: &'a Config, id: &str) -> Result<&'a BotAccount, Status> {
    let bot = config.channels.accounts().iter().find(|bot| bot.bot_id().as_str() == id);
    bot.ok_or_else(|| Status::not_found(t!("no-such-bot")))
}

pub async fn bot(visit: Visit, query: Fields) -> Shown {
    let (config, draft) = (visit.config(), Draft::of(&visit));
    let bot = find(config, &query.get("bot"))?;
    let policies = vec![
        ("pairing", t!("private-pairing")),
        ("allowlist", t!("private-listed")),
        ("open", t!("private-anyone")),
        ("disabled", t!("private-nobody")),
    ];
    let policy = Some(as_text(written(&draft, bot, "dmPolicy"))).filter(|policy| !policy.is_empty());
    let mut settings = sheet("/settings/bot").hidden("bot", bot.bot_id().as_str());
    settings = settings.check("enabled", t!("bot-enabled"), bot.is_enabled());
    if config.agents.list.len() > 1 {
        let bound = own_binding(config, bot).and_then(|place| draft.list(&["bindings"]).into_iter().nth(place));
        let agents = [("", t!("default-agent"))].into_iter().chain(names::agents(&visit)).collect();
        settings =
            settings.select("agent", t!("answering-agent"), agents, &as_text(&bound.unwrap_or_default()["agentId"]));
    }
    settings = settings
        .select("dmPolicy", t!("who-writes-privately"), policies, policy.as_deref().unwrap_or("pairing"))
        .lines("allowFrom", t!("listed-people"), &people(&draft, bot, "allowFrom"))
        .help(t!("listed-people-help"));
    if let Some(key) = bot.platform.account_senders_key {
        settings = settings.lines(key, t!("heard-in-rooms"), &people(&draft, bot, key)).help(t!("heard-in-rooms-help"));
    }
    let settings = card(names::bot(bot), settings.review_or_remove(t!("remove-bot")));
    Ok(frame(
        "/settings/bots",
        html![settings, card(t!("approved-people"), approved::of_bot(&visit, bot, &query).await)],
    ))
}

pub async fn change(visit: Visit, Form(fields): Form<Fields>) -> Shown {
    let (config, mut draft) = (visit.config(), Draft::of(&visit));
    let bot = find(config, &fields.get("bot"))?;
    if fields.get("choice") == "remove" {
        remove(&mut draft, config, bot);
    } else {
        if let Some(enabled) = fields.changed("enabled") {
            set_enabled(&mut draft, config, bot, !enabled.is_empty());
        }
        if let Some(agent) = fields.changed("agent") {
            bind(&mut draft, config, bot, &agent);
        }
        admit(&mut draft, config, bot, &fields);
    }
    review::of_patch(&visit, draft.into_patch(), "/settings/bots").await
}

/// A key as the bot has it: its own, or else its platform's.
fn written<'a>(draft: &'a Draft, bot: &BotAccount, key: &str) -> &'a Value {
    let platform = draft.get(&["channels", bot.section()]);
    platform["accounts"][bot.id.as_str()].get(key).unwrap_or(&platform[key])
}

fn people(draft: &Draft, bot: &BotAccount, key: &str) -> Vec<String> {
    written(draft, bot, key).as_array().into_iter().flatten().map(as_text).collect()
}

/// Where to set a key for this bot alone. Every bot of a platform takes the keys of the platform's own section.
fn own_key<'a>(config: &Config, bot: &'a BotAccount, key: &'a str) -> Vec<&'a str> {
    let name = bot.section();
    if bot.path == format!("channels.{name}") && config.channels.accounts_on(bot.platform.name).count() == 1 {
        vec!["channels", name, key]
    } else {
        vec!["channels", name, "accounts", bot.id.as_str(), key]
    }
}

fn set_enabled(draft: &mut Draft, config: &Config, bot: &BotAccount, is_enabled: bool) {
    let of_platform = ["channels", bot.section(), "enabled"];
    // That key turns all of the platform's bots off, whatever their own say, and the others must stay off.
    if is_enabled && *draft.get(&of_platform) == false {
        draft.set(&of_platform, Value::Null);
        config.channels.accounts_on(bot.platform.name).for_each(|it| draft.set(&own_key(config, it, "enabled"), false));
    }
    draft.set(&own_key(config, bot, "enabled"), is_enabled);
}

fn admit(draft: &mut Draft, config: &Config, bot: &BotAccount, fields: &Fields) {
    let before = people(draft, bot, "allowFrom");
    let mut listed = fields.changed("allowFrom").map_or_else(|| before.clone(), |typed| entries(&typed));
    if let Some(policy) = fields.changed("dmPolicy") {
        // The list decides who gets in, so it holds the wildcard exactly when the bot is open to anyone.
        listed.retain(|entry| entry != WILDCARD);
        listed.extend((policy == "open").then(|| WILDCARD.to_owned()));
        draft.set_text(&own_key(config, bot, "dmPolicy"), &policy);
    }
    if listed != before {
        draft.set(&own_key(config, bot, "allowFrom"), listed);
    }
    if let Some((key, typed)) = bot.platform.account_senders_key.and_then(|key| Some((key, fields.changed(key)?))) {
        // With its own list gone, a bot would hear the people whom its platform's section lists.
        let would_inherit = bot.path.contains(".accounts.") && !draft.get(&["channels", bot.section(), key]).is_null();
        draft.set(
            &own_key(config, bot, key),
            Some(entries(&typed)).filter(|listed| would_inherit || !listed.is_empty()),
        );
    }
}

fn is_for(binding: &Binding, bot: &BotAccount) -> bool {
    let account = binding.matches.account_id.as_deref().unwrap_or(DEFAULT_ACCOUNT);
    binding.matches.channel == bot.platform.name && account == bot.id.as_str()
}

/// The position of the binding that takes all of this bot's messages.
fn own_binding(config: &Config, bot: &BotAccount) -> Option<usize> {
    config.bindings.iter().position(|binding| {
        let only = &binding.matches;
        let is_narrow = only.peer.is_some() || only.guild_id.is_some() || only.team_id.is_some();
        is_for(binding, bot) && !is_narrow && only.roles.is_empty()
    })
}

/// With no agent, the bot's binding goes.
fn bind(draft: &mut Draft, config: &Config, bot: &BotAccount, agent: &str) {
    match own_binding(config, bot).map(|place| place.to_string()) {
        Some(place) if agent.is_empty() => draft.set(&["bindings", &place], Value::Null),
        Some(place) => draft.set(&["bindings", &place, "agentId"], agent),
        None if agent.is_empty() => {}
        None => {
            let messages = json!({ "channel": bot.platform.name, "accountId": bot.id.as_str() });
            draft.set(&["bindings", "+"], json!({ "agentId": agent, "match": messages }));
        }
    }
}

fn remove(draft: &mut Draft, config: &Config, bot: &BotAccount) {
    let name = bot.platform.name;
    let is_last = config.channels.accounts_on(name).count() == 1;
    if is_last {
        // A section with no accounts would be a bot itself.
        draft.set(&["channels", bot.section()], Value::Null);
    } else {
        draft.set(&["channels", bot.section(), "accounts", bot.id.as_str()], Value::Null);
        for (key, _) in bot.platform.tokens.iter().filter(|_| bot.id == DEFAULT_ACCOUNT) {
            draft.set(&["channels", bot.section(), key], Value::Null);
        }
    }
    for (place, binding) in config.bindings.iter().enumerate() {
        if is_for(binding, bot) || (is_last && binding.matches.channel == name) {
            draft.set(&["bindings", &place.to_string()], Value::Null);
        }
    }
}
