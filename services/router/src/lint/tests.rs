use guildhall_config::EventSpec;
use serde_json::{Value, json};

use super::*;

/// Two agents with a bot each. `herald` has one channel, and `mother` the rest of the server.
fn team() -> Value {
    json!({
        "owners": ["discord:42"],
        "agents": {"list": [
            {"id": "mother", "default": true, "model": "anthropic/claude-opus-4-6", "tools": {"profile": "full", "deny": ["gateway"]}},
            {"id": "herald", "tools": {"allow": ["Read", "web_fetch", "message"], "deny": ["exec", "browser"]}},
        ]},
        "bindings": [{"agentId": "herald", "match": {"channel": "discord", "accountId": "herald", "peer": {"kind": "channel", "id": "2001"}}}],
        "channels": {"discord": {"accounts": {
            "mother": {"token": "one", "guilds": {"1001": {"requireMention": false, "channels": {"*": {}, "2001": {"enabled": false}}}}},
            "herald": {"token": "two", "guilds": {"1001": {"requireMention": false, "channels": {"2001": {}}}}},
        }}},
    })
}

/// The team with a value set at each path of keys, or removed for null.
fn edited(edits: &[(&str, Value)]) -> Document {
    let mut config = team();
    for (path, value) in edits {
        let mut keys: Vec<&str> = path.split('/').collect();
        let last = keys.pop().unwrap();
        let parent = keys.into_iter().fold(&mut config, |at, key| match at {
            Value::Array(entries) => &mut entries[key.parse::<usize>().unwrap()],
            other => &mut other[key],
        });
        match parent {
            Value::Array(entries) => entries.insert(last.parse().unwrap(), value.clone()),
            Value::Object(members) if value.is_null() => drop(members.shift_remove(last)),
            other => other[last] = value.clone(),
        }
    }
    Document::parse(&format!("{config:#}"), &Env::from_pairs([("PRIVATE", "anthropic/hunter2")])).unwrap()
}

fn codes(edits: &[(&str, Value)]) -> Vec<String> {
    lint(&edited(edits), &[]).into_iter().map(|finding| finding.code).collect()
}

/// The only finding, and the reason that the router gives its example.
fn only(edits: &[(&str, Value)]) -> (Finding, String) {
    let document = edited(edits);
    let findings = lint(&document, &[]);
    let [finding] = findings.as_slice() else { panic!("not one finding: {findings:#?}") };
    assert!(finding.line.is_some() && !finding.fix.is_empty(), "{finding:?}");
    let example = finding.example.clone().map(|example| serde_json::from_value::<EventSpec>(example).unwrap());
    let reason = example.map(|spec| decide(&Rules::new(&document), &spec.event(), &Facts::default()).reason);
    (finding.clone(), reason.unwrap_or_default())
}

fn code_and_reason(edits: &[(&str, Value)]) -> String {
    let (finding, reason) = only(edits);
    format!("{} {reason}", finding.code)
}

const HERALD: &str = "channels/discord/accounts/herald";
const MOTHER_ROOMS: &str = "channels/discord/accounts/mother/guilds/1001/channels";

fn herald(key: &str) -> String {
    format!("{HERALD}/{key}")
}

fn second_binding(wanted: Value) -> (&'static str, Value) {
    ("bindings/1", json!({"agentId": "mother", "match": wanted}))
}

#[test]
fn a_sound_config_gives_no_finding() {
    assert_eq!(lint(&edited(&[]), &[]), []);
    let api_only = Document::parse("{agents: {list: [{id: 'ada'}, {id: 'bo'}]}}", &Env::default()).unwrap();
    assert_eq!(lint(&api_only, &[]), []);
}

#[test]
fn two_listeners_are_found_unless_they_hear_different_people() {
    assert_eq!(code_and_reason(&[(MOTHER_ROOMS, Value::Null)]), "two-listeners listener");
    let (users, mothers) = (herald("guilds/1001/users"), "channels/discord/accounts/mother/guilds/1001/users");
    assert_eq!(codes(&[(MOTHER_ROOMS, Value::Null), (&users, json!(["7"]))]), ["two-listeners"]);
    assert!(codes(&[(MOTHER_ROOMS, Value::Null), (&users, json!(["7"])), (mothers, json!(["42"]))]).is_empty());
}

#[test]
fn a_bound_room_that_admission_drops_names_the_rule() {
    let (finding, reason) =
        only(&[("bindings/0/match/peer/id", json!("2002")), ("bindings/1", team()["bindings"][0].clone())]);
    assert_eq!((finding.code.as_str(), reason.as_str()), ("binding-always-dropped", "room-not-listed"));
    assert!(
        finding.fix.contains("add \"2002\": {} to channels.discord.accounts.herald.guilds.1001.channels"),
        "{finding:?}"
    );
    let to_server = second_binding(json!({"channel": "discord", "accountId": "*", "guildId": "1002"}));
    assert_eq!(code_and_reason(&[to_server]), "binding-always-dropped guild-not-listed");
}

#[test]
fn a_room_for_listed_senders_is_not_taken_for_shut() {
    assert!(codes(&[(&herald("guilds/1001/roles"), json!(["5"]))]).is_empty());
    assert!(codes(&[(&herald("guilds/1001/users"), json!(["discord:7"]))]).is_empty());
    assert!(codes(&[(&herald("guilds/1001/users"), json!([]))]).contains(&"nobody-heard".to_owned()));
}

#[test]
fn a_mention_is_reported_only_when_nobody_asked_for_it() {
    let key = herald("guilds/1001/requireMention");
    assert_eq!(code_and_reason(&[(&key, Value::Null)]), "mention-by-default no-mention");
    assert!(codes(&[(&key, json!(true))]).is_empty());
    let whole_bot = ("bindings/0/match/peer", Value::Null);
    assert_eq!(codes(&[(&key, Value::Null), whole_bot.clone()]), ["mention-by-default"]);
    assert!(codes(&[(&key, Value::Null), whole_bot, (MOTHER_ROOMS, Value::Null)]).is_empty());
}

#[test]
fn a_binding_behind_an_equal_one_is_shadowed() {
    let same_room =
        |account| json!({"channel": "discord", "accountId": account, "peer": {"kind": "group", "id": "2001"}});
    let (finding, _) = only(&[second_binding(same_room("herald"))]);
    assert_eq!((finding.code.as_str(), finding.config_path.as_str()), ("shadowed-binding", "bindings[1]"));
    assert!(!codes(&[second_binding(same_room("*"))]).contains(&"shadowed-binding".to_owned()));
}

#[test]
fn a_binding_that_can_never_match_names_its_key() {
    for (wanted, key) in [
        (json!({"channel": "discrod"}), "channel"),
        (json!({"channel": "slack"}), "channel"),
        (json!({"channel": "discord"}), "accountId"),
        (json!({"channel": "discord", "accountId": "harold"}), "accountId"),
        (json!({"channel": "discord", "accountId": "*", "teamId": "T1"}), "teamId"),
        (
            json!({"channel": "discord", "accountId": "*", "guildId": "1", "peer": {"kind": "direct", "id": "7"}}),
            "guildId",
        ),
        (json!({"channel": "discord", "accountId": "*", "peer": {"kind": "channel", "id": "#general"}}), "peer.id"),
    ] {
        let (finding, _) = only(&[second_binding(wanted)]);
        assert_eq!(
            (finding.code.as_str(), finding.config_path),
            ("unmatchable-binding", format!("bindings[1].match.{key}"))
        );
    }
}

#[test]
fn an_agent_is_reached_by_an_edge_a_spawn_or_a_schedule() {
    let scribe = ("agents/list/2", json!({"id": "scribe"}));
    assert_eq!(codes(std::slice::from_ref(&scribe)), ["unreachable-agent"]);
    for way in [
        ("tools/agentToAgent/edges", json!([{"from": "herald", "to": "scribe"}])),
        ("agents/list/0/subagents", json!({"allowAgents": ["*"]})),
        ("agents/list/2/heartbeat", json!({})),
    ] {
        assert!(codes(&[scribe.clone(), way]).is_empty());
    }
    assert_eq!(
        codes(&[scribe, ("tools/agentToAgent/edges", json!([{"from": "scribe", "to": "herald"}]))]),
        ["unreachable-agent"]
    );
}

#[test]
fn a_server_list_can_contradict_the_group_policy() {
    let policy = herald("groupPolicy");
    assert_eq!(code_and_reason(&[(&policy, json!("open"))]), "group-policy-contradicted guild-not-listed");
    assert_eq!(
        codes(&[(&policy, json!("disabled"))]),
        ["unreachable-agent", "binding-always-dropped", "group-policy-contradicted"]
    );
    assert_eq!(code_and_reason(&[(&herald("dmPolicy"), json!("open"))]), "dm-policy-contradicted dm-not-allowed");
}

#[test]
fn a_map_of_only_disabled_rooms_silences_the_rest() {
    assert_eq!(code_and_reason(&[(&format!("{MOTHER_ROOMS}/*"), Value::Null)]), "only-disabled-rooms room-not-listed");
    let slack = |policy| ("channels/slack", json!({"groupPolicy": policy, "channels": {"C1": {"enabled": false}}}));
    assert_eq!(codes(&[slack("allowlist")]), ["only-disabled-rooms"]);
    assert!(!codes(&[slack("open")]).contains(&"only-disabled-rooms".to_owned()));
}

#[test]
fn an_accounts_map_hides_the_bases() {
    let base = |guild: &str| ("channels/discord/guilds", json!({guild: {}}));
    assert_eq!(codes(&[base("1002")]), ["hidden-base-entries"; 2]);
    assert!(codes(&[base("1001")]).is_empty());
}

#[test]
fn an_entry_under_a_name_matches_nothing() {
    assert_eq!(only(&[(&format!("{MOTHER_ROOMS}/공지사항"), json!({"enabled": false}))]).0.code, "not-an-id");
}

#[test]
fn a_telegram_group_needs_somebody_listed() {
    let telegram = |senders| {
        ("channels/telegram", json!({"groupAllowFrom": senders, "groups": {"-100": {"requireMention": true}}}))
    };
    assert_eq!(code_and_reason(&[telegram(json!([]))]), "nobody-heard sender-not-allowed");
    assert!(codes(&[telegram(json!(["7"]))]).is_empty());
}

#[test]
fn a_heard_room_with_no_agent_is_found() {
    let found = codes(&[("agents/list/0/default", Value::Null)]);
    assert_eq!(found, ["unreachable-agent", "unbound-room"]);
}

#[test]
fn a_misspelt_model_gets_the_nearest_and_a_new_one_can_be_declared() {
    let (finding, _) = only(&[("agents/list/1/model", json!("anthropic/claude-sonet-4-5"))]);
    assert!(finding.code == "unknown-model" && finding.fix.contains("\"anthropic/claude-sonnet-4-5\""), "{finding:?}");
    let newer = ("agents/list/1/model", json!("anthropic/claude-next"));
    let declared = |entry| ("models/providers/anthropic/models", json!([entry]));
    assert_eq!(codes(&[newer.clone(), declared(json!({"id": "claude-next"}))]), ["unpriced-model"]);
    assert!(codes(&[newer, declared(json!({"id": "claude-next", "cost": {"input": 1, "output": 2}}))]).is_empty());
}

#[test]
fn a_finding_never_shows_a_variables_value() {
    let (finding, _) = only(&[("agents/list/1/model", json!("${PRIVATE}"))]);
    assert!(!format!("{finding:?}").contains("hunter2"), "{finding:?}");
    assert_eq!(only(&[(&herald("token"), json!("${UNSET}"))]).0.code, "unset-variable");
}

#[test]
fn a_misspelt_tool_gets_the_nearest_in_any_list() {
    for (path, value) in [
        ("agents/list/1/tools/allow/0", json!("web_serch")),
        ("agents/list/1/tools/deny/0", json!("web_serch")),
        ("tools/tiers", json!({"web_serch": "red"})),
        (&herald("guilds/1001/tools"), json!({"deny": ["web_serch"]})),
    ] {
        let (finding, _) = only(&[(path, value)]);
        assert_eq!((finding.code.as_str(), finding.fix.as_str()), ("unknown-tool", "did you mean \"web_search\"?"));
    }
}

#[test]
fn an_allow_is_cancelled_by_a_deny_or_an_outer_layer() {
    for (path, value, cause) in [
        ("agents/list/1/tools/allow/0", json!("bash"), "agents.list[1].tools.deny[0]"),
        ("tools/deny", json!(["group:web"]), "tools.deny[0]"),
        ("tools/allow", json!(["read", "message"]), "tools.allow"),
        (&herald("guilds/1001/tools"), json!({"allow": ["read", "write"]}), "agents.list[1].tools.allow"),
    ] {
        let (finding, _) = only(&[(path, value)]);
        assert!(finding.code == "cancelled-allow" && finding.message.contains(cause), "{finding:?}");
    }
    assert!(codes(&[("agents/list/1/tools", json!({"allow": ["group:fs"], "deny": ["edit"]}))]).is_empty());
}

#[test]
fn workspaces_that_overlap_are_found() {
    for workspace in ["./workspaces/x/../mother/", "workspaces/mother/herald", "."] {
        assert_eq!(codes(&[("agents/list/1/workspace", json!(workspace))]), ["shared-workspace"], "{workspace}");
    }
    assert_eq!(
        codes(&[("agents/defaults/sharedFolders", json!({"all": {"path": "workspaces"}}))]),
        ["shared-workspace"]
    );
}

#[test]
fn dms_that_people_would_share_are_found() {
    assert_eq!(codes(&[("session/dmScope", json!("main"))]), ["shared-dms"]);
    assert_eq!(codes(&[("session/identityLinks", json!({"jay": ["discord:1", "discord:2"]}))]), ["shared-dms"]);
    assert!(codes(&[("session/identityLinks", json!({"jay": ["discord:1", "telegram:2"]}))]).is_empty());
}

#[test]
fn exec_is_reported_where_strangers_are_heard() {
    let mother = |key: &str| format!("channels/discord/accounts/mother/{key}");
    assert_eq!(
        code_and_reason(&[(&mother("dmPolicy"), json!("open")), (&mother("allowFrom"), json!(["*"]))]),
        "exec-for-strangers direct"
    );
    assert_eq!(codes(&[(&mother("guilds/*"), json!({}))]), ["exec-for-strangers"]);
    assert!(codes(&[(&mother("guilds/*"), json!({"tools": {"deny": ["exec"]}}))]).is_empty());
    let unasked = ("tools/tiers", json!({"exec": "green"}));
    assert_eq!(codes(std::slice::from_ref(&unasked)), ["exec-for-strangers"]);
    assert!(codes(&[unasked, (&mother("guilds/1001/users"), json!(["42"]))]).is_empty());
}

#[test]
fn owners_who_may_be_one_person_are_asked_about_until_a_link_says_who_the_first_is() {
    let owners = ("owners", json!(["discord:42", "discord:43", "api:jay"]));
    let (finding, _) = only(std::slice::from_ref(&owners));
    assert!(
        finding.fix.ends_with(r#"'{"session":{"identityLinks":{"owner":["discord:42","api:jay"]}}}'"#),
        "{finding:?}"
    );
    assert!(codes(&[owners, ("session", json!({"identityLinks": {"jay": ["discord:42"]}}))]).is_empty());
    assert!(codes(&[("owners", json!(["discord:42", "discord:43"]))]).is_empty());
}

#[test]
fn approvals_that_nobody_would_give_are_found() {
    assert_eq!(codes(&[("owners", json!(["telegram:42"]))]), ["no-owner"]);
    assert_eq!(codes(&[("owners/1", json!("42"))]), ["not-an-owner"]);
    assert_eq!(
        codes(&[("cron/jobs", json!([{"id": "nightly", "every": "1h", "message": "Tidy up"}]))]),
        ["unattended-red-tool"]
    );
    assert_eq!(lint(&edited(&[]), &["mother".to_owned()])[0].code, "unattended-red-tool");
}

#[test]
fn accounts_need_a_token_each() {
    assert_eq!(codes(&[(&herald("token"), Value::Null)]), ["missing-token"]);
    assert_eq!(codes(&[(&herald("token"), json!("one"))]), ["shared-token"]);
}

#[test]
fn a_failed_route_test_is_an_error() {
    let event = json!({"channel": "discord", "accountId": "herald", "peer": {"kind": "channel", "id": "2001"}, "guildId": "1001"});
    let expecting = |agent: Value| edited(&[("routeTests", json!([{"event": event, "expect": agent}]))]);
    assert!(vet(expecting(json!("herald")).text(), &Env::default(), &[]).is_ok());
    for wrong in [json!("mother"), Value::Null] {
        let errors = vet(expecting(wrong).text(), &Env::default(), &[]).unwrap_err();
        assert!(errors[0].code == "route-test" && errors[0].message.contains("herald does"), "{errors}");
    }
}

#[test]
fn a_change_shows_the_routes_and_permissions_that_move() {
    let before = edited(&[]);
    assert_eq!(effects(&before, &before), Default::default());

    let after =
        edited(&[(&herald("guilds/1001/requireMention"), json!(true)), ("agents/list/1/tools/allow/0", json!("cron"))]);
    let moved = effects(&before, &after);
    let routes: Vec<_> =
        moved.routes.iter().map(|it| format!("{}: {} > {}", it.message, it.before, it.after)).collect();
    assert_eq!(
        routes,
        ["discord channel 2001 of server 1001, bot herald: a message: herald answers > kept as context"]
    );
    let [permission] = moved.permissions.as_slice() else { panic!("{moved:?}") };
    assert_eq!(
        (permission.subject.as_str(), &permission.gained, permission.lost.len()),
        ("agent herald", &vec!["cron (yellow)".to_owned()], 0)
    );
}

#[test]
fn a_sender_who_is_let_in_is_a_route_that_moves() {
    let users = herald("guilds/1001/users");
    let moved = effects(&edited(&[(&users, json!(["7"]))]), &edited(&[(&users, json!(["7", "8"]))]));
    assert!(
        !moved.routes.is_empty()
            && moved.routes.iter().all(|it| it.message.ends_with("from 8") && it.after == "herald answers"),
        "{moved:?}"
    );
}
