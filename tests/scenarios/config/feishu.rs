//! The config of Feishu and Lark: the two names, the two kinds of id, and OpenClaw's keys.

use guildhall_tests::platforms::{FakeChat, Platform, ROOM};
use guildhall_tests::{Reply, Site, Stack, Value, json};

use super::import_team::{ask, import, job, put, replied, said, sessions, start, vacant};
use super::{CONFIG, findings};

fn site_with(channels: Value, more: Value) -> Site {
    let mut config = more;
    config["channels"] = channels;
    Stack::with(config).offline()
}

/// Each finding about ids, by its code and path.
async fn cautions(site: &Site) -> Vec<String> {
    let text = |finding: &Value, key: &str| finding[key].as_str().unwrap_or_default().to_owned();
    let all = findings(site).await.into_iter().map(|it| format!("{} {}", text(&it, "code"), text(&it, "configPath")));
    all.filter(|finding| finding.starts_with("id-")).collect()
}

#[tokio::test]
async fn a_section_named_lark_is_routed_explained_and_changed_under_that_name() {
    let chat = FakeChat::start(Platform::Feishu, &["ada"]).await;
    let mut section = chat.channels(json!({ "systemPrompt": "Answer in haiku." }))["feishu"].take();
    section["domain"] = section.as_object_mut().unwrap().remove("apiUrl").unwrap();
    section["connectionMode"] = "websocket".into();
    section["groupAllowFrom"] = json!([chat.room_id("second")]);
    let bindings = json!([{ "agentId": "bo", "match": { "channel": "lark", "accountId": "ada" } }]);
    let agents = json!({ "list": [{ "id": "ada", "default": true }, { "id": "bo" }] });
    let builder = Stack::with(json!({ "agents": agents, "bindings": bindings, "channels": { "lark": section } }));
    builder.model.respond(|_| Reply::text("Moved in."));
    let stack = builder.start().await;
    chat.connected().await;

    assert!(ask(&stack, &chat, chat.say("jay", "hello").mention("ada")).await.1.contains("Answer in haiku."));
    ask(&stack, &chat, chat.say("jay", "hello").mention("ada").room("second")).await;
    let third = chat.room_id("third");
    let explain = ["explain", "--channel", "lark", "--room", &third, "--mention", "ada", "--json"];
    let refused = stack.cli(&explain).await.json();
    assert_eq!(refused["steps"].as_array().unwrap().last().unwrap()["configPath"], "channels.lark.groups");
    stack.cli(&["channels", "add", "lark", "--account", "ada", "--room", &third]).await.ok();
    assert_eq!(stack.cli(&explain).await.json()["agent"], "bo");
    assert!(!stack.read(CONFIG).contains("feishu"));

    let both = site_with(json!({ "lark": {}, "feishu": {} }), json!({}));
    assert!(findings(&both).await[0]["message"].as_str().unwrap().contains("are one platform"));
    let elsewhere = site_with(json!({ "feishu": { "domain": "larksuite" } }), json!({}));
    assert_eq!(findings(&elsewhere).await[0]["configPath"], "channels.feishu.domain");
}

#[tokio::test]
async fn lint_names_each_id_that_can_match_nobody() {
    let keys = |kind: &str| {
        let accounts =
            json!({ "a": { "appId": "cli_a", "appSecret": "a" }, "b": { "appId": "cli_b", "appSecret": "b" } });
        let groups = json!({ "oc_1": { "allowFrom": ["on_1"] } });
        json!({ "feishu": { "userIdType": kind, "allowFrom": ["ou_1"], "groups": groups, "accounts": accounts } })
    };
    let owners = json!({ "owners": ["feishu:ou_1"] });
    let mut found = cautions(&site_with(keys("union_id"), owners.clone())).await;
    found.sort();
    assert_eq!(found, ["id-of-another-kind channels.feishu.allowFrom", "id-of-another-kind owners"]);
    let mut found = cautions(&site_with(keys("open_id"), owners)).await;
    found.sort();
    assert_eq!(
        found,
        ["id-for-each-bot channels.feishu.userIdType", "id-of-another-kind channels.feishu.groups.oc_1.allowFrom"]
    );
}

#[tokio::test]
async fn an_openclaw_team_moves_in_with_its_open_ids_its_groups_and_its_conversations() {
    let (chat, builder) = (FakeChat::start(Platform::Feishu, &["default"]).await, vacant());
    let (site, keys) = (&builder.site, chat.tokens("default"));
    let [jay, mina] = ["jay", "mina"].map(|name| chat.open_id("default", name));
    let [general, second] = [ROOM, "second"].map(|name| chat.room_id(name));
    let feishu = json!({
        "appId": keys["appId"], "appSecret": keys["appSecret"], "domain": "lark", "connectionMode": "webhook",
        "encryptKey": "not-needed-any-more", "allowFrom": [format!("feishu:{jay}")], "groupPolicy": "allowlist",
        "groupAllowFrom": [second], "groupSenderAllowFrom": [jay],
        "groups": { "*": { "requireMention": false }, &general: { "allowFrom": [jay, mina] } },
    });
    let config = json!({
        "agents": { "defaults": { "model": "anthropic/claude-sonnet-4-6" } }, "channels": { "feishu": feishu },
        "session": { "dmScope": "per-channel-peer" }, "commands": { "ownerAllowFrom": [format!("feishu:{jay}")] },
    });
    put(site, "openclaw.json", &config);
    site.write("../state/.env", "ANTHROPIC_API_KEY=sk-ant-api03-the-teams-own-key\n");
    put(site, "credentials/feishu-default-allowFrom.json", &json!({ "allowFrom": [mina] }));
    let delivery = json!({ "mode": "announce", "channel": "feishu", "to": format!("chat:{general}") });
    put(site, "cron/jobs.json", &json!({ "jobs": [job("news", delivery)] }));
    let session = |key: String, words: &str| {
        (format!("agent:main:feishu:{key}"), json!({}), vec![said(words), replied("Noted.")])
    };
    sessions(
        site,
        vec![session(format!("direct:{mina}"), "my diagnosis"), session(format!("group:{general}"), "lunch at noon")],
    );

    let report = import(site, &[]).await;
    assert_eq!((&report["conversations"], &report["pairings"]), (&json!(2), &json!(1)), "{report:#}");
    assert!(
        ["only the long connection", "encryptKey", "keep their open ids"]
            .iter()
            .all(|it| report.to_string().contains(it))
    );
    let written = site.read(CONFIG);
    assert!(written.contains("${FEISHU_APP_SECRET}") && written.contains("domain: \"lark\""), "{written}");
    assert_eq!(cautions(site).await, [""; 0]);
    for (room, sender, reason) in [
        (&second, &jay, "listener"),
        (&second, &mina, "sender-not-allowed"),
        (&"oc_9".to_owned(), &jay, "room-not-listed"),
    ] {
        let decided = site.cli(&["explain", "--channel", "feishu", "--room", room, "--sender", sender, "--json"]).await;
        assert_eq!(decided.json()["reason"], reason);
    }

    let stack = start(builder, &chat).await;
    let (answer, request) = ask(&stack, &chat, chat.say("mina", "and?").dm("default")).await;
    assert!(request.contains("my diagnosis") && answer.dm_with == Some(chat.user_id("mina")));
    assert!(ask(&stack, &chat, chat.say("mina", "and?").mention("default")).await.1.contains("lunch at noon"));
    assert!(ask(&stack, &chat, chat.say("jay", "hello").dm("default")).await.1.contains("your owner"));
    let jobs = stack.cli(&["cron", "list", "--json"]).await.json();
    stack.cli(&["cron", "run", jobs["schedules"][0]["id"].as_str().unwrap()]).await.ok();
    assert_eq!(chat.wait_posts(4).await[3].room, general);
}
