mod admission;
mod responders;

use guildhall_config::{Document, Env};
use guildhall_proto::common::Event;
use guildhall_proto::router::{Decision, Outcome};
use serde_json::{Value, json};

use super::{Facts, Rules, answering, decide, routes};

/// Agent `ada`, unless the config has its own.
pub(crate) fn rules(mut config: Value) -> Rules {
    if config["agents"].is_null() {
        config["agents"] = json!({"list": [{"id": "ada"}]});
    }
    Rules::new(&Document::parse(&format!("{config:#}"), &Env::default()).unwrap())
}

/// Sender 42 says "hello" in Discord channel 2001 of server 1001, but for `changes`.
pub(crate) fn event(changes: Value) -> Event {
    let mut spec = json!({
        "channel": "discord", "guildId": "1001", "peer": {"kind": "channel", "id": "2001"},
        "senderId": "42", "text": "hello",
    });
    spec.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    serde_json::from_value::<guildhall_config::EventSpec>(spec).unwrap().event()
}

fn private(channel: &str, sender: &str) -> Event {
    event(json!({"channel": channel, "guildId": null, "senderId": sender, "peer": {"kind": "direct", "id": sender}}))
}

fn decided(rules: &Rules, event: &Event) -> Decision {
    decide(rules, event, &Facts::default())
}

/// Who answers and why, as `ada+bo mentioned`, or only the reason.
fn verdict(decision: &Decision) -> String {
    format!("{} {}", answering(decision).collect::<Vec<_>>().join("+"), decision.reason).trim().to_owned()
}

#[test]
fn a_binding_of_kind_group_takes_a_discord_channel_and_its_threads() {
    let rules = rules(json!({
        "agents": {"list": [{"id": "ada", "default": true}, {"id": "bo"}, {"id": "cy"}]},
        "channels": {"discord": {"groupPolicy": "open", "requireMention": false}},
        "bindings": [
            {"agentId": "bo", "match": {"channel": "discord", "peer": {"kind": "group", "id": "2001"}}},
            {"agentId": "cy", "match": {"channel": "discord", "peer": {"kind": "channel", "id": "2901"}}},
        ],
    }));
    let thread =
        |id| event(json!({"peer": {"kind": "channel", "id": id}, "parentPeer": {"kind": "channel", "id": "2001"}}));
    assert_eq!(verdict(&decided(&rules, &event(json!({})))), "bo listener");
    assert_eq!(verdict(&decided(&rules, &thread("2901"))), "cy listener");
    let inherited = &decided(&rules, &thread("2900")).assignments[0];
    assert_eq!((&*inherited.session_key, &*inherited.audience), ("agent:bo:discord:channel:2900", "room:discord:2001"));
}

#[test]
fn with_several_agents_and_no_default_an_unbound_message_is_dropped() {
    let rules = rules(json!({
        "agents": {"list": [{"id": "ada"}, {"id": "bo"}]},
        "channels": {"discord": {"groupPolicy": "open", "allowFrom": ["42"]}},
    }));
    for event in [event(json!({"mentions": ["default"]})), private("discord", "42")] {
        let decision = decided(&rules, &event);
        assert_eq!((decision.outcome(), &*decision.reason), (Outcome::Drop, "no-binding"));
        assert!(decision.fix.contains("accountId: \"default\""), "{}", decision.fix);
    }
}

#[test]
fn no_dm_scope_merges_two_people_and_a_link_merges_one() {
    let open = json!({"dmPolicy": "open", "allowFrom": ["*"]});
    for scope in ["main", "per-peer", "per-channel-peer", "per-account-channel-peer"] {
        let rules = rules(json!({
            "channels": {"discord": open, "telegram": open},
            "session": {"dmScope": scope, "identityLinks": {"mina": ["discord:1", "telegram:2", "9"]}},
        }));
        let transcript = |channel, sender| {
            let assignment = decided(&rules, &private(channel, sender)).assignments.remove(0);
            (assignment.session_key, assignment.audience)
        };
        assert_ne!(transcript("discord", "3"), transcript("discord", "4"), "{scope}");
        assert_ne!(transcript("discord", "3"), transcript("telegram", "3"), "{scope}");
        assert_ne!(transcript("api", "Jay"), transcript("api", "jay"), "{scope}");
        for impostor in [transcript("api", "mina"), transcript("api", "9"), transcript("telegram", "1")] {
            assert_ne!(transcript("discord", "1").1, impostor.1, "{scope}");
        }
        let is_merged = transcript("discord", "1") == transcript("telegram", "2");
        assert_eq!(is_merged, matches!(scope, "main" | "per-peer"), "{scope}");
    }
}

#[test]
fn an_auto_thread_has_the_session_that_its_later_messages_continue() {
    let rules =
        rules(json!({"channels": {"discord": {"guilds": {"1001": {"channels": {"2001": {"autoThread": true}}}}}}}));
    let mut opening = event(json!({"mentions": ["default"]}));
    opening.message_id = "discord:3001".into();
    opening.reply_address = Some(guildhall_proto::common::Address { reply_to_id: "3001".into(), ..Default::default() });
    let mut later =
        event(json!({"peer": {"kind": "channel", "id": "3001"}, "parentPeer": {"kind": "channel", "id": "2001"}}));
    assert_eq!(verdict(&decided(&rules, &later)), "no-mention");
    later.in_own_thread = true;
    let [opening, later] = [opening, later].map(|event| decided(&rules, &event));
    assert_eq!(verdict(&later), "ada thread");
    assert_eq!(opening.assignments[0].session_key, later.assignments[0].session_key);
}

#[test]
fn commands_need_no_mention_and_an_owners_are_heard_in_any_room() {
    let rules = rules(json!({"owners": ["discord:1"], "channels": {"discord": {"guilds": {"1001": {}}}}}));
    for (sender, guild, text, expected) in [
        ("42", "1001", "/new", (Outcome::Answer, "command")),
        ("42", "1001", " @ada /Reset and go on", (Outcome::Answer, "command")),
        ("42", "1001", "/whoami", (Outcome::Workflow, "command")),
        ("42", "1001", "/approve 4F7K", (Outcome::Drop, "not-owner")),
        ("42", "1001", "/why", (Outcome::Drop, "not-owner")),
        ("42", "1001", "/newer", (Outcome::Context, "no-mention")),
        ("42", "1001", "/new@other_bot", (Outcome::Context, "no-mention")),
        ("42", "1001", "say /approve 4F7K", (Outcome::Context, "no-mention")),
        ("42", "1002", "/whoami", (Outcome::Drop, "guild-not-listed")),
        ("1", "1002", "/why", (Outcome::Workflow, "command")),
        ("1", "1002", "/new", (Outcome::Drop, "guild-not-listed")),
    ] {
        let decision = decided(&rules, &event(json!({"senderId": sender, "guildId": guild, "text": text})));
        assert_eq!((decision.outcome(), &*decision.reason), expected, "{text} from {sender}");
    }
}

#[test]
fn the_routes_table_says_who_answers_where() {
    let rules = rules(json!({
        "agents": {"list": [{"id": "ada", "default": true}, {"id": "bo"}]},
        "channels": {"discord": {"dmPolicy": "disabled", "guilds": {"1001": {"channels": {
            "2001": {"requireMention": false, "agents": ["bo"]}, "2002": {"users": ["42"]},
        }}}}},
        "bindings": [
            {"agentId": "bo", "match": {"channel": "discord", "peer": {"kind": "channel", "id": "2002"}}},
            {"agentId": "bo", "match": {"channel": "discord", "peer": {"kind": "channel", "id": "2003"}}},
        ],
    }));
    let rows = routes(&rules).into_iter().map(|row| {
        let rule = row.step.unwrap().rule;
        format!("{}|{}{:?}|{}|{}|{rule}", row.place, row.agent_id, row.other_agent_ids, row.answers, row.senders)
    });
    let expected = [
        "private messages|[]|nothing||dm-policy",
        "channel 2001 of server 1001|ada[\"bo\"]|all|anyone|binding",
        "channel 2002 of server 1001|bo[]|mentions|1 user|binding",
        "any other channel of server 1001|[]|nothing||channel",
        "channel 2003 of server 1001|[]|nothing||channel",
        "any other server|[]|nothing||guild",
    ];
    assert_eq!(rows.collect::<Vec<_>>(), expected);
}
