//! What only Telegram has.

use guildhall_proto::common::DeliveryStatus;
use guildhall_tests::platforms::{FakeChat, Fault, Platform, ROOM};
use guildhall_tests::{Stack, Value, json};

use super::{Scene, account_where, assert_has, has_problem};

#[tokio::test]
async fn a_topic_is_answered_in_itself_and_general_with_no_topic() {
    let scene = Scene::pair(Platform::Telegram, json!({}), &[("forum", json!({}))]).await;
    let in_topic = scene.chat.say("jay", "in a topic").room("forum").thread("285").mention("ada").send();
    let in_general = scene.chat.say("jay", "in General").room("forum").mention("ada").send();
    assert_eq!(scene.answer_to("in a topic").await.thread.as_deref(), Some("285"));
    assert_eq!(scene.answer_to("in General").await.thread, None);
    for (said, ending) in [(in_topic, ":topic:285"), (in_general, ":topic:1")] {
        assert!(scene.explain(&said).await.decision.unwrap().assignments[0].session_key.ends_with(ending));
    }
}

#[tokio::test]
async fn copies_with_different_ids_in_a_basic_group_get_one_answer() {
    let rooms = [("basic", json!({ "requireMention": false }))];
    let scene = Scene::pair(Platform::Telegram, json!({ "replyToMode": "all" }), &rooms).await;
    for (bot, words) in [("bob", "first"), ("ada", "second"), ("bob", "third")] {
        scene.chat.say("jay", words).room("basic").mention(bot).send();
        assert_eq!(scene.answer_to(words).await.bot, bot);
    }
    assert_eq!(scene.chat.posts().len(), 3);
}

#[tokio::test]
async fn another_bots_low_update_ids_are_heard_after_the_token_changes() {
    let chat = FakeChat::start(Platform::Telegram, &["ada", "successor"]).await;
    let mut channels = chat.channels(json!({}));
    channels["telegram"]["accounts"] = json!({ "ada": chat.tokens("ada") });
    let stack = Stack::with(json!({ "channels": channels })).start().await;
    chat.say("jay", "to the old bot").dm("ada").send();
    chat.wait_posts(1).await;

    let mut config: Value = serde_json::from_str(&stack.read("guildhall.json5")).unwrap();
    config["channels"]["telegram"]["accounts"]["ada"] = chat.tokens("successor");
    stack.write("guildhall.json5", config.to_string());
    chat.say("jay", "to the new bot").dm("successor").send();
    assert_eq!(chat.wait_posts(2).await[1].bot, "successor");
}

#[tokio::test]
async fn another_poller_shows_in_the_status_until_it_stops() {
    let scene = Scene::start(Platform::Telegram).await;
    scene.chat.rival_poller(true);
    assert_eq!(account_where(&scene.stack, has_problem("409")).await["state"], "failing");
    assert_eq!(scene.stack.cli(&["channels", "status"]).await.code, 1);
    scene.chat.rival_poller(false);
    scene.settled_posts().await;
}

#[tokio::test]
async fn markup_that_is_refused_is_sent_once_as_plain_text() {
    let scene = Scene::start(Platform::Telegram).await;
    scene.chat.fail_post(1, Fault::BadMarkup);
    scene.deliver(&scene.outbound("plain", "**Kim** <kim@example.com>")).await;
    assert_eq!(scene.chat.posts()[0].markup, "Kim <kim@example.com>");

    scene.chat.fail_post(1, Fault::BadMarkup);
    scene.chat.fail_post(2, Fault::BadMarkup);
    assert_eq!(scene.deliver(&scene.outbound("dead", "**again**")).await.status(), DeliveryStatus::Dead);
    assert_eq!(scene.chat.post_attempts(), 4);
}

#[tokio::test]
async fn a_part_is_never_sent_blind_a_third_time() {
    let scene = Scene::start(Platform::Telegram).await;
    (1..=3).for_each(|nth| scene.chat.fail_post(nth, Fault::LoseAnswer));
    assert_eq!(scene.deliver(&scene.outbound("twice", "hello")).await.status(), DeliveryStatus::Dead);
    assert_eq!(scene.chat.post_attempts(), 2);
}

#[tokio::test]
async fn what_nobody_said_to_the_bot_is_explained_and_an_anonymous_admin_is_heard() {
    let scene = Scene::start(Platform::Telegram).await;
    let group =
        json!({ "id": scene.chat.room_id(ROOM).parse::<i64>().unwrap(), "type": "supergroup", "title": "Club" });
    for (text, fields, cause) in [
        ("/ban@other_bot", json!({}), "a command for another bot"),
        ("news", json!({ "is_automatic_forward": true, "sender_chat": group }), "a channel's post"),
        ("", json!({ "new_chat_title": "Club" }), "a notice by Telegram"),
    ] {
        let said = scene.chat.say("jay", text).fields(fields).send();
        scene.explain(&said).await;
        assert_has(&scene.stack.cli(&["explain", &said.id]).await.stdout, &["not-speech", cause]);
    }
    scene.chat.say("GroupAnonymousBot", "from an admin").as_bot().fields(json!({ "sender_chat": group })).send();
    scene.answer_to("from an admin").await;
    assert_eq!(scene.chat.posts().len(), 1);
}

#[tokio::test]
async fn a_text_that_the_app_cut_is_one_message_and_each_private_topic_is_a_session() {
    let scene = Scene::pair(Platform::Telegram, json!({}), &[(ROOM, json!({}))]).await;
    scene.chat.say("jay", &"word ".repeat(800)).mention("ada").send();
    let rest = scene.chat.say("jay", "and its rest").send();
    scene.answer_to("and its rest").await;
    scene.explain(&rest).await;
    assert_has(&scene.stack.cli(&["explain", &rest.id]).await.stdout, &["a piece of"]);

    for (topic, text) in [("41", "about taxes"), ("42", "about dinner")] {
        scene.chat.say("jay", text).dm("ada").thread(topic).send();
        assert_eq!(scene.answer_to(text).await.thread.as_deref(), Some(topic));
    }
    assert!(!scene.stack.model.last_request().contains("taxes"));
}

#[tokio::test]
async fn the_owners_are_told_when_a_group_gets_a_new_id() {
    let chat = FakeChat::start(Platform::Telegram, &["ada"]).await;
    let config =
        json!({ "channels": chat.channels_with(json!({}), &[("basic", json!({}))]), "owners": [chat.person("jay")] });
    let scene = Scene::run(chat, Stack::with(config)).await;
    scene.chat.say("kim", "").room("basic").fields(json!({ "migrate_to_chat_id": -1_009_876 })).send();
    assert_has(&scene.chat.wait_posts(1).await[0].text, &["has a new id", "-1009876"]);
}

#[tokio::test]
async fn an_edit_in_a_basic_group_is_the_same_message() {
    let scene = Scene::pair(Platform::Telegram, json!({}), &[("basic", json!({}))]).await;
    let said = scene.chat.say("jay", "order 2 pizas").room("basic").mention("ada").send();
    scene.answer_to("pizas").await;
    scene.chat.edit(&said, &format!("{} order 2 pizzas", scene.chat.mention("ada")));
    assert_has(
        &scene.told(scene.chat.say("jay", "done?").room("basic").mention("ada")).await,
        &["was edited", "pizzas"],
    );
    assert_eq!(scene.stack.model.requests().len(), 2);
}
