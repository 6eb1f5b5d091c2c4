//! What only Slack has.

use guildhall_proto::common::{Address, Outbound};
use guildhall_tests::platforms::{FakeChat, Fault, Platform, ROOM};
use guildhall_tests::{Stack, eventually, json, key};
use redis::Cmd;

use super::Scene;

#[tokio::test]
async fn a_mention_that_comes_as_two_events_gets_one_turn_in_either_order() {
    let scene = Scene::pair(Platform::Slack, json!({}), &[(ROOM, json!({}))]).await;
    for words in ["first", "second"] {
        scene.chat.say("jay", words).mention("ada").send();
        scene.answer_to(words).await;
    }
    eventually("every copy to be stored", async || scene.chat.unacknowledged() == 0).await;
    scene.chat.say("jay", "last").mention("ada").send();
    scene.answer_to("last").await;
    assert_eq!((scene.chat.posts().len(), scene.stack.model.requests().len()), (3, 3));
}

#[tokio::test]
async fn a_message_that_is_first_seen_as_a_retry_is_answered() {
    let chat = FakeChat::start(Platform::Slack, &["ada"]).await;
    chat.say("jay", "before any connection").mention("ada").send();
    assert_eq!(chat.traffic()[0].response["retry_attempt"], 1);
    let config = json!({ "channels": chat.channels(json!({})) });
    Scene::run(chat, Stack::with(config)).await.answer_to("before any connection").await;
}

#[tokio::test]
async fn a_channels_reply_mode_threads_the_answer_and_the_thread_needs_no_further_mention() {
    let rooms = [(ROOM, json!({})), ("flat", json!({ "replyToMode": "off" })), ("*", json!({ "replyToMode": "all" }))];
    let scene = Scene::pair(Platform::Slack, json!({}), &rooms).await;
    let question = scene.chat.say("jay", "threaded").mention("bob").send();
    scene.chat.say("jay", "flat").room("flat").mention("bob").send();
    assert_eq!(scene.answer_to("threaded").await.thread, Some(question.native_id.clone()));
    assert_eq!(scene.answer_to("flat").await.thread, None);
    scene.chat.say("jay", "and then?").thread_of(&question).send();
    assert_eq!(scene.answer_to("and then?").await.bot, "bob");
}

#[tokio::test]
async fn an_unconfirmed_post_is_found_on_a_threads_later_page() {
    let scene = Scene::start(Platform::Slack).await;
    let root = scene.chat.say("jay", "root").room("unheard").send();
    for _ in 0..7 {
        scene.chat.say("jay", "earlier").thread_of(&root).send();
    }
    scene.chat.fail_post(1, Fault::LoseAnswer);
    let address = Some(Address { thread_id: root.native_id, ..scene.address("unheard") });
    let delivery = scene.deliver(&Outbound { address, ..scene.outbound("deep", "hello") }).await;
    assert_eq!((delivery.posted_ids, scene.chat.post_attempts()), (vec![scene.chat.posts()[0].id.clone()], 1));
}

#[tokio::test]
async fn a_dropped_socket_is_replaced_and_what_it_missed_is_answered() {
    let scene = Scene::start(Platform::Slack).await;
    scene.chat.cut_connections();
    scene.chat.say("jay", "in the gap").send();
    scene.answer_to("in the gap").await;
    assert_eq!(scene.chat.logins(), 2);
}

#[tokio::test]
async fn what_slack_gave_up_in_a_long_gap_is_read_from_its_history_and_answered_once() {
    let chat = FakeChat::start(Platform::Slack, &["ada"]).await;
    let config = json!({ "channels": chat.channels(json!({ "requireMention": false })) });
    let scene = Scene::run(chat, Stack::with(config).split()).await;
    let old = scene.chat.say("jay", "an old root").send();
    scene.chat.say("jay", "in its thread").thread_of(&old).send();
    scene.answer_to("in its thread").await;

    scene.stack.kill("gateway");
    let new = scene.chat.say("jay", "a new root").send();
    scene.chat.say("jay", "under the new").thread_of(&new).send();
    scene.chat.say("jay", "under the old").thread_of(&old).send();
    scene.chat.give_up_events();
    let an_hour_ago = jiff::Timestamp::now().as_second() - 3600;
    let listened = Cmd::set(key(format!("channel:listened:slack:{}", scene.chat.user_id("ada"))), an_hour_ago);
    listened.exec_async(&mut scene.stack.redis.connection().await).await.unwrap();
    scene.stack.spawn("gateway").await;
    for words in ["a new root", "under the new", "under the old"] {
        scene.answer_to(words).await;
    }
    assert_eq!(scene.settled_posts().await.len(), 5);
}

#[tokio::test]
async fn a_file_from_another_organisation_is_asked_for_by_its_id() {
    let scene = Scene::start(Platform::Slack).await;
    let bare = json!({ "files": [{ "id": "F00000000", "mode": "file_access", "file_access": "check_file_info", "permalink_public": "" }] });
    let told = scene.told(scene.chat.say("jay", "see").file("terms.md", "net 30").fields(bare)).await;
    assert!(told.contains("terms.md") && told.contains("6 bytes") && told.contains("attachments/"), "{told}");
}

#[tokio::test]
async fn a_command_outside_the_bots_channels_is_answered_by_its_response_url() {
    let scene = Scene::start(Platform::Slack).await;
    scene.chat.remove_bot("ada", ROOM);
    scene.chat.say("jay", "/whoami").slash("ada").send();
    eventually("an answer", async || scene.chat.private_notes().concat().contains(&scene.chat.person("jay"))).await;
}

#[tokio::test]
async fn a_refresh_opens_the_new_connection_and_loses_nothing() {
    let scene = Scene::start(Platform::Slack).await;
    // A connection that is asked to go within five seconds is treated as one that failed.
    tokio::time::sleep(std::time::Duration::from_secs(6)).await;
    scene.chat.dismiss_connections(0);
    eventually("a second connection", async || {
        assert!(scene.chat.listeners("ada") > 0);
        scene.chat.logins() == 2
    })
    .await;
    assert_eq!(scene.settled_posts().await, []);
}
