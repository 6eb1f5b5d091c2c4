//! What every service knows of WhatsApp: its config keys, its ids and its rules. The config crate compiles this file.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AccountSettings, Caution, Descriptor, Inheritance, is_number, section_schema};
use crate::typed::typed;
use crate::{AccountCommon, BotAccount, Config, GroupPolicy, PeerKind, Secret, WILDCARD};

const NAME: &str = "whatsapp";

pub const DESCRIPTOR: Descriptor = Descriptor {
    name: NAME,
    other_name: None,
    title: "WhatsApp",
    tokens: &[("phoneNumberId", "WHATSAPP_PHONE_NUMBER_ID")],
    // These belong to the Meta app, which may have several numbers.
    shared_tokens: &[("accessToken", "WHATSAPP_ACCESS_TOKEN"), ("appSecret", "WHATSAPP_APP_SECRET")],
    guides: [include_str!("guide.en.md"), include_str!("guide.ko.md")],
    room_maps: &[],
    server_rule: None,
    has_workspaces: false,
    room_kind: PeerKind::Group,
    thread_word: "thread",
    has_topics: false,
    threads_are_rooms: false,
    from_wildcard: Inheritance::Nothing,
    listing_closes_the_rest: false,
    follows_own_threads: false,
    default_history_limit: 50,
    senders_key: "allowFrom",
    account_senders_key: None,
    caps_account_wildcard: false,
    is_id,
    plain_id,
    id_prefixes: &[],
    is_private_chat: |_| true,
    bots_share_message_ids: |_| false,
    is_bare_message_id: |id| id.starts_with("wamid."),
    read_link: |_, _| None,
    cautions,
    schema: section_schema::<WhatsAppAccount>,
    read_account: |keys, path| {
        let WhatsAppAccount { mut common, phone_number_id, access_token, app_secret, options } = typed(keys, path)?;
        common.group_policy = GroupPolicy::Disabled;
        common.allow_from = common.allow_from.into_iter().map(|entry| plain_id(&entry).unwrap_or(entry)).collect();
        Ok(AccountSettings {
            common,
            tokens: vec![phone_number_id, access_token, app_secret],
            options: serde_json::json!(options),
            ..AccountSettings::default()
        })
    },
};

/// A WhatsApp business number on Meta's Cloud API.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(deny_unknown_fields)]
struct WhatsAppAccount {
    #[serde(flatten)]
    common: AccountCommon,
    /// Meta's id for the number. The account `default` falls back on `${WHATSAPP_PHONE_NUMBER_ID}`.
    phone_number_id: Option<Secret>,
    /// A system user's token. Every account falls back on the platform's, and then on `${WHATSAPP_ACCESS_TOKEN}`.
    access_token: Option<Secret>,
    /// The Meta app's secret, which signs webhooks. It falls back likewise, on `${WHATSAPP_APP_SECRET}`.
    app_secret: Option<Secret>,
    #[serde(flatten)]
    options: WhatsAppOptions,
}

/// The keys that only the gateway reads.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct WhatsAppOptions {
    /// What Meta must give when the webhook's address is saved there. Default: the `phoneNumberId`.
    pub verify_token: Option<String>,
    /// Whether a message that is being answered is marked as read, and the bot shown typing. Default: true.
    pub send_read_receipts: Option<bool>,
    /// What is sent to a person who has not written for 24 hours. Default: nothing, and the post waits.
    pub template: Option<WhatsAppTemplate>,
}

/// A message template that Meta has approved. Meta charges for each use.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct WhatsAppTemplate {
    /// Its name in WhatsApp Manager.
    pub name: String,
    /// Its language's code, such as `ko` or `en_US`.
    pub language: String,
    /// The one variable in its body, which gets the post's text: `"1"` for `{{1}}`, or a name. Default: it has none.
    pub variable: Option<String>,
}

/// Whether this is a number with its country code, as digits alone.
pub fn is_phone_number(id: &str) -> bool {
    is_number(id) && (7..=15).contains(&id.len()) && !id.starts_with('0')
}

/// A person who hides their number has an id for one business alone, such as `KR.13491208655302741918`.
fn is_scoped_id(id: &str) -> bool {
    id.split_once('.').is_some_and(|(country, rest)| {
        let is_country = country.len() == 2 && country.bytes().all(|byte| byte.is_ascii_uppercase());
        is_country && (1..=128).contains(&rest.len()) && rest.bytes().all(|byte| byte.is_ascii_alphanumeric())
    })
}

fn is_id(id: &str) -> bool {
    is_phone_number(id) || is_scoped_id(id)
}

/// Reads `+82 10-1234-5678`, `+44 (0)20 7946 0000` or `821012345678@s.whatsapp.net`.
fn plain_id(written: &str) -> Option<String> {
    let written = written.trim();
    let number = written.strip_suffix("@s.whatsapp.net").unwrap_or(written);
    let is_decoration = |letter: char| letter.is_whitespace() || "-.()‐‑–".contains(letter);
    let mut digits = number.replace("(0)", "").replace(is_decoration, "");
    // Without the plus, `(415) 555-0100` would pass for a number in Switzerland.
    if digits.starts_with('+') {
        digits.remove(0);
    } else if digits != number {
        return is_scoped_id(written).then(|| written.to_owned());
    }
    // Koreans often keep the 0 of 010 after the country code, and no number there has it.
    let digits = digits.strip_prefix("820").map_or_else(|| digits.clone(), |rest| format!("82{rest}"));
    is_phone_number(&digits).then_some(digits)
}

/// A number with no country code matches nobody.
fn cautions(config: &Config, bot: &BotAccount) -> Vec<Caution> {
    let id_in = |person: &'_ String| person.strip_prefix("whatsapp:").map(str::to_owned);
    let listed = bot.common.allow_from.iter().map(|it| (bot.path_of("allowFrom"), id_in(it).unwrap_or(it.clone())));
    let is_first = config.channels.accounts_on(NAME).find(|it| it.is_enabled()).is_some_and(|it| it.id == bot.id);
    let owners = config.owners.iter().filter(|_| is_first).filter_map(|it| Some(("owners".to_owned(), id_in(it)?)));
    let strays = listed.chain(owners).filter(|(_, id)| id != WILDCARD && !id.contains("${") && !is_id(id));
    let caution = |(config_path, id): (String, String)| Caution {
        code: "not-an-id",
        message: format!("{id:?} in {config_path} is not a number with its country code, so it matches nobody"),
        fix: "write it with a plus, such as \"+82 10-1234-5678\"".to_owned(),
        config_path,
    };
    strays.map(caution).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Document, Env};

    #[test]
    fn a_number_is_read_however_it_is_written_but_only_with_its_country_code() {
        for written in ["+82 10-1234-5678", "+82 010 1234 5678", "+82 (0)10.1234.5678", "821012345678@s.whatsapp.net"] {
            assert_eq!(plain_id(written).as_deref(), Some("821012345678"), "{written}");
        }
        assert_eq!(plain_id("KR.1349120865").as_deref(), Some("KR.1349120865"));
        for written in ["010-1234-5678", "01012345678", "(415) 555-0100", "1203630@g.us", "*", "+82", ""] {
            assert_eq!(plain_id(written), None, "{written}");
        }
    }

    #[test]
    fn every_place_that_names_a_person_gets_the_one_form() {
        let text = "{agents: {list: [{id: 'a'}]}, owners: ['whatsapp:+82 10-1234-5678'],
            session: {identityLinks: {jay: ['whatsapp:+821012345678']}},
            bindings: [{agentId: 'a', match: {channel: 'whatsapp', peer: {kind: 'direct', id: '+82 10 1234 5678'}}}],
            cron: {targets: {me: {channel: 'whatsapp', to: 'user:+82-10-1234-5678'}}},
            channels: {whatsapp: {allowFrom: ['+82 10-1234-5678']}}}";
        let config = Document::parse(text, &Env::default()).unwrap().config;
        assert!(config.is_owner("whatsapp:821012345678"));
        assert_eq!(config.linked_name("whatsapp:821012345678"), Some("jay"));
        assert_eq!(config.bindings[0].matches.peer.as_ref().unwrap().id, "821012345678");
        assert_eq!(config.cron.targets["me"].to, "user:821012345678");
        assert_eq!(config.channels.accounts()[0].common.allow_from, ["821012345678"]);
    }
}
