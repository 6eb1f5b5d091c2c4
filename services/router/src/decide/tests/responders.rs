use super::*;

const ROLES: [&str; 3] = ["commander", "engineer", "thinker"];

fn agents() -> Value {
    json!({"list": [
        {"id": "commander", "default": true, "identity": {"name": "Commander"}},
        {"id": "engineer", "groupChat": {"mentionPatterns": ["@engineer\\b", "\\b엔지니어\\b"]}},
        {"id": "thinker", "identity": {"name": "사상가", "emoji": "🔎"}},
        {"id": "outsider", "identity": {"name": "Outsider"}},
    ]})
}

fn a_bot_each(discord: Value) -> Rules {
    let bindings = ROLES.map(|role| json!({"agentId": role, "match": {"channel": "discord", "accountId": role}}));
    rules(json!({"agents": agents(), "bindings": bindings, "channels": {"discord": discord}}))
}

fn listening_commander() -> Rules {
    let listens = json!({"guilds": {"1001": {"requireMention": false}}});
    a_bot_each(json!({"guilds": {"1001": {}}, "accounts": {"engineer": {}, "commander": listens, "thinker": {}}}))
}

fn copy_for(account: &str, changes: &Value) -> Event {
    Event { account_id: account.to_owned(), ..event(changes.clone()) }
}

#[test]
fn whichever_copy_comes_first_mention_beats_reply_and_reply_beats_listener() {
    let rules = listening_commander();
    for (changes, expected) in [
        (json!({}), "commander listener"),
        (json!({"mentions": ["engineer"]}), "engineer mentioned"),
        (json!({"replyTo": "thinker"}), "thinker replied-to"),
        (json!({"replyTo": "thinker", "mentions": ["engineer"]}), "engineer mentioned"),
        (json!({"replyTo": "thinker", "text": "엔지니어한테 물어봐"}), "engineer mentioned"),
        (json!({"text": "사상가님, @Engineer"}), "engineer+thinker mentioned"),
        (json!({"text": "🔎 this", "mentions": ["thinker"]}), "thinker mentioned"),
        (json!({"text": "@Outsider, help"}), "commander listener"),
        (json!({"text": "@engineering is hard"}), "commander listener"),
    ] {
        for account in ROLES {
            let decision = decided(&rules, &copy_for(account, &changes));
            assert_eq!(verdict(&decision), expected, "{changes} by {account}");
            assert!(decision.assignments.iter().all(|assignment| assignment.account_id == assignment.agent_id));
        }
    }
}

#[test]
fn of_two_listeners_the_first_answers() {
    let rules =
        a_bot_each(json!({"guilds": {"1001": {"requireMention": false}}, "accounts": {"thinker": {}, "engineer": {}}}));
    for account in ["engineer", "thinker"] {
        assert_eq!(verdict(&decided(&rules, &copy_for(account, &json!({})))), "thinker listener");
    }
}

#[test]
fn an_absent_account_never_wins() {
    let rules = listening_commander();
    let named = json!({"text": "@engineer", "mentions": ["engineer"], "absent": ["engineer"]});
    assert_eq!(verdict(&decided(&rules, &copy_for("thinker", &named))), "commander listener");
    assert_eq!(verdict(&decided(&rules, &copy_for("thinker", &json!({"absent": ["commander"]})))), "no-mention");
}

#[test]
fn an_account_that_refuses_the_sender_is_not_reached_through_anothers_copy() {
    let private = json!({"guilds": {"1001": {"users": ["1"]}}});
    let rules = a_bot_each(json!({"guilds": {"1001": {}}, "accounts": {"commander": private, "thinker": {}}}));
    let called = json!({"text": "Commander!", "mentions": ["commander"]});
    assert_eq!(verdict(&decided(&rules, &copy_for("thinker", &called))), "no-mention");
}

#[test]
fn a_bot_that_does_not_list_the_room_can_be_named_but_listens_only_by_its_own_copy() {
    let accounts = json!({"commander": {"requireMention": false}, "engineer": {}, "thinker": {}});
    let rules = a_bot_each(json!({"groupPolicy": "open", "accounts": accounts}));
    let live = |account, changes| {
        verdict(&decide(&rules, &copy_for(account, &changes), &Facts { live: true, ..Facts::default() }))
    };
    assert_eq!(live("thinker", json!({})), "no-mention");
    assert_eq!(live("commander", json!({})), "commander listener");
    assert_eq!(live("commander", json!({"text": "@engineer"})), "engineer mentioned");
    assert_eq!(live("commander", json!({"text": "@engineer", "absent": ["engineer"]})), "commander listener");
}

#[test]
fn one_bot_speaks_for_the_agents_that_the_room_lists() {
    let room = json!({"requireMention": false, "agents": ["engineer", "thinker"]});
    let rules = rules(json!({"agents": agents(), "channels": {"discord": {"guilds": {"1001": room}}}}));
    for (changes, expected) in [
        (json!({"text": "@engineer look"}), "engineer mentioned"),
        (json!({"text": "@bot @engineer look", "mentions": ["default"]}), "engineer mentioned"),
        (json!({"text": "@bot look", "mentions": ["default"]}), "commander mentioned"),
        (json!({"text": "Commander and 사상가"}), "commander+thinker mentioned"),
        (json!({"text": "@outsider look"}), "commander listener"),
        (json!({"text": "@engineer /new"}), "engineer command"),
    ] {
        assert_eq!(verdict(&decided(&rules, &event(changes.clone()))), expected, "{changes}");
    }
    for (author, expected) in [("thinker", "thinker replied-to"), ("outsider", "commander replied-to")] {
        let reply = Event { reply_to_agent_id: author.to_owned(), ..event(json!({"replyTo": "default"})) };
        assert_eq!(verdict(&decided(&rules, &reply)), expected);
    }
}

#[test]
fn a_pattern_that_the_team_shares_calls_one_agent() {
    let rules = rules(json!({
        "agents": agents(),
        "messages": {"groupChat": {"mentionPatterns": ["hey team"]}},
        "channels": {"discord": {"guilds": {"1001": {"agents": ["thinker", "outsider"]}}}},
    }));
    assert_eq!(verdict(&decided(&rules, &event(json!({"text": "Hey team"})))), "commander mentioned");
}
