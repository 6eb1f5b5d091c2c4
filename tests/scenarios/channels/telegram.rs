//! What only Telegram has.

use guildhall_proto::common::DeliveryStatus;
use guildhall_tests::platforms::{FakeChat, Fault, Platform};
use guildhall_tests::{Stack, Value, json};

use super::{Scene, account_where, has_problem};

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
