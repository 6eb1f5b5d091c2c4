//! Platforms and their bot accounts.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::permissions::Limits;
use super::section::{Section, put};
use super::{Conversion, feishu, members, rooms, whatsapp};

pub(super) const PLATFORMS: [&str; 5] = ["discord", "telegram", "slack", "feishu", "whatsapp"];
const SAME_KEYS: [&str; 6] =
    ["dmPolicy", "groupPolicy", "requireMention", "historyLimit", "textChunkLimit", "replyToMode"];

#[derive(Default)]
pub(super) struct Platforms {
    pub config: Value,
    /// Each platform's `defaultAccount`.
    pub default_accounts: HashMap<&'static str, String>,
    /// The bindings that Telegram topics' `agentId`s stand for.
    pub topic_bindings: Vec<Value>,
}

pub(super) fn platforms(it: &mut Conversion, root: &mut Section, limits: &mut Limits) -> Platforms {
    let mut written = root.section("channels");
    let group_policy = written.section("defaults").take("groupPolicy");
    let mut plugins = root.section("plugins");
    let mut switches = plugins.section("entries");
    let mut platforms = Platforms::default();
    for name in PLATFORMS {
        let is_unplugged = switches.section(name).is_off("enabled");
        if written.peek(name).is_null() {
            continue;
        }
        let mut base = written.section(name);
        platforms.default_accounts.extend(base.text("defaultAccount").map(|id| (name, id.to_lowercase())));
        let named = base.entries("accounts");
        let (mut platform, base_topics) = account(it, &mut base, name, None, limits);
        if platform["groupPolicy"].is_null() {
            put(&mut platform, "groupPolicy", group_policy.clone());
        }
        put(&mut platform, "enabled", is_unplugged.then_some(false));
        let has_token = ["token", "botToken"].iter().any(|key| !platform[key].is_null());
        let mut topics = Vec::new();
        if named.is_empty() || has_token {
            topics.push(("default".to_owned(), base_topics.clone()));
        }
        for (id, mut own) in named {
            let id = id.to_lowercase();
            let (mut account, own_topics) = account(it, &mut own, name, Some(&id), limits);
            let is_open = |settings: &Value| members(&settings["allowFrom"]).contains(&json!("*"));
            if name == "telegram"
                && is_open(&account)
                && !members(&platform["allowFrom"]).is_empty()
                && !is_open(&platform)
            {
                it.notes.change(
                    own.path_of("allowFrom"),
                    "\"*\" could not widen the base's list, so that list is written here",
                );
                account["allowFrom"] = platform["allowFrom"].clone();
            }
            topics.retain(|(earlier, _)| *earlier != id);
            topics.push((id.clone(), if account["groups"].is_null() { base_topics.clone() } else { own_topics }));
            platform["accounts"][id] = account;
        }
        for (account_id, bound) in topics {
            platforms.topic_bindings.extend(bound.into_iter().map(|(peer, agent_id)| {
                let peer = json!({ "kind": "group", "id": peer });
                json!({ "agentId": agent_id, "match": { "channel": name, "accountId": account_id, "peer": peer } })
            }));
        }
        if name == "feishu" {
            feishu::finish(&mut platform, it.notes);
        }
        platforms.config[name] = platform;
    }
    platforms
}

/// One account, or a platform's base, and the agents that its topics name.
fn account(
    it: &mut Conversion,
    written: &mut Section,
    platform: &str,
    id: Option<&str>,
    limits: &mut Limits,
) -> (Value, rooms::TopicAgents) {
    let mut account = json!({});
    put(&mut account, "enabled", written.is_off("enabled").then_some(false));
    let tokens: &[_] = match platform {
        "discord" => &[("token", "bot_token")],
        "feishu" => &[("appId", "app_id"), ("appSecret", "app_secret")],
        "telegram" => &[("botToken", "bot_token")],
        "whatsapp" => &[],
        _ => &[("botToken", "bot_token"), ("appToken", "app_token")],
    };
    for (key, suffix) in tokens {
        let words: Vec<&str> =
            [platform].into_iter().chain(id.filter(|id| *id != "default")).chain([*suffix]).collect();
        let token =
            it.secrets.take(written, key, &words).or_else(|| it.secrets.take_file(written, "tokenFile", &words));
        put(&mut account, key, token);
    }
    let mut direct = written.section("dm");
    put(&mut account, "dmPolicy", direct.take("policy"));
    put(&mut account, "allowFrom", rooms::senders(&mut direct, "allowFrom"));
    SAME_KEYS.iter().for_each(|key| put(&mut account, key, written.take(key)));
    put(&mut account, "dmPolicy", direct.is_off("enabled").then_some("disabled"));
    // An account's empty list hides its base's.
    put(&mut account, "allowFrom", written.take_if("allowFrom", json!([])).then(|| json!([])));
    put(&mut account, "allowFrom", rooms::senders(written, "allowFrom"));
    if ["messages", "sendMessage", "threads"].iter().any(|action| written.peek("actions")[action] == false) {
        limits.deny(None, &written.path_of("actions"), &["message"]);
    }
    let mut topics = Vec::new();
    match platform {
        "discord" => {
            put(&mut account, "allowBots", written.take("allowBots"));
            rooms::discord(written, &mut account, it.empty_map_shuts);
        }
        "feishu" => feishu::account(written, &mut account),
        "whatsapp" => whatsapp::account(written, &mut account, id.is_none()),
        "telegram" => {
            put(&mut account, "groupAllowFrom", rooms::senders(written, "groupAllowFrom"));
            topics = rooms::telegram(written, &mut account);
        }
        _ => {
            if written.take("mode").is_some_and(|mode| mode != "socket") {
                it.notes.change(
                    written.path_of("mode"),
                    "only Socket Mode is supported: switch it on in Slack, and set appToken",
                );
            }
            rooms::slack(written, &mut account);
        }
    }
    (account, topics)
}

/// Whether a bot on this platform can be in rooms here.
pub(super) fn has_rooms(platform: &str) -> bool {
    guildhall_config::Descriptor::of(platform).is_some_and(|platform| platform.has_rooms())
}

/// Sets a key on a platform's base and on each account that has its own.
pub(super) fn set_everywhere(platform: &mut Value, key: &str, value: &str) {
    platform[key] = value.into();
    let accounts =
        platform.get_mut("accounts").and_then(Value::as_object_mut).into_iter().flat_map(|it| it.values_mut());
    accounts.filter_map(|account| account.get_mut(key)).for_each(|own| *own = value.into());
}
