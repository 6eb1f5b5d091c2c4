//! An import of OpenClaw's WhatsApp, which is a linked phone.

use guildhall_tests::platforms::{FakeChat, Platform};
use guildhall_tests::{Reply, json};

use super::import_team::{ask, import, put, vacant};

#[tokio::test]
async fn whatsapps_rules_and_people_carry_over_and_the_report_says_what_the_cloud_api_needs() {
    let (chat, builder) = (FakeChat::start(Platform::WhatsApp, &["ada"]).await, vacant());
    let [jay, kim] = ["jay", "kim"].map(|name| format!("+{}", chat.user_id(name)));
    let group = "120363403215116621@g.us";
    let whatsapp = json!({
        "dmPolicy": "pairing", "allowFrom": [jay], "selfChatMode": true, "sendReadReceipts": false, "mediaMaxMb": 5,
        "ackReaction": { "emoji": "👀", "direct": true, "group": "mentions" },
        "groupPolicy": "allowlist", "groups": { group: { "requireMention": true } },
    });
    let bind = |agent, kind, id: &str| {
        let peer = json!({ "kind": kind, "id": id });
        json!({ "agentId": agent, "match": { "channel": "whatsapp", "peer": peer } })
    };
    let agents = json!([{ "id": "main", "default": true }, { "id": "tutor" }]);
    let source = json!({
        "agents": { "defaults": { "model": "openai/gpt-5" }, "list": agents },
        "env": { "OPENAI_API_KEY": "sk-test-0123456789" },
        "bindings": [bind("tutor", "direct", &kim), bind("tutor", "group", group)],
        "commands": { "ownerAllowFrom": [format!("whatsapp:{jay}")] },
        "channels": { "whatsapp": whatsapp },
    });
    put(&builder.site, "openclaw.json", &source);
    put(&builder.site, "credentials/whatsapp-allowFrom.json", &json!({ "version": 1, "allowFrom": [kim] }));
    let job = |id, to: &str| {
        let (schedule, payload) =
            (json!({ "kind": "cron", "expr": "0 8 1 1 *" }), json!({ "kind": "agentTurn", "message": "Brief" }));
        let delivery = json!({ "mode": "announce", "channel": "whatsapp", "to": to });
        json!({ "id": id, "name": id, "schedule": schedule, "payload": payload, "delivery": delivery })
    };
    put(&builder.site, "cron/jobs.json", &json!({ "jobs": [job("mine", &jay), job("family", group)] }));

    let report = import(&builder.site, &[]).await.to_string();
    for words in
        ["Meta's Cloud API", "WHATSAPP_PHONE_NUMBER_ID", "private chats only", "no phone is linked", "bindings[1]"]
    {
        assert!(report.contains(words), "no {words:?} in {report}");
    }
    assert!(!builder.site.read(super::CONFIG).contains(group));

    let patch = json!({
        "models": { "providers": { "openai": { "baseUrl": builder.model.url_of("openai") } } },
        "memory": { "embeddings": "off" },
    });
    builder.site.cli(&["config", "patch", &patch.to_string(), "--yes"]).await.ok();
    builder.model.respond(|_| Reply::text("Moved in."));
    let (stack, keys) = (builder.start().await, chat.channels(json!({}))["whatsapp"].take());
    let mut add = vec!["channels", "add", "whatsapp", "--api-url", keys["apiUrl"].as_str().unwrap()];
    for key in ["phoneNumberId", "accessToken", "appSecret"] {
        add.extend(["--token", keys["accounts"]["ada"][key].as_str().unwrap()]);
    }
    stack.cli(&add).await.ok();
    chat.call_back_to(&stack.url("")).await;

    assert!(ask(&stack, &chat, chat.say("jay", "Hello").dm("ada")).await.1.last_user_text().contains("your owner"));
    let said = chat.say("kim", "Hello").dm("ada").send();
    chat.wait_posts(2).await;
    assert!(stack.cli(&["explain", &said.id]).await.stdout.contains("goes to tutor"));
    stack.cli(&["cron", "run", "mine"]).await.ok();
    assert_eq!(chat.wait_posts(3).await[2].dm_with, Some(chat.user_id("jay")));
    assert!(!chat.saw_typing() && !chat.reactions().is_empty());
}
