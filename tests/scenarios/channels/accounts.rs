//! Connections, their health, and the config that they follow.

use guildhall_proto::common::DeliveryStatus;
use guildhall_tests::platforms::{FakeChat, Platform, ROOM};
use guildhall_tests::{Stack, Value, eventually, json};

use super::{Scene, account_where, has_problem};

on_each_platform!(
    a_connection_that_goes_silent_is_reported_and_replaced,
    the_probe_names_what_an_account_lacks,
    a_token_that_is_missing_wrong_or_shared_is_named_and_stops_no_other_account,
);

async fn a_connection_that_goes_silent_is_reported_and_replaced(platform: Platform) {
    let scene = Scene::start(platform).await;
    scene.settled_posts().await;
    scene.chat.connected().await;
    scene.chat.stall_connections();
    scene.chat.say("jay", "said into the silence").send();
    scene.answer_to("said into the silence").await;

    let cause = match platform {
        Platform::Discord => "stopped answering heartbeats",
        Platform::Telegram => "no answer came",
        Platform::WhatsApp => unreachable!("it has no connection"),
        Platform::Slack | Platform::Feishu => "stopped answering pings",
    };
    assert!(scene.stack.logs().contains(cause));
    account_where(&scene.stack, |account| account["state"] == "connected").await;
}

async fn the_probe_names_what_an_account_lacks(platform: Platform) {
    let scene = Scene::pair(platform, json!({}), &[(ROOM, json!({})), ("reviews", json!({}))]).await;
    eventually("a clean probe", async || scene.stack.cli(&["channels", "status", "--probe"]).await.code == 0).await;

    scene.chat.restrict("bob");
    scene.chat.remove_bot("bob", "reviews");
    let probed = scene.stack.cli(&["channels", "status", "--probe", "--json"]).await;
    let failures = |account: usize| -> Vec<String> {
        let checks = probed.json()["accounts"][account]["checks"].as_array().unwrap().clone();
        checks.iter().filter(|it| it["passed"] == false).map(|it| it["detail"].as_str().unwrap().to_owned()).collect()
    };
    let lack = match platform {
        Platform::Discord => "Message Content intent",
        Platform::Telegram => "/setprivacy",
        Platform::WhatsApp => unreachable!("it has no rooms"),
        Platform::Slack => "add channels:history under",
        Platform::Feishu => "add im:message.group_msg under",
    };
    assert_eq!((probed.code, failures(0).len(), failures(1).len()), (1, 0, 2), "{probed:?}");
    assert!(failures(1)[0].contains(lack) && failures(1)[1].contains(&scene.chat.room_id("reviews")), "{probed:?}");
    assert_eq!(scene.chat.posts(), []);
}

async fn a_token_that_is_missing_wrong_or_shared_is_named_and_stops_no_other_account(platform: Platform) {
    let chat = FakeChat::start(platform, &["ada", "bob"]).await;
    let mut channels = chat.channels(json!({ "requireMention": false }));
    let with_token = |token: &str| -> Value {
        chat.tokens("ada").as_object().unwrap().keys().map(|key| (key.clone(), json!(token))).collect()
    };
    let accounts = &mut channels[platform.name()]["accounts"];
    accounts["unset"] = with_token("${NO_SUCH_TOKEN}");
    accounts["wrong"] = with_token("77:not-a-real-secret");
    accounts["twin"] = chat.tokens("bob");
    accounts["off"] = json!({ "enabled": false });
    let scene = Scene::run(chat, Stack::with(json!({ "channels": channels }))).await;

    assert_eq!(account_where(&scene.stack, has_problem("NO_SUCH_TOKEN is not set")).await["accountId"], "unset");
    account_where(&scene.stack, |it| it["accountId"] == "wrong" && has_problem("guildhall setup")(it)).await;
    account_where(&scene.stack, has_problem("the same bot as the account")).await;
    assert_eq!(account_where(&scene.stack, |it| it["accountId"] == "off").await["state"], "disabled");
    scene.chat.say("jay", "hello").dm("ada").send();
    scene.answer_to("hello").await;

    let probed = scene.stack.cli(&["channels", "status", "--probe"]).await;
    assert!(probed.code == 1 && probed.stdout.contains("FAIL  token"), "{probed:?}");
    assert!(!(probed.stdout + &scene.stack.logs()).contains("not-a-real-secret"));
    assert!(scene.chat.listeners("bob") <= 1 && scene.chat.poll_conflicts() == 0);
}

#[tokio::test]
async fn a_new_config_connects_and_retires_only_the_accounts_that_it_changes() {
    let scene = Scene::pair(Platform::Discord, json!({}), &[(ROOM, json!({}))]).await;
    let whole = scene.stack.read("guildhall.json5");
    let mut config: Value = serde_json::from_str(&whole).unwrap();
    config["channels"]["discord"]["accounts"].as_object_mut().unwrap().remove("ada");
    config["channels"]["discord"]["historyLimit"] = 5.into();
    config["bindings"].as_array_mut().unwrap().remove(0);
    scene.stack.write("guildhall.json5", config.to_string());
    eventually("ada to leave", async || scene.chat.listeners("ada") == 0).await;

    let orphan = scene.deliver(&scene.outbound("orphan", "hello")).await;
    assert_eq!((orphan.status(), &*orphan.detail), (DeliveryStatus::Dead, "the config has no discord account `ada`"));
    scene.stack.write("guildhall.json5", whole);
    scene.chat.connected().await;
    assert_eq!(scene.chat.logins(), 3);
}

#[tokio::test]
async fn an_api_url_that_does_not_answer_is_reported_without_the_token() {
    let chat = FakeChat::start(Platform::Telegram, &["ada"]).await;
    let closed = guildhall_tests::Site::new();
    let keys = json!({ "apiUrl": format!("http://{}", closed.spare_address()) });
    let stack = Stack::with(json!({ "channels": chat.channels_with(keys, &[]) })).start().await;
    let status = account_where(&stack, has_problem("can't reach 127.0.0.1")).await;
    assert!(!(status.to_string() + &stack.logs()).contains(chat.tokens("ada")["botToken"].as_str().unwrap()));
}

#[tokio::test]
async fn accounts_come_back_after_redis_does() {
    let scene = Scene::start(Platform::Telegram).await;
    scene.settled_posts().await;
    scene.stack.redis.kill().await;
    scene.chat.say("jay", "said meanwhile").send();
    eventually("the lease to be given up", async || scene.stack.logs().contains("lost the lease")).await;
    assert_eq!(scene.chat.unacknowledged(), 1);
    scene.stack.redis.revive().await;
    scene.answer_to("said meanwhile").await;
}
