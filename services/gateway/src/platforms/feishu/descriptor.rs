//! What every service knows of Feishu and Lark: their config keys, ids and rules. The config crate compiles this file.

use guildhall_domain::RoomPath;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{AccountSettings, Caution, Descriptor, Inheritance, OtherName, section_schema};
use crate::room_entry::{RoomCommon, RoomEntry, room_entries};
use crate::typed::typed;
use crate::{AccountCommon, BotAccount, Config, ConfigError, PeerKind, Secret};

const NAME: &str = "feishu";
pub const FEISHU_URL: &str = "https://open.feishu.cn";
pub const LARK_URL: &str = "https://open.larksuite.com";
/// How the id begins that a person has with all of a company's apps.
pub const UNION_ID: &str = "on_";
/// How the id begins that a person has with one app.
pub const OPEN_ID: &str = "ou_";

pub const DESCRIPTOR: Descriptor = Descriptor {
    name: NAME,
    title: "Feishu",
    other_name: Some(OtherName { name: "lark", title: "Lark", api_url: LARK_URL }),
    tokens: &[("appId", "FEISHU_APP_ID"), ("appSecret", "FEISHU_APP_SECRET")],
    shared_tokens: &[],
    guides: [include_str!("guide.en.md"), include_str!("guide.ko.md")],
    room_maps: &["groups"],
    server_rule: None,
    has_workspaces: false,
    room_kind: PeerKind::Group,
    thread_word: "topic",
    has_topics: false,
    threads_are_rooms: false,
    from_wildcard: Inheritance::Nothing,
    listing_closes_the_rest: false,
    follows_own_threads: true,
    default_history_limit: 50,
    senders_key: "allowFrom",
    account_senders_key: None,
    caps_account_wildcard: false,
    plain_id: |_| None,
    is_id: |id| ["oc_", UNION_ID, OPEN_ID, "cli_"].iter().any(|kind| is_id_of(kind, RoomPath::parse(id).room)),
    id_prefixes: &["lark"],
    // No call gives a private chat's own id before something is posted there, so the person's id stands for it.
    is_private_chat: |id| is_id_of(UNION_ID, id) || is_id_of(OPEN_ID, id),
    bots_share_message_ids: |_| true,
    is_bare_message_id: |id| is_id_of("om_", id),
    // A message's link holds a token that only Feishu can read.
    read_link: |_, _| None,
    cautions,
    schema: section_schema::<FeishuAccount>,
    read_account,
};

/// Whether a text is an id of the kind that begins like this.
pub fn is_id_of(kind: &str, text: &str) -> bool {
    let is_plain = |rest: &str| rest.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    text.strip_prefix(kind).is_some_and(|rest| !rest.is_empty() && is_plain(rest))
}

/// The API's word for the kind of id that an account with these options knows people by.
pub fn user_id_type(options: &Value) -> &'static str {
    if options["usesOpenIds"] == true { "open_id" } else { "union_id" }
}

fn read_account(keys: &Value, path: &str) -> Result<AccountSettings, ConfigError> {
    let account: FeishuAccount = typed(keys, path)?;
    let (mut common, mut rooms) = (account.common, room_entries(account.groups));
    let site = match account.domain.as_deref() {
        None => None,
        Some("feishu") => Some(FEISHU_URL),
        Some("lark") => Some(LARK_URL),
        Some(url) if ["https://", "http://", "${"].iter().any(|start| url.starts_with(start)) => Some(url),
        Some(other) => {
            let (message, fix) =
                (format!("{path}.domain can't be {other:?}"), "write \"feishu\", \"lark\" or a whole address");
            return Err(ConfigError::new("invalid-value", message, fix).at(format!("{path}.domain")));
        }
    };
    common.api_url = common.api_url.or(site.map(str::to_owned));
    for group in account.group_allow_from {
        rooms.entry(group).or_default();
    }
    for room in rooms.values_mut() {
        room.auto_thread = room.auto_thread.or(account.reply_in_thread.map(Switch::is_on));
    }
    Ok(AccountSettings {
        common,
        tokens: vec![account.app_id, account.app_secret],
        room_senders: None,
        rooms,
        options: json!({ "usesOpenIds": account.user_id_type == UserIdType::OpenId }),
    })
}

/// Both kinds of id look alike, and one of the wrong kind matches nobody.
fn cautions(config: &Config, bot: &BotAccount) -> Vec<Caution> {
    let bots = || config.channels.accounts_on(NAME).filter(|bot| bot.is_enabled());
    let kind = user_id_type(&bot.options);
    let (wrong, wrong_kind) = if kind == "open_id" { (UNION_ID, "union_id") } else { (OPEN_ID, "open_id") };
    let mut lists = vec![(bot.path_of("allowFrom"), &bot.common.allow_from[..])];
    lists.extend(
        bot.room_entries().filter_map(|room| Some((format!("{}.allowFrom", room.path), room.users.as_deref()?))),
    );
    if bots().all(|other| user_id_type(&other.options) == kind) {
        lists.push(("owners".to_owned(), &config.owners[..]));
        for (position, binding) in config.bindings.iter().enumerate().filter(|(_, it)| it.matches.channel == NAME) {
            let peer = binding.matches.peer.as_ref().map(|peer| std::slice::from_ref(&peer.id));
            lists.extend(peer.map(|ids| (format!("bindings[{position}].match.peer"), ids)));
        }
    }
    let setting = bot.path_of("userIdType");
    let unmatched = |(config_path, ids): (String, &[String])| {
        let id = ids.iter().find(|id| id.rsplit(':').next().is_some_and(|bare| is_id_of(wrong, bare)))?;
        Some(Caution {
            code: "id-of-another-kind",
            message: format!("{id:?} in {config_path} matches nobody, since people are known by their {kind}"),
            fix: format!("write the id that /whoami shows, or set {setting} to {wrong_kind:?}"),
            config_path,
        })
    };
    let mut cautions: Vec<Caution> = lists.into_iter().filter_map(unmatched).collect();
    if kind == "open_id" && bots().count() > 1 {
        cautions.push(Caution {
            code: "id-for-each-bot",
            message: "a person has a different open_id with each bot, and so counts as several people".to_owned(),
            fix: format!("remove {setting} and write union ids, or join each person's ids in session.identityLinks"),
            config_path: setting,
        });
    }
    cautions
}

/// A Feishu or Lark app, on the long connection.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(deny_unknown_fields)]
struct FeishuAccount {
    #[serde(flatten)]
    common: AccountCommon,
    /// The App ID, which begins with `cli_`. The account `default` falls back on `${FEISHU_APP_ID}`.
    app_id: Option<Secret>,
    /// The App Secret. The account `default` falls back on `${FEISHU_APP_SECRET}`.
    app_secret: Option<Secret>,
    /// Where the app was made: `feishu`, `lark` or a private deployment's address. Default: the section's name.
    domain: Option<String>,
    /// How events come. The long connection is the only way.
    #[serde(rename = "connectionMode")]
    _connection_mode: Option<ConnectionMode>,
    /// The kind of id that people are known by. Default: `union_id`.
    user_id_type: UserIdType,
    /// Groups by chat id, or `"*"` for all others.
    groups: IndexMap<String, FeishuGroup>,
    /// The chat ids of further groups that are heard, as if `groups` listed each with no keys.
    group_allow_from: Vec<String>,
    /// Whether each answer opens a topic, in the listed groups that don't say. Default: `disabled`.
    reply_in_thread: Option<Switch>,
}

/// A Feishu or Lark group, and the topics in it.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(deny_unknown_fields)]
struct FeishuGroup {
    #[serde(flatten)]
    common: RoomCommon,
    /// If set, only these user ids are heard.
    allow_from: Option<Vec<String>>,
    /// Replaces the account's `replyInThread`.
    reply_in_thread: Option<Switch>,
}

impl From<FeishuGroup> for RoomEntry {
    fn from(group: FeishuGroup) -> Self {
        Self { users: group.allow_from, auto_thread: group.reply_in_thread.map(Switch::is_on), ..group.common.into() }
    }
}

/// How events come.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum ConnectionMode {
    Websocket,
}

/// The kind of id that people are known by.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum UserIdType {
    /// It begins with `on_`, and is the same with all of a company's bots.
    #[default]
    UnionId,
    /// It begins with `ou_`, and differs from bot to bot.
    OpenId,
}

/// Whether something is done.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Switch {
    Enabled,
    Disabled,
}

impl Switch {
    fn is_on(self) -> bool {
        self == Self::Enabled
    }
}
