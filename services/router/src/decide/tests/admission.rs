use super::*;

/// Each case is a platform's keys, changes to the message, the verdict, and the last step's path in the platform.
fn check(channel: &str, base: &Value, cases: &[(Value, Value, &str, &str)]) {
    for (keys, changes, expected, path) in cases {
        let rules = rules(json!({"channels": {channel: keys}}));
        let mut spec = json!({"channel": channel, "mentions": ["default"]});
        spec.as_object_mut().unwrap().extend([base, changes].iter().flat_map(|part| part.as_object().unwrap().clone()));
        let decision = decided(&rules, &event(spec));
        assert_eq!(verdict(&decision), *expected, "{keys} {changes}");
        let last = decision.steps.last().unwrap();
        assert_eq!((last.passed, decision.fix.is_empty()), (path.is_empty(), path.is_empty()), "{keys} {changes}");
        if !path.is_empty() {
            assert_eq!(last.config_path, format!("channels.{channel}.{path}"), "{keys} {changes}");
        }
    }
}

fn guild(entry: Value) -> Value {
    json!({"guilds": {"1001": entry}})
}

#[test]
fn discord_rooms() {
    let (same, unmentioned) = (|| json!({}), || json!({"mentions": []}));
    let thread = json!({"peer": {"kind": "channel", "id": "2900"}, "parentPeer": {"kind": "channel", "id": "2001"}});
    let cases = [
        (json!({}), same(), "guild-not-listed", "guilds"),
        (json!({"enabled": false}), same(), "account-disabled", "enabled"),
        (json!({"groupPolicy": "open"}), same(), "ada mentioned", ""),
        (json!({"groupPolicy": "open"}), json!({"accountId": "other"}), "unknown-account", "accounts"),
        (json!({"groupPolicy": "disabled", "guilds": {"1001": {}}}), same(), "rooms-disabled", "groupPolicy"),
        (json!({"groupPolicy": "open", "guilds": {"1002": {}}}), same(), "guild-not-listed", "guilds"),
        (json!({"guilds": {"*": {}}}), same(), "ada mentioned", ""),
        (guild(json!({"channels": {}})), same(), "ada mentioned", ""),
        (guild(json!({"channels": {"2002": {"enabled": false}}})), same(), "room-not-listed", "guilds.1001.channels"),
        (guild(json!({"channels": {"2002": {"enabled": false}, "*": {}}})), same(), "ada mentioned", ""),
        (guild(json!({"channels": {"2001": {}}})), thread.clone(), "ada mentioned", ""),
        (
            guild(json!({"channels": {"2001": {"enabled": false}, "*": {}}})),
            thread,
            "room-disabled",
            "guilds.1001.channels.2001.enabled",
        ),
        (guild(json!({})), unmentioned(), "no-mention", "guilds.1001.requireMention"),
        (guild(json!({"requireMention": false})), unmentioned(), "ada listener", ""),
        (json!({"requireMention": false, "guilds": {"1001": {}}}), unmentioned(), "ada listener", ""),
        (
            guild(json!({"channels": {"2001": {}, "*": {"requireMention": false}}})),
            unmentioned(),
            "no-mention",
            "guilds.1001.channels.2001.requireMention",
        ),
    ];
    check("discord", &json!({}), &cases);
}

#[test]
fn discord_senders() {
    let listening = |allow_bots| json!({"allowBots": allow_bots, "guilds": {"1001": {"requireMention": false}}});
    let (bot, quiet_bot) = (|| json!({"senderIsBot": true}), || json!({"senderIsBot": true, "mentions": []}));
    let cases = [
        (guild(json!({"users": ["discord:42"]})), json!({}), "ada mentioned", ""),
        (guild(json!({"users": ["<@42>"]})), json!({}), "ada mentioned", ""),
        (guild(json!({"users": ["telegram:42", "420"]})), json!({}), "sender-not-allowed", "guilds.1001.users"),
        (guild(json!({"users": []})), json!({}), "sender-not-allowed", "guilds.1001.users"),
        (guild(json!({"users": ["1"], "roles": ["7"]})), json!({"roles": ["6", "7"]}), "ada mentioned", ""),
        (guild(json!({"roles": ["7"]})), json!({"roles": ["6"]}), "sender-not-allowed", "guilds.1001.roles"),
        (
            guild(json!({"users": ["42"], "channels": {"2001": {"users": ["1"]}}})),
            json!({}),
            "sender-not-allowed",
            "guilds.1001.channels.2001.users",
        ),
        (guild(json!({})), bot(), "bot", "allowBots"),
        (listening(json!("mentions")), bot(), "ada mentioned", ""),
        (listening(json!("mentions")), quiet_bot(), "no-mention", "allowBots"),
        (listening(json!(true)), quiet_bot(), "ada listener", ""),
    ];
    check("discord", &json!({}), &cases);
}

#[test]
fn an_accounts_map_replaces_the_bases_whole() {
    let keys = json!({"guilds": {"1001": {}}, "accounts": {"default": {}, "own": {"guilds": {"1002": {}}}}});
    let cases = [
        (keys.clone(), json!({}), "ada mentioned", ""),
        (keys, json!({"accountId": "own"}), "guild-not-listed", "accounts.own.guilds"),
    ];
    check("discord", &json!({}), &cases);
}

#[test]
fn telegram_groups_and_topics() {
    let group = |entry| json!({"groupAllowFrom": ["*"], "groups": {"-100": entry}});
    let topic = |number: u32| json!({"peer": {"kind": "group", "id": format!("-100:topic:{number}")}, "mentions": []});
    let one_topic =
        group(json!({"groupPolicy": "disabled", "topics": {"2": {"groupPolicy": "open", "requireMention": false}}}));
    let cases = [
        (json!({"groupAllowFrom": ["42"]}), json!({}), "room-not-listed", "groups"),
        (json!({"groupPolicy": "open"}), json!({}), "ada mentioned", ""),
        (json!({"groupPolicy": "open", "groups": {"-200": {}}}), json!({}), "room-not-listed", "groups"),
        (json!({"groups": {"-100": {}}}), json!({}), "sender-not-allowed", "groupAllowFrom"),
        (json!({"allowFrom": ["tg:42"], "groups": {"-100": {}}}), json!({}), "ada mentioned", ""),
        (
            json!({"allowFrom": ["42"], "groupAllowFrom": ["1"], "groups": {"-100": {}}}),
            json!({}),
            "sender-not-allowed",
            "groupAllowFrom",
        ),
        (group(json!({"allowFrom": ["1"]})), topic(2), "sender-not-allowed", "groups.-100.allowFrom"),
        (group(json!({"requireMention": false, "topics": {"2": {}}})), topic(2), "ada listener", ""),
        (one_topic.clone(), topic(2), "ada listener", ""),
        (one_topic, topic(3), "rooms-disabled", "groups.-100.groupPolicy"),
        (
            json!({"groupPolicy": "open", "groups": {"-100": {}, "*": {"requireMention": false}}}),
            topic(2),
            "ada listener",
            "",
        ),
    ];
    check("telegram", &json!({"guildId": null, "peer": {"kind": "group", "id": "-100"}}), &cases);
}

#[test]
fn slack_channels() {
    let unmentioned = || json!({"mentions": []});
    let cases = [
        (json!({}), json!({}), "room-not-listed", "channels"),
        (json!({"groupPolicy": "open", "channels": {"C2": {}}}), json!({}), "ada mentioned", ""),
        (json!({"channels": {"C1": {}, "*": {"requireMention": false}}}), unmentioned(), "ada listener", ""),
        (json!({"channels": {"C1": {}, "*": {"users": ["U2"]}}}), json!({}), "sender-not-allowed", "channels.*.users"),
        (json!({"channels": {"C1": {"enabled": true}, "*": {"enabled": false}}}), json!({}), "ada mentioned", ""),
        (
            json!({"allowBots": true, "channels": {"C1": {"allowBots": false}}}),
            json!({"senderIsBot": true}),
            "bot",
            "channels.C1.allowBots",
        ),
    ];
    check("slack", &json!({"guildId": null, "senderId": "U1", "peer": {"kind": "channel", "id": "C1"}}), &cases);
}

#[test]
fn private_messages() {
    let widened = json!({"allowFrom": ["1"], "accounts": {"default": {"dmPolicy": "open", "allowFrom": ["*"]}}});
    let cases = [
        (json!({}), json!({}), "pairing", "dmPolicy"),
        (json!({"allowFrom": ["42"]}), json!({}), "ada direct", ""),
        (json!({"dmPolicy": "allowlist", "allowFrom": ["1"]}), json!({}), "dm-not-allowed", "allowFrom"),
        (json!({"dmPolicy": "open"}), json!({}), "dm-not-allowed", "allowFrom"),
        (json!({"dmPolicy": "open", "allowFrom": ["*"]}), json!({}), "ada direct", ""),
        (json!({"dmPolicy": "disabled", "allowFrom": ["42"]}), json!({}), "dm-disabled", "dmPolicy"),
        (widened, json!({}), "dm-not-allowed", "allowFrom"),
    ];
    check("telegram", &json!({"guildId": null, "peer": {"kind": "direct", "id": "42"}}), &cases);
}

#[test]
fn pairing_opens_private_messages_and_no_room() {
    let paired = Facts { paired: true, ..Facts::default() };
    let pairing = rules(json!({"channels": {"telegram": {"groups": {"-100": {"requireMention": false}}}}}));
    let in_group = event(json!({"channel": "telegram", "peer": {"kind": "group", "id": "-100"}}));
    assert_eq!(verdict(&decide(&pairing, &private("telegram", "42"), &paired)), "ada direct");
    assert_eq!(verdict(&decide(&pairing, &in_group, &paired)), "sender-not-allowed");
    let listed_only = rules(json!({"channels": {"telegram": {"dmPolicy": "allowlist"}}}));
    assert_eq!(verdict(&decide(&listed_only, &private("telegram", "42"), &paired)), "dm-not-allowed");
}

#[test]
fn an_unmentioned_message_is_context_unless_no_history_is_kept() {
    for (limit, outcome) in [(5, Outcome::Context), (0, Outcome::Drop)] {
        let rules = rules(json!({"channels": {"discord": {"historyLimit": limit, "guilds": {"1001": {}}}}}));
        let decision = decided(&rules, &event(json!({})));
        assert_eq!(decision.outcome(), outcome);
        assert!(decision.steps.last().unwrap().is_default);
    }
}
